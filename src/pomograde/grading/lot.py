"""A lot: its pack-out, sizes and causes, and whether it is of the class that is claimed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from pomograde.core.errors import PomogradeError
from pomograde.core.verdict import Graded
from pomograde.grading import lot_text
from pomograde.grading.provisional import BRIX
from pomograde.grading.sampling import interval
from pomograde.grading.schema import Packing, PercentBy, SizedBy
from pomograde.grading.standard import Standard
from pomograde.grading.tally import Tally
from pomograde.grading.tolerances import Assessment, Plan, assess

BAND_MM = 5
_MISCOUNT = 1.25


@dataclass(frozen=True, slots=True)
class LotTerms:
    """What the user says about a lot."""

    name: str = ""
    claimed: str | None = None
    """The class it is offered as. Without one, the best class that the sample fits is tested."""
    packing: str | None = None
    """``layered`` or ``loose``. Without it, uniformity of size is not assessed."""
    size: int | None = None
    """The number of fruit in the whole lot. Without it, far more than were photographed."""
    sample: int | None = None
    """The number of fruit whose shares decide. Without it, the standard's."""
    sized_by: str | None = None
    """``diameter`` or ``weight``. Without it, the lot may be uniform in either."""
    percent_by: str | None = None
    """``count`` or ``weight``. Without it, as the standard says."""

    def check(self, standard: Standard) -> str | None:
        """Refuse terms that do not fit the standard; return the claimed class as it spells it."""
        for name, kind in (("packing", Packing), ("sized_by", SizedBy), ("percent_by", PercentBy)):
            if (value := getattr(self, name)) not in (None, *get_args(kind)):
                raise PomogradeError(f"{name} is {' or '.join(get_args(kind))}, not {value!r}")
        for name, number in (("lot", self.size), ("sample", self.sample)):
            if number is not None and number < 1:
                raise PomogradeError(f"a {name} has at least one fruit, not {number}")
        if self.claimed is None:
            return None
        for grade in standard.classes:
            if self.claimed.strip().lower() in (grade.lower(), standard.titles[grade].lower()):
                return grade
        raise PomogradeError(
            f"{standard.name} has no class {self.claimed!r}; it has {', '.join(standard.classes)}"
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Lot:
    """The result for a lot, from the fruit that was photographed."""

    terms: LotTerms
    count: int
    planned: int | None
    """The size of the sample whose shares decide."""
    percent_by: str
    """``count`` or ``weight``, for the tolerances."""
    brix: float | None
    """That which the user gave for the lot."""
    surface_seen: float | None
    """The mean share of a fruit's whole surface that was judged."""
    classes: dict[str, int]
    """Fruit by class, best first, then ``reject`` and ``review``."""
    class_intervals: dict[str, tuple[float, float]]
    """The 95% interval of each class's share of the lot."""
    provisional: int
    """How many fruit have a provisional class."""
    causes: dict[str, int]
    """How many fruit each cause set the class of, commonest first."""
    size_bands: dict[int, int]
    """Fruit by the lower end of its 5 mm band of diameters."""
    not_assessed: dict[str, int]
    """For how many fruit each requirement was not assessed."""
    never_assessed: tuple[str, ...]
    """Those of the requirements that no photo can show."""
    assessments: tuple[Assessment, ...]
    """For each class, best first. Empty without fruit."""
    verdict: Assessment | None
    """For the claimed class, or else the best one whose tolerances the sample keeps."""
    headline: str
    notes: tuple[str, ...]
    """The limitations of the verdict, as sentences."""


def judge_lot(
    fruit: Iterable[Graded],
    standard: Standard,
    variety: str | None = None,
    terms: LotTerms | None = None,
) -> Lot:
    """Apply a standard's tolerances to a lot.

    Args:
        fruit: A random sample of the lot, or all of it, judged under the same standard.
        standard: From `Standard.load`.
        variety: The lot's variety, if it is known.
        terms: The claimed class, the packing, and the sizes of the lot and of the sample.

    >>> judge_lot([], Standard.load("eu")).headline
    'No fruit was graded.'
    """
    tally = Tally(standard, variety)
    for graded in fruit:
        tally.add(graded)
    return summarise(tally, terms or LotTerms())


def summarise(tally: Tally, terms: LotTerms) -> Lot:
    """Judge a lot from the fruit counted so far."""
    standard, count = tally.standard, tally.standings.total()
    claimed = terms.check(standard)
    notes = []
    size = terms.size
    if size is not None and size < count:
        # A far smaller number may count boxes or kilograms, so it is not used.
        miscounted = count <= _MISCOUNT * size
        notes.append(
            f"The lot was said to have {size:,} fruit, but {count:,} were graded. "
            + ("They are taken as all of it." if miscounted else "Its size is taken as unknown.")
        )
        size = count if miscounted else None
    plan = _plan(tally, terms, size)
    assessments = tuple(assess(tally, grade, plan) for grade in standard.classes if count)
    fitting = [
        one
        for one in assessments
        if (one.grade == claimed if claimed else all(check.seems_kept for check in one.checks))
    ]
    verdict = fitting[0] if fitting else assessments[-1] if count else None
    if verdict:
        if not claimed:
            notes += lot_text.other_classes(verdict, assessments, tally)
        notes += lot_text.notes(verdict, tally, plan)

    bands: Counter[int] = Counter()
    for (tenths, _), n in tally.diameters.items():
        bands[tenths // (10 * BAND_MM) * BAND_MM] += n
    return Lot(
        terms=terms,
        count=count,
        planned=plan.sample,
        percent_by="weight" if plan.by_weight else "count",
        brix=tally.lot_brix,
        surface_seen=round(tally.totals["seen"] / 1000 / count, 3) if count else None,
        classes=dict(tally.classes),
        class_intervals={name: interval(n, count, size) for name, n in tally.classes.items()},
        provisional=tally.totals["provisional"],
        causes=dict(sorted(tally.causes.items(), key=lambda cause: (-cause[1], cause[0]))),
        size_bands=dict(sorted(bands.items())),
        not_assessed=_not_assessed(tally),
        never_assessed=tally.rules.never_assessed,
        assessments=assessments,
        verdict=verdict,
        headline=lot_text.headline(verdict, tally, plan) if verdict else "No fruit was graded.",
        notes=tuple(notes),
    )


def _plan(tally: Tally, terms: LotTerms, lot_size: int | None) -> Plan:
    file = tally.standard.file
    sample = terms.sample or file.sample
    if sample and lot_size:
        sample = min(sample, lot_size)
    by_weight = terms.percent_by == "weight"
    if terms.percent_by is None and file.by_weight_over_mm is not None:
        tenths = [tenths for tenths, _ in tally.diameters]
        by_weight = not tenths or max(tenths) - min(tenths) > round(10 * file.by_weight_over_mm)
    return Plan(
        sample=sample,
        lot_size=lot_size,
        by_weight=by_weight and bool(tally.with_weight),
        unweighed=by_weight and not tally.with_weight,
        packing=terms.packing,
        sized_by=terms.sized_by,
    )


def _not_assessed(tally: Tally) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for names, n in tally.not_assessed.items():
        counts.update(dict.fromkeys(names, n))
    of_lot = dict.fromkeys(tally.rules.never_assessed, tally.standings.total())
    counts |= Counter({BRIX: tally.totals[BRIX]} | of_lot)
    return dict(counts)
