"""What a run tells its user at the end."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pomograde.batch.judging import Judge
from pomograde.grading.lot import Lot
from pomograde.store import StoredLot

_ERRORS_SHOWN = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """What a run wrote."""

    out: Path
    lot_id: int
    lot: Lot
    error_count: int
    first_errors: tuple[tuple[str, str], ...]
    unmatched_weights: tuple[str, ...] = ()
    reused_photos: int = 0
    """Photos that an earlier run had graded."""
    kept_files: tuple[str, ...] = ()
    """Masks and labels that were not replaced, because a person had changed them."""


def summarise(stored: StoredLot, out: Path, lot: Lot, judge: Judge) -> Summary:
    """The summary of a stored lot whose outputs have been written."""
    errors = stored.errors()
    first_errors = tuple(islice(errors, _ERRORS_SHOWN))
    return Summary(
        out=out,
        lot_id=stored.id,
        lot=lot,
        error_count=len(first_errors) + sum(1 for _ in errors),
        first_errors=first_errors,
        unmatched_weights=judge.unmatched(),
    )
