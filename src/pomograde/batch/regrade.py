"""Judge stored measurements again, without the photos. The store is only read."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pomograde import __version__
from pomograde.batch import folder
from pomograde.batch.judging import Judge
from pomograde.batch.publish import report_context
from pomograde.batch.run import Progress
from pomograde.batch.summary import Summary, summarise
from pomograde.core.errors import PomogradeError
from pomograde.core.verdict import Graded
from pomograde.grading.standard import Standard
from pomograde.reports.outputs import write_outputs
from pomograde.store import FILE_NAME, LotRow, Store, StoredLot

_PROGRESS_EVERY = 2000
_LOTS_SHOWN = 20


def regrade(
    results: Path,
    out: Path | None = None,
    *,
    lot_id: int | None = None,
    standard: str | None = None,
    variety: str | None = None,
    weights: Path | None = None,
    workbook: bool | None = None,
    progress: Progress | None = None,
    **terms: Any,
) -> Summary:
    """Write the tables and report of a lot in the folder `results` under other rules.

    Whatever is None stays as it was, and that goes for `terms`, the fields of `LotTerms`, too.
    `out` defaults to a folder inside `results` that is named after the standard.
    """
    results = results.parent if results.name == FILE_NAME else results
    with Store(results, read_only=True) as store:
        row = _choose(store.lots(), lot_id)
        stored = store.lot(row.id)
        assert stored
        before = report_context(stored)
        rules = Standard.load(standard) if standard else before.standard
        variety = variety or before.variety
        judge = Judge(rules, variety, weights)
        # A claim of Class I says nothing under a standard that has no Class I.
        claimed = before.terms.check(before.standard)
        new_terms = replace(before.terms, claimed=claimed if claimed in rules.classes else None)
        new_terms = replace(new_terms, **{k: v for k, v in terms.items() if v is not None})
        new_terms.check(rules)
        changes = {"standard": rules.name, "standard_sha256": rules.sha256, "variety": variety}
        provenance = before.provenance | changes | judge.provenance | {"regraded_by": __version__}
        context = replace(
            before, standard=rules, variety=variety, terms=new_terms, provenance=provenance
        )

        out = out or results / f"regraded-{Path(rules.name).stem}"
        if (out / FILE_NAME).exists():
            raise PomogradeError(
                f"{out} holds graded results, whose tables would be replaced. Choose another --out"
            )
        fruit = _judged(stored, judge, sum(row.classes.values()), progress)
        with folder.claim(out), folder.writing_in(out):
            lot = write_outputs(out, fruit, stored.errors(), context, workbook=workbook)
        return summarise(stored, out, lot, judge)


def _judged(
    stored: StoredLot, judge: Judge, total: int, progress: Progress | None
) -> Iterator[Graded]:
    for done, apple in enumerate(stored.apples()):
        if progress and done % _PROGRESS_EVERY == 0:
            progress(done, total)
        yield judge(apple)


def _choose(rows: list[LotRow], lot_id: int | None) -> LotRow:
    """The lot asked for; else that of the folder's tables; else the only one."""
    finished = [row for row in rows if row.finished and row.info.source != "station"]
    if lot_id is not None:
        chosen = [row for row in rows if row.id == lot_id]
    else:
        chosen = [max(finished, key=lambda row: row.finished or "")] if finished else rows
    if len(chosen) != 1:
        listing = "".join(
            f"\n  {row.id}: {row.created[:10]}, {row.standard}, "
            f"{sum(row.classes.values()):,} fruit {row.info.terms.name}".rstrip()
            for row in rows[:_LOTS_SHOWN]
        )
        raise PomogradeError(f"choose a lot with --from-lot:{listing}" if rows else "no lots yet")
    [row] = chosen
    if row.info.source == "grade" and not row.finished:
        raise PomogradeError("grading this lot was cut short; run its grade command again first")
    return row
