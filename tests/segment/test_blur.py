from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import ndimage

from pomograde import simulate
from pomograde.core.photo import Photo, Window
from pomograde.core.view import Flag, Outline, View
from pomograde.grader import Grader, Settings
from pomograde.imaging.decode import read_photo
from pomograde.segment.quality import photo_flags, quality_flags

BLURS = {Flag.BLURRED, Flag.SHAKEN}


@pytest.fixture(scope="module")
def scene():
    return simulate.render([simulate.Placed(simulate.make_fruit(3))])


def shake(rgb, length_px, angle_deg):
    """The mean of the pictures along a straight path."""
    step = np.array([np.sin(np.radians(angle_deg)), np.cos(np.radians(angle_deg)), 0])
    path = np.linspace(-length_px / 2, length_px / 2, 25)
    shifted = [ndimage.shift(rgb, at * step, order=0, mode="nearest") for at in path]
    return np.mean(shifted, axis=0).round().astype(np.uint8)


def spoilt(scene, spoil, size=192):
    [view] = scene.views(size)
    return replace(view, rgb=spoil(view.rgb))


@pytest.mark.parametrize("angle_deg", [0, 22, 45, 90, 112, 160])
def test_motion_in_any_direction_is_named(scene, angle_deg):
    assert quality_flags(spoilt(scene, lambda rgb: shake(rgb, 16, angle_deg))) == {Flag.SHAKEN}


@pytest.mark.parametrize("size", [128, 336])
def test_the_size_of_the_crop_does_not_matter(scene, size):
    assert not quality_flags(scene.views(size)[0])
    assert quality_flags(spoilt(scene, lambda rgb: shake(rgb, size / 12, 30), size)) == {
        Flag.SHAKEN
    }


def test_a_wrong_focus_is_not_called_motion(scene):
    view = spoilt(scene, lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 4))
    assert quality_flags(view) == {Flag.BLURRED}


@pytest.mark.parametrize("diameter_px", [66, 100, 400])
@pytest.mark.parametrize("skin", ["smooth", "striped", "lit from one side", "at the border"])
def test_a_sharp_fruit_is_not_flagged(diameter_px, skin):
    side = round(1.5 * diameter_px)
    middle = np.array([diameter_px * 0.49 if skin == "at the border" else side / 2, side / 2])
    y, x = (np.indices((side, side)) - middle[::-1, None, None]) / diameter_px
    light = {"striped": 1 + 0.15 * np.sin(50 * x), "lit from one side": 0.9 + x}.get(
        skin, 1 + 0 * x
    )
    cover = np.clip((0.5 - np.hypot(x, y)) * diameter_px + 0.5, 0, 1)[..., None]
    rgb = cover * light[..., None] * (150, 170, 60) + (1 - cover) * (200, 200, 205)
    photo, angles = Photo.from_array(rgb.astype(np.uint8)), np.linspace(0, 6.22, 96)
    outline = Outline(middle + diameter_px / 2 * np.column_stack([np.cos(angles), np.sin(angles)]))
    window = Window.around(outline.points_xy)
    labels = window.fill(outline.points_xy, 192)
    view = View("", photo.size_wh, outline, window, photo.crop(window, 192), labels)
    assert not quality_flags(view) & BLURS


def test_a_photo_has_one_cause_where_most_fruit_are_blurred(scene):
    [sharp] = scene.views()
    moved = spoilt(scene, lambda rgb: shake(rgb, 16, 0))
    soft = spoilt(scene, lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 4))
    assert photo_flags([sharp, soft, moved, moved]) == [{Flag.SHAKEN}] * 4
    assert photo_flags([sharp, sharp, moved]) == [set(), set(), {Flag.SHAKEN}]


def test_no_apple_of_a_shaken_photo_passes(data):
    graded = Grader(Settings(model="fast")).grade(read_photo(data / "faults" / "shaken.jpg"))
    assert [Flag.SHAKEN in one.views[0].flags for one in graded] == [True] * 6
    assert {one.verdict.grade for one in graded} <= {"review", "reject"}
