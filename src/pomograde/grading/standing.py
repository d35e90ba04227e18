"""Where one fruit stands against a lot's tolerances. A rank is a class's place, 0 the best."""

from dataclasses import replace
from typing import NamedTuple

from pomograde.core.apple import Apple
from pomograde.core.labels import Label
from pomograde.core.verdict import POSSIBLE_ROT, REJECT, REVIEW, Verdict
from pomograde.grading import provisional
from pomograde.grading.rules import SLACK, Rules
from pomograde.grading.violations import Violation, size_violations, worst_rank

SKIN, SCALE = "skin", "scale"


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


class Standing(NamedTuple):
    """A fruit at its best and at its worst, as far as the photos leave it in doubt."""

    best: Reading
    worst: Reading
    best_case: Reading
    """As `best`, if the unseen skin and the missing scale are favourable too."""
    lacks: str | None
    """`SKIN` or `SCALE`, if that could raise its class."""


def standing_of(apple: Apple, verdict: Verdict, rules: Rules) -> Standing:
    """How a fruit counts, from its verdict under these rules."""
    grade = verdict.grade
    unknown = (rules.grades[0], REJECT) if grade == REVIEW else (grade, grade)
    best, worst = map(rules.grades.index, verdict.quality or unknown)
    if may_be_rot := verdict.provisional and provisional.has_mark_of_unknown_kind(apple, rules):
        worst = rules.reject
    decayed = grade == REJECT and best == rules.reject and Label.ROT.text in verdict.causes
    may_be_rot |= POSSIBLE_ROT in verdict.causes
    may_be_decayed = decayed or may_be_rot or best < worst == rules.reject

    quality, lacks = best, None
    if best and verdict.provisional:
        quality = min(best, provisional.best_case_quality(apple, rules))
        if quality < best:
            lacks = SKIN if apple.diameter_mm or "colour" in verdict.causes else SCALE

    # A class that an inspector set overrules a size that would give a lower one.
    cap = rules.reject if grade == REVIEW else rules.grades.index(grade)
    best_size = worst_size = _size_ranks(apple, rules, cap, hopeful=False)
    size = _RIGHT_SIZE
    if worst_size not in (None, _RIGHT_SIZE):
        best_size = _size_ranks(apple, rules, cap, hopeful=True)
        resized = (replace(apple, diameter_mm=mm) for mm in provisional.diameters_mm(apple, rules))
        size = min(_size_ranks(one, rules, cap, hopeful=True) or size for one in (apple, *resized))
        if size != best_size:
            lacks = SKIN if provisional.has_unseen_skin(apple, rules) else SCALE
    return Standing(
        Reading(best, decayed, best_size),
        Reading(worst, may_be_decayed, worst_size),
        Reading(quality, decayed, size),
        lacks,
    )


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
