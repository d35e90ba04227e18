import numpy as np
import pytest

from pomograde.core.labels import DEFECTS, Label
from pomograde.simulate.blemishes import Blemish
from pomograde.simulate.camera import Camera, facing
from pomograde.simulate.form import ROWS, Form, random_form
from pomograde.simulate.fruit import make_fruit
from pomograde.simulate.scene import Placed, render
from pomograde.simulate.sight import Sight

SPHERE = Form(np.full((ROWS, 2 * ROWS), 35, np.float32))


def test_a_sphere_has_its_textbook_truth():
    truth = SPHERE.diameter_mm, SPHERE.surface_mm2, SPHERE.volume_ml, SPHERE.asymmetry
    assert truth == pytest.approx((70, 4 * np.pi * 35**2, np.pi * 7**3 / 6, 0), rel=2e-3, abs=1e-6)


@pytest.mark.parametrize("distance_mm", [200, 900])
def test_a_sphere_fills_its_tangent_cone(distance_mm):
    sight = Sight.resting(SPHERE, Camera(focal_px=800, distance_mm=distance_mm), facing(40, 10))
    expected_px = 2 * 800 * np.tan(np.arcsin(35 / (distance_mm - 35)))
    assert sight.outline.diameter_px == pytest.approx(expected_px, rel=2e-3)


def test_a_seed_gives_one_picture():
    first, again, other = (render([Placed(make_fruit(seed))]).rgb for seed in (4, 4, 5))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("kind", [*DEFECTS, Label.COVERED])
def test_a_defect_that_faces_the_camera_shows_its_stated_area(kind):
    fruit = make_fruit(1, blemishes=[Blemish(kind, 90, polar_deg=85, azimuth_deg=0)])
    scene = render([Placed(fruit, facing(85))], Camera((400, 400), 20000, 5000))
    px_per_mm = 20000 / (5000 - fruit.form.diameter_mm)
    assert fruit.blemishes[0].area_mm2 == pytest.approx(90, rel=0.05)
    assert (scene.labels == kind).sum() / px_per_mm**2 == pytest.approx(90, rel=0.1)


def test_proportions_are_those_of_real_cultivars(data):
    table = np.genfromtxt(data / "cultivar-shapes.csv", delimiter=",", names=True)
    low, high = np.nanpercentile(table["length"] / table["width"], [25, 75])
    forms = [random_form(np.random.default_rng(seed)) for seed in range(40)]
    assert low < np.median([form.height_mm / form.diameter_mm for form in forms]) < high
