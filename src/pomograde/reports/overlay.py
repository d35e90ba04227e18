"""A view with its outline and defects drawn on it."""

import cv2
import numpy as np

from pomograde.core.apple import LIKELY
from pomograde.core.arrays import Bytes
from pomograde.core.labels import FIRST_DEFECT, Label
from pomograde.core.view import View

# Skin is red, green, yellow or brown. These stand out on it by lightness, for any colour vision.
_OUTLINE = (255, 255, 255)
_DEFECT = (60, 255, 255)
_DEFECT_EDGE = (0, 20, 70)
_NOT_JUDGED = (190, 190, 190)
_FAINT_FROM = 0.4
_UNSEEN = 228
_FRACTION_BITS = 4


def overlay(view: View, size: int | None = None) -> Bytes:
    """The view as RGB (size, size, 3). Defects are ringed, not painted over, so they stay visible.

    A white line is the outline. A ring with a dark edge is a defect if cyan, and a faint mark if
    white. A grey line surrounds what was not judged: stalk, cavities, stickers and glare.
    """
    size = size or len(view.rgb)
    canvas = cv2.resize(view.rgb, (size, size), interpolation=cv2.INTER_LINEAR)
    width = max(1, round(size / 200))
    outline = view.window.to_crop(view.outline.points_xy, size)
    _draw(canvas, [outline[:: max(1, len(outline) // 48)]], _OUTLINE, width)

    # These are not in the labels, yet may be why a fruit is sent for review.
    if faint := [mark for mark in view.marks if _FAINT_FROM <= mark.confidence < LIKELY]:
        mask = np.zeros_like(view.labels)
        for mark in faint:
            mask[mark.pixels_yx] = 1
        _ring(canvas, mask, _OUTLINE, width)
    _ring_marks(canvas, view.labels, width)
    return canvas


def surface_overlay(rgb: Bytes, labels: Bytes) -> Bytes:
    """A map of the surface with the rings of `overlay`, and pale where the skin was not seen."""
    canvas = np.full_like(rgb, _UNSEEN)
    cv2.copyTo(rgb, labels, canvas)
    _ring_marks(canvas, labels, 1)
    return canvas


def _ring_marks(canvas: Bytes, labels: Bytes, width: int) -> None:
    highest, scale = labels.max(), len(canvas) / len(labels)
    if highest >= Label.CAVITY.value:
        hidden = cv2.inRange(labels, Label.CAVITY.value, Label.COVERED.value)
        _draw(canvas, _borders(hidden, scale), _NOT_JUDGED, width)
    if highest >= FIRST_DEFECT:
        _ring(canvas, cv2.inRange(labels, FIRST_DEFECT, 255), _DEFECT, width)


def _ring(canvas: Bytes, mask: Bytes, rgb: tuple[int, int, int], width: int) -> None:
    rings = _borders(cv2.dilate(mask, np.ones((3, 3), np.uint8)), len(canvas) / len(mask))
    _draw(canvas, rings, _DEFECT_EDGE, width + 1, crisp=True)
    _draw(canvas, rings, rgb, width)


def _borders(mask: Bytes, scale: float) -> list[Bytes]:
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_L1)
    return [(contour + 0.5) * scale - 0.5 for contour in contours]


def _draw(
    canvas: Bytes, rings: list[Bytes], rgb: tuple[int, int, int], width: int, *, crisp: bool = False
) -> None:
    points = [np.rint(ring * 2**_FRACTION_BITS).astype(np.int32) for ring in rings]
    cv2.polylines(
        canvas, points, True, rgb, width, cv2.LINE_8 if crisp else cv2.LINE_AA, _FRACTION_BITS
    )
