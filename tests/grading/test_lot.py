import numpy as np
import pytest
from apples import EU, USDA, graded, mark, view
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pomograde.core.errors import PomogradeError
from pomograde.core.view import Flag
from pomograde.grading.lot import LotTerms, judge_lot
from pomograde.grading.sampling import interval
from pomograde.grading.standard import Standard

KINDS = {
    "slight": lambda **how: graded(mark("scab", 0.1), **how),
    "marked": lambda **how: graded(mark("scab", 0.5), **how),
    "scabby": lambda **how: graded(mark("scab", 5), **how),
    "rotten": lambda **how: graded(mark("rot", 1), **how),
    "small": lambda **how: graded(diameter_mm=55.1, **how),
    "tiny": lambda **how: graded(diameter_mm=55, **how),
    "light": lambda **how: graded(diameter_mm=None, weight_g=80.1, **how),
    "feather": lambda **how: graded(diameter_mm=None, weight_g=80, **how),
    "large": lambda **how: graded(diameter_mm=90, **how),
    "blurred": lambda **how: graded(views=(view(Flag.BLURRED),), **how),
}


def lot(total, claimed=None, standard=EU, size=None, **counts):
    fruit = [one for kind, n in counts.items() for one in [KINDS[kind](standard=standard)] * n]
    fruit += [graded(standard=standard)] * (total - len(fruit))
    return judge_lot(fruit, standard, terms=LotTerms(claimed=claimed, size=size))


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


def test_a_clean_sample_says_how_many_more_and_then_passes():
    first = lot(6)
    assert (first.verdict.outcome, first.verdict.more) == ("more", 94)
    assert "about 94 more fruit" in first.headline
    assert lot(99, "I").verdict.outcome == "more"
    passed = lot(100, "I")
    assert passed.headline == "The lot passes as Class I."
    # 1 - 0.025 ** (1 / 100)
    assert "keeping the 1% allowed, though the lot may hold up to 3.6%" in passed.notes[0]
    assert not any("may hold" in note for note in lot(368, "I").notes)
    assert lot(10, "I", size=50).verdict.more <= 40


@pytest.mark.parametrize("kind", ["scabby", "blurred"])
def test_a_sample_with_anything_against_it_goes_by_its_interval(kind):
    assert lot(100, "I", **{kind: 1}).verdict.outcome != "pass"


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
    total = 50 + borderline.verdict.more
    assert lot(total, "I", marked=round(0.16 * total)).verdict.outcome == "fail"
    assert lot(1000, "I", marked=100).verdict.more is None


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
    for terms in (LotTerms(claimed="fancy"), LotTerms(packing="bag"), LotTerms(size=0)):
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
