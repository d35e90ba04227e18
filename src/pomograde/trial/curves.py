"""Incidence, severity and colour over time for each group of fruit, with 95% intervals."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import sqrt
from pathlib import Path
from typing import NamedTuple

from pomograde.batch.finding import natural_order
from pomograde.core.apple import Apple
from pomograde.core.labels import Label
from pomograde.grading.sampling import TAIL, interval
from pomograde.reports.outputs import open_text
from pomograde.reports.tables import TEXT, Table, likely_defects, user_cells, with_user_columns
from pomograde.trial.design import Design
from pomograde.trial.records import FruitTime
from pomograde.trial.times import Time

_SPOILT = 0.05
"""A fruit that leaves with this share of defects, or with rot, was thrown out because of them."""


class Measure(NamedTuple):
    """One quantity that is plotted."""

    title: str
    axis: str
    of: Callable[[Apple], float | None]
    is_count: bool = False
    """Whether each fruit gives 0 or 1."""
    is_share: bool = True
    is_disease: bool = True
    """Whether a fruit that was thrown out keeps its last value."""


def _has_rot(apple: Apple) -> bool:
    return any(defect.kind is Label.ROT for defect in likely_defects(apple))


def _is_spoilt(apple: Apple) -> bool:
    return _has_rot(apple) or apple.defect_fraction >= _SPOILT


MEASURES = {
    "incidence": Measure(
        "Incidence", "Fruit with a defect (%)", lambda one: bool(likely_defects(one)), True
    ),
    "rot_incidence": Measure("Rot incidence", "Fruit with rot (%)", _has_rot, True),
    "severity": Measure("Severity", "Defective skin (%)", lambda one: one.defect_fraction),
    "ground_hue_deg": Measure(
        "Ground colour",
        "Hue angle (°); lower is yellower",
        lambda one: one.ground_hue_deg,
        is_share=False,
        is_disease=False,
    ),
    "red_fraction": Measure(
        "Blush", "Red skin (%)", lambda one: one.red_fraction, is_disease=False
    ),
}


class Point(NamedTuple):
    """One group's mean at one time."""

    group: tuple[str, ...]
    time: Time
    day: float
    fruit: int
    carried: int
    """Those of `fruit` that had been thrown out."""
    mean: float
    low: float | None
    high: float | None


@dataclass(slots=True)
class _Sums:
    fruit: int = 0
    carried: int = 0
    total: float = 0.0
    squares: float = 0.0


class Curves:
    """Running sums, so that memory does not grow with the number of fruit."""

    def __init__(self, design: Design, by: dict[str, int]) -> None:
        self.by = by
        """The columns that make the groups, each with its place among the user's."""
        self._design = design
        self._sums: dict[str, dict[tuple[tuple[str, ...], Time], _Sums]] = {
            name: defaultdict(_Sums) for name in MEASURES
        }

    def group_of(self, record: FruitTime) -> tuple[str, ...]:
        """The record's values in the columns `by`."""
        return tuple(record.user[place] for place in self.by.values())

    def add(self, histories: Sequence[Sequence[FruitTime]]) -> None:
        """Count the fruit of one tray, or one lone fruit.

        Leaving out those that were thrown out would make a treatment heal. But counting them at a
        time when the rest of their tray was not measured would make it rot.
        """
        round_of, measured = self._design.round_of, defaultdict(list)
        for record in chain.from_iterable(histories):
            if record.graded:
                measured[round_of[record.time]].append(record.graded.apple)
                self._count(self.group_of(record), record.time, record.graded.apple, carried=False)
        if not measured:
            return
        counted, end = set(measured), max(measured)
        if all(map(_is_spoilt, measured[end])):
            counted.update(time for time in self._design.rounds if time > end)
        for history in histories:
            last = next((record for record in reversed(history) if record.graded), None)
            if last and last.graded and _is_spoilt(apple := last.graded.apple):
                for record in history[history.index(last) + 1 :]:
                    if record.present is False and round_of[record.time] in counted:
                        self._count(self.group_of(last), record.time, apple, carried=True)

    def _count(self, group: tuple[str, ...], time: Time, apple: Apple, *, carried: bool) -> None:
        for name, measure in MEASURES.items():
            if (value := measure.of(apple)) is not None and (measure.is_disease or not carried):
                sums = self._sums[name][group, self._design.round_of[time]]
                sums.fruit += 1
                sums.carried += carried
                sums.total += value
                sums.squares += value**2

    def points(self, name: str) -> Iterator[Point]:
        """One measure, by group and then time. A group that was not seen at a time has no point."""
        all_sums, measure = self._sums[name], MEASURES[name]
        for group, time in sorted(all_sums, key=lambda k: ([*map(natural_order, k[0])], k[1])):
            sums, day = all_sums[group, time], self._design.day(time)
            if sums.fruit > sums.carried:
                mean, bounds = sums.total / sums.fruit, _interval(sums, measure)
                yield Point(group, time, day, sums.fruit, sums.carried, mean, *bounds)

    def write(self, path: Path) -> None:
        """Write every point as a row of a CSV file."""
        own = {"measure": TEXT, "time": TEXT, "day": "%g", "n": "%d", "n_carried": "%d"}
        own |= dict.fromkeys(("mean", "low", "high"), "%.5g")
        with open_text(path) as file:
            table = Table(file, with_user_columns(own, self.by))
            for name in MEASURES:
                for point in self.points(name):
                    table.add((name, point.time.text, *point[2:], *user_cells(point.group)))


def _interval(sums: _Sums, measure: Measure) -> tuple[float | None, float | None]:
    """Clopper and Pearson's for a count, and Student's for a mean."""
    from scipy.special import stdtrit

    count = sums.fruit
    if measure.is_count:
        return interval(round(sums.total), count)
    if count < 2:
        return None, None
    mean = sums.total / count
    error = sqrt(max(sums.squares / count - mean**2, 0) / (count - 1))
    reach = float(stdtrit(count - 1, 1 - TAIL)) * error
    if measure.is_share:
        return max(mean - reach, 0.0), min(mean + reach, 1.0)
    return mean - reach, mean + reach
