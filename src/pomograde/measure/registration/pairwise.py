"""Pairwise registration: choose pairs of views, register them, and keep the reliable results.

The number of pairs that are tried grows only in proportion to the number of views.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pomograde.core.arrays import Floats, Ints, Mask
from pomograde.measure.registration.coarse import CoarseSearch, peak_rotations
from pomograde.measure.registration.overlap import NEAR_TILTS, TILTS
from pomograde.measure.registration.refine import refine
from pomograde.measure.registration.rolling import RolledView
from pomograde.measure.registration.rotation import angles_between
from pomograde.measure.registration.texture import Textures, skin_textures
from pomograde.measure.sphere_model import SphereModel

# The score that a link needs. A wider search finds higher false peaks, so it needs a higher score.
_MIN_SCORE_EXPECTED = 0.06
_MIN_SCORE_STEADY = 0.11
_MIN_SCORE_WIDE = 0.25
_MIN_SCORE_CONSECUTIVE = 0.17
_MIN_SCORE_SECOND_PEAK = 0.2
_MIN_SCORE_ANY_PAIR = 0.21
_MIN_COARSE_PEAK = 0.3
"""With no other support, a coarse score must reach this for the pair to be refined."""
_MIN_NEIGHBOUR_SHARE = 0.25
"""A step that is accepted because of its neighbours needs this share of their score."""

_SHORTEST_RUN, _RUN = 3, 5
"""The fewest and the usual number of consecutive pairs that are tested for a steady rotation."""
_MAX_QUARTER_STEPS = 3
"""A series with at most this many steps may consist of quarter turns."""
_MAX_WIDE_STEPS = 8
"""In a longer series the fruit may have been put down anew, so wide steps get no allowance."""
_OTHER_TILTS = 4
_WIDE_STEP = np.cos(np.radians(35))
_AGREEMENT_RAD = np.radians(20)
_MIN_TURN_RAD = np.radians(5)
_AXES_AGREE = np.cos(np.radians(50))


@dataclass(frozen=True, slots=True, eq=False)
class Link:
    """An edge of the pose graph: the rotation from one view to another, by their indices."""

    first: int
    second: int
    rotation: Floats
    score: float

    @property
    def sure(self) -> bool:
        """Whether its own score proves it, without the support of its neighbours."""
        return self.score >= _MIN_SCORE_CONSECUTIVE


class PairwiseRegistration:
    """Finds the links between the views of one fruit."""

    def __init__(self, spheres: Sequence[SphereModel]) -> None:
        self._spheres = spheres
        self._poses = poses = [sphere.view.pose for sphere in spheres]
        self._axes = [pose and np.array(pose.axis_xyz) for pose in poses]

    def followed(self) -> list[Link]:
        """The links that `rolling` has found already. They are surer than the views' poses."""
        views = enumerate(sphere.view for sphere in self._spheres)
        return [
            Link(i - 1, i, view.turn, _MIN_SCORE_CONSECUTIVE if view.sure else _MIN_SCORE_EXPECTED)
            for i, view in views
            if isinstance(view, RolledView)
        ]

    def repeats(self) -> list[Link]:
        """Identity links between nearly equal pictures, with a score that other links beat."""
        views = np.flatnonzero(self._textures.repeats).tolist()
        return [Link(view - 1, view, np.eye(3), _MIN_SCORE_EXPECTED) for view in views]

    def in_order(self, views: Ints) -> list[Link]:
        """Links from each of these views to the next.

        On rollers and turntables each step is much like its neighbours, so their coarse scores are
        also pooled. That finds rotations of smooth skin for which no single pair scores high
        enough.
        """
        pairs = np.array([views[:-1], views[1:]]).T
        few = len(pairs) <= _MAX_QUARTER_STEPS
        coarse = (CoarseSearch(self._textures, self._poses, TILTS) if few else self._search).scores(
            pairs
        )
        rotations = peak_rotations(coarse)
        if len(pairs) < _SHORTEST_RUN:
            rotations, score = refine(self._textures, pairs, rotations)
            accepted = score >= _MIN_SCORE_CONSECUTIVE
        else:
            rotations, score, accepted = self._steady_steps(pairs, coarse, rotations)
        if not accepted.all():
            _extend_accepted(accepted, rotations, score)
        links = self._links(pairs, rotations, score, accepted)
        if few and not accepted.all():
            links += self._second_peaks(pairs[~accepted], coarse[~accepted])
        return links

    def between(self, pairs: Ints) -> list[Link]:
        """Links among pairs (n, 2) with no expected rotation. Each view's best pair is refined."""
        coarse = self._search.scores(pairs)
        peaks = coarse.max(axis=(1, 2, 3))
        best = np.zeros(len(self._axes), np.float32)
        np.maximum.at(best, pairs, peaks[:, None])
        promising = (peaks >= best[pairs].min(axis=1)) & (peaks >= _MIN_COARSE_PEAK)
        if not promising.any():
            return []
        pairs = pairs[promising]
        rotations, score = refine(self._textures, pairs, peak_rotations(coarse[promising]))
        return self._links(pairs, rotations, score, score >= _MIN_SCORE_ANY_PAIR)

    def confirm(self, pairs: Ints, expected: Floats) -> list[Link]:
        """Links for the pairs whose rotation is near the `expected` one (n, 3, 3)."""
        rotations, score = refine(self._textures, pairs, peak_rotations(self._search.scores(pairs)))
        near = angles_between(rotations, expected) < 2 * _AGREEMENT_RAD
        return self._links(pairs, rotations, score, near & (score >= _MIN_SCORE_STEADY))

    def scores(self, pairs: Ints) -> Floats:
        """How well the skin of each pair (n, 2) matches at its best rotation, up to 110°."""
        coarse = CoarseSearch(self._textures, self._poses, TILTS).scores(pairs)
        return refine(self._textures, pairs, peak_rotations(coarse))[1]

    def colour_similarity(self) -> Floats:
        """A matrix (views, views) that is higher where two views have similar shares of red."""
        redness = self._textures.redness[:, 9:-9:2, 9:-9:2]
        spread = np.sort(redness.reshape(len(redness), -1))[:, 4::8]
        size = (spread * spread).sum(axis=1)
        return 2 * spread @ spread.T - size - size[:, None]

    @cached_property
    def _textures(self) -> Textures:
        return skin_textures(self._spheres)

    @cached_property
    def _search(self) -> CoarseSearch:
        return CoarseSearch(self._textures, self._poses, NEAR_TILTS)

    def _steady_steps(
        self, pairs: Ints, coarse: Floats, own: Floats
    ) -> tuple[Floats, Floats, Mask]:
        """Each step's rotation, its score, and whether it is accepted.

        The pooled rotation of the steps around it is tried first, and then the step's `own` best
        one.
        """
        run = _PooledSearch(coarse)
        agrees = angles_between(own, run.expected) <= _AGREEMENT_RAD
        starts = np.where(agrees[:, None, None], own, run.expected)
        rotations, score = refine(self._textures, pairs, starts)
        strayed = angles_between(rotations, run.expected) > _AGREEMENT_RAD
        accepted = score >= _MIN_SCORE_CONSECUTIVE
        support = score * ~strayed
        steady = run.accepts(support) & ~accepted
        rotations[steady & strayed] = run.expected[steady & strayed]
        score[steady] = np.maximum(support[steady], _MIN_SCORE_EXPECTED)
        accepted |= steady
        # If the fruit was rocked back and forth, a step's own rotation may score higher.
        others = np.flatnonzero(
            ~agrees & (~accepted | (coarse.max(axis=(1, 2, 3)) >= _MIN_COARSE_PEAK))
        )
        if len(others):
            fitted, found = refine(self._textures, pairs[others], own[others])
            better = ~accepted[others] | (found > np.maximum(score[others], _MIN_SCORE_STEADY))
            others = others[better]
            rotations[others], score[others] = fitted[better], found[better]
            accepted[others] = score[others] >= _MIN_SCORE_CONSECUTIVE
        return rotations, score, accepted

    def _second_peaks(self, pairs: Ints, coarse: Floats) -> list[Link]:
        """Try the peaks at the next best tilts. On smooth skin the highest peak is often false."""
        tilts = np.argsort(-coarse.max(axis=(2, 3)))[:, 1 : 1 + _OTHER_TILTS].ravel()
        pairs, coarse = pairs.repeat(_OTHER_TILTS, axis=0), coarse.repeat(_OTHER_TILTS, axis=0)
        coarse[np.arange(coarse.shape[1]) != tilts[:, None]] = -np.inf
        rotations, score = refine(self._textures, pairs, peak_rotations(coarse))
        return self._links(pairs, rotations, score, score >= _MIN_SCORE_SECOND_PEAK)

    def _links(self, pairs: Ints, rotations: Floats, score: Floats, keep: Mask) -> list[Link]:
        found = (
            Link(int(pairs[i, 0]), int(pairs[i, 1]), rotations[i], float(score[i]))
            for i in np.flatnonzero(keep)
        )
        return [link for link in found if self._keeps_axis(link)]

    def _keeps_axis(self, link: Link) -> bool:
        first, second = self._axes[link.first], self._axes[link.second]
        if first is None or second is None:
            return True
        # The axis's sign is ignored: in a cheek view, stem and calyx are easily confused.
        return bool(abs(second @ link.rotation @ first) >= _AXES_AGREE)


class _PooledSearch:
    """For each step of a series, the coarse scores summed over the steps around it."""

    def __init__(self, coarse: Floats) -> None:
        count, length = len(coarse), min(_RUN, len(coarse))
        starts = (np.arange(count) - length // 2).clip(0, count - length)
        pooled = np.array([coarse[i : i + length].sum(axis=0) for i in range(count - length + 1)])
        self.expected = peak_rotations(pooled)[starts]
        self._around = starts[:, None] + np.arange(length)
        peaks = pooled.reshape(len(pooled), -1).argmax(axis=1)[starts]
        self._coarse = coarse.reshape(count, -1)[np.arange(count), peaks]

    def accepts(self, support: Floats) -> Mask:
        """Which steps turn as expected, given each step's score for the expected rotation."""
        around = support[self._around]
        run_support = np.minimum(around, _MIN_SCORE_ANY_PAIR).mean(axis=1)
        least = np.maximum(_MIN_SCORE_EXPECTED, _MIN_NEIGHBOUR_SHARE * around.mean(axis=1))
        accepted = (support >= least) & (run_support >= _MIN_SCORE_STEADY)
        if _RUN <= len(support) <= _MAX_WIDE_STEPS:
            # A wide step distorts fine detail too much to match it. Fixed lighting cannot look like
            # such a step, so the coarse score can be trusted there.
            wide = self.expected[:, 2, 2] < _WIDE_STEP
            in_run = self._coarse[self._around].mean(axis=1) + run_support >= _MIN_SCORE_WIDE
            accepted |= wide & in_run & (self._coarse + support >= _MIN_SCORE_STEADY)
        return accepted


def _extend_accepted(accepted: Mask, rotations: Floats, score: Floats) -> None:
    """Accept each step whose own best rotation repeats that of an accepted neighbour.

    False matches are spread over all rotations, so they seldom repeat. The exception is the
    identity, because fixed lighting matches itself.
    """
    turn_rad = angles_between(rotations, np.eye(3))
    turning = turn_rad > _MIN_TURN_RAD
    alike = angles_between(rotations[1:], rotations[:-1]) < _MIN_TURN_RAD + 0.3 * turn_rad[1:]
    forwards = [(step, step + 1) for step in np.flatnonzero(alike)]
    for known, step in forwards + [pair[::-1] for pair in reversed(forwards)]:
        backed = score[step] > _MIN_NEIGHBOUR_SHARE * score[known]
        accepted[step] |= accepted[known] and turning[step] and backed
