"""The few lines that end `grade`, `regrade` and `trial`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from pomograde.batch.summary import Summary
    from pomograde.grading.lot import Lot

_BAR_WIDTH = 30
_NAMES_SHOWN = 5
_OPTIONAL = {
    "size": "needs the mat, --profile or --mm-per-px",
    "colour": "needs --variety, with a listed name or a colour group",
    "shape": "needs more views of each fruit",
}


def print_summary(summary: "Summary", findings: Sequence[str] = ()) -> None:
    """Print the lot's verdict or a trial's `findings`, what was left out, and the report's path."""
    lot, out = summary.lot, summary.out
    if old := summary.superseded:
        _say(f"Graded afresh, since these differ from the last run: {', '.join(old.changes)}.")
        if lot:
            _say(
                f"The store keeps that run: regrade with --from-lot {old.lot_id} writes its tables."
            )
    if summary.moved_to:
        _say(f"Files of an earlier run were moved to {summary.moved_to}")
    if summary.other_files:
        _say(f"Other files, passed over: {counted(summary.other_files)}")
    if summary.reused_photos:
        _say(f"Photos already graded by an earlier run: {summary.reused_photos:,}")
    if lot:
        _print_lot(lot, summary)
    for line in findings:
        _say(line)
    for heading, names in (
        ("Weights that match no fruit in fruit.csv", summary.unmatched_weights),
        ("Columns of --weights that were not read as weight_g or brix", summary.unused_columns),
        ("Rows of --metadata that match no fruit", summary.unmatched_metadata),
        ("Varieties that are not listed, so colour is not assessed", summary.unknown_varieties),
        ("Files that someone has changed, and so were not replaced", summary.kept_files),
        ("Rows dropped from fruit.csv, since their photos are gone", summary.dropped_fruit),
        ("Rows kept from an earlier run, since their photos cannot be read", summary.held_fruit),
    ):
        if names:
            _say(f"{heading}: {counted(names)}", err=True)
    if summary.error_count:
        _say(f"Files not graded: {summary.error_count:,}; see {out / 'errors.csv'}", err=True)
        for image, cause in summary.first_errors:
            _say(f"  {image}: {cause}", err=True)
    _say(f"Report: {out / 'report.html'}")


def _print_lot(lot: "Lot", summary: "Summary") -> None:
    _say(f"Fruit: {lot.count:,}" + (f"; photos: {summary.photos:,}" if summary.photos else ""))
    width = max(map(len, lot.classes), default=0)
    for name, count in lot.classes.items() if lot.count else ():
        share = count / lot.count
        bar = "#" * round(share * _BAR_WIDTH)
        _say(f"  {name:<{width}} {count:>7,} {share:>5.0%}  {bar}".rstrip())
    if summary.other_things:
        _say(f"Things that are not apples, and were left out: {summary.other_things:,}")
    _say(lot.headline, bold=True)
    for note in lot.notes:
        _say(note)
    if lot.surface_seen is not None:
        _say(f"Seen: {lot.surface_seen:.0%} of each fruit's surface, on average.")
    left_out = [name for name in _OPTIONAL if lot.not_assessed.get(name) == lot.count]
    if not summary.needs_variety:  # A note has told the cause.
        left_out = [name for name in left_out if name != "colour"]
    if left_out:
        _say("Not assessed: " + "; ".join(f"{name} ({_OPTIONAL[name]})" for name in left_out) + ".")


def counted(names: Sequence[str]) -> str:
    """How many there are, and the first few: ``7 (a, b, c, d, e, ...)``."""
    more = ", ..." if len(names) > _NAMES_SHOWN else ""
    return f"{len(names):,} ({', '.join(names[:_NAMES_SHOWN])}{more})"


def _say(line: str, *, bold: bool | None = None, err: bool = False) -> None:
    """Print a line. Control characters in names must not drive the terminal."""
    printable = "".join(letter if letter.isprintable() else "?" for letter in line)
    typer.secho(printable, bold=bold, fg="yellow" if err else None, err=err)
