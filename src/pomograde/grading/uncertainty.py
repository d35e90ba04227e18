"""The best, the likely and the worst class that an apple's uncertain defects allow.

A mark may be nothing, or a defect of any kind. These outcomes are put in the order of their harm,
and a *reading* of the apple takes the same quantile of every mark. So the marks of one apple are
taken to err together: twenty spots that are each 10% rot do not add up to a rotten apple.

Rot rejects a fruit at any size and counts as decay in its lot, so it needs more evidence than other
harm. A mark that may be rot, but not certainly, counts for what it is even if it is not rot.
"""

from typing import NamedTuple

from pomograde.core.apple import LIKELY, Apple, Defect
from pomograde.core.labels import DEFECTS, Label
from pomograde.grading.rules import SLACK, Rules
from pomograde.grading.violations import DefectExtent, Violation, defect_violations, worst_rank

_MAX_DOUBTS = 3
_BY_HARM = (
    Label.RUSSET,
    Label.OTHER_BLEMISH,
    Label.BRUISE,
    Label.SCAB,
    Label.BROKEN_SKIN,
    Label.ROT,
)
"""The order of the kinds that would give a mark the same class."""


class _Outcome(NamedTuple):
    """One kind that a mark may be, and the probability that it is this or a more harmful one."""

    extent: DefectExtent
    at_least: float


class _Readings(NamedTuple):
    """What one mark counts as in each reading; None for nothing."""

    certain: DefectExtent | None
    median: DefectExtent | None
    possible: DefectExtent | None
    named: DefectExtent | None
    """As the tables name it, unless that claims rot without the evidence."""


class DefectRanks:
    """The violations of the median reading, and the ranks of the `best` and the `worst` reading.

    The best reading has only the harm that is certain, and the worst all that is possible, by the
    standard's `evidence`. `scale` shrinks the defects of the best, if a poor view measured them.
    """

    __slots__ = ("_factor", "_marks", "_rules", "best", "violations", "worst")

    def __init__(self, apple: Apple, rules: Rules, assumed_mm: float, scale: float = 1) -> None:
        evidence, factor = rules.evidence, apple.surface_factor
        self._rules, self._factor = rules, factor
        self._marks = [
            (defect, _readings(defect, _extent(defect, factor, assumed_mm), rules, factor))
            for defect in apple.defects
            if defect.confidence >= evidence.possible_defect
        ]
        certain, median, possible, named = (
            [extent for _, readings in self._marks if (extent := readings[index])]
            for index in range(len(_Readings._fields))
        )
        self.violations: list[Violation] = defect_violations(median, rules, factor)
        self.best = self.worst = rank = worst_rank(self.violations)
        if certain != median or scale != 1:
            shrunk = [_shrunk(extent, scale) for extent in certain]
            self.best = min(rank, worst_rank(defect_violations(shrunk, rules, factor)))
        if possible != median:
            self.worst = max(rank, worst_rank(defect_violations(possible, rules, factor)))
        # Where it makes no difference, the reasons name each defect as the tables do.
        if named != median:
            violations = defect_violations(named, rules, factor)
            if worst_rank(violations) == rank:
                self.violations = violations

    @property
    def may_be_rot(self) -> bool:
        """Whether a mark is rot in the worst reading, but not in the best."""
        return any(_is_rot(one.possible) and not _is_rot(one.certain) for _, one in self._marks)

    def doubts(self) -> list[str]:
        """The marks that differ between the best and the worst reading, the most harmful first."""
        rules, factor, doubts = self._rules, self._factor, []
        for defect, (best, _, worst, _) in self._marks:
            if not worst or (best and best.kind is worst.kind):
                continue
            # A reading's own kind may be a very unlikely one, which would mislead an inspector.
            kinds = [one.extent.kind for one in _outcomes(defect, worst, rules, factor)]
            # A speck counts as an other blemish even where that kind has no probability.
            end = kinds.index(worst.kind) + 1 if worst.kind in kinds else len(kinds)
            harmful = _likeliest(defect, kinds[:end])
            if best:
                words = f"{_likeliest(defect, kinds[kinds.index(best.kind) :])} or {harmful}"
            else:
                words = f"{harmful} or nothing (confidence {defect.confidence:.2f})"
            harm = _rank(worst, rules, factor), defect.surface_fraction
            doubts.append((harm, f"a mark may be {words}"))
        return [doubt for _, doubt in sorted(doubts, reverse=True)[:_MAX_DOUBTS]]


def _likeliest(defect: Defect, kinds: list[Label]) -> str:
    return max(kinds, key=_shares(defect).__getitem__).text


def _rank(extent: DefectExtent, rules: Rules, factor: float) -> int:
    return worst_rank(defect_violations([extent], rules, factor))


def _readings(defect: Defect, extent: DefectExtent, rules: Rules, factor: float) -> _Readings:
    evidence, outcomes = rules.evidence, _outcomes(defect, extent, rules, factor)
    rot = defect.confidence * _shares(defect).get(Label.ROT, 0)
    if defect.surface_fraction < evidence.speck and rot < evidence.certain_defect - SLACK:
        # Nobody could settle the kind of a speck by looking at it, so that is not left in doubt.
        speck = _at(outcomes, evidence.certain_defect) or extent._replace(kind=Label.OTHER_BLEMISH)
        outcomes = [_Outcome(speck, defect.confidence)]
    possible = _at(outcomes, evidence.possible_defect)
    unproven = rot < evidence.certain_rot - SLACK
    if unproven and _is_rot(possible):
        sure = _at(outcomes, max(evidence.certain_rot, evidence.certain_defect))
        sure = sure and sure._replace(may_be_rot=sure.kind is not Label.ROT)
        return _Readings(sure, sure, possible, sure)
    median = _at(outcomes, LIKELY)
    as_named = defect.confidence >= LIKELY and not (unproven and defect.kind is Label.ROT)
    certain = _at(outcomes, evidence.certain_defect)
    return _Readings(certain, median, possible, extent if as_named else median)


def _is_rot(extent: DefectExtent | None) -> bool:
    return extent is not None and extent.kind is Label.ROT


def _shares(defect: Defect) -> dict[Label, float]:
    """The probability of each kind, given a defect."""
    shares = dict(zip(DEFECTS, defect.kind_probabilities or (), strict=False)) or {defect.kind: 1}
    total = sum(shares.values())
    return {kind: share / total for kind, share in shares.items()}


def _outcomes(defect: Defect, extent: DefectExtent, rules: Rules, factor: float) -> list[_Outcome]:
    """What a mark may be, the most harmful first."""
    shares = _shares(defect)
    extents = [extent._replace(kind=kind) for kind in _BY_HARM if shares.get(kind)]
    if len(extents) > 1:
        extents.sort(key=lambda one: _rank(one, rules, factor))
    outcomes, at_least = [], 0.0
    for one in reversed(extents):
        at_least += defect.confidence * shares[one.kind]
        outcomes.append(_Outcome(one, at_least))
    return outcomes


def _at(outcomes: list[_Outcome], probability: float) -> DefectExtent | None:
    """The most harm that a mark does with this probability; None if it may well be nothing."""
    return next((one.extent for one in outcomes if one.at_least >= probability - SLACK), None)


def _extent(defect: Defect, surface_factor: float, assumed_mm: float) -> DefectExtent:
    area_mm2, length_mm = defect.area_mm2, defect.length_mm
    return DefectExtent(
        defect.kind,
        defect.surface_fraction,
        defect.surface_fraction * surface_factor * assumed_mm**2 if area_mm2 is None else area_mm2,
        defect.length_fraction * assumed_mm if length_mm is None else length_mm,
        defect.elongated,
        # Russet of unknown texture is held to the stricter limit.
        defect.dense is not False,
    )


def _shrunk(extent: DefectExtent, scale: float) -> DefectExtent:
    return extent._replace(
        surface_fraction=extent.surface_fraction * scale,
        area_mm2=extent.area_mm2 * scale,
        length_mm=extent.length_mm * scale**0.5,
    )
