"""From an apple's measurements to its class."""

from dataclasses import replace

from pomograde.core.apple import Apple, ViewMeasures
from pomograde.core.labels import Label
from pomograde.core.verdict import POSSIBLE_ROT, REJECT, REVIEW, Verdict
from pomograde.grading.provisional import (
    fatal_flags,
    has_implausible_size,
    has_mark_of_unknown_kind,
    is_provisional,
    not_assessed,
    waits_for_brix,
)
from pomograde.grading.rules import Rules
from pomograde.grading.schema import SHAPE_CLASSES
from pomograde.grading.standard import Standard
from pomograde.grading.uncertainty import DefectRanks
from pomograde.grading.violations import (
    Violation,
    shape_violations,
    size_violations,
    violations_of,
    worst_rank,
)

# A defect that only a flagged view shows decides the class if it would at this share of its area.
_POOR_VIEW_SCALE = 0.5


def judge(apple: Apple, standard: Standard, variety: str | None = None) -> Verdict:
    """Apply a standard to one apple's measurements.

    docs/standards.md gives the rules for uncertain fruit.

    Args:
        apple: From `Grader.measure`, or from the store.
        standard: From `Standard.load`.
        variety: Its name. Without one, limits that depend on the variety are not assessed.

    Returns:
        The class with its reasons, or ``review`` if the photos cannot decide it.

    >>> apple = Apple(fruit="a", views=(), surface_seen=1, defect_fraction=0, diameter_mm=45)
    >>> verdict = judge(apple, Standard.load("eu"))
    >>> verdict.grade, verdict.causes
    ('reject', ('size',))
    """
    rules = standard.rules(variety)
    evidence = rules.evidence
    flagged = [view for view in apple.views if view.flags]
    flags = sorted({flag for view in flagged for flag in view.flags})
    if flagged and (fatal := fatal_flags(apple)):
        return _review(apple, rules, [flag.value for flag in fatal], 0, rules.reject)
    if has_implausible_size(apple):
        doubt = f"no apple is {apple.diameter_mm:.0f} mm across; check the scale"
        return _review(apple, rules, [doubt], 0, rules.reject)
    no_good_view = bool(flagged) and len(flagged) == len(apple.views)

    shape = None if apple.shape_class is None else SHAPE_CLASSES.index(apple.shape_class)
    confidence = apple.shape_confidence
    shapes = shape_violations(shape, confidence, rules)
    red = None if apple.red_fraction is None else 100 * apple.red_fraction
    colours = violations_of(rules.of_red, red)
    sugars = violations_of(rules.of_brix, apple.known_brix)
    if_not_sweet = waits_for_brix(apple, rules)
    sizes = size_violations(apple, rules, hopeful=bool(if_not_sweet))
    violations = shapes + colours + sugars

    # `best` and `worst` are the range of ranks that the quality may have, ignoring size.
    best = worst = worst_rank(colours + sugars)
    shape_best = shape_worst = worst_rank(shapes)
    doubts = []
    if shape is not None and confidence is not None and confidence < evidence.certain_shape:
        shape_best = worst_rank(shape_violations(max(shape - 1, 0), confidence, rules))
        shape_worst = worst_rank(shapes + violations_of(rules.of_shape, shape + 1))
        doubts.append(f"shape class {apple.shape_class} is uncertain (confidence {confidence:.2f})")
    best, worst = max(best, shape_best), max(worst, shape_worst)

    assumed_mm = None if apple.diameter_mm else evidence.unscaled_diameters_mm
    defects_best, may_be_rot = 0, False
    if apple.defects:
        poorly_seen = bool(flagged) and _only_in_flagged_views(apple.views)
        scale = _POOR_VIEW_SCALE if poorly_seen else 1
        diameter_mm = apple.diameter_mm or max(evidence.unscaled_diameters_mm)
        defects = DefectRanks(apple, rules, diameter_mm, scale)
        violations += defects.violations
        defects_best, may_be_rot = defects.best, defects.may_be_rot
        if defects.best < defects.worst:
            doubts += defects.doubts() + ([flag.value for flag in flags] if poorly_seen else [])
        best, worst = max(best, defects.best), max(worst, defects.worst)

    if no_good_view:
        # Size, shape and colour are unreliable in such views, but a clear defect can still reject.
        if max(defects_best, worst_rank(sugars)) < rules.reject:
            reasons = [flag.value for flag in flags]
            return _review(apple, rules, reasons, defects_best, rules.reject)
        violations = [
            violation for violation in violations if violation.limit.kinds or violation in sugars
        ]
        sizes = []
    quality, size_rank = worst_rank(violations), worst_rank(sizes)
    undecided = max(best, size_rank) < worst and worst >= evidence.settled_classes
    if if_not_sweet and best < rules.reject and not no_good_view:
        small = [f"{one.describe()}, and the °Brix is not known" for one in if_not_sweet[:1]]
        return replace(
            _review(apple, rules, doubts * undecided + small, best, worst, size_rank),
            worst_class=REJECT,
            quality=_quality(rules, quality, best, worst),
        )
    if undecided:
        return _review(apple, rules, doubts, best, worst, size_rank)

    rank = max(quality, size_rank)
    violations = sorted(violations + sizes, key=_lowest_first)
    lowest = rules.reject if has_mark_of_unknown_kind(apple, rules) else max(worst, rank)
    reasons = [f"{rules.titles[one.rank]}: {one.describe(assumed_mm)}" for one in violations]
    causes = [violation.cause for violation in violations if violation.rank == rank]
    if may_be_rot and best == rules.reject and {Label.ROT.text, POSSIBLE_ROT}.isdisjoint(causes):
        # That doubt cannot change the class, but a lot has a tolerance for decay.
        reasons.append(f"{rules.titles[rank]}: a mark may be rot too")
        causes.append(POSSIBLE_ROT)
    return Verdict(
        grade=rules.grades[rank],
        best_class=rules.grades[min(max(best, size_rank), rank)],
        worst_class=rules.grades[lowest],
        provisional=is_provisional(apple, rules, rank, violations),
        reasons=tuple(reasons),
        not_assessed=not_assessed(apple, rules),
        causes=tuple(dict.fromkeys(causes)),
        quality=() if best == worst == rank else _quality(rules, quality, best, worst),
    )


def _lowest_first(violation: Violation) -> int:
    return -violation.step.rank


def _quality(rules: Rules, quality: int, best: int, worst: int) -> tuple[str, ...]:
    if worst < rules.evidence.settled_classes:
        best = worst = quality
    return (rules.grades[best], rules.grades[worst])


def _review(
    apple: Apple, rules: Rules, doubts: list[str], best: int, worst: int, size_rank: int = 0
) -> Verdict:
    return Verdict(
        grade=REVIEW,
        best_class=rules.grades[max(best, size_rank)],
        worst_class=rules.grades[max(worst, size_rank)],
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
