import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from skimage.color import rgb2lab

from pomograde.imaging.colour import linear_to_rgb, rgb_to_lab, rgb_to_linear


@given(arrays(np.uint8, (5, 7, 3)))
def test_lab_is_that_of_scikit_image(rgb):
    np.testing.assert_allclose(rgb_to_lab(rgb), rgb2lab(rgb), atol=0.03)


def test_near_black_uses_the_linear_part():
    darks = np.indices((30, 30, 30), np.uint8).T
    np.testing.assert_allclose(rgb_to_lab(darks), rgb2lab(darks), atol=0.01)


@pytest.mark.parametrize(
    ("rgb", "lab"),
    [((255, 255, 255), (100, 0, 0)), ((0, 0, 0), (0, 0, 0)), ((0, 0, 255), (32.3, 79.2, -107.86))],
)
def test_known_colours(rgb, lab):
    np.testing.assert_allclose(rgb_to_lab(np.array(rgb, np.uint8)), lab, atol=0.02)


def test_floats_are_refused_rather_than_scaled_by_guess():
    with pytest.raises(ValueError, match="uint8"):
        rgb_to_lab(np.ones((2, 2, 3)))


def test_every_level_survives_linear_light():
    levels = np.arange(256, dtype=np.uint8)
    assert rgb_to_linear(levels)[128] == pytest.approx(0.21586, abs=1e-5)
    assert (linear_to_rgb(rgb_to_linear(levels)) == levels).all()
