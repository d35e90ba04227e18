"""The state that all requests share: the data folder, the grader, and the locks on them."""

import hashlib
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pomograde.core.errors import PhotoError
from pomograde.grader import Grader
from pomograde.grading.lot import Lot, judge_lot
from pomograde.grading.standard import Standard
from pomograde.imaging.decode import read_photo
from pomograde.station import records
from pomograde.station.advice import NO_APPLE
from pomograde.station.editor import LotEditor
from pomograde.station.errors import Locked, NotFound
from pomograde.station.photos import Upload, photo_with
from pomograde.station.previews import Preview, Previews
from pomograde.station.records import LotDetails, Tray
from pomograde.station.specifications import Specifications
from pomograde.station.summary import LotSummary
from pomograde.store import LotRow, Store, StoredLot

_MAX_PARALLEL = 4
"""The most photos that are decoded at once. This limits the memory."""
_LATER = "later_photos"


class Sending(NamedTuple):
    """What the sender says about a photo. The API's `add_photo` describes the fields."""

    file_name: str
    tray: int | None
    replaces: str | None
    as_sent: bool
    ticket: str


class Service:
    """Shared by all requests. Each opens the store for itself."""

    def __init__(self, folder: Path, grader: Grader) -> None:
        self.folder, self.grader = folder, grader
        self.specifications = Specifications(folder, grader.standard)
        self._segmenting = threading.Semaphore(min(os.cpu_count() or 1, _MAX_PARALLEL))
        self._cores = ThreadPoolExecutor(os.cpu_count())
        self.previews = Previews()
        # SQLite's waiting writers sleep and try again; this lock wakes the next one at once.
        self._writing = threading.Lock()
        self._results: dict[int, tuple[LotRow, Lot]] = {}
        with Store(folder) as store:
            _summarise_earlier_lots(store)

    @contextmanager
    def reading(self, lot_id: int) -> Iterator[tuple[LotRow, StoredLot]]:
        """A lot, to be read."""
        with Store(self.folder) as store:
            yield _find(store, lot_id)

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """The store, in one transaction. Its changes are on the disk when the block ends."""
        with self._writing, Store(self.folder) as store, store.transaction():
            yield store

    @contextmanager
    def changing(self, lot_id: int, *, even_finished: bool = False) -> Iterator[LotEditor]:
        """A lot, to be changed. Afterwards its verdict is computed and its summary stored."""
        with self.writing() as store:
            row, lot = _find(store, lot_id)
            check_open(row, even_finished=even_finished)
            yield LotEditor(row, lot, self.grader)
            result = _summarise(lot)
            [row] = store.lots(lot_id)
        self._results[lot_id] = row, result

    def remove(self, lot_id: int) -> None:
        """Delete a lot that has no photos."""
        with self.writing() as store:
            row, lot = _find(store, lot_id)
            check_open(row, even_finished=True)
            if row.classes or any(tray.photos for tray in records.read_trays(lot)):
                raise Locked("this lot has photos; only an empty lot can be removed")
            store.remove_lot(lot_id)

    def result(self, row: LotRow, lot: StoredLot) -> Lot:
        """The verdict on a lot. It is worked out again only when the lot has changed."""
        known, result = self._results.get(row.id, (None, None))
        if result is None or known != row:
            fruit = lot.fruit_with_varieties()
            result = judge_lot(fruit, lot.standard(), row.info.variety, row.info.terms)
            self._results[row.id] = row, result
        return result

    def provenance(self, standard: Standard, variety: str | None) -> dict[str, Any]:
        """The grader's provenance, with a lot's own standard and variety."""
        own = {"variety": variety, "standard": standard.name, "standard_sha256": standard.sha256}
        return self.grader.provenance | own

    def receive(self, lot_id: int, content: bytes, sending: Sending) -> tuple[Tray, str, bool]:
        """Grade and store a photo. Returns its tray, its name, and whether it was a repeat."""
        sha256 = hashlib.sha256(content).hexdigest()
        with self.reading(lot_id) as (row, lot):
            if stored := photo_with(lot, sha256):
                return *stored, True
            check_open(row)
        upload = self._segment(content, sending, sha256)
        with self.changing(lot_id) as editor:
            # An earlier request with the same file may have finished in the meantime.
            if stored := photo_with(editor.lot, sha256):
                return *stored, True
            self._note_other_models(editor.lot)
            return *editor.add_photo(upload, sending.tray, sending.replaces), False

    def _segment(self, content: bytes, sending: Sending, sha256: str) -> Upload:
        with self._segmenting:
            photo = read_photo(content)
            outlines = self.grader.detect(photo)
            if sending.ticket and outlines:
                self.previews.put(sending.ticket, Preview.of(photo, outlines))
            views, left_out = self.grader.survey(photo, outlines, self._cores)
            if not views:
                raise PhotoError(NO_APPLE)
            upload = Upload.of(photo, views, sending.file_name, sha256, self._cores)
        upload.record.as_sent, upload.record.left_out = sending.as_sent, left_out
        return upload

    def _note_other_models(self, lot: StoredLot) -> None:
        """Record for the report if the lot goes on with other models or settings than before."""
        info = lot.info()
        present = self.provenance(lot.standard(), info.variety)
        other = {k: str(value) for k, value in present.items() if value != info.provenance.get(k)}
        if other:
            later = info.provenance.get(_LATER, {}) | other
            lot.update(replace(info, provenance=info.provenance | {_LATER: later}))


def _summarise(lot: StoredLot) -> Lot:
    """Judge a lot, and store its summary as a new revision."""
    info, standard = lot.info(), lot.standard()
    result = judge_lot(lot.fruit_with_varieties(), standard, info.variety, info.terms)
    details = LotDetails.of(info)
    details.summary = LotSummary.of(result, standard)
    details.revision += 1
    lot.update(details.set_in(info))
    return result


def _summarise_earlier_lots(store: Store) -> None:
    """Give a summary to the lots of version 0.1.0, which stored only the outcome."""
    for row in store.lots():
        if row.info.source == records.SOURCE and row.classes and "summary" not in row.info.details:
            with store.transaction():
                _summarise(_find(store, row.id)[1])


def _find(store: Store, lot_id: int) -> tuple[LotRow, StoredLot]:
    if (lot := store.lot(lot_id)) is None:
        raise NotFound(f"there is no lot {lot_id}")
    return store.lots(lot_id)[0], lot


def check_open(row: LotRow, *, even_finished: bool = False) -> None:
    """Refuse to change a lot that is finished, or not the station's own."""
    if row.info.source != records.SOURCE:
        raise Locked(f"this lot was made by `pomograde {row.info.source}`, and is only shown here")
    if row.finished and not even_finished:
        raise Locked("this lot is finished; reopen it to change it")
