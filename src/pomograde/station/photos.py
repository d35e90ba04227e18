"""A lot's photos in the store: what is kept of each, and how one is found again."""

import io
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace

import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.photo import Photo
from pomograde.core.view import View
from pomograde.measure.matching import NewShot, flecks_of
from pomograde.measure.matching.pattern import SAME_SIDE, Pattern
from pomograde.measure.sphere_model import SphereModel
from pomograde.reports.pictures import tray_picture
from pomograde.station.errors import NotFound
from pomograde.station.packing import pack_photo, pack_views, unpack_views
from pomograde.station.records import Tray, TrayPhoto, ViewId, read_trays
from pomograde.store import TRAY_PICTURE, Blob, StoredLot
from pomograde.store.records import now

_JPEG, _VIEWS, _SKIN = "station photo", "station views", "station skin 2"
"""Kinds of blob that are stored under a photo's name. Only the first two are always there.
`_SKIN` only saves time, so it gets a new name whenever its arrays change their meaning."""


@dataclass(frozen=True, slots=True)
class Upload:
    """A segmented photo that is in no tray yet."""

    record: TrayPhoto
    blobs: dict[str, bytes]
    """What the store keeps of it, by kind. A missing blob is empty."""
    views: Sequence[View] = ()
    """Empty for a photo that was taken out of the store, whose views are only in `blobs`."""

    @classmethod
    def of(
        cls, photo: Photo, views: Sequence[View], file_name: str, sha256: str, pool: Executor
    ) -> "Upload":
        """Pack a photo and its views."""
        width, height = photo.size_wh
        record = TrayPhoto(
            name="", file_name=file_name, sha256=sha256, received=now(), width=width, height=height
        )
        blobs = {
            _VIEWS: pool.submit(pack_views, views),
            _JPEG: pool.submit(pack_photo, photo),
            _SKIN: pool.submit(_pack_skin, views),
            TRAY_PICTURE: pool.submit(lambda: tray_picture(photo, views) or b""),
        }
        return cls(record, {kind: blob.result() for kind, blob in blobs.items()}, views)

    @classmethod
    def take_from(cls, lot: StoredLot, record: TrayPhoto) -> "Upload":
        """Remove a photo from the store, with all that any version kept under its name.

        This is the inverse of `put_in`.
        """
        return cls(record, lot.take_blobs(record.name))

    def put_in(self, lot: StoredLot, name: str) -> TrayPhoto:
        """Store it under a name. Returns the record that its tray is to keep."""
        for kind, data in self.blobs.items():
            if data:
                lot.add_blob(Blob(kind, name, data))
        return self.record.model_copy(update={"name": name})

    def views_as(self, name: str) -> dict[ViewId, View]:
        """Its views, under the name that it was given in a tray."""
        views = self.views or unpack_views(self.blobs[_VIEWS], name)
        return {ViewId(name, place): replace(view, image=name) for place, view in enumerate(views)}

    def matching_tray(self, lot: StoredLot) -> Tray | None:
        """The tray with a photo of the same sides of most of these apples, at any angle.

        The broad pattern survives a blurred shot, and the flecks a camera that was tilted.
        """
        own, shot = _unpack_skin(self.blobs[_SKIN])[0], NewShot(self.views)
        for tray in reversed(read_trays(lot)):
            for name in (photo.name for photo in tray.photos):
                packed = lot.blob(_SKIN, name) or _pack_skin([*views_of(lot, [name]).values()])
                skin, flecks = _unpack_skin(packed)
                same = own.correlation(skin) > SAME_SIDE
                matches = min(same.any(axis=0).sum(), same.any(axis=1).sum())
                if 2 * matches > len(same) or shot.repeats(flecks):
                    return tray
        return None


def find_photo(lot: StoredLot, name: str) -> tuple[Tray, TrayPhoto]:
    """The photo with this name, and its tray."""
    for tray in read_trays(lot):
        for photo in tray.photos:
            if photo.name == name:
                return tray, photo
    raise _missing(name)


def photo_with(lot: StoredLot, sha256: str) -> tuple[Tray, str] | None:
    """The tray and the name of the photo whose file had this hash, if there is one."""
    photos = ((tray, photo) for tray in read_trays(lot) for photo in tray.photos)
    return next(((tray, photo.name) for tray, photo in photos if photo.sha256 == sha256), None)


def jpeg_of(lot: StoredLot, name: str) -> bytes:
    """The copy of a photo that was kept."""
    return _blob(lot, _JPEG, name)


def views_of(lot: StoredLot, names: Sequence[str]) -> dict[ViewId, View]:
    """The stored views of these photos, without corrections."""
    return {
        ViewId(name, place): view
        for name in names
        for place, view in enumerate(unpack_views(_blob(lot, _VIEWS, name), name))
    }


def _pack_skin(views: Sequence[View]) -> bytes:
    skin = Pattern.of([SphereModel.of(one) for one in views])
    np.savez(file := io.BytesIO(), flecks=flecks_of(views), **asdict(skin))
    return file.getvalue()


def _unpack_skin(packed: bytes) -> tuple[Pattern, Floats]:
    with np.load(io.BytesIO(packed)) as file:
        return Pattern(file["contrast"], file["pattern"]), file["flecks"]


def _blob(lot: StoredLot, kind: str, name: str) -> bytes:
    if (data := lot.blob(kind, name)) is None:
        raise _missing(name)
    return data


def _missing(name: str) -> NotFound:
    return NotFound(f"the lot has no photo {name!r}")
