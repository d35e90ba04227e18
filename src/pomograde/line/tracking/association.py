"""Data association: decide which detection of a new frame belongs to which track."""

from collections.abc import Sequence

import numpy as np
import scipy.optimize  # noqa: F401, or `assign` would load it between two frames, taking 0.3 s

from pomograde.core.arrays import Floats
from pomograde.line.tracking.detections import Detection
from pomograde.line.tracking.tracks import MIN_HITS, Belt, Track
from pomograde.measure.matching import assign

MIN_SIMILARITY = 0.6
"""The `similarity` of one fruit in two consecutive frames is at least this."""

_COLOUR_SPREAD = 35
_RADIUS_SPREAD = 0.3
_CUT_WEIGHT = 0.45
"""The weight of a pair whose fruit is cut by the picture's border, so its centre is uncertain."""
_OUT_OF_VIEW_SCORE = 0.3
"""The score of a track that a candidate shift moves out of the picture, where it is not checked."""
_MISS_SCORE = 0.4
"""The score of a track that has no detection at the expected shift. The detector can miss fruit."""
_MAX_CANDIDATES = 48
_RIVAL_SHARE = 0.4
"""A shift with this share of the best one's pairs may owe the difference to missed detections."""
_LOOKS_NOISE = 0.3
"""How much higher one pair's `similarity` may be by chance. For n pairs it is this over root n."""


class Association:
    """Compares every track with every detection. Its arrays are (tracks, detections).

    `frames` is the number of frames since the tracks were last updated.
    """

    def __init__(
        self, tracks: Sequence[Track], detections: Sequence[Detection], belt: Belt, frames: int
    ) -> None:
        self._belt = belt
        self._centres = np.array([track.centre + track.slip * frames for track in tracks])
        self._radii = np.array([track.radius_px for track in tracks])[:, None]
        self._offsets = np.array([one.centre for one in detections]) - self._centres[:, None]
        self._spans = np.array([[1 + track.lag / max(frames, 1)] for track in tracks])
        """How many times the belt's shift each track has to go."""
        whole = np.array([belt.shows_whole(one.centre, one.radius_px) for one in detections])
        self._whole = whole
        self._weights = np.where(whole & [[track.whole] for track in tracks], 1, _CUT_WEIGHT)
        self._confirmed = np.array([[track.hits >= MIN_HITS] for track in tracks])
        self._in_view = np.flatnonzero([belt.depth(track.centre) > 0 for track in tracks])
        colours = np.array([[track.rgb] for track in tracks]) - [one.rgb for one in detections]
        sizes = np.array([one.radius_px for one in detections]) / self._radii - 1
        sizes *= whole & [[track.whole_hits > 0] for track in tracks]
        self.similarity: Floats = np.exp(
            -(colours**2).sum(axis=2) / _COLOUR_SPREAD**2 - (sizes / _RADIUS_SPREAD) ** 2
        )
        """Of colour and size, from 0 to 1."""

    def belt_shift(self, expected: complex, reach_px: float) -> complex:
        """The shift, within `reach_px` of `expected`, that best moves the tracks onto detections.

        Each pair of track and detection proposes a candidate, and all tracks vote on it. With
        evenly spaced fruit, a shift that is wrong by one fruit fits too, so similarity also counts.
        If the fruit look alike as well, the nearest to `expected` of those that fit is taken.
        """
        if not self._in_view.size:
            return expected
        radius = float(self._radii.mean())
        spans = self._spans[self._in_view]
        offsets = self._offsets[self._in_view] / spans
        weights = (self._weights * (0.35 + 0.65 * self.similarity))[self._in_view]
        changes_px = np.abs(offsets - expected)
        near = changes_px < reach_px + radius
        # A cut fruit may be a new one that enters, so it does not show that the belt jerked back.
        near &= self._whole | (changes_px <= radius) | ((offsets * expected.conjugate()).real >= 0)
        if self._belt.heading_known:
            near &= np.abs(((offsets - expected) / self._belt.heading).imag) < radius
        else:
            # This far from a fruit that is just entering, there may be one of the next lane.
            near &= (self._weights[self._in_view] == 1) | (changes_px < 2.5 * radius)
            # A whole fruit came from somewhere in the picture, while a cut one may be new.
            if (near & self._whole).any():
                near &= self._whole
                weights *= self._whole
        likeliest = np.argsort(-weights[near])[:_MAX_CANDIDATES]
        shifts = np.append(expected, offsets[near][likeliest])
        residuals = np.abs(offsets - shifts[:, None, None]) * spans / radius
        closeness = np.maximum(1 - residuals**2, 0)
        fits = weights * closeness
        moved = self._centres[self._in_view] + shifts[:, None]
        width, height = self._belt.size_wh
        gone = (moved.real < 0) | (moved.real > width) | (moved.imag < 0) | (moved.imag > height)
        floors = _OUT_OF_VIEW_SCORE * gone
        floors[0] = _MISS_SCORE * self._weights[self._in_view].max(axis=1)
        scores = np.maximum(fits.max(axis=2), floors).sum(axis=1)
        best = int(np.argmax(scores * (1 - 0.1 * np.minimum(abs(shifts - expected) / radius, 2))))
        pairs = closeness.sum(axis=(1, 2)) + 1e-9
        looks = np.einsum("std,td->s", closeness, self.similarity[self._in_view]) / pairs
        alike = looks > looks[best] - _LOOKS_NOISE / np.sqrt(np.minimum(pairs, pairs[best]))
        rivals = alike & (pairs >= _RIVAL_SHARE * pairs[best])
        # One pair is too noisy to say which shift is nearest, so each is refined by its inliers.
        inliers = fits**2
        totals = inliers.sum(axis=(1, 2))
        refined = np.einsum("std,td->s", inliers, offsets) / np.maximum(totals, 1e-12)
        refined[totals == 0] = expected
        nearest = refined[rivals][np.argmin(self._surprise(refined[rivals], expected))]
        if abs(nearest - refined[best]) > radius:
            best = int(np.argmax(scores * (abs(refined - nearest) < radius)))
        return complex(refined[best])

    def _surprise(self, shifts: Floats, expected: complex) -> Floats:
        """How far each shift is from `expected`. A belt seldom reverses, so that counts double."""
        belt = self._belt
        onwards = expected / abs(expected) if belt.has_moved and expected else belt.heading
        return abs(shifts - expected) + np.maximum(-(shifts * onwards.conjugate()).real, 0)

    def assign(self, shift: complex, mid_belt: Sequence[bool]) -> dict[int, int]:
        """Map the index of each matched track to the index of its detection.

        The gate is one radius around the predicted centre. It is wider for a similar detection
        that is `mid_belt`, where no new fruit can appear, because fruit can stick or bounce.
        The wide gate gets only what the narrow one leaves: a matching cascade (Wojke et al., 2017).
        Otherwise one missed detection could pass each of a row of like fruit to its neighbour.
        """
        residuals = np.abs(self._offsets - shift * self._spans) / self._radii
        moved = np.abs(self._offsets) / self._radii
        in_wide_gate = (self.similarity > MIN_SIMILARITY) & (np.minimum(residuals, moved) < 1.8)
        matches: dict[int, int] = {}
        for allowed in (residuals < 1, in_wide_gate & mid_belt & self._confirmed):
            allowed[list(matches)] = allowed[:, list(matches.values())] = False
            if allowed.any():
                rows, columns = assign(residuals - 0.4 * self.similarity, allowed)
                matches.update(zip(rows.tolist(), columns.tolist(), strict=True))
        return matches
