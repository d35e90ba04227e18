"""Counting a lot's fruit one by one, in memory that does not grow with their number."""

from collections import Counter

from pomograde.core.apple import Apple
from pomograde.core.verdict import REVIEW, Graded
from pomograde.grading.provisional import (
    BRIX,
    UNKNOWN_KIND,
    Lack,
    has_colour_cast,
    has_implausible_size,
    rank_if_not_red,
)
from pomograde.grading.standard import Standard
from pomograde.grading.standing import Standing, standing_of
from pomograde.grading.violations import SIZE

_ONE_SIDE = 0.45
"""One photo shows 0.35 of the surface at most, and two of opposite sides nearly twice as much."""
MAX_ONE_SIDED = 0.15
"""One in ten fruit that were turned over gets no credit for it, because its sides look alike. One
forgotten tray in five is more than that."""


def is_one_sided(apple: Apple) -> bool:
    """Whether the photos do not prove that the fruit was seen from two sides."""
    return apple.surface_seen < _ONE_SIDE


class Tally:
    """The counts from which a lot is judged. All are whole numbers, so their order is free."""

    def __init__(self, standard: Standard, variety: str | None = None) -> None:
        self.standard, self._variety = standard, variety
        self.rules = standard.rules(variety)
        self.classes = Counter(dict.fromkeys(standard.titles, 0))
        self.causes: Counter[str] = Counter()
        self.other_varieties: Counter[str] = Counter()
        """Fruit whose own variety is not that of the lot."""
        self.not_assessed: Counter[tuple[str, ...]] = Counter()
        self.lot_brix: float | None = None
        self.totals: Counter[str] = Counter()
        """Fruit that is ``provisional``, ``weighed`` or of ``implausible`` size, or has a ``colour
        cast`` or no ``Brix``; and the sum of the surface ``seen``, in thousandths. Of the
        provisional fruit, that which is ``one-sided``."""
        self.lacking: Counter[tuple[Lack, int]] = Counter()
        """Provisional fruit by what it lacks, and by the worst rank that this could give it."""
        self.standings: Counter[Standing] = Counter()
        self.with_weight: Counter[Standing] = Counter()
        """Those of `standings` that have a measured or an estimated weight."""
        self.decigrams: Counter[Standing] = Counter()
        """The sum of their weights."""
        self.diameters: Counter[tuple[int, Standing]] = Counter()
        """Fruit by diameter in tenths of a millimetre."""
        self.weights: Counter[tuple[int, Standing]] = Counter()
        """The same by measured weight in grams."""

    def add(self, graded: Graded) -> None:
        """Count one fruit, under its own variety if it has one."""
        apple, verdict = graded.apple, graded.verdict
        variety = (graded.basis and graded.basis.variety) or self._variety
        if variety and variety != self._variety:
            self.other_varieties[variety] += 1
        self.classes[verdict.grade] += 1
        self.not_assessed[verdict.not_assessed] += 1
        for cause in verdict.causes:
            self.causes[cause] += 1
        self.lot_brix = self.lot_brix or apple.lot_brix
        totals = self.totals
        totals["provisional"] += verdict.provisional and verdict.grade != REVIEW
        standing = standing_of(apple, verdict, self.standard, variety)
        # A fruit in review that may be decayed counts at its worst already.
        if verdict.provisional and not (verdict.grade == REVIEW and standing.worst.decayed):
            self._add_lacks(graded, variety)
        totals["colour cast"] += has_colour_cast(apple)
        totals["colour profile"] += not all(view.colour_known for view in apple.views)
        totals["implausible"] += has_implausible_size(apple)
        totals[BRIX] += apple.known_brix is None
        totals["seen"] += round(1000 * apple.surface_seen)

        self.standings[standing] += 1
        size = standing.worst.size
        if weight_g := apple.weight_g or (size and apple.estimated_weight_g):
            totals["weighed"] += apple.weight_g is not None
            self.with_weight[standing] += 1
            self.decigrams[standing] += round(10 * weight_g)
        if size and apple.diameter_mm is not None:
            self.diameters[round(10 * apple.diameter_mm), standing] += 1
        if size and apple.weight_g is not None:
            self.weights[round(apple.weight_g), standing] += 1

    def _add_lacks(self, graded: Graded, variety: str | None) -> None:
        apple, not_assessed, reject = graded.apple, graded.verdict.not_assessed, self.rules.reject
        self.totals["one-sided"] += is_one_sided(apple)
        self.lacking[Lack.SCALE, reject] += SIZE in not_assessed
        self.lacking[Lack.KINDS, reject] += UNKNOWN_KIND in not_assessed
        self.lacking[Lack.COLOUR, rank_if_not_red(apple, self.standard.rules(variety))] += 1

    @property
    def turned_over(self) -> bool:
        """Whether enough of the fruit was seen from two sides."""
        return self.totals["one-sided"] <= MAX_ONE_SIDED * self.standings.total()

    def lacks_for_pass(self, grade: str) -> list[Lack]:
        """What an inspector would still look at or measure, before passing the lot as `grade`."""
        rank = self.rules.grades.index(grade)
        lacks = {lack for lack, worst in +self.lacking if worst > rank}
        return [Lack.SKIN] * (not self.turned_over) + [lack for lack in Lack if lack in lacks]

    def merge(self, other: "Tally") -> None:
        """Count the fruit of another tally under the same rules."""
        self.lot_brix = self.lot_brix or other.lot_brix
        for name, counts in vars(self).items():
            if isinstance(counts, Counter):
                counts.update(getattr(other, name))

    def weight_by_standing(self) -> dict[Standing, float]:
        """The weight of each kind of fruit. A fruit without a weight is given the mean."""
        mean = self.decigrams.total() / self.with_weight.total()
        return {
            standing: self.decigrams[standing] + mean * (count - self.with_weight[standing])
            for standing, count in self.standings.items()
        }
