"""The progress of a run, and its summary at the end."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pomograde.batch.criteria import Criteria
from pomograde.grading.lot import Lot
from pomograde.store import LotInfo, LotRow, StoredLot

Progress = Callable[[int, int], None]
"""Called with the number of photos or fruit done, and the number in all."""

_ERRORS_SHOWN = 5


class Superseded(NamedTuple):
    """The folder's previous lot, when changed settings have started a new one."""

    lot_id: int
    changes: tuple[str, ...]
    """What differs, such as ``variety`` or ``skin model``."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """What a run wrote."""

    out: Path
    lot_id: int
    lot: Lot | None
    """None for a trial, which has no verdict."""
    error_count: int
    first_errors: tuple[tuple[str, str], ...]
    other_things: int = 0
    """Things in the photos that were left out because they are not apples."""
    unmatched_weights: tuple[str, ...] = ()
    unused_columns: tuple[str, ...] = ()
    """Of a table of weights that gave only the weight or only the °Brix."""
    unmatched_metadata: tuple[str, ...] = ()
    """Its rows that fit no fruit."""
    unknown_varieties: tuple[str, ...] = ()
    needs_variety: bool = False
    """Whether the lot's variety does not say what colour the fruit must have."""
    photos: int = 0
    """The number found; 0 where no photos were needed."""
    reused_photos: int = 0
    """Photos that an earlier run had graded."""
    kept_files: tuple[str, ...] = ()
    """Masks and labels that were not replaced, because a person had changed them."""
    dropped_fruit: tuple[str, ...] = ()
    """Fruit whose rows were dropped, because their photos are gone."""
    held_fruit: tuple[str, ...] = ()
    """Fruit that keep the rows of an earlier run, because their photos cannot be read."""
    other_files: tuple[str, ...] = ()
    """Files that were passed over, as no photos or as copies of one."""
    moved_to: Path | None = None
    """Where the files of an earlier run were moved, if any were."""
    superseded: Superseded | None = None


def summarise(stored: StoredLot, out: Path, lot: Lot | None, criteria: Criteria) -> Summary:
    """The summary of a stored lot whose outputs have been written."""
    errors = stored.errors()
    first_errors = tuple(islice(errors, _ERRORS_SHOWN))
    return Summary(
        out=out,
        lot_id=stored.id,
        lot=lot,
        error_count=len(first_errors) + sum(1 for _ in errors),
        first_errors=first_errors,
        other_things=stored.other_things(),
        unmatched_weights=criteria.unmatched(),
        unused_columns=criteria.unused_columns,
        unknown_varieties=criteria.unknown_varieties(),
        needs_variety=not criteria.standard.rules(criteria.variety).knows_colour,
    )


def superseded(earlier: list[LotRow], new: LotInfo) -> Superseded | None:
    """How a new lot differs from the last that was finished, or else started, in its folder."""
    if not earlier:
        return None
    row = max(earlier, key=lambda row: row.finished or "")
    was, now = (info.provenance | {"paths": info.details["paths"]} for info in (row.info, new))
    keys = [key for key in now | was if was.get(key) != now.get(key)]
    names = (key.removesuffix("_sha256").replace("_", " ") for key in keys)
    return Superseded(row.id, tuple(dict.fromkeys(names)))
