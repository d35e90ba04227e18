"""Following a ball through the frames between its views. scipy gives the true rotations."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from spheres import ball_view, spot

from pomograde.core.photo import Photo
from pomograde.core.view import Outline
from pomograde.measure.apple import measure_apple
from pomograde.measure.registration.pose_graph import register_views
from pomograde.measure.registration.rolling import RolledView, Thumbnail, follow_rolling
from pomograde.measure.sphere_model import SphereModel

PLACES = range(0, 11, 2)


def rolled(steps_deg, axis=(0, 1, 0)):
    angles = np.radians(np.cumsum([0, *steps_deg]))
    return Rotation.from_rotvec(np.outer(angles, axis / np.linalg.norm(axis))).as_matrix()


def thumbnails(views, travels_px=(1,) * 10):
    """With outlines that are off by 2% of the diameter, as a detector's are."""
    rng = np.random.default_rng(0)
    outlines = [view.window.to_crop(view.outline.points_xy, len(view.rgb)) for view in views]
    return [
        Thumbnail.of(Photo.from_array(view.rgb), Outline(points + rng.normal(0, 2, 2)), travel_px)
        for view, points, travel_px in zip(views, outlines, [0, *travels_px], strict=True)
    ]


def followed(frames, *travels_px):
    return follow_rolling(frames[::2], thumbnails(frames, *travels_px), PLACES)


def errors_deg(views, rotations):
    truth = Rotation.from_matrix(rotations[2::2] @ rotations[:-2:2].mT)
    return np.degrees((Rotation.from_matrix([v.turn for v in views[1:]]) * truth.inv()).magnitude())


@pytest.mark.parametrize("axis", [(0, 1, 0), (-1, 0, 0), (0.6, -0.8, 0.25)])
@pytest.mark.parametrize("steps_deg", [[30] * 10, [20, 25, 34, 40, 38, 18, 12, 22, 36, 30]])
def test_steady_and_uneven_rolling_is_followed(axis, steps_deg):
    rotations = rolled(steps_deg, axis)
    views = followed([ball_view(rotation) for rotation in rotations])
    assert errors_deg(views, rotations).max() < 6


def test_a_step_of_plain_skin_follows_the_others_by_its_length():
    rotations = rolled([40, 20] * 5)
    frames = [ball_view(one, flecks=None if i == 4 else 0) for i, one in enumerate(rotations)]
    views = follow_rolling(
        frames[:5:4] + frames[5::5], thumbnails(frames, [2, 1] * 5), (0, 4, 5, 10)
    )
    assert np.degrees(Rotation.from_matrix(views[2].turn).magnitude()) == pytest.approx(40, abs=6)
    assert [view.sure for view in views[1:3]] == [False, False]


def test_after_lost_frames_the_views_are_left_to_the_search():
    steps = [30] * 4 + [120] + [30] * 5
    views = followed([ball_view(rotation) for rotation in rolled(steps)], steps)
    assert not any(isinstance(view, RolledView) for view in views)


def test_a_fruit_that_stalls_gets_no_credit_for_rolling_on():
    rotations = rolled([30] * 4 + [0] * 3 + [30] * 3)
    views = followed([ball_view(rotation) for rotation in rotations])
    assert errors_deg(views, rotations).max() < 6


@pytest.mark.parametrize("rolling", [0, 3])
def test_a_fruit_that_mostly_slides_is_left_to_the_search(rolling):
    views = followed([ball_view(one) for one in rolled([30] * rolling + [0] * (10 - rolling))])
    assert not any(isinstance(view, RolledView) for view in views)


def test_fixed_highlights_are_not_taken_for_sliding():
    rotations = rolled([30] * 10)
    frames = [ball_view(rotation) for rotation in rotations]
    for frame in frames:
        for x in (45, 65, 85, 105):
            frame.rgb[40:120, x : x + 6] += 45
    assert errors_deg(followed(frames), rotations).max() < 12


def test_a_jump_is_not_sure():
    views = followed([ball_view(rotation) for rotation in rolled([30] * 4 + [140] + [30] * 5)])
    assert [view.sure for view in views[1:]] == [True, True, False, True, True]


@pytest.mark.parametrize("flecks", [range(11), [None] * 11], ids=["other skin", "plain skin"])
def test_frames_that_prove_nothing_leave_the_views_to_the_search(flecks):
    frames = [
        ball_view(one, flecks=seed) for one, seed in zip(rolled([30] * 10), flecks, strict=True)
    ]
    assert not any(isinstance(view, RolledView) for view in followed(frames))


def test_the_two_ends_of_a_turn_cannot_outvote_each_other():
    views = followed([ball_view(rotation) for rotation in rolled([30] * 10)])
    [component] = register_views([SphereModel.of(view) for view in views])
    assert component.sure[0].tolist() == [True] * 4 + [False] * 2


def test_views_too_far_apart_to_register_are_joined_and_a_spot_counts_once():
    rotations = rolled([25] * 10)
    frames = [ball_view(rotation, [spot(rotations[2], 60)]) for rotation in rotations]
    places = (0, 5, 10)
    views = [frames[place] for place in places]
    assert sum(bool(view.rotation) for view in measure_apple("", views).views) == 1
    apple = measure_apple("", follow_rolling(views, thumbnails(frames), places))
    assert all(view.rotation for view in apple.views)
    assert apple.surface_seen > 0.75
    assert [defect.area_mm2 for defect in apple.defects] == [pytest.approx(60, rel=0.25)]
