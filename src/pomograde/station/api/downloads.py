"""The report, the workbook, the tables and the labels of a lot."""

import io
import tempfile
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi import Path as InPath
from fastapi.responses import HTMLResponse

from pomograde.core.verdict import REJECT
from pomograde.reports.context import Context, Struck
from pomograde.reports.outputs import FILES, REPORT, WORKBOOK, write_outputs
from pomograde.runtime.folder import writing_in
from pomograde.runtime.publish import report_context
from pomograde.station import records
from pomograde.station.api.common import ServiceDep, attachment, bytes_of
from pomograde.station.api.zone import ZoneDep
from pomograde.station.errors import NotFound
from pomograde.station.labels import write_labels
from pomograde.station.search import started
from pomograde.store import LotRow, StoredLot

router = APIRouter(tags=["Downloads"])
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)


@router.get("/lots/{lot}/files/{file}", response_class=Response, responses={200: bytes_of("*/*")})
def get_file(
    service: ServiceDep,
    zone: ZoneDep,
    lot: int,
    file: Annotated[str, InPath(description=", ".join(FILES))],
    appendix: Annotated[bool, Query(description="Whether the report prints its appendix")] = False,
) -> Response:
    """One of the files that `pomograde grade` writes, for the lot as it is now."""
    if file not in FILES:
        raise NotFound(f"there is no file {file!r}; there are {', '.join(FILES)}")
    with service.reading(lot) as (row, stored), tempfile.TemporaryDirectory() as scratch:
        folder, context = (
            Path(scratch),
            replace(_context(row, stored, zone), print_appendix=appendix),
        )
        with writing_in(folder):
            fruit, errors = stored.fruit(), stored.errors()
            workbook, metadata = file == WORKBOOK, stored.metadata()
            write_outputs(folder, fruit, errors, context, workbook=workbook, metadata=metadata)
        content = (folder / file).read_bytes()
    if file == REPORT:
        return HTMLResponse(content, headers={"Content-Security-Policy": _REPORT_POLICY})
    return attachment(content, f"lot-{lot}-{file}")


@router.get(
    "/lots/{lot}/labels.zip", response_class=Response, responses={200: bytes_of("application/zip")}
)
def get_labels(service: ServiceDep, lot: int) -> Response:
    """The apples whose marks were corrected, as photos and LabelMe files for `train skin`."""
    archive = io.BytesIO()
    with service.reading(lot) as (_, stored):
        write_labels(stored, archive)
    return attachment(archive.getvalue(), f"lot-{lot}-labels.zip")


def _context(row: LotRow, lot: StoredLot, zone: tzinfo | None) -> Context:
    """For the station's own lots, the report states what was corrected or left out."""
    context = report_context(lot)
    if row.info.source != records.SOURCE:
        return context
    members = [member for tray in records.read_trays(lot) for member in tray.fruit]
    log, grades = records.read_log(lot), list(context.standard.titles)
    struck = [_struck(member, log) for member in members if member.verdict is None]
    struck.sort(key=lambda one: (one.measured.grade != REJECT, -grades.index(one.measured.grade)))
    stated, start = records.LotDetails.of(row.info), started(row, zone)
    details = {
        "Grower": stated.grower,
        "Inspector": stated.inspector,
        "Started": f"{start:%Y-%m-%d %H:%M %Z}",
        "At the station": f"lot {row.id}",
        "Delivered as": stated.variety_typed,
        "Apples corrected": sum(one.corrected for one in members if one.verdict),
        "Struck as no apple": len(struck),
        "Photos retaken, moved or removed": sum(entry.action == "photo" for entry in log),
    }
    return replace(
        context,
        details={name: str(value) for name, value in details.items() if value},
        date=start.date().isoformat(),
        struck=struck,
    )


def _struck(member: records.TrayFruit, log: list[records.LogEntry]) -> Struck:
    views = set(member.view_ids)
    *_, entry = (one for one in log if one.action == "class" and views & set(one.views))
    return Struck(member.fruit, member.measured, entry.by, entry.note)
