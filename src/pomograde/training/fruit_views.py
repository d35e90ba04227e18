"""Read the public sets that show each apple from several sides."""

from collections import defaultdict
from pathlib import Path

from pomograde.core.table import Row, read_table
from pomograde.core.view import View
from pomograde.grader import Grader
from pomograde.imaging.decode import read_photo

Seen = list[tuple[Row, View]]
"""The views of one apple, each with its row of the set's index."""


def read_views(folder: Path, split: str, grader: Grader, frame_step: int) -> dict[str, Seen]:
    """The views of each apple of one set, in the order of their file names.

    Of a turntable's frames, those whose number is a multiple of `frame_step` are read.
    """
    rows = read_table(folder / "index.csv", ("image", "fruit", "split"), ("frame",))
    fruit: dict[str, Seen] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.text("image")):
        if row.text("split") != split or int(row.cells.get("frame", 0)) % frame_step:
            continue
        if views := grader.views(read_photo(folder / row.text("image"))):
            fruit[row.text("fruit")].append((row, max(views, key=lambda v: v.outline.diameter_px)))
    return fruit
