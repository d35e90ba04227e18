"""A live line in simulated time: real tracking and admission, and workers that only take time."""

import heapq
from collections import deque
from concurrent.futures import Future
from itertools import count

import numpy as np
import pytest

from pomograde.core.view import Outline
from pomograde.line.admission import Admission
from pomograde.line.frame_processor import FrameProcessor
from pomograde.line.futures import Continuation
from pomograde.line.io.frames import Frame

LANES, VIEWS, DEADLINE_S = 3, 6, 0.5
PITCH_PX, STEP_PX = 60, 20
BELT = np.zeros((LANES * PITCH_PX, 5 * PITCH_PX, 3), np.uint8)
CIRCLE_XY = 24 * np.array([[np.cos(a), np.sin(a)] for a in np.arange(16) * np.pi / 8])
FAST, SLOW = (0.006, 0.024), (0.02, 0.08)
"""The seconds for one view, and for grading a fruit, on two computers."""


class SimulatedPool:
    size = 2

    def __init__(self):
        self.now = self.busy_s = 0
        self.waiting, self.running, self.order = deque(), [], count()
        self.rng = np.random.default_rng(0)

    def submit(self, seconds):
        self.waiting.append((task := Future(), seconds * self.rng.uniform(0.7, 1.3)))
        self.start_tasks()
        return task

    def start_tasks(self):
        while self.waiting and len(self.running) < self.size:
            task, seconds = self.waiting.popleft()
            heapq.heappush(self.running, (self.now + seconds, next(self.order), seconds, task))

    def run_until(self, end):
        while self.running and self.running[0][0] <= end:
            self.now, _, seconds, task = heapq.heappop(self.running)
            self.busy_s += seconds
            self.start_tasks()
            task.set_result(self.now)
        self.now = end


def outcomes(costs_s, load, rows=60, slowness=lambda row: 1):
    """What becomes of each fruit, at `load` times the rate that the workers can hold."""
    (view_s, grade_s), pool = costs_s, SimulatedPool()
    row_s = LANES * (VIEWS * view_s + grade_s) / pool.size / load
    admission, verdicts, left = Admission(pool, VIEWS, DEADLINE_S, lambda: pool.now), {}, []

    def submit(seconds, views):
        admission.add(task := pool.submit(seconds * slowness(pool.now / row_s)), views)
        return task

    def segment(_, outlines):
        return [submit(view_s * len(outlines), len(outlines))] * len(outlines)

    def detect(photo, *_):
        xs = int(photo.name.split("#")[1]) * STEP_PX - PITCH_PX * np.arange(rows)
        ys = PITCH_PX * (np.arange(LANES) + 0.5)
        return [Outline(CIRCLE_XY + np.array([x, y])) for x in xs if 0 < x < 300 for y in ys]

    processor = FrameProcessor(detect, segment, "belt", VIEWS, admits=admission.admits)
    for number in range((rows + 6) * PITCH_PX // STEP_PX):
        pool.run_until(number * row_s * STEP_PX / PITCH_PX)
        left += processor.process(Frame(BELT, number, pool.now, pool.now))
        for track, views in processor.complete.items():
            verdicts[track] = Continuation(views, lambda: submit(grade_s, 0)).outcome
    pool.run_until(np.inf)
    assert len(left) == rows * LANES
    assert {(len(one.views), one.track.shed) for one in left} <= {(VIEWS, False), (0, True)}
    return [
        "shed"
        if one.track.shed
        else "late"
        if verdicts[one.track].result() > one.left + DEADLINE_S
        else "sorted"
        for one in left
    ]


@pytest.mark.parametrize("costs_s", [FAST, SLOW])
def test_nothing_is_shed_under_capacity(costs_s):
    assert set(outcomes(costs_s, 0.93)) == {"sorted"}


@pytest.mark.parametrize(("costs_s", "load"), [(FAST, 1.5), (SLOW, 1.5), (SLOW, 3)])
def test_an_overloaded_line_sorts_about_as_many_fruit_as_it_can_hold(costs_s, load):
    settled = outcomes(costs_s, load)[-90:]
    assert "late" not in settled
    assert 0.85 < load * settled.count("sorted") / len(settled) < 1.05


def test_shedding_ends_when_the_computer_is_fast_again():
    fruit = outcomes(SLOW, 0.6, rows=90, slowness=lambda row: 3 if 10 < row < 25 else 1)
    assert "shed" in fruit[:90]
    assert set(fruit[-120:]) == {"sorted"}


def test_no_work_piles_up_behind_workers_that_hang():
    fruit = outcomes(FAST, 0.5, rows=40, slowness=lambda _: 1000)
    assert set(fruit[4 * LANES :]) == {"shed"}
