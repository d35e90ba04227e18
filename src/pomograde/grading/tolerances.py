"""Whether a lot keeps the tolerances of a class."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from pomograde.grading.provisional import Lack
from pomograde.grading.rules import SLACK
from pomograde.grading.sampling import interval
from pomograde.grading.standing import Reading, SizeRanks, Standing
from pomograde.grading.tally import Tally
from pomograde.grading.uniformity import spread, waits_for_weights

_CLEAN_SAMPLE = 100
"""Under rules without a planned sample, this many fruit with none against a tolerance keep it."""


class Outcome(StrEnum):
    """What the sample allows one to say of the lot."""

    PASS = "pass"
    FAIL = "fail"
    MORE = "more"
    """More fruit must be looked at."""
    REVIEW = "review"
    """The best and the worst classes of the fruit in doubt give different outcomes."""


class Plan(NamedTuple):
    """How a lot is inspected."""

    sample: int | None
    """With this many fruit, the shares in the sample decide."""
    lot_size: int | None
    by_weight: bool
    unweighed: bool
    """The percentages should be by weight, but no fruit has one."""
    packing: str | None
    sized_by: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """One tolerance, compared with the sample. Shares run from 0 to 1."""

    what: str
    clause: str
    of_size: bool
    allowed: float
    count: int
    in_doubt: int
    """Further fruit that count at their worst class."""
    sample: int
    share: float
    """That of the `count` fruit in the sample, by count or by weight."""
    low: float
    high: float
    """The 95% interval of the lot's share, widened by the fruit in doubt."""
    outcome: Outcome
    more: int | None
    """For `MORE`: how many fruit the planned sample still lacks."""
    lacks: tuple[Lack, ...]
    """For `PASS` and `FAIL`: what could still undo it."""

    @property
    def seems_kept(self) -> bool:
        """Whether the sample itself keeps the tolerance."""
        return self.share <= self.allowed + SLACK


@dataclass(frozen=True, slots=True)
class Assessment:
    """A lot, compared with all the tolerances of one class."""

    grade: str
    outcome: Outcome
    more: int | None
    checks: tuple[Check, ...]
    provisional: bool
    lacks: tuple[Lack, ...]
    """What could still undo a pass or a fail, and so makes it `provisional`."""
    to_settle: int
    """For `REVIEW`: the fruit whose doubt about quality the outcome depends on."""

    @property
    def ground(self) -> Check:
        """For a fail: the broken tolerance that is nearest to being final."""
        return _firmest(self.checks)


class _Tolerance(NamedTuple):
    what: str
    clause: str
    percent: float
    against: Callable[[Reading], bool]
    of_size: bool = False
    uniform: bool = False
    """Whether the fruit that are not of the others' size count against it too."""


class _Finding(NamedTuple):
    """One tolerance, under one reading of each fruit."""

    fruit: int
    sample: int
    share: float
    low: float
    high: float
    outcome: Outcome
    early: bool
    """Whether it is a pass or a fail that the rest of the planned sample could undo."""


def assess(tally: Tally, grade: str, plan: Plan) -> Assessment:
    """Compare the counted fruit, a random sample of the lot, with the tolerances of `grade`."""
    amounts = tally.weight_by_standing() if plan.by_weight else tally.standings
    tolerances = [*_of_quality(tally, grade), *_of_size(tally, grade, plan)]

    def findings(reading: str) -> list[_Finding]:
        read = attrgetter(reading)
        return [_find(tolerance, read, tally, grade, amounts, plan) for tolerance in tolerances]

    best, worst = findings("best"), findings("worst")
    hopeful = "if_weighed" if plan.sized_by == "weight" else "best_case"
    best_case = findings(hopeful) if _outcome(best) is Outcome.FAIL else best
    lacking = plan.sample and plan.sample - tally.standings.total()
    checks = []
    for tolerance, least, most, hoped in zip(tolerances, best, worst, best_case, strict=True):
        outcome = least.outcome if least.outcome is most.outcome else Outcome.REVIEW
        lacks: tuple[Lack, ...] = ()
        if outcome is Outcome.FAIL:
            if tolerance.of_size and tally.totals["implausible"]:
                lacks = (Lack.SCALE,)
            elif hoped.outcome is not Outcome.FAIL or hoped.early > least.early:
                lacks = _lacks(tolerance, hopeful, tally)
            lacks += (Lack.SAMPLE,) * least.early
        elif outcome is Outcome.PASS:
            lacks = (Lack.SAMPLE,) * most.early
        checks.append(
            Check(
                what=tolerance.what,
                clause=tolerance.clause,
                of_size=tolerance.of_size,
                allowed=tolerance.percent / 100,
                count=least.fruit,
                in_doubt=most.fruit - least.fruit,
                sample=least.sample,
                share=least.share,
                low=least.low,
                high=most.high,
                outcome=outcome,
                more=lacking if outcome is Outcome.MORE else None,
                lacks=lacks,
            )
        )

    outcome = _outcome(best) if _outcome(best) is _outcome(worst) else Outcome.REVIEW
    lacks, to_settle = (), 0
    if outcome is Outcome.FAIL:
        lacks = _firmest(checks).lacks
    elif outcome is Outcome.PASS:
        lacks = (
            *tally.lacks_for_pass(grade),
            *[Lack.WEIGHTS] * waits_for_weights(tally, grade, plan.packing, plan.sized_by),
            *max((check.lacks for check in checks), default=()),
        )
    elif outcome is Outcome.REVIEW:
        open_ = [
            tolerance.against
            for tolerance, check in zip(tolerances, checks, strict=True)
            if check.outcome is Outcome.REVIEW and not check.of_size
        ]
        to_settle = sum(
            count
            for one, count in tally.standings.items()
            if any(against(one.best) != against(one.worst) for against in open_)
        )
    more = lacking if outcome is Outcome.MORE else None
    return Assessment(grade, outcome, more, tuple(checks), bool(lacks), lacks, to_settle)


def _firmest(checks: Sequence[Check]) -> Check:
    broken = (check for check in checks if check.outcome is Outcome.FAIL)
    return min(broken, key=lambda check: len(check.lacks))


def _lacks(tolerance: _Tolerance, hopeful: str, tally: Tally) -> tuple[Lack, ...]:
    """What the fruit lack that count against a tolerance now, but not in the `hopeful` reading."""
    against = tolerance.against
    lacks: set[Lack] = set()
    for one in tally.standings:
        if against(one.best) and not against(one.best_case):
            lacks.update(one.size_lacks if tolerance.of_size else one.quality_lacks)
        elif against(one.best) and not against(getattr(one, hopeful)):
            lacks.add(Lack.WEIGHTS)
        elif tolerance.uniform:
            lacks.update(one.size_lacks)
    # Otherwise it is the fruit without a size, which may all be of the right one.
    return tuple(lack for lack in Lack if lack in lacks) or (Lack.SCALE,)


def _outcome(findings: Sequence[_Finding]) -> Outcome:
    """One broken tolerance fails a lot, while a pass needs them all."""
    outcomes = {finding.outcome for finding in findings}
    return next((one for one in (Outcome.FAIL, Outcome.MORE) if one in outcomes), Outcome.PASS)


def _find(
    tolerance: _Tolerance,
    read: Callable[[Standing], Reading],
    tally: Tally,
    grade: str,
    amounts: Mapping[Standing, float],
    plan: Plan,
) -> _Finding:
    counts = tally.standings
    judged = [one for one in counts if not tolerance.of_size or read(one).size]
    against = [one for one in judged if tolerance.against(read(one))]
    sample, fruit = sum(counts[one] for one in judged), sum(counts[one] for one in against)
    share = math.fsum(amounts[one] for one in against) / math.fsum(amounts[one] for one in judged)
    if tolerance.uniform and (uneven := spread(tally, grade, plan.packing, plan.sized_by, read)):
        fruit, share = fruit + uneven.outside, min(share + uneven.outside / sample, 1)
    low = high = share
    if sample != plan.lot_size:
        # A share by weight is no whole number of fruit, so it is rounded outwards.
        low = interval(math.floor(share * sample + 1e-6), sample, plan.lot_size)[0]
        high = interval(math.ceil(share * sample - 1e-6), sample, plan.lot_size)[1]

    allowed = tolerance.percent / 100 + SLACK
    lacking = max(plan.sample - counts.total(), 0) if plan.sample else 0
    # The least and the greatest share of the complete sample, if the rest are of the mean weight.
    least = share * sample / (sample + lacking)
    most = least + lacking / (sample + lacking)
    complete = not lacking if plan.sample else not fruit and sample >= _CLEAN_SAMPLE
    # No sample proves that a lot holds none, so a tolerance of none asks only that none was found.
    if complete or not tolerance.percent:
        outcome = Outcome.PASS if share <= allowed else Outcome.FAIL
    elif low > allowed or (lacking and least > allowed):
        outcome = Outcome.FAIL
    else:
        outcome = Outcome.PASS if high <= allowed else Outcome.MORE
    early = outcome is not Outcome.MORE and least <= allowed < most
    return _Finding(fruit, sample, share, low, high, outcome, early)


def _of_quality(tally: Tally, grade: str) -> Iterator[_Tolerance]:
    def below(rank: int) -> Callable[[Reading], bool]:
        return lambda reading: reading.quality > rank

    standard = tally.standard
    own = standard.file.tolerances[grade]
    for rank, name in enumerate(standard.classes):
        if name in own.below:
            what = f"below {standard.titles[name]}"
            yield _Tolerance(what, own.clause, own.below[name], below(rank))
    if own.decay is not None:
        yield _Tolerance("decayed", own.clause, own.decay, lambda reading: reading.decayed)


def _of_size(tally: Tally, grade: str, plan: Plan) -> Iterator[_Tolerance]:
    rules = tally.rules
    uneven = spread(tally, grade, plan.packing, plan.sized_by)
    if not (tally.diameters or tally.weights) or not (
        rules.minimum_size or rules.of_size or uneven
    ):
        return

    def worse(rank_of: Callable[[SizeRanks], int]) -> Callable[[Reading], bool]:
        rank = rules.grades.index(grade)
        return lambda reading: reading.size is not None and rank_of(reading.size) > rank

    own = rules.size_tolerances
    wrong = "wrong size" + (f", or outside a range of {uneven.width}" if uneven else "")
    far = 0 if own.none_under_by_mm or own.none_under_by_g else None
    for what, percent, against, uniform in (
        (wrong, own.total, worse(max), uneven is not None),
        ("far under the minimum size", far, worse(lambda size: size.far_under), False),
        ("too small", own.under, worse(lambda size: size.under), False),
        ("too large", own.over, worse(lambda size: size.over), False),
    ):
        if percent is not None:
            yield _Tolerance(what, own.clause, percent, against, of_size=True, uniform=uniform)
