"""What the station keeps in the store besides the fruit: trays, photos and the log."""

from dataclasses import replace
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from pomograde.core.verdict import Verdict
from pomograde.core.view import Flag
from pomograde.station.errors import NotFound
from pomograde.station.summary import LotSummary
from pomograde.store import LotInfo, StoredLot

SOURCE = "station"
TRAY = "station tray"
"""The kind of blob that holds a `Tray` under its number."""
_LOG = "station log"

Text = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")
]
Points = list[tuple[float, float]]


class Model(BaseModel):
    """A record whose docstrings reach the OpenAPI file, and that refuses a misspelt field."""

    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid")


class LotDetails(BaseModel):
    """What the station keeps in `LotInfo.details`. Lots of other commands get the defaults."""

    grower: str = ""
    inspector: str = ""
    brix: float | None = None
    variety_typed: str = ""
    """The name that was typed, such as a trademark, if the standard has another."""
    summary: LotSummary | None = None
    """None until the lot is first changed."""
    revision: int = 0
    """It rises with every change."""

    @classmethod
    def of(cls, info: LotInfo) -> Self:
        """Read the details of a lot."""
        return cls.model_validate(info.details)

    def set_in(self, info: LotInfo) -> LotInfo:
        """A copy of `info` with these details."""
        return replace(info, details=info.details | self.model_dump())


class ViewId(NamedTuple):
    """One apple in one photo. Corrections refer to these, because they never change."""

    photo: str
    place: int


class MarkId(NamedTuple):
    """One mark of one view."""

    photo: str
    place: int
    mark: int

    @property
    def view_id(self) -> ViewId:
        """The view that shows it."""
        return ViewId(self.photo, self.place)

    def __str__(self) -> str:
        return f"{self.photo}:{self.place}:{self.mark}"


class Advice(Model):
    """Something that is wrong with a photo."""

    cause: str
    """`shaken`, `blurred`, `glare`, `clipped`, `hidden`, `tiny`, `dark`, `bright`, `no-mat`,
    `approximate-scale`, `mismatched`, `ambiguous`, `rolled`, `one-side`, `left-out`, or
    `other-tray` if apples are missing."""
    problem: str
    remedy: str
    retake: bool = True
    """False for a hint that does not call for another photo."""


class TrayPhoto(Model):
    """One photo of a tray."""

    name: str
    """Given by the station, and never used again in the lot."""
    file_name: str
    """What the sender called it. It is only ever shown."""
    sha256: str
    """Of the file as it was sent."""
    received: str
    width: int
    height: int
    """Of the upright photo at full size, which all coordinates refer to."""
    left_out: int = 0
    """How many things in it were not taken for apples."""
    as_sent: bool = False
    """The inspector said that it belongs to this tray, whatever its apples look like."""
    advice: list[Advice] = Field(default_factory=list)


class Place(Model):
    """Where an apple lies in one photo."""

    photo: str
    place: int
    """Its position, from 0, in the photo's reading order."""
    box: tuple[float, float, float]
    """Left, top and side of a square around it."""
    outline: Points
    rolled: bool = False
    """It lay elsewhere in the earlier photos."""

    @property
    def view_id(self) -> ViewId:
        """The view that this is the place of."""
        return ViewId(self.photo, self.place)


class TrayFruit(Model):
    """One apple of a tray."""

    number: int
    """It stays the same when photos are added."""
    fruit: str
    """Its name in the lot."""
    places: list[Place]
    doubt: Flag | None = None
    """Why its places may not all show the same apple."""
    one_sided: bool = False
    """Whether its other side is still to be seen."""
    measured: Verdict
    """The verdict from the photos alone."""
    verdict: Verdict | None
    """The verdict that counts, with corrections; null if it was marked as no apple."""
    corrected: bool
    note: str = ""
    """The inspector's note on it."""

    @property
    def view_ids(self) -> list[ViewId]:
        """Its views, in the order of the photos."""
        return [place.view_id for place in self.places]


class Tray(Model):
    """Some apples, and the photos that show them."""

    format: Literal[1] = 1
    number: int
    photos_received: int = 0
    """Removed ones included."""
    photos: list[TrayPhoto] = Field(default_factory=list)
    fruit: list[TrayFruit] = Field(default_factory=list)

    @property
    def key(self) -> str:
        """The name of its item in the store."""
        return f"tray {self.number}"


class LogEntry(Model):
    """One entry of a lot's log. Entries are never changed or removed."""

    time: str = ""
    action: Literal["class", "mark", "diameter", "note", "photo", "lot"]
    text: str
    by: str = ""
    note: str = ""
    fruit: str | None = None
    views: list[ViewId] = Field(default_factory=list)
    """The views that it is about, as pairs of photo and place."""
    mark: int | None = None
    """The index of the corrected mark in the first of `views`."""
    other_marks: list[MarkId] = Field(default_factory=list)
    """The further marks that show the same defect, as photo, place and index."""
    value: str | None = None
    """The class, kind of mark, diameter in mm or note; null where a correction was taken back."""
    decayed: bool = False
    not_decayed: bool = False
    """With neither, a reject is decayed if rot was measured, and possible rot stays in doubt."""
    measured: Verdict | None = None
    """The verdict from the photos alone."""
    before: Verdict | None = None
    """The verdict just before this entry, with the corrections of marks that were made by then."""

    @property
    def mark_ids(self) -> list[MarkId]:
        """The marks that it corrects."""
        return [] if self.mark is None else [MarkId(*self.views[0], self.mark), *self.other_marks]

    @property
    def decay_text(self) -> str:
        """What it says of decay, to follow the name of a class."""
        return ", decayed" * self.decayed + ", not decayed" * self.not_decayed


def read_trays(lot: StoredLot) -> list[Tray]:
    """All trays, those whose photos were removed included, by number."""
    return [read_tray(lot, number) for number in sorted(map(int, lot.blob_sizes(TRAY)))]


def read_tray(lot: StoredLot, number: int) -> Tray:
    """One tray."""
    if (record := lot.blob(TRAY, str(number))) is None:
        raise NotFound(f"the lot has no tray {number}")
    return Tray.model_validate_json(record)


def find_member(lot: StoredLot, fruit: str) -> tuple[Tray, TrayFruit]:
    """The apple with a name such as ``tray 3#5``, and its tray."""
    record = lot.blob(TRAY, fruit.removeprefix("tray ").partition("#")[0])
    tray = Tray.model_validate_json(record) if record else Tray(number=0)
    for member in tray.fruit:
        if member.fruit == fruit:
            return tray, member
    raise NotFound(f"the lot has no apple {fruit!r}")


def read_log(lot: StoredLot) -> list[LogEntry]:
    """The log, oldest first."""
    return [LogEntry(**event.data, time=event.time) for event in lot.events(_LOG)]


def write_log(lot: StoredLot, entry: LogEntry) -> None:
    """Add a line to the log."""
    lot.log(_LOG, entry.model_dump(mode="json", exclude={"time"}))
