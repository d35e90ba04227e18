"""Fit a rough rotation between two views to their skin, and weigh the evidence for it."""

import cv2
import numpy as np

from pomograde.core.arrays import Floats, Ints
from pomograde.measure.lenses import TILT_STEP_RAD, TILTS, lens_points, lens_worth
from pomograde.measure.pattern import SCALE, SIDE, Patterns, to_pattern
from pomograde.measure.rotation import about_z, from_vectors

_POINTS = 600
_STEPS = 2
"""Of Gauss-Newton on the blurred pattern, and again on the sharp one."""
_BATCH = 16
"""Pairs fitted at once, few enough to stay in the processor's cache."""
_NUDGES_X, _NUDGES_Y = np.array([[0, 1, 0, -1, 0], [0, 0, 1, 0, -1]], np.float32)[..., None, None]


def refine(patterns: Patterns, pairs: Ints, rotations: Floats) -> tuple[Floats, Floats]:
    """Fit the rotations (n, 3, 3) between pairs (n, 2) of views.

    Returns:
        The rotations, and for each the evidence that it is true: the correlation of the shared
        skin, less for a small overlap or unlike colours.
    """
    fits = [
        _fit(patterns, pairs[start : start + _BATCH], rotations[start : start + _BATCH])
        for start in range(0, len(pairs), _BATCH)
    ]
    return np.concatenate([fit[0] for fit in fits]), np.concatenate([fit[1] for fit in fits])


def _fit(patterns: Patterns, pairs: Ints, rotations: Floats) -> tuple[Floats, Floats]:
    tilts = np.arccos(rotations[:, 2, 2].clip(-1, 1)) / TILT_STEP_RAD
    lens = np.minimum(tilts.round().astype(int), TILTS - 1)
    points = (
        about_z(np.arctan2(rotations[:, 2, 1], rotations[:, 2, 0])) @ lens_points(_POINTS)[lens]
    )
    # These views alone are stacked, as OpenCV samples from 32,767 rows at most.
    views = np.bincount(pairs.ravel()).nonzero()[0]
    detail = patterns.detail[views].reshape(-1, SIDE, 4)
    first_top, second_top = (views.searchsorted(pairs.T) * SIDE).astype(np.float32)[..., None]

    def in_second(rotations: Floats) -> tuple[Floats, Floats]:
        x, y = to_pattern(rotations @ points)
        return x, y + second_top

    x, y = to_pattern(points)
    y += first_top
    around = _read(detail, x + _NUDGES_X, y + _NUDGES_Y)
    fixed = around[0]
    solvers = _solvers(_levels(around[1:3] - around[3:]), points)
    for level, (jacobian, inverse) in enumerate(zip(*solvers, strict=True)):
        for _ in range(_STEPS):
            error = _levels(fixed - _read(detail, *in_second(rotations)))[level]
            turn = inverse @ (jacobian @ error.reshape(len(pairs), -1, 1))
            rotations = rotations @ from_vectors(turn[..., 0])
    moved_xy = in_second(rotations)
    redness = patterns.redness[views].reshape(-1, SIDE)
    unlike = _unlikeness(_read(redness, x, y), _read(redness, *moved_xy))
    correlation = _fine_correlation(fixed, _read(detail, *moved_xy))
    return rotations, correlation * np.sqrt(lens_worth()[lens]) - np.maximum(unlike - 0.06, 0) / 4


def _read(stack: Floats, x: Floats, y: Floats) -> Floats:
    """A picture's values at places (..., n), with its channels last."""
    values = cv2.remap(stack, x.reshape(-1, _POINTS), y.reshape(-1, _POINTS), cv2.INTER_LINEAR)
    return values.reshape(x.shape + stack.shape[2:])


def _levels(detail: Floats) -> Floats:
    """Samples (..., pairs, n, 4) as (blurred or sharp, all pairs, brightness or redness, n)."""
    return cv2.transpose(detail.reshape(-1, 4)).reshape(2, 2, -1, _POINTS).swapaxes(1, 2)


def _solvers(differences: Floats, points: Floats) -> tuple[Floats, Floats]:
    """For each level the Jacobians (pairs, 3, 2 n), and what takes their products to a step.

    `differences` are those over two pixels: of all pairs along x, and then along y.
    """
    u, v = (points[:, :2] / (1 + points[:, 2:])).swapaxes(0, 1)
    skew, product = (u * u - v * v) / 2, u * v
    flow = np.array([[-product, skew + 0.5, -v], [skew - 0.5, product, u]]) * (SCALE / 2)
    flow_x, flow_y = flow.swapaxes(1, 2)[:, :, :, None]
    jacobian = np.multiply(differences[:, : len(points), None], flow_x, order="C")
    jacobian += differences[:, len(points) :, None] * flow_y
    jacobian = jacobian.reshape(2, len(points), 3, -1)
    normal = np.vecdot(jacobian[:, :, None], jacobian[:, :, :, None]) + np.eye(3, dtype=np.float32)
    # Part of any gradient is noise that the other view lacks, so plain steps fall short.
    return jacobian, 1.5 * np.linalg.inv(normal)


def _unlikeness(first: Floats, second: Floats) -> Floats:
    """The mean difference in redness (pairs, n), where both views show skin."""
    both = first * second != 0
    return (np.abs(first - second) * both).sum(axis=1) / (both.sum(axis=1) + 1)


def _fine_correlation(first: Floats, second: Floats) -> Floats:
    """Of the finest detail alone in samples (pairs, n, 4).

    Light, cavities and chance all match at coarse scales. Only the same skin has the same lenticels
    and flecks.
    """
    a, b = (
        (sharp - blurred).reshape(len(first), -1)
        for blurred, sharp in map(_levels, (first, second))
    )
    return np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b) + 1e-9)
