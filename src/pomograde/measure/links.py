"""Find which views of a fruit overlap, with a number of trials in proportion to the views."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pomograde.core.arrays import Floats, Ints, Mask
from pomograde.measure.globe import Globe
from pomograde.measure.lenses import NEAR_TILTS, TILTS
from pomograde.measure.pattern import skin_patterns
from pomograde.measure.refine import refine
from pomograde.measure.rotation import angles_between
from pomograde.measure.search import Search, best_rotations

# The evidence that a match needs. The more that is tried, the higher chance reaches.
_EXPECTED = 0.06
_STEADY_RUN = 0.11
_WIDE_RUN = 0.25
_CONSECUTIVE = 0.17
_RUNNER_UP = 0.2
_ANY_PAIR = 0.21
_WORTH_FITTING = 0.3
"""The peak of a search that nothing else speaks for."""
_OF_NEIGHBOURS = 0.25
"""A step that rests on its neighbours needs this share of their evidence."""

_SHORTEST_RUN, _RUN = 3, 5
"""Consecutive pairs over which a fruit is tried as turning steadily."""
_QUARTERS = 3
"""A series of no more steps than this may be of quarter turns."""
_ONE_TURN = 8
"""In a longer series the fruit may well have been set down anew, and each step needs full proof."""
_OTHER_TILTS = 4
_WIDE_STEP = np.cos(np.radians(35))
_AGREEMENT_RAD = np.radians(20)
_LEAST_TURN_RAD = np.radians(5)
_AXES_AGREE = np.cos(np.radians(50))


@dataclass(frozen=True, slots=True, eq=False)
class Link:
    """A rotation from one view to another, by their indices."""

    first: int
    second: int
    rotation: Floats
    evidence: float


class Linker:
    """Proposes links between the views of one fruit, and keeps those that the skin bears out."""

    def __init__(self, globes: Sequence[Globe]) -> None:
        self._poses = poses = [globe.view.pose for globe in globes]
        self._patterns = skin_patterns(globes)
        self._axes = [pose and np.array(pose.axis_xyz) for pose in poses]

    def repeats(self) -> list[Link]:
        """Weak links between pictures that are much the same: a slight turn, if found, wins."""
        views = np.flatnonzero(self._patterns.repeats).tolist()
        return [Link(view - 1, view, np.eye(3), _EXPECTED) for view in views]

    def in_order(self, views: Ints) -> list[Link]:
        """Links from each of these views to the next.

        On rollers and turntables each step is much like its neighbours. Their searches are
        therefore averaged too, which finds a rotation that no single pair of smooth cheeks proves.
        """
        pairs = np.array([views[:-1], views[1:]]).T
        few = len(pairs) <= _QUARTERS
        merit = (Search(self._patterns, self._poses, TILTS) if few else self._search).merit(pairs)
        rotations = best_rotations(merit)
        if len(pairs) < _SHORTEST_RUN:
            rotations, evidence = refine(self._patterns, pairs, rotations)
            sure = evidence >= _CONSECUTIVE
        else:
            rotations, evidence, sure = self._steady_steps(pairs, merit, rotations)
        if not sure.all():
            _carry_on(sure, rotations, evidence)
        links = self._links(pairs, rotations, evidence, sure)
        if few and not sure.all():
            links += self._runners_up(pairs[~sure], merit[~sure])
        return links

    def between(self, pairs: Ints) -> list[Link]:
        """Links among pairs (n, 2) of which nothing is known; each view's likeliest is fitted."""
        merit = self._search.merit(pairs)
        peaks = merit.max(axis=(1, 2, 3))
        best = np.zeros(len(self._axes), np.float32)
        np.maximum.at(best, pairs, peaks[:, None])
        hopeful = (peaks >= best[pairs].min(axis=1)) & (peaks >= _WORTH_FITTING)
        if not hopeful.any():
            return []
        pairs = pairs[hopeful]
        rotations, evidence = refine(self._patterns, pairs, best_rotations(merit[hopeful]))
        return self._links(pairs, rotations, evidence, evidence >= _ANY_PAIR)

    def confirm(self, pairs: Ints, expected: Floats) -> list[Link]:
        """Links near the rotations (n, 3, 3) that chains of other links lead one to expect."""
        rotations, evidence = refine(
            self._patterns, pairs, best_rotations(self._search.merit(pairs))
        )
        near = angles_between(rotations, expected) < 2 * _AGREEMENT_RAD
        return self._links(pairs, rotations, evidence, near & (evidence >= _STEADY_RUN))

    def likeness(self) -> Floats:
        """(views, views), higher for views whose colours are alike however they are spun."""
        redness = self._patterns.redness[:, 9:-9:2, 9:-9:2]
        spread = np.sort(redness.reshape(len(redness), -1))[:, 4::8]
        size = (spread * spread).sum(axis=1)
        return 2 * spread @ spread.T - size - size[:, None]

    @cached_property
    def _search(self) -> Search:
        return Search(self._patterns, self._poses, NEAR_TILTS)

    def _steady_steps(self, pairs: Ints, merit: Floats, own: Floats) -> tuple[Floats, Floats, Mask]:
        """Each step's rotation, its evidence, and whether it is sure.

        The rotation of the run around a step is tried first, and then the step's `own` best one.
        """
        run = _Runs(merit)
        agrees = angles_between(own, run.expected) <= _AGREEMENT_RAD
        starts = np.where(agrees[:, None, None], own, run.expected)
        rotations, evidence = refine(self._patterns, pairs, starts)
        strayed = angles_between(rotations, run.expected) > _AGREEMENT_RAD
        sure = evidence >= _CONSECUTIVE
        support = evidence * ~strayed
        steady = run.proves(support) & ~sure
        rotations[steady & strayed] = run.expected[steady & strayed]
        evidence[steady] = np.maximum(support[steady], _EXPECTED)
        sure |= steady
        # A fruit that was rocked to and fro has a step whose own rotation is the better proven.
        rivals = np.flatnonzero(~agrees & (~sure | (merit.max(axis=(1, 2, 3)) >= _WORTH_FITTING)))
        if len(rivals):
            fitted, found = refine(self._patterns, pairs[rivals], own[rivals])
            better = ~sure[rivals] | (found > np.maximum(evidence[rivals], _STEADY_RUN))
            rivals = rivals[better]
            rotations[rivals], evidence[rivals] = fitted[better], found[better]
            sure[rivals] = evidence[rivals] >= _CONSECUTIVE
        return rotations, evidence, sure

    def _runners_up(self, pairs: Ints, merit: Floats) -> list[Link]:
        """Try the peaks at the next best tilts: on smooth skin chance often comes first."""
        tilts = np.argsort(-merit.max(axis=(2, 3)))[:, 1 : 1 + _OTHER_TILTS].ravel()
        pairs, merit = pairs.repeat(_OTHER_TILTS, axis=0), merit.repeat(_OTHER_TILTS, axis=0)
        merit[np.arange(merit.shape[1]) != tilts[:, None]] = -np.inf
        rotations, evidence = refine(self._patterns, pairs, best_rotations(merit))
        return self._links(pairs, rotations, evidence, evidence >= _RUNNER_UP)

    def _links(self, pairs: Ints, rotations: Floats, evidence: Floats, keep: Mask) -> list[Link]:
        found = (
            Link(int(pairs[i, 0]), int(pairs[i, 1]), rotations[i], float(evidence[i]))
            for i in np.flatnonzero(keep)
        )
        return [link for link in found if self._keeps_axis(link)]

    def _keeps_axis(self, link: Link) -> bool:
        first, second = self._axes[link.first], self._axes[link.second]
        if first is None or second is None:
            return True
        # Either way round, since the two ends are easily confused in a view of the cheek.
        return bool(abs(second @ link.rotation @ first) >= _AXES_AGREE)


class _Runs:
    """For each step of a series, the mean search of the steps around it."""

    def __init__(self, merit: Floats) -> None:
        count, length = len(merit), min(_RUN, len(merit))
        starts = (np.arange(count) - length // 2).clip(0, count - length)
        pooled = np.array([merit[i : i + length].sum(axis=0) for i in range(count - length + 1)])
        self.expected = best_rotations(pooled)[starts]
        self._around = starts[:, None] + np.arange(length)
        peaks = pooled.reshape(len(pooled), -1).argmax(axis=1)[starts]
        self._coarse = merit.reshape(count, -1)[np.arange(count), peaks]

    def proves(self, support: Floats) -> Mask:
        """The steps that turn as expected, given each one's evidence for that."""
        around = support[self._around]
        run_support = np.minimum(around, _ANY_PAIR).mean(axis=1)
        least = np.maximum(_EXPECTED, _OF_NEIGHBOURS * around.mean(axis=1))
        proven = (support >= least) & (run_support >= _STEADY_RUN)
        if _RUN <= len(support) <= _ONE_TURN:
            # Wide steps distort fine detail beyond matching. Fixed light cannot mimic such a step,
            # so there the coarse pattern counts as proof too.
            wide = self.expected[:, 2, 2] < _WIDE_STEP
            in_run = self._coarse[self._around].mean(axis=1) + run_support >= _WIDE_RUN
            proven |= wide & in_run & (self._coarse + support >= _STEADY_RUN)
        return proven


def _carry_on(sure: Mask, rotations: Floats, evidence: Floats) -> None:
    """Mark as sure each step whose own best rotation repeats that of a sure neighbour.

    Chance would scatter over all rotations, apart from the identity, which fixed light suggests.
    """
    turn_rad = angles_between(rotations, np.eye(3))
    turning = turn_rad > _LEAST_TURN_RAD
    alike = angles_between(rotations[1:], rotations[:-1]) < _LEAST_TURN_RAD + 0.3 * turn_rad[1:]
    forwards = [(step, step + 1) for step in np.flatnonzero(alike)]
    for known, step in forwards + [pair[::-1] for pair in reversed(forwards)]:
        backed = evidence[step] > _OF_NEIGHBOURS * evidence[known]
        sure[step] |= sure[known] and turning[step] and backed
