"""Which fruit of a tray each view shows. A pair that is in doubt is left open."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from pomograde.core.labels import FIRST_DEFECT
from pomograde.core.photo import Window
from pomograde.core.view import Outline, View
from pomograde.measure.matching import TrayMatcher, TrayPairing, skin_of
from pomograde.measure.matching.appearance import Appearance
from pomograde.trial.grid import rows_and_columns

_SPOILT = 0.1
"""Defects on this share of a view explain why it does not look like the same fruit."""
_MOST_UNLIKE = 2 / 3
"""That holds only while the rest of the photo shows that it is the same tray."""


@dataclass(frozen=True, slots=True)
class Identities:
    """The fruit of one photo. They are numbered from 0, in the order in which they first came."""

    fruit: list[int | None]
    """For each view; None if it is not certain."""
    in_doubt: set[int]
    """The fruit that the uncertain views may show."""
    turn_rad: float
    """How far the tray is turned clockwise from its first photo."""


class _Attempt(NamedTuple):
    matcher: TrayMatcher
    views: list[View]
    pairing: TrayPairing
    sure: dict[int, int]
    """From a view's index to its fruit."""


class TrayIdentity:
    """Follows one tray's fruit over time, and keeps their places in its first photo."""

    def __init__(self) -> None:
        self._matcher: TrayMatcher | None = None
        self._places: list[complex] = []
        self._diameter_px = 1.0
        self._gone: set[int] = set()

    def cells(self) -> list[tuple[int, int]]:
        """The row and column in which each fruit was first seen."""
        return rows_and_columns(self._places, self._diameter_px) if self._places else []

    def add(self, views: Sequence[View]) -> Identities:
        """Name the fruit of the next photo, which has at least one."""
        if self._matcher is None:
            self._matcher = TrayMatcher(views, ageing=True)
            self._places = list(map(_centre, views))
            self._diameter_px = float(np.median([view.outline.diameter_px for view in views]))
            return Identities(list(range(len(views))), set(), 0.0)
        # The matcher expects a tray the same way round, but after days in store both ways are as
        # likely. So it is asked both ways, and must not be sure of two different answers.
        skin, ways = skin_of(views), (list(views), _end_for_end(views))
        attempts = [_attempt(self._matcher, one, skin) for one in ways]
        best, other = sorted(attempts, key=lambda attempt: -len(attempt.sure))
        owners = {fruit: index for index, fruit in other.sure.items()}
        sure = {
            index: fruit
            for index, fruit in best.sure.items()
            if other.sure.get(index, fruit) == fruit and owners.get(fruit, index) == index
        }
        known = len(self._places)
        if len(sure) == len(views):
            self._matcher = best.matcher
        else:
            sure = {index: fruit for index, fruit in sure.items() if fruit < known}
            self._remember_only(best.views, sure)
        gain, shift = self._to_first_photo(views, sure)
        self._places += [
            gain * _centre(views[index]) + shift for index in sorted(sure) if sure[index] >= known
        ]
        unseen = set(range(known)) - set(sure.values())
        in_doubt = set()
        if len(sure) < len(views):
            pairing = best.pairing
            clear = pairing.missing & other.pairing.missing - pairing.ambiguous
            in_doubt = unseen - clear if sure else unseen - self._gone
        self._gone = unseen - in_doubt
        fruit = [sure.get(index) for index in range(len(views))]
        return Identities(fruit, in_doubt, -float(np.angle(gain)))

    def _remember_only(self, views: list[View], sure: dict[int, int]) -> None:
        """Keep a doubtful pair out of the matcher's memory, where it would become a sure one."""
        matcher = copy.deepcopy(self._matcher)
        if matcher and matcher.add([views[i] for i in sure]).fruit == tuple(sure.values()):
            self._matcher = matcher

    def _to_first_photo(
        self, views: Sequence[View], sure: dict[int, int]
    ) -> tuple[complex, complex]:
        """The gain and shift of a similarity. Fruit that changed places do not affect it."""
        pairs = [
            (_centre(views[i]), self._places[n]) for i, n in sure.items() if n < len(self._places)
        ]
        if len(pairs) > 1:
            now, first = np.array(pairs).T.copy().view(float).reshape(2, -1, 2)
            matrix, _ = cv2.estimateAffinePartial2D(
                now, first, ransacReprojThreshold=self._diameter_px / 2
            )
            if matrix is not None:
                return complex(*matrix[:, 0]), complex(*matrix[:, 2])
        return 1, pairs[0][1] - pairs[0][0] if pairs else 0


def _attempt(earlier: TrayMatcher, views: list[View], skin: Appearance) -> _Attempt:
    matcher = copy.deepcopy(earlier)
    pairing = matcher.add(views, skin=skin)
    mostly_alike = len(pairing.unlike) <= _MOST_UNLIKE * len(views)
    sure = {
        index: fruit
        for index, fruit in enumerate(pairing.fruit)
        if pairing.same_tray
        and fruit not in pairing.ambiguous
        and (
            fruit not in pairing.unlike or (mostly_alike and _defect_share(views[index]) >= _SPOILT)
        )
    }
    return _Attempt(matcher, views, pairing, sure)


def _defect_share(view: View) -> float:
    return int((view.labels >= FIRST_DEFECT).sum()) / max(cv2.countNonZero(view.labels), 1)


def _centre(view: View) -> complex:
    return complex(view.window.centre_x, view.window.centre_y)


def _end_for_end(views: Sequence[View]) -> list[View]:
    """The views in the places that they have when the photo is upside down.

    Skin is compared at every turn, so the crops can stay as they are.
    """

    def moved(view: View) -> View:
        window = view.window
        centre_xy = np.array([window.centre_x, window.centre_y])
        x, y = opposite_xy = np.array(view.photo_wh) - centre_xy
        outline = Outline(view.outline.points_xy + opposite_xy - centre_xy)
        return replace(view, outline=outline, window=Window(x, y, window.side_px))

    return list(map(moved, views))
