"""All the material that training examples are made from, and how often each source is drawn."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, Generic, TypeVar

import numpy as np

from pomograde.core.arrays import Bytes
from pomograde.core.labels import Label
from pomograde.training.augment.copy_paste import PASTED, Graft, grafts
from pomograde.training.augment.noise import Rng
from pomograde.training.data.labelled import (
    ANY_DEFECT,
    MAGENTA_SOURCE,
    SOUND,
    Cutout,
    LabelledPhoto,
    bits,
    cutouts,
    fill,
)

_Item = TypeVar("_Item", LabelledPhoto, Cutout, Graft)
_OTHER_FRUIT = {"banana": 1, "pears": 2}
"""The rates of the sources that are pasted into scenes besides apples."""
_RARE = bits(Label.BRUISE), bits(Label.RUSSET)


class Pool(Generic[_Item]):
    """Items that are drawn source by source, so that a large source does not drown a small one."""

    def __init__(
        self,
        items: Iterable[_Item],
        rates: Mapping[Any, float],
        key: Callable[[_Item], Any] = attrgetter("source"),
    ) -> None:
        by_source = defaultdict(list)
        for item in items:
            if rates.get(key(item)):
                by_source[key(item)].append(item)
        self._sources: list[list[_Item]] = list(by_source.values())
        self._limits = np.cumsum([rates[source] for source in by_source])

    def __bool__(self) -> bool:
        return bool(self._sources)

    def draw(self, rng: Rng) -> _Item:
        """One item."""
        source = self._sources[np.searchsorted(self._limits, rng.random() * self._limits[-1])]
        return source[rng.integers(len(source))]


class Library:
    """Fruit, lesions and backgrounds cut from labelled photos. `rates` weighs their sources."""

    def __init__(self, photos: Sequence[LabelledPhoto], rates: Mapping[str, float]) -> None:
        drawn = [photo for photo in photos if rates.get(photo.source)]
        fruit = [cutout for photo in drawn for cutout in cutouts(photo, min_px=45)]
        # Real bruises and russet are rare, so a fruit with either is drawn three times as often.
        rare = [f for f in fruit if np.isin(f.allowed, _RARE).mean() > 0.002]
        self.fruit = Pool(fruit + 2 * rare, rates)
        self.whole_apples = Pool((f for f in fruit if f.whole and f.is_apple), rates)
        self.sound_apples = Pool(filter(_shows_true_colours, fruit), rates)
        # Each kind is pasted as often as any other, however few photos show it.
        patches = (graft for cutout in fruit for graft in grafts(cutout))
        kinds = dict.fromkeys(PASTED, 1)
        self.lesions = Pool(patches, kinds, key=lambda graft: graft.labels)
        self.not_apples = Pool(fruit, _OTHER_FRUIT)
        rng = np.random.default_rng(0)
        self.backdrops = [patch for photo in photos for patch in _backdrops(rng, photo)]


def _shows_true_colours(fruit: Cutout) -> bool:
    """Whether it is a whole, nearly flawless apple in ordinary light."""
    sound, flawed = np.sum(fruit.allowed == SOUND), np.count_nonzero(fruit.allowed & ANY_DEFECT)
    return bool(fruit.whole and fruit.source != MAGENTA_SOURCE and flawed < 0.05 * sound)


def _backdrops(rng: Rng, photo: LabelledPhoto) -> list[Bytes]:
    """Squares of the photo that hold no fruit and are not blank."""
    taken = np.zeros(photo.rgb.shape[:2], bool) if photo.ignored is None else photo.ignored.copy()
    for body in photo.bodies:
        taken |= fill(taken.shape, body) > 0
    found = []
    for _ in range(
        {"snapshots-pile": 0, "snapshots-heap": 0, "pears": 0, "webcam": 2, "card": 40}.get(
            photo.source, 10
        )
    ):
        side = round(min(taken.shape) * rng.uniform(0.15, 0.8))
        y, x = (rng.integers(length - side) for length in taken.shape)
        patch = photo.rgb[y : y + side, x : x + side]
        if not taken[y : y + side, x : x + side].any() and patch[::8, ::8, 1].std() > 5:
            found.append(patch)
    return found
