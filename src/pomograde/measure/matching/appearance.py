"""What the skin and the size in two views say on whether they show the same apple.

Evidence is a log likelihood ratio: above zero for one apple, below zero for two.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pomograde.core.arrays import Floats, Mask
from pomograde.core.labels import Label
from pomograde.core.view import Flag, View
from pomograde.measure.matching.planes import SkinPlanes, best_turn, ring_directions, ring_spectra
from pomograde.measure.matching.weights import Logistic
from pomograde.measure.sphere_model import SphereModel

SAME_SIDE = 0.55
"""Patterns that correlate more than this show the same skin: two real apples stayed under 0.5."""

_SIDE_PX, _GRAIN_PX = 64, 168
_RING_RADII = np.sin(np.linspace(0.1, 1.25, 16))[:, None]
_SPOKES = 64
_DIRECTIONS = ring_directions(_RING_RADII, _SPOKES)
_PATTERN_RINGS = 13
"""The outer rings are left out of the pattern, because the rim is shaded alike on every apple."""
_PERCENTILES = (3, 50, 97)
_MIN_SAMPLES = 20
_MIN_CONTRAST = 0.004
"""Skin with less contrast in log lightness has no pattern. Smooth real skin has twice as much."""
_NOT_SHARP = {Flag.BLURRED, Flag.SHAKEN, Flag.TINY}
_MAX_GRAIN_GAP = 1.0
_END = np.sin(np.pi / 4)
_OWN_SIZE_SPREAD, _OTHER_SIZE_SPREAD = 0.025, 0.09
"""The scale of the difference in log diameter between views of one apple, and of two."""


@dataclass(frozen=True, slots=True, eq=False)
class Appearance:
    """The skin in each of some views, whatever its size and its turn in the picture."""

    colour: Floats
    """(views, percentiles, channels) of the sound skin."""
    contrast: Floats
    """(views, channels): the median strength of flecks and stripes."""
    grain: Floats
    """(views, 3 * channels): the logarithms of the usual and the greatest strength of the finest
    detail, and of how far light dots outweigh dark ones. NaN for a view that is not sharp."""
    end: Mask
    """(views,): whether it shows the stem or the calyx end rather than a side."""
    pattern: Floats
    """(views, rings, frequencies): the Fourier transform of flecks and stripes along each ring."""

    @classmethod
    def of(cls, spheres: Sequence[SphereModel]) -> "Appearance":
        """Describe one or more views."""
        return cls(*map(np.array, zip(*map(_describe, spheres), strict=True)))

    @property
    def patterned(self) -> Mask:
        """Whether each view shows enough detail to tell its skin from other skin."""
        return self.contrast[:, 0] > _MIN_CONTRAST

    def differences(self, other: "Appearance") -> Floats:
        """(views, other views, features): how far each two differ in colour, contrast and grain.

        One cheek may be red and the other yellow. But both show some of the skin between them,
        so their ranges of colour meet. The gap between the ranges is therefore a feature too.

        An end differs from a side more than two sides do. So the features come twice, and only the
        first or the second half is filled.
        """
        own, others = self.colour[:, None], other.colour[None]
        apart = np.abs(own - others).reshape(len(self.colour), len(other.colour), -1)
        gap = np.maximum(own, others)[:, :, 0] - np.minimum(own, others)[:, :, -1]
        contrast = np.log((self.contrast[:, None] + 1e-3) / (other.contrast + 1e-3))
        grain = np.nan_to_num(np.abs(self.grain[:, None] - other.grain)).clip(max=_MAX_GRAIN_GAP)
        mixed = (self.end[:, None] != other.end)[..., None]
        parts = [apart, np.maximum(gap, 0), np.abs(contrast), grain, np.ones_like(mixed)]
        features = np.concatenate(parts, axis=2)
        return np.concatenate([features * ~mixed, features * mixed], axis=2)

    def evidence(self, other: "Appearance", weights: Logistic) -> Floats:
        """(views, other views): the evidence of their `differences`."""
        return weights.intercept - self.differences(other) @ weights.slopes

    def correlation(self, other: "Appearance") -> Floats:
        """(views, other views): of the patterns, at their best turn; NaN if either has none."""
        best = best_turn(self.pattern, other.pattern)
        return np.where(self.patterned[:, None] & other.patterned, best, np.nan)


def size_evidence(log_ratios: Floats) -> Floats:
    """The evidence of the log ratio of two diameters.

    Both cases follow Student's t with three degrees of freedom, so one bad outline cannot decide.
    """
    own, other = (
        -np.log(spread) - 2 * np.log1p((log_ratios / spread) ** 2 / 3)
        for spread in (_OWN_SIZE_SPREAD, _OTHER_SIZE_SPREAD)
    )
    return own - other


def _describe(sphere: SphereModel) -> tuple[Floats, Floats, Floats, bool, Floats]:
    view, points_xy = sphere.view, sphere.to_pixels(_DIRECTIONS)
    sound = sphere.labels_at(points_xy) == Label.SOUND
    # The grain is taken only where its blur cannot reach the background.
    inner = np.arange(len(sound)) < _PATTERN_RINGS * _SPOKES
    sound |= sound[inner].sum() < _MIN_SAMPLES
    small = SkinPlanes(view, _SIDE_PX)
    detail = small.at(small.band_pass(small.planes, 0.8, 2.5), points_xy)
    rings = detail.T.reshape(3, -1, _SPOKES)[:2, :_PATTERN_RINGS]
    # The root keeps one highlight or stem cavity from outweighing the skin.
    rings = np.sign(rings) * np.sqrt(np.abs(rings))
    return (
        np.percentile(small.at(small.planes, points_xy[sound]), _PERCENTILES, axis=0),
        np.median(np.abs(detail[sound]), axis=0),
        _grain(view, points_xy[sound & inner]),
        view.pose is not None and abs(view.pose.axis_xyz[2]) > _END,
        ring_spectra(rings, _RING_RADII[:_PATTERN_RINGS]),
    )


def _grain(view: View, points_xy: Floats) -> Floats:
    """Lenticels differ from apple to apple, and far less from side to side than colour does."""
    if view.flags & _NOT_SHARP:
        return np.full(9, np.nan)
    large = SkinPlanes(view, _GRAIN_PX)
    fine, broad = (cv2.GaussianBlur(large.planes, (0, 0), sigma) for sigma in (0.7, 2))
    detail, count = large.at(fine - broad, points_xy), len(points_xy)
    strength = np.log(np.sort(np.abs(detail), axis=0)[[count // 2, count * 19 // 20]] + 1e-3)
    dark, light = np.log(np.abs(np.sort(detail, axis=0)[[count // 50, count * 49 // 50]]) + 1e-3)
    return np.append(strength, light - dark)
