"""Fruit whose outlines overlap: one that was found twice, or one behind another.

In a heap the detector may find one apple in two halves, and a close look then grows each to the
whole fruit.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.view import Outline, View

_SAME_WITHIN_RADII = 0.7
"""Outlines hold only what is seen, so the centres of two real fruit are further apart."""
_MAX_SHARED = 0.1
"""Of a fruit, with a neighbour. Its outline may run on over that one, and then has no notch."""


def apart_from(known: Sequence[Outline], outlines: Sequence[Outline]) -> list[Outline]:
    """Those of `outlines` whose centre lies in none of `known`."""
    rings = [one.points_xy.astype(np.float32) for one in known]

    def is_apart(outline: Outline) -> bool:
        centre = outline.points_xy.mean(axis=0).tolist()
        return all(cv2.pointPolygonTest(ring, centre, measureDist=False) < 0 for ring in rings)

    return list(filter(is_apart, outlines))


def without_duplicates(views: Sequence[View]) -> list[View]:
    """The views in their order, less those centred well inside a larger one."""
    if len(views) < 2:
        return list(views)
    distances, radii = _distances_and_radii(views)
    rank = radii.argsort().argsort()
    within = distances < _SAME_WITHIN_RADII * radii
    duplicates = np.flatnonzero((within & (rank[:, None] < rank)).any(axis=1))
    return [view for number, view in enumerate(views) if number not in duplicates]


def behind_another(views: Sequence[View]) -> set[View]:
    """Of each two fruit that overlap, the one whose outline is less convex."""
    if len(views) < 2:
        return set()
    hulls = [cv2.convexHull(view.outline.points_xy.astype(np.float32)) for view in views]
    areas = [cv2.contourArea(hull) for hull in hulls]
    distances, radii = _distances_and_radii(views)
    behind = set()
    for first, second in np.argwhere(np.triu(distances < radii[:, None] + radii, 1)).tolist():
        back = min(first, second, key=lambda one: views[one].outline.area_px2 / areas[one])
        shared, _ = cv2.intersectConvexConvex(hulls[first], hulls[second])
        if shared > _MAX_SHARED * areas[back]:
            behind.add(views[back])
    return behind


def _distances_and_radii(views: Sequence[View]) -> tuple[Floats, Floats]:
    """Between the centres of each two fruit, and of each fruit, in photo pixels."""
    centres = np.array([view.outline.points_xy.mean(axis=0) @ [1, 1j] for view in views])
    radii = np.array([view.outline.diameter_px / 2 for view in views])
    return np.abs(centres[:, None] - centres), radii
