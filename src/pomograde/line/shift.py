"""A line at work: frames to the watcher, fruit to the courier, and an eye on everything."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from threading import Event
from typing import NamedTuple

from pomograde.grader import Grader
from pomograde.line.alarms import Alarm, Alarms, Cause
from pomograde.line.courier import Courier
from pomograde.line.frames import Frame, Source
from pomograde.line.ledger import Ledger
from pomograde.line.light import LightWatch
from pomograde.line.options import LineOptions
from pomograde.line.outlets import OutletFile
from pomograde.line.receivers import Addresses, Receivers
from pomograde.line.result import Fault, Result
from pomograde.line.sorter import Sorted, Sorter
from pomograde.line.sources import VideoFile
from pomograde.line.status import Counts, Status
from pomograde.line.video import Annotator
from pomograde.line.watcher import Passage, Watcher
from pomograde.line.workers import started_workers

CAMERA_SILENCE_S = 2.0
LINGER_S = 5.0
"""At the end, how long the receivers may confirm nothing before they are given up."""
_TICK_S = 0.1


class Plan(NamedTuple):
    """What a line was given, once checked."""

    source: Source
    grader: Grader
    options: LineOptions
    outlets: OutletFile
    addresses: Addresses
    on_result: Callable[[Result], None]
    on_alarm: Callable[[Alarm], None]
    on_status: Callable[[Status], None]


class Shift:
    """One run. Its processes, threads and servers end with `stack`."""

    def __init__(self, plan: Plan, ledger: Ledger, stack: ExitStack) -> None:
        source, grader, options = plan.source, plan.grader, plan.options
        self._plan, self._ledger = plan, ledger
        workers = stack.enter_context(started_workers(grader, options))
        # A recording waits for the workers. A live line is held up only by a disk that hangs.
        self._most_under_way = 1000 if source.live else 4 * workers.size
        self._watcher = Watcher(grader, workers, source, options)
        self._annotator = None
        if options.video:
            annotator = Annotator(ledger.video_path(), live=source.live)
            self._annotator = stack.enter_context(closing(annotator))
        deadline_s = options.deadline_ms / 1000 if source.live else None
        sorter = Sorter(workers, ledger.lot.id, options.views, deadline_s)
        self._courier = courier = Courier(sorter, ledger, plan.outlets, self._delivered)
        stack.enter_context(courier)
        self._alarms = Alarms(lambda alarm: courier.write(self._announce, alarm))
        self._light = LightWatch(ledger.light, lambda rgb: courier.write(ledger.note_light, rgb))
        grades = tuple(grader.standard.titles)
        self._receivers = Receivers(plan.addresses, grades, ledger, courier, self._alarms, stack)
        self._counts = Counts(grades)
        self._frames = self._errors = 0
        self._tick_due = 0.0

    def work(self, stopping: Event) -> None:
        """Sort until the source ends or `stopping` is set, and deliver all that can be."""
        try:
            self._watch(stopping)
        finally:
            self._courier.send(self._watcher.finish())
        while not self._courier.check(0, _TICK_S):
            self._tick()
        self._linger()

    def account(self) -> tuple[Status, tuple[str, ...]]:
        """After the end: the counts, and what was not read, graded or delivered."""
        self._courier.check(0)
        source, problems = self._plan.source, self._receivers.problems()
        if self._errors:
            problems.append(f"{self._errors:,} fruit could not be graded; errors.csv says why")
        if isinstance(source, VideoFile) and source.shortfall:
            problems.append(f"{source.name} is damaged or cut short: {source.shortfall}")
        if self._annotator and self._annotator.problem:
            problems.append(self._annotator.problem)
        return self._status(), tuple(problems)

    def _watch(self, stopping: Event) -> None:
        source, seen = self._plan.source, time.monotonic()
        for frame in source:
            if stopping.is_set():
                break
            if frame:
                seen = time.monotonic()
                self._take(frame)
            lost = frame is None and time.monotonic() - seen > CAMERA_SILENCE_S
            self._alarms.set(Cause.CAMERA, f"no frames from {source.name}" if lost else None)
            self._courier.check(self._most_under_way)
            self._tick()

    def _take(self, frame: Frame) -> None:
        watcher = self._watcher
        self._frames += 1
        self._courier.send(watcher.watch(frame))
        fruit = [(track.at, track.radius_px) for track in watcher.tracker.tracks]
        self._alarms.set(Cause.LIGHT, self._light.problem(frame, fruit))
        if watcher.behind:
            self._alarms.hold(Cause.OVERLOAD, "the workers are behind, so fruit get fewer views")
        if self._annotator:
            self._annotator.add(frame, watcher.tracker.tracks)

    def _delivered(self, passage: Passage, fruit: Sorted) -> None:
        self._receivers.wake()
        self._counts.add(fruit.result)
        if fruit.error:
            self._errors += 1
            self._alarms.hold(Cause.GRADING, fruit.error)
        if fruit.result.fault is Fault.LATE:
            self._alarms.hold(Cause.OVERLOAD, "verdicts are late")
        if self._annotator:
            self._annotator.results[passage.track] = fruit.result
        self._plan.on_result(fruit.result)

    def _announce(self, alarm: Alarm) -> None:
        self._ledger.note_alarm(alarm)
        self._plan.on_alarm(alarm)

    def _tick(self) -> None:
        if (now := time.monotonic()) < self._tick_due:
            return
        self._tick_due, outlets = now + _TICK_S, self._plan.outlets
        if outlets.refresh(now):
            self._alarms.set(Cause.OUTLETS, outlets.problem, anew=True)
        self._alarms.set(Cause.VIDEO, self._annotator.problem if self._annotator else None)
        self._alarms.release()
        status = self._status()
        self._receivers.tick(status)
        self._plan.on_status(status)

    def _linger(self) -> None:
        """Serve on while the receivers are still taking results."""
        before, since = 0, time.monotonic()
        while waiting := self._receivers.waiting:
            if waiting != before:
                before, since = waiting, time.monotonic()
            elif time.monotonic() - since > LINGER_S:
                return
            time.sleep(_TICK_S / 5)
            self._tick()

    def _status(self) -> Status:
        dropped, safe_outlet = self._watcher.dropped_frames, self._plan.outlets.outlets.safe_outlet
        return self._counts.status(self._frames, dropped, safe_outlet, self._alarms.names)
