"""Uniformity of size: how many fruit lie outside the range that holds most of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from pomograde.grading.standing import Reading, Standing
from pomograde.grading.tally import Tally


class Spread(NamedTuple):
    """The fruit outside the best range, and that range's width with its unit."""

    outside: int
    width: str


def spread(
    tally: Tally,
    grade: str,
    packing: str | None,
    sized_by: str | None,
    read: Callable[[Standing], Reading] = attrgetter("worst"),
) -> Spread | None:
    """The spread of the fruit that is otherwise of the right size; None if it is not assessed.

    A packer may size by diameter or by weight. Unless `sized_by` says which, the better counts.
    """
    rules, file = tally.rules, tally.standard.file
    if is_exempt(tally):
        return None
    tolerances, rank = file.tolerances[grade], rules.grades.index(grade)
    width_mm = next((mm for key, mm in tolerances.spread_mm.items() if key == packing), None)
    table = next((rows for key, rows in tolerances.spread_g.items() if key == packing), None)

    def of_right_size(sizes: Counter[tuple[int, Standing]]) -> Iterator[tuple[int, Reading, int]]:
        for (size, standing), count in sizes.items():
            if max((reading := read(standing)).size or (0,)) <= rank:
                yield size, reading, count

    spreads = []
    if width_mm and tally.diameters and not (table and sized_by == "weight"):
        if rules.variety and rules.variety.among(file.size_tolerances.double_spread_varieties):
            width_mm *= 2
        tenths = round(10 * width_mm)
        diameters = [
            (size * reading.diameter_factors[0], size * reading.diameter_factors[1], count)
            for size, reading, count in of_right_size(tally.diameters)
        ]
        outside, _ = _outside(diameters, lambda _: tenths)
        spreads.append(Spread(outside, f"{width_mm:g} mm"))
    # A few weighed fruit must not stand in for many that were measured.
    enough_weighed = sized_by == "weight" or tally.weights.total() >= tally.diameters.total()
    if table and tally.weights and enough_weighed and sized_by != "diameter":
        rows = sorted(table)

        def width_g(lightest_g: float) -> int:
            return next((width for low, width in reversed(rows) if low <= lightest_g), rows[0][1])

        weights = [(size, size, count) for size, _, count in of_right_size(tally.weights)]
        outside, lightest_g = _outside(weights, width_g)
        spreads.append(Spread(outside, f"{width_g(lightest_g)} g"))
    return min(spreads, key=lambda one: one.outside, default=None)


def waits_for_weights(tally: Tally, grade: str, packing: str | None, sized_by: str | None) -> bool:
    """Whether the lot must be uniform in weight, but not all its measured fruit were weighed."""
    if sized_by != "weight" or packing not in tally.standard.file.tolerances[grade].spread_g:
        return False
    return not is_exempt(tally) and tally.weights.total() < max(tally.diameters.total(), 1)


def is_exempt(tally: Tally) -> bool:
    """Whether the lot is of a miniature variety, which has no rules on size."""
    return bool(tally.standard.file.minimum_size and not tally.rules.minimum_size)


def _outside(
    sizes: Sequence[tuple[float, float, int]], width: Callable[[float], int]
) -> tuple[int, float]:
    """The fewest fruit outside one range, both ends included, and that range's lower end.

    Each of `sizes` is the least and the greatest size that some fruit may have, and their number.
    """
    if not sizes:
        return 0, 0
    least, greatest, counts = np.array(sizes).T
    outside = {
        low: int(counts[(greatest < low) | (least > low + width(low))].sum())
        for low in np.unique(greatest).tolist()
    }
    low = min(outside, key=outside.__getitem__)
    return outside[low], low
