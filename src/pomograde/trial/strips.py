"""The pictures of a fruit over time."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from pomograde.core.arrays import Bytes
from pomograde.core.view import View
from pomograde.reports.overlay import overlay
from pomograde.trial.lesions import Sighting

TILE_PX = 128
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 75)
_BLANK = 243
_LABEL = (70, 20, 0)
_MOST_NUMBERS = 6


def tile(views: Sequence[View], lesions: Sequence[Sighting], turn_rad: float) -> str:
    """The view with most defect as a JPEG in base64, turned as in the tray's first photo."""
    view = max(views, key=lambda view: sum(len(mark.pixels_yx[0]) for mark in view.marks))
    middle, quarters = (TILE_PX - 1) / 2, round(np.degrees(turn_rad) / 90)
    turn = cv2.getRotationMatrix2D((middle, middle), 90 * quarters, 1)
    bgr = cv2.cvtColor(overlay(view, TILE_PX), cv2.COLOR_RGB2BGR)
    bgr = cv2.warpAffine(bgr, turn, (TILE_PX, TILE_PX), flags=cv2.INTER_NEAREST)
    shown = (one for one in lesions if one.image == view.image)
    for one in sorted(shown, key=lambda one: -one.surface_fraction)[:_MOST_NUMBERS]:
        x, y = turn @ (*view.window.to_crop(np.array(one.centre_xy), TILE_PX), 1)
        _number(bgr, one.lesion, int(x), int(y))
    return base64.b64encode(cv2.imencode(".jpg", bgr, _JPEG)[1].tobytes()).decode()


def _number(bgr: Bytes, number: int, x: int, y: int) -> None:
    """White on a dark label, above and to the right of a point, so that a small lesion shows."""
    font = (cv2.FONT_HERSHEY_SIMPLEX, 0.4)
    (width, height), _ = cv2.getTextSize(str(number), *font, 1)
    left, bottom = min(x + 9, TILE_PX - width - 2), max(y - 9, height + 2)
    cv2.rectangle(bgr, (left - 2, bottom - height - 1), (left + width + 1, bottom + 2), _LABEL, -1)
    cv2.putText(bgr, str(number), (left, bottom), *font, (255, 255, 255), 1, cv2.LINE_AA)


def strip(tiles: Sequence[str | None], side_px: int) -> str:
    """Tiles side by side as one JPEG in base64. None leaves a blank."""
    canvas = np.full((side_px, side_px * len(tiles), 3), _BLANK, np.uint8)
    for place, packed in enumerate(tiles):
        if packed:
            bgr = cv2.imdecode(np.frombuffer(base64.b64decode(packed), np.uint8), cv2.IMREAD_COLOR)
            small = cv2.resize(np.asarray(bgr), (side_px, side_px), interpolation=cv2.INTER_AREA)
            canvas[:, place * side_px : (place + 1) * side_px] = small
    return base64.b64encode(cv2.imencode(".jpg", canvas, _JPEG)[1].tobytes()).decode()
