"""From a stored lot to its tables and report."""

from functools import partial
from pathlib import Path

from pomograde.batch.folder import writing_in
from pomograde.grading.lot import Lot
from pomograde.reports.context import Context
from pomograde.reports.outputs import write_outputs
from pomograde.store import FRUIT_PICTURE, TRAY_PICTURE, StoredLot


def report_context(stored: StoredLot) -> Context:
    """The lot's standard, terms, provenance and pictures, as the writers take them."""
    info = stored.info()
    return Context(
        standard=stored.standard(),
        variety=info.variety,
        terms=info.terms,
        provenance=info.provenance,
        fruit_picture=partial(stored.blob, FRUIT_PICTURE),
        tray_picture=partial(stored.blob, TRAY_PICTURE),
    )


def write_lot(stored: StoredLot, folder: Path, *, workbook: bool | None = None) -> Lot:
    """Write the lot's tables and report into `folder`, replacing earlier ones when complete."""
    context = report_context(stored)
    with writing_in(folder):
        return write_outputs(folder, stored.fruit(), stored.errors(), context, workbook=workbook)
