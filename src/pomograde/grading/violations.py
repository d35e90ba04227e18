"""Compare measurements with limits, and describe each limit that is broken."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pomograde.core.apple import Apple
from pomograde.core.labels import Label
from pomograde.core.verdict import POSSIBLE_ROT, REVIEW
from pomograde.grading.rules import SLACK, Limit, Rules, Step
from pomograde.grading.schema import SHAPE_CLASSES

SIZE = "size"
_CAUSES = {
    "red": "colour",
    "shape": "shape",
    "shape A": "shape",
    "diameter": SIZE,
    "weight": SIZE,
    "brix": "Brix",
}
_FORMATS = {
    "cm2": (2, " cm²"),
    "cm": (1, " cm"),
    "percent": (0, "%"),
    "inch": (2, " in"),
    "mm": (1, " mm"),
    "g": (0, " g"),
    "brix": (1, " °Brix"),
}
_POWERS_OF_SIZE = {"cm2": 2, "cm": 1}
_US_REFERENCE_INCH = 3
_AREA_BASES = {"inch": " across on a 3-inch apple", "percent": " of the whole surface"}


class DefectExtent(NamedTuple):
    """The properties of a defect that limits refer to."""

    kind: Label
    surface_fraction: float
    area_mm2: float
    length_mm: float
    elongated: bool
    dense: bool
    may_be_rot: bool = False
    """Whether it counts as this kind only because rot is not certain."""


class Violation(NamedTuple):
    """A measured value that breaks one bound of a limit."""

    limit: Limit
    step: Step
    value: float
    may_be_rot: bool = False

    @property
    def rank(self) -> int:
        """The rank of the best class that the fruit can still have."""
        return self.step.rank + 1

    @property
    def cause(self) -> str:
        """A short name for counting: ``scab``, ``colour``, ``size``."""
        if self.may_be_rot:
            return POSSIBLE_ROT
        if len(self.limit.kinds) == 1:
            return next(iter(self.limit.kinds)).text
        return _CAUSES.get(self.limit.measure, self.limit.label)

    def describe(self, assumed_mm: tuple[float, float] | None = None) -> str:
        """The violation in words, such as ``scab 0.41 cm², over 0.25 cm²``.

        Without a scale, `assumed_mm` are the smallest and largest diameter that the apple may have,
        and the value is that for the largest. If the smallest breaks the bound too, its value is
        given.
        """
        limit, step, value, may_be_rot = self
        label = f"{Label.ROT.text} or {limit.label}" if may_be_rot else limit.label
        origin = f" ({step.origin})" if step.origin else ""
        if limit.measure == "shape":
            return f"shape class {SHAPE_CLASSES[int(value)]}{origin}"
        basis = _AREA_BASES.get(limit.unit, "") if limit.kinds else ""
        if assumed_mm and limit.unit in _POWERS_OF_SIZE:
            if not step.bound:
                return f"{label}, none allowed{origin}"
            small_mm, large_mm = sorted(assumed_mm)
            least = value * (small_mm / large_mm) ** _POWERS_OF_SIZE[limit.unit]
            if least > step.bound + SLACK:
                value, basis = least, f" even if the apple is only {small_mm:g} mm"
            else:
                basis = f" if the apple is {large_mm:g} mm"
        digits, unit = _FORMATS[limit.unit]
        # More digits where the usual ones would hide on which side of the bound the value is.
        while digits < 6 and (round(value, digits) - step.bound) * limit.sign <= SLACK:
            digits += 1
        side = "over" if limit.sign > 0 else "under"
        missed = f"{side} {bound_text(limit, step)}" if step.bound else "none allowed"
        return f"{label} {value:.{digits}f}{unit}{basis}, {missed}{origin}"


def bound_text(limit: Limit, step: Step) -> str:
    """A bound with its unit."""
    if limit.measure == "shape":
        return f"class {SHAPE_CLASSES[int(step.bound)]}"
    return (
        f"{round(step.bound, 1 if limit.unit == 'percent' and step.bound > 10 else 4):g}"
        + (_FORMATS[limit.unit][1])
    )


def worst_rank(violations: Sequence[Violation]) -> int:
    """The rank of the best class that all these violations allow."""
    return max([violation.step.rank for violation in violations]) + 1 if violations else 0


def violations_of(limits: Sequence[Limit], value: float | None) -> list[Violation]:
    """The limits that one value breaks; none if the value is unknown."""
    if value is None:
        return []
    return [Violation(limit, step, value) for limit in limits if (step := limit.missed(value))]


def defect_violations(
    extents: Sequence[DefectExtent], rules: Rules, surface_factor: float
) -> list[Violation]:
    """The limits that the defects break. Areas are summed; of lengths, the longest counts."""
    violations = []
    kinds = {extent.kind for extent in extents}
    for limit in rules.of_defects:
        if kinds.isdisjoint(limit.kinds):
            continue
        counted = [
            extent
            for extent in extents
            if extent.kind in limit.kinds
            and limit.elongated in (None, extent.elongated)
            and limit.dense in (None, extent.dense)
        ]
        if not counted:
            continue
        if limit.unit == "cm2":
            value = sum([extent.area_mm2 for extent in counted]) / 100
        elif limit.unit == "cm":
            value = max([extent.length_mm for extent in counted]) / 10
        else:
            share = sum([extent.surface_fraction for extent in counted])
            across = math.sqrt(4 / math.pi * share * surface_factor)
            value = 100 * share if limit.unit == "percent" else _US_REFERENCE_INCH * across
        if step := limit.missed(value):
            violations.append(Violation(limit, step, value, any(x.may_be_rot for x in counted)))
    return violations


def shape_violations(shape: int | None, confidence: float | None, rules: Rules) -> list[Violation]:
    """The limits that a shape class, as its place in `SHAPE_CLASSES`, breaks."""
    percent_a = 100 * confidence if shape == 0 and confidence is not None else None
    return violations_of(rules.of_shape, shape) + violations_of(rules.of_shape_a, percent_a)


def size_violations(apple: Apple, rules: Rules, *, hopeful: bool = False) -> list[Violation]:
    """The limits on diameter and weight that the apple breaks.

    If `hopeful`, an unknown °Brix counts as sweet, where the rules leave that open.
    """
    violations = []
    for limit in rules.of_size:
        violations += violations_of(
            [limit], apple.weight_g if limit.unit == "g" else apple.diameter_mm
        )
    if (minimum := rules.minimum_size) is None:
        return violations
    brix, hopeful = apple.known_brix, hopeful and minimum.unknown_brix == REVIEW
    if hopeful if brix is None else brix >= minimum.sweet_brix:
        least_mm, least_g = minimum.sweet_diameter_mm, minimum.sweet_weight_g
    else:
        least_mm, least_g = minimum.diameter_mm, minimum.weight_g
    short = []
    for measure, unit, value, least, least_sweet in (
        ("diameter", "mm", apple.diameter_mm, least_mm, minimum.sweet_diameter_mm),
        ("weight", "g", apple.weight_g, least_g, minimum.sweet_weight_g),
    ):
        if value is not None:
            if value >= least - SLACK:
                # The law sizes by diameter or by weight, so either one is enough.
                return violations
            note = f"{least_sweet:g} {unit} needs {minimum.sweet_brix:g} °Brix"
            step = Step(rules.reject - 1, least, note if value >= least_sweet else "")
            short.append(Violation(Limit(measure, measure, unit, -1, (step,)), step, value))
    return violations + short
