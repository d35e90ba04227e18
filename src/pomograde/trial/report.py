"""A trial's report and figures. It gives measurements, and no verdict on a lot."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from pomograde.reports.digest import MOST_ERRORS
from pomograde.reports.outputs import REPORT, open_text
from pomograde.runtime.publish import report_context
from pomograde.store import StoredLot
from pomograde.trial.curves import MEASURES, Curves, Point
from pomograde.trial.design import Design
from pomograde.trial.figures import figure, group_label, templates
from pomograde.trial.records import FruitTime, Presence
from pomograde.trial.strips import TILE_PX, strip

FIGURES = {name: f"{name}.svg" for name in MEASURES}
_MOST_TILES = 16
_SMALL_TILE_PX, _MANY_TILES = 72, 3000
_MOST_PICTURE_BYTES = 30e6
_STATUS_LINES = {
    Presence.MISSING: "Rows in which the fruit is missing from its photo",
    Presence.NO_PHOTO: "Rows without a photo at that time",
    Presence.NOT_GRADED: "Rows whose photo was not graded",
    Presence.UNIDENTIFIED: "Ambiguous matches, which are measured under names with a ?",
}


class TrialReport:
    """Gathers one fruit at a time. The strips wait in `spool`, a text file, and not in memory."""

    def __init__(self, design: Design, curves: Curves, spool: IO[str], measured: int) -> None:
        self._design, self._curves, self._spool = design, curves, spool
        self._tile_px = _SMALL_TILE_PX if measured > _MANY_TILES else TILE_PX
        self._statuses: Counter[Presence] = Counter()
        self._counts: Counter[str] = Counter()

    def add(self, history: Sequence[FruitTime]) -> None:
        """Count a fruit and draw its strip. Of many times, evenly spaced ones are shown."""
        seen = [record for record in history if record.graded]
        counts, first = self._counts, (seen or history)[0]
        self._statuses.update(record.status for record in history)
        counts["fruit"] += first.status is not Presence.UNIDENTIFIED
        counts["lesions"] += len({one.lesion for record in seen for one in record.lesions})
        counts["unscaled"] += any(one.area_mm2 is None for record in seen for one in record.lesions)
        counts["no metadata"] += sum(not record.has_metadata for record in seen)
        if len(history) > _MOST_TILES:
            history = [one for one in history if one.status is not Presence.NO_PHOTO] or history
        places = np.linspace(0, len(history) - 1, min(len(history), _MOST_TILES)).round()
        shown = [history[int(place)] for place in places]
        has_room = counts["bytes"] < _MOST_PICTURE_BYTES
        picture = strip([record.picture for record in shown], self._tile_px) if has_room else ""
        counts["bytes"] += len(picture)
        counts["no picture"] += not has_room
        about = [
            *self._curves.group_of(first),
            first.cell and "row {}, column {}".format(*first.cell),
            first.candidates and f"may be {', '.join(first.candidates)}",
        ]
        page = templates().get_template("strip.html")
        self._spool.write(page.render(first=first, shown=shown, picture=picture, about=about))

    def findings(self) -> list[str]:
        """What the trial holds and lacks, for the head of the report and for the terminal."""
        design, counts = self._design, self._counts
        first, last = design.rounds[0], design.rounds[-1]
        trays = sum(not series.lone for series in design.series)
        span = f"day {design.day(first):g} to day {design.day(last):g}"
        lines = [
            f"Fruit: {counts['fruit']:,}; "
            + (f"trays: {trays:,}; " if trays else "")
            + f"lesions: {counts['lesions']:,}",
            f"Times: {len(design.rounds):,}, from {span}"
            + (f" ({first.text} to {last.text})" if first.is_date else ""),
        ]
        if design.qualifiers:
            lines.append(f"Names begin with {', '.join(design.qualifiers)}, to tell them apart.")
        lines += [
            f"{text}: {self._statuses[status]:,}"
            for status, text in _STATUS_LINES.items()
            if self._statuses[status]
        ]
        if counts["no metadata"]:
            lines.append(
                f"Measured rows that --metadata says nothing of: {counts['no metadata']:,}"
            )
        if counts["unscaled"]:
            lines.append("Lesions in millimetres need the mat, --profile or --mm-per-px.")
        return lines

    def write(self, folder: Path, stored: StoredLot, pattern: str) -> None:
        """Write the page and each figure that has a point."""
        curves = {name: points for name in MEASURES if (points := [*self._curves.points(name)])}
        latest: dict[tuple[str, ...], dict[str, Point]] = {}
        last_times = {point.group: point.time for point in curves.get("incidence", ())}
        for name, points in curves.items():
            for point in (point for point in points if point.time == last_times[point.group]):
                latest.setdefault(point.group, {})[name] = point
        figures = {name: figure(MEASURES[name], curves[name], [*latest]) for name in curves}
        for name, svg in figures.items():
            with open_text(folder / FIGURES[name]) as file:
                file.write(svg)
        self._spool.seek(0)
        page = (
            templates()
            .get_template(REPORT)
            .stream(
                findings=self.findings(),
                by=self._curves.by,
                measures={name: MEASURES[name] for name in curves},
                latest=[(group_label(group), points) for group, points in latest.items()],
                figures=figures.values(),
                errors=list(islice(stored.errors(), MOST_ERRORS)),
                without_pictures=self._counts["no picture"],
                strips=iter(partial(self._spool.read, 1 << 16), ""),
                provenance=[("pattern", pattern), *report_context(stored).provenance_lines()],
            )
        )
        with open_text(folder / REPORT) as file:
            file.writelines(page)
