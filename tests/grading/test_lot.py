import json
from dataclasses import replace

import numpy as np
import pytest
from apples import EU, USDA, graded, mark, view
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pomograde.core.errors import PomogradeError
from pomograde.core.verdict import Basis, Verdict
from pomograde.core.view import Flag
from pomograde.grading.lot import LotTerms, judge_lot
from pomograde.grading.sampling import interval
from pomograde.grading.standard import Standard

KINDS = {
    "slight": lambda **how: graded(mark("scab", 0.1), **how),
    "marked": lambda **how: graded(mark("scab", 0.5), **how),
    "scabby": lambda **how: graded(mark("scab", 5), **how),
    "rotten": lambda **how: graded(mark("rot", 1), **how),
    "browned": lambda **how: graded(mark("rot", 3, rivals={"bruise": 0.3}), **how),
    "scabby and spotted": lambda **how: graded(
        mark("scab", 5), mark("rot", 0.6, rivals={"bruise": 0.3}), **how
    ),
    "small": lambda **how: graded(diameter_mm=55.1, brix=10, **how),
    "tiny": lambda **how: graded(diameter_mm=55, brix=10, **how),
    "light": lambda **how: graded(diameter_mm=None, weight_g=80.1, brix=10, **how),
    "feather": lambda **how: graded(diameter_mm=None, weight_g=80, brix=10, **how),
    "untasted": lambda **how: graded(diameter_mm=54, **how),
    "sweet": lambda **how: graded(diameter_mm=54, lot_brix=11, **how),
    "unsure": lambda **how: graded(mark("scab", 0.5, confidence=0.55), **how),
    "large": lambda **how: graded(diameter_mm=90, **how),
    "blurred": lambda **how: graded(views=(view(Flag.BLURRED),), **how),
}


def lot(total, claimed=None, standard=EU, size=None, sample=None, **counts):
    fruit = [one for kind, n in counts.items() for one in [KINDS[kind](standard=standard)] * n]
    fruit += [graded(standard=standard)] * (total - len(fruit))
    return judge_lot(fruit, standard, terms=LotTerms(claimed=claimed, size=size, sample=sample))


@pytest.mark.parametrize(
    ("standard", "claimed", "kind", "most"),
    [
        (EU, "extra", "slight", 10),
        (EU, "extra", "marked", 1),
        (EU, "extra", "scabby", 0),
        (EU, "I", "marked", 20),
        (EU, "I", "scabby", 2),
        (EU, "I", "rotten", 2),
        (EU, "II", "scabby", 20),
        (EU, "II", "rotten", 4),
        (EU, "extra", "small", 20),
        (EU, "II", "small", 20),
        (EU, "II", "tiny", 0),
        (EU, "II", "light", 20),
        (EU, "II", "feather", 0),
        (USDA, "extra-fancy", "slight", 20),
        (USDA, "fancy", "marked", 20),
        (USDA, "no-1", "marked", 20),
        *((USDA, grade, "scabby", 10) for grade in ("extra-fancy", "fancy", "no-1")),
        (USDA, "utility", "scabby", 20),
        *((USDA, grade, "rotten", 2) for grade in USDA.classes),
    ],
)
def test_both_sides_of_each_tolerance_in_a_whole_lot_of_200(standard, claimed, kind, most):
    outcomes = [
        lot(200, claimed, standard, 200, **{kind: n}).verdict.outcome for n in (most, most + 1)
    ]
    assert outcomes == ["pass", "fail"]


def test_the_inner_tolerance_counts_within_the_outer_and_size_apart():
    assert lot(200, "I", size=200, marked=18, rotten=2, small=20).verdict.outcome == "pass"
    assert lot(200, "I", size=200, marked=19, rotten=2).verdict.outcome == "fail"


def test_us_tolerances_for_a_designated_size(tmp_path):
    path = tmp_path / "sized.toml"
    path.write_text(
        'extends = "usda"\n[limits.diameter]\nat_least.utility = 64\nat_most.utility = 83'
    )
    sized = Standard.load(path)
    outcomes = [
        lot(100, "fancy", sized, 100, tiny=small, large=large).verdict.outcome
        for small, large in ((5, 10), (6, 0), (0, 11))
    ]
    assert outcomes == ["pass", "fail", "fail"]


@pytest.mark.parametrize(
    ("claimed", "packing", "variety", "spread_mm"),
    [
        ("extra", "loose", None, 5),
        ("extra", "layered", None, 5),
        ("I", "layered", None, 5),
        ("I", "loose", None, 10),
        ("II", "layered", None, 5),
        ("I", "layered", "Bramley", 10),
        ("I", "loose", "Horneburger", 20),
    ],
)
def test_uniformity(claimed, packing, variety, spread_mm):
    def outcome(step_mm, larger, packing=packing):
        fruit = [graded(diameter_mm=70)] * (100 - larger) + [
            graded(diameter_mm=70 + step_mm)
        ] * larger
        return judge_lot(fruit, EU, variety, LotTerms("", claimed, packing, 100)).verdict.outcome

    assert outcome(spread_mm, 50) == outcome(spread_mm + 0.1, 10) == "pass"
    assert outcome(spread_mm + 0.1, 11) == "fail"
    assert outcome(30, 50, None) == "pass"


@given(st.integers(1, 5000), st.floats(0, 1))
def test_intervals_are_clopper_and_pearsons(sample, share):
    count = round(share * sample)
    expected = stats.binomtest(count, sample).proportion_ci(0.95, "exact")
    assert interval(count, sample) == pytest.approx(tuple(expected), abs=1e-6)


@given(st.integers(1, 80), st.floats(0, 1), st.integers(0, 200))
def test_intervals_in_a_lot_of_known_size(sample, share, unseen):
    count, size = round(share * sample), sample + unseen
    chances = stats.hypergeom(size, np.arange(size + 1), sample)
    tails = zip(chances.cdf(count), chances.sf(count - 1), strict=True)
    plausible = [bad for bad, both in enumerate(tails) if min(both) > 0.025]
    assert interval(count, sample, size) == pytest.approx(
        (plausible[0] / size, plausible[-1] / size)
    )


@pytest.mark.parametrize("size", [100_000, 10**9])
def test_intervals_in_a_large_lot(size):
    low, high = (round(bound * size) for bound in interval(8, 100, size))
    tail = stats.hypergeom.pmf(np.arange(9)[:, None], size, [high, high * 1.001 // 1], 100)
    assert tail[:, 0].sum() > 0.025 - 1e-6 > tail[:, 1].sum()
    assert low / size == pytest.approx(interval(8, 100)[0], abs=1e-4)


@pytest.mark.parametrize(
    ("total", "terms", "counts", "outcome", "more"),
    [
        (6, {}, {}, "more", 94),
        (99, {}, {"marked": 8}, "more", 1),
        (100, {}, {"marked": 8}, "pass", None),
        (100, {}, {"marked": 9, "scabby": 1}, "pass", None),
        (100, {}, {"marked": 11}, "fail", None),
        (1000, {}, {"marked": 100}, "pass", None),
        (1000, {}, {"marked": 101}, "fail", None),
        (20, {"sample": 20}, {"marked": 2}, "pass", None),
        (100, {"sample": 300}, {}, "more", 200),
        (10, {"size": 50}, {}, "more", 40),
        (50, {"size": 50, "sample": 80}, {"marked": 5}, "pass", None),
        # The interval decides before the sample is complete.
        (20, {}, {"marked": 8}, "fail", None),
        (400, {"sample": 1000}, {}, "pass", None),
        # Fruit in doubt
        (100, {}, {"marked": 8, "unsure": 2}, "pass", None),
        (100, {}, {"marked": 9, "unsure": 2}, "review", None),
        (100, {}, {"marked": 11, "unsure": 2}, "fail", None),
        (50, {}, {"marked": 5, "unsure": 2}, "more", 50),
        (300, {}, {"untasted": 1}, "review", None),
        (300, {}, {"sweet": 1}, "pass", None),
    ],
)
def test_the_share_decides_once_the_sample_is_complete(total, terms, counts, outcome, more):
    verdict = lot(total, "I", **terms, **counts).verdict
    assert (verdict.outcome, verdict.more) == (outcome, more)


@given(
    st.integers(100, 300),
    st.fixed_dictionaries(dict.fromkeys(("marked", "rotten", "small"), st.integers(0, 30))),
)
def test_an_inspection_ends(total, counts):
    assert {one.outcome for one in lot(total, **counts).assessments} <= {"pass", "fail"}


def test_the_headline_says_what_to_do_and_a_note_gives_the_interval():
    assert lot(6).headline.endswith("It takes 94 more fruit to complete the sample of 100.")
    assert lot(100, "I", marked=9, unsure=2).headline.endswith("settle the 2 fruit in doubt.")
    assert "give the lot's °Brix" in lot(300, "I", untasted=1).headline
    passed = lot(100, "I")
    assert passed.headline == "The lot passes as Class I."
    # 1 - 0.025 ** (1 / 100)
    assert "0% to 3.6% may be below Class II" in passed.notes[0]
    assert not any("interval" in note for note in lot(368, "I").notes)


@pytest.mark.parametrize(("seen", "provisional"), [(0.3, True), (0.8, False), (1, False)])
def test_a_fail_on_colour_from_one_side_asks_for_the_other(seen, provisional):
    pale = graded(variety="Braeburn", red_fraction=0.1, surface_seen=seen)
    result = judge_lot([pale] * 100, EU, "Braeburn", LotTerms(claimed="I"))
    assert (result.verdict.outcome, result.verdict.provisional) == ("fail", provisional)
    assert ("the other side" in result.headline) == provisional
    assert result.surface_seen == seen


@pytest.mark.parametrize("kind", ["browned", "scabby and spotted"])
@pytest.mark.parametrize(("count", "outcome"), [(2, "pass"), (5, "review"), (11, "fail")])
def test_rejects_that_may_be_rot_hold_up_a_lot_only_if_their_decay_decides(kind, count, outcome):
    assert lot(100, "II", **{kind: count}).verdict.outcome == outcome


def test_a_fail_on_defects_that_were_seen_is_final():
    result = judge_lot(
        [graded(mark("scab", 0.5), surface_seen=0.3)] * 20, EU, None, LotTerms("", "I")
    )
    assert (result.verdict.outcome, result.verdict.provisional) == ("fail", False)


def test_a_fail_on_the_size_of_the_few_fruit_with_a_scale_is_not_final():
    fruit = [KINDS["small"]()] * 2 + [graded(diameter_mm=None)] * 98
    result = judge_lot(fruit, EU, None, LotTerms(claimed="I"))
    assert (result.verdict.outcome, result.verdict.provisional) == ("fail", True)
    assert "scale" in result.headline


@pytest.mark.parametrize(
    ("claimed", "packing", "lightest_g", "spread_g"),
    [
        *(("extra", "loose", *row) for row in ((70, 15), (90, 15), (91, 20), (135, 20))),
        *(("I", "layered", *row) for row in ((136, 30), (200, 30), (201, 40))),
        *(("II", "layered", *row) for row in ((300, 40), (301, 50))),
        *(("I", "loose", *row) for row in ((135, 35), (136, 70), (300, 70), (301, 100))),
    ],
)
def test_uniformity_by_weight(claimed, packing, lightest_g, spread_g):
    def outcome(step_g, sized_by=None):
        light = graded(diameter_mm=62, weight_g=lightest_g)
        heavy = graded(diameter_mm=74, weight_g=lightest_g + step_g)
        terms = LotTerms(claimed=claimed, packing=packing, sized_by=sized_by)
        return judge_lot([light, heavy] * 50, EU, None, terms).verdict.outcome

    assert outcome(spread_g) == outcome(spread_g, "weight") == "pass"
    assert outcome(spread_g + 1) == outcome(spread_g, "diameter") == "fail"


def test_a_lot_sized_by_weight_is_not_failed_on_diameter_for_want_of_weights():
    fruit = [graded(diameter_mm=mm, estimated_weight_g=mm**3 / 2400) for mm in (62, 74)] * 50
    result = judge_lot(fruit, EU, None, LotTerms("", "I", "layered", sized_by="weight"))
    assert result.verdict.outcome == "pass"
    assert "Uniformity of size is not assessed: there are no measured weights." in result.notes


@pytest.mark.parametrize(
    ("larger_mm", "column", "percent_by", "outcome", "note"),
    [
        (88, "weight_g", None, "fail", "by weight: measured for 100 fruit."),
        (88, "estimated_weight_g", None, "fail", "estimated from the outlines for 100 fruit."),
        (88, "weight_g", "count", "pass", "by count."),
        (82.7, "weight_g", None, "pass", "by count."),
        (88, "volume_ml", None, "pass", "those by weight need a scale or a table of weights."),
    ],
)
def test_us_percentages_are_by_weight_unless_the_sizes_are_alike(
    larger_mm, column, percent_by, outcome, note
):
    large = graded(mark("scab", 0.5), standard=USDA, diameter_mm=larger_mm, **{column: 300})
    small = graded(standard=USDA, diameter_mm=70, **{column: 150})
    terms = LotTerms(claimed="fancy", percent_by=percent_by)
    result = judge_lot([large] * 8 + [small] * 92, USDA, None, terms)
    assert result.verdict.outcome == outcome
    assert result.notes[-1].endswith(note)
    share = 8 * 300 / (8 * 300 + 92 * 150) if outcome == "fail" else 0.08
    assert result.verdict.checks[0].share == pytest.approx(share)


def test_what_no_photo_shows_is_stated_once_and_a_colour_cast_with_its_remedy():
    result = judge_lot([graded(red_fraction=None), graded(brix=12)], EU, "Gala")
    assert "firmness" in result.never_assessed
    assert (result.not_assessed["firmness"], result.not_assessed["Brix"]) == (2, 1)
    assert any("1 of the 2 fruit" in note and "white balance" in note for note in result.notes)


def test_a_lot_keeps_the_verdict_of_the_rules_that_the_first_release_stored():
    rules = json.loads(EU.rules_json)
    del rules["sample"], rules["minimum_size"]["unknown_brix"]
    stored = Standard.of(Basis("eu", json.dumps(rules), None))
    assert stored.rules_json == json.dumps(rules)
    outcomes = [
        lot(100, "I", stored, **counts).verdict.outcome
        for counts in ({}, {"marked": 8}, {"untasted": 1}, {"marked": 8, "sample": 100})
    ]
    assert outcomes == ["pass", "more", "fail", "pass"]


def test_a_lot_size_under_the_sample_does_not_make_the_sample_the_whole_lot():
    result = lot(20, "II", size=5)
    assert result.verdict.outcome == "more"
    assert "said to have 5" in result.notes[0]
    assert lot(20, "II", size=18).verdict.outcome == "pass"


@pytest.mark.parametrize(("kind", "cm2", "firm"), [("scab", 0.9, 0), ("scab", 3, 1), ("rot", 1, 1)])
def test_a_fail_that_rests_on_a_guessed_size_says_so(kind, cm2, firm):
    result = judge_lot([graded(mark(kind, cm2, scaled=False), diameter_mm=None)] * 20, EU)
    assert result.verdict.outcome == "fail"
    assert ("provisionally" not in result.headline) == firm


def test_a_bad_sample_fails_and_a_borderline_one_does_not_yet():
    headline = "The lot fails as Class I: 15 of 50 fruit below Class I, 10% allowed."
    assert lot(50, "class i", marked=15).headline == headline
    borderline = lot(50, "I", marked=8)
    assert borderline.verdict.outcome == "more"
    assert borderline.verdict.more == 50


def test_fruit_for_review_holds_up_only_a_lot_that_it_could_change():
    assert lot(200, "I", size=200, blurred=2).verdict.outcome == "pass"
    assert lot(200, "I", size=200, blurred=3).verdict.outcome == "review"
    assert lot(200, "I", size=200, blurred=3, rotten=3).verdict.outcome == "fail"
    assert lot(1000, blurred=1000).verdict.outcome == "review"


def test_without_a_claim_the_best_fitting_class_is_tested():
    result = lot(1000, slight=300, marked=40, large=5)
    assert (result.verdict.grade, result.verdict.outcome) == ("I", "pass")
    assert result.classes == {"extra": 660, "I": 300, "II": 40, "reject": 0, "review": 0}
    assert result.causes == {"scab": 340}
    assert result.size_bands == {75: 995, 90: 5}
    assert lot(100, rotten=50).headline.startswith("The lot fails as Class II")


def test_a_pass_on_unseen_skin_says_so():
    assert "provisionally" in judge_lot([graded(surface_seen=0.3)] * 800, EU).headline


def test_no_fruit_and_wrong_terms():
    assert (lot(0).verdict, lot(0).headline) == (None, "No fruit was graded.")
    for terms in (
        LotTerms(claimed="fancy"),
        LotTerms(packing="bag"),
        LotTerms(size=0),
        LotTerms(sample=0),
        LotTerms(sized_by="eye"),
        LotTerms(percent_by="eye"),
    ):
        with pytest.raises(PomogradeError):
            terms.check(EU)


@pytest.mark.parametrize("claimed", ["I", "II"])
def test_a_lot_does_not_pass_on_marks_that_may_be_rot(claimed):
    unknown = graded(mark("other blemish", 2, kind_probabilities=None))
    known = graded(mark("other blemish", 2))
    assert (unknown.verdict.grade, unknown.verdict.provisional) == ("II", True)
    assert (known.verdict.grade, known.verdict.provisional) == ("II", False)
    terms = LotTerms(claimed=claimed, size=100)
    outcomes = [
        judge_lot([one] * 8 + [graded()] * 92, EU, None, terms).verdict.outcome
        for one in (known, unknown)
    ]
    assert outcomes == ["pass", "review"]


@pytest.mark.parametrize(
    ("total", "counts", "outcome", "provisional"),
    [
        # The sample of 100 may hold 10 of Class II and 1 reject.
        *((total, {"scabby": 2}, "fail", False) for total in (20, 38, 99)),
        *((total, {"marked": 11}, "fail", False) for total in (20, 60, 99)),
        (20, {"marked": 8}, "fail", True),
        (1, {"rotten": 1}, "fail", True),
        (38, {"marked": 8}, "more", False),
        (60, {"marked": 10}, "more", False),
        (400, {"sample": 1000}, "pass", True),
    ],
)
def test_an_early_verdict_is_final_only_if_the_rest_of_the_sample_cannot_undo_it(
    total, counts, outcome, provisional
):
    result = lot(total, "I", **counts)
    assert (result.verdict.outcome, result.verdict.provisional) == (outcome, provisional)
    assert ("The rest of the sample" in result.headline) == provisional


def test_the_headline_of_a_final_fail_names_a_tolerance_that_is_finally_broken():
    pale = graded(variety="Braeburn", red_fraction=0.1, surface_seen=0.3)
    fruit = [pale] * 97 + [graded(mark("rot", 1), variety="Braeburn")] * 3
    result = judge_lot(fruit, EU, "Braeburn", LotTerms(claimed="I"))
    assert result.headline.endswith("Class I: 3 of 100 fruit below Class II, 1% allowed.")


def test_doubt_that_is_not_about_rot_does_not_count_as_decay():
    def outcome(one):
        return judge_lot([one] * 5 + [graded()] * 95, EU, None, LotTerms("", "II")).verdict.outcome

    scabby = graded(mark("scab", 5, confidence=0.55))
    assert (scabby.verdict.grade, scabby.verdict.worst_class) == ("review", "reject")
    assert outcome(scabby) == outcome(graded(shape_class="B", shape_confidence=0.5)) == "pass"
    assert outcome(graded(mark("rot", 5, confidence=0.55))) == "review"
    assert outcome(replace(scabby, verdict=Verdict.review(["Review: lost"], "extra"))) == "review"


def test_all_fruit_whose_doubt_matters_are_to_be_settled():
    may_be_reject = graded(mark("scab", 0.5), mark("scab", 5, confidence=0.45))
    fruit = [KINDS["unsure"]()] * 9 + [may_be_reject] * 2 + [graded()] * 89
    assert "settle the 11 fruit" in judge_lot(fruit, EU, None, LotTerms("", "I")).headline
    assert lot(20, "I", blurred=2).headline.endswith("The sample of 100 also lacks 80 fruit.")


def test_without_a_claim_the_notes_give_the_class_that_is_sure_and_the_one_that_is_open():
    assert lot(100, unsure=2).notes[0] == "In any case it passes as Class I."
    pale = graded(variety="Braeburn", red_fraction=0.1, surface_seen=0.3)
    result = judge_lot([pale] * 100, EU, "Braeburn")
    assert result.verdict.grade == "II"
    assert result.notes[0].startswith("It fails as Extra Class only provisionally")


def test_fruit_in_doubt_that_was_seen_from_one_side_makes_a_pass_provisional():
    unsure = graded(mark("scab", 0.5, confidence=0.55), surface_seen=0.3)
    result = judge_lot([unsure] * 100, EU, None, LotTerms(claimed="II"))
    assert (result.verdict.outcome, result.verdict.lacks) == ("pass", ("skin",))
    assert "photograph the other side" in result.headline


@pytest.mark.parametrize(
    ("variety", "claimed", "lacks"),
    [("Red Delicious", "I", ("colour",)), ("Red Delicious", "II", ()), ("Golden", "I", ())],
)
def test_a_pass_is_provisional_if_the_colour_that_it_needs_was_dropped(variety, claimed, lacks):
    one = graded(variety=variety, red_fraction=None)
    assert one.verdict.provisional == (variety != "Golden")
    verdict = judge_lot([one] * 100, EU, variety, LotTerms(claimed=claimed)).verdict
    assert (verdict.outcome, verdict.provisional, verdict.lacks) == ("pass", bool(lacks), lacks)


APPROXIMATE = {"views": (view(scale_source="mat-approximate"),)}


@pytest.mark.parametrize(
    ("how", "larger_mm", "lacks"),
    [
        ({}, 76, ()),
        (APPROXIMATE, 76, ("scale",)),
        ({"surface_seen": 0.3}, 76, ("skin",)),
        # 95% of 83 mm is over 5 mm more than 105% of 70 mm.
        (APPROXIMATE, 83, ()),
    ],
)
def test_a_fail_on_uniformity_is_final_only_beyond_the_error_of_the_sizes(how, larger_mm, lacks):
    fruit = [graded(diameter_mm=mm, **how) for mm in (70, larger_mm)] * 50
    verdict = judge_lot(fruit, EU, None, LotTerms("", "I", "layered")).verdict
    assert (verdict.outcome, verdict.lacks) == ("fail", lacks)


@pytest.mark.parametrize(("cm2", "lacks"), [(0.26, ("scale",)), (0.3, ())])
def test_a_fail_on_areas_is_final_only_beyond_the_error_of_the_scale(cm2, lacks):
    fruit = [graded(mark("scab", cm2), **APPROXIMATE)] * 100
    verdict = judge_lot(fruit, EU, None, LotTerms(claimed="I")).verdict
    assert (verdict.outcome, verdict.lacks) == ("fail", lacks)


@pytest.mark.parametrize(
    ("sized_by", "estimate_g", "lacks"),
    [("weight", 88, ("weights",)), ("weight", 70, ()), ("diameter", 88, ())],
)
def test_a_lot_sized_by_weight_is_not_finally_failed_on_small_diameters(
    sized_by, estimate_g, lacks
):
    fruit = [graded(diameter_mm=58, estimated_weight_g=estimate_g, brix=9)] * 100
    verdict = judge_lot(fruit, EU, None, LotTerms(claimed="I", sized_by=sized_by)).verdict
    assert (verdict.outcome, verdict.lacks) == ("fail", lacks)


def test_the_brix_is_not_asked_for_where_small_fruit_break_the_uniformity_anyway():
    fruit = [graded(diameter_mm=70)] * 85 + [graded(diameter_mm=57)] * 15
    outcomes = [
        judge_lot(fruit, EU, None, LotTerms("", "I", packing)).verdict.outcome
        for packing in ("layered", None)
    ]
    assert outcomes == ["fail", "review"]


def test_a_share_by_weight_does_not_seem_to_be_on_the_limit_that_it_breaks():
    heavy = graded(mark("scab", 0.5), standard=USDA, weight_g=200.5)
    fruit = [heavy] * 10 + [graded(standard=USDA, weight_g=200)] * 90
    result = judge_lot(fruit, USDA, None, LotTerms(claimed="fancy", percent_by="weight"))
    assert "(10.02% by weight), 10% allowed" in result.headline


@pytest.mark.parametrize(("weighed", "lacks"), [(0, ("weights",)), (10, ("weights",)), (100, ())])
def test_a_pass_on_uniformity_by_weight_is_final_once_all_are_weighed(weighed, lacks):
    fruit = [graded(weight_g=180)] * weighed + [graded()] * (100 - weighed)
    verdict = judge_lot(fruit, EU, None, LotTerms("", "I", "layered", sized_by="weight")).verdict
    assert (verdict.outcome, verdict.lacks) == ("pass", lacks)


def test_a_fail_on_size_is_not_final_if_the_scale_makes_some_fruit_impossible():
    verdict = judge_lot([graded(diameter_mm=mm) for mm in (18, 22)] * 50, EU).verdict
    assert (verdict.outcome, verdict.lacks) == ("fail", ("scale",))
