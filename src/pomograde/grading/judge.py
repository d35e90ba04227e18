"""From an apple's measurements to its class."""

from pomograde.core.apple import Apple, ViewMeasures
from pomograde.core.verdict import REVIEW, Verdict
from pomograde.core.view import Flag
from pomograde.grading.doubt import Readings
from pomograde.grading.faults import Fault, faults_of, size_faults, worst_rank
from pomograde.grading.gaps import is_provisional, not_assessed
from pomograde.grading.rules import Rules
from pomograde.grading.schema import PLAUSIBLE, SHAPE_CLASSES
from pomograde.grading.standard import Standard

_ALWAYS_REVIEW = (Flag.SKIN_COLOUR, Flag.DOUBTFUL)
_LEAST_MM, _MOST_MM = PLAUSIBLE["diameter"]
# A defect that only a flagged view shows decides the class if it would at this share of its area.
_POOR_VIEW_SCALE = 0.5


def judge(apple: Apple, standard: Standard, variety: str | None = None) -> Verdict:
    """The apple's class under a standard. docs/standards.md gives the rules for doubtful fruit."""
    rules = standard.rules(variety)
    evidence = rules.evidence
    flagged = [view for view in apple.views if view.flags]
    flags = sorted({flag for view in flagged for flag in view.flags})
    if fatal := [flag for flag in flags if flag in _ALWAYS_REVIEW]:
        return _review(apple, rules, [flag.value for flag in fatal], 0, rules.reject)
    if apple.diameter_mm is not None and not _LEAST_MM <= apple.diameter_mm <= _MOST_MM:
        doubt = f"no apple is {apple.diameter_mm:.0f} mm across; check the scale"
        return _review(apple, rules, [doubt], 0, rules.reject)
    no_good_view = bool(flagged) and len(flagged) == len(apple.views)

    shape = None if apple.shape_class is None else SHAPE_CLASSES.index(apple.shape_class)
    shapes = faults_of(rules.of_shape, shape)
    red = None if apple.red_fraction is None else 100 * apple.red_fraction
    colours = faults_of(rules.of_red, red)
    sugars = faults_of(rules.of_brix, apple.brix)
    sizes = size_faults(apple, rules)
    faults = shapes + colours + sugars

    # `best` and `worst` span the classes that the quality may have, size apart.
    best = worst = worst_rank(colours + sugars)
    shape_best = shape_worst = worst_rank(shapes)
    doubts = []
    confidence = apple.shape_confidence
    if shape is not None and confidence is not None and confidence < evidence.certain_shape:
        shape_best = worst_rank(faults_of(rules.of_shape, max(shape - 1, 0)))
        shape_worst = worst_rank(faults_of(rules.of_shape, shape + 1))
        doubts.append(f"shape class {apple.shape_class} is uncertain (confidence {confidence:.2f})")
    best, worst = max(best, shape_best), max(worst, shape_worst)

    assumed_mm = None if apple.diameter_mm else evidence.unscaled_diameters_mm
    defects_best = 0
    if apple.defects:
        poorly_seen = bool(flagged) and _only_in_flagged_views(apple.views)
        scale = _POOR_VIEW_SCALE if poorly_seen else 1
        diameter_mm = apple.diameter_mm or max(evidence.unscaled_diameters_mm)
        readings = Readings(apple, rules, diameter_mm, scale)
        faults += readings.faults
        defects_best = readings.best
        if readings.best < readings.worst:
            doubts += readings.doubts() + ([flag.value for flag in flags] if poorly_seen else [])
        best, worst = max(best, readings.best), max(worst, readings.worst)

    if no_good_view:
        # Size, shape and colour from such a view settle nothing; a plain defect can.
        if max(defects_best, worst_rank(sugars)) < rules.reject:
            reasons = [flag.value for flag in flags]
            return _review(apple, rules, reasons, defects_best, rules.reject)
        faults = [fault for fault in faults if fault.limit.kinds or fault in sugars]
        sizes = []
    size_rank = worst_rank(sizes)
    if max(best, size_rank) < worst and worst >= evidence.settled_classes:
        return _review(apple, rules, doubts, best, worst)

    quality = worst_rank(faults)
    rank = max(quality, size_rank)
    faults = sorted(faults + sizes, key=_lowest_first)
    return Verdict(
        grade=rules.grades[rank],
        provisional=is_provisional(apple, rules, rank, faults),
        reasons=tuple([f"{rules.titles[f.rank]}: {f.describe(assumed_mm)}" for f in faults]),
        not_assessed=not_assessed(apple, rules),
        causes=tuple(dict.fromkeys([fault.cause for fault in faults if fault.rank == rank])),
        quality=() if best == worst == rank else _quality(rules, quality, best, worst),
    )


def _lowest_first(fault: Fault) -> int:
    return -fault.step.rank


def _quality(rules: Rules, quality: int, best: int, worst: int) -> tuple[str, ...]:
    if worst < rules.evidence.settled_classes:
        best = worst = quality
    return (rules.grades[best], rules.grades[worst])


def _review(apple: Apple, rules: Rules, doubts: list[str], best: int, worst: int) -> Verdict:
    return Verdict(
        grade=REVIEW,
        provisional=True,
        reasons=tuple([f"Review: {doubt}" for doubt in dict.fromkeys(doubts)]),
        not_assessed=not_assessed(apple, rules),
        quality=(rules.grades[best], rules.grades[worst]),
    )


def _only_in_flagged_views(views: tuple[ViewMeasures, ...]) -> bool:
    """Whether no good view shows anything like as much defect as a flagged one does."""
    good = [view.defect_fraction for view in views if not view.flags]
    poor = max(view.defect_fraction for view in views if view.flags)
    return not good or max(good) < _POOR_VIEW_SCALE * poor
