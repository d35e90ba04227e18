"""Give each fruit that has left the picture exactly one result, even if grading fails."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import compress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pomograde.core.apple import Apple
from pomograde.core.verdict import Graded, Verdict
from pomograde.line.frame_processor import FinishedTrack
from pomograde.line.outlets import Outlets
from pomograde.line.result import FruitResult, LineFault, SortedFruit
from pomograde.line.tracking.keyframes import covers_path
from pomograde.line.tracking.tracks import Track
from pomograde.line.workers import GradeTaskResult, GradingWorkers, PendingView, mostly_hidden
from pomograde.runtime.pool import WorkerCrashed
from pomograde.runtime.worker import cause_of

LeavingFruit = FinishedTrack[PendingView]

_CRASHED = "a grading process was killed, crashed or hung, and has been replaced"
_HALF = 0.5
_HARDLY_TURNED = np.cos(np.radians(45))


class _Problem(NamedTuple):
    fault: LineFault
    why: str


_OVERLAPPED = _Problem(LineFault.DOUBLED, "it lay partly on or under another fruit")
_INTERRUPTED = _Problem(LineFault.HALF_SEEN, "the frames broke off while it passed")
_GAP = _Problem(LineFault.HALF_SEEN, "it was seen on only part of its way")
_SLID = _Problem(LineFault.HALF_SEEN, "it slid through without turning")
_TOO_LITTLE = _Problem(LineFault.HALF_SEEN, "less of it was seen than min_surface_percent")
_BUSY = _Problem(LineFault.LATE, "the workers were too busy for its views")
_OVERDUE = _Problem(LineFault.LATE, "no verdict by the deadline")
_NO_APPLE = _Problem(LineFault.FAULTED, "a close look found no apple")
_FAILED = _Problem(LineFault.FAULTED, "grading failed")


class Sorter:
    """Call `start` and then `sort` for each fruit. Only `sort` waits, and up to the deadline."""

    def __init__(
        self, workers: GradingWorkers, lot: int, views: int, deadline_s: float | None
    ) -> None:
        self._workers, self._lot, self._views, self._deadline_s = workers, lot, views, deadline_s
        self._grading = WeakKeyDictionary[Track, Future[GradeTaskResult | None]]()

    def start(self, track: Track, views: Sequence[PendingView]) -> None:
        """Have a fruit graded that will get no more views. A second call does nothing.

        A fruit has its last view shortly before it leaves, so its verdict can be ready by then.
        """
        if track not in self._grading:
            self._grading[track] = self._workers.grade(views, track.frames, doubled=track.doubled)

    def sort(self, finished: LeavingFruit, sequence: int, outlets: Outlets) -> SortedFruit:
        """Wait for the verdict, and choose the outlet. A failure gives a result too."""
        name, pictures, sample, error = f"fruit-{sequence:06d}", None, None, None
        grading = self._grading.pop(finished.track)
        try:
            if done := grading.result(self._time_left_s(finished)):
                graded, pictures, sample = done
                graded = Graded(replace(graded.apple, fruit=name), graded.verdict)
                problem = self._passage_problem(finished)
            elif finished.views:
                graded, problem = self._ungraded(name, "may not be an apple"), _NO_APPLE
            else:
                graded = self._ungraded(name, "no view of it was graded")
                problem = self._passage_problem(finished)
        except TimeoutError:
            grading.cancel()
            graded, problem = self._ungraded(name, "not graded in time"), _OVERDUE
        except Exception as cause:
            error = _CRASHED if isinstance(cause, WorkerCrashed) else cause_of(cause)
            graded, problem = self._ungraded(name, error), _FAILED
        waited_s = time.monotonic() - finished.arrived
        apple, verdict = graded.apple, graded.verdict
        overdue = self._deadline_s is not None and waited_s > self._deadline_s
        problem = problem or _half_seen(apple, outlets) or (_OVERDUE if overdue else None)
        fault = problem.fault if problem else None
        outlet = None if problem else outlets.outlet(graded)
        if outlet is None:
            why = f"{fault}, as {problem.why}" if problem else "no other outlet takes it"
            reasons = (*verdict.reasons, f"Safe outlet: {why}")
            unsure = verdict.provisional or fault in (LineFault.DOUBLED, LineFault.HALF_SEEN)
            verdict = replace(verdict, reasons=reasons, provisional=unsure)
        result = FruitResult(
            lot=self._lot,
            sequence=sequence,
            fruit=name,
            outlet=outlets.safe_outlet if outlet is None else outlet,
            fault=fault,
            grade=verdict.grade,
            best_class=verdict.best_class,
            worst_class=verdict.worst_class,
            provisional=verdict.provisional,
            reasons=verdict.reasons,
            views=len(apple.views),
            surface_seen=apple.surface_seen,
            diameter_mm=apple.diameter_mm,
            red_fraction=apple.red_fraction,
            defect_fraction=apple.defect_fraction if apple.views else None,
            place=finished.place,
            latency_ms=round(1000 * waited_s, 1),
        )
        return SortedFruit(result, Graded(apple, verdict), pictures, error, sample)

    def _ungraded(self, name: str, why: str) -> Graded:
        apple = Apple(fruit=name, views=(), surface_seen=0, defect_fraction=0)
        return Graded(apple, Verdict.review([f"Review: {why}"], self._workers.standard.classes[0]))

    def _passage_problem(self, finished: LeavingFruit) -> _Problem | None:
        """What went wrong on the fruit's way through the picture. Its views must be done."""
        track, views = finished.track, [pending.result() for pending in finished.views]
        if track.doubled or mostly_hidden(views):
            return _OVERLAPPED
        if track.interrupted:
            return _INTERRUPTED
        places = list(compress(track.keyframe_centres, views))
        if not covers_path(places, track, finished.belt, self._views):
            return _BUSY if track.shed else _GAP
        return None

    def _time_left_s(self, finished: LeavingFruit) -> float | None:
        if self._deadline_s is None:
            return None
        return max(finished.left + self._deadline_s - time.monotonic(), 0)


def _half_seen(apple: Apple, outlets: Outlets) -> _Problem | None:
    """Whether the fruit is known to have slid through without turning, or showed too little.

    `surface_seen` cannot show that a fruit slid. It is also low for a smooth fruit that turned
    but whose views could not be registered.
    """
    if 100 * apple.surface_seen < outlets.min_surface_percent:
        return _TOO_LITTLE
    directions = np.array([view.rotation[6:] for view in apple.views if view.rotation])
    if apple.surface_seen >= _HALF or len(directions) < max(0.75 * len(apple.views), 2):
        return None
    return _SLID if (directions @ directions.T).min() > _HARDLY_TURNED else None
