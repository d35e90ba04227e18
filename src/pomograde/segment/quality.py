"""Checks of picture quality: faults that can hide defects or falsify a measurement."""

from collections.abc import Sequence

import cv2
import numpy as np

from pomograde.core.labels import Label
from pomograde.core.view import Flag, View
from pomograde.segment.blur import blur_flag

_BLURS = (Flag.SHAKEN, Flag.BLURRED)
_MIN_DIAMETER_PX = 64
"""At this size a 2 mm spot is under two pixels across."""
_MAX_CUT = 0.5
"""A cut along the photo's border that is this share of the diameter long removes 7% of the
diameter."""
_MIN_SOLIDITY = 0.955
_MIN_BRIGHTNESS = 35
_MAX_WASHED_OUT = 0.3
_MAX_COVERED = 0.2
_LIGHT = 200
"""Covered skin that is this light in all channels is glare; the rest may be a finger."""


def photo_flags(views: Sequence[View]) -> list[frozenset[Flag]]:
    """The flags of each view of one photo. If most fruit are blurred, all are flagged."""
    flags = [quality_flags(view) for view in views]
    counts = {blur: sum(blur in own for own in flags) for blur in _BLURS}
    if 2 * sum(counts.values()) > len(flags):
        cause = max(counts, key=counts.__getitem__)
        return [own.difference(_BLURS) | {cause} for own in flags]
    return flags


def quality_flags(view: View) -> frozenset[Flag]:
    """What is wrong with this view as a picture."""
    labels = view.labels[::4, ::4].ravel()
    skin = view.rgb[::4, ::4].reshape(-1, 3).compress(labels, axis=0)
    red, green, blue = skin.T
    points = view.outline.points_xy.astype(np.float32)
    hull_area = cv2.contourArea(cv2.convexHull(points))
    diameter_px = view.outline.diameter_px
    is_covered = labels[labels > 0] == Label.COVERED.value
    covered = np.count_nonzero(is_covered)
    glare = np.count_nonzero(skin[is_covered].min(axis=1) > _LIGHT)
    lit = np.count_nonzero(np.maximum(red, green) > _MIN_BRIGHTNESS)
    washed_out = np.count_nonzero(np.minimum(np.minimum(red, green), blue) > 240)
    faults = {
        Flag.TINY: diameter_px < _MIN_DIAMETER_PX,
        Flag.CLIPPED: _cut_px(view) > _MAX_CUT * diameter_px,
        Flag.HIDDEN: view.outline.area_px2 < _MIN_SOLIDITY * hull_area
        or covered - glare > _MAX_COVERED * len(skin),
        Flag.DARK: lit < 0.3 * len(skin),
        Flag.BRIGHT: washed_out > _MAX_WASHED_OUT * len(skin),
        Flag.GLARE: glare > _MAX_COVERED * len(skin),
    }
    if not faults[Flag.TINY] and (blur := blur_flag(view)):
        faults[blur] = True
    return frozenset(flag for flag, present in faults.items() if present)


def _cut_px(view: View) -> float:
    """The longest stretch of the outline that runs along one border of the photo."""
    points = view.outline.points_xy
    near_px = 0.008 * view.window.side_px
    on_border = np.hstack([points < near_px, points > np.subtract(view.photo_wh, 1 + near_px)])
    sides = np.flatnonzero(on_border.any(axis=0))
    return max((float(np.ptp(points[on_border[:, s], 1 - s % 2])) for s in sides), default=0.0)
