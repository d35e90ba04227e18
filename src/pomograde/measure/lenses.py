"""The skin that two views share.

Any rotation is a spin about the line of sight, a tilt, and another spin. What both views show is a
lens, whose shape depends on the tilt alone.
"""

from functools import cache

import numpy as np

from pomograde.core.arrays import Floats
from pomograde.measure.globe import even_directions
from pomograde.measure.rotation import from_vectors

TILT_STEP_RAD = np.radians(10)
TILTS = 12
"""To 110°: a quarter turn looks like that much before a close camera of unknown focal length."""
NEAR_TILTS = 9
"""To 80°. Wider links place skin less exactly, so they are kept for series that have no others."""
_LOWEST_Z = 0.33


@cache
def tilt_rotations(share: float = 1) -> Floats:
    """(tilts, 3, 3): each tilt, or that share of it."""
    vectors_rad = np.outer(np.arange(TILTS), (0, -TILT_STEP_RAD * share, 0))
    return from_vectors(vectors_rad.astype(np.float32))


@cache
def lens_worth() -> Floats:
    """For each tilt. Chance correlation grows as the overlap shrinks; this factor evens it out."""
    shares = _shares()
    return ((shares / shares[0]) ** 0.35).astype(np.float32)


@cache
def lens_points(count: int) -> Floats:
    """(tilts, 3, count) even points of the first view that a tilt leaves in sight of the second.

    The later half is the earlier one turned half a circle about the middle of the lens.
    """
    lenses = []
    for half_tilt, share in zip(tilt_rotations(-0.5), _shares(), strict=True):
        points = even_directions(int(count / share * 1.03))[:, [1, 2, 0]].T
        points = points[:, points[1] > 0]
        lowest = np.minimum(half_tilt[2] @ points, half_tilt.T[2] @ points)
        half = points[:, np.argsort(-lowest)[: count // 2]]
        lenses.append(half_tilt @ np.hstack([half, half * [[-1], [-1], [1]]]))
    return np.array(lenses, np.float32)


def _shares() -> Floats:
    """The share of the sphere that both views show, for each tilt."""
    points = even_directions(2000).T
    both = (points[2] > _LOWEST_Z) & ((tilt_rotations() @ points)[:, 2] > _LOWEST_Z)
    return both.mean(axis=1)
