import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pomograde.core.photo import Photo
from pomograde.core.view import Outline
from pomograde.segment.kass import CONVERGED, ITERATION_LIMIT, Weights, snake
from pomograde.segment.snake import NO_EDGE, refine_outline

CENTRE, RADIUS = (150.3, 140.6), 100
GREEN, WHITE, BLACK = (130, 170, 60), (225, 225, 220), (18, 16, 15)
Y, X = np.mgrid[:300, :320]


def circle(radius, centre=CENTRE, points=32):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def disc(radius=RADIUS, centre=CENTRE, softness=1):
    return np.clip((radius - np.hypot(X - centre[0], Y - centre[1])) / softness + 0.5, 0, 1)


def photo(background, *layers):
    rgb = np.full((*X.shape, 3), background, float)
    for cover, colour in layers:
        rgb += cover[..., None] * (np.array(colour) - rgb)
    rgb += np.random.default_rng(0).normal(0, 2, rgb.shape)
    return Photo.from_array(rgb.clip(0, 255).astype(np.uint8))


def radii(outline, centre=CENTRE):
    return np.hypot(*(outline.points_xy - centre).T)


@pytest.mark.parametrize("start", [circle(112), circle(88), circle(110)[::-1]])
def test_the_edge_term_finds_a_disc_to_a_fraction_of_a_pixel(start):
    outline = snake(cv2.GaussianBlur(disc(), (0, 0), 1.5), start)
    assert outline.stop == CONVERGED
    assert np.abs(radii(outline) - RADIUS).max() < 0.3
    assert cv2.contourArea(outline.points_xy.astype(np.float32), oriented=True) > 0


@pytest.mark.parametrize(("line", "radius"), [(10, 94), (-10, 106)])
def test_the_line_term_picks_the_dark_or_the_light_line(line, radius):
    distance = np.hypot(X - CENTRE[0], Y - CENTRE[1])
    image = np.exp(-((distance - 106) ** 2) / 8) - np.exp(-((distance - 94) ** 2) / 8)
    outline = snake(image, circle(100), Weights(edge=0, line=line))
    assert radii(outline) == pytest.approx(radius, abs=0.3)


def test_the_termination_term_finds_the_ends_of_lines():
    angle = np.arctan2(Y - CENTRE[1], X - CENTRE[0])
    spokes = disc(softness=3) * (1 + np.cos(24 * angle))
    before = snake(spokes, circle(107), Weights(edge=0, tension=0), max_iterations=30)
    after = snake(spokes, circle(107), Weights(edge=0, tension=0, termination=60, stiffness=20))
    assert radii(before).mean() == pytest.approx(107, abs=1)
    assert radii(after).mean() == pytest.approx(100, abs=2)


def test_tension_shrinks_the_curve_and_springs_hold_it():
    flat, start = np.zeros(X.shape), circle(100, points=128)
    free = snake(flat, start, Weights(tension=0.5), max_iterations=60)
    held = snake(flat, start, Weights(tension=0.5, spring=30), max_iterations=60)
    assert (free.stop, free.iterations) == (ITERATION_LIMIT, 60)
    assert radii(free).max() < 90
    assert held.stop == CONVERGED
    assert radii(held).min() > 99


def test_stiffness_irons_out_ripples():
    ripples = disc(RADIUS + 3 * np.cos(14 * np.arctan2(Y - CENTRE[1], X - CENTRE[0])), softness=3)
    limp, stiff = (snake(ripples, circle(100), Weights(stiffness=beta)) for beta in (0.01, 100))
    assert np.ptp(radii(limp)) > 5
    assert np.ptp(radii(stiff)) < 1


def test_external_energy_moves_the_curve_where_the_picture_is_flat():
    def valley(places_xy):
        return (np.linalg.norm(places_xy - CENTRE, axis=-1) - 60) ** 2 / 20

    outline = snake(np.zeros(X.shape), circle(100), external=valley)
    assert radii(outline) == pytest.approx(60, abs=0.3)


@given(st.floats(-0.06, 0.06), st.floats(-4, 4), st.sampled_from([WHITE, BLACK, (40, 60, 140)]))
def test_a_rough_start_ends_on_the_edge(error, shift, background):
    start = Outline(circle(RADIUS * (1 + error), np.add(CENTRE, (shift, 0))))
    outline = refine_outline(photo(background, (disc(), GREEN)), start)
    assert outline.stop == CONVERGED
    assert np.abs(radii(outline) - RADIUS).max() < 0.7


STALK = ((np.abs(X - 150) < 4) & (Y < 60)).astype(float)
HAZARDS = {
    "shadow": (WHITE, (disc(RADIUS, (156, 146), 3), (110, 110, 108)), (disc(), GREEN)),
    "dark lesion on black": (BLACK, (disc(), GREEN), (disc() * disc(45, (240, 140)), BLACK)),
    "lesion along the rim": (WHITE, (disc(), GREEN), (disc() * disc(75, (168, 140)), (70, 35, 20))),
    "stalk": (WHITE, (STALK, (80, 50, 30)), (disc(), GREEN)),
    "touching neighbour": (BLACK, (disc(RADIUS, (348, 140)), GREEN), (disc(), GREEN)),
}


@pytest.mark.parametrize("hazard", HAZARDS)
@pytest.mark.parametrize("start_radius", [96, 104])
def test_it_holds_the_edge(hazard, start_radius):
    outline = refine_outline(photo(*HAZARDS[hazard]), Outline(circle(start_radius)))
    errors = np.abs(radii(outline) - RADIUS)
    assert errors.max() < 3
    assert errors.mean() < 0.6


def test_fruit_cut_by_the_border_ends_at_the_border():
    centre = (60, 140)
    start = np.maximum(circle(105, centre), 0)
    outline = refine_outline(photo(WHITE, (disc(centre=centre), GREEN)), Outline(start))
    assert outline.points_xy.min() >= -0.5
    assert outline.area_px2 == pytest.approx(disc(centre=centre).sum(), rel=0.015)


def test_a_photo_decoded_small_gives_full_size_coordinates():
    small = photo(WHITE, (disc(), GREEN))
    centre = (np.array(CENTRE) + 0.5) * 4 - 0.5
    outline = refine_outline(Photo(small.rgb, (1280, 1200)), Outline(circle(420, centre)))
    assert outline.points_xy.mean(axis=0) == pytest.approx(centre, abs=0.5)
    assert radii(outline, centre).mean() == pytest.approx(400, abs=1.2)


def test_without_an_edge_it_stays_and_says_so():
    outline = refine_outline(photo(WHITE), Outline(circle(RADIUS, points=96)))
    assert outline.stop == NO_EDGE
    assert radii(outline) == pytest.approx(RADIUS)
