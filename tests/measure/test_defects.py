from dataclasses import replace

import cv2
import numpy as np
import pytest
from spheres import RADIUS_MM, SURFACE_MM2, ball_view, spot, turned

from pomograde.core.apple import LIKELY
from pomograde.core.labels import Label
from pomograde.core.view import Flag, Mark, Outline
from pomograde.measure.apple import measure_apple
from pomograde.measure.unwrap import unwrap
from pomograde.simulate import Blemish, Camera, Placed, facing, make_fruit, render

RING = [turned(y=y) for y in range(0, 360, 30)]


def areas_mm2(views):
    return [d.area_mm2 for d in measure_apple("", views).defects if d.confidence >= LIKELY]


def alarm(view, kind=Label.SCAB, confidence=0.9):
    """The view with a mark in its middle that its picture does not show."""
    labels = cv2.circle(view.labels.copy(), (80, 80), 8, int(kind), -1)
    return replace(view, labels=labels, marks=(Mark(kind, np.nonzero(labels == kind), confidence),))


def rendered(fruit, *places):
    camera = Camera((300, 300), focal_px=1200)
    return [render([Placed(fruit, facing(*place))], camera).views()[0] for place in places]


@pytest.mark.parametrize("distance_mm", [250, 1500])
@pytest.mark.parametrize("off_deg", [0, 30, 50])
def test_area_and_length_are_those_on_the_surface(off_deg, distance_mm):
    cap = spot(turned(y=off_deg), 150)
    (defect,) = measure_apple("", [ball_view(spots=[cap], distance_mm=distance_mm)]).defects
    assert defect.area_mm2 == pytest.approx(150, rel=0.05)
    assert defect.surface_fraction == pytest.approx(150 / SURFACE_MM2, rel=0.05)
    assert defect.length_mm == pytest.approx(2 * RADIUS_MM * np.arccos(cap[1]), rel=0.08)
    assert not defect.elongated


def test_without_a_scale_only_shares_are_known():
    (defect,) = measure_apple("", [ball_view(spots=[spot(RING[1], 150)], scaled=False)]).defects
    assert (defect.area_mm2, defect.length_mm) == (None, None)
    assert defect.surface_fraction == pytest.approx(150 / SURFACE_MM2, rel=0.05)


def test_each_defect_counts_once_in_a_circle_of_views():
    spots = [spot(turned(20, y), area) for y, area in ((10, 200), (130, 60), (152, 50), (250, 25))]
    found = areas_mm2([ball_view(rotation, spots) for rotation in RING])
    assert found == pytest.approx([200, 60, 50, 25], rel=0.08)


def test_a_defect_larger_than_any_view_is_stitched():
    rot = spot(RING[0], 0.6 * SURFACE_MM2, Label.ROT)
    around = [*RING, *(turned(x=x) for x in range(30, 360, 30))]
    # The rot is left unpainted, so that the skin's pattern still registers the views.
    views = [replace(ball_view(r, [rot]), rgb=ball_view(r).rgb) for r in around]
    apple = measure_apple("", views)
    assert [defect.surface_fraction for defect in apple.defects] == pytest.approx([0.6], abs=0.04)
    assert apple.defect_fraction == pytest.approx(0.6, abs=0.04)


def test_a_spot_beside_much_russet_stays_a_defect_of_its_own():
    spots = [spot(RING[0], 3000, Label.RUSSET), spot(turned(y=58), 40)]
    apple = measure_apple("", [ball_view(rotation, spots) for rotation in RING])
    assert [defect.kind for defect in apple.defects] == [Label.RUSSET, Label.SCAB]


def test_false_alarms_are_voted_down_rather_than_added():
    views = [ball_view(turned(y=y)) for y in range(0, 360, 20)]
    views[::6] = map(alarm, views[::6])
    apple = measure_apple("", views)
    assert [defect.confidence < LIKELY for defect in apple.defects] == [True] * 3
    assert apple.defect_fraction == 0


def test_one_view_that_misses_a_defect_does_not_overrule_it():
    (defect,) = measure_apple("", [alarm(ball_view()), ball_view(turned(y=15))]).defects
    assert LIKELY < defect.confidence < 0.9


@pytest.mark.parametrize(
    "witness",
    [{"spots": [spot(RING[0], 400, Label.COVERED)]}, {"flags": [Flag.BLURRED]}],
    ids=["glare", "blurred"],
)
def test_a_view_that_could_not_have_seen_it_has_no_vote(witness):
    views = [alarm(ball_view()), ball_view(turned(y=15), **witness)]
    assert measure_apple("", views).defects[0].confidence == pytest.approx(0.9, abs=1e-4)


def test_views_that_name_a_defect_differently_count_it_once_by_the_majority():
    kinds = (Label.BRUISE, Label.SCAB, Label.BRUISE)
    views = [
        ball_view(turned(y=y), [spot(RING[0], 90, k)])
        for y, k in zip((-20, 0, 20), kinds, strict=True)
    ]
    assert [defect.kind for defect in measure_apple("", views).defects] == [Label.BRUISE]


@pytest.mark.parametrize(
    "other, expected",
    [
        (spot(RING[1], 100), [100]),
        (spot(RING[1], 100, Label.ROT), [100, 100]),
        (spot(RING[1], 25), [100, 25]),
        (spot(turned(x=45), 100), [100, 100]),
    ],
    ids=["could be the same", "another kind", "another size", "another latitude"],
)
def test_unregistered_views_count_what_could_be_one_defect_once(other, expected):
    first = ball_view(spots=[spot(RING[0], 100)], posed=True)
    views = [first, ball_view(spots=[other], flecks=1, posed=True), ball_view(flecks=2, posed=True)]
    assert measure_apple("", views).views[1].rotation is None
    assert areas_mm2(views) == pytest.approx(expected, rel=0.1)


def test_like_spots_on_the_two_sides_of_a_fruit_that_was_turned_over_are_two():
    spots = [spot(RING[0], 100), spot(RING[6], 100)]
    views = [ball_view(side, spots, posed=True) for side in (RING[0], RING[6])]
    assert areas_mm2(views) == pytest.approx([100, 100], rel=0.1)


@pytest.mark.parametrize(("mirrored", "sides"), [(True, 2), (False, 1)])
def test_unregistered_sides_are_opposite_only_if_their_outlines_are_mirror_images(mirrored, sides):
    def lopsided(view, sign):
        points_xy = view.outline.points_xy - 1000
        angles = sign * np.arctan2(*points_xy.T)
        radii = 1 + 0.02 * np.cos(2 * angles) + 0.02 * np.cos(3 * angles + np.pi / 4)
        return replace(view, outline=Outline(1000 + points_xy * radii[:, None]))

    first, second = (ball_view(spots=[spot(RING[0], 100)], flecks=seed) for seed in (0, 1))
    apple = measure_apple("", [lopsided(first, 1), lopsided(second, -1 if mirrored else 1)])
    assert len(apple.defects) == sides
    assert apple.surface_seen == pytest.approx(0.32 * sides, abs=0.03)


def test_an_unregistered_sound_view_does_not_weaken_a_defect():
    views = [alarm(ball_view()), *(ball_view(flecks=seed) for seed in (1, 2, 3))]
    assert measure_apple("", views).defects[0].confidence == pytest.approx(0.9, abs=1e-4)


def test_a_scratch_and_a_spot_on_the_shoulder_of_a_rendered_apple():
    scratch = Blemish(Label.BROKEN_SKIN, 50, length_mm=30, polar_deg=100, azimuth_deg=20)
    scab = Blemish(Label.SCAB, 120, polar_deg=48, azimuth_deg=200)
    fruit = make_fruit(3, colour="striped", blemishes=[scratch, scab])
    apple = measure_apple("", rendered(fruit, *((90, azimuth) for azimuth in range(0, 360, 45))))
    assert [(d.kind, d.elongated) for d in apple.defects] == [
        (scab.kind, False),
        (scratch.kind, True),
    ]
    assert apple.defects[0].area_mm2 == pytest.approx(fruit.blemishes[1].area_mm2, rel=0.1)
    assert apple.defects[1].length_mm == pytest.approx(fruit.blemishes[0].length_mm, rel=0.1)


@pytest.mark.parametrize("colour", ["yellow", "red"])
@pytest.mark.parametrize("dense", [True, False])
def test_russet_is_net_or_dense(colour, dense):
    russet = Blemish(Label.RUSSET, 900, polar_deg=90, azimuth_deg=0, dense=dense)
    fruit = make_fruit(4, colour=colour, blemishes=[russet])
    assert [d.dense for d in measure_apple("", rendered(fruit, (90, 10))).defects] == [dense]


def test_the_map_keeps_areas_and_is_not_mirrored():
    up_right = np.array([[0, 0, 0], [0, 0, 0], [0.5, -0.5, np.sqrt(0.5)]])
    views = [ball_view(rotation, [spot(up_right, 500)], posed=True) for rotation in RING]
    labels = unwrap(views, measure_apple("", views), width=400).labels
    rows, columns = np.nonzero(labels == Label.SCAB)
    assert len(rows) / (np.pi * 200 * 100) == pytest.approx(500 / SURFACE_MM2, rel=0.06)
    assert rows.max() < 100
    assert columns.min() > 200
    assert labels[2, 200] == Label.BACKGROUND


def test_a_mark_seen_only_at_the_rim_is_less_sure():
    middle, rim = (
        measure_apple("", [ball_view(spots=[spot(turned(y=y), 100, confidence=0.7)])]).defects[0]
        for y in (0, 76)
    )
    assert rim.confidence < middle.confidence - 0.01


def test_no_number_of_views_outvotes_one_that_is_not_registered_with_them():
    views = [*(ball_view(rotation) for rotation in RING), alarm(ball_view(flecks=1))]
    assert measure_apple("", views).defects[0].confidence == pytest.approx(0.9, abs=1e-4)


def test_a_faint_mark_in_an_unregistered_view_does_not_weaken_a_like_one():
    views = [alarm(ball_view(), confidence=0.15), alarm(ball_view(flecks=1)), ball_view(flecks=2)]
    (defect,) = measure_apple("", views).defects
    assert defect.confidence == pytest.approx(0.9, abs=1e-4)


def test_a_slanted_unregistered_view_that_names_another_kind_adds_no_defect():
    views = [
        ball_view(spots=[spot(RING[0], 150, Label.SCAB)]),
        ball_view(spots=[spot(turned(y=66), 150, Label.BROKEN_SKIN)], flecks=1),
    ]
    assert [defect.kind for defect in measure_apple("", views).defects] == [Label.SCAB]
