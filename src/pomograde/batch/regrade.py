"""Judge stored measurements again, without the photos. The store is only read."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from pomograde import __version__
from pomograde.batch.criteria import Criteria
from pomograde.batch.summary import Progress, Summary, summarise
from pomograde.core.errors import PomogradeError
from pomograde.core.verdict import Graded
from pomograde.grading.standard import BUILT_IN, Standard
from pomograde.reports.context import Context
from pomograde.reports.digest import Digest
from pomograde.reports.outputs import BATCH_FILES, write_outputs, write_share
from pomograde.runtime.folder import Owner, claim
from pomograde.runtime.pool import WorkerCrashed, WorkerPool, usable_cores
from pomograde.runtime.publish import report_context
from pomograde.store import FILE_NAME, LotRow, Store, StoredLot
from pomograde.store.lot import Cut

Span = tuple[Cut | None, Cut | None]

FRUIT_WORTH_A_PROCESS = 12_000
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
    brix: float | None = None,
    workbook: bool | None = None,
    progress: Progress | None = None,
    **terms: Any,
) -> Summary:
    """Write the tables and report of a lot in the folder `results` under other rules.

    An argument that is None keeps its stored value. `terms` are the fields of `LotTerms`.
    `out` defaults to a folder inside `results` that is named after the standard and `lot_id`.
    """
    results = results.parent if results.name == FILE_NAME else results
    with Store(results, read_only=True) as store:
        rows = store.lots()
        row = _choose(rows, lot_id)
        stored = store.lot(row.id)
        assert stored
        before = report_context(stored)
        # A built-in standard is taken as it is today. A specification's file may be gone.
        built_in = before.standard.name if before.standard.name in BUILT_IN else None
        rules = Standard.load(standard or built_in or before.standard)
        variety = variety or before.variety
        criteria = Criteria(rules, variety, weights, brix, stored.metadata())
        # A claim of Class I is dropped under a standard that has no Class I.
        claimed = before.terms.check(before.standard)
        new_terms = replace(before.terms, claimed=claimed if claimed in rules.classes else None)
        new_terms = replace(new_terms, **{k: v for k, v in terms.items() if v is not None})
        new_terms.check(rules)
        changes = {"standard": rules.name, "standard_sha256": rules.sha256, "variety": variety}
        provenance = {
            **before.provenance,
            **changes,
            **criteria.provenance,
            "brix": brix or before.provenance.get("brix"),
            "regraded_by": __version__,
        }
        context = replace(
            before, standard=rules, variety=variety, terms=new_terms, provenance=provenance
        )

        suffix = "" if lot_id is None else f"-lot-{lot_id}"
        out = out or results / f"regraded-{Path(rules.name).stem}{suffix}"
        # The time of its first lot tells one store from another, wherever its folder is moved.
        which = f"lot {lot_id}" if lot_id else "the last lot"
        owner = Owner("regrade", [f"{which} of the store begun at {rows[-1].created}"])
        total = sum(row.classes.values())
        cuts = stored.cuts(min(usable_cores(), total // FRUIT_WORTH_A_PROCESS))
        with claim(out, owner, BATCH_FILES) as folder, ExitStack() as stack:
            folder.check(BATCH_FILES)
            new = stack.enter_context(folder.replacing(BATCH_FILES))
            # This process judges the first share of the fruit, and each worker one other share.
            shares = {}
            if cuts:
                workers = stack.enter_context(WorkerPool(len(cuts)))
                for number, span in enumerate(pairwise([*cuts, None])):
                    path = new / "shares" / str(number)
                    shares[path] = workers.submit(
                        _judge_share, results, row.id, span, criteria, path
                    )
            fruit = _judged(stored, (None, cuts[0] if cuts else None), criteria)
            fruit = _counted(fruit, len(cuts) + 1, total, progress)
            later = ((share, future.result()[0]) for share, future in shares.items())
            try:
                lot = write_outputs(
                    new,
                    fruit,
                    stored.errors(),
                    context,
                    workbook=workbook,
                    metadata=criteria.metadata,
                    later=later,
                )
            except WorkerCrashed as error:
                raise PomogradeError("a worker died; run the same command again") from error
        elsewhere = [future.result()[1] for future in shares.values()]
        unmatched = (name for name in criteria.unmatched() if all(name in s for s in elsewhere))
        summary = summarise(stored, out, lot, criteria)
        return replace(summary, unmatched_weights=tuple(unmatched), moved_to=folder.moved_to)


def _judged(stored: StoredLot, span: Span, criteria: Criteria) -> Iterator[Graded]:
    info = stored.info()
    if info.source == "grade":
        return criteria.judge_all(stored.apples(*span))
    before = Criteria(stored.standard(), info.variety, None)
    return (criteria.judge_again(one, before) for one in stored.fruit_between(*span))


def _judge_share(
    results: Path, lot_id: int, span: Span, criteria: Criteria, share: Path
) -> tuple[Digest, set[str]]:
    """In a worker: write the rows of one share. Also returns the weights that it did not use."""
    with Store(results, read_only=True) as store:
        stored = store.lot(lot_id)
        assert stored
        fruit = _judged(stored, span, criteria)
        context = Context(criteria.standard, criteria.variety)
        digest = write_share(share, fruit, context, criteria.metadata)
    return digest, set(criteria.unmatched())


def _counted(
    fruit: Iterator[Graded], processes: int, total: int, progress: Progress | None
) -> Iterator[Graded]:
    """Report progress, assuming that all processes are as far as this one."""
    for done, one in enumerate(fruit):
        if progress and done % _PROGRESS_EVERY == 0:
            progress(min(done * processes, total), total)
        yield one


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
    if row.info.source == "trial":
        raise PomogradeError("this is a trial. Run its trial command again, with the other rules")
    if row.info.source == "grade" and not row.finished:
        raise PomogradeError("grading this lot was cut short; run its grade command again first")
    return row
