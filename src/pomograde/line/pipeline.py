"""The main loop of a line: read frames, dispatch the fruit that leave, and update the alarms."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from threading import Event
from typing import NamedTuple

from pomograde.core.photo import Photo
from pomograde.grader import Grader
from pomograde.imaging.calibration import check_unmoved
from pomograde.line.alarms import Alarm, Alarms, Cause
from pomograde.line.board import BOARD_EVERY_S, Board
from pomograde.line.clean_views import Keyframe
from pomograde.line.dispatcher import Dispatcher
from pomograde.line.frame_processor import FrameProcessor
from pomograde.line.io.frames import Frame, Source
from pomograde.line.io.receivers import Addresses, Receivers
from pomograde.line.io.result_log import CLEAN_VIEWS, ResultLog
from pomograde.line.io.sources import VideoFile
from pomograde.line.io.video import Annotator
from pomograde.line.light import LightMonitor
from pomograde.line.options import LineOptions
from pomograde.line.outlets import OutletFile
from pomograde.line.result import FruitResult, LineFault, SortedFruit
from pomograde.line.sorter import LeavingFruit, Sorter
from pomograde.line.status import Counts, Status
from pomograde.line.view_saver import ViewSaver
from pomograde.line.workers import GradingWorkers
from pomograde.runtime.pool import WorkerPool, usable_cores

WORKER_TIMEOUT_S = 10.0
"""A task takes some hundredths of a second, so a worker that needs this long has hung."""
CAMERA_SILENCE_S = 2.0
DRAIN_TIMEOUT_S = 5.0
"""At the end of a run, how long to wait for receivers that confirm nothing."""
_TICK_S = 0.1


class PipelineConfig(NamedTuple):
    """The arguments of `Line`, checked and loaded."""

    source: Source
    grader: Grader
    options: LineOptions
    outlets: OutletFile
    addresses: Addresses
    on_result: Callable[[FruitResult], None]
    on_alarm: Callable[[Alarm], None]
    on_status: Callable[[Status], None]


class Pipeline:
    """One run. Its processes, threads and servers end with `stack`."""

    def __init__(self, config: PipelineConfig, log: ResultLog, stack: ExitStack) -> None:
        source, grader, options = config.source, config.grader, config.options
        self._config, self._log = config, log
        pool = stack.enter_context(WorkerPool(options.workers or usable_cores(), WORKER_TIMEOUT_S))
        deadline_s = options.deadline_ms / 1000 if source.live else None
        workers = GradingWorkers(pool, grader, options, deadline_s)
        # A recording waits for the workers. A live line is held up only by a disk that hangs.
        self._max_pending = 1000 if source.live else 4 * workers.size
        self._processor = FrameProcessor(
            grader.detector,
            workers.segment,
            source.name,
            options.views,
            options.lanes,
            options.direction,
            workers.admits,
        )
        self._annotator = None
        if options.video:
            annotator = Annotator(log.video_path(), live=source.live)
            self._annotator = stack.enter_context(closing(annotator))
        self._saver = None
        if options.save_views:
            saver = ViewSaver(log.out / CLEAN_VIEWS, live=source.live)
            self._saver = stack.enter_context(closing(saver))
        pictures = options.rejects_mb > 0
        self._board = Board(log.out, options.terms.name, grader.standard.titles, pictures=pictures)
        self._sorter = sorter = Sorter(workers, log.lot.id, options.views, deadline_s)
        self._dispatcher = dispatcher = Dispatcher(sorter, log, config.outlets, self._on_delivered)
        stack.enter_context(dispatcher)
        write = dispatcher.write
        self._alarms = Alarms(lambda alarm: write(self._report_alarm, alarm))
        self._light = LightMonitor(log.light, lambda rgb: write(log.note_light, rgb))
        grades = tuple(grader.standard.titles)
        self._receivers = Receivers(config.addresses, grades, log, write, self._alarms, stack)
        self._counts = Counts(grades)
        self._frames = self._errors = 0
        self._tick_due = self._board_due = 0.0

    def run(self, stopping: Event) -> None:
        """Sort until the source ends or `stopping` is set, then deliver the last results."""
        try:
            self._read_frames(stopping)
        finally:
            self._dispatcher.send(self._processor.finish())
        while not self._dispatcher.check(0, _TICK_S):
            self._tick()
        self._drain_receivers()
        self._dispatcher.write(self._board.publish, self._status(), False)

    def summary(self) -> tuple[Status, tuple[str, ...]]:
        """After the end: the counts, and what was not read, graded or delivered."""
        self._dispatcher.check(0)
        source, problems = self._config.source, self._receivers.problems()
        if self._errors:
            problems.append(f"{self._errors:,} fruit could not be graded; errors.csv says why")
        if isinstance(source, VideoFile) and source.shortfall:
            problems.append(f"{source.name} is damaged or cut short: {source.shortfall}")
        if self._annotator and self._annotator.problem:
            problems.append(self._annotator.problem)
        for cause, count in self._saver.unsaved.items() if self._saver else ():
            problems.append(f"the views of {count:,} fruit were not saved, as {cause}")
        return self._status(), tuple(problems)

    def _read_frames(self, stopping: Event) -> None:
        source, seen = self._config.source, time.monotonic()
        for frame in source:
            if stopping.is_set():
                break
            if frame:
                seen = time.monotonic()
                self._process(frame)
            lost = frame is None and time.monotonic() - seen > CAMERA_SILENCE_S
            self._alarms.set(Cause.CAMERA, f"no frames from {source.name}" if lost else None)
            self._dispatcher.check(self._max_pending)
            self._tick()

    def _process(self, frame: Frame) -> None:
        processor = self._processor
        self._frames += 1
        if profile := self._config.grader.profile:
            profile.ground_for(photo := Photo.from_array(frame.rgb))  # Refuses another size.
            if self._frames == 1:
                check_unmoved(photo, profile)
        leaving = processor.process(frame)
        for track, views in processor.complete.items():
            self._sorter.start(track, views)
        self._dispatcher.send(leaving)
        fruit = [(track.centre, track.radius_px) for track in processor.tracker.tracks]
        self._alarms.set(Cause.LIGHT, self._light.problem(frame, fruit))
        if processor.shed:
            self._alarms.hold(
                Cause.OVERLOAD, "the workers are behind, so some fruit are not graded"
            )
        if self._annotator:
            self._annotator.add(frame, processor.tracker.tracks)

    def _on_delivered(self, finished: LeavingFruit, fruit: SortedFruit) -> None:
        self._receivers.wake()
        self._counts.add(fruit.result)
        if fruit.error:
            self._errors += 1
            self._alarms.hold(Cause.GRADING, fruit.error)
        if fruit.result.fault is LineFault.LATE:
            self._alarms.hold(Cause.OVERLOAD, "verdicts are late")
        if self._annotator:
            self._annotator.results[finished.track] = fruit.result
        if self._saver and finished.views:
            keyframes = [Keyframe(one.photo, one.outline) for one in finished.views if one.photo]
            self._saver.add(fruit.result.fruit, keyframes)
        self._board.add(fruit)
        self._config.on_result(fruit.result)

    def _report_alarm(self, alarm: Alarm) -> None:
        self._log.note_alarm(alarm)
        self._board.note_alarm(alarm)
        self._config.on_alarm(alarm)

    def _tick(self) -> None:
        if (now := time.monotonic()) < self._tick_due:
            return
        self._tick_due, outlets = now + _TICK_S, self._config.outlets
        if outlets.refresh(now):
            self._alarms.set(Cause.OUTLETS, outlets.problem, anew=True)
        problems = (writer.problem for writer in (self._annotator, self._saver) if writer)
        self._alarms.set(Cause.VIDEO, next(filter(None, problems), None))
        self._alarms.release()
        status = self._status()
        self._receivers.tick(status)
        if now >= self._board_due:
            self._board_due = now + BOARD_EVERY_S
            self._dispatcher.write(self._board.publish, status, True)
        self._config.on_status(status)

    def _drain_receivers(self) -> None:
        """Keep running while the receivers are still confirming results."""
        before, since = 0, time.monotonic()
        while waiting := self._receivers.waiting:
            if waiting != before:
                before, since = waiting, time.monotonic()
            elif time.monotonic() - since > DRAIN_TIMEOUT_S:
                return
            time.sleep(_TICK_S / 5)
            self._tick()

    def _status(self) -> Status:
        dropped, outlets = self._processor.dropped_frames, self._config.outlets.outlets
        return self._counts.status(self._frames, dropped, outlets.safe_outlet, self._alarms.names)
