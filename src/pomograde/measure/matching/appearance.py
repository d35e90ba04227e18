"""What the skin and the size in two views say on whether they show the same apple.

Evidence is a log likelihood ratio: above zero for one apple, below zero for two.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pomograde.core.arrays import Floats, Mask
from pomograde.core.view import Flag, View
from pomograde.measure.matching.pattern import Pattern, RingSamples
from pomograde.measure.matching.planes import SkinPlanes
from pomograde.measure.matching.weights import Logistic

_GRAIN_PX = 168
_PERCENTILES = (3, 50, 97)
_NOT_SHARP = {Flag.BLURRED, Flag.SHAKEN, Flag.TINY}
_MAX_GRAIN_GAP = 1.0
_END = np.sin(np.pi / 4)
_OWN_SIZE_SPREAD, _OTHER_SIZE_SPREAD = 0.025, 0.09
"""The scale of the difference in log diameter between views of one apple, and of two."""


@dataclass(frozen=True, eq=False)
class Appearance(Pattern):
    """The skin in each of some views: its pattern, and what its other sides would share."""

    colour: Floats
    """(views, percentiles, channels) of the sound skin."""
    grain: Floats
    """(views, 3 * channels): the logarithms of the usual and the greatest strength of the finest
    detail, and of how far light dots outweigh dark ones. NaN for a view that is not sharp."""
    end: Mask
    """(views,): whether it shows the stem or the calyx end rather than a side."""

    @staticmethod
    def _describe(samples: RingSamples) -> tuple[object, ...]:
        view, points_xy, small = samples.view, samples.points_xy, samples.small
        return (
            *samples.pattern(),
            np.percentile(small.at(small.planes, points_xy[samples.sound]), _PERCENTILES, axis=0),
            # The grain is taken only where its blur cannot reach the background.
            _grain(view, points_xy[samples.sound & samples.inner]),
            view.pose is not None and abs(view.pose.axis_xyz[2]) > _END,
        )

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


def size_evidence(log_ratios: Floats) -> Floats:
    """The evidence of the log ratio of two diameters.

    Both cases follow Student's t with three degrees of freedom, so one bad outline cannot decide.
    """
    own, other = (
        -np.log(spread) - 2 * np.log1p((log_ratios / spread) ** 2 / 3)
        for spread in (_OWN_SIZE_SPREAD, _OTHER_SIZE_SPREAD)
    )
    return own - other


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
