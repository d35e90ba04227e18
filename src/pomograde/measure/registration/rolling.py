"""The rotation between the views of a rolling fruit, from the frames of video between them.

Six views are 60° apart, where real skin is often too distorted to match. Steps of half that size
match far better, and a rough outline is enough for them, so those frames need no segmentation.

On rollers the axis stays much the same, while the speed varies. So the steps are modelled as
Student's t about one mean rotation per distance, with more spread along it than across it. The
mean is chosen by its marginal likelihood (empirical Bayes). A step of plain skin then follows the
others, and a step with a clear match keeps its own rotation.

``python -m benchmarks.line_rolling`` measures this.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, reduce
from itertools import pairwise
from math import radians
from typing import NamedTuple

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Floats, Ints, Mask
from pomograde.core.photo import Photo, Window
from pomograde.core.view import Outline, View
from pomograde.measure.registration.coarse import SPINS, CoarseSearch, cell_rotations
from pomograde.measure.registration.refine import refine
from pomograde.measure.registration.rotation import from_vectors
from pomograde.measure.registration.texture import skin_textures
from pomograde.measure.sphere_model import SphereModel

_THUMBNAIL_PX = 64
_DIRECTIONS = (1, 6, 12, 18, 18, 36)
"""How many directions of roll are tried at each tilt from 0° to 50°: about 10° apart."""
_TWISTS = (-1, 0, 1)
"""The turns about the line of sight that are tried, in steps of the coarse search."""
_SLOWEST_RAD = radians(15)
"""A smaller mean step may be the jitter of rough outlines on a fruit that slides."""
_WIDEST_RAD = radians(65)
"""A step that is expected to be wider, after lost frames, is beyond the tilts that are tried."""
_ALONG_RAD, _ACROSS_RAD, _DEGREES_OF_FREEDOM = radians(9), radians(5), 3
_JUMP = 0.05
"""The prior probability that a step is none of the candidates, as when the fruit bounces."""
_NEUTRAL_SCORE, _LOG_ODDS_PER_SCORE = 0.1, 20
"""A coarse score over the first speaks for a rotation, and one under it against."""
_STILL_SCORE, _STILL_RAD = 0.25, radians(12)
"""Highlights stay where they are, so a tilt under the second needs a score higher by the first."""
_MIN_LOG_BAYES_FACTOR = 4
"""Of rolling against frames that share no skin."""
_SAME_RAD = radians(15)
_SURE = 0.9
"""The posterior probability, within `_SAME_RAD` of its estimate, of a step that is sure."""


class Thumbnail(NamedTuple):
    """A small picture of a fruit in one frame."""

    outline: Outline
    window: Window
    rgb: Bytes
    travel_px: float
    """How far the fruit has gone since the thumbnail before."""

    @classmethod
    def of(cls, photo: Photo, outline: Outline, travel_px: float) -> "Thumbnail":
        """Cut out the fruit that has this rough outline."""
        window = Window.around(outline.points_xy)
        return cls(outline, window, photo.crop(window, _THUMBNAIL_PX), travel_px)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class RolledView(View):
    """A view whose rotation from the view before it is known."""

    turn: Floats
    sure: bool
    """Whether the skin proves every step of that rotation."""


def follow_rolling(
    views: Sequence[View], thumbnails: Sequence[Thumbnail], places: Sequence[int]
) -> list[View]:
    """The views, from the second on as `RolledView`; unchanged if the fruit is not seen to roll.

    Args:
        views: The views of one fruit, in the order in which they were taken.
        thumbnails: The fruit in the frames of those views, and in some frames between them.
        places: For each view, the index of its thumbnail.
    """
    if places[-1] - places[0] < len(views):
        return list(views)  # With no frame between them, the views themselves register better.
    spheres = [_sphere(one, views[0]) for one in thumbnails]
    travel_px = np.array([one.travel_px for one in thumbnails[1:]])
    if not (steps := _steps(spheres, travel_px / travel_px.mean())):
        return list(views)
    rotations, sure = steps
    return [views[0]] + [
        RolledView(
            **{field.name: getattr(view, field.name) for field in fields(View)},
            turn=reduce(np.matmul, rotations[start:end][::-1]),
            sure=bool(sure[start:end].all()),
        )
        for view, (start, end) in zip(views[1:], pairwise(places), strict=True)
    ]


def _sphere(thumbnail: Thumbnail, view: View) -> SphereModel:
    """The model of a thumbnail, with the camera of `view`."""
    outline, window, rgb, _ = thumbnail
    labels = window.fill(outline.points_xy, len(rgb))
    return SphereModel.of(replace(view, outline=outline, window=window, rgb=rgb, labels=labels))


def _steps(spheres: Sequence[SphereModel], lengths: Floats) -> tuple[Floats, Mask] | None:
    """The rotation from each frame to the next, and whether it is sure.

    `lengths` are the distances between the frames, over their mean.
    """
    cells, vectors_rad, neutral = _candidates()
    textures, frames = skin_textures(spheres), np.arange(len(spheres))
    pairs = np.column_stack([frames[:-1], frames[1:]])
    coarse = CoarseSearch(textures, [None] * len(frames), len(_DIRECTIONS)).scores(pairs)
    likelihood = (1 - _JUMP) * np.exp(_LOG_ODDS_PER_SCORE * (coarse[:, *cells] - neutral))
    expected = np.array([_scaled(round(length, 1)) for length in lengths.tolist()])
    marginal = np.take_along_axis(likelihood @ _priors().T, expected, axis=1)
    log_bayes_factors = np.log(marginal + _JUMP).sum(axis=0)
    mean = log_bayes_factors.argmax()
    in_range = _SLOWEST_RAD < np.hypot(*vectors_rad[mean, :2]) < _WIDEST_RAD / lengths.max()
    if not in_range or log_bayes_factors[mean] < _MIN_LOG_BAYES_FACTOR:
        return None
    posterior = likelihood * _priors()[expected[:, mean]]
    modes_rad = vectors_rad[posterior.argmax(axis=1), None]
    near = posterior * (np.linalg.norm(vectors_rad - modes_rad, axis=2) < _SAME_RAD)
    rough = from_vectors(near @ vectors_rad / near.sum(axis=1, keepdims=True))
    sure = near.sum(axis=1) >= _SURE * (posterior.sum(axis=1) + _JUMP)
    return refine(textures, pairs, rough)[0], sure


@cache
def _candidates() -> tuple[Ints, Floats, Floats]:
    """The steps that are tried: their cells (3, n), rotation vectors (n, 3) and neutral scores."""
    cells = np.array(
        [
            (tilt, spin, (spin + SPINS // 2 + twist) % SPINS)
            for tilt, count in enumerate(_DIRECTIONS)
            for spin in range(0, SPINS, SPINS // count)
            for twist in _TWISTS
        ]
    ).T
    vectors_rad = np.array([cv2.Rodrigues(one)[0][:, 0] for one in cell_rotations(*cells)])
    stillness = np.exp(-(vectors_rad[:, :2] ** 2).sum(axis=1) / _STILL_RAD**2)
    return cells, vectors_rad, _NEUTRAL_SCORE + _STILL_SCORE * stillness


@cache
def _scaled(factor: float) -> Ints:
    """For each candidate, the one that is nearest to `factor` times its rotation."""
    vectors_rad = _candidates()[1]
    return (np.vecdot(vectors_rad, vectors_rad) - 2 * factor * vectors_rad @ vectors_rad.T).argmin(
        1
    )


@cache
def _priors() -> Floats:
    """(expected, steps): the probability of each candidate as a step, if each is expected."""
    vectors_rad = _candidates()[1]
    axes = vectors_rad / (np.linalg.norm(vectors_rad, axis=1, keepdims=True) + 1e-3)
    offsets = vectors_rad - vectors_rad[:, None]
    along2 = np.vecdot(offsets, axes[:, None]) ** 2
    distance2 = along2 / _ALONG_RAD**2 + (np.vecdot(offsets, offsets) - along2) / _ACROSS_RAD**2
    density = (1 + distance2 / _DEGREES_OF_FREEDOM) ** (-(_DEGREES_OF_FREEDOM + 3) / 2)
    return (density / density.sum(axis=1, keepdims=True)).astype(np.float32)
