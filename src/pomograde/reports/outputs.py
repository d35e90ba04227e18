"""Writing all the files of a lot in one pass over its fruit."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO

from pomograde.core.verdict import Graded
from pomograde.grading.lot import Lot, summarise
from pomograde.grading.metadata import Metadata, with_own_varieties
from pomograde.reports.context import Context
from pomograde.reports.digest import Digest
from pomograde.reports.report import render_report
from pomograde.reports.tables import COLUMNS, OUTLINES, Tables, table_columns

LOT, REPORT, WORKBOOK = "lot.json", "report.html", "results.xlsx"
FILES = (*(f"{name}.csv" for name in COLUMNS), LOT, REPORT, WORKBOOK)
BATCH_FILES = (*FILES, f"{OUTLINES}.csv")
"""All that a batch may write."""
MOST_FRUIT_IN_WORKBOOK = 5000
"""A workbook takes ten times as long as the tables, so larger lots get one only on request."""


def write_outputs(
    folder: Path,
    fruit: Iterable[Graded],
    errors: Iterable[tuple[str, str]],
    context: Context,
    *,
    workbook: bool | None = None,
    metadata: Metadata | None = None,
    later: Iterable[tuple[Path, Digest]] = (),
    in_background: Callable[..., Callable[[], object]] = partial,
) -> Lot:
    """Write the `FILES` into a folder, and return the verdict on the lot.

    No earlier file is replaced until all the new ones are complete. Only one process at a time
    may write in a folder.

    Args:
        folder: It is made if it is missing.
        fruit: Read once, in the order of the rows.
        errors: Pairs of image and cause.
        context: The standard, the lot's terms and the stored pictures.
        workbook: Whether to write the workbook. By default, only for a small lot.
        metadata: The user's table, whose columns are added to the fruit's.
        later: The folders and results of `write_share`, for the fruit that follow `fruit`.
        in_background: Called with a function and its arguments, which it may start in another
            process. It returns a function that waits for the result.
    """
    folder.mkdir(parents=True, exist_ok=True)
    parts = {name: folder / f".{name}.partial" for name in BATCH_FILES}
    tables = {name: parts[f"{name}.csv"] for name in table_columns(context.provenance)}
    try:
        digest = _write_tables(tables, fruit, errors, context, metadata)
        for share, its_digest in later:
            digest.merge(its_digest)
            for name, path in tables.items():
                with (share / name).open("rb") as rows, path.open("ab") as table:
                    rows.readline()
                    shutil.copyfileobj(rows, table)
        lot = summarise(digest.tally, context.terms)
        with open_text(parts[LOT]) as file:
            json.dump(_lot_record(lot, context), file, indent=2, ensure_ascii=False, default=str)
        if workbook is None:
            workbook = lot.count <= MOST_FRUIT_IN_WORKBOOK
        finish = None
        if workbook:
            from pomograde.reports.workbook import write_workbook

            finish = in_background(
                write_workbook, parts[WORKBOOK], tables, lot, context.without_pictures()
            )
        with open_text(parts[REPORT]) as file:
            render_report(file, digest, lot, context)
        if finish:
            finish()
        written = [*(f"{name}.csv" for name in tables), LOT, REPORT, *[WORKBOOK] * workbook]
        for name in written:
            with parts[name].open("rb+") as complete:
                os.fsync(complete.fileno())
        if not workbook:
            (folder / WORKBOOK).unlink(missing_ok=True)
        for name in written:
            parts[name].replace(folder / name)
    finally:
        for part in parts.values():
            part.unlink(missing_ok=True)
    return lot


def write_share(
    folder: Path, fruit: Iterable[Graded], context: Context, metadata: Metadata | None = None
) -> Digest:
    """Write the rows of some of a lot's fruit, for `write_outputs` in another process to append."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / name for name in table_columns(context.provenance)}
    return _write_tables(paths, fruit, (), context, metadata)


def open_text(path: Path) -> IO[str]:
    """Open a table or page for writing. A photo's name may hold bytes that are not UTF-8."""
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def _write_tables(
    paths: dict[str, Path],
    fruit: Iterable[Graded],
    errors: Iterable[tuple[str, str]],
    context: Context,
    metadata: Metadata | None,
) -> Digest:
    digest = Digest(context)
    with ExitStack() as stack:
        files = {name: stack.enter_context(open_text(path)) for name, path in paths.items()}
        tables = Tables(files, metadata)
        for graded in with_own_varieties(fruit, metadata, context.standard):
            tables.add(graded)
            digest.add(graded)
        for image, error in errors:
            tables.add_error(image, error)
            digest.add_error(image, error)
    return digest


def _lot_record(lot: Lot, context: Context) -> dict[str, object]:
    standard = context.standard
    return {
        "format": 1,
        "standard": {"name": standard.name, "title": standard.title, "sha256": standard.sha256},
        "variety": context.variety,
        **asdict(lot),
        "details": dict(context.details),
        "provenance": dict(context.provenance),
    }
