"""The flecks and stripes of a view, by which the same side of a fruit is known again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pomograde.core.arrays import Floats, Mask
from pomograde.core.labels import Label
from pomograde.measure.matching.planes import SkinPlanes, best_turn, ring_directions, ring_spectra
from pomograde.measure.sphere_model import SphereModel

SAME_SIDE = 0.55
"""Patterns that correlate more than this show the same skin: two real apples stayed under 0.5."""

_SIDE_PX = 64
_RING_RADII = np.sin(np.linspace(0.1, 1.25, 16))[:, None]
_SPOKES = 64
_DIRECTIONS = ring_directions(_RING_RADII, _SPOKES)
_INNER_RINGS = 13
"""The outer rings are left out of the pattern, because the rim is shaded alike on every apple."""
_MIN_SAMPLES = 20
_MIN_CONTRAST = 0.004
"""Skin with less contrast in log lightness has no pattern. Smooth real skin has twice as much."""


class RingSamples:
    """The points on rings round the middle of a view at which its skin is described."""

    def __init__(self, sphere: SphereModel) -> None:
        self.view, self.points_xy = sphere.view, sphere.to_pixels(_DIRECTIONS)
        self.inner = np.arange(len(self.points_xy)) < _INNER_RINGS * _SPOKES
        self.sound = sphere.labels_at(self.points_xy) == Label.SOUND
        """Which are on sound skin; all, if there is hardly any."""
        self.sound |= self.sound[self.inner].sum() < _MIN_SAMPLES
        self.small = SkinPlanes(self.view, _SIDE_PX)

    def pattern(self) -> tuple[Floats, Floats]:
        """This view's part of each field of `Pattern`."""
        detail = self.small.at(self.small.band_pass(self.small.planes, 0.8, 2.5), self.points_xy)
        rings = detail.T.reshape(3, -1, _SPOKES)[:2, :_INNER_RINGS]
        # The root keeps one highlight or stem cavity from outweighing the skin.
        rings = np.sign(rings) * np.sqrt(np.abs(rings))
        contrast = np.median(np.abs(detail[self.sound]), axis=0)
        return contrast, ring_spectra(rings, _RING_RADII[:_INNER_RINGS])


@dataclass(frozen=True, eq=False)
class Pattern:
    """The pattern in each of some views, whatever its size and its turn in the picture."""

    contrast: Floats
    """(views, channels): the median strength of flecks and stripes."""
    pattern: Floats
    """(views, rings, frequencies): the Fourier transform of flecks and stripes along each ring."""

    @classmethod
    def of(cls, spheres: Sequence[SphereModel]) -> Self:
        """Describe one or more views."""
        described = (cls._describe(RingSamples(sphere)) for sphere in spheres)
        return cls(*map(np.array, zip(*described, strict=True)))

    @staticmethod
    def _describe(samples: RingSamples) -> tuple[object, ...]:
        return samples.pattern()

    @property
    def patterned(self) -> Mask:
        """Whether each view shows enough detail to tell its skin from other skin."""
        return self.contrast[:, 0] > _MIN_CONTRAST

    def correlation(self, other: "Pattern") -> Floats:
        """(views, other views): of the patterns, at their best turn; NaN if either has none."""
        best = best_turn(self.pattern, other.pattern)
        return np.where(self.patterned[:, None] & other.patterned, best, np.nan)
