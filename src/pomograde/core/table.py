"""The one reader of users' CSV tables, as spreadsheets in any country save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pomograde.core.errors import PomogradeError

MAX_BYTES = 100_000_000
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 30
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?", re.ASCII)
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table, with cells by column name."""

    cells: dict[str, str]
    where: str
    """The file and line, to start a message with."""
    decimal_marks: frozenset[str] = frozenset(".")
    """The marks that this table is known to use for decimals."""

    def text(self, column: str) -> str:
        """The cell, which must be filled."""
        if not (cell := self.cells.get(column)):
            raise PomogradeError(f"{self.where}: {column} is empty")
        return cell

    def has(self, column: str) -> bool:
        """Whether the column is there, and its cell neither blank nor ``NA``."""
        return self.cells.get(column, "").lower() not in _MISSING

    def number(self, column: str) -> float:
        """The cell, which must hold a number."""
        if (value := self.optional_number(column)) is None:
            raise PomogradeError(f"{self.where}: {column} has no value")
        return value

    def optional_number(self, column: str) -> float | None:
        """The cell as a number; None where it is blank or ``NA``, or the column is absent."""
        if not self.has(column):
            return None
        cell = self.cells[column]
        if not _NUMBER.fullmatch(cell):
            raise PomogradeError(
                f"{self.where}: {column} is {cell!r}, which is not a plain number. "
                "Write it like 72.5, without a unit or a thousands separator"
            )
        if _MAY_BE_THOUSANDS.fullmatch(cell) and self.decimal_marks != {cell[-4]}:
            raise PomogradeError(
                f"{self.where}: {column} is {cell!r}, which may mean {cell[:-4]}{cell[-3:]} or a "
                f"decimal. Write it without the separator, or as {cell}0"
            )
        return float(cell.replace(",", "."))


def read_table(
    path: Path | str, required: Sequence[str], optional: Sequence[str] = ()
) -> list[Row]:
    """Read a UTF-8 table whose header holds the `required` columns.

    Commas, semicolons, tabs or bars may separate the cells. Title rows above the header and blank
    rows are skipped. Column names lose their letter case and punctuation, so that
    ``Diameter (mm)`` is ``diameter_mm``. Naming the `optional` columns that the caller will read
    lets a doubled one be refused.
    """
    path = Path(path)
    text = read_text(path, MAX_BYTES)
    try:
        delimiter, header, header_line = _find_header(path, text, required)
        reader = _reader(text, delimiter)
        lines = [(reader.line_num, cells) for cells in reader if reader.line_num > header_line]
    except csv.Error as error:
        raise PomogradeError(f"{path.name} is not a CSV table: {error}") from error
    for name in (*required, *optional):
        if header.count(name) > 1:
            raise PomogradeError(f"{path.name}, line {header_line}: two columns are named {name}")

    records = []
    for line, raw in lines:
        where = f"{path.name}, line {line}"
        cells = [from_spreadsheet_text(cell.strip()) for cell in raw]
        if not any(cells) or all(map(_is_heading, cells + [""] * len(header), header)):
            continue
        if any("\n" in cell and delimiter in cell for cell in raw) and len(raw) < len(header):
            raise PomogradeError(f"{where}: a quote on or before this line is never closed")
        if any(cells[len(header) :]):
            raise PomogradeError(
                f"{where}: {len(cells)} cells under {len(header)} column names. Put quotes around "
                f"a cell that holds {delimiter!r}, such as a number with a decimal comma"
            )
        records.append((dict(zip(header, cells + [""] * len(header), strict=False)), where))
    if not records:
        raise PomogradeError(f"{path.name} has no rows under its header")
    marks = _decimal_marks([cells for cells, _ in records], (*required, *optional), delimiter)
    return [Row(cells, where, marks) for cells, where in records]


def read_text(path: Path, max_bytes: int) -> str:
    """A user's UTF-8 file, with or without a byte-order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise PomogradeError(f"{path.name} is over the limit of {max_bytes / 1e6:g} MB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise PomogradeError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise PomogradeError(
            f'{path.name} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8")'
        ) from error


def as_spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run; `read_table` takes it off."""
    return "'" + text if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def from_spreadsheet_text(cell: str) -> str:
    """The inverse of `as_spreadsheet_text`."""
    return cell[1:] if cell[:1] == "'" and as_spreadsheet_text(cell[1:]) == cell else cell


def same_name(name: str) -> str:
    """A key under which a fruit's or photo's name is the same as typed on any system."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def column_name(cell: str) -> str:
    """A heading as `Row.cells` has it: ``Diameter (mm)`` is ``diameter_mm``."""
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))


def _is_heading(cell: str, name: str) -> bool:
    return column_name(cell) == name


def _reader(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, list[str], int]:
    """The delimiter, column names and line of the first row with all the required names."""
    candidates = []
    for delimiter in _DELIMITERS:
        reader = _reader(text[:100_000], delimiter)
        for _, cells in zip(range(_HEADER_WITHIN_ROWS), reader, strict=False):
            names = [column_name(cell) for cell in cells]
            found = len(set(required) & set(names))
            candidates.append((found, sum(map(bool, names)), -reader.line_num, delimiter, names))
    if not any(filled for _, filled, *_ in candidates):
        raise PomogradeError(f"{path.name} is empty")
    _, _, minus_line, delimiter, names = max(candidates)
    if missing := [name for name in required if name not in names]:
        raise PomogradeError(
            f"{path.name} has no column {' or '.join(missing)}. It needs {', '.join(required)}; "
            f"line {-minus_line} has {', '.join(filter(None, names))[:200]}"
        )
    while not names[-1]:
        names.pop()
    return delimiter, names, -minus_line


def _decimal_marks(
    records: list[dict[str, str]], columns: Sequence[str], delimiter: str
) -> frozenset[str]:
    """The marks in numbers that can only be decimals; failing those, a comma table's point."""
    numbers = (cells.get(column, "") for cells in records for column in columns)
    clear = [n for n in numbers if _NUMBER.fullmatch(n) and not _MAY_BE_THOUSANDS.fullmatch(n)]
    marks = frozenset(mark for mark in ".," if any(mark in number for number in clear))
    return marks or frozenset("." if delimiter == "," else "")
