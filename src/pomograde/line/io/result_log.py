"""The files in a line's folder. A result goes to the store first, and then to other outputs."""

import hashlib
import json
import math
import os
import shutil
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

from pomograde.core.errors import PomogradeError
from pomograde.grading.standard import Standard
from pomograde.line.alarms import Alarm
from pomograde.line.io.outbox import RESULT, Outbox
from pomograde.line.result import RejectPictures, SortedFruit, json_line
from pomograde.reports.methods import METHODS_FILE
from pomograde.reports.outputs import FILES
from pomograde.runtime.folder import REJECTS, RESULTS, OutputFolder, writing_in
from pomograde.store import FRUIT_PICTURE, Blob, Event, Item, LotInfo, Store, StoredLot

ALARMS, SUMMARY, VIDEO = "alarms.jsonl", "line.json", "annotated.mp4"
CLEAN_VIEWS = "clean-views"
AT_THE_END = (*FILES, METHODS_FILE, SUMMARY)
"""The files that are written whole when a run ends."""
_SPARE_BYTES = 1e9
"""Disk space that pictures leave free, so that results can still be stored."""
_LONGEST_LINE = 1 << 20


class ResultLog:
    """The results of one lot. A recording starts a new lot; a camera continues the folder's lot."""

    def __init__(
        self,
        folder: OutputFolder,
        info: LotInfo,
        standard: Standard,
        recorded: bool,
        rejects_mb: float,
    ) -> None:
        out = folder.path
        self._folder, self.out, self._store = folder, out, Store(out)
        try:
            self.lot = self._open_lot(info, standard, recorded)
            self.count = sum(self._store.lots(self.lot.id)[0].classes.values())
            """The fruit in the lot, which is also the last sequence number."""
            self._rejects = _Rejects(self.lot, out / REJECTS, rejects_mb * 1e6)
            with writing_in(out):
                self._open_results()
        except BaseException:
            self._store.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._results.close()
        self._store.close()

    def add(self, fruit: SortedFruit, arrived: float) -> None:
        """Store a fruit. When this returns it is on the disk, and the outboxes have it."""
        name, message = fruit.result.fruit, fruit.result.message()
        errors = ((name, fruit.error),) if fruit.error else ()
        with writing_in(self.out):
            with self._store.transaction():
                self.lot.put(Item(name, (fruit.graded,), errors))
                self.lot.log(RESULT, {"message": message, "arrived": arrived})
                if fruit.pictures:
                    self._rejects.add(name, fruit.pictures)
            self.count = fruit.result.sequence
            self._append(message)

    def note_alarm(self, alarm: Alarm) -> None:
        """Add a line to the list of alarms."""
        with writing_in(self.out), (self.out / ALARMS).open("a", encoding="utf-8") as file:
            print(json_line(asdict(alarm)), file=file)

    def video_path(self) -> Path:
        """A name for this run's video that no earlier run of the lot has taken."""
        names = chain([VIDEO], (VIDEO.replace(".", f"-{run}.") for run in count(2)))
        return next(path for name in names if not os.path.lexists(path := self.out / name))

    def outbox(self, delivered: int) -> Outbox:
        """An outbox of the results after the first `delivered`, including future ones."""
        after = self.lot.nth_event(RESULT, delivered)
        return Outbox(self.out, self.lot.id, after, delivered, self._newest)

    @property
    def published(self) -> int:
        """How many results earlier runs published. If none had a broker, all count as published."""
        return int(self.lot.info().details.get("published", self.count))

    def note_published(self, published: int) -> None:
        """Keep `published` for the next run."""
        self._update_details(published=published)

    @property
    def light(self) -> list[float] | None:
        """The belt's colour at the lot's start, if an earlier run saw it."""
        return self.lot.info().details.get("light")

    def note_light(self, rgb: list[float]) -> None:
        """Keep `light` for the next run."""
        self._update_details(light=rgb)

    def _update_details(self, **details: object) -> None:
        info = self.lot.info()
        self.lot.update(replace(info, details=info.details | details))

    def _newest(self) -> int:
        return self.count

    def _open_lot(self, info: LotInfo, standard: Standard, recorded: bool) -> StoredLot:
        settings = json.dumps([info.provenance, asdict(info.terms)], sort_keys=True)
        key = None if recorded else hashlib.sha256(settings.encode()).hexdigest()
        earlier = [row for row in self._store.lots() if row.info.source == info.source]
        last = next((row for row in earlier if row.classes), None)
        streamed = (RESULTS, ALARMS, REJECTS, VIDEO, CLEAN_VIEWS)
        if not earlier:
            for name in streamed:
                if os.path.lexists(self.out / name):
                    raise PomogradeError(f"{self.out / name} is in the way. Choose another --out")
        elif last and last.info.details.get("key") != key:
            raise PomogradeError(
                f"{self.out} holds another lot, or one graded with other settings or by another "
                "version, whose tables would be replaced. Choose another --out"
            )
        elif recorded:
            self._folder.set_aside((*streamed, *AT_THE_END))
        lot = self._store.open_lot(
            replace(info, details=info.details | {"key": key}), standard, key
        )
        lot.mark_finished(False)
        return lot

    def _open_results(self) -> None:
        """Mend the JSON lines after a power cut: drop a partial line, and add missing ones."""
        try:
            written = _last_sequence(self.out / RESULTS)
        except (ValueError, KeyError, TypeError):
            self._folder.set_aside([RESULTS])
            written = 0
        self._results = (self.out / RESULTS).open("ab", buffering=0)
        for event in self._events_after(self.lot.nth_event(RESULT, written)):
            self._append(event.data["message"])

    def _events_after(self, after: int) -> Iterator[Event]:
        while events := self.lot.events(RESULT, after, 1000):
            yield from events
            after = events[-1].sequence

    def _append(self, message: dict[str, Any]) -> None:
        self._results.write(json_line(message).encode() + b"\n")


def _last_sequence(path: Path) -> int:
    """The sequence number on the last whole line, after which the file is cut off."""
    with path.open("a+b") as file:
        start = file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_LINE, 0))
        whole, newline, _ = file.read().rpartition(b"\n")
        written = int(json.loads(whole.rpartition(b"\n")[2])["sequence"]) if whole else 0
        file.truncate(start + len(whole + newline))
    return written


class _Rejects:
    """The newest pictures that fit the limit, each as a file and in the store for the report."""

    def __init__(self, lot: StoredLot, folder: Path, limit_bytes: float) -> None:
        self._lot, self._folder, self._limit_bytes = lot, folder, limit_bytes
        # Without a limit none is deleted, and a list of them would grow for as long as the lot.
        self._kept = deque[tuple[str, int]](maxlen=0 if limit_bytes == math.inf else None)
        for name, size in lot.blob_sizes(FRUIT_PICTURE).items():
            path = self._path(name)
            self._kept.append((name, size + (path.stat().st_size if path.exists() else 0)))
        self._bytes = sum(size for _, size in self._kept)
        self._make_room(0)

    def add(self, name: str, pictures: RejectPictures) -> None:
        size = len(pictures.for_report) + len(pictures.jpeg)
        if self._bytes + size > self._limit_bytes:
            has_room = size <= self._limit_bytes
        else:
            has_room = shutil.disk_usage(self._folder.parent).free > _SPARE_BYTES
        if has_room:
            self._make_room(size)
            self._lot.add_blob(Blob(FRUIT_PICTURE, name, pictures.for_report))
            self._folder.mkdir(exist_ok=True)
            self._path(name).write_bytes(pictures.jpeg)
            self._kept.append((name, size))
            self._bytes += size

    def _make_room(self, size: int) -> None:
        while self._bytes + size > self._limit_bytes:
            name, freed = self._kept.popleft()
            self._bytes -= freed
            self._lot.remove_blob(FRUIT_PICTURE, name)
            self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self._folder / f"{Path(name).name}.jpg"
