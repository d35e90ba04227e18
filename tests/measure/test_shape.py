from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import draw, measure

from pomograde.core.view import Outline, Pose
from pomograde.measure.fourier import reconstruct
from pomograde.measure.shape import shape_features
from pomograde.segment.silhouette import threshold_outline
from pomograde.simulate.fruit import make_fruit
from pomograde.simulate.scene import Placed, render

ANGLES = np.linspace(0, 2 * np.pi, 360, endpoint=False)


def polar(radii):
    return np.column_stack([radii * np.cos(ANGLES), radii * np.sin(ANGLES)])


LUMPY = polar(100 + 6 * np.cos(2 * ANGLES + 1) + 5 * np.cos(3 * ANGLES) + 2 * np.sin(5 * ANGLES))


def test_an_ellipse_has_its_textbook_values():
    shape = shape_features(Outline(polar(np.ones(360)) * [40, 60]))
    perimeter = np.pi * (300 - np.sqrt(180 * 220))
    assert shape.circularity == pytest.approx(perimeter**2 / (4 * np.pi**2 * 2400), rel=1e-3)
    assert shape.rectangularity == pytest.approx(np.pi / 4, rel=1e-3)
    assert (shape.length_to_diameter, shape.eccentricity) == pytest.approx((1.5, 1.5), rel=1e-3)
    assert shape.phi1 == pytest.approx(5200 / (4 * np.pi * 2400), rel=1e-3)
    assert (shape.eta30, shape.eta03) == pytest.approx((0, 0), abs=1e-7)


def test_a_square_has_the_circularity_that_the_paper_states():
    shape = shape_features(Outline(np.array([(0.0, 0), (9, 0), (9, 9), (0, 9)])))
    assert (shape.circularity, shape.rectangularity) == pytest.approx((4 / np.pi, 1))


def test_moments_agree_with_scikit_image_on_the_pixels():
    points = LUMPY * 4 + 500
    central = measure.moments_central(draw.polygon2mask((1000, 1000), points).astype(float))
    eta = measure.moments_normalized(central)
    shape = shape_features(Outline(points))
    expected = eta[3, 0], eta[0, 3], *measure.moments_hu(eta)[:2]
    found = shape.eta30, shape.eta03, shape.phi1, shape.phi2
    assert found == pytest.approx(expected, rel=0.01, abs=2e-6)


@pytest.mark.parametrize("harmonic", [2, 3, 4, 9, 15])
def test_one_wave_gives_one_harmonic(harmonic):
    shape = shape_features(Outline(polar(50 + 2 * np.cos(harmonic * ANGLES + 0.4))))
    expected = np.zeros(15)
    expected[harmonic - 1] = 0.02
    assert shape.harmonics == pytest.approx(expected, abs=3e-4)


@given(st.floats(0, 2 * np.pi), st.floats(0.2, 30), st.floats(-5e3, 5e3), st.integers(0, 359))
def test_features_ignore_position_rotation_scale_and_start(angle, scale, shift, start):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = np.roll(LUMPY, start, axis=0) @ turn * scale + [shift, -shift / 2]
    pose = Pose((*(np.array([0, -1]) @ turn), 0))
    found, expected = (
        asdict(shape_features(Outline(moved), pose)),
        asdict(shape_features(Outline(LUMPY))),
    )
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, rel=1e-3, abs=1e-5), name


def test_asymmetry_is_the_part_that_a_mirror_changes():
    from_top = ANGLES + np.pi / 2
    even, odd = 50 + 4 * np.cos(2 * from_top) + 2 * np.cos(3 * from_top), 3 * np.sin(2 * from_top)
    assert shape_features(Outline(polar(even))).asymmetry == pytest.approx(0, abs=1e-6)
    assert shape_features(Outline(polar(even + odd))).asymmetry == pytest.approx(0.03, rel=0.02)


def test_more_harmonics_reconstruct_the_outline_better():
    errors = [np.abs(reconstruct(LUMPY, count, 360) - LUMPY).max() for count in (2, 4, 15)]
    assert errors[0] > errors[1] > 1.5
    assert errors[2] < 0.5


def test_the_published_silhouette_drops_the_stalk_and_keeps_the_body():
    scene = render([Placed(make_fruit(2, colour="yellow"))], background=(10, 10, 10))
    true, found = scene.sights[0].outline, threshold_outline(scene.rgb)
    stalk_top = np.flatnonzero(scene.instances.any(axis=1))[0]
    assert stalk_top < true.points_xy[:, 1].min() - 10
    assert found.points_xy[:, 1].min() == pytest.approx(true.points_xy[:, 1].min(), abs=3)
    assert found.diameter_px == pytest.approx(true.diameter_px, rel=0.015)
