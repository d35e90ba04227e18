"""The rotation between two overlapping views, from the pattern of the skin.

Any rotation is a spin about the line of sight, a tilt, and another spin. The skin that two views
share is a lens, and each view's lens is sampled beforehand for every tilt and spin. Comparing all
rotations is then one product of matrices. Gauss-Newton steps refine the best of them.

A rotation is a 3x3 matrix that takes a direction in the first view to the same skin in the second.
"""

from collections.abc import Sequence
from functools import cache
from math import pi

import cv2
import numpy as np

from pomograde.core.arrays import Floats, Ints
from pomograde.measure.globe import Globe, even_directions
from pomograde.measure.pattern import SCALE, SIDE, skin_patterns, to_pattern

_TILT_STEP_RAD = np.radians(10)
_TILTS = 9
_SPINS = 36
_SEARCH_POINTS = 192
_FIT_POINTS = 600
_LOWEST_Z = 0.33
_STEPS = 2
"""On the blurred pattern, and again on the sharp one."""
_BATCH = 128
"""Pairs fitted at once. Their pictures are stacked, and OpenCV samples from 32,767 rows at most."""


class Matcher:
    """Finds rotations between the views of one fruit. Pairs are (n, 2) indices of views."""

    def __init__(self, globes: Sequence[Globe]) -> None:
        self.patterns = skin_patterns(globes)
        texture = np.ascontiguousarray(self.patterns.blurred[..., :2]).view(np.complex64)
        lenses = texture.reshape(len(globes), -1).take(_search_pixels(), axis=1).view(np.float32)
        lenses /= np.sqrt(np.einsum("...i,...i->...", lenses, lenses)[..., None] + 1e-6)
        self._lenses = lenses
        axes = [globe.view.pose.axis_xyz if globe.view.pose else (0, 0, 0) for globe in globes]
        self._axes = (np.array(axes, np.float32) @ _to_midway().reshape(-1, 3).T).reshape(
            len(globes), _TILTS, _SPINS, 3
        )
        self._posed = [globe.view.pose is not None for globe in globes]

    def search(self, pairs: Ints) -> Floats:
        """How well each pair matches at every tilt, first spin and second spin."""
        merit = np.empty((len(pairs), _TILTS, _SPINS, _SPINS), np.float32)
        for index, (first, second) in enumerate(pairs):
            # The second view sees the lens from the other side, which swaps its two halves.
            a, b = self._lenses[first], self._lenses[second].swapaxes(1, 2)
            half = _SEARCH_POINTS
            product = a[..., :half] @ b[:, half:] + a[..., half:] @ b[:, :half]
            merit[index] = product * _worth()[:, None, None]
            if self._posed[first] and self._posed[second]:
                # Either way round, since the two ends are easily confused in a view of the cheek.
                seen_back = (self._axes[second] * np.array([-1, -1, 1], np.float32)).swapaxes(1, 2)
                merit[index] += 0.5 * np.minimum(np.abs(self._axes[first] @ seen_back) - 0.94, 0)
        return merit

    def refine(self, pairs: Ints, rotations: Floats) -> tuple[Floats, Floats]:
        """Fit rough rotations (n, 3, 3) to the skin.

        Returns:
            The rotations, and for each the evidence that it is true: the correlation of the shared
            skin, less for a small overlap or unlike colours.
        """
        fits = [
            self._fit(pairs[start : start + _BATCH], rotations[start : start + _BATCH])
            for start in range(0, len(pairs), _BATCH)
        ]
        return np.concatenate([fit[0] for fit in fits]), np.concatenate([fit[1] for fit in fits])

    def _fit(self, pairs: Ints, rotations: Floats) -> tuple[Floats, Floats]:
        rotations = rotations.astype(np.float32)
        tilts = np.arccos(np.clip(rotations[:, 2, 2], -1, 1)) / _TILT_STEP_RAD
        lens = np.minimum(tilts.round().astype(int), _TILTS - 1)
        spins = about_z(np.arctan2(rotations[:, 2, 1], rotations[:, 2, 0]))
        points = spins @ _lenses(_FIT_POINTS)[lens]
        fixed_xy = _stacked(points)
        levels = []
        for pictures in (self.patterns.blurred, self.patterns.detail):
            first, second = (pictures[side].reshape(-1, SIDE, 3) for side in pairs.T)
            fixed = _read(first, fixed_xy)
            solver = _solver(first, fixed_xy, points)
            for _ in range(_STEPS):
                error = fixed - _read(second, _stacked(rotations @ points))
                turn = solver @ error[:, :2].reshape(len(pairs), -1, 1)
                rotations = rotations @ from_vectors(turn[..., 0])
            levels.append((fixed, second))
        moved_xy = _stacked(rotations @ points)
        (a_blurred, b_blurred), (a, b) = ((a, _read(stack, moved_xy)) for a, stack in levels)
        both = (a[:, 2] != 0) & (b[:, 2] != 0)
        unlike = (np.abs(a[:, 2] - b[:, 2]) * both).sum(1) / (both.sum(1) + 1)
        # Light, cavities and chance all match at coarse scales. Only the same skin has the same
        # lenticels and flecks, so the finest detail alone is the proof.
        a, b = ((x - y)[:, :2].reshape(len(pairs), -1) for x, y in ((a, a_blurred), (b, b_blurred)))
        correlation = (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1) + 1e-9)
        return rotations, correlation * np.sqrt(_worth()[lens]) - np.maximum(unlike - 0.06, 0) / 4


def best_rotations(merit: Floats) -> Floats:
    """The rotation (n, 3, 3) at the peak of each of `Matcher.search`'s results."""
    peaks = merit.reshape(len(merit), -1).argmax(axis=1)
    tilt, first, second = np.unravel_index(peaks, merit.shape[1:])
    spin_rad = 2 * pi / _SPINS
    return about_z(second * spin_rad + pi) @ _tilts()[tilt] @ about_z(-first * spin_rad)


def about_z(angles_rad: Floats) -> Floats:
    """Rotations (n, 3, 3) that turn x towards y."""
    rotations = np.zeros((len(angles_rad), 3, 3), np.float32)
    rotations[:, 0, 0] = rotations[:, 1, 1] = np.cos(angles_rad)
    rotations[:, 1, 0] = np.sin(angles_rad)
    rotations[:, 0, 1], rotations[:, 2, 2] = -rotations[:, 1, 0], 1
    return rotations


def from_vectors(vectors_rad: Floats) -> Floats:
    """Rotations (n, 3, 3) about each of the vectors (n, 3), by its length."""
    return np.array([cv2.Rodrigues(vector)[0] for vector in vectors_rad])


def angles_between(first: Floats, second: Floats) -> Floats:
    """The angle in radians from each rotation (..., 3, 3) to its counterpart."""
    return np.arccos(np.clip(((first * second).sum(axis=(-2, -1)) - 1) / 2, -1, 1))


def _stacked(directions: Floats) -> Floats:
    """Where directions (pairs, 3, n) lie in the pairs' patterns, stacked one above another."""
    points_xy = to_pattern(directions)
    rows = points_xy[..., 1]
    np.clip(rows, 0, SIDE - 1, out=rows)
    rows += np.arange(0, len(rows) * SIDE, SIDE, dtype=np.float32)[:, None]
    return points_xy


def _read(stack: Floats, points_xy: Floats) -> Floats:
    """The stack's values as (pairs, channels, n)."""
    values = cv2.remap(stack, points_xy, None, cv2.INTER_LINEAR)
    return np.array(cv2.split(values)).swapaxes(0, 1)


def _solver(stack: Floats, points_xy: Floats, points: Floats) -> Floats:
    """The matrices (pairs, 3, 2 n) that take differences in detail to a Gauss-Newton step."""
    along_x, along_y = (
        _read(cv2.Sobel(stack, -1, dx, 1 - dx, ksize=1, scale=SCALE / 2), points_xy)[:, :2]
        for dx in (1, 0)
    )
    u, v = (points[:, axis, None] / (1 + points[:, 2, None]) for axis in (0, 1))
    skew, product = (u * u - v * v) / 2, u * v
    jacobian = np.stack(
        [
            along_y * (skew - 0.5) - along_x * product,
            along_x * (skew + 0.5) + along_y * product,
            along_y * u - along_x * v,
        ],
        axis=1,
    ).reshape(len(points), 3, -1)
    normal = jacobian @ jacobian.swapaxes(1, 2) + np.eye(3, dtype=np.float32)
    # Part of any gradient is noise that the other view lacks, so plain steps fall short.
    return 1.5 * np.linalg.inv(normal) @ jacobian


@cache
def _tilts() -> Floats:
    return from_vectors(np.outer(np.arange(_TILTS), (0, -_TILT_STEP_RAD, 0)).astype(np.float32))


@cache
def _to_midway() -> Floats:
    """(tilts, spins, 3, 3) from the first view's frame to that of the middle of its lens."""
    halves = np.outer(np.arange(_TILTS), (0, -_TILT_STEP_RAD / 2, 0)).astype(np.float32)
    return from_vectors(halves)[:, None] @ about_z(np.arange(_SPINS) * (-2 * pi / _SPINS))


def _lens_shares() -> Floats:
    """The share of the sphere that both views show, for each tilt."""
    points = even_directions(2000).T
    return ((points[2] > _LOWEST_Z) & ((_tilts() @ points)[:, 2] > _LOWEST_Z)).mean(axis=1)


@cache
def _worth() -> Floats:
    """Chance correlation grows as the overlap shrinks; this evens it out."""
    shares = _lens_shares()
    return ((shares / shares[0]) ** 0.35).astype(np.float32)


@cache
def _lenses(count: int) -> Floats:
    """(tilts, 3, count) even points of the first view that a tilt leaves in sight of the second.

    The later half is the earlier one turned half a circle about the middle of the lens.
    """
    lenses = []
    for index, share in enumerate(_lens_shares()):
        half_tilt = from_vectors(np.array([[0, index * _TILT_STEP_RAD / 2, 0]]))[0]
        points = even_directions(int(count / share * 1.03))[:, [1, 2, 0]].T
        points = points[:, points[1] > 0]
        lowest = np.minimum(half_tilt[2] @ points, half_tilt.T[2] @ points)
        half = points[:, np.argsort(-lowest)[: count // 2]]
        lenses.append(half_tilt @ np.hstack([half, half * [[-1], [-1], [1]]]))
    return np.array(lenses, np.float32)


@cache
def _search_pixels() -> Ints:
    """(tilts, spins, points) indices into a flattened pattern."""
    spins = about_z(np.arange(_SPINS) * (2 * pi / _SPINS))
    x, y = np.moveaxis(to_pattern(spins @ _lenses(_SEARCH_POINTS)[:, None]).round(), -1, 0)
    return (y * SIDE + x).astype(np.intp)
