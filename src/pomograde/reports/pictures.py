"""The small pictures that a report shows, packed so that a store can keep them as bytes.

They are made while the pixels are at hand, and say nothing of the verdict, so they still hold
after regrading.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from pomograde.core.arrays import Bytes
from pomograde.core.photo import Photo
from pomograde.core.verdict import Graded
from pomograde.core.view import PoseKind, View
from pomograde.measure.fourier import radius_signature
from pomograde.measure.unwrap import unwrap
from pomograde.reports.overlay import overlay, surface_overlay

_FORMAT = 1
_MOST_VIEWS = 8
_VIEW_PX = 160
_SURFACE_PX = 256
_TRAY_PX = 900
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 75)
RADII = 64


class FruitPicture(NamedTuple):
    """What the report shows of one fruit."""

    views: list[tuple[str, bytes]]
    """Each view's photo, and its overlay as a JPEG."""
    surface: bytes
    """The unwrapped surface as a JPEG; empty where it was not worth making."""
    outline_image: str
    radii: bytes
    """That photo's outline: `RADII` radii at equal angles, the longest 255."""


class TrayPicture(NamedTuple):
    """A small copy of a photo, and the size that its coordinates refer to."""

    jpeg: bytes
    width: int
    height: int


def fruit_picture(graded: Graded) -> bytes:
    """Pack the pictures of a fruit that still has its views."""
    views = _worth_showing(graded)
    jpegs = [_jpeg(overlay(view, min(_VIEW_PX, len(view.rgb)))) for view in views]
    surface = b""
    # A map of one sound view would show nothing that its overlay does not.
    if len(graded.views) > 1 or graded.apple.defect_fraction > 0:
        unwrapped = unwrap(graded.views, graded.apple, _SURFACE_PX)
        surface = _jpeg(surface_overlay(unwrapped.rgb, unwrapped.labels))
    cheeks = (view for view in graded.views if view.pose and view.pose.kind is PoseKind.CHEEK)
    shown = next(cheeks, graded.views[0])
    radii = radius_signature(shown.outline.points_xy, RADII)
    radii = (radii * (255 / radii.max()) + 0.5).astype(np.uint8)
    head = {"images": [view.image for view in views], "outline": shown.image}
    return _pack(head, [radii.tobytes(), surface, *jpegs])


def read_fruit_picture(packed: bytes | None) -> FruitPicture | None:
    """The inverse of `fruit_picture`; None for nothing, or for another version's."""
    if not (unpacked := _unpack(packed)):
        return None
    head, (radii, surface, *jpegs) = unpacked
    return FruitPicture(
        list(zip(head["images"], jpegs, strict=True)), surface, head["outline"], radii
    )


def tray_picture(photo: Photo, views: Sequence[View]) -> bytes | None:
    """Pack a small copy of a photo that shows several fruit; None for any other photo."""
    if len(views) < 2:
        return None
    rgb = photo.rgb
    # Halving is far quicker than averaging by any other factor.
    while max(rgb.shape) > 1.4 * _TRAY_PX:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2))
    return _pack({"size": photo.size_wh}, [_jpeg(rgb)])


def read_tray_picture(packed: bytes | None) -> TrayPicture | None:
    """The inverse of `tray_picture`; None for nothing, or for another version's."""
    if not (unpacked := _unpack(packed)):
        return None
    head, (jpeg,) = unpacked
    return TrayPicture(jpeg, *head["size"])


def _worth_showing(graded: Graded) -> list[View]:
    """All views or, of many, the one with most defect and others evenly spaced from it."""
    views, count = graded.views, len(graded.views)
    if count <= _MOST_VIEWS:
        return list(views)
    worst = max(range(count), key=lambda index: graded.apple.views[index].defect_fraction)
    chosen = ((worst + step * count // _MOST_VIEWS) % count for step in range(_MOST_VIEWS))
    return [views[index] for index in sorted(chosen)]


def _jpeg(rgb: Bytes) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()


def _pack(head: dict[str, Any], parts: list[bytes]) -> bytes:
    """One line of JSON, then the parts end to end."""
    line = json.dumps({"format": _FORMAT, "lengths": [len(part) for part in parts], **head})
    return b"".join([line.encode(), b"\n", *parts])


def _unpack(packed: bytes | None) -> tuple[dict[str, Any], list[bytes]] | None:
    if not packed:
        return None
    line, _, rest = packed.partition(b"\n")
    head = json.loads(line)
    if head["format"] != _FORMAT:
        return None
    parts, start = [], 0
    for length in head["lengths"]:
        parts.append(rest[start : start + length])
        start += length
    return head, parts
