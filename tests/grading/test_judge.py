from dataclasses import replace

import pytest
from apples import EU, USDA, apple, mark, view
from hypothesis import given
from hypothesis import strategies as st

from pomograde.core.labels import DEFECTS
from pomograde.core.verdict import Verdict
from pomograde.core.view import Flag
from pomograde.grading.judge import judge
from pomograde.grading.standard import Standard
from pomograde.store.records import from_json


@pytest.mark.parametrize(
    ("one", "standard", "reason"),
    [
        (apple(mark("scab", 0.41)), EU, "Class II: scab 0.41 cm², over 0.25 cm²"),
        (apple(mark("scab", 0.2503)), EU, "Class II: scab 0.2503 cm², over 0.25 cm²"),
        (apple(mark("rot", 0.8)), EU, "Reject: rot 0.80 cm², none allowed"),
        (apple(mark("scab", 0.1)), EU, "Class I: scab 0.10 cm², none allowed (house rule)"),
        (apple(red_fraction=0.2), EU, "Class I: red surface 20%, under 33.3%"),
        (
            apple(mark("russet", percent=29, dense=False)),
            USDA,
            "U.S. Utility: net russet 29% of the whole surface, over 25%",
        ),
        (
            apple(shape_confidence=0.8),
            EU,
            "Class I: probability of shape class A 80%, under 85% (house rule)",
        ),
        (apple(shape_class="B"), EU, "Class II: shape class B (house rule)"),
        (apple(diameter_mm=45), EU, "Reject: diameter 45.0 mm, under 60 mm"),
        (
            apple(diameter_mm=57, brix=10),
            EU,
            "Reject: diameter 57.0 mm, under 60 mm (50 mm needs 10.5 °Brix)",
        ),
        (
            apple(mark("scab", 1.267)),
            USDA,
            "U.S. Utility: scab 0.50 in across on a 3-inch apple, over 0.25 in",
        ),
    ],
)
def test_reasons(one, standard, reason):
    assert judge(one, standard, "Gala").reasons == (reason,)


def test_every_fault_is_a_reason_and_the_worst_are_the_causes():
    verdict = judge(apple(mark("bruise", 0.5), mark("scab", 0.5), shape_class="B"), EU)
    assert [reason.split(":")[0] for reason in verdict.reasons] == ["Class II"] * 2 + ["Class I"]
    assert set(verdict.causes) == {"scab", "shape"}


def test_what_is_unknown_is_not_assessed():
    assert judge(apple(), EU, "Gala").not_assessed == ()
    bare = judge(apple(diameter_mm=None, shape_class=None, red_fraction=0.0), EU)
    assert (bare.grade, bare.not_assessed) == ("extra", ("size", "colour", "shape"))
    assert judge(apple(diameter_mm=40), EU, "Rockit").not_assessed == ("Brix",)
    colour, cause = judge(apple(red_fraction=None), EU, "Gala").not_assessed
    assert colour == "colour"
    assert "colour cast" in cause
    assert "colour card" in cause
    assert "colour" in judge(apple(), EU, "Winesap").not_assessed


def test_an_unknown_brix_leaves_a_small_apple_open():
    verdict = judge(apple(mark("scab", 0.1), diameter_mm=54), EU, "Gala")
    assert (verdict.best_class, verdict.grade, verdict.worst_class) == ("I", "review", "reject")
    assert verdict.reasons == (
        "Review: diameter 54.0 mm, under 60 mm (50 mm needs 10.5 °Brix), "
        "and the °Brix is not known",
    )
    assert (verdict.quality, verdict.not_assessed) == (("I", "I"), ("Brix",))


@pytest.mark.parametrize(
    ("brix", "lot_brix", "grade"),
    [(None, 10.5, "extra"), (None, 10.4, "reject"), (10, 12, "reject"), (12, 10, "extra")],
)
def test_the_lots_brix_holds_for_fruit_without_their_own(brix, lot_brix, grade):
    assert judge(apple(diameter_mm=54, brix=brix, lot_brix=lot_brix), EU).grade == grade


def test_without_a_scale_the_lower_class_stands():
    # 0.2 cm² on a 76 mm apple is 0.10 cm² on one of 55 mm and 0.31 cm² on one of 95 mm.
    verdict = judge(apple(mark("scab", 0.2, scaled=False), diameter_mm=None), EU)
    assert verdict.reasons == ("Class II: scab 0.31 cm² if the apple is 95 mm, over 0.25 cm²",)
    assert "size" in verdict.not_assessed


@pytest.mark.parametrize(
    ("defect", "reason"),
    [
        # 10 x (55 / 76.2)², and 8 x 55 / 76.2.
        (mark("scab", 10, scaled=False), "scab 5.21 cm² even if the apple is only 55 mm, over 1"),
        (mark("other blemish", 0.05, cm=8, scaled=False), "5.8 cm even if the apple is only 55 mm"),
    ],
)
def test_a_fault_that_holds_at_any_size_says_so(defect, reason):
    [given_reason] = judge(apple(defect, diameter_mm=None), EU).reasons
    assert reason in given_reason


@pytest.mark.parametrize("diameter_mm", [3.0, 7.6, 762.0])
def test_a_scale_in_the_wrong_unit_gives_no_class(diameter_mm):
    verdict = judge(apple(diameter_mm=diameter_mm), EU)
    assert verdict.grade == "review"
    assert "check the scale" in verdict.reasons[0]


PLACED = view(rotation=(1, 0, 0, 0, 1, 0, 0, 0, 1))
APPROXIMATE = (view(scale_source="mat-approximate"),)


@pytest.mark.parametrize(
    ("one", "standard", "grade", "provisional"),
    [
        (apple(), EU, "extra", False),
        (apple(surface_seen=0.3), EU, "extra", True),
        (apple(mark("scab", 0.5), surface_seen=0.6), EU, "II", True),
        (apple(mark("rot", 0.5), surface_seen=0.3), EU, "reject", False),
        (apple(mark("rot", 0.5, scaled=False), diameter_mm=None), EU, "reject", False),
        (apple(mark("scab", 0.9, scaled=False), diameter_mm=None), EU, "reject", True),
        (apple(mark("scab", 2.0, scaled=False), diameter_mm=None), EU, "reject", False),
        (apple(mark("rot", 2), views=(PLACED, *[view()] * 4)), EU, "reject", True),
        (apple(mark("rot", 2), views=(PLACED, PLACED, *[view()] * 3)), EU, "reject", False),
        (apple(diameter_mm=None), EU, "extra", True),
        (apple(diameter_mm=None), USDA, "extra-fancy", False),
        (apple(diameter_mm=None, weight_g=150), EU, "extra", False),
        (apple(diameter_mm=None, weight_g=85, brix=10), EU, "reject", True),
        (apple(diameter_mm=45, surface_seen=0.3), EU, "reject", False),
        (apple(diameter_mm=58, surface_seen=0.3, brix=10), EU, "reject", True),
        (apple(diameter_mm=58, weight_g=80, surface_seen=0.3, brix=10), EU, "reject", True),
        (apple(mark("rot", 1), diameter_mm=58, surface_seen=0.3), EU, "reject", False),
        (apple(diameter_mm=58, brix=10), EU, "reject", False),
        (apple(diameter_mm=49, surface_seen=0.3), EU, "reject", True),
        (apple(diameter_mm=49, views=APPROXIMATE), EU, "reject", True),
        (apple(diameter_mm=70, views=APPROXIMATE), EU, "extra", False),
        (apple(diameter_mm=61, views=APPROXIMATE), EU, "extra", True),
        (apple(diameter_mm=59, views=APPROXIMATE, brix=10), EU, "reject", True),
        (apple(mark("scab", 0.24), views=APPROXIMATE), EU, "I", True),
    ],
)
def test_provisional(one, standard, grade, provisional):
    verdict = judge(one, standard)
    assert (verdict.grade, verdict.provisional) == (grade, provisional)


@pytest.mark.parametrize("flag", Flag)
def test_a_lone_flagged_view_supports_no_class(flag):
    verdict = judge(apple(views=(view(flag),)), EU)
    assert (verdict.grade, verdict.reasons) == ("review", (f"Review: {flag.value}",))


@pytest.mark.parametrize("flag", [Flag.SKIN_COLOUR, Flag.DOUBTFUL])
def test_some_flags_outweigh_rot_and_good_views(flag):
    assert judge(apple(mark("rot", 5), views=(view(), view(flag))), EU).grade == "review"


@pytest.mark.parametrize(("views", "grade"), [(4, "review"), (12, "extra")])
def test_one_odd_view_among_many_does_not_make_it_another_thing(views, grade):
    assert judge(apple(views=(view(Flag.DOUBTFUL), *[view()] * (views - 1))), EU).grade == grade


CLIPPED = (view(Flag.CLIPPED, defect_fraction=0.01),)
ONLY_IN_THE_BLUR = (view(), view(Flag.BLURRED, defect_fraction=0.01))
IN_A_GOOD_VIEW_TOO = (view(defect_fraction=0.01), view(Flag.BLURRED, defect_fraction=0.01))


@pytest.mark.parametrize(
    ("one", "grade"),
    [
        (apple(mark("rot", 2), views=CLIPPED), "reject"),
        (apple(mark("scab", 3), views=CLIPPED), "reject"),
        (apple(mark("scab", 1.2), views=CLIPPED), "review"),
        (apple(mark("rot", 2, confidence=0.6), views=CLIPPED), "review"),
        (apple(diameter_mm=40, shape_class="reject", views=CLIPPED), "review"),
        (apple(views=(view(), view(Flag.BLURRED))), "extra"),
        (apple(mark("scab", 0.4), views=ONLY_IN_THE_BLUR), "review"),
        (apple(mark("scab", 0.4), views=IN_A_GOOD_VIEW_TOO), "II"),
        # A doubtful defect
        (apple(mark("scab", 0.5, confidence=0.55)), "review"),
        (apple(mark("rot", 0.5, confidence=0.45)), "review"),
        (apple(mark("rot", 0.5, confidence=0.2)), "extra"),
        (apple(mark("scab", 0.5), mark("bruise", 1.2, confidence=0.55)), "II"),
        (apple(mark("rot", 1), mark("scab", 2, confidence=0.55)), "reject"),
        (apple(mark("scab", 0.5, confidence=0.55), diameter_mm=45), "reject"),
        # Doubt between the two best classes, and doubtful specks, are not worth a review
        (apple(mark("other blemish", 0.4, confidence=0.55)), "I"),
        (apple(mark("other blemish", 0.4, confidence=0.45)), "extra"),
        (apple(mark("rot", 0.04, rivals={"scab": 0.4})), "I"),
        (apple(mark("rot", 0.04, confidence=0.6)), "extra"),
        (apple(mark("rot", 0.04)), "reject"),
        # An unclear kind
        (apple(mark("bruise", 0.6, rivals={"rot": 0.4})), "review"),
        (apple(mark("rot", 0.6, rivals={"bruise": 0.4})), "review"),
        (apple(mark("bruise", 0.6, rivals={"rot": 0.1})), "I"),
        (apple(mark("bruise", 0.6, rivals={"other blemish": 0.45})), "I"),
        (apple(mark("rot", 6, rivals={"scab": 0.3, "bruise": 0.3})), "reject"),
        (apple(mark("rot", 0.3, rivals={"other blemish": 0.4})), "review"),
        (apple(mark("rot", 17, rivals={"broken skin": 0.45}, confidence=0.75)), "reject"),
        # Only the joint probability of a mark and its kind counts, and marks err together
        (apple(mark("other blemish", 0.3, rivals={"rot": 0.35}, confidence=0.6)), "I"),
        (apple(*[mark("russet", 0.15, rivals={"rot": 0.1})] * 20), "I"),
        (apple(*[mark("bruise", 0.2, rivals={"scab": 0.4})] * 4), "review"),
        # An unclear shape
        (apple(shape_class="B", shape_confidence=0.5), "review"),
        (apple(shape_class="reject", shape_confidence=0.5), "review"),
        (apple(mark("scab", 0.5), shape_confidence=0.5), "II"),
    ],
)
def test_doubt_gives_review_only_where_it_decides(one, grade):
    verdict = judge(one, EU)
    assert verdict.grade == grade
    assert bool(verdict.reasons) == (grade != "extra")


def test_review_says_what_is_in_doubt_and_between_which_classes():
    verdict = judge(apple(mark("bruise", 0.6, rivals={"rot": 0.4})), EU)
    assert verdict.reasons == ("Review: a mark may be bruise or rot",)
    assert verdict.quality == ("I", "reject")


@pytest.mark.parametrize(
    ("one", "classes"),
    [
        (apple(mark("scab", 0.5), surface_seen=0.3), ("II", "II", "II")),
        (apple(mark("bruise", 0.6, rivals={"rot": 0.4})), ("I", "review", "reject")),
        (apple(mark("other blemish", 0.4, confidence=0.55)), ("extra", "I", "I")),
        (apple(mark("scab", 0.5, confidence=0.55), diameter_mm=45), ("reject",) * 3),
        (apple(mark("other blemish", 2, kind_probabilities=None)), ("II", "II", "reject")),
        (apple(views=(view(Flag.BLURRED),)), ("extra", "review", "reject")),
    ],
)
def test_best_and_worst_class(one, classes):
    verdict = judge(one, EU)
    assert (verdict.best_class, verdict.grade, verdict.worst_class) == classes


def test_doubt_about_a_small_mark_does_not_hold_up_a_rotten_apple():
    verdict = judge(apple(mark("rot", 5), mark("scab", 0.5, confidence=0.5)), EU)
    assert (verdict.best_class, verdict.grade, verdict.provisional) == ("reject", "reject", False)


@pytest.mark.parametrize(
    ("defect", "grade", "causes"),
    [
        (mark("rot", 0.6, rivals={"bruise": 0.15}), "reject", ("rot",)),
        (mark("rot", 0.6, rivals={"bruise": 0.3}), "review", ()),
        (mark("rot", 0.04, rivals={"bruise": 0.3}), "review", ()),
        (mark("rot", 20, rivals={"bruise": 0.05}, confidence=0.7), "review", ()),
        (mark("rot", 3, rivals={"bruise": 0.3}), "reject", ("possible rot",)),
        (mark("rot", 3, rivals={"bruise": 0.3, "scab": 0.35}), "reject", ("scab",)),
    ],
)
def test_only_a_mark_that_is_surely_rot_rejects_as_rot(defect, grade, causes):
    verdict = judge(apple(defect), EU)
    assert (verdict.grade, verdict.causes) == (grade, causes)
    assert verdict.in_doubt == (grade == "review" or "possible rot" in causes)


def test_a_reject_that_may_be_rot_says_what_else_it_may_be():
    verdict = judge(apple(mark("rot", 3, rivals={"bruise": 0.3})), EU)
    assert verdict.reasons == ("Reject: rot or bruise 3.00 cm², over 1.5 cm²",)


def test_a_reject_for_another_cause_does_not_hide_a_mark_that_may_be_rot():
    verdict = judge(apple(mark("scab", 5), mark("rot", 0.6, rivals={"bruise": 0.3})), EU)
    assert (verdict.causes, verdict.in_doubt) == (("scab", "possible rot"), True)
    assert verdict.reasons[-1] == "Reject: a mark may be rot too"


@pytest.mark.parametrize("kind", ["rot", "broken skin"])
@pytest.mark.parametrize(("cm2", "provisional"), [(1.5, True), (4, False)])
def test_without_a_scale_a_reject_is_final_only_if_the_milder_kind_rejects_a_small_apple(
    kind, cm2, provisional
):
    defect = mark(kind, cm2, rivals={"bruise": 0.4}, scaled=False)
    verdict = judge(apple(defect, diameter_mm=None), EU)
    assert (verdict.grade, verdict.provisional) == ("reject", provisional)


def test_a_faint_mark_is_not_named_for_its_least_likely_kind():
    faint = mark("rot", 20, rivals={"russet": 0.1}, confidence=0.36)
    assert judge(apple(faint), EU).reasons == (
        "Review: a mark may be rot or nothing (confidence 0.36)",
    )


def test_a_doubt_names_the_likely_kinds_and_not_one_that_lies_between_them():
    rivals = {"broken skin": 0.04, "bruise": 0.07, "other blemish": 0.07, "russet": 0.4}
    verdict = judge(apple(mark("rot", 6, rivals=rivals, confidence=0.82)), EU)
    assert verdict.reasons == ("Review: a mark may be russet or rot",)


def test_review_names_the_mark_that_causes_it_before_larger_harmless_ones():
    russet = [mark("russet", 1, confidence=0.5)] * 3
    verdict = judge(apple(*russet, mark("scab", 0.5, confidence=0.6)), EU)
    assert verdict.reasons[0] == "Review: a mark may be scab or nothing (confidence 0.60)"


def test_a_specification_with_the_evidence_keys_of_the_first_version_opens(tmp_path):
    file = tmp_path / "buyer.toml"
    file.write_text('extends = "eu"\n[evidence]\nrival_kind = 0.2\npossible_defect = 0.1\n')
    faint = apple(mark("rot", 0.5, confidence=0.2))
    stored = Standard.of(Standard.load(file).basis(None))
    assert (judge(faint, EU).grade, judge(faint, stored).grade) == ("extra", "review")


def test_a_verdict_stored_without_best_and_worst_class_gets_them():
    stored = '{"grade": "%s", "provisional": true, "quality": ["I", "II"]}'
    review, small = (from_json(Verdict, stored % grade) for grade in ("review", "reject"))
    assert (review.best_class, review.worst_class) == ("I", "II")
    assert (small.best_class, small.worst_class) == ("reject", "reject")


def test_a_defect_of_no_known_kind_is_an_other_blemish():
    verdict = judge(apple(mark("other blemish", 6, kind_probabilities=None)), EU)
    assert verdict.reasons == ("Reject: other blemish 6.00 cm², over 2.5 cm²",)
    assert "kind of defect" in verdict.not_assessed


kinds = st.sampled_from([kind.text for kind in DEFECTS])
marks = st.lists(st.builds(mark, kinds, st.floats(0.01, 4)), max_size=4)


@given(marks, marks, st.sampled_from([EU, USDA]))
def test_more_defects_never_raise_the_class_nor_does_losing_the_scale(some, more, standard):
    def rank(one):
        return list(standard.titles).index(judge(one, standard).grade)

    assert rank(apple(*some, *more)) >= rank(apple(*some))
    unscaled = [replace(defect, area_mm2=None, length_mm=None) for defect in some]
    assert rank(apple(*unscaled, diameter_mm=None)) >= rank(apple(*some))


unsure = st.builds(
    mark,
    st.just("other blemish"),
    st.floats(0.01, 4),
    rivals=st.dictionaries(st.sampled_from(["rot", "scab", "russet"]), st.floats(0, 0.33)),
    confidence=st.floats(0.1, 1),
)


@given(st.lists(unsure, max_size=4), st.sampled_from([EU, USDA]))
def test_review_always_lies_between_two_classes_and_says_why(some, standard):
    verdict, order = judge(apple(*some), standard), list(standard.titles).index
    if verdict.grade == "review":
        assert order(verdict.best_class) < order(verdict.worst_class)
        assert verdict.reasons
    else:
        assert order(verdict.best_class) <= order(verdict.grade) <= order(verdict.worst_class)
