import cv2
import numpy as np
import pytest

from pomograde.core.photo import Photo
from pomograde.core.view import Outline
from pomograde.imaging.decode import read_photo
from pomograde.imaging.mat import draw_mat
from pomograde.segment.detector import StarDistDetector, reading_order
from pomograde.segment.stardist import RAY_XY
from pomograde.simulate.camera import Camera, random_rotation
from pomograde.simulate.fruit import make_fruit
from pomograde.simulate.scene import Placed, render


@pytest.fixture(scope="module")
def detector():
    return StarDistDetector()


@pytest.fixture(scope="module")
def fruit():
    return [make_fruit(seed, diameter_mm=72) for seed in range(5)]


@pytest.mark.parametrize(
    ("columns", "rows", "pitch_mm", "background"),
    [
        (1, 1, 80, (10, 10, 10)),
        (2, 1, 72, (245, 245, 245)),
        (4, 3, 85, (40, 80, 190)),
        (10, 6, 74, (90, 60, 140)),
    ],
)
def test_finds_each_rendered_apple_in_reading_order(
    detector, fruit, columns, rows, pitch_mm, background
):
    rng = np.random.default_rng(columns)
    cells = np.array([(x, y) for y in range(rows) for x in range(columns)])
    places = (cells - cells.mean(axis=0)) * pitch_mm
    placed = [Placed(fruit[i % 5], random_rotation(rng), tuple(at)) for i, at in enumerate(places)]
    camera = Camera((1000, 800), 1000 * 1000 / ((columns + 0.6) * pitch_mm), 1000)
    scene = render(placed, camera, background=background)

    found = detector(scene.photo())

    assert len(found) == len(placed)
    for outline, sight in zip(found, scene.sights, strict=True):
        true = sight.outline
        offset = outline.points_xy.mean(axis=0) - true.points_xy.mean(axis=0)
        assert np.hypot(*offset) < 0.08 * true.diameter_px
        assert outline.diameter_px == pytest.approx(true.diameter_px, rel=0.08)


@pytest.fixture(scope="module")
def cutouts():
    """Pale and red apples, each 80 px wide in a square of 96, and their masks."""
    camera = Camera((96, 96), 1110, 1000)
    scenes = (
        render([Placed(make_fruit(seed, colour=colour, diameter_mm=72))], camera)
        for seed, colour in enumerate(["yellow", "green", "striped", "yellow", "red"])
    )
    return [(scene.rgb, (scene.instances > 0).view(np.uint8)) for scene in scenes]


@pytest.mark.parametrize(
    ("size_wh", "columns", "rows", "background"),
    [
        ((4400, 500), 36, 3, (40, 80, 190)),
        ((10000, 200), 100, 1, (235, 235, 235)),
        ((3200, 2400), 12, 9, (150, 150, 150)),
        ((2400, 1800), 5, 2, (20, 20, 20)),
    ],
)
def test_small_apples_in_a_panorama_or_a_large_photo_are_each_found_once(
    detector, cutouts, size_wh, columns, rows, background
):
    rgb = np.full((*size_wh[::-1], 3), background, np.uint8)
    corners = np.array([(x, y) for y in range(rows) for x in range(columns)]) * 96 + 50
    for number, (x, y) in enumerate(corners):
        cv2.copyTo(*cutouts[number % 5], rgb[y : y + 96, x : x + 96])

    found = detector(Photo.from_array(rgb))

    centres = [outline.points_xy.mean(axis=0) for outline in found]
    np.testing.assert_allclose(centres, corners + 47.5, atol=8)
    np.testing.assert_allclose([outline.diameter_px for outline in found], 80, rtol=0.15)


def test_a_dark_backdrop_does_not_wash_out_small_fruit(cutouts):
    rgb = np.full((1200, 1600, 3), 20, np.uint8)
    cv2.copyTo(*cutouts[0], rgb[500:596, 700:796])
    detector, seen = StarDistDetector(), []
    network = detector.network
    detector.network = lambda picture: seen.append(picture) or network(picture)

    assert len(detector(Photo.from_array(rgb))) == 1
    last = max(seen, key=np.size)
    assert (last[..., 1] == 255).sum() < 0.1 * (last[..., 1] > 100).sum()


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (480, 640)])
@pytest.mark.parametrize("rgb", [(0, 0, 0), (255, 255, 255), (40, 80, 190), (200, 30, 30)])
def test_an_empty_picture_holds_no_apple(detector, size, rgb):
    assert detector(Photo.from_array(np.full((*size, 3), rgb, np.uint8))) == []


def test_the_bare_mat_holds_no_apple(detector):
    assert detector(Photo.from_array(np.asarray(draw_mat().convert("RGB")))) == []


def test_a_real_tray_has_eighteen(detector, data):
    assert len(detector(read_photo(data / "trays/red-18-with-card.jpg"))) == 18


@pytest.mark.parametrize("slant_deg", [-12, 0, 12])
def test_rows_stay_whole_at_a_slant_and_in_any_input_order(slant_deg):
    centres = np.array([x + 1j * y for y in range(4) for x in range(8)]) * 110
    centres *= np.exp(1j * np.radians(slant_deg))
    outlines = [Outline(50 * RAY_XY + [c.real, c.imag]) for c in centres]
    shuffled = [outlines[i] for i in np.random.default_rng(0).permutation(len(outlines))]
    assert reading_order(shuffled) == outlines
