"""Follow one tray or lone fruit through its stored views. The result is stored too.

So is the state of its trackers, from which a later run goes on with the new visits alone.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pomograde.batch.stored_views import VIEWS, unpack_views
from pomograde.core.photo import Window
from pomograde.core.view import View
from pomograde.runtime.pool import WorkerPool
from pomograde.store import Blob, Store, StoredLot
from pomograde.store.records import from_json, to_json
from pomograde.trial.checkpoint import dump_state, load_state
from pomograde.trial.design import Series, Visit
from pomograde.trial.identity import Identities, TrayIdentity
from pomograde.trial.lesions import LesionTracker, Sighting
from pomograde.trial.strips import tile

_FOLLOWED, _CHECKPOINT = "followed", "checkpoint"
"""Kinds of blob. A series has one of each, under the same name."""
_RIVAL = 0.6
"""Beside a lone fruit, one of this share of its diameter may be the one that is meant."""
_AT_A_TIME = 64


@dataclass(frozen=True, slots=True)
class Seen:
    """One stored apple of one visit."""

    stored_name: str
    fruit: int | None
    """Its number in the series, from 0; None if that is not certain."""
    lesions: list[Sighting]
    picture: str
    """From `strips.tile`."""


@dataclass(frozen=True, slots=True)
class Followed:
    """All that following a series adds to its measurements."""

    cells: list[tuple[int, int] | None]
    """The row and column of each fruit."""
    seen: dict[str, list[Seen]] = field(default_factory=dict)
    in_doubt: dict[str, list[int]] = field(default_factory=dict)
    """Both are by the visit's key."""


@dataclass(slots=True)
class _Trackers:
    """What is remembered of a series from one visit to the next."""

    tray: TrayIdentity = field(default_factory=TrayIdentity)
    lesions: dict[int, LesionTracker] = field(default_factory=dict)
    """By the fruit's number."""


class _StoredViews:
    """Reads views from the store, and can say later where each came from."""

    def __init__(self, stored: StoredLot) -> None:
        self._stored = stored
        self._places: dict[tuple[str, Window], tuple[str, int]] = {}

    def of_fruit(self, name: str) -> list[View]:
        views = unpack_views(self._stored.blob(VIEWS, name) or b"")
        self._places |= {(one.image, one.window): (name, i) for i, one in enumerate(views)}
        return views

    def place_of(self, view: View) -> tuple[str, int] | None:
        return self._places.get((view.image, view.window))

    def at(self, place: tuple[str, int]) -> View:
        return self.of_fruit(place[0])[place[1]]


def follow_all(
    out: Path, stored: StoredLot, all_series: Sequence[Series], pool: WorkerPool | None
) -> Iterator[tuple[Series, Followed]]:
    """Each series in turn. If visits were only added at its end, only those are followed."""
    fingerprints, have = stored.fingerprints(), set(stored.blob_sizes(_FOLLOWED))
    names = {series.name: _blob_names(stored, series, fingerprints) for series in all_series}
    _forget(stored, have.difference(*names.values()))

    def resumed(series: Series) -> tuple[Series, str | None]:
        """The visits that are left, and the name of the blobs of those before them."""
        own = names[series.name]
        done = max((count for count, name in enumerate(own) if name in have), default=0)
        return replace(series, visits=series.visits[done:]), own[done] if done else None

    ahead = min(2 * pool.size, _AT_A_TIME) if pool else 1
    for start in range(0, len(all_series), ahead):
        some = all_series[start : start + ahead]
        waits = {
            series.name: pool.in_background(_follow_in_worker, out, stored.id, *resumed(series))
            if pool
            else partial(follow, stored, *resumed(series))
            for series in some
            if names[series.name][-1] not in have
        }
        for series in some:
            *earlier, name = names[series.name]
            if series.name in waits:
                followed, checkpoint = waits[series.name]()
                # In this order, a run that is stopped leaves no result without its checkpoint.
                stored.add_blob(Blob(_CHECKPOINT, name, checkpoint))
                stored.add_blob(Blob(_FOLLOWED, name, to_json(followed).encode()))
            _forget(stored, have.intersection(earlier))
            yield series, _read_followed(stored, name)


def follow(stored: StoredLot, series: Series, after: str | None) -> tuple[Followed, bytes]:
    """Name the fruit and the lesions of a series, holding one visit's pixels at a time.

    `after` names the blobs of any earlier visits. Returns the result of all, and a checkpoint.
    """
    store, trackers, followed = _StoredViews(stored), _Trackers(), Followed([])
    if after:
        trackers = load_state(stored.blob(_CHECKPOINT, after) or b"", store.at)
        followed = _read_followed(stored, after)
    for visit in series.visits:
        names = _stored_names(stored, visit)
        if not (fruit := list(map(store.of_fruit, names))):
            continue
        found = _lone(fruit) if series.lone else _on_tray(trackers.tray, fruit, visit.images)
        followed.in_doubt[visit.key] = sorted(found.in_doubt)
        followed.seen[visit.key] = seen = []
        for name, views, number in zip(names, fruit, found.fruit, strict=True):
            if number is not None:
                tracker = trackers.lesions.setdefault(number, LesionTracker())
                lesions = tracker.add(visit.time.days, views, found.turn_rad)
                seen.append(Seen(name, number, lesions, tile(views, lesions, found.turn_rad)))
            elif found.in_doubt or not series.lone:
                seen.append(Seen(name, None, [], tile(views, [], 0)))
    followed.cells[:] = [None] if series.lone else trackers.tray.cells()
    return followed, dump_state(trackers, store.place_of)


def _follow_in_worker(
    out: Path, lot_id: int, series: Series, after: str | None
) -> tuple[Followed, bytes]:
    with Store(out, read_only=True) as store:
        stored = store.lot(lot_id)
        assert stored
        return follow(stored, series, after)


def _read_followed(stored: StoredLot, name: str) -> Followed:
    return from_json(Followed, (stored.blob(_FOLLOWED, name) or b"").decode())


def _forget(stored: StoredLot, names: set[str]) -> None:
    for name in names:
        stored.remove_blob(_FOLLOWED, name)
        stored.remove_blob(_CHECKPOINT, name)


def _stored_names(stored: StoredLot, visit: Visit) -> list[str]:
    return [one.apple.fruit for one in stored.fruit(visit.key)]


def _blob_names(stored: StoredLot, series: Series, fingerprints: dict[str, str]) -> list[str]:
    """The name of the blobs after no visit, one visit and so on. Any change gives new names."""
    digest = hashlib.sha256(repr((series.name, series.lone)).encode())
    names = [digest.hexdigest()]
    for visit in series.visits:
        # A visit with an error has no fingerprint, so its stored views stand for it.
        content = fingerprints.get(visit.key) or [
            (name, stored.blob(VIEWS, name)) for name in _stored_names(stored, visit)
        ]
        digest.update(repr((visit.key, visit.time.days, visit.images, content)).encode())
        names.append(digest.hexdigest())
    return names


def _lone(fruit: list[list[View]]) -> Identities:
    """The path names the fruit. Much smaller things, as in the background, are passed over."""
    sizes = [max(view.outline.diameter_px for view in views) for views in fruit]
    rivals = [size >= _RIVAL * max(sizes) for size in sizes]
    if sum(rivals) > 1:
        return Identities([None] * len(fruit), {0}, 0.0)
    return Identities([0 if is_it else None for is_it in rivals], set(), 0.0)


def _on_tray(tray: TrayIdentity, fruit: list[list[View]], images: list[str]) -> Identities:
    """The photos of one visit have been matched, so the one with most fruit stands for all."""
    photos: dict[str, dict[int, View]] = {image: {} for image in images}
    for index, views in enumerate(fruit):
        for view in views:
            photos.setdefault(view.image, {})[index] = view
    fullest = max(photos.values(), key=len)
    found = tray.add(list(fullest.values()))
    numbers = dict(zip(fullest, found.fruit, strict=True))
    in_doubt = found.in_doubt
    if len(fullest) < len(fruit):
        in_doubt = {number for number in range(len(tray.cells())) if number not in found.fruit}
    return Identities([numbers.get(index) for index in range(len(fruit))], in_doubt, found.turn_rad)
