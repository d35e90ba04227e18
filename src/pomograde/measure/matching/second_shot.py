"""Recognise a second shot of fruit that were not moved, though the camera was.

A camera that is held anew sees each fruit from a slightly different direction. So the fine pattern
round the middle of an earlier view is looked for round many points of the new one.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.view import View
from pomograde.measure.matching.planes import SkinPlanes, best_turn, ring_directions, ring_spectra
from pomograde.measure.registration.rotation import from_vectors
from pomograde.measure.sphere_model import SphereModel

_SAME_FLECKS, _SAME_FLECKS_ALONE = 0.25, 0.33
"""Flecks that correlate more than this are the same skin: two real apples stayed under 0.23. A
lone fruit needs more, as no other confirms it."""

_SIDE_PX = _SPOKES = 96
_RING_RADII = np.sin(np.linspace(0.1, 0.8, 16))[:, None]
_DIRECTIONS = ring_directions(_RING_RADII, _SPOKES)
_STEP_RAD, _STEPS = np.radians(4), 6
_PROBES = 5
"""This many fruit of the new photo are looked for. That bounds the time for each earlier photo."""


def flecks_of(views: Sequence[View]) -> Floats:
    """The fine pattern round the middle of each view. Keep it to compare later photos with."""
    return np.concatenate([_flecks(view, np.eye(3, dtype=np.float32)[None]) for view in views])


class NewShot:
    """The fruit of a photo that may repeat an earlier one."""

    def __init__(self, views: Sequence[View]) -> None:
        spaced = np.linspace(0, len(views) - 1, min(len(views), _PROBES)).round().astype(int)
        self._probes = [views[index] for index in spaced]
        # Most photos repeat none, which the first few probes show.
        self._tilted_flecks = cache(lambda view: _flecks(view, _tilts()))

    def repeats(self, earlier: Floats) -> bool:
        """Whether most of the fruit show the same skin as some in the `flecks_of` another photo."""
        found: set[int] = set()
        most = len(self._probes) // 2 + 1
        least = _SAME_FLECKS if most > 1 else _SAME_FLECKS_ALONE
        for tried, probe in enumerate(self._probes):
            if len(found) + len(self._probes) - tried < most:
                return False
            correlation = best_turn(self._tilted_flecks(probe), earlier).max(axis=0)
            if correlation.max() > least:
                found.add(int(correlation.argmax()))
        return len(found) >= most


@cache
def _tilts() -> Floats:
    """Rotations (n, 3, 3) to a hexagonal lattice of points, up to 24° from the middle."""
    steps = np.arange(-_STEPS, _STEPS + 1)
    points = (steps[:, None] + steps * np.exp(1j * np.pi / 3)).ravel()
    points = points[np.abs(points) < _STEPS + 0.01] * _STEP_RAD
    return from_vectors(np.column_stack([points.real, points.imag, 0 * points.real]).astype("f"))


def _flecks(view: View, tilts: Floats) -> Floats:
    skin = SkinPlanes(view, _SIDE_PX)
    detail = skin.band_pass(skin.planes[..., :2], 0.8, 2)
    # A second pass and an even contrast remove highlights, which are alike on every apple.
    detail -= skin.blur(detail, 2)
    contrast = skin.blur(np.abs(detail), 2)
    detail /= contrast + 0.3 * np.average(contrast.mean(axis=2), weights=skin.fruit + 1e-9) + 1e-4
    points_xy = SphereModel.of(view).to_pixels((_DIRECTIONS @ tilts).reshape(-1, 3))
    rings = skin.at(detail, points_xy).reshape(len(tilts), -1, _SPOKES, 2).transpose(0, 3, 1, 2)
    return ring_spectra(rings, _RING_RADII)
