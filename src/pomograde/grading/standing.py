"""Where one fruit stands against a lot's tolerances. A rank is a class's place, 0 the best."""

from dataclasses import replace
from typing import NamedTuple

from pomograde.core.apple import Apple
from pomograde.core.labels import Label
from pomograde.core.verdict import POSSIBLE_ROT, REJECT, REVIEW, Verdict
from pomograde.grading import provisional
from pomograde.grading.judge import judge
from pomograde.grading.provisional import SIZE_FACTORS, Lack
from pomograde.grading.rules import SLACK, Rules
from pomograde.grading.standard import Standard
from pomograde.grading.uncertainty import DefectRanks
from pomograde.grading.violations import Violation, size_violations, worst_rank


class SizeRanks(NamedTuple):
    """The rank that a fruit gets for being too small, far too small, and too large."""

    under: int = 0
    far_under: int = 0
    over: int = 0


_RIGHT_SIZE = SizeRanks()


class Reading(NamedTuple):
    """One way to count a fruit. A lot has separate tolerances for quality and for size."""

    quality: int
    decayed: bool
    size: SizeRanks | None
    """None if it was not measured."""
    diameter_factors: tuple[float, float] = (1, 1)
    """Its diameter may be taken as anything between these multiples of the measured one."""


class Standing(NamedTuple):
    """A fruit at its best and at its worst, as far as the photos leave it in doubt."""

    best: Reading
    worst: Reading
    best_case: Reading
    """As `best`, if the unseen skin and the missing scale are favourable too."""
    if_weighed: Reading
    """As `best_case`, if a weight that is only estimated is favourable too."""
    quality_lacks: tuple[Lack, ...]
    size_lacks: tuple[Lack, ...]
    """What must be known to tell `best` from `best_case`."""


def standing_of(
    apple: Apple, verdict: Verdict, standard: Standard, variety: str | None
) -> Standing:
    """How a fruit counts, from its verdict under this standard."""
    grade, rules = verdict.grade, standard.rules(variety)
    unknown = (rules.grades[0], REJECT) if grade == REVIEW else (grade, grade)
    best, worst = map(rules.grades.index, verdict.quality or unknown)
    if may_be_rot := verdict.provisional and provisional.has_mark_of_unknown_kind(apple, rules):
        worst = rules.reject
    decayed = grade == REJECT and best == rules.reject and Label.ROT.text in verdict.causes
    may_be_decayed = decayed or may_be_rot or POSSIBLE_ROT in verdict.causes
    if best < worst == rules.reject and not may_be_decayed:
        may_be_decayed = not _is_doubt_without_rot(apple, verdict, standard, variety)

    quality, quality_lacks = best, []
    if best and verdict.provisional:
        rank, lack = provisional.best_case_quality(apple, rules)
        if rank < best:
            quality, quality_lacks = rank, [lack]

    # A class that an inspector set overrules a size that would give a lower one.
    cap = rules.reject if grade == REVIEW else rules.grades.index(grade)
    best_size = worst_size = _size_ranks(apple, rules, cap, hopeful=False)
    size = weighed_size = _RIGHT_SIZE
    size_lacks = provisional.diameter_lacks(apple, rules)
    if worst_size not in (None, _RIGHT_SIZE):

        def size_of(one: Apple) -> SizeRanks:
            return _size_ranks(one, rules, cap, hopeful=True) or _RIGHT_SIZE

        best_size, apples = size_of(apple), [apple]
        if size_lacks and (mm := apple.diameter_mm):
            apples += [replace(apple, diameter_mm=mm * factor) for factor in SIZE_FACTORS]
        size = weighed_size = min(map(size_of, apples))
        if apple.weight_g is None and apple.estimated_weight_g:
            heavy = replace(apple, weight_g=apple.estimated_weight_g * SIZE_FACTORS[1] ** 3)
            weighed_size = min(size, size_of(heavy))
    factors = SIZE_FACTORS if size_lacks else (1, 1)
    return Standing(
        Reading(best, decayed, best_size),
        Reading(worst, may_be_decayed, worst_size),
        Reading(quality, decayed, size, factors),
        Reading(quality, decayed, weighed_size, factors),
        tuple(quality_lacks),
        size_lacks,
    )


def _is_doubt_without_rot(
    apple: Apple, verdict: Verdict, standard: Standard, variety: str | None
) -> bool:
    """Whether good photos leave the class in doubt, and no mark in them may be rot."""
    # Rules without a planned sample are those that 0.1.0 stored, where any doubt may be decay.
    if standard.file.sample is None or not provisional.is_measurable(apple):
        return False
    rules = standard.rules(variety)
    diameter_mm = apple.diameter_mm or max(rules.evidence.unscaled_diameters_mm)
    if DefectRanks(apple, rules, diameter_mm).may_be_rot:
        return False
    # A line's fault or a reopened class is a doubt that the measurements do not tell of.
    measured = judge(apple, standard, variety)
    return (measured.quality, measured.reasons[:1]) == (verdict.quality, verdict.reasons[:1])


def _size_ranks(apple: Apple, rules: Rules, cap: int, *, hopeful: bool) -> SizeRanks | None:
    if not (apple.diameter_mm or apple.weight_g) or not provisional.is_measurable(apple):
        return None
    if not (violations := size_violations(apple, rules, hopeful=hopeful)):
        return _RIGHT_SIZE
    under = [violation for violation in violations if violation.limit.sign < 0]
    over = [violation for violation in violations if violation.limit.sign > 0]
    # The legal minimum may be met by diameter or by weight, so the nearer miss counts.
    legal = [_far_rank(one, rules) for one in under if one.limit not in rules.of_size]
    own = [_far_rank(one, rules) for one in under if one.limit in rules.of_size]
    ranks = worst_rank(under), max([min(legal, default=0), *own]), worst_rank(over)
    return SizeRanks(*(min(rank, cap) for rank in ranks))


def _far_rank(violation: Violation, rules: Rules) -> int:
    """The rank of the best class whose minimum the fruit misses by less than the margin."""
    tolerances, limit = rules.size_tolerances, violation.limit
    margin = tolerances.none_under_by_g if limit.unit == "g" else tolerances.none_under_by_mm
    step = None if margin is None else limit.missed(violation.value + margin - 2 * SLACK)
    return step.rank + 1 if step else 0
