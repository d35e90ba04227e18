"""Coarse registration: score two views at all rotations, in steps of ten degrees.

The score is the normalised cross-correlation of their textures. Each view's overlap is sampled in
advance for every tilt and spin, so one matrix product scores all rotations.
"""

from collections.abc import Sequence
from functools import cache
from math import pi

import numpy as np

from pomograde.core.arrays import Floats, Ints
from pomograde.core.view import Pose
from pomograde.measure.registration.overlap import overlap_points, overlap_weights, tilt_rotations
from pomograde.measure.registration.rotation import about_z
from pomograde.measure.registration.texture import SIDE, Textures, to_texture

SPINS = 36
_SPIN_RAD = 2 * pi / SPINS
_POINTS = 144
_SEEN_BACK = np.array([[-1], [-1], [1]], np.float32)


class CoarseSearch:
    """The exhaustive search for the views of one fruit, over the first `tilts` tilts."""

    def __init__(self, textures: Textures, poses: Sequence[Pose | None], tilts: int) -> None:
        # As complex numbers, the two blurred channels of a pixel are fetched together.
        pairs = textures.detail.view(np.complex64).reshape(len(poses), -1)
        self._overlaps = overlaps = pairs.take(_pixels()[:tilts], axis=1).view(np.float32)
        self._gains = np.sqrt(
            overlap_weights()[:tilts, None] / (np.vecdot(overlaps, overlaps) + 1e-6)
        )
        axes = np.array([pose.axis_xyz if pose else (0, 0, 0) for pose in poses], np.float32)
        self._axes = (axes @ _to_midway()[:tilts].reshape(-1, 3).T).reshape(-1, tilts, SPINS, 3)
        self._poses, self._tilts = poses, tilts

    def scores(self, pairs: Ints) -> Floats:
        """The scores (n, tilts, first spins, second spins) of pairs (n, 2) of views."""
        scores = np.empty((len(pairs), self._tilts, SPINS, SPINS), np.float32)
        for volume, (first, second) in zip(scores, pairs.tolist(), strict=True):
            # The second view sees the overlap from the other side, which swaps its two halves.
            a, b = self._overlaps[first], self._overlaps[second].mT
            np.add(a[..., :_POINTS] @ b[:, _POINTS:], a[..., _POINTS:] @ b[:, :_POINTS], out=volume)
            volume *= self._gains[first, :, :, None]
            volume *= self._gains[second, :, None]
            if self._poses[first] and self._poses[second]:
                # The axis's sign is ignored: in a cheek view, stem and calyx are easily confused.
                agreement = np.abs(self._axes[first] / 2 @ (self._axes[second].mT * _SEEN_BACK))
                volume += np.minimum(agreement, 0.47, out=agreement)
                volume -= 0.47
        return scores


def peak_rotations(scores: Floats) -> Floats:
    """The best rotation (n, 3, 3) in each result of `CoarseSearch.scores`."""
    peaks = scores.reshape(len(scores), -1).argmax(axis=1)
    return cell_rotations(*np.unravel_index(peaks, scores.shape[1:]))


def cell_rotations(tilt: Ints, first: Ints, second: Ints) -> Floats:
    """The rotations (n, 3, 3) at these indices of a result of `CoarseSearch.scores`."""
    return _spins()[second - SPINS // 2] @ tilt_rotations()[tilt] @ _spins()[-first]


@cache
def _spins() -> Floats:
    return about_z(np.arange(SPINS) * _SPIN_RAD)


@cache
def _to_midway() -> Floats:
    """Rotations (tilts, spins, 3, 3) from the first view to the middle of the overlap."""
    return tilt_rotations(0.5)[:, None] @ _spins().mT


@cache
def _pixels() -> Ints:
    """Indices (tilts, spins, points) into a flattened texture with two numbers a pixel."""
    x, y = np.round(to_texture(_spins() @ overlap_points(_POINTS)[:, None]))
    return 2 * (y * SIDE + x).astype(np.intp)
