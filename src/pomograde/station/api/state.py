"""A lot as the API shows it, in a list and after every change."""

from pomograde.grading.lot import Lot
from pomograde.station import records
from pomograde.station.records import LotDetails, Model, Tray
from pomograde.station.search import lot_name
from pomograde.station.service import Service
from pomograde.station.summary import LotSummary
from pomograde.store import LotRow


class LotLine(Model):
    """A lot in a list. Times are ISO 8601 in UTC."""

    id: int
    source: str
    """`station`, or `grade` or `line` for results that can only be read here."""
    created: str
    finished: str | None
    name: str
    grower: str
    variety: str | None
    variety_typed: str
    """The name that was typed, such as a trademark, if the standard has another."""
    standard: str
    claimed: str | None
    classes: dict[str, int]
    """The number of fruit in each class that has any."""
    outcome: str | None
    """`pass`, `fail`, `more` or `review`. In a list, only the station's own lots have one."""
    provisional: bool
    """Whether unseen skin or a missing scale could still undo the pass or the fail."""
    tested: str | None
    """The title of the class that the outcome is about."""


class TrayLine(Model):
    """A tray in a list."""

    number: int
    photos: int
    fruit: int
    one_sided: int
    """How many of them are still to be turned over."""
    to_settle: list[str]
    """The apples whose quality is in doubt. Those that wait only for the °Brix are not listed."""
    retake: bool
    """Whether one of its photos should be retaken."""


class LotState(LotLine):
    """A lot with its verdict."""

    inspector: str
    brix: float | None
    standard_title: str
    titles: dict[str, str]
    """What each class is called, best first, then `reject` and `review`."""
    result: Lot
    trays: list[TrayLine]
    revision: int
    """It rises with every change at the station."""


class Changed(Model):
    """A tray and its lot after a change."""

    tray: Tray
    lot: LotState


def lot_state(service: Service, lot_id: int) -> LotState:
    """The lot as it is now."""
    with service.reading(lot_id) as (row, lot):
        result, standard, trays = service.result(row, lot), lot.standard(), records.read_trays(lot)
    line, details = lot_line(row, LotSummary.of(result, standard)), LotDetails.of(row.info)
    return LotState(
        **line.model_dump(),
        inspector=details.inspector,
        brix=details.brix,
        standard_title=standard.title,
        titles=standard.titles,
        result=result,
        trays=[_tray_line(tray) for tray in trays if tray.photos],
        revision=details.revision,
    )


def lot_line(row: LotRow, summary: LotSummary | None = None) -> LotLine:
    """The lot in a list; by default with its stored summary."""
    info, details = row.info, LotDetails.of(row.info)
    summary = summary or details.summary
    return LotLine(
        id=row.id,
        source=info.source,
        created=row.created,
        finished=row.finished,
        name=lot_name(info),
        grower=details.grower,
        variety=info.variety,
        variety_typed=details.variety_typed,
        standard=row.standard,
        claimed=info.terms.claimed,
        classes=row.classes,
        outcome=summary.outcome if summary else None,
        provisional=bool(summary and summary.provisional),
        tested=summary.titles[summary.tested] if summary and summary.tested else None,
    )


def _tray_line(tray: Tray) -> TrayLine:
    verdicts = {member.fruit: member.verdict for member in tray.fruit if member.verdict}
    return TrayLine(
        number=tray.number,
        photos=len(tray.photos),
        fruit=len(verdicts),
        one_sided=sum(member.one_sided for member in tray.fruit if member.verdict),
        to_settle=[fruit for fruit, verdict in verdicts.items() if verdict.in_doubt],
        retake=any(advice.retake for photo in tray.photos for advice in photo.advice),
    )
