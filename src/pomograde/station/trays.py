"""Working on one lot's trays. Each change judges the tray anew from its views and the log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from pomograde.core.errors import PomogradeError
from pomograde.core.verdict import REJECT, Graded
from pomograde.core.view import View
from pomograde.grader import Grader
from pomograde.grading.judge import judge
from pomograde.measure.trays import match_trays
from pomograde.reports.pictures import fruit_picture
from pomograde.station import records
from pomograde.station.advice import advise
from pomograde.station.corrections import KINDS, NOT_AN_APPLE, Corrections
from pomograde.station.errors import NotFound
from pomograde.station.packing import unpack_views
from pomograde.station.records import Entry, Member, Place, Tray, TrayPhoto, ViewId
from pomograde.store import FRUIT_PICTURE, TRAY_PICTURE, Blob, Item, LotRow, StoredLot

MOST_PHOTOS = 24
"""Of one tray."""
_OUTLINE_POINTS = 48


@dataclass(frozen=True, slots=True)
class Seen:
    """A photo that the grader has looked at, ready to be stored."""

    record: TrayPhoto
    """Still without its name."""
    blobs: dict[str, bytes]
    """By their kinds."""


def views_of(lot: StoredLot, photos: Sequence[str]) -> dict[ViewId, View]:
    """The views of these photos as they were found."""
    views: dict[ViewId, View] = {}
    for name in photos:
        if (packed := lot.blob(records.VIEWS, name)) is None:
            raise NotFound(f"the lot has no photo {name!r}")
        views |= {ViewId(name, n): view for n, view in enumerate(unpack_views(packed, name))}
    return views


def photo_with(lot: StoredLot, sha256: str) -> tuple[Tray, str] | None:
    """The tray and the name of the photo that was sent as this very file, if there is one."""
    for tray in records.read_trays(lot):
        for photo in tray.photos:
            if photo.sha256 == sha256:
                return tray, photo.name
    return None


class Trays:
    """The trays of a lot that is open. Use it inside one transaction of the store."""

    def __init__(self, row: LotRow, lot: StoredLot, grader: Grader) -> None:
        self.row, self.lot, self._grader = row, lot, grader
        self._standard, self._inspector = lot.standard(), row.info.details["inspector"]

    def add_photo(self, seen: Seen, number: int | None, replaces: str | None) -> tuple[Tray, str]:
        """Add a photo to a tray, in place of another photo, or else as a new tray."""
        if replaces is not None:
            tray = self._without(replaces, "retaken")
            if number not in (None, tray.number):
                raise PomogradeError(f"{replaces} is not a photo of tray {number}")
        elif number is not None:
            tray = records.read_tray(self.lot, number)
        else:
            tray = Tray(number=len(self.lot.blob_sizes(records.TRAY)) + 1)
        if len(tray.photos) >= MOST_PHOTOS:
            raise PomogradeError(f"a tray holds at most {MOST_PHOTOS} photos")
        tray.photos_received += 1
        name = f"tray-{tray.number}-{tray.photos_received}.jpg"
        tray.photos.append(seen.record.model_copy(update={"name": name}))
        for kind, data in seen.blobs.items():
            self.lot.add_blob(Blob(kind, name, data))
        return self.judge(tray), name

    def remove_photo(self, name: str) -> Tray:
        """Delete a photo, and with it any apple that no other photo shows."""
        return self.judge(self._without(name, "removed"))

    def set_class(self, fruit: str, grade: str | None, decayed: bool, by: str, note: str) -> Tray:
        """Settle or override an apple's class; with None, take that back."""
        titles = self._standard.titles | {NOT_AN_APPLE: "no apple"}
        choices = (*self._standard.classes, REJECT, NOT_AN_APPLE)
        if grade is not None and grade not in choices:
            raise PomogradeError(f"the class is one of {', '.join(choices)}; not {grade!r}")
        if decayed and grade != REJECT:
            raise PomogradeError("a decayed apple can only be a reject")
        text = f"set to {titles[grade]}" + ", decayed" * decayed if grade else "class taken back"
        entry = Entry(action="class", text=text, by=by, note=note, value=grade, decayed=decayed)
        return self._correct(fruit, entry)

    def set_mark(self, fruit: str, mark: str, kind: str | None, by: str, note: str) -> Tray:
        """Strike a mark or say what it is; with None, take that back."""
        if kind is not None and kind not in KINDS:
            raise PomogradeError(f"the kind is one of {', '.join(KINDS)}; not {kind!r}")
        _, member = records.find_member(self.lot, fruit)
        views = views_of(self.lot, [place.photo for place in member.places])
        for view_id in (place.view_id for place in member.places):
            for index, found in enumerate(views[view_id].marks):
                if mark == name_mark(view_id, index):
                    fate = {None: "restored", "sound": "struck"}.get(kind, f"is {kind}")
                    text = f"{found.kind.text} mark in {view_id.photo} {fate}"
                    entry = Entry(action="mark", text=text, by=by, note=note, value=kind)
                    entry.views, entry.mark = [view_id], index
                    return self._correct(fruit, entry)
        raise NotFound(f"{fruit} has no mark {mark!r}")

    def judge(self, tray: Tray) -> Tray:
        """Match the tray's views, judge its apples with their corrections, and store it all."""
        corrections = Corrections(records.read_log(self.lot))
        views = views_of(self.lot, [photo.name for photo in tray.photos])
        groups = _numbered(tray, views)
        tray.fruit, counted = [], []
        for number, ids in groups.items():
            name = f"{tray.key}#{number}"
            judged = measured = self._graded(name, [views[one] for one in ids])
            if any(map(corrections.of_marks, ids)):
                judged = self._graded(name, [corrections.corrected(one, views[one]) for one in ids])
            verdict = corrections.verdict(ids, measured.verdict, judged.verdict, self._standard)
            tray.fruit.append(
                Member(
                    number=number,
                    fruit=name,
                    places=[_place(one, views[one]) for one in ids],
                    measured=measured.verdict,
                    verdict=verdict,
                    corrected=verdict is not measured.verdict,
                )
            )
            if verdict:
                counted.append(replace(judged, verdict=verdict))
        apples = [member for member in tray.fruit if member.verdict]
        for photo in tray.photos:
            places = [(member.number, place) for member in apples for place in member.places]
            shown = {n: views[place.view_id] for n, place in places if place.photo == photo.name}
            photo.advice = advise(shown, len(apples))
        blobs = [Blob(FRUIT_PICTURE, one.apple.fruit, fruit_picture(one)) for one in counted]
        blobs.append(Blob(records.TRAY, str(tray.number), tray.model_dump_json().encode()))
        self.lot.put(Item(tray.key, tuple(counted), blobs=tuple(blobs)))
        return tray

    def _graded(self, name: str, views: Sequence[View]) -> Graded:
        """One grader serves all lots, so the verdict is by the lot's own standard and variety."""
        graded = self._grader.judge(name, views)
        return replace(graded, verdict=judge(graded.apple, self._standard, self.lot.info().variety))

    def _correct(self, fruit: str, entry: Entry) -> Tray:
        tray, member = records.find_member(self.lot, fruit)
        corrections = Corrections(records.read_log(self.lot))
        ids = [place.view_id for place in member.places]
        views = views_of(self.lot, [one.photo for one in ids])
        judged = self._graded(fruit, [corrections.corrected(one, views[one]) for one in ids])
        entry.fruit, entry.views = fruit, entry.views or ids
        entry.measured, entry.before = member.measured, judged.verdict
        entry.by = entry.by or self._inspector
        if entry.mark is None:
            standing = corrections.of_class(ids)
        else:
            standing = corrections.of_marks(entry.views[0]).get(entry.mark)
        if _is_repeat(entry, standing):
            return tray
        records.write_log(self.lot, entry)
        return self.judge(tray)

    def _without(self, name: str, fate: str) -> Tray:
        for tray in records.read_trays(self.lot):
            if name in (photo.name for photo in tray.photos):
                break
        else:
            raise NotFound(f"the lot has no photo {name!r}")
        tray.photos = [photo for photo in tray.photos if photo.name != name]
        for kind in (records.PHOTO, records.VIEWS, TRAY_PICTURE):
            self.lot.remove_blob(kind, name)
        # Taking a bad tray out of the sample is a way to bend a verdict, so it leaves a trace.
        classes = ", ".join(member.measured.grade for member in tray.fruit)
        text = f"{name} {fate}; the classes measured on {tray.key} were {classes}"
        records.write_log(self.lot, Entry(action="photo", text=text, by=self._inspector))
        return tray


def name_mark(view_id: ViewId, index: int) -> str:
    """What the API calls one mark of one view."""
    return f"{view_id.photo}:{view_id.place}:{index}"


def _is_repeat(entry: Entry, standing: Entry | None) -> bool:
    """Whether the entry says nothing new, as when a request is sent twice."""
    if standing is None:
        return entry.value is None
    ignored = {"time"} if entry.mark is None else {"time", "before"}
    return entry.model_dump(exclude=ignored) == standing.model_dump(exclude=ignored)


def _numbered(tray: Tray, views: dict[ViewId, View]) -> dict[int, list[ViewId]]:
    """The views of each apple by its number. An apple that had a number keeps it."""
    ids = {view: view_id for view_id, view in views.items()}
    per_photo = [[v for v in views.values() if v.image == photo.name] for photo in tray.photos]
    known = {p.view_id: m.number for m in tray.fruit for p in m.places if p.view_id in views}
    fresh = count(max(known.values(), default=0) + 1)
    groups: dict[int, list[ViewId]] = {}
    for group in match_trays(per_photo):
        numbers = (known.get(ids[view]) for view in group)
        number = next((n for n in numbers if n and n not in groups), None) or next(fresh)
        groups[number] = [ids[view] for view in group]
    return dict(sorted(groups.items()))


def _place(view_id: ViewId, view: View) -> Place:
    window, points_xy = view.window, view.outline.points_xy
    left, top = window.centre_x - window.side_px / 2, window.centre_y - window.side_px / 2
    fewer = points_xy[:: max(1, len(points_xy) // _OUTLINE_POINTS)]
    return Place(
        photo=view_id.photo,
        place=view_id.place,
        box=(round(left, 1), round(top, 1), round(window.side_px, 1)),
        outline=np.round(fewer.astype(float), 1).tolist(),
    )
