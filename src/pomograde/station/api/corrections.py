"""The inspector's corrections. Each is logged beside the measured verdict, and can be undone."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pomograde.grading.provisional import MAX_MM, MIN_MM
from pomograde.station.api.common import ServiceDep
from pomograde.station.api.state import Changed, lot_state
from pomograde.station.records import Model, Text

router = APIRouter(tags=["Corrections"])


class CorrectionRequest(Model):
    """Who corrects which apple, and why."""

    fruit: Text
    by: Text = ""
    """By default the lot's inspector."""
    note: Text = ""


class ClassCorrection(CorrectionRequest):
    """A class from the inspector."""

    grade: Text | None
    """A class of the standard, `reject` or `not-an-apple`. Null goes back to the measured class."""
    decayed: bool | None = None
    """Whether a reject counts against the tolerance for decay. By default, if rot was measured.
    A reject for `possible rot` is still to be settled until this is given."""


class MarkCorrection(CorrectionRequest):
    """What a defect really is."""

    mark: Text
    """The `id` of any of its marks."""
    kind: Text | None
    """`sound` strikes it, as do `cavity` and `covered`. `rot`, `scab`, `bruise`, `russet`,
    `broken skin` or `other blemish` confirm it as that. Null goes back to what was found."""


class DiameterCorrection(CorrectionRequest):
    """A diameter from the inspector's gauge."""

    diameter_mm: Annotated[float, Field(ge=MIN_MM, le=MAX_MM)] | None
    """Null goes back to the one from the photos."""


@router.put("/lots/{lot}/class")
def set_class(service: ServiceDep, lot: int, correction: ClassCorrection) -> Changed:
    """Settle a `review` case or override a class, for quality and for size.

    If a later photo shows a new fault that the class does not allow, it goes back to `review`.
    """
    with service.changing(lot) as editor:
        tray = editor.set_class(**correction.model_dump())
    return Changed(tray=tray, lot=lot_state(service, lot))


@router.put("/lots/{lot}/mark")
def set_mark(service: ServiceDep, lot: int, correction: MarkCorrection) -> Changed:
    """Strike a false defect, or say what it is, in every photo that shows it."""
    with service.changing(lot) as editor:
        tray = editor.set_mark(**correction.model_dump())
    return Changed(tray=tray, lot=lot_state(service, lot))


@router.put("/lots/{lot}/diameter")
def set_diameter(service: ServiceDep, lot: int, correction: DiameterCorrection) -> Changed:
    """Give an apple's true diameter. The sizes of its defects follow from it."""
    with service.changing(lot) as editor:
        tray = editor.set_diameter(**correction.model_dump())
    return Changed(tray=tray, lot=lot_state(service, lot))


@router.put("/lots/{lot}/note")
def set_note(service: ServiceDep, lot: int, correction: CorrectionRequest) -> Changed:
    """Write the apple's note, in place of an earlier one. It is printed among its reasons."""
    with service.changing(lot) as editor:
        tray = editor.set_note(**correction.model_dump())
    return Changed(tray=tray, lot=lot_state(service, lot))
