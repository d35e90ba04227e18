"""The report: one HTML file without scripts, which needs nothing else to be read or printed.

It prints as one page. The appendix, with every fruit, is printed on request.
"""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import IO

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from pomograde import __version__
from pomograde.core.errors import PomogradeError
from pomograde.core.files import write_whole
from pomograde.core.verdict import REJECT, REVIEW, Graded
from pomograde.grading.lot import BAND_MM, Lot, summarise
from pomograde.grading.lot_text import percent
from pomograde.grading.provisional import APPROXIMATE_SCALE
from pomograde.grading.rules import Limit
from pomograde.grading.standard import Standard
from pomograde.grading.violations import bound_text
from pomograde.reports import cards
from pomograde.reports.context import Context
from pomograde.reports.digest import Digest

_MOST_BANDS = 16
_MOST_CAUSES = 5
_MOST_STRUCK = 3
_TONES = 4


def write_report(fruit: Iterable[Graded], path: Path | str, context: Context | None = None) -> Lot:
    """Write the HTML report on some fruit.

    Args:
        fruit: From `grade` or a `Grader`. Fruit that still has its views is shown with pictures.
        path: The file to write or replace.
        context: The standard, the variety and the lot's terms. By default, the standard and
            variety that the fruit was graded under.

    Returns:
        The counts and the verdict of the fruit as one lot.

    Example:
        >>> write_report(grade("photos", keep_views=True).fruit, "lot.html").count  # doctest: +SKIP
        24
    """
    if context is None:
        fruit = list(fruit)
        context = _context_of(fruit)
    digest = Digest(context)
    for graded in fruit:
        digest.add(graded)
    lot, page = summarise(digest.tally, context.terms), io.StringIO()
    render_report(page, digest, lot, context)
    write_whole(Path(path), page.getvalue().encode(errors="backslashreplace"))
    return lot


def render_report(file: IO[str], digest: Digest, lot: Lot, context: Context) -> None:
    """Write the page to an open file, holding the pictures of one fruit at a time."""
    standard, rules, fruit = context.standard, digest.tally.rules, digest.worst_first()
    page = _template().stream(
        context=context,
        lot=lot,
        digest=digest,
        variety=rules.variety,
        titles=standard.titles,
        tones=_tones(standard),
        places={grade: place for place, grade in enumerate(standard.titles)},
        approximate_scale=APPROXIMATE_SCALE in digest.scale_sources,
        bands=_bands(lot),
        band_mm=BAND_MM,
        limits=[(limit, list(_bounds(limit, standard))) for limit in rules.limits],
        trays=list(cards.trays(digest.trays, context)),
        worst=list(cards.worst(fruit, context)),
        cards=cards.cards(fruit, context),
        anchors={graded.apple.fruit: number for number, graded in enumerate(fruit, 1)},
        shown=len(fruit),
        printed=Counter(graded.verdict.grade for graded in fruit[: cards.MOST_PRINTED]),
        most_causes=_MOST_CAUSES,
        most_struck=_MOST_STRUCK,
        most_printed=cards.MOST_PRINTED,
        harmonics_drawn=cards.HARMONICS_DRAWN,
        version=__version__,
    )
    page.enable_buffering(200)
    file.writelines(page)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("pomograde.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters["count"] = "{:,}".format
    environment.filters["percent"] = percent
    environment.filters["tail"] = _tail
    return environment.get_template("report.html")


def _tail(name: str, length: int) -> str:
    """The end of a long name, where a path differs from its neighbours."""
    return name if len(name) <= length else "…" + name[1 - length :]


def _context_of(fruit: list[Graded]) -> Context:
    bases = {graded.basis for graded in fruit} or {Standard.load().basis(None)}
    basis = next(iter(bases))
    if basis is None or {other and other.rules_json for other in bases} != {basis.rules_json}:
        raise PomogradeError("a report is of fruit that was all graded under one standard")
    return Context(Standard.of(basis), basis.variety if len(bases) == 1 else None)


def _tones(standard: Standard) -> dict[str, str]:
    """The style of each class: blues from dark to pale, which differ for any colour vision."""
    step = (_TONES - 1) / max(1, len(standard.classes) - 1)
    tones = {grade: f"t{round(rank * step)}" for rank, grade in enumerate(standard.classes)}
    return tones | {REJECT: REJECT, REVIEW: REVIEW}


def _bands(lot: Lot) -> dict[int, int]:
    """The size bands, including empty ones between them unless an outlier makes too many."""
    if not (bands := lot.size_bands):
        return {}
    every = range(min(bands), max(bands) + 1, BAND_MM)
    return {low: bands.get(low, 0) for low in every} if len(every) <= _MOST_BANDS else bands


def _bounds(limit: Limit, standard: Standard) -> Iterator[tuple[str, str]]:
    """For each class the bound in force, which may be that of a lower class, and its origin."""
    for rank in range(len(standard.classes)):
        steps = [step for step in limit.steps if step.rank >= rank]
        if steps:
            step = min(steps, key=lambda step: (step.bound * limit.sign, -step.rank))
            none = limit.kinds and not step.bound
            yield "none" if none else bound_text(limit, step), step.origin
        else:
            yield "", ""
