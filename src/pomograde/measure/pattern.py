"""The pattern of a fruit's skin in each view, freed of shading, for matching between views.

Patterns are stereographic pictures of the near half of the sphere. That projection keeps angles,
so a lenticel is as round near the rim as in the middle, and one blur suits the whole picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import sqrt

import cv2
import numpy as np

from pomograde.core.arrays import Floats, Mask
from pomograde.core.labels import Label
from pomograde.measure.globe import Globe

SIDE = 56
MIDDLE = (SIDE - 1) / 2
_LOWEST_Z = 0.25
SCALE = (MIDDLE - 1) * sqrt((1 + _LOWEST_Z) / (1 - _LOWEST_Z))
"""Pixels of a pattern per unit of the stereographic plane."""

# Logarithms make exposure and shading additive; the offset keeps the noise of dark skin down.
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 12)
_BRIGHTNESS_AND_REDNESS = np.array([[0.4, 0.6, 0], [1.5, -1.5, 0], [0, 0, 0]], np.float32)
# Cavities and the stalk lie off the sphere, so they move against the skin as the fruit turns.
_OFF_SKIN = (Label.BACKGROUND, Label.CAVITY, Label.COVERED)
_IS_SKIN = np.isin(np.arange(256), _OFF_SKIN, invert=True).astype(np.float32)
_BROAD_PX = 11
_SAME_PICTURE = 0.93


@dataclass(frozen=True, slots=True, eq=False)
class Patterns:
    """The views of one fruit. Pictures are (views, SIDE, SIDE, 3)."""

    detail: Floats
    """Band-passed brightness and redness, then the plain redness, the log of red over green."""
    blurred: Floats
    repeats: Mask
    """For each view, whether it is much the same picture as the one before."""


def to_pattern(directions: Floats) -> Floats:
    """Directions (..., 3, n) as pixels (..., n, 2) of a pattern."""
    gain = SCALE / (1 + np.maximum(directions[..., 2, :], 0))
    points_xy = np.empty((*gain.shape, 2), np.float32)
    points_xy[..., 0] = directions[..., 0, :] * gain + MIDDLE
    points_xy[..., 1] = directions[..., 1, :] * gain + MIDDLE
    return points_xy


def skin_patterns(globes: Sequence[Globe]) -> Patterns:
    """Filter the views of one fruit, and take out what stays put while the fruit turns."""
    detail, redness = map(np.stack, zip(*(_band_pass(globe) for globe in globes), strict=True))
    flat = detail.reshape(len(globes), -1)
    energy = np.einsum("ij,ij->i", flat, flat) + 1e-9
    alike = np.einsum("ij,ij->i", flat[1:], flat[:-1]) / np.sqrt(energy[1:] * energy[:-1])
    repeats = np.concatenate([[False], alike > _SAME_PICTURE])
    if np.count_nonzero(~repeats) > 1:
        detail -= _lighting(detail[~repeats])
    blurred = np.stack([cv2.GaussianBlur(picture, (5, 5), 1.1) for picture in detail])
    detail[..., 2] = blurred[..., 2] = redness
    return Patterns(detail, blurred, repeats)


@cache
def _grid() -> tuple[Floats, Floats]:
    """The direction of each pixel (SIDE², 3), and 1 where it is clear of the rim (SIDE, SIDE)."""
    v, u = (np.mgrid[:SIDE, :SIDE].reshape(2, -1) - MIDDLE) / SCALE
    squared = u * u + v * v
    directions = (np.stack([2 * u, 2 * v, 1 - squared]) / (1 + squared)).astype(np.float32).T
    return directions, (directions[:, 2] > _LOWEST_Z).reshape(SIDE, SIDE).astype(np.float32)


def _band_pass(globe: Globe) -> tuple[Floats, Floats]:
    """A view's detail (SIDE, SIDE, 3), whose last channel is zero, and its redness."""
    directions, inside = _grid()
    view = globe.view
    points_xy = globe.to_pixels(directions)
    skin = cv2.LUT(globe.labels_at(points_xy), _IS_SKIN).reshape(SIDE, SIDE) * inside
    step_px = int(globe.radius_px * 2 / SCALE) | 1
    rgb = cv2.remap(
        cv2.blur(view.rgb, (step_px, step_px)),
        points_xy.reshape(SIDE, SIDE, 2),
        None,
        cv2.INTER_LINEAR,
    )
    detail: Floats = cv2.transform(cv2.LUT(rgb, _LOGARITHM), _BRIGHTNESS_AND_REDNESS)
    redness = detail[..., 1] / 1.5 * skin
    weight = cv2.merge([skin] * 3)
    share = weight / (cv2.blur(weight, (_BROAD_PX, _BROAD_PX)) + 1e-4)
    detail *= weight
    # Twice, because one pass leaves the fall of light towards the rim as a ring.
    for _ in range(2):
        detail -= cv2.blur(detail, (_BROAD_PX, _BROAD_PX)) * share
    # Even out the contrast. Otherwise one round spot outvotes the rest of the skin, and matches any
    # other spot at any spin.
    size = cv2.blur(np.abs(detail), (3, 3))
    typical = float(size.sum() / (2 * skin.sum() + 1)) + 1e-4
    return detail / (size + 0.15 * typical), redness


def _lighting(detail: Floats) -> Floats:
    """What most views share at the same place: highlights, shadows, a stand, dirt on the lens.

    The value nearest zero between the lower and upper tercile. Unlike the mean, it holds no ghost
    of any one view's skin, which would make two views match under the inverse rotation too.
    """
    ordered = np.sort(detail[:: len(detail) // 16 + 1], axis=0)
    skip = len(ordered) // 3
    return np.clip(0, ordered[skip], ordered[-1 - skip])
