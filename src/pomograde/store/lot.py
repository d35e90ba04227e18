"""One lot in the store: its fruit, errors, pictures and log."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pomograde.core.apple import Apple
from pomograde.core.verdict import Basis, Graded, Verdict
from pomograde.grading.metadata import Metadata, with_own_varieties
from pomograde.grading.standard import Standard
from pomograde.store.database import Database
from pomograde.store.records import (
    OTHER_THINGS,
    Blob,
    Event,
    Item,
    LotInfo,
    from_json,
    now,
    to_json,
)

Cut = tuple[str, int]
"""A place in the order of a lot's items."""

_METADATA = "metadata"
_FRUIT_IN_ORDER = (
    "FROM items JOIN fruit ON fruit.item = items.id WHERE items.lot = ? {} "
    "ORDER BY rank, items.id, fruit.id"
)


class StoredLot:
    """A lot, as `Store.open_lot` and `Store.lot` return it."""

    def __init__(self, database: Database, lot_id: int) -> None:
        self._database = database
        self.id = lot_id

    def info(self) -> LotInfo:
        """The lot's terms and provenance."""
        text = self._database.value("SELECT info FROM lots WHERE id = ?", self.id)
        return from_json(LotInfo, text)

    def standard(self) -> Standard:
        """The rules that the stored verdicts follow."""
        return Standard.of(self._basis())

    def _basis(self) -> Basis:
        query = "SELECT standard, rules FROM lots JOIN standards USING (sha256) WHERE id = ?"
        [(name, rules_json)] = self._database.rows(query, self.id)
        return Basis(name, rules_json, self.info().variety)

    def metadata(self) -> Metadata | None:
        """The user's table about the fruit, if the lot has one."""
        data = self.blob(_METADATA, "")
        return from_json(Metadata, data.decode()) if data else None

    def set_metadata(self, metadata: Metadata | None) -> None:
        """Keep this table with the lot, in place of any earlier one."""
        self.remove_blob(_METADATA, "")
        if metadata:
            self.add_blob(Blob(_METADATA, "", to_json(metadata).encode()))

    def created(self) -> str:
        """When the lot was started, as ISO 8601 in UTC."""
        time: str = self._database.value("SELECT created FROM lots WHERE id = ?", self.id)
        return time

    def update(self, info: LotInfo) -> None:
        """Replace the lot's terms, provenance and details."""
        self._database.value("UPDATE lots SET info = ? WHERE id = ?", to_json(info), self.id)

    def mark_finished(self, finished: bool = True) -> None:
        """Note that the lot is complete as of now, or that it is being worked on again."""
        time = now() if finished else None
        self._database.value("UPDATE lots SET finished = ? WHERE id = ?", time, self.id)

    def put(self, item: Item) -> None:
        """Store an item in place of any with its key. Fruit names must be unique in the lot."""
        database = self._database
        with database.transaction():
            query = "SELECT id FROM items WHERE lot = ? AND key = ?"
            if earlier_id := database.value(query, self.id, item.key):
                database.value("DELETE FROM items WHERE id = ?", earlier_id)
            item_id = database.insert(
                "INSERT INTO items VALUES (?, ?, ?, ?, ?)",
                earlier_id,
                self.id,
                item.key,
                item.rank,
                item.fingerprint,
            )
            database.run_many(
                "INSERT INTO fruit VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                [(self.id, item_id, *_columns(one)) for one in item.fruit],
            )
            database.run_many(
                "INSERT INTO errors VALUES (NULL, ?, ?, ?)",
                [(item_id, *error) for error in item.errors],
            )
            database.run_many(
                "INSERT OR REPLACE INTO blobs VALUES (NULL, ?, ?, ?, ?, ?)",
                [(self.id, item_id, *blob) for blob in item.blobs],
            )

    def set_errors(self, key: str, errors: Iterable[tuple[str, str]]) -> None:
        """Replace an item's errors, and mark it as out of date. Its fruit and blobs stay."""
        database = self._database
        with database.transaction():
            item_id = database.value("SELECT id FROM items WHERE lot = ? AND key = ?", self.id, key)
            database.value("UPDATE items SET fingerprint = '' WHERE id = ?", item_id)
            database.value("DELETE FROM errors WHERE item = ?", item_id)
            database.run_many(
                "INSERT INTO errors VALUES (NULL, ?, ?, ?)", [(item_id, *error) for error in errors]
            )

    def remove(self, keys: Iterable[str]) -> None:
        """Delete items, with their fruit, errors and blobs."""
        with self._database.transaction():
            self._database.run_many(
                "DELETE FROM items WHERE lot = ? AND key = ?", [(self.id, key) for key in keys]
            )

    def fingerprints(self) -> dict[str, str]:
        """The fingerprint of every item by its key, in the items' order."""
        query = "SELECT key, fingerprint FROM items WHERE lot = ? ORDER BY rank, id"
        return dict(self._database.rows(query, self.id))

    def fruit(self, item: str | None = None) -> Iterator[Graded]:
        """The fruit of the lot, or of the item with this key, in order and one at a time."""
        only, keys = ("", ()) if item is None else ("AND key = ?", (item,))
        query = "SELECT apple, verdict " + _FRUIT_IN_ORDER.format(only)
        basis, rows = self._basis(), self._database.rows(query, self.id, *keys)
        return (_graded(apple, verdict, basis) for apple, verdict in rows)

    def fruit_with_varieties(self) -> Iterator[Graded]:
        """As `fruit`, each with the variety that the `metadata` gives it."""
        return with_own_varieties(self.fruit(), self.metadata(), self.standard())

    def page(self, grade: str | None, offset: int, limit: int) -> list[Graded]:
        """One page of `fruit`, or of the fruit of one class."""
        only, grades = ("", ()) if grade is None else ("AND class = ?", (grade,))
        query = f"SELECT apple, verdict {_FRUIT_IN_ORDER.format(only)} LIMIT ? OFFSET ?"
        rows = self._database.rows(query, self.id, *grades, limit, offset)
        return [_graded(*row) for row in rows]

    def cuts(self, parts: int) -> list[Cut]:
        """The places that divide the items into `parts` shares of about equal length."""
        count = self._database.value("SELECT count(*) FROM items WHERE lot = ?", self.id)
        query = "SELECT rank, id FROM items WHERE lot = ? ORDER BY rank, id LIMIT 1 OFFSET ?"
        offsets = (count * part // parts for part in range(1, parts))
        return [cut for offset in offsets for cut in self._database.rows(query, self.id, offset)]

    def apples(self, start: Cut | None = None, stop: Cut | None = None) -> Iterator[Apple]:
        """The measurements of `fruit` without their verdicts; or those between two `cuts`."""
        return (from_json(Apple, apple) for (apple,) in self._between("apple", start, stop))

    def fruit_between(self, start: Cut | None, stop: Cut | None) -> Iterator[Graded]:
        """The part of `fruit` between two `cuts`."""
        return (_graded(*row) for row in self._between("apple, verdict", start, stop))

    def _between(self, columns: str, start: Cut | None, stop: Cut | None) -> Iterator[Any]:
        only = "AND (rank, items.id) >= (?, ?) " if start else ""
        only += "AND (rank, items.id) < (?, ?)" if stop else ""
        query = f"SELECT {columns} {_FRUIT_IN_ORDER.format(only)}"
        return self._database.rows(query, self.id, *start or (), *stop or ())

    def find(self, name: str) -> Graded | None:
        """The fruit with this name, if there is one."""
        query = "SELECT apple, verdict FROM fruit WHERE lot = ? AND name = ?"
        rows = list(self._database.rows(query, self.id, name))
        return _graded(*rows[0]) if rows else None

    def errors(self) -> Iterator[tuple[str, str]]:
        """Each image that was not graded with the cause, in order."""
        return self._database.rows(
            "SELECT image, error FROM errors CROSS JOIN items ON errors.item = items.id "
            "WHERE lot = ? ORDER BY rank, items.id, errors.id",
            self.id,
        )

    def other_things(self) -> int:
        """How many things in the lot's photos were left out because they are not apples."""
        query = "SELECT total(CAST(data AS TEXT)) FROM blobs WHERE lot = ? AND kind = ?"
        return int(self._database.value(query, self.id, OTHER_THINGS))

    def add_blob(self, blob: Blob) -> bool:
        """Store a blob that belongs to no item. False, and no change, if its name is taken."""
        statement = "INSERT OR IGNORE INTO blobs VALUES (NULL, ?, NULL, ?, ?, ?)"
        return bool(self._database.insert(statement, self.id, *blob))

    def blob(self, kind: str, name: str) -> bytes | None:
        """The bytes of a blob, if there is one."""
        query = "SELECT data FROM blobs WHERE lot = ? AND kind = ? AND name = ?"
        data: bytes | None = self._database.value(query, self.id, kind, name)
        return data

    def blob_sizes(self, kind: str) -> dict[str, int]:
        """The length of each blob of a kind by its name, oldest first."""
        query = "SELECT name, length(data) FROM blobs WHERE lot = ? AND kind = ? ORDER BY id"
        return dict(self._database.rows(query, self.id, kind))

    def remove_blob(self, kind: str, name: str) -> None:
        """Delete a blob. Later writes reuse its space."""
        statement = "DELETE FROM blobs WHERE lot = ? AND kind = ? AND name = ?"
        self._database.value(statement, self.id, kind, name)

    def take_blobs(self, name: str) -> dict[str, bytes]:
        """Delete the blobs of every kind that have this name, and return them by kind."""
        those = "FROM blobs WHERE lot = ? AND name = ?"
        with self._database.transaction():
            taken = dict(self._database.rows(f"SELECT kind, data {those}", self.id, name))
            self._database.value(f"DELETE {those}", self.id, name)
        return taken

    def log(self, kind: str, data: dict[str, Any]) -> int:
        """Add an event, and return its sequence number, which rises and is never used again."""
        statement = "INSERT INTO events VALUES (NULL, ?, ?, ?, ?)"
        return self._database.insert(statement, self.id, now(), kind, to_json(data))

    def nth_event(self, kind: str, number: int) -> int:
        """The sequence number of the lot's `number`th event of a kind; 0 before the first."""
        first = "SELECT sequence FROM events WHERE lot = ? AND kind = ? ORDER BY sequence LIMIT ?"
        query = f"SELECT max(sequence) FROM ({first})"
        return self._database.value(query, self.id, kind, max(number, 0)) or 0

    def events(self, kind: str, after: int = 0, limit: int = -1) -> list[Event]:
        """The first `limit` events of a kind whose sequence number is over `after`."""
        rows = self._database.rows(
            "SELECT sequence, time, data FROM events WHERE lot = ? AND kind = ? AND sequence > ? "
            "ORDER BY sequence LIMIT ?",
            self.id,
            kind,
            after,
            limit,
        )
        return [Event(sequence, time, kind, json.loads(data)) for sequence, time, data in rows]


def _columns(graded: Graded) -> tuple[str, str, str, str]:
    return graded.apple.fruit, graded.verdict.grade, to_json(graded.apple), to_json(graded.verdict)


def _graded(apple: str, verdict: str, basis: Basis | None = None) -> Graded:
    return Graded(from_json(Apple, apple), from_json(Verdict, verdict), (), basis)
