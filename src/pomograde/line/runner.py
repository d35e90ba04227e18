"""A sorting line from its first frame to its report."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path

from pomograde.batch.folder import claim
from pomograde.batch.processes import Processes, usable_cores
from pomograde.batch.publish import write_lot
from pomograde.core.files import write_whole
from pomograde.grader import Grader, Settings
from pomograde.grading.lot import Lot
from pomograde.line.addresses import Broker, listening_address
from pomograde.line.alarms import Alarm, Alarms, Cause
from pomograde.line.courier import Courier, Receiver
from pomograde.line.frames import Frame, Source
from pomograde.line.ledger import SUMMARY, Ledger
from pomograde.line.light import LightWatch
from pomograde.line.options import LineOptions
from pomograde.line.outbox import Outbox
from pomograde.line.outlets import OutletFile
from pomograde.line.result import FORMAT, Fault, Result
from pomograde.line.sorter import Sorted, Sorter
from pomograde.line.sources import VideoFile
from pomograde.line.status import Counts, Status
from pomograde.line.video import Annotator
from pomograde.line.watcher import Passage, Watcher
from pomograde.line.workers import Workers
from pomograde.store import LotInfo

CAMERA_SILENCE_S = 2.0
LINGER_S = 5.0
"""At the end, how long a receiver may confirm nothing before it is given up."""
_TICK_S = 0.1
_HOLD_S = 3.0
"""How long an alarm about single fruit stays on."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a run came to."""

    status: Status
    lot: Lot
    lot_id: int
    problems: tuple[str, ...]
    """What was not read, graded or delivered."""


def _ignore(_: object) -> None:
    pass


class Line:
    """Grades the fruit of one source into one folder. Settings are checked on construction.

    `on_result` is called for each fruit, in order, once it is on the disk. It and `on_alarm` run in
    the thread that delivers, and `on_status` in the one that watches, so all must be quick.
    """

    def __init__(
        self,
        source: Source,
        out: Path | str,
        settings: Settings | None = None,
        options: LineOptions | None = None,
        *,
        on_result: Callable[[Result], None] = _ignore,
        on_alarm: Callable[[Alarm], None] = _ignore,
        on_status: Callable[[Status], None] = _ignore,
    ) -> None:
        self._source, self._out = source, Path(out)
        self._options = options = options or LineOptions()
        self._on_result, self._on_alarm, self._on_status = on_result, on_alarm, on_status
        self._grader = grader = Grader(settings)
        options.terms.check(grader.standard)
        scaled = bool(grader.settings.mm_per_px or grader.settings.profile)
        self._outlets = OutletFile(options.outlets, grader.standard, scaled=scaled)
        self._modbus = listening_address(options.modbus) if options.modbus else None
        self._broker = Broker.parse(options.mqtt) if options.mqtt else None
        if self._modbus:
            from pomograde.line.modbus import check_port

            check_port(*self._modbus)
        self._receivers: list[Receiver] = []
        self._annotator: Annotator | None = None
        self._unpublished: Outbox | None = None
        self._published: int | None = None
        self._stopping = False
        self._frames = self._errors = self._put_off_views = 0
        self._tick_due = 0.0
        self._held: dict[Cause, tuple[float, str]] = {}

    def stop(self) -> None:
        """Have `run` finish the fruit in view and return. For any thread, or a signal handler."""
        self._stopping = True

    def run(self) -> Outcome:
        """Work until the source ends or `stop` is called, then write the tables and the report."""
        grader, options, out = self._grader, self._options, self._out
        info = LotInfo(
            source="line",
            variety=grader.settings.variety,
            terms=options.terms,
            provenance=grader.provenance | {"views": options.views},
        )
        with (
            claim(out),
            Ledger(
                out, info, grader.standard, self._source.recorded, options.rejects_mb
            ) as self._ledger,
        ):
            with ExitStack() as stack:
                self._start(stack)
                try:
                    self._watch()
                finally:
                    self._courier.send(self._watcher.finish())
                while not self._courier.check(0, _TICK_S):
                    self._tick()
                self._linger()
            self._courier.check(0)
            status, problems = self._status(), self._problems()
            summary = {"format": FORMAT, **asdict(status), "problems": problems}
            write_whole(out / SUMMARY, json.dumps(summary, indent=2).encode() + b"\n")
            self._ledger.lot.mark_finished()
            return Outcome(status, write_lot(self._ledger.lot, out), self._ledger.lot.id, problems)

    def _start(self, stack: ExitStack) -> None:
        grader, options, source, ledger = self._grader, self._options, self._source, self._ledger
        processes = stack.enter_context(Processes(options.workers or usable_cores()))
        self._workers = Workers(processes, grader, pictures=options.rejects_mb > 0)
        self._workers.warm_up()
        self._watcher = Watcher(grader, self._workers, source, options)
        if options.video:
            annotator = Annotator(ledger.video_path(), live=source.live)
            self._annotator = stack.enter_context(closing(annotator))
        deadline_s = options.deadline_ms / 1000 if source.live else None
        sorter = Sorter(self._workers, ledger.lot.id, options.views, deadline_s)
        self._courier = stack.enter_context(Courier(sorter, ledger, self._outlets, self._delivered))
        self._alarms = Alarms(lambda alarm: self._courier.write(self._announce, alarm))
        grades = tuple(grader.standard.titles)
        if self._modbus:
            from pomograde.line.modbus import ModbusServer

            server = ModbusServer(self._modbus, ledger.outbox(ledger.count), grades, self._alarms)
            self._receivers.append(stack.enter_context(closing(server)))
        if self._broker:
            from pomograde.line.mqtt import Publisher

            self._unpublished = ledger.outbox(ledger.published)
            stack.callback(self._note_published)
            publisher = Publisher(self._broker, self._unpublished, self._alarms)
            self._receivers.append(stack.enter_context(closing(publisher)))
        self._counts = Counts(grades)

    def _watch(self) -> None:
        light, seen = LightWatch(), time.monotonic()
        # A recording waits for the workers. A live line is held up only by a disk that hangs.
        most = 1000 if self._source.live else 4 * self._workers.size
        for frame in self._source:
            if self._stopping:
                break
            if frame:
                seen = time.monotonic()
                self._take(frame, light)
            lost = frame is None and time.monotonic() - seen > CAMERA_SILENCE_S
            self._alarms.set(Cause.CAMERA, f"no frames from {self._source.name}" if lost else None)
            self._courier.check(most)
            self._tick()

    def _take(self, frame: Frame, light: LightWatch) -> None:
        watcher = self._watcher
        self._frames += 1
        self._courier.send(watcher.watch(frame))
        fruit = [(track.at, track.radius_px) for track in watcher.tracker.tracks]
        self._alarms.set(Cause.LIGHT, light.problem(frame, fruit))
        if watcher.put_off_views > self._put_off_views:
            self._put_off_views = watcher.put_off_views
            self._hold(Cause.OVERLOAD, "the workers are behind, so fruit may get fewer views")
        if self._annotator:
            self._annotator.add(frame, watcher.tracker.tracks)

    def _delivered(self, passage: Passage, fruit: Sorted) -> None:
        for receiver in self._receivers:
            receiver.wake()
        self._counts.add(fruit.result)
        if fruit.error:
            self._errors += 1
            self._hold(Cause.GRADING, fruit.error)
        if fruit.result.fault is Fault.LATE:
            self._hold(Cause.OVERLOAD, "verdicts are late")
        if self._annotator:
            self._annotator.results[passage.track] = fruit.result
        self._on_result(fruit.result)

    def _announce(self, alarm: Alarm) -> None:
        self._ledger.note_alarm(alarm)
        self._on_alarm(alarm)

    def _hold(self, cause: Cause, problem: str) -> None:
        self._held[cause] = (time.monotonic() + _HOLD_S, problem)
        self._alarms.set(cause, problem)

    def _tick(self) -> None:
        if (now := time.monotonic()) < self._tick_due:
            return
        self._tick_due = now + _TICK_S
        self._outlets.refresh(now)
        self._alarms.set(Cause.OUTLETS, self._outlets.problem)
        self._alarms.set(Cause.VIDEO, self._annotator.problem if self._annotator else None)
        for cause, (until, problem) in list(self._held.items()):
            self._alarms.set(cause, problem if now < until else None)
        status = self._status()
        for receiver in self._receivers:
            receiver.tick(status)
        self._note_published()
        self._on_status(status)

    def _note_published(self) -> None:
        if self._unpublished and self._unpublished.delivered != self._published:
            self._published = self._unpublished.delivered
            self._courier.write(self._ledger.note_published, self._published)

    def _linger(self) -> None:
        """Serve on while the receivers are still taking results."""
        before, since = 0, time.monotonic()
        while waiting := sum(receiver.outbox.waiting for receiver in self._receivers):
            if waiting != before:
                before, since = waiting, time.monotonic()
            elif time.monotonic() - since > LINGER_S:
                return
            time.sleep(_TICK_S / 5)
            self._tick()

    def _status(self) -> Status:
        dropped, safe_outlet = self._watcher.dropped_frames, self._outlets.outlets.safe_outlet
        return self._counts.status(self._frames, dropped, safe_outlet, self._alarms.names)

    def _problems(self) -> tuple[str, ...]:
        source = self._source
        problems = [
            f"{receiver.name} did not take the last {receiver.outbox.waiting:,} results"
            for receiver in self._receivers
            if receiver.outbox.waiting
        ]
        if self._errors:
            problems.append(f"{self._errors:,} fruit could not be graded; errors.csv says why")
        if isinstance(source, VideoFile) and not self._stopping and source.shortfall:
            problems.append(f"{source.name} is damaged or cut short: {source.shortfall}")
        if self._annotator and self._annotator.problem:
            problems.append(self._annotator.problem)
        return tuple(problems)
