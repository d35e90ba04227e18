"""Fruit and lesions over time, from the true masks of rendered apples."""

import io
from dataclasses import replace
from functools import cache
from math import pi

import cv2
import numpy as np
import pytest

from pomograde import simulate
from pomograde.batch.stored_views import pack_views, unpack_views
from pomograde.core.labels import Label
from pomograde.core.photo import Window
from pomograde.core.view import Mark, Outline
from pomograde.trial import alignment
from pomograde.trial.checkpoint import dump_state, load_state
from pomograde.trial.identity import TrayIdentity
from pomograde.trial.lesions import LesionTracker

CAMERA = simulate.Camera((240, 240), 2000, 800)
CELLS = [complex(x, y) for y in (-230, 0, 230) for x in (-345, -115, 115, 345)]


def view_of(fruit, rotation):
    [view] = simulate.render([simulate.Placed(fruit, rotation)], CAMERA).views()
    return view


@cache
def apple(seed):
    return view_of(simulate.make_fruit(seed, diameter_mm=68 + seed % 9), simulate.facing(90, 0))


def at(view, place):
    window, x, y = view.window, 600 + place.real, 450 + place.imag
    outline = Outline(view.outline.points_xy + np.array([x - window.centre_x, y - window.centre_y]))
    return replace(view, photo_wh=(1200, 900), outline=outline, window=Window(x, y, window.side_px))


def tray(seeds, way=1):
    """None leaves a cell empty."""
    pairs = zip(seeds, CELLS, strict=True)
    return [at(apple(seed), way * cell) for seed, cell in pairs if seed is not None]


@pytest.fixture
def identity():
    identity = TrayIdentity()
    identity.add(tray(range(12)))
    return identity


@pytest.mark.parametrize("way", [1, -1, 1j])
@pytest.mark.parametrize("left", [range(1, 12), [1, 2, 3, 5, 6, 7, 9, 10, 11], [2, 7], [5]])
def test_names_outlast_removals_and_turns(identity, left, way):
    found = identity.add(tray([n if n in left else None for n in range(12)], way))
    assert (found.fruit, found.in_doubt) == (list(left), set())
    assert identity.cells()[5] == (2, 2)
    if len(left) > 1:
        assert np.exp(1j * found.turn_rad) == pytest.approx(way)


def test_fruit_that_changed_places_or_came_back_keeps_its_name(identity):
    identity.add(tray([None, *range(1, 12)]))
    order = [0, 7, 2, 3, 4, 5, 6, 1, 8, 9, 10, 11]
    assert identity.add(tray(order)).fruit == order


def test_a_fruit_that_rots_all_over_keeps_its_name(identity):
    views = tray(range(12))
    rgb = np.full_like(views[3].rgb, (70, 40, 25))
    views[3] = replace(views[3], rgb=rgb, labels=np.minimum(views[3].labels, 1) * np.uint8(10))
    assert identity.add(views).fruit == list(range(12))


def test_a_tray_of_like_fruit_may_have_been_turned_so_none_is_named():
    identity = TrayIdentity()
    identity.add(tray([1] * 12))
    found = identity.add(tray([None] + [1] * 11))
    assert set(found.fruit) == {None}
    assert {0, 11} <= found.in_doubt


def test_the_photo_of_another_tray_is_not_matched_and_does_no_harm(identity):
    assert set(identity.add(tray(range(20, 32))).fruit) == {None}
    assert identity.add(tray(range(12), -1)).fruit == list(range(12))


def rotting(diameters_mm, spin_deg=0, azimuth_deg=0, places=(-20, 20, 180)):
    """As a segmenter gives it: lesions that touch are one mark."""
    rots = [
        simulate.Blemish(Label.ROT, pi * (mm / 2) ** 2, polar_deg=80, azimuth_deg=azimuth)
        for mm, azimuth in zip(diameters_mm, places, strict=False)
        if mm
    ]
    fruit = simulate.make_fruit(3, colour="striped", diameter_mm=76, blemishes=rots)
    view = view_of(fruit, simulate.turn((0, 0, 1), spin_deg) @ simulate.facing(90, azimuth_deg))
    count, numbers = cv2.connectedComponents(np.uint8(view.labels == Label.ROT))
    marks = tuple(Mark(Label.ROT, np.nonzero(numbers == n), 1.0) for n in range(1, count))
    return unpack_views(pack_views([replace(view, marks=marks)]))[0]


def diameters(sightings):
    return {one.lesion: 2 * (one.area_mm2 / pi) ** 0.5 for one in sightings}


@pytest.mark.parametrize("moves", [[(0, 0)] * 4, [(0, 0), (170, 8), (60, -10), (250, 5)]])
def test_lesions_keep_their_numbers_and_stay_apart_when_they_touch(moves):
    tracker, sizes = LesionTracker(), [(0, 14), (6, 22), (12, 30), (18, 38)]
    days = [tracker.add(n, [rotting(sizes[n], *moves[n])], 0) for n in range(4)]
    assert diameters(days[0]) == pytest.approx({1: 14}, abs=1)
    assert diameters(days[1]) == pytest.approx({1: 22, 2: 6}, abs=1.5)
    assert diameters(days[3]) == pytest.approx({1: 38, 2: 18}, abs=2.5)
    assert [one.touches for one in days[1] + days[3]] == [(), (), (2,), (1,)]


@pytest.mark.parametrize(("spin_deg", "azimuth_deg", "lesion"), [(180, -35, 1), (0, 35, 2)])
def test_a_mark_across_the_fruit_is_the_same_only_if_the_fruit_was_spun(
    monkeypatch, spin_deg, azimuth_deg, lesion
):
    monkeypatch.setattr(alignment, "_by_skin", lambda patches, spheres: None)

    def marked(azimuth, spin):
        rot = simulate.Blemish(Label.ROT, 150, polar_deg=90, azimuth_deg=azimuth)
        rotation = simulate.turn((0, 0, 1), spin) @ simulate.facing(90, 0)
        view = view_of(simulate.make_fruit(3, blemishes=[rot]), rotation)
        mark = Mark(Label.ROT, np.nonzero(view.labels == Label.ROT), 1.0)
        return replace(view, marks=(mark,))

    tracker = LesionTracker()
    tracker.add(0, [marked(-35, 0)], 0)
    [found] = tracker.add(1, [marked(azimuth_deg, spin_deg)], 0)
    assert found.lesion == lesion


def restored(state):
    return load_state(dump_state(state, lambda view: None), None)


def test_trackers_go_on_from_a_checkpoint_as_if_they_had_not_stopped(identity):
    tracker, stopped = LesionTracker(), LesionTracker()
    for day, (sizes, spin_deg) in enumerate([((0, 14), 0), ((6, 22), 170), ((18, 38), 60)]):
        views, stopped = [rotting(sizes, spin_deg)], restored(stopped)
        assert stopped.add(day, views, 0) == tracker.add(day, views, 0)
    identity.add(tray([None, *range(1, 12)]))
    order, stopped = [0, 7, 2, 3, 4, 5, 6, 1, 8, 9, 10, 11], restored(identity)
    assert stopped.add(tray(order, -1)).fruit == order
    assert stopped.cells() == identity.cells()


def test_a_checkpoint_builds_no_class_of_another_package():
    tree = b'["object", "subprocess", "Popen", ["dict"]]'
    np.savez(file := io.BytesIO(), tree=np.frombuffer(tree, np.uint8))
    with pytest.raises(TypeError, match=r"cannot hold a subprocess\.Popen"):
        load_state(file.getvalue(), None)


def test_a_speck_takes_no_share_of_the_rot_that_overruns_it():
    tracker = LesionTracker()
    for day, size in enumerate((12, 24, 36, 48, 60)):
        found = diameters(tracker.add(day, [rotting((4, size), places=(-25, 10))], 0))
    assert sorted(found.values()) == pytest.approx([4, 60], abs=4)


def test_each_lesion_counts_once_when_a_fruit_is_shown_from_several_sides():
    tracker = LesionTracker()
    for day, size in enumerate((10, 16)):
        views = [rotting((size, 0, size + 8), 0, azimuth) for azimuth in (0, -30, 180)]
        found = diameters(tracker.add(day, views, 0))
        assert found == pytest.approx({1: size, 2: size + 8}, abs=1.5)
