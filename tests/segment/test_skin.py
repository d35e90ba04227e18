from dataclasses import replace

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from pomograde.core.errors import PomogradeError
from pomograde.core.labels import FIRST_DEFECT, Label
from pomograde.core.photo import Photo
from pomograde.core.view import Flag, Outline, PoseKind
from pomograde.grader import Grader, Settings
from pomograde.imaging.decode import read_photo
from pomograde.reports.masks import label_mask
from pomograde.segment.model_file import SHIPPED
from pomograde.segment.skin import NetworkSegmenter
from pomograde.segment.stardist import RAY_XY
from pomograde.simulate.blemishes import Blemish
from pomograde.simulate.camera import facing
from pomograde.simulate.fruit import make_fruit
from pomograde.simulate.scene import Placed, render


@pytest.fixture(scope="module", params=SHIPPED)
def grader(request):
    return Grader(Settings(model=request.param))


def scene_of(*blemishes, colour="yellow", rotation=None, at_mm=(0, 0)):
    fruit = make_fruit(3, colour=colour, diameter_mm=74, blemishes=blemishes)
    return render([Placed(fruit, facing() if rotation is None else rotation, at_mm)])


@pytest.mark.parametrize("colour", ["green", "yellow", "striped", "red"])
@pytest.mark.parametrize(
    ("polar_deg", "pose"), [(0, PoseKind.STEM), (90, PoseKind.CHEEK), (180, PoseKind.CALYX)]
)
def test_a_sound_apple_has_its_pose_and_no_defect(grader, colour, polar_deg, pose):
    [view] = grader.views(scene_of(colour=colour, rotation=facing(polar_deg)).photo())
    assert view.pose.kind == pose
    assert not view.flags
    assert view.labels.max() < FIRST_DEFECT
    assert (view.labels[(len(view.labels) // 2,) * 2] == Label.CAVITY) == (pose != PoseKind.CHEEK)


@pytest.mark.parametrize("roll_deg", [0, 70, 200])
def test_a_cheek_has_its_axis(grader, roll_deg):
    scene = scene_of(colour="striped", rotation=facing(roll_deg=roll_deg))
    [view] = grader.views(scene.photo())
    assert np.dot(view.pose.axis_xyz, scene.sights[0].pose.axis_xyz) > np.cos(np.radians(15))


@pytest.mark.parametrize(("kind", "area_mm2"), [(Label.ROT, 2200), (Label.SCAB, 40)])
def test_finds_a_defect_and_its_kind(grader, kind, area_mm2):
    scene = scene_of(Blemish(kind, area_mm2, polar_deg=90, azimuth_deg=0))
    found, true = label_mask(grader.views(scene.photo())) == kind, scene.labels == kind
    assert (found & true).sum() / (found | true).sum() > 0.7


def test_a_two_millimetre_spot_is_found_and_is_not_rot():
    scene = scene_of(Blemish(Label.SCAB, np.pi, polar_deg=85, azimuth_deg=10))
    under = label_mask(Grader().views(scene.photo()))[scene.labels == Label.SCAB]
    assert under.max() > Label.ROT


@pytest.mark.xfail(strict=True, reason="the fast model takes it for a lenticel")
def test_the_fast_model_gives_a_two_millimetre_spot_even_odds():
    scene = scene_of(Blemish(Label.SCAB, np.pi, polar_deg=85, azimuth_deg=10))
    [mark] = Grader(Settings(model="fast")).views(scene.photo())[0].marks
    assert mark.kind != Label.ROT
    assert mark.confidence > 0.4


@pytest.mark.parametrize(
    ("flag", "spoil"),
    [
        (Flag.BLURRED, lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 5)),
        (Flag.TINY, lambda rgb: cv2.resize(rgb, (150, 112), interpolation=cv2.INTER_AREA)),
        (Flag.DARK, lambda rgb: rgb // 8),
        (Flag.CLIPPED, lambda rgb: np.ascontiguousarray(rgb[:, :375])),
    ],
)
def test_a_bad_photo_is_flagged_and_gets_review(grader, flag, spoil):
    [graded] = grader.grade(Photo.from_array(spoil(scene_of().rgb)))
    assert flag in graded.views[0].flags
    assert graded.verdict.grade == "review"


@pytest.mark.parametrize(("blurred", "flagged"), [(1, 1), (2, 3)])
def test_all_fruit_count_as_blurred_where_most_are(grader, blurred, flagged):
    sharp = scene_of().rgb
    tiles = [cv2.GaussianBlur(sharp, (0, 0), 5)] * blurred + [sharp] * (3 - blurred)
    views = grader.views(Photo.from_array(np.hstack(tiles)))
    assert [Flag.BLURRED in view.flags for view in views] == [n < flagged for n in range(3)]


@pytest.mark.parametrize(
    "frame", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 4), np.uint8), np.zeros((9, 9, 3))]
)
def test_an_array_of_another_kind_is_refused(frame):
    with pytest.raises(PomogradeError, match="uint8, not"):
        Photo.from_array(frame)


def test_a_path_in_place_of_a_photo_is_refused(grader):
    with pytest.raises(PomogradeError, match="read_photo"):
        grader.grade("apple.jpg")


def test_an_apple_that_is_found_twice_counts_once(grader):
    photo = scene_of().photo()
    [outline] = grader.detect(photo)
    again = replace(outline, points_xy=outline.points_xy + 0.1 * outline.diameter_px)
    assert all(grader.segment(photo, [again]))
    assert sorted(map(bool, grader.segment(photo, [outline, again]))) == [False, True]


def test_views_stay_aligned_with_their_outlines(grader):
    rgb = scene_of().rgb
    photo = Photo.from_array(np.hstack([rgb, np.full_like(rgb, rgb[0, 0])]))
    [outline] = grader.detect(photo)
    empty = replace(outline, points_xy=outline.points_xy + np.array([rgb.shape[1], 0]))
    assert list(map(bool, grader.segment(photo, [empty, outline, empty]))) == [False, True, False]


def test_an_apple_behind_another_is_flagged_as_hidden(grader):
    back, front = scene_of(), scene_of(colour="red", at_mm=(45, 0))
    rgb = np.where(front.instances[..., None] > 0, front.rgb, back.rgb)
    views = grader.views(replace(back.photo(), rgb=rgb))
    assert [Flag.HIDDEN in view.flags for view in views] == [True, False]


@pytest.mark.parametrize("name", ["phone/banana1-day1.jpg", "trays/card-alone.jpg"])
def test_real_things_that_are_not_apples(grader, data, name):
    assert grader.views(read_photo(data / name)) == []


@pytest.mark.parametrize(("second_radius_px", "is_apple"), [(60, False), (85, True)])
def test_a_scrap_does_not_become_an_apple_when_it_is_enlarged(second_radius_px, is_apple):
    """The network is sure of an apple, but at each look it outlines only the middle of the crop."""
    radii_px = iter([55, second_radius_px])

    def network(rgb):
        logits = np.zeros((len(Label), 96, 96), np.float32)
        inside = 2 * np.hypot(*(np.indices((96, 96)) - 47.5)) < next(radii_px)
        logits[list(Label).index(Label.SOUND)] = 20 * inside
        logits[list(Label).index(Label.BACKGROUND)] = 10
        return {"labels": logits, "axis": np.zeros(9), "apple": 9}

    segmenter = NetworkSegmenter("fast")
    segmenter.network = network
    photo = Photo.from_array(np.full((400, 400, 3), (200, 30, 30), np.uint8))
    assert (segmenter(photo, Outline(200 + 150 * RAY_XY)) is not None) == is_apple


def test_the_number_of_blas_threads_does_not_change_a_prediction(grader):
    scene = scene_of(Blemish(Label.ROT, 300, polar_deg=90, azimuth_deg=0))
    predictions = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            predictions.append(grader.segmenter.predict(scene.photo(), scene.sights[0].outline))
    one, two = predictions
    assert one.defect.max() > 0.5
    np.testing.assert_array_equal(one.defect, two.defect)
    np.testing.assert_array_equal(one.outline.points_xy, two.outline.points_xy)
