"""The tracker on made-up sightings, whose true identity travels in the outline."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pomograde.core.view import Outline
from pomograde.line.tracking.detections import Detection
from pomograde.line.tracking.keyframes import covers_path, is_due, is_sharp
from pomograde.line.tracking.tracker import Tracker

LENGTH, WIDTH, RADIUS = 900, 560, 70


@dataclass
class Ball:
    number: int
    x: float
    y: float
    radius: float
    rgb: tuple
    speed: float = 1


def balls(count, lanes=1, pitch=190, first=-100, seed=0, same=False):
    rng = np.random.default_rng(seed)
    return [
        Ball(
            number,
            first - number // lanes * pitch,
            100 + number % lanes * 180,
            RADIUS if same else RADIUS * rng.uniform(0.88, 1),
            (180, 40, 40) if same else tuple(rng.uniform(30, 220, 3)),
        )
        for number in range(count)
    ]


def steady(fruit, step, start=0):
    return np.arange(start, LENGTH + 300 - min(ball.x for ball in fruit), step).tolist()


class Run:
    """Plays fruit past a tracker, with a detector that jitters and sees cut fruit too small."""

    def __init__(self, fruit, heading=1, miss=0.0, seed=0):
        self.fruit, self.heading, self.miss = fruit, heading, miss
        self.rng = np.random.default_rng(seed)
        self.size = (WIDTH, LENGTH) if heading.imag else (LENGTH, WIDTH)
        self.tracker = Tracker(self.size)
        self.closed, self.seen_as = [], {}

    def detections(self, travel):
        for ball in self.fruit:
            x = ball.x + travel * ball.speed
            if 0 < x < LENGTH and self.rng.random() >= self.miss:
                low, high = max(x - ball.radius, 0), min(x + ball.radius, LENGTH)
                centre = complex((low + high - LENGTH) / 2, ball.y - WIDTH / 2) * self.heading
                centre += complex(*self.size) / 2 + complex(*self.rng.normal(0, 4, 2))
                radius = (high - low + 2 * ball.radius) / 4 * self.rng.normal(1, 0.04)
                rgb = tuple(ball.rgb + self.rng.normal(0, 4, 3))
                yield Detection(
                    Outline(np.zeros((3, 2)), iterations=ball.number), centre, radius, rgb
                )

    def show(self, detections, frames=1, broken=False):
        leaving = self.tracker.update(list(detections), frames, broken=broken)
        for track in self.tracker.tracks:
            if track.closed and track not in leaving:
                continue
            if track.detection:
                self.seen_as.setdefault(track, set()).add(track.detection.outline.iterations)
            belt, step_px = self.tracker.belt, self.tracker.step_px(track)
            if track.whole_detection(belt) and is_due(track, belt, step_px, 6):
                track.keyframe_centres.append(track.centre)
        self.closed += leaving

    def play(self, travels):
        for travel in travels:
            self.show(self.detections(travel))
        return self

    def results(self):
        """The true number of each fruit handed on; no track may have mixed two fruit."""
        self.closed += self.tracker.finish()
        assert all(len(self.seen_as[track]) == 1 for track in self.closed)
        return sorted(min(self.seen_as[track]) for track in self.closed)

    def fully_seen(self):
        return [covers_path(t.keyframe_centres, t, self.tracker.belt, 6) for t in self.closed]


@given(
    lanes=st.integers(1, 3),
    pitch=st.integers(140, 1400),
    step=st.integers(12, 66),
    heading=st.sampled_from([1 + 0j, -1 + 0j, 1j, -1j]),
    miss=st.sampled_from([0, 0.1]),
    same=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_fruit_is_handed_on_once(lanes, pitch, step, heading, miss, same, seed):
    # Of two identical fruit that touch, nothing tells which one the detector missed.
    fruit = balls(6 * lanes, lanes, pitch, seed=seed, same=same and not miss)
    run = Run(fruit, heading, miss, seed).play(steady(fruit, step))
    assert len(run.closed) == len(fruit)
    assert run.results() == list(range(len(fruit)))
    assert not any(track.doubled for track in run.closed)
    assert run.tracker.belt.heading == heading


@pytest.mark.parametrize("step", [8, 25, 50, 100])
def test_six_views_are_spread_over_the_path(step):
    fruit = balls(8)
    run = Run(fruit).play(steady(fruit, step))
    for track in run.closed[1:]:
        gaps = np.diff([centre.real for centre in track.keyframe_centres])
        assert len(gaps) == 5
        assert gaps.sum() > LENGTH - 2.3 * RADIUS - 3 * step - 30
        assert gaps.max() - gaps.min() < 2 * step + 35
    assert all(run.fully_seen())


def test_views_are_a_whole_number_of_frames_apart_and_all_alike():
    fruit = balls(8)
    run = Run(fruit).play(steady(fruit, 60))
    for track in run.closed[1:]:
        assert (
            np.diff([centre.real / 60 for centre in track.keyframe_centres]).round().tolist()
            == [2] * 5
        )


def test_looks_tell_the_direction_when_fruit_move_over_half_a_pocket_a_frame():
    fruit = balls(30, lanes=2, first=800, pitch=160)
    run = Run(fruit).play(steady(fruit, 100))
    assert run.results() == list(range(30))
    assert run.tracker.belt.heading == 1


@given(
    pitch=st.sampled_from([140, 190, 500, 1500]),
    stop=st.integers(300, 1600),
    back=st.integers(0, 330),
    seed=st.integers(0, 99),
)
def test_a_belt_that_stops_and_runs_back_doubles_nothing(pitch, stop, back, seed):
    fruit = balls(7, pitch=pitch, seed=seed)
    there = [*range(0, stop, 40), *[stop] * 30, *range(stop, stop - back, -20)]
    run = Run(fruit, seed=seed).play(there + steady(fruit, 40, stop - back))
    assert run.results() == list(range(7))
    assert all(run.fully_seen())


def test_missing_the_first_of_identical_fruit_does_not_turn_the_belt_round():
    fruit = balls(12, lanes=2, pitch=150, seed=79, same=True)
    assert Run(fruit, miss=0.1, seed=79).play(steady(fruit, 25)).results() == list(range(12))


@pytest.mark.parametrize("seed", range(12))
def test_like_fruit_that_touch_keep_their_tracks_though_some_are_missed(seed):
    fruit = balls(16, lanes=2, pitch=142, first=660, seed=seed, same=True)
    assert Run(fruit, miss=0.1, seed=seed).play(steady(fruit, 50)).results() == list(range(16))


@pytest.mark.parametrize(
    ("lanes", "first", "step", "seed"),
    [(2, 660, 50, 60), (1, 660, 50, 9), (1, 660, 25, 53), (3, 660, 66, 5), (1, -100, 60, 19)],
)
def test_the_belt_is_not_taken_to_run_backwards_by_nearly_one_fruit(lanes, first, step, seed):
    fruit = balls(8 * lanes, lanes, pitch=142, first=first, seed=seed, same=True)
    run = Run(fruit, miss=0.1, seed=seed).play(steady(fruit, step))
    assert run.results() == list(range(len(fruit)))


@pytest.mark.parametrize(
    ("lanes", "step", "frame"), [(2, 50, 4), (2, 50, 5), (1, 50, 4), (1, 50, 5)]
)
def test_a_fruit_that_enters_does_not_take_the_track_of_the_first_if_that_is_missed(
    lanes, step, frame
):
    fruit = balls(5 * lanes, lanes, pitch=142, same=True)
    run = Run(fruit)
    for number, travel in enumerate(steady(fruit, step)):
        run.show(
            s for s in run.detections(travel) if number != frame or s.outline.iterations >= lanes
        )
    assert run.results() == list(range(len(fruit)))


@pytest.mark.parametrize("missed", [1, 2])
def test_the_first_fruit_keeps_its_track_if_it_is_missed_before_the_speed_is_known(missed):
    fruit = balls(6, pitch=190, first=45, same=True)
    run = Run(fruit)
    for frame, travel in enumerate(steady(fruit, 45)):
        run.show([] if 0 < frame <= missed else run.detections(travel))
    assert run.results() == list(range(6))


def test_a_belt_that_starts_backwards_slowly():
    fruit = balls(12, first=700)
    run = Run(fruit).play([*range(0, -260, -20), *steady(fruit, 40, -260)])
    assert run.results() == list(range(12))


@pytest.mark.parametrize("pitch", [140, 190, 500])
@pytest.mark.parametrize("back", [260, 810, 1400])
def test_a_belt_that_starts_backwards(pitch, back):
    fruit = balls(9, first=700, pitch=pitch)
    run = Run(fruit).play([*range(0, -back, -40), *steady(fruit, 50, -back)])
    assert run.results() == list(range(9))


def test_with_a_given_direction_no_fruit_is_handed_on_backwards():
    fruit = balls(9, first=700)
    run = Run(fruit)
    run.tracker = Tracker(run.size, "right")
    assert run.play(range(0, -1400, -40)).closed == []
    assert run.play(steady(fruit, 50, -1400)).results() == list(range(9))
    assert all(run.fully_seen())


def test_fruit_in_view_at_the_start_and_the_end_are_handed_on_as_half_seen():
    fruit = balls(12, first=870)
    run = Run(fruit).play(range(0, 1321, 40))
    assert run.results() == list(range(12))
    assert run.fully_seen() == [False] * 3 + [True] * 6 + [False] * 3


def test_fruit_on_a_belt_that_never_moves():
    run = Run(balls(4, first=750)).play([0] * 20)
    assert run.closed == []
    assert run.results() == [0, 1, 2, 3]


def test_lanes_at_different_speeds():
    fruit = balls(20, lanes=2)
    for ball in fruit[::2]:
        ball.speed = 1.5
    assert Run(fruit).play(steady(fruit, 36)).results() == list(range(20))


def test_overlapping_fruit_are_doubled():
    fruit = balls(5, pitch=300)
    fruit[2].x = fruit[1].x - 75
    run = Run(fruit).play(steady(fruit, 30))
    assert run.results() == list(range(5))
    assert [track.doubled for track in run.closed] == [False, True, True, False, False]


def test_false_sightings_and_a_fixture_are_no_fruit():
    fruit = balls(8)
    run = Run([*fruit, Ball(99, 420, 460, 60, (200, 30, 30), speed=0)])
    for frame, travel in enumerate(steady(fruit, 40)):
        flash = Detection(
            Outline(np.zeros((3, 2)), iterations=98), 300 + 9 * frame + 280j, 50, (9,) * 3
        )
        run.show([*run.detections(travel), *[flash] * (frame % 23 == 5)])
    assert run.results() == list(range(8))


def test_a_fruit_that_the_detector_loses_is_viewed_where_the_belt_carries_it():
    fruit = balls(9)
    run = Run(fruit)
    for travel in steady(fruit, 40):
        lost = [
            s for s in run.detections(travel) if s.outline.iterations != 4 or s.centre.real < 480
        ]
        run.show(lost)
    assert run.results() == list(range(9))
    assert [len(track.keyframe_centres) for track in run.closed] == [6] * 9


def test_dropped_frames_are_bridged():
    fruit = balls(24, lanes=2, same=True)
    run, travel = Run(fruit), 0
    for frames in [1] * 8 + [1, 3, 1, 1, 4, 2] * 6:
        travel += 40 * frames
        run.show(run.detections(travel), frames)
    assert run.results() == list(range(24))


@pytest.mark.parametrize("dark_frames", [1, 4, 9])
def test_dark_frames_are_bridged(dark_frames):
    fruit = balls(14)
    run = Run(fruit)
    for frame, travel in enumerate(steady(fruit, 40)):
        run.show([] if 30 <= frame < 30 + dark_frames else run.detections(travel))
    assert run.results() == list(range(14))


@pytest.mark.parametrize("moved", [0, 300, 190 * 6])
def test_after_a_break_fruit_are_recognised_or_handed_on(moved):
    fruit = balls(16)
    run = Run(fruit).play(range(0, 1201, 40))
    run.show(run.detections(1200 + moved), broken=True)
    run.play(steady(fruit, 40, 1240 + moved))
    counts = Counter(run.results())
    assert set(counts.values()) == {1}
    # Fruit 6 and 7 pass wholly within the longest break.
    assert set(range(16)) - set(counts) <= ({6, 7} if moved > LENGTH else set())
    assert any(track.interrupted for track in run.closed) == (moved < LENGTH)


def test_old_tracks_are_forgotten():
    fruit = balls(60)
    run = Run(fruit).play(range(0, 11000, 60))
    assert len(run.tracker.tracks) <= 2 * LENGTH / 190 + 2


def test_a_jolted_frame_is_passed_over_but_lasting_blur_is_not():
    [track] = Run(balls(1, first=300)).play([0]).tracker.tracks
    verdicts = [is_sharp(track, value) for value in (10, 11, 4, 10, 10, 4, 4, 4)]
    assert verdicts == [True, True, False, True, True, False, False, True]
