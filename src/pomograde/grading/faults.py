"""Holding measurements against limits, and saying in words which were missed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pomograde.core.apple import Apple
from pomograde.core.labels import Label
from pomograde.grading.rules import SLACK, Limit, Rules, Step
from pomograde.grading.schema import SHAPE_CLASSES

SIZE = "size"
_CAUSES = {"red": "colour", "shape": "shape", "diameter": SIZE, "weight": SIZE, "brix": "Brix"}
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


class Spot(NamedTuple):
    """A defect as a limit sees it."""

    kind: Label
    surface_fraction: float
    area_mm2: float
    length_mm: float
    elongated: bool
    dense: bool


class Fault(NamedTuple):
    """A limit that was missed."""

    limit: Limit
    step: Step
    value: float

    @property
    def rank(self) -> int:
        """The best class that is left."""
        return self.step.rank + 1

    @property
    def cause(self) -> str:
        """A short name for counting: ``scab``, ``colour``, ``size``."""
        if len(self.limit.kinds) == 1:
            return next(iter(self.limit.kinds)).text
        return _CAUSES.get(self.limit.measure, self.limit.label)

    def describe(self, assumed_mm: tuple[float, float] | None = None) -> str:
        """Such as ``scab 0.41 cm², over 0.25 cm²``.

        Without a scale, `assumed_mm` are the diameters that the apple may have; the value is that
        for the larger. Where the smaller misses the bound too, the reason rests on that one.
        """
        limit, step, value = self
        origin = f" ({step.origin})" if step.origin else ""
        if limit.measure == "shape":
            return f"shape class {SHAPE_CLASSES[int(value)]}{origin}"
        basis = " across on a 3-inch apple" if limit.unit == "inch" else ""
        if assumed_mm and limit.unit in _POWERS_OF_SIZE:
            if not step.bound:
                return f"{limit.label}, none allowed{origin}"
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
        return f"{limit.label} {value:.{digits}f}{unit}{basis}, {missed}{origin}"


def bound_text(limit: Limit, step: Step) -> str:
    """A bound with its unit."""
    if limit.measure == "shape":
        return f"class {SHAPE_CLASSES[int(step.bound)]}"
    return (
        f"{round(step.bound, 1 if limit.unit == 'percent' and step.bound > 10 else 4):g}"
        + (_FORMATS[limit.unit][1])
    )


def worst_rank(faults: Sequence[Fault]) -> int:
    """The best class that all the faults leave."""
    return max([fault.step.rank for fault in faults]) + 1 if faults else 0


def faults_of(limits: Sequence[Limit], value: float | None) -> list[Fault]:
    """Which of the limits one value misses; none, if it is unknown."""
    if value is None:
        return []
    return [Fault(limit, step, value) for limit in limits if (step := limit.missed(value))]


def defect_faults(spots: Sequence[Spot], rules: Rules, surface_factor: float) -> list[Fault]:
    """Which limits on defects the spots miss. Areas add up; of lengths the longest counts."""
    faults = []
    kinds = {spot.kind for spot in spots}
    for limit in rules.of_defects:
        if kinds.isdisjoint(limit.kinds):
            continue
        counted = [
            spot
            for spot in spots
            if spot.kind in limit.kinds
            and limit.elongated in (None, spot.elongated)
            and limit.dense in (None, spot.dense)
        ]
        if not counted:
            continue
        if limit.unit == "cm2":
            value = sum([spot.area_mm2 for spot in counted]) / 100
        elif limit.unit == "cm":
            value = max([spot.length_mm for spot in counted]) / 10
        else:
            share = sum([spot.surface_fraction for spot in counted])
            across = math.sqrt(4 / math.pi * share * surface_factor)
            value = 100 * share if limit.unit == "percent" else _US_REFERENCE_INCH * across
        if step := limit.missed(value):
            faults.append(Fault(limit, step, value))
    return faults


def size_faults(apple: Apple, rules: Rules) -> list[Fault]:
    """Which limits on diameter and weight the apple misses."""
    faults = []
    for limit in rules.of_size:
        faults += faults_of([limit], apple.weight_g if limit.unit == "g" else apple.diameter_mm)
    if (minimum := rules.minimum_size) is None:
        return faults
    if apple.brix is not None and apple.brix >= minimum.sweet_brix:
        least_mm, least_g, note = minimum.sweet_diameter_mm, minimum.sweet_weight_g, ""
    else:
        least_mm, least_g = minimum.diameter_mm, minimum.weight_g
        note = f"{minimum.sweet_diameter_mm:g} mm needs {minimum.sweet_brix:g} °Brix"
    short = []
    for measure, unit, value, least in (
        ("diameter", "mm", apple.diameter_mm, least_mm),
        ("weight", "g", apple.weight_g, least_g),
    ):
        if value is not None:
            if value >= least - SLACK:
                # The law sizes by diameter or by weight, so either one is enough.
                return faults
            could_be_sweet = unit == "mm" and value >= minimum.sweet_diameter_mm
            step = Step(rules.reject - 1, least, note if could_be_sweet else "")
            short.append(Fault(Limit(measure, measure, unit, -1, (step,)), step, value))
    return faults + short
