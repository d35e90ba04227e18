"""Compare two views at every rotation, to about ten degrees.

Each view's lens is sampled beforehand for every tilt and spin, so that comparing all rotations is
one product of matrices.
"""

from collections.abc import Sequence
from functools import cache
from math import pi

import numpy as np

from pomograde.core.arrays import Floats, Ints
from pomograde.core.view import Pose
from pomograde.measure.lenses import lens_points, lens_worth, tilt_rotations
from pomograde.measure.pattern import SIDE, Patterns, to_pattern
from pomograde.measure.rotation import about_z

_SPINS = 36
_SPIN_RAD = 2 * pi / _SPINS
_POINTS = 144
_SEEN_BACK = np.array([[-1], [-1], [1]], np.float32)


class Search:
    """For the views of one fruit, at so many of the tilts."""

    def __init__(self, patterns: Patterns, poses: Sequence[Pose | None], tilts: int) -> None:
        # As complex numbers, the two blurred channels of a pixel are fetched together.
        pairs = patterns.detail.view(np.complex64).reshape(len(poses), -1)
        self._lenses = lenses = pairs.take(_pixels()[:tilts], axis=1).view(np.float32)
        self._gains = np.sqrt(lens_worth()[:tilts, None] / (np.vecdot(lenses, lenses) + 1e-6))
        axes = np.array([pose.axis_xyz if pose else (0, 0, 0) for pose in poses], np.float32)
        self._axes = (axes @ _to_midway()[:tilts].reshape(-1, 3).T).reshape(-1, tilts, _SPINS, 3)
        self._poses, self._tilts = poses, tilts

    def merit(self, pairs: Ints) -> Floats:
        """How well each pair (n, 2) of views matches at every tilt, first spin and second spin."""
        merit = np.empty((len(pairs), self._tilts, _SPINS, _SPINS), np.float32)
        for scores, (first, second) in zip(merit, pairs.tolist(), strict=True):
            # The second view sees the lens from the other side, which swaps its two halves.
            a, b = self._lenses[first], self._lenses[second].mT
            np.add(a[..., :_POINTS] @ b[:, _POINTS:], a[..., _POINTS:] @ b[:, :_POINTS], out=scores)
            scores *= self._gains[first, :, :, None]
            scores *= self._gains[second, :, None]
            if self._poses[first] and self._poses[second]:
                # Either way round, since the two ends are easily confused in a view of the cheek.
                agreement = np.abs(self._axes[first] / 2 @ (self._axes[second].mT * _SEEN_BACK))
                scores += np.minimum(agreement, 0.47, out=agreement)
                scores -= 0.47
        return merit


def best_rotations(merit: Floats) -> Floats:
    """The rotation (n, 3, 3) at the peak of each of `Search.merit`'s results."""
    peaks = merit.reshape(len(merit), -1).argmax(axis=1)
    tilt, first, second = np.unravel_index(peaks, merit.shape[1:])
    return _spins()[second - _SPINS // 2] @ tilt_rotations()[tilt] @ _spins()[-first]


@cache
def _spins() -> Floats:
    return about_z(np.arange(_SPINS) * _SPIN_RAD)


@cache
def _to_midway() -> Floats:
    """(tilts, spins, 3, 3) from the first view's frame to that of the middle of its lens."""
    return tilt_rotations(0.5)[:, None] @ _spins().mT


@cache
def _pixels() -> Ints:
    """(tilts, spins, points) indices into a flattened pattern of two numbers a pixel."""
    x, y = np.round(to_pattern(_spins() @ lens_points(_POINTS)[:, None]))
    return 2 * (y * SIDE + x).astype(np.intp)
