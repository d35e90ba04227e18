"""Sample the whole surface at even cells: how much of it was seen, and in what colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Floats
from pomograde.core.labels import Label
from pomograde.core.view import Flag, View
from pomograde.measure.globe import Globe, even_directions, sample
from pomograde.measure.placement import Patch

LEAST_FACING = 0.3
"""Skin that slants away by more than this cosine (73°) is too foreshortened to count as seen."""

_BANDS = 20
_CELLS = _BANDS * 60
_IS_SHOWN = np.isin(np.arange(256), (Label.BACKGROUND, Label.COVERED), invert=True)


@dataclass(frozen=True, slots=True, eq=False)
class Coverage:
    """What the views of a fruit show of its surface."""

    surface_seen: float
    bands_seen: Floats
    """(patches, bands): the share that each patch shows of bands of equal area, from z = 1 down."""
    rgb: Bytes
    """(n, 3) samples of sound skin."""
    weights: Floats
    """(n,) in proportion to the surface that each sample stands for."""

    def band_at(self, z: float) -> Floats:
        """The share that each patch shows of the band at height `z` on the unit sphere."""
        return self.bands_seen[:, min(int((1 - z) / 2 * _BANDS), _BANDS - 1)]


def trusted(views: Sequence[View]) -> list[bool]:
    """Whether each view may vouch for sound skin: the clear ones, or all if there are none.

    Glare alone is no bar, because the skin under it is labelled as covered.
    """
    clear = [view.flags <= {Flag.GLARE} for view in views]
    return clear if any(clear) else [True] * len(views)


def cover(globes: Sequence[Globe], patches: Sequence[Patch]) -> Coverage:
    """Lay the views on the surface.

    Patches that are not registered to each other may show the same skin, so they are taken to
    overlap as far as they can: wholly, or band by band where their poses tell the latitude.
    """
    trust = trusted([globe.view for globe in globes])
    seen = np.zeros((len(patches), _CELLS), bool)
    sound_weight = np.zeros((len(patches), _CELLS), np.float32)
    samples = []
    for index, patch in enumerate(patches):
        for member, rotation in zip(patch.members, patch.rotations, strict=True):
            if not trust[member]:
                continue
            globe, directions = globes[member], rotation @ _cells()
            facing = globe.facing(directions[2])
            cells = (facing > LEAST_FACING).nonzero()[0]
            points_xy = globe.to_pixels(directions.take(cells, axis=1).T)
            labels = globe.labels_at(points_xy)
            seen[index][cells[_IS_SHOWN.take(labels)]] = True
            sound = (labels == Label.SOUND.value).nonzero()[0]
            cells = cells[sound]
            weights = np.square(np.square(facing[cells]))
            sound_weight[index][cells] += weights
            rgb = sample(globe.view.rgb, points_xy, cv2.INTER_NEAREST).take(sound, axis=0)
            samples.append((rgb, weights, cells + index * _CELLS))
    bands_seen = seen.reshape(len(patches), _BANDS, -1).sum(axis=2) / (_CELLS // _BANDS)
    upright = np.array([patch.upright for patch in patches])
    proven = bands_seen[upright].max(axis=0, initial=0)
    patch_seen = bands_seen.sum(axis=1) / _BANDS
    # For colour each cell of a patch counts once, and the more the less its patch leaves unseen.
    per_weight = 1 / (1.05 - patch_seen[:, None]) / (sound_weight + 1e-9)
    rgb, weights, cells = map(np.concatenate, zip(*samples, strict=True))
    surface_seen = max(float(proven.sum()) / _BANDS, *patch_seen.tolist())
    return Coverage(surface_seen, bands_seen, rgb, weights * per_weight.take(cells))


@cache
def _cells() -> Floats:
    return np.ascontiguousarray(even_directions(_CELLS).T)
