"""The user's own table about the fruit, trays or photos: treatment, variety, firmness, anything."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pomograde.core.apple import Apple
from pomograde.core.errors import PomogradeError
from pomograde.core.table import Row, column_name, read_table, same_name, tidy_column
from pomograde.core.verdict import Graded
from pomograde.grading.standard import Standard
from pomograde.grading.weight_table import measurements

FRUIT, IMAGE, TRAY, TIME = "fruit", "image", "tray", "time"
_HEADINGS = {
    FRUIT: ("fruit", "fruit_id", "fruit_no", "apple"),
    IMAGE: ("image", "photo", "file", "filename", "file_name"),
    TRAY: ("tray", "tray_id", "tray_no"),
}
"""What a column of names may be called. The first of these three that a table has leads."""
_TIME_HEADINGS = ("time", "day", "date")
_VARIETY_HEADINGS = ("variety", "cultivar")
_MEASURES = ("weight_g", "brix")
_LEADING_ZEROS = re.compile(r"(?<![0-9])0+(?=[0-9])")

Names = Mapping[str, Sequence[str]]
"""All that one fruit is known by, such as ``{"fruit": ["A#3"], "tray": ["A"], "time": ["7"]}``."""


@dataclass(frozen=True, slots=True)
class MetadataRow:
    """One row: what it is about, and what it says."""

    names: dict[str, str]
    cells: tuple[str, ...]
    variety: str | None
    measures: dict[str, float]


@dataclass(frozen=True, slots=True)
class Joined:
    """What the table says of one fruit."""

    cells: tuple[str, ...]
    """Where several rows apply, as for its several photos, their values are joined by ``; ``."""
    variety: str | None = None
    measures: dict[str, float] = field(default_factory=dict)
    """The fruit's ``weight_g`` and ``brix``."""
    found: bool = False


@dataclass(frozen=True)
class Metadata:
    """A table whose rows each name a fruit, a photo or a tray."""

    lead: str
    """Which of the three."""
    headings: tuple[str, ...]
    """As the user spelled them, without those that pomograde's own columns take up."""
    rows: tuple[MetadataRow, ...]

    @classmethod
    def read(
        cls,
        path: Path,
        qualifiers: Sequence[str] = (),
        read_times: Callable[[Sequence[Row], str], list[str]] | None = None,
    ) -> "Metadata":
        """Read a CSV file or a workbook.

        Args:
            path: The table.
            qualifiers: Columns that the results have too. They must agree, and are not repeated.
            read_times: In a trial, gives each row's time from the column named, as the trial
                spells it. Without it, the time is a column like any other.
        """
        known = [name for names in _HEADINGS.values() for name in names]
        rows = read_table(path, [], [*known, *_MEASURES])
        columns = rows[0].cells
        keys = {key: one for key, names in _HEADINGS.items() if (one := _first(names, columns))}
        if not keys:
            raise PomogradeError(
                f"{path.name} needs a column fruit, tray or image, which says what each row is "
                f"about; it has {', '.join(filter(None, rows[0].headings))[:200]}"
            )
        lead = next(iter(keys))
        keys |= {name: name for name in qualifiers if name in columns}
        names = [{key: row.cells[column] for key, column in keys.items()} for row in rows]
        for row in rows:
            row.text(keys[lead])
        # A date in a table with one row for each fruit is that of its harvest, or the like.
        repeats = len({tuple(one.values()) for one in names}) < len(names)
        if read_times and (time := _first(_TIME_HEADINGS if repeats else [TIME], columns)):
            keys[TIME] = time
            for its_names, text in zip(names, read_times(rows, time), strict=True):
                its_names[TIME] = text
        measures = {name: name for name in _MEASURES if name in columns and lead == FRUIT}
        own = (keys[key] for key in (FRUIT, TIME, *qualifiers) if key in keys)
        headings, cells = _columns(rows, {*own, *measures})
        variety = _first(_VARIETY_HEADINGS, columns) or ""
        if variety and [*map(column_name, rows[0].headings)].count(variety) > 1:
            raise PomogradeError(f"{path.name}: two columns are named {variety}")
        parsed: dict[tuple[str, ...], MetadataRow] = {}
        for row, its_names, its_cells in zip(rows, names, cells, strict=True):
            new = MetadataRow(
                its_names,
                its_cells,
                row.cells[variety] if variety and row.has(variety) else None,
                measurements(row, measures),
            )
            if parsed.setdefault(tuple(its_names.values()), new) != new:
                raise PomogradeError(f"{row.where}: {_title(new)} comes twice, with other values")
        return cls(lead, headings, tuple(parsed.values()))

    @property
    def varieties(self) -> list[str]:
        """The varieties that the table names."""
        return sorted({row.variety for row in self.rows if row.variety})

    @property
    def sha256(self) -> str | None:
        """A hash of what can change a class. None if nothing can."""
        rows = [(r.names, r.variety, r.measures) for r in self.rows if r.variety or r.measures]
        return (
            hashlib.sha256("".join(sorted(map(repr, rows))).encode()).hexdigest() if rows else None
        )

    def join(self, names: Names) -> Joined:
        """What the rows say that fit a fruit's names. A row with a blank time fits every time."""
        numbers = self._find(names)
        self._used.update(numbers)
        rows = [self.rows[number] for number in numbers]
        if not rows:
            return Joined(("",) * len(self.headings))
        cells = tuple(map(listed, zip(*(row.cells for row in rows), strict=True)))
        measures = {name: value for row in rows for name, value in row.measures.items()}
        return Joined(cells, listed(row.variety or "" for row in rows) or None, measures, True)

    def unmatched(self) -> list[str]:
        """The rows that no fruit has had so far."""
        return [_title(row) for number, row in enumerate(self.rows) if number not in self._used]

    @cached_property
    def _used(self) -> set[int]:
        return set()

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for number, row in enumerate(self.rows):
            index[_key(row.names[self.lead])].append(number)
        return dict(index)

    def _find(self, names: Names) -> list[int]:
        found = []
        for name in names.get(self.lead) or names[FRUIT]:
            for spelling in _spellings(name, self.lead, TRAY in self.rows[0].names):
                numbers = self._index.get(_key(spelling), [])
                if numbers := [one for one in numbers if self._agrees(self.rows[one], names)]:
                    # Letter case and leading zeros count only where the names need them.
                    exact = [n for n in numbers if self.rows[n].names[self.lead] == spelling]
                    found += exact or numbers
                    break
        return sorted(set(found))

    def _agrees(self, row: MetadataRow, names: Names) -> bool:
        """Whether the row's other names fit, as far as both the row and the fruit have them."""
        return all(
            _key(value) in {_key(one) for name in names[key] for one in _spellings(name, key)}
            for key, value in row.names.items()
            if key != self.lead and value and names.get(key)
        )


def with_own_varieties(
    fruit: Iterable[Graded], metadata: Metadata | None, standard: Standard
) -> Iterator[Graded]:
    """Stored fruit with the varieties that they were judged as; a store has only the lot's."""
    if not (metadata and metadata.varieties):
        yield from fruit
        return
    for graded in fruit:
        own = metadata.join(names_of(graded.apple)).variety
        yield replace(graded, basis=standard.known_basis(own)) if own else graded


def names_of(apple: Apple) -> Names:
    """The names of a fruit in a batch. One that lies alone in its photos is on no tray."""
    tray, _, number = apple.fruit.rpartition("#")
    trays = [tray] if tray and number.isdigit() else []
    return {FRUIT: [apple.fruit], TRAY: trays, IMAGE: [view.image for view in apple.views]}


def listed(values: Iterable[str]) -> str:
    """The distinct values in one cell."""
    return "; ".join(dict.fromkeys(filter(None, values)))


def _spellings(name: str, key: str, with_tray: bool = False) -> Iterator[str]:
    """A name, then the same without a file's suffix, or the number alone of a fruit on a tray."""
    yield name
    if key == FRUIT and (place := re.fullmatch(r".+#([0-9]+)", name)):
        if with_tray:
            yield place[1]
    elif key in _HEADINGS:
        yield re.sub(r"\.[A-Za-z]{3,4}$", "", name)


def _key(name: str) -> str:
    """A spreadsheet drops the zeros of ``007``, and pandas may write ``7.0``."""
    return _LEADING_ZEROS.sub("", same_name(name)).removesuffix(".0")


def _first(names: Iterable[str], columns: Mapping[str, str]) -> str | None:
    return next((name for name in names if name in columns), None)


def _title(row: MetadataRow) -> str:
    return " ".join(f"{key} {name}" for key, name in row.names.items() if name)


def _columns(
    rows: Sequence[Row], without: set[str]
) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """The headings, and each row's cells."""
    headings, columns = [], []
    for place, (name, heading) in enumerate((column_name(one), one) for one in rows[0].headings):
        if name not in without and (heading or any(row.values[place] for row in rows)):
            headings.append(" ".join(heading.split()) or f"column_{place + 1}")
            columns.append(tidy_column(rows, place))
    return tuple(headings), [tuple(one[at] for one in columns) for at in range(len(rows))]
