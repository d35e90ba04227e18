"""What the paths of the photos say: which tray or fruit, at which time, and in which group."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from pomograde.batch.finding import natural_order
from pomograde.core.errors import PomogradeError
from pomograde.core.table import Row
from pomograde.grading.metadata import FRUIT, TIME, TRAY, listed
from pomograde.trial.times import Time, TimeReader, days_in, unit_of

_VIEW_GROUPS = frozenset({"view", "side", "face", "angle", "pose", "photo", "shot", "camera"})
"""Groups that tell apart the photos of one tray at one time."""
_UNIT_GROUPS = ("unit", "units")
_LONE_LETTER = re.compile(r"(?<![a-z])[a-z](?![a-z])", re.IGNORECASE)
_ADVICE = r'A pattern is like "(?P<tray>[^/]+)/day(?P<time>\d+)"'
_ROUND_GAP_DAYS = 0.5


class Visit(NamedTuple):
    """The photos of one tray or fruit at one time. They are one job."""

    key: str
    time: Time
    images: list[str]
    groups: dict[str, str]
    """What the pattern's other groups captured."""


@dataclass(slots=True)
class Series:
    """One tray, or one fruit that is photographed alone."""

    name: str
    lone: bool
    visits: list[Visit] = field(default_factory=list)
    """In the order of time."""

    @property
    def groups(self) -> dict[str, str]:
        """The groups that are the same at every visit."""
        first = self.visits[0].groups
        return {k: v for k, v in first.items() if all(one.groups[k] == v for one in self.visits)}


class Design:
    """The series of a trial. Photos whose paths do not match the pattern are left out."""

    def __init__(self, images: Sequence[str], pattern: str, time_format: str | None = None) -> None:
        expression = _compile(pattern)
        self.columns = [name for name in expression.groupindex if name not in (TIME, TRAY, FRUIT)]
        """The pattern's further groups."""
        naming = [name for name in (TRAY, FRUIT) if name in expression.groupindex]
        self.has_trays = TRAY in naming
        found = (expression.search(image) for image in images)
        matches = [one for one in found if one and all(one[name] for name in (TIME, *naming))]
        if not matches:
            first = f"; the first is {images[0]}" if images else ""
            raise PomogradeError(f"--pattern {pattern} matches no photo{first}")
        units = list(map(_unit, matches))
        self._reader = TimeReader(time_format, min(units, key=days_in))
        times = self._reader.read(map(self._with_unit, matches, units), "the photos' paths")
        timed = [
            (times[self._with_unit(*pair)], pair[0]) for pair in zip(matches, units, strict=True)
        ]
        self.qualifiers = _qualifiers(timed, naming, self.columns)
        """Groups that are part of a name, as when each treatment has its own tray 1."""
        self.series = _series(timed, [*self.qualifiers, *naming])
        first_time = min(times.values())
        self.dated = first_time.is_date
        self._origin = first_time.days if self.dated else 0.0
        self.round_of = _rounds(self.series)
        """For each time, the first time of the round of photography that it is part of."""
        self.rounds = sorted(set(self.round_of.values()))

    def day(self, time: Time) -> float:
        """The time in days; for dates, since the first photo."""
        return time.days - self._origin

    def read_times(self, rows: Sequence[Row], column: str) -> list[str]:
        """A column of the user's table as the trial spells its times. Blank stays blank."""
        where = f"{rows[0].where.partition(',')[0]}, column {column}"
        reader = TimeReader(self._reader.format, "" if column == "day" else self._reader.unit)
        times = reader.read((row.cells[column] for row in rows if row.has(column)), where)
        if not self.dated and any(time.is_date for time in times.values()):
            raise PomogradeError(f"{where}: it has dates, but the photos' times are numbers")
        if column == "date" and not all(time.is_date for time in times.values()):
            raise PomogradeError(f"{where}: it has plain numbers. Write dates like 2027-01-04")
        spelled = {round(self.day(time), 4): time.text for time in self.round_of}
        texts = {
            text: time.text if time.is_date else spelled.get(round(time.days, 4), f"{text}?")
            for text, time in times.items()
        }
        return [texts.get(row.cells[column], "") for row in rows]

    def _with_unit(self, match: re.Match[str], unit: str) -> str:
        """A bare number gets its unit, where the paths use several."""
        is_bare = re.fullmatch(r"[0-9.,]{1,5}", match[TIME])
        differs = days_in(unit) != days_in(self._reader.unit)
        return match[TIME] + (unit or "d") if is_bare and differs else match[TIME]


_Timed = Sequence[tuple[Time, re.Match[str]]]


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        # R and JavaScript name a group without the P.
        expression = re.compile(re.sub(r"\(\?<(?=[A-Za-z_])", "(?P<", pattern))
    except re.error as error:
        raise PomogradeError(
            f"{pattern} is not a regular expression: {error}. {_ADVICE}"
        ) from error
    names = expression.groupindex
    if TIME not in names or not {TRAY, FRUIT} & {*names}:
        raise PomogradeError(f"--pattern needs the named groups time, and tray or fruit. {_ADVICE}")
    return expression


def _unit(match: re.Match[str]) -> str:
    """The unit of the time. A letter that another group captured is none: ``H7`` may be tray H."""
    path = match.string
    for name in match.re.groupindex.keys() - {TIME, *_UNIT_GROUPS}:
        if match[name]:
            start, end = match.span(name)
            path = path[:start] + _LONE_LETTER.sub("#", match[name]) + path[end:]
    return unit_of(path[: match.start(TIME)], match[TIME], path[match.end(TIME) :])


def _qualifiers(timed: _Timed, naming: list[str], columns: list[str]) -> list[str]:
    """The groups that mean other fruit: one name has two of their values over the same days."""
    chosen: list[str] = []
    for column in (column for column in columns if column.lower() not in _VIEW_GROUPS):
        days: dict[object, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for time, match in timed:
            day = int(time.days) if time.is_date else time.days
            days[match.group(*chosen, *naming)][match[column]].append(day)
        spans = (sorted((min(one), max(one)) for one in own.values()) for own in days.values())
        if any(later[0] <= earlier[1] for own in spans for earlier, later in pairwise(own)):
            chosen.append(column)
    return chosen


def _series(timed: _Timed, naming: list[str]) -> list[Series]:
    photos: dict[str, dict[Time, list[re.Match[str]]]] = defaultdict(lambda: defaultdict(list))
    for time, match in timed:
        photos["/".join(match[name] or "" for name in naming)][time].append(match)
    all_series = []
    for name in sorted(photos, key=natural_order):
        all_series.append(series := Series(name, FRUIT in naming))
        for time, matches in sorted(photos[name].items()):
            names = (group for group in matches[0].re.groupindex if group != TIME)
            groups = {group: listed(one[group] for one in matches) for group in names}
            images = [one.string for one in matches]
            series.visits.append(Visit(f"{name}@{time.text}", time, images, groups))
    return all_series


def _rounds(all_series: Sequence[Series]) -> dict[Time, Time]:
    """With times of day, each tray has its own. A round ends at a pause or a repeated tray."""
    names_at = defaultdict(set)
    for series in all_series:
        for visit in series.visits:
            names_at[visit.time].add(series.name)
    round_of: dict[Time, Time] = {}
    start = last = min(names_at)
    seen: set[str] = set()
    for time in sorted(names_at):
        if not time.is_date or time.days - last.days > _ROUND_GAP_DAYS or seen & names_at[time]:
            start, seen = time, set()
        round_of[time], last = start, time
        seen |= names_at[time]
    return round_of
