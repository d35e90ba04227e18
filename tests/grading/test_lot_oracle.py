"""A lot's verdict against a count by the law's own numbers, for every way to settle its doubt."""

import random
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import pytest
from apples import EU, USDA, graded, mark, view

from pomograde.core.view import Flag
from pomograde.grading.lot import LotTerms, summarise
from pomograde.grading.tally import Tally

ROTTEN = "rotten"
# The percent that may be worse than a class, and the percent that may be rotten.
LAW = {
    "extra": ({"extra": 5, "I": Fraction(1, 2), "II": 0}, 0),
    "I": ({"I": 10, "II": 1}, 1),
    "II": ({"II": 10}, 2),
    **{grade: ({grade: 10, "utility": 5}, 1) for grade in ("extra-fancy", "fancy", "no-1")},
    "utility": ({"utility": 10}, 1),
}
SURE = [[], [mark("scab", 0.1)], [mark("scab", 0.5)], [mark("scab", 5)], [mark("rot", 1)]]
DOUBTFUL = [
    [mark("scab", 0.5, confidence=0.55)],
    [mark("scab", 5, confidence=0.55)],
    [mark("scab", 0.5), mark("scab", 5, confidence=0.45)],
    [mark("rot", 0.5, confidence=0.55)],
    [mark("scab", 5), mark("rot", 0.5, confidence=0.55)],
]


class Truth(NamedTuple):
    rank: int
    """Past that of a reject if it is rotten."""
    mm: int | None
    grams: int | None


def truths(one, standard):
    """All that a fruit may turn out to be, from its best and worst class without its size."""
    apple, ranks = one.apple, [*standard.classes, "reject", ROTTEN]
    large = graded(*apple.defects, standard=standard, views=apple.views).verdict
    best, worst = ranks.index(large.best_class), ranks.index(large.worst_class)
    rot = max((d.confidence for d in apple.defects if d.kind.text == "rot"), default=0)
    if rot > 0.9:
        best = len(ranks) - 1
    if rot or apple.views[0].flags:
        worst = len(ranks) - 1
    measures = (
        (None, None) if apple.views[0].flags else (apple.diameter_mm, apple.estimated_weight_g)
    )
    return [Truth(rank, *measures) for rank in range(best, worst + 1)]


def passes(fruit, standard, terms, sweet):
    ranks = [*standard.classes, "reject"]
    known = [one.grams for one in fruit if one.grams]
    mean = Fraction(sum(known), len(known))
    amounts = [(one.grams or mean) if terms.percent_by == "weight" else 1 for one in fruit]
    below, rotten = LAW[terms.claimed]
    for name, percent in [*below.items(), ("reject", rotten)]:
        worse = (one.rank > ranks.index(name) for one in fruit)
        if 100 * sum(n for n, bad in zip(amounts, worse, strict=True) if bad) > percent * sum(
            amounts
        ):
            return False
    if standard is USDA:
        return True
    least, sizes = 50 if sweet else 60, [one.mm for one in fruit if one.mm]
    width = 5 if terms.packing else 100
    right = max(
        sum(low <= mm <= low + width for mm in sizes) for low in {least, *sizes} if low >= least
    )
    return min(sizes) > least - 5 and 10 * (len(sizes) - right) <= len(sizes)


def random_lot(seed):
    rng = random.Random(seed)
    standard = rng.choice([EU, EU, USDA])
    claimed = rng.choice(standard.classes)
    count, small = rng.choice([20, 50, 100, 200]), rng.choice([0, 0, 0.04, 0.12])
    percent_by = rng.choice(["count", "weight"]) if standard is USDA else None
    terms = LotTerms("", claimed, rng.choice([None, "layered"]), None, count, None, percent_by)

    def make(defects, **changes):
        mm = rng.choice([54, 57, 57, 57, 57]) if rng.random() < small else rng.choice([62, 64])
        grams = rng.randrange(100, 250)
        return graded(
            *defects, standard=standard, diameter_mm=mm, estimated_weight_g=grams, **changes
        )

    weights = [1, *(rng.choice([0, share]) for share in (0.05, 0.09, 0.015, 0.01))]
    fruit = [make(rng.choice(DOUBTFUL)) for _ in range(rng.randrange(4))]
    fruit += [make([], views=(view(Flag.BLURRED),))] * (rng.random() < 0.2)
    fruit += map(make, rng.choices(SURE, weights, k=count - len(fruit)))
    rng.shuffle(fruit)
    return fruit, standard, terms


def verdicts(fruit, standard, terms, every):
    tally = Tally(standard)
    for number, one in enumerate(fruit, 1):
        tally.add(one)
        if number % every == 0:
            yield summarise(tally, terms).verdict


def test_doubt_holds_up_a_complete_sample_exactly_where_settling_it_matters():
    seen = []
    for seed in range(150):
        fruit, standard, terms = random_lot(seed)
        settled = {
            passes(lot, standard, terms, sweet)
            for lot in product(*(truths(one, standard) for one in fruit))
            for sweet in (True, False)
        }
        expected = "review" if len(settled) == 2 else "pass" if settled == {True} else "fail"
        [verdict] = verdicts(fruit, standard, terms, len(fruit))
        assert (verdict.outcome, verdict.provisional) == (expected, False), seed
        seen.append(expected)
    assert min(map(seen.count, ("pass", "fail", "review"))) >= 20


@pytest.mark.parametrize("seed", range(40))
def test_a_final_verdict_stands_to_the_end_of_the_sample(seed):
    fruit, standard, terms = random_lot(seed)
    terms = LotTerms("", terms.claimed, terms.packing, sample=terms.sample, percent_by="count")
    firm = [
        verdict.outcome if verdict.outcome in ("pass", "fail") and not verdict.provisional else None
        for verdict in verdicts(fruit, standard, terms, len(fruit) // 10)
    ]
    from_first = [one for place, one in enumerate(firm) if any(firm[: place + 1])]
    assert set(from_first) <= {firm[-1]}
