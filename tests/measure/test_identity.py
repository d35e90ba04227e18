"""Matching by skin and size. Each view is named for its apple, which is the truth."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from spheres import GREEN, RED, ball_view, spot, turned

from pomograde.core.labels import Label
from pomograde.core.table import read_table
from pomograde.core.view import Flag, Outline
from pomograde.grader import Grader, Settings, views_by_fruit
from pomograde.grading.provisional import UNPROVEN
from pomograde.imaging.decode import read_photo
from pomograde.measure.apple import measure_apple
from pomograde.measure.matching import (
    NewShot,
    TrayMatcher,
    can_be_one_fruit,
    flecks_of,
    match_trays,
)
from pomograde.measure.matching.shuffling import in_place_margin

CELLS = 200 * (np.array([0, 1, 2, 1j, 1 + 1j, 2 + 1j]) - (1 + 0.5j))
REDNESS = (1.0, 0.0, 0.6, 0.2, 0.8, 0.4)


@pytest.fixture(scope="module")
def grader():
    return Grader(Settings(model="fast"))


@cache
def apple(number, side_deg=0, roll_deg=0, redness=None, rot_mm2=0):
    red = REDNESS[number % 6] if redness is None else redness
    colour = np.array(GREEN) ** (1 - red) * np.array(RED) ** red
    view = ball_view(
        turned(y=side_deg, z=roll_deg),
        [spot(turned(y=20), rot_mm2, Label.ROT)] if rot_mm2 else [],
        flecks=number,
        paint=lambda skin: np.broadcast_to(colour, skin.shape),
    )
    return replace(view, image=str(number))


def photo(views, places=CELLS, size=1):
    """The views at these places (x + iy from the middle). None leaves a place empty."""
    return [moved(view, place, size) for view, place in zip(views, places, strict=True) if view]


def moved(view, place, size):
    x, y = 1000 + place.real, 1000 + place.imag
    window = replace(view.window, centre_x=x, centre_y=y, side_px=view.window.side_px * size)
    outline = Outline((view.outline.points_xy - 1000) * size + (x, y))
    return replace(view, window=window, outline=outline)


def tray(**how):
    return [apple(number, **how) for number in range(6)]


def outcome(*photos):
    return [("".join(view.image for view in m.views), m.doubt) for m in match_trays(photos)]


RIGHT = [(str(number) * 2, None) for number in range(6)]


@pytest.mark.parametrize("camera_deg", [0, 40, 90, 180, 250])
def test_fruit_that_were_turned_over_are_found_at_any_angle_of_the_camera(camera_deg):
    places = CELLS * np.exp(1j * np.radians(camera_deg))
    assert outcome(photo(tray()), photo(tray(side_deg=180), places)) == RIGHT


def test_fruit_of_one_colour_are_told_apart_by_their_patterns():
    first, second = tray(redness=0), tray(redness=0, roll_deg=180)
    assert outcome(photo(first), photo(second, -CELLS)) == RIGHT
    assert outcome(photo(first), photo(second, CELLS[[2, 0, 1, 4, 5, 3]])) == RIGHT


def test_one_rotten_apple_on_a_tray_turned_end_for_end_is_one_reject(grader):
    def with_rot(**how):
        return [apple(0, rot_mm2=400, **how), *tray(**how)[1:]]

    fruit = views_by_fruit([photo(with_rot()), photo(with_rot(roll_deg=180), -CELLS)], "t")
    rotten = [name for name, views in fruit.items() if grader.measure(name, views).defects]
    assert (len(fruit), rotten) == (6, ["t#1"])


def test_shuffled_fruit_are_not_the_same_tray_and_get_no_class(grader):
    first, second = photo(tray()), photo(tray(side_deg=180), CELLS[[1, 0, 4, 2, 5, 3]])
    matcher = TrayMatcher(first)
    assert not matcher.add(second).same_tray
    assert matcher.add(photo(tray(side_deg=180))).fruit == tuple(range(6))
    for name, views in views_by_fruit([first, second], "t").items():
        verdict = grader.judge(name, views).verdict
        assert (verdict.grade, verdict.provisional) == ("review", True)
        assert verdict.reasons[0] in (f"Review: {Flag.MISMATCHED}", f"Review: {Flag.AMBIGUOUS}")


def test_a_photo_of_another_tray_is_forgotten():
    matcher = TrayMatcher(photo(tray()))
    row = photo([apple(number + 6) for number in range(8)], 200 * (np.arange(8) - 3.5))
    assert not matcher.add(row).same_tray
    pairing = matcher.add(photo(tray()))
    assert (pairing.fruit, pairing.missing) == (tuple(range(6)), set())


def test_like_fruit_after_a_quarter_turn_of_the_camera_are_ambiguous(grader):
    """The camera may have turned either way."""
    photos = photo(tray(redness=0)), photo(tray(redness=0, side_deg=180), 1j * CELLS)
    assert {doubt for _, doubt in outcome(*photos)} == {Flag.AMBIGUOUS}
    graded = [grader.judge(*one) for one in views_by_fruit(photos, "t").items()]
    assert {one.verdict.grade for one in graded} == {"review"}


def test_one_fruit_that_was_exchanged_leaves_the_others_sure():
    second = [apple(6, redness=0), *tray(side_deg=180)[1:]]
    assert outcome(photo(tray()), photo(second)) == [("06", Flag.MISMATCHED), *RIGHT[1:]]


def test_two_like_fruit_of_unlike_size_that_changed_places_are_in_doubt_and_no_others():
    def sized(side_deg, places):
        views = zip(tray(redness=0, side_deg=side_deg), places, strict=True)
        sizes = (1.1, 1.05, 1, 0.95, 0.9, 0.85)
        return [moved(*one, size) for one, size in zip(views, sizes, strict=True)]

    doubts = [d for _, d in outcome(sized(0, CELLS), sized(180, CELLS[[3, 1, 2, 0, 4, 5]]))]
    assert doubts == [Flag.AMBIGUOUS, None, None, Flag.AMBIGUOUS, None, None]


def test_shuffled_fruit_of_one_colour_and_size_are_known_by_their_lenticels():
    def dotted(number, side_deg):
        rng = np.random.default_rng([number, side_deg])
        view = ball_view(turned(y=side_deg), flecks=number)
        dots = rng.random((*view.labels.shape, 1)) < 0.02
        gain = 1 + dots * (0.0, 0.5, -0.5, 0.0, 0.5, -0.5)[number]
        return replace(view, image=str(number), rgb=(view.rgb * gain).clip(0, 255).astype("u1"))

    first, second = ([dotted(number, side) for number in range(6)] for side in (0, 180))
    assert outcome(photo(first), photo(second)) == RIGHT
    assert all(d for _, d in outcome(photo(first), photo(second, CELLS[[1, 2, 0, 4, 5, 3]])))


def test_the_more_the_fruit_differ_the_fewer_may_be_out_of_place():
    """Six like fruit pass on their places. Of six unlike ones, three in place prove nothing."""
    assert in_place_margin(np.zeros((6, 6)), 6) > 0
    unlike = np.where(np.eye(6), 0.0, -3.0)
    assert in_place_margin(unlike, 6) > 0
    assert in_place_margin(unlike[[1, 2, 0, 3, 4, 5]], 6) < 0


@pytest.mark.parametrize("count", [1, 6])
def test_a_second_shot_from_another_side_of_the_table_is_known_and_other_fruit_are_not(count):
    earlier = flecks_of(tray(redness=0)[:count])
    assert NewShot(tray(redness=0, side_deg=18, roll_deg=90)[:count]).repeats(earlier)
    assert not NewShot([apple(6 + n, redness=0) for n in range(count)]).repeats(earlier)


def test_fruit_are_followed_as_they_shrink_rot_and_are_taken_away():
    matcher = TrayMatcher(photo(tray()), ageing=True)
    for day in range(1, 5):
        views = [apple(0, rot_mm2=500 * day), *tray()[1:]]
        views[2] = views[2] if day < 3 else None
        pairing = matcher.add(photo(views, CELLS * (-1) ** day, size=0.97**day))
        assert pairing.fruit == tuple(int(view.image) for view in views if view)
        assert pairing.missing == ({2} if day >= 3 else set())
        assert pairing.same_tray
        assert not pairing.ambiguous | pairing.new
    assert matcher.add([]).missing == set(range(6))


def test_six_different_apples_in_one_folder_get_no_class(grader):
    views = [apple(0, rot_mm2=400), *tray()[1:]]
    [fruit] = views_by_fruit([[view] for view in views], "folder").items()
    verdict = grader.judge(*fruit).verdict
    assert (verdict.grade, verdict.reasons) == ("review", (f"Review: {Flag.MISMATCHED}",))


def test_five_like_apples_in_one_folder_are_not_proven_to_be_one(grader):
    several = [apple(number, redness=0) for number in range(5)]
    one = [apple(0, side_deg, redness=0) for side_deg in range(0, 200, 40)]
    assert UNPROVEN in grader.judge("", several).verdict.not_assessed
    assert UNPROVEN not in grader.judge("", one).verdict.not_assessed


@pytest.mark.parametrize("count", [4, 12])
def test_an_apple_with_a_red_and_a_green_cheek_is_one_fruit(count):
    def paint(skin):
        red = np.clip(0.5 + skin[..., 2:], 0, 1)
        return red * RED + (1 - red) * GREEN

    views = [ball_view(turned(y=360 * step / count), paint=paint) for step in range(count)]
    assert can_be_one_fruit(views)


def test_a_much_larger_apple_is_another_one_if_there_is_a_scale():
    views = [apple(0, side_deg) for side_deg in range(0, 360, 60)]
    views[3] = moved(views[3], 0j, 1.3)
    assert not can_be_one_fruit(views)
    assert can_be_one_fruit([replace(view, to_mm=None) for view in views])


def test_a_real_tray_turned_end_for_end(grader, data):
    files = sorted((data / "faults" / "tray-end-for-end").glob("*.jpg"))
    matches = match_trays([grader.views(read_photo(file)) for file in files])
    assert [(len(match.views), match.doubt) for match in matches] == [(2, None)] * 6
    for match in matches:
        centres = [(view.window.centre_x, view.window.centre_y) for view in match.views]
        assert np.sum(centres, axis=0) == pytest.approx(match.views[0].photo_wh, abs=40)


def test_real_apples_are_one_fruit_each_and_not_one_together(grader, data):
    rows = read_table(data / "turntable" / "index.csv", ("image", "fruit", "turn", "frame"))
    fruit = {}
    for row in sorted(rows, key=lambda row: row.text("image")):
        if row.text("turn") == "r0" and row.number("frame") % 54 == 0:
            fruit.setdefault(row.text("fruit"), []).append(data / "turntable" / row.text("image"))
    views = [
        [view for file in files for view in grader.views(read_photo(file))]
        for files in list(fruit.values())[:6]
    ]
    assert [can_be_one_fruit(own) for own in views] == [True] * 6
    assert not can_be_one_fruit([own[0] for own in views])


def test_real_apples_count_as_seen_from_two_sides_after_half_a_turn_and_not_a_small_one(
    grader, data
):
    credited = []
    for last in sorted(data.glob("turntable/images/*/r0_198.jpg")):
        files = (last.with_stem(f"r0_{frame:03}") for frame in (0, 36, 72, 162, 198))
        views = [grader.views(read_photo(file))[:1] for file in files]
        pairs = (views[a] + views[b] for a, b in ((0, 1), (1, 2), (3, 4), (0, 3), (1, 4)))
        credited.append([measure_apple("", pair).surface_seen > 0.6 for pair in pairs])
    assert np.mean(credited, axis=0)[:3].mean() < 0.35
    assert np.mean(credited, axis=0)[3:].mean() > 0.65
