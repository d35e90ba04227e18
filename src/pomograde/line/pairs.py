"""Which fruit of one frame are which of the frame before."""

from collections.abc import Sequence

import numpy as np

from pomograde.core.arrays import Floats
from pomograde.line.spots import Spot
from pomograde.line.tracks import Belt, Track

ALIKE = 0.6
"""The `likeness` that a fruit keeps to itself from one frame to the next."""

_COLOUR_SPREAD = 35
_RADIUS_SPREAD = 0.3
_CUT_WEIGHT = 0.45
_OUT_OF_SIGHT = 0.3
"""The score of a fruit that a shift carries out of the picture, which is no proof either way."""
_MISSED = 0.4
"""The score of a fruit that the expected shift leaves without a spot: the locator may miss one."""
_MOST_SHIFTS = 48


class Pairs:
    """Every track beside every spot: arrays are (tracks, spots)."""

    def __init__(self, tracks: Sequence[Track], spots: Sequence[Spot], belt: Belt, frames: int):
        self._belt = belt
        self._places = np.array([track.at + track.slip * frames for track in tracks])
        self._radii = np.array([track.radius_px for track in tracks])[:, None]
        self.offsets: Floats = np.array([spot.at for spot in spots]) - self._places[:, None]
        whole = np.array([belt.shows_whole(spot.at, spot.radius_px) for spot in spots])
        self._weights = np.where(whole & [[t.whole] for t in tracks], 1, _CUT_WEIGHT)
        self._voters = np.flatnonzero([belt.depth(track.at) > 0 for track in tracks])
        colours = np.array([t.rgb for t in tracks])[:, None] - [spot.rgb for spot in spots]
        sizes = (np.array([spot.radius_px for spot in spots]) / self._radii - 1) * whole
        self.likeness: Floats = np.exp(
            -(colours**2).sum(axis=2) / _COLOUR_SPREAD**2 - (sizes / _RADIUS_SPREAD) ** 2
        )

    def belt_shift(self, expected: complex, reach_px: float) -> complex:
        """The one movement that best takes the tracks to the spots.

        Evenly spaced fruit fit a shift of one pocket more or less as well; their looks decide.
        """
        if not self._voters.size:
            return expected
        radius = float(self._radii.mean())
        offsets = self.offsets[self._voters]
        weights = (self._weights * (0.35 + 0.65 * self.likeness))[self._voters]
        near = np.abs(offsets - expected) < reach_px + radius
        if self._belt.sure:
            near &= np.abs(((offsets - expected) / self._belt.heading).imag) < radius
        likeliest = np.argsort(-weights[near])[:_MOST_SHIFTS]
        shifts = np.append(expected, offsets[near][likeliest])
        misfits = np.abs(offsets - shifts[:, None, None]) / radius
        fits = weights * np.maximum(1 - misfits**2, 0)
        moved = self._places[self._voters] + shifts[:, None]
        width, height = self._belt.size_wh
        gone = (moved.real < 0) | (moved.real > width) | (moved.imag < 0) | (moved.imag > height)
        floors = _OUT_OF_SIGHT * gone
        floors[0] = _MISSED
        scores = np.maximum(fits.max(axis=2), floors).sum(axis=1)
        best = int(np.argmax(scores * (1 - 0.1 * np.minimum(abs(shifts - expected) / radius, 2))))
        agreeing = fits[best] ** 2
        return complex((agreeing * offsets).sum() / agreeing.sum()) if agreeing.any() else expected

    def assign(self, shift: complex, strays: Sequence[bool]) -> dict[int, int]:
        """The spot of each track that has one, nearest first.

        `strays` are the spots where no new fruit can be. A track that is left over may take one
        from further off, if it looks the same: fruit stick, bounce, and ride on a slower lane.
        """
        misfits = np.abs(self.offsets - shift) / self._radii
        stayed = np.abs(self.offsets) / self._radii
        strayed = np.array(strays) & (self.likeness > ALIKE) & (np.minimum(misfits, stayed) < 1.8)
        rows, columns = np.nonzero((misfits < 1) | strayed)
        costs = misfits[rows, columns] - 0.4 * self.likeness[rows, columns]
        spot_of: dict[int, int] = {}
        taken = set()
        for track, spot in np.column_stack([rows, columns])[np.argsort(costs)].tolist():
            if track not in spot_of and spot not in taken:
                spot_of[track] = spot
                taken.add(spot)
        return spot_of
