"""Follow the fruit of one tray from photo to photo, by layout, skin and size together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pomograde.core.arrays import Floats, Ints, Mask
from pomograde.core.view import View
from pomograde.measure.matching.appearance import Appearance, size_evidence
from pomograde.measure.matching.layout import Layout, layouts
from pomograde.measure.matching.pattern import SAME_SIDE
from pomograde.measure.matching.shuffling import ONE_OUTLIER, in_place_margin
from pomograde.measure.matching.weights import load_weights
from pomograde.measure.sphere_model import SphereModel

# Log odds.
_PATTERN_MATCH = 8.0
"""For two views whose patterns match."""
_PER_LOG_ZOOM = 4.0
"""Against a camera that came nearer or went further."""
_SURE = np.log(10)
"""The lead over every other pairing at which a fruit's match is not in doubt."""
_EXCHANGED = 0.05
"""The prior probability that some two fruit of a tray changed places."""

_MAX_UNMATCHED = 0.25
"""In a photo that has new fruit, at most this share of the tray's fruit may be new or missing."""
_SLANT_PAIRS = 8


@dataclass(frozen=True, slots=True)
class TrayPairing:
    """Which fruit of the tray each view of one photo shows.

    Fruit are numbered from 0: those of the first photo in its order, then each new one.
    """

    fruit: tuple[int, ...]
    """The number of each view's fruit. No two views have the same."""
    new: frozenset[int]
    """The fruit of this photo that match none of the earlier ones."""
    missing: frozenset[int]
    """The earlier fruit that this photo does not show."""
    ambiguous: frozenset[int]
    """The fruit for which another pairing is nearly as likely."""
    unlike: frozenset[int]
    """The fruit in whose place lies one with very different skin."""
    same_tray: bool
    """False if the photo shows other fruit, or the same ones shuffled. Trust no pair then."""


class TrayMatcher:
    """The fruit of one tray that are known so far, with their cells, sizes and skin.

    Between photos the fruit may be turned in their places or taken away, and the camera may shift,
    zoom, tilt and turn by any angle. No pixels are kept.

    Args:
        views: The fruit of the first photo; at least one.
        ageing: Whether days pass between the photos. Each fruit is then compared with its latest
            view alone, so it may shrink and change colour. One that rots may be `unlike` itself.

    Example:
        >>> matcher = TrayMatcher(grader.views(first))  # doctest: +SKIP
        >>> pairing = matcher.add(grader.views(end_for_end))  # doctest: +SKIP
        >>> pairing.same_tray, pairing.fruit, pairing.missing  # doctest: +SKIP
        (True, (3, 1, 0), frozenset({2}))
    """

    def __init__(self, views: Sequence[View], *, ageing: bool = False) -> None:
        self._ageing = ageing
        self._sizes = _log_sizes(views)
        self._unit = float(np.exp(np.median(self._sizes)))
        self._first_mat_rad = self._latest_mat_rad = views[0].mat_turn_rad
        self._cells = self._positions(views)
        self._skins = [(skin_of(views), np.arange(len(views)), np.ones(len(views), bool))]
        """For each photo: its skins, the fruit of each, and whether each is still compared."""

    def add(
        self, views: Sequence[View], *, always: bool = False, skin: Appearance | None = None
    ) -> TrayPairing:
        """Match the fruit of one more photo, and remember them.

        A photo that is not of the same tray changes nothing, unless `always` is set. A caller
        that tries the same views more than once can give their `skin_of`, to save time.
        """
        if not views:
            none: frozenset[int] = frozenset()
            return TrayPairing((), none, frozenset(range(len(self._cells))), none, none, True)
        skin, sizes, mat_rad = skin or skin_of(views), _log_sizes(views), views[0].mat_turn_rad
        looks, same_side = self._compare(skin)
        zoom = self._unit / float(np.exp(np.median(sizes)))
        on_mat = self._first_mat_rad is not None and mat_rad is not None
        options = layouts(self._positions(views), self._cells, zoom, on_mat)
        evidence, zooms = zip(*(self._weigh(one, looks, sizes) for one in options), strict=True)
        by_place = [one.fit + one.prior for one in options] - _PER_LOG_ZOOM * np.abs(zooms)
        scores = by_place + [np.maximum(one.diagonal(), ONE_OUTLIER).sum() for one in evidence]
        best = int(scores.argmax())
        close = [options[index] for index in np.flatnonzero(scores > scores[best] - _SURE)]
        close += _exchanges(options[best], evidence[best])
        # Shuffled fruit need no unusual move of the camera to explain them.
        alike = in_place_margin(evidence[best], len(views)) >= by_place.max() - by_place[best]
        pairing = _decide(options[best], close, same_side, looks < load_weights().unlike, alike)
        if pairing.same_tray or always:
            self._remember(pairing, options[best].positions, sizes - zooms[best], skin)
            if mat_rad is not None:
                self._latest_mat_rad = mat_rad
                self._first_mat_rad = self._first_mat_rad if on_mat else mat_rad
        return pairing

    def _remember(
        self, pairing: TrayPairing, cells: Floats, sizes: Floats, skin: Appearance
    ) -> None:
        fruit, new = np.array(pairing.fruit), np.isin(pairing.fruit, list(pairing.new))
        self._cells = np.append(self._cells, cells[new])
        self._sizes = np.append(self._sizes, sizes[new])
        if self._ageing:
            self._cells[fruit], self._sizes[fruit] = cells, sizes
            skins = [(one, own, used & ~np.isin(own, fruit)) for one, own, used in self._skins]
            self._skins = [photo for photo in skins if photo[2].any()]
        self._skins.append((skin, fruit, np.ones(len(fruit), bool)))

    def _positions(self, views: Sequence[View]) -> Floats:
        """The centres from the middle of the photo, in diameters, with the mat as at first.

        A photo without the mat is taken to be held like the latest one with it.
        """
        width, height = views[0].photo_wh
        centres = np.array([complex(view.window.centre_x, view.window.centre_y) for view in views])
        centres = (centres - complex(width, height) / 2) / max(width, height) / self._unit
        mat_rad = self._latest_mat_rad if views[0].mat_turn_rad is None else views[0].mat_turn_rad
        if mat_rad is None or self._first_mat_rad is None:
            return centres
        return centres * np.exp(1j * (self._first_mat_rad - mat_rad))

    def _compare(self, skin: Appearance) -> tuple[Floats, Mask]:
        """For (views, fruit): the evidence of the skin, and whether a pattern matches."""
        total, photos = np.zeros((len(skin.colour), len(self._cells))), np.zeros(len(self._cells))
        same_side = np.zeros(total.shape, bool)
        for earlier, fruit, used in self._skins:
            total[:, fruit] += used * skin.evidence(earlier, load_weights().pair)
            photos[fruit] += used
            same_side[:, fruit] |= used & (skin.correlation(earlier) > SAME_SIDE)
        return total / photos + _PATTERN_MATCH * same_side, same_side

    def _weigh(self, layout: Layout, looks: Floats, sizes: Floats) -> tuple[Floats, float]:
        """The evidence of skin and size under a layout, and the log of the zoom that it implies.

        The evidence is for each of the layout's rows with each of its columns, and then with each
        cell that it leaves empty.
        """
        rows, columns = layout.rows, layout.columns
        if not len(rows):
            return np.zeros((0, 0)), 0.0
        ratios = sizes[rows] - self._sizes[columns]
        zoom = float(np.median(ratios))
        sizes = sizes - zoom
        if len(rows) >= _SLANT_PAIRS:
            # A tilted camera shows the nearer fruit larger.
            away = layout.positions - layout.positions[rows].mean()
            plane = np.column_stack([away.real, away.imag])
            sizes -= plane @ np.linalg.lstsq(plane[rows], ratios - zoom, rcond=0.1)[0]
        evidence = looks + size_evidence(sizes[:, None] - self._sizes)
        # Each view is weighed against the other fruit of this tray. So a change of light, or a
        # tray of like fruit, speaks for no layout.
        evidence -= np.logaddexp.reduce(evidence, axis=1, keepdims=True) - np.log(len(self._cells))
        empty = np.delete(np.arange(len(self._cells)), columns)
        return evidence[np.ix_(rows, np.append(columns, empty))], zoom


def _exchanges(layout: Layout, evidence: Floats) -> list[Layout]:
    """The pairs that would follow if two fruit had changed places, where that is likely enough."""
    gain = evidence[:, : len(evidence)] - evidence.diagonal()[:, None]
    pairs = max(len(gain) * (len(gain) - 1) / 2, 1)
    first, second = np.nonzero(gain + gain.T + np.log(_EXCHANGED / pairs) > -_SURE)
    return [replace(layout, rows=layout.rows[first], columns=layout.columns[second])]


def _decide(
    best: Layout, close: Sequence[Layout], same_side: Mask, unlike: Mask, alike: bool
) -> TrayPairing:
    """Pair by pattern and then by the best layout. The masks are (views, fruit)."""
    # A pattern that matches one fruit and no other finds it wherever it was put.
    found = same_side & (same_side.sum(axis=0) == 1) & (same_side.sum(axis=1) == 1)[:, None]
    free = ~found.any(axis=0) & ~found.any(axis=1)[:, None]
    by_layout, rival = np.zeros((2, *found.shape), bool)
    by_layout[best.rows, best.columns] = True
    by_layout &= free
    paired = found | by_layout
    for layout in close:
        rival[layout.rows, layout.columns] = True
    new, missing = ~paired.any(axis=1), ~paired.any(axis=0)
    # A fruit in a new place may be one that is missing from its old place.
    rival = rival & free & ~paired | new[:, None] & missing & ~unlike
    fruit: Ints = np.where(new, len(missing) + np.cumsum(new) - 1, paired.argmax(axis=1))
    fits = not new.any() or new.sum() + missing.sum() <= max(1, _MAX_UNMATCHED * len(missing))

    def fruit_of(pairs: Mask) -> frozenset[int]:
        rows, columns = pairs.nonzero()
        return frozenset(fruit[rows].tolist() + columns.tolist())

    return TrayPairing(
        fruit=tuple(fruit.tolist()),
        new=frozenset(fruit[new].tolist()),
        missing=frozenset(np.flatnonzero(missing).tolist()),
        ambiguous=fruit_of(rival),
        unlike=fruit_of(by_layout & unlike),
        same_tray=bool(fits and (alike or not by_layout.any())),
    )


def skin_of(views: Sequence[View]) -> Appearance:
    """What `TrayMatcher` compares of the views' pixels."""
    return Appearance.of([SphereModel.of(view) for view in views])


def _log_sizes(views: Sequence[View]) -> Floats:
    return np.log([view.outline.diameter_px / max(view.photo_wh) for view in views])
