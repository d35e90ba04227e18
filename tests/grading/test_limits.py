"""Both sides of every limit. The numbers come from the legal texts, not from our files."""

import math

import pytest
from apples import EU, USDA, apple, mark

from pomograde.grading.judge import judge

OVER = 1.001


def of_area(kind):
    return lambda cm2: apple(mark(kind, cm2))


def of_circle(kind):
    return lambda inches: apple(mark(kind, math.pi * (2.54 * inches / 2) ** 2))


def russet(dense):
    return lambda percent: apple(mark("russet", percent=percent, dense=dense))


def both_russets(percent):
    return apple(
        mark("russet", percent=percent - 4, dense=False), mark("russet", percent=4, dense=True)
    )


def scratch(cm):
    return apple(mark("other blemish", 0.05, cm=cm))


def streaks(cm2):
    return apple(*[mark("other blemish", cm2 / 50, cm=0.4)] * 50)


# For each measurement: the class at the bound, the bound, and the class just over it.
AT_MOST = {
    "eu rot": (of_area("rot"), [("extra", 0, "reject")]),
    "eu broken": (of_area("broken skin"), [("extra", 0, "reject")]),
    "eu scab": (of_area("scab"), [("extra", 0, "I"), ("I", 0.25, "II"), ("II", 1, "reject")]),
    "eu bruise": (of_area("bruise"), [("extra", 0, "I"), ("I", 1, "II"), ("II", 1.5, "reject")]),
    "eu other": (
        of_area("other blemish"),
        [("extra", 0.1, "I"), ("I", 1, "II"), ("II", 2.5, "reject")],
    ),
    "eu long": (scratch, [("extra", 0.5, "I"), ("I", 2, "II"), ("II", 4, "reject")]),
    "eu streaks": (streaks, [("extra", 0.1, "I"), ("I", 1, "II"), ("II", 2.5, "reject")]),
    "eu net": (russet(False), [("extra", 2, "I"), ("I", 100 / 5, "II"), ("II", 50, "reject")]),
    "eu dense": (russet(True), [("extra", 0.5, "I"), ("I", 5, "II"), ("II", 100 / 3, "reject")]),
    "eu russet": (both_russets, [("I", 20, "II"), ("II", 50, "reject")]),
    "usda rot": (of_circle("rot"), [("extra-fancy", 0, "reject")]),
    "usda broken": (
        of_circle("broken skin"),
        [("extra-fancy", 0, "utility"), ("utility", 1 / 4, "reject")],
    ),
    "usda scab": (
        of_circle("scab"),
        [("extra-fancy", 0, "fancy"), ("fancy", 1 / 4, "utility"), ("utility", 3 / 4, "reject")],
    ),
    "usda bruise": (
        of_circle("bruise"),
        [
            ("extra-fancy", 5 / 8, "fancy"),
            ("fancy", 7 / 8, "utility"),
            ("utility", 9 / 8, "reject"),
        ],
    ),
    "usda other": (
        of_circle("other blemish"),
        [
            ("extra-fancy", 1 / 4, "fancy"),
            ("fancy", 1 / 2, "utility"),
        ],
    ),
    "usda scar": (
        lambda percent: apple(mark("other blemish", percent=percent)),
        [("utility", 10, "reject")],
    ),
    "usda net": (
        russet(False),
        [("extra-fancy", 10, "fancy"), ("fancy", 15, "no-1"), ("no-1", 25, "utility")],
    ),
    "usda solid": (
        russet(True),
        [("extra-fancy", 5, "no-1"), ("no-1", 10, "utility"), ("utility", 50, "reject")],
    ),
}


@pytest.mark.parametrize(
    ("name", "make", "within", "bound", "beyond"),
    [(name, make, *step) for name, (make, steps) in AT_MOST.items() for step in steps],
)
def test_defect_limits(name, make, within, bound, beyond):
    standard = EU if name.startswith("eu") else USDA
    assert judge(make(bound) if bound else apple(), standard).grade == within
    assert judge(make(bound * OVER or 0.02), standard).grade == beyond


US_SOLID = ["Red Delicious", "Red Rome", "Empire", "Idared", "Winesap", "Jonathan", "Starking"]
US_PARTIAL = ["Stayman", "McIntosh", "Cortland", "Rome Beauty", "Delicious", "York"]


@pytest.mark.parametrize(
    ("standard", "varieties", "bounds"),
    [
        (EU, ["Red Delicious", "group A"], [3 / 4, 1 / 2]),
        (EU, ["Braeburn", "Royal Gala"], [1 / 2, 1 / 3]),
        (EU, ["Gala", "Starking"], [1 / 3, 1 / 10]),
        (USDA, US_SOLID, [0.66, 0.40, 0.25]),
        (USDA, [*US_PARTIAL, "Ordinary Delicious", "York Imperial"], [0.50, 0.33, 0.25]),
    ],
)
def test_colour_limits(standard, varieties, bounds):
    for variety in varieties:
        for rank, bound in enumerate(bounds):
            on, under = (apple(red_fraction=red) for red in (bound, bound - 0.001))
            assert judge(on, standard, variety).grade == standard.classes[rank]
            assert judge(under, standard, variety).grade == standard.classes[rank + 1]


@pytest.mark.parametrize(
    ("standard", "variety"),
    [
        (EU, "Golden Delicious"),
        *((USDA, name) for name in ("Gala", "Pink Lady", "Cameo", "Macoun", "other")),
    ],
)
def test_some_varieties_need_no_red(standard, variety):
    verdict = judge(apple(red_fraction=0.0), standard, variety)
    assert verdict.grade == standard.classes[0]
    assert "colour" not in verdict.not_assessed


@pytest.mark.parametrize(
    ("shape", "eu", "usda"),
    [("A", "extra", "extra-fancy"), ("B", "II", "utility"), ("reject", "reject", "reject")],
)
def test_shape(shape, eu, usda):
    one = apple(shape_class=shape)
    assert (judge(one, EU).grade, judge(one, USDA).grade) == (eu, usda)


@pytest.mark.parametrize(
    ("diameter_mm", "weight_g", "brix", "grade"),
    [
        (60, None, None, "extra"),
        (59.9, None, None, "review"),
        (59.9, None, 10.4, "reject"),
        (49.9, None, None, "reject"),
        (None, 90, None, "extra"),
        (None, 89.9, None, "review"),
        (None, 89.9, 10.4, "reject"),
        (None, 69.9, None, "reject"),
        (58, 90, None, "extra"),
        (60, 85, None, "extra"),
        (50, None, 10.5, "extra"),
        (49.9, None, 10.5, "reject"),
        (50, None, 10.4, "reject"),
        (None, 70, 10.5, "extra"),
        (None, 69.9, 10.5, "reject"),
    ],
)
def test_eu_size(diameter_mm, weight_g, brix, grade):
    one = apple(diameter_mm=diameter_mm, weight_g=weight_g, brix=brix)
    assert judge(one, EU).grade == grade
    assert judge(one, USDA).grade == "extra-fancy"


@pytest.mark.parametrize(("brix", "grade"), [(None, "extra"), (12, "extra"), (11.9, "reject")])
def test_miniature_varieties_need_sugar_and_no_size(brix, grade):
    assert judge(apple(diameter_mm=40, brix=brix), EU, "Rockit").grade == grade


@pytest.mark.parametrize(
    ("standard", "variety", "dense", "percent", "grade"),
    [
        (EU, "Egremont Russet", True, 90, "extra"),
        (EU, "Fuji", False, 60, "reject"),
        (USDA, "Fuji", False, 60, "extra-fancy"),
        (USDA, "Aztec", False, 60, "extra-fancy"),
        (USDA, "Fuji", True, 6, "no-1"),
        (USDA, "Roxbury Russet", True, 90, "extra-fancy"),
        (USDA, "Egremont Russet", True, 90, "extra-fancy"),
        (USDA, "Golden Russet", False, 90, "extra-fancy"),
        (USDA, "Brownlees Russet", True, 90, "extra-fancy"),
        (USDA, "Newtown Pippin", True, 20, "no-1"),
        (USDA, "Macoun", True, 90, "reject"),
        (USDA, "Yellow Newtown", True, 5, "extra-fancy"),
        (USDA, "Yellow Newtown", True, 5.1, "no-1"),
        (USDA, "Yellow Newtown", True, 20, "no-1"),
        (USDA, "Yellow Newtown", True, 20.1, "utility"),
        (USDA, "Yellow Newtown", True, 50, "utility"),
        (USDA, "Yellow Newtown", True, 50.1, "reject"),
    ],
)
def test_russet_exemptions(standard, variety, dense, percent, grade):
    assert judge(russet(dense)(percent), standard, variety).grade == grade


@pytest.mark.parametrize(("confidence", "grade"), [(0.85, "extra"), (0.84, "I"), (None, "extra")])
def test_extra_takes_only_a_shape_that_is_far_from_b(confidence, grade):
    one = apple(shape_confidence=confidence)
    assert (judge(one, EU).grade, judge(one, USDA).grade) == (grade, "extra-fancy")


def test_areas_add_up_and_lengths_do_not():
    assert judge(apple(*[mark("scab", 0.05)] * 5), EU).grade == "I"
    assert judge(apple(*[mark("scab", 0.05)] * 6), EU).grade == "II"
    assert judge(apple(*[mark("other blemish", 0.1, cm=1.5)] * 3), EU).grade == "I"


def test_us_allowances_grow_with_the_fruit():
    same_share = mark("scab", 0.3, area_mm2=30 * (100 / 76.2) ** 2)
    assert judge(apple(same_share, diameter_mm=100), USDA).grade == "fancy"
    assert judge(apple(same_share, diameter_mm=100), EU).grade == "II"
