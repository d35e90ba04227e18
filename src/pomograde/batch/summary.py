"""What a run tells its user, as it goes and at the end."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pomograde.grading.lot import Lot
from pomograde.store import StoredLot

Progress = Callable[[int, int], None]
"""Called with the number of photos or fruit done, and the number in all."""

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


def summarise(stored: StoredLot, out: Path, lot: Lot, unmatched: tuple[str, ...]) -> Summary:
    """The summary of a stored lot whose outputs have been written."""
    errors = stored.errors()
    first_errors = tuple(islice(errors, _ERRORS_SHOWN))
    return Summary(
        out=out,
        lot_id=stored.id,
        lot=lot,
        error_count=len(first_errors) + sum(1 for _ in errors),
        first_errors=first_errors,
        unmatched_weights=unmatched,
    )
