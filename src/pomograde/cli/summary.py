"""The few lines that end `grade` and `regrade`."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from pomograde.batch.summary import Summary

_BAR_WIDTH = 30


def print_summary(summary: "Summary") -> None:
    """Print the pack-out, the lot's verdict, what was left out, and where the report is."""
    lot, out = summary.lot, summary.out
    if summary.reused_photos:
        _say(f"Photos already graded by an earlier run: {summary.reused_photos:,}")
    width = max(map(len, lot.classes), default=0)
    for name, count in lot.classes.items() if lot.count else ():
        share = count / lot.count
        bar = "#" * round(share * _BAR_WIDTH)
        _say(f"  {name:<{width}} {count:>7,} {share:>5.0%}  {bar}".rstrip())
    _say(lot.headline, bold=True)
    for heading, names in (
        ("Weights that match no fruit in fruit.csv", summary.unmatched_weights),
        ("Files that someone has changed, and so were not replaced", summary.kept_files),
    ):
        if names:
            shown = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
            _say(f"{heading}: {len(names):,} ({shown})", err=True)
    if summary.error_count:
        _say(f"Files not graded: {summary.error_count:,}; see {out / 'errors.csv'}", err=True)
        for image, cause in summary.first_errors:
            _say(f"  {image}: {cause}", err=True)
    _say(f"Report: {out / 'report.html'}")


def _say(line: str, *, bold: bool | None = None, err: bool = False) -> None:
    """Print a line. Control characters in names must not drive the terminal."""
    printable = "".join(letter if letter.isprintable() else "?" for letter in line)
    typer.secho(printable, bold=bold, fg="yellow" if err else None, err=err)
