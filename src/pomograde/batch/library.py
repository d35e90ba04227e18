"""The library's `grade`: photos in, graded fruit out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from pomograde.batch.run import Batch, Request
from pomograde.batch.summary import Progress
from pomograde.core.errors import PomogradeError
from pomograde.core.verdict import Graded
from pomograde.grader import Settings
from pomograde.grading.lot import LotTerms
from pomograde.store import OTHER_THINGS, Store

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Results:
    """What `grade` found, in the order of the tables."""

    fruit: list[Graded]
    errors: list[tuple[str, str]]
    """Each image that was not graded, with the cause."""
    provenance: dict[str, Any]
    """The version, settings and model hashes."""
    other_things: int = 0
    """Things in the photos that were left out because they are not apples."""

    def __repr__(self) -> str:
        return f"<Results: {len(self.fruit):,} fruit, {len(self.errors):,} files not graded>"


def grade(
    paths: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    group: str | None = None,
    weights: PathLike | None = None,
    metadata: PathLike | None = None,
    lot: str | None = None,
    claim: str | None = None,
    packing: str | None = None,
    lot_size: int | None = None,
    sample: int | None = None,
    sized_by: str | None = None,
    percent_by: str | None = None,
    xlsx: bool = False,
    masks: bool = False,
    export: str | Iterable[str] | None = None,
    keep_views: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Results:
    """Grade the photos in some files and folders, as ``pomograde grade`` does.

    Args:
        paths: A photo or a folder, which is searched recursively; or several.
        out: The folder for the store, tables and report. Without it nothing is written.
        group: ``folder``, or a regular expression whose first group names the fruit or tray.
        weights: A table with the columns ``fruit`` and ``weight_g`` or ``brix``.
        metadata: A table by ``fruit``, ``tray`` or ``image``. Its columns are added to
            ``fruit.csv``, and its ``variety``, ``weight_g`` and ``brix`` are judged by.
        lot: The lot's name. This and the next seven are for the report in `out`.
        claim: The class that the lot is to pass or fail as.
        packing: ``layered`` or ``loose``.
        lot_size: The number of fruit in the whole lot.
        sample: The number of fruit whose shares decide on the lot; by default 100.
        sized_by: ``diameter`` or ``weight``.
        percent_by: ``count`` or ``weight``.
        xlsx: Write the workbook for a large lot too.
        masks: Write a label image for each photo into `out`.
        export: Write labels into `out`, as ``labelme``, ``coco`` or a list of both.
        keep_views: Return each fruit's crops and labels too, about 150 kB a view. Not with `out`.
        workers: The number of processes; by default, all cores, or fewer for a small batch.
        cluster: The address of a Dask scheduler.
        progress: Called with the number of photos done and the number in all.
        **settings: The fields of `Settings`: ``method``, ``variety``, ``standard``, ``profile``,
            ``mm_per_px``, ``model``, ``shape_model``, ``brix``, ``blush_hue``, ``outlines``.

    Returns:
        Each fruit's measurements and verdict, and the files that could not be graded.

    Example:
        >>> results = grade("photos", variety="Gala", group="folder")  # doctest: +SKIP
        >>> {one.apple.fruit: one.verdict.grade for one in results.fruit}  # doctest: +SKIP
        {'apple1': 'I', 'apple2': 'reject'}
    """
    if unknown := settings.keys() - {field.name for field in fields(Settings)}:
        raise TypeError(f"grade() got an unexpected keyword argument {min(unknown)!r}")
    terms = LotTerms(lot or "", claim, packing, lot_size, sample, sized_by, percent_by)
    if out is None and (masks or export or xlsx or terms != LotTerms()):
        raise PomogradeError("masks, export, xlsx and the lot's terms need `out`, to write into")
    if out is not None and keep_views:
        raise PomogradeError("the store keeps no views, so keep_views cannot go with `out`")
    request = Request(
        paths=[Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths)),
        settings=Settings(**settings),
        group=group,
        weights=Path(weights) if weights else None,
        metadata=Path(metadata) if metadata else None,
        terms=terms,
        masks=masks,
        export=[export] if isinstance(export, str) else list(export or ()),
        workbook=xlsx or None,
        workers=workers,
        cluster=cluster,
    )
    batch = Batch(request, None if out is None else Path(out))
    if out is None:
        items = batch.items(keep_views=keep_views, progress=progress)
        fruit = [one for item in items for one in item.fruit]
        errors = [error for item in items for error in item.errors]
        counts = (blob.data for item in items for blob in item.blobs if blob.kind == OTHER_THINGS)
        return Results(fruit, errors, batch.provenance, sum(map(int, counts)))
    summary = batch.run(Path(out), progress)
    with Store(Path(out), read_only=True) as store:
        stored = store.lot(summary.lot_id)
        assert stored
        fruit = list(stored.fruit_with_varieties())
        return Results(fruit, list(stored.errors()), batch.provenance, summary.other_things)
