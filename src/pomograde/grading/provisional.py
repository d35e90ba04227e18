"""What a verdict could not take into account, and whether that could change it."""

from dataclasses import replace
from enum import StrEnum

from pomograde.core.apple import LIKELY, Apple
from pomograde.core.view import Flag
from pomograde.grading.rules import Rules
from pomograde.grading.schema import PLAUSIBLE, SHAPE_CLASSES
from pomograde.grading.uncertainty import DefectRanks
from pomograde.grading.violations import (
    SIZE,
    Violation,
    shape_violations,
    size_violations,
    violations_of,
    worst_rank,
)

APPROXIMATE_SCALE = "mat-approximate"
UNKNOWN_KIND = "kind of defect"
BRIX = "Brix"
COLOUR_CAST = "red surface (colour cast: set the white balance or add a colour card)"
UNPROVEN = "that the views are of one fruit (no two show the same skin)"
_OVERLAPPING_VIEWS = 5
"""Of this many views of one fruit, some must share skin."""
_REVIEW_FROM = {Flag.SKIN_COLOUR: 0, Flag.DOUBTFUL: 0.25, Flag.MISMATCHED: 0, Flag.AMBIGUOUS: 0}
"""The share of a fruit's views from which each of these flags leaves it without a class."""
MIN_MM, MAX_MM = PLAUSIBLE["diameter"]
# The error of a diameter from an approximate scale, or from views that miss the widest side.
SIZE_FACTORS = (0.95, 1.05)


class Lack(StrEnum):
    """What is missing for a verdict on a lot to be final."""

    SKIN = "skin"
    SCALE = "scale"
    WEIGHTS = "weights"
    COLOUR = "colour"
    KINDS = "kinds of defect"
    SAMPLE = "sample"


def is_provisional(apple: Apple, rules: Rules, rank: int, violations: list[Violation]) -> bool:
    """Whether unseen skin, unknown kind or colour, a poor scale or mixed photos could change it."""
    if has_mark_of_unknown_kind(apple, rules) or may_be_several(apple):
        return True
    if rank < rank_if_not_red(apple, rules):
        return True
    unseen = has_unseen_skin(apple, rules)
    if rank < rules.reject and (unseen or _waits_for_scale(apple, rules)):
        return True
    if apple.diameter_mm is None:
        return _best_rank(apple, rules, violations) < rank
    if has_approximate_scale(apple):
        unchanged = [
            violation
            for violation in violations
            if violation.limit.measure in ("shape", "shape A", "red", "brix")
        ]
        for factor in SIZE_FACTORS:
            if worst_rank(unchanged + _violations_if_scaled(apple, rules, factor)) != rank:
                return True
    return unseen and _best_rank(apple, rules, violations) < rank


def may_be_several(apple: Apple) -> bool:
    """Whether no two of its many views are registered, as with smooth skin or with like apples."""
    if len(apple.views) < _OVERLAPPING_VIEWS:
        return False
    return sum([view.rotation is not None for view in apple.views]) == 1


def has_unseen_skin(apple: Apple, rules: Rules) -> bool:
    """Whether too little of the surface was seen for a final class."""
    return apple.surface_seen < rules.evidence.whole_surface


def has_approximate_scale(apple: Apple) -> bool:
    """Whether its millimetres may be out by `SIZE_FACTORS`."""
    return any(view.scale_source == APPROXIMATE_SCALE for view in apple.views)


def rank_if_not_red(apple: Apple, rules: Rules) -> int:
    """The worst rank that a red surface which was not measured could give; else 0."""
    return worst_rank(violations_of(rules.of_red, 0)) if apple.red_fraction is None else 0


def has_colour_cast(apple: Apple) -> bool:
    """Whether skin was seen, but in colours that no apple has."""
    seen = bool(apple.views) and apple.surface_seen > 0
    return apple.red_fraction is None and seen and all(view.colour_known for view in apple.views)


def has_implausible_size(apple: Apple) -> bool:
    """Whether the scale gives it a diameter that no apple has."""
    return apple.diameter_mm is not None and not MIN_MM <= apple.diameter_mm <= MAX_MM


def is_measurable(apple: Apple) -> bool:
    """Whether it is an apple, a good view shows it, and its scale is plausible."""
    if has_implausible_size(apple):
        return False
    flagged = sum([bool(view.flags) for view in apple.views])
    return not flagged or (flagged < len(apple.views) and not fatal_flags(apple))


def fatal_flags(apple: Apple) -> list[Flag]:
    """The flags that no other view or defect can make up for."""
    flags = [flag for view in apple.views for flag in view.flags if flag in _REVIEW_FROM]
    return sorted({f for f in flags if flags.count(f) >= _REVIEW_FROM[f] * len(apple.views)})


def diameter_lacks(apple: Apple, rules: Rules) -> tuple[Lack, ...]:
    """Why a measured diameter may be out by `SIZE_FACTORS`; empty if it is exact."""
    if apple.diameter_mm is None:
        return ()
    unseen, approximate = has_unseen_skin(apple, rules), has_approximate_scale(apple)
    return (Lack.SKIN,) * unseen + (Lack.SCALE,) * approximate


def best_case_quality(apple: Apple, rules: Rules) -> tuple[int, Lack]:
    """The rank without size, if the unseen skin is red and sound and the scale favourable.

    Also returns which of the two would have to be known, if that is better than its rank now.
    """
    shape = None if apple.shape_class is None else SHAPE_CLASSES.index(apple.shape_class)
    firm = shape_violations(shape, apple.shape_confidence, rules)
    firm += violations_of(rules.of_brix, apple.known_brix) + _colour_at_best(apple, rules)
    smallest = _scaled(apple, SIZE_FACTORS[0]) if has_approximate_scale(apple) else apple
    rank = max(worst_rank(firm), _defects_at_best(smallest, rules))
    pale = violations_of(rules.of_red, apple.red_fraction and 100 * apple.red_fraction)
    return rank, Lack.SKIN if worst_rank(pale) > rank else Lack.SCALE


def has_mark_of_unknown_kind(apple: Apple, rules: Rules) -> bool:
    """Whether the method found a mark but not its kind, so that it may be rot or only russet."""
    return any(
        defect.kind_probabilities is None
        and defect.confidence >= LIKELY
        and defect.surface_fraction >= rules.evidence.speck
        for defect in apple.defects
    )


def not_assessed(apple: Apple, rules: Rules) -> tuple[str, ...]:
    """The requirements that could have been assessed on this fruit, and were not."""
    names = []
    if apple.diameter_mm is None and (apple.weight_g is None or _waits_for_scale(apple, rules)):
        names.append("size")
    if rules.of_size and apple.weight_g is None and any(x.unit == "g" for x in rules.of_size):
        names.append("weight")
    if not rules.knows_colour or (apple.red_fraction is None and rules.of_red):
        names.append("colour")
    if rules.of_red and has_colour_cast(apple):
        names.append(COLOUR_CAST)
    if apple.shape_class is None:
        names.append("shape")
    if apple.defects and any(defect.kind_probabilities is None for defect in apple.defects):
        names.append(UNKNOWN_KIND)
    if apple.known_brix is None and (rules.of_brix or waits_for_brix(apple, rules)):
        names.append(BRIX)
    if may_be_several(apple):
        names.append(UNPROVEN)
    return tuple(names)


def waits_for_brix(apple: Apple, rules: Rules) -> list[Violation]:
    """The limits on size that the apple meets only if it is sweet, while that is not known."""
    if not (violations := size_violations(apple, rules)):
        return []
    if worst_rank(size_violations(apple, rules, hopeful=True)) == worst_rank(violations):
        return []
    return [violation for violation in violations if violation.limit not in rules.of_size]


def _waits_for_scale(apple: Apple, rules: Rules) -> bool:
    """Whether a limit on size cannot be applied because the diameter is unknown."""
    if apple.diameter_mm is not None:
        return False
    by_minimum = rules.minimum_size is not None and apple.weight_g is None
    return by_minimum or any(limit.measure == "diameter" for limit in rules.of_size)


def _best_rank(apple: Apple, rules: Rules, violations: list[Violation]) -> int:
    """The rank in the best case: unseen skin is red and sound, and the size is favourable."""
    firm = [violation for violation in violations if _holds(violation, apple, rules)]
    if apple.diameter_mm is not None and any(violation.cause == SIZE for violation in violations):
        resized = (replace(apple, diameter_mm=apple.diameter_mm * f) for f in SIZE_FACTORS)
        firm = [violation for violation in firm if violation.cause != SIZE]
        firm += min((size_violations(one, rules, hopeful=True) for one in resized), key=worst_rank)
    if worst_rank(firm) == worst_rank(violations):
        return worst_rank(firm)
    firm += _colour_at_best(apple, rules)
    return max(worst_rank(firm), _defects_at_best(apple, rules))


def _defects_at_best(apple: Apple, rules: Rules) -> int:
    """The rank that the defects surely give, even if a missing scale is favourable."""
    if not apple.defects:
        return 0
    evidence = rules.evidence
    ranks = DefectRanks(apple, rules, apple.diameter_mm or min(evidence.unscaled_diameters_mm))
    return ranks.best if ranks.worst >= evidence.settled_classes else worst_rank(ranks.violations)


def _colour_at_best(apple: Apple, rules: Rules) -> list[Violation]:
    """The limits on colour that are broken even if all the unseen skin is red."""
    if apple.red_fraction is None:
        return []
    seen = apple.surface_seen if has_unseen_skin(apple, rules) else 1
    return violations_of(rules.of_red, 100 * (apple.red_fraction * seen + 1 - seen))


def _holds(violation: Violation, apple: Apple, rules: Rules) -> bool:
    """Whether the violation stands whatever the unseen skin and the scale may be."""
    limit = violation.limit
    if limit.measure == "red":
        return False
    if apple.diameter_mm is not None:
        return True
    if limit.kinds:
        # On a smaller apple, a mark of doubtful kind may do less harm as one of its other kinds.
        return False
    # A light apple may yet be wide enough for the legal minimum.
    return limit.unit != "g" or limit in rules.of_size


def _scaled(apple: Apple, factor: float) -> Apple:
    """The apple under another scale. Its defects keep their shares of the surface."""
    defects = tuple(replace(defect, area_mm2=None, length_mm=None) for defect in apple.defects)
    return replace(
        apple, diameter_mm=apple.diameter_mm and apple.diameter_mm * factor, defects=defects
    )


def _violations_if_scaled(apple: Apple, rules: Rules, factor: float) -> list[Violation]:
    apple = _scaled(apple, factor)
    sizes = size_violations(apple, rules, hopeful=factor > 1)
    return sizes + DefectRanks(apple, rules, apple.diameter_mm or 0).violations
