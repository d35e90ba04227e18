"""The texture of a fruit's skin in each view, without its shading, for registration.

A texture is a stereographic projection of the near half of the sphere. That projection keeps
angles, so a lenticel is as round near the rim as in the middle, and one blur suits the whole
picture. All views are filtered as one tall picture; blank margins keep them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import sqrt

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Floats, Mask
from pomograde.core.labels import Label
from pomograde.measure.sphere_model import SphereModel

SIDE = 58
MIDDLE = (SIDE - 1) / 2
_MIN_Z = 0.25
SCALE = (MIDDLE - 2) * sqrt((1 + _MIN_Z) / (1 - _MIN_Z))
"""Pixels of a texture per unit of the stereographic plane."""

# Logarithms make exposure and shading additive; the offset keeps the noise of dark skin down.
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 12)
# Cavities and the stalk lie off the sphere, so they move against the skin as the fruit turns.
_OFF_SKIN = (Label.BACKGROUND, Label.CAVITY, Label.COVERED)
_IS_SKIN = np.isin(np.arange(256), _OFF_SKIN, invert=True).astype(np.float32)
_SMALL_PX = 96
"""Half of the skin network's crop: halving is far quicker than a wide blur."""
_BROAD = (11, 11)
_SAME_PICTURE = 0.88
"""Two views whose brightness correlates more than this show the fruit unturned. Real apples stay
under 0.75 when turned by 20° or more, and over 0.93 when they only slide."""


@dataclass(frozen=True, slots=True, eq=False)
class Textures:
    """The textures of all views of one fruit."""

    detail: Floats
    """(views, SIDE, SIDE, 4): band-passed brightness and redness, first blurred and then sharp."""
    redness: Floats
    """(views, SIDE, SIDE): the log of red over green; zero off the skin."""
    repeats: Mask
    """For each view, whether it is nearly the same picture as the one before."""


def to_texture(directions: Floats) -> tuple[Floats, Floats]:
    """Directions (..., 3, n) as x and y (..., n) in a texture. The rim falls in its margin."""
    gain = SCALE / (1 + np.maximum(directions[..., 2, :], 0.2))
    return directions[..., 0, :] * gain + MIDDLE, directions[..., 1, :] * gain + MIDDLE


def skin_textures(spheres: Sequence[SphereModel]) -> Textures:
    """Filter the views of one fruit, and remove what does not move when the fruit turns."""
    count = len(spheres)
    rgb, labels = map(np.concatenate, zip(*map(_projected, spheres), strict=True))
    skin = (cv2.LUT(labels, _IS_SKIN).reshape(count, SIDE, SIDE) * _grid()[1]).reshape(-1, SIDE)
    red, green = (cv2.LUT(channel, _LOGARITHM) * skin for channel in cv2.split(rgb)[:2])
    redness = red - green
    sharp = _band_pass(np.array([0.4 * red + 0.6 * green, 1.5 * redness]), skin)
    flat = sharp.reshape(2, count, -1)
    distinct = _distinct(flat[0])
    if len(distinct) > 1:
        flat -= _lighting([flat[:, i] for i in distinct[:: len(distinct) // 16 + 1]])[:, None]
    repeats = np.ones(count, bool)
    repeats[distinct] = False
    detail = cv2.merge([*(cv2.GaussianBlur(plane, (5, 5), 1.1) for plane in sharp), *sharp])
    return Textures(detail.reshape(count, SIDE, SIDE, 4), redness.reshape(-1, SIDE, SIDE), repeats)


@cache
def _grid() -> tuple[Floats, Floats]:
    """The direction of each pixel (SIDE², 3), and 1 where it is clear of the rim (SIDE, SIDE)."""
    v, u = (np.mgrid[:SIDE, :SIDE].reshape(2, -1) - MIDDLE) / SCALE
    squared = u * u + v * v
    directions = (np.stack([2 * u, 2 * v, 1 - squared]) / (1 + squared)).astype(np.float32).T
    return directions, (directions[:, 2] > _MIN_Z).reshape(SIDE, SIDE).astype(np.float32)


def _projected(sphere: SphereModel) -> tuple[Bytes, Bytes]:
    """A view's colours (SIDE, SIDE, 3) without aliasing, and its labels."""
    points_xy = sphere.to_pixels(_grid()[0])
    labels = sphere.labels_at(points_xy).reshape(SIDE, SIDE)
    side_px = min(_SMALL_PX, len(sphere.view.rgb))
    small = cv2.resize(sphere.view.rgb, (side_px, side_px), interpolation=cv2.INTER_AREA)
    zoom = side_px / len(sphere.view.rgb)
    places_xy = points_xy.reshape(SIDE, SIDE, 2) * zoom + (zoom - 1) / 2
    small = cv2.GaussianBlur(small, (3, 3), 0.55)
    return cv2.remap(small, places_xy, None, cv2.INTER_LINEAR), labels


def _band_pass(planes: Floats, skin: Floats) -> Floats:
    """The detail of planes (2, views * SIDE, SIDE) that are zero where `skin` is."""
    share = skin / (cv2.blur(skin, _BROAD) + 1e-4)
    # Twice, because one pass leaves the fall of light towards the rim as a ring.
    for plane in (*planes, *planes):
        plane -= cv2.blur(plane, _BROAD) * share
    # Even out the contrast. Otherwise one round spot would dominate the correlation, and match
    # any other spot at any spin.
    size = cv2.blur(np.abs(planes).reshape(-1, SIDE), (3, 3)).reshape(2, -1, SIDE * SIDE)
    typical = size.sum(axis=2).sum(axis=0) / (2 * skin.reshape(-1, SIDE * SIDE).sum(axis=1) + 1)
    size += 0.15 * (typical[:, None] + 1e-4)
    return planes / size.reshape(planes.shape)


def _distinct(pictures: Floats) -> list[int]:
    """The indices of the pictures (views, pixels) that differ from the last distinct one."""
    pictures = pictures / np.sqrt(np.vecdot(pictures, pictures) + 1e-9)[:, None]
    distinct = [0]
    for view in range(1, len(pictures)):
        if pictures[view] @ pictures[distinct[-1]] <= _SAME_PICTURE:
            distinct.append(view)
    return distinct


def _lighting(details: list[Floats]) -> Floats:
    """What most views show at the same pixel: highlights, shadows, a stand, dirt on the lens.

    It is the value nearest zero between the lower and upper tercile. A mean would keep a trace of
    each view's skin, and two views would then also match under the inverse rotation.
    """
    # Sorting whole pictures by exchange is several times quicker than sorting each pixel's values.
    for last in range(1, len(details)):
        for i in range(last, 0, -1):
            pair = details[i - 1 : i + 1]
            details[i - 1 : i + 1] = np.minimum(*pair), np.maximum(*pair)
    skip = len(details) // 3
    return np.maximum(details[skip], 0) + np.minimum(details[-1 - skip], 0)
