"""Data association: decide which observations show the same defect."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from math import asin, cos

import numpy as np

from pomograde.measure.registration.pose_graph import Component
from pomograde.measure.surface.coverage import MIN_FACING
from pomograde.measure.surface.observations import Observation

_LARGE_RAD = np.radians(25)
_MISPLACED_RAD = np.radians(18)
"""How far errors of registration and of the sphere model may move a defect between views."""
_DRIFTED_RAD = np.radians(30)
"""The same for marks of one kind and size. These may be at the two ends of a chain of views."""
_RIM_RAD = np.radians(40)
"""How much further off a mark on the very outline may be, where one pixel spans much skin."""
_MAX_AREA_RATIO = 2.5
"""The factor by which one defect's area may differ between views that show it whole."""
_WHOLE_FACING = 0.5
_LATITUDE_RAD = np.radians(30)


def importance(observation: Observation) -> float:
    """Higher for a observation that shows more of a defect, and shows it better."""
    return observation.area * (observation.facing + 0.01) ** 3 * observation.mark.confidence


def group_observations(observations: Sequence[Observation]) -> list[list[Observation]]:
    """Group the observations of registered views by defect, the best of each group first."""
    ordered = sorted(observations, key=importance, reverse=True)
    if len({observation.slot for observation in ordered}) == 1:
        return [[observation] for observation in ordered]
    groups = _group_large([s for s in ordered if s.reach_rad >= _LARGE_RAD and not s.elongated])
    large = {observation for group in groups for observation in group}
    anchors = [(s, group) for group in groups for s in group]
    in_view = defaultdict(list)
    for observation in ordered:
        in_view[observation.slot].append(observation)
    centres = np.empty((len(ordered), 3))
    limits_rad = np.empty(len(ordered))
    for index, (anchor, _) in enumerate(anchors):
        centres[index], limits_rad[index] = anchor.centre, anchor.reach_rad
    for observation in ordered:
        if observation in large:
            continue
        apart_rad = np.arccos(np.clip(centres[: len(anchors)] @ observation.centre, -1, 1))
        slack_rad = _DRIFTED_RAD + _rim_error_rad(observation)
        near = (apart_rad < limits_rad[: len(anchors)] + slack_rad).nonzero()[0]
        for index in near[apart_rad[near].argsort()]:
            anchor, group = anchors[index]
            if _belongs(observation, anchor, in_view[observation.slot]):
                group.append(observation)
                break
        else:
            groups.append([observation])
            centres[len(anchors)], limits_rad[len(anchors)] = (
                observation.centre,
                observation.reach_rad,
            )
            anchors.append((observation, groups[-1]))
    return groups


def could_be_same(
    best: Observation, other: Observation, components: tuple[Component, Component]
) -> bool:
    """Whether observations in two components may show one defect. `best` is the more important."""
    if all(component.upright for component in components):
        first_rad, second_rad = (asin(max(min(s.centre[2], 1), -1)) for s in (best, other))
        if not all(component.stem_known for component in components):
            first_rad, second_rad = abs(first_rad), abs(second_rad)
        if abs(first_rad - second_rad) > _LATITUDE_RAD + best.reach_rad:
            return False
    partial = not other.whole or other.facing < _WHOLE_FACING
    sides = zip(components, (best, other), strict=True)
    if not partial and all(c.turned_over and c.opposite == s.slot for c, s in sides):
        return False
    # A slanted view says little about a defect's kind or its area, so one of the two must agree.
    agreed = _same_kind(best, other), _similar_area(best, other)
    return any(agreed) if partial else all(agreed)


def _group_large(ordered: Sequence[Observation]) -> list[list[Observation]]:
    """Group marks that are too large for one view to show whole, wherever they overlap."""
    if not ordered:
        return []
    centres = np.array([s.centre for s in ordered])
    reach_rad, kinds = np.array([(s.reach_rad, s.mark.kind) for s in ordered]).T
    slots = np.array([s.slot for s in ordered])
    group_of = np.arange(len(ordered))
    for index, observation in enumerate(ordered):
        apart_rad = np.arccos(np.clip(centres @ observation.centre, -1, 1))
        overlapping = (kinds == kinds[index]) & (apart_rad < 0.8 * (reach_rad + reach_rad[index]))
        renamed = apart_rad < 0.4 * np.minimum(reach_rad, reach_rad[index])
        joined = np.isin(group_of, group_of[(overlapping | renamed) & (slots != slots[index])])
        group_of[joined] = group_of[index]
    return [list(compress(ordered, group_of == group)) for group in np.unique(group_of)]


def _belongs(observation: Observation, anchor: Observation, in_view: Sequence[Observation]) -> bool:
    """Whether an observation shows the same defect as `anchor`, or a piece of it."""
    if observation.slot == anchor.slot:
        return False
    # Views often disagree on a defect's kind. But a small spot within russet is a separate defect.
    if observation.mark.kind != anchor.mark.kind and not _similar_area(anchor, observation):
        return False
    similar = observation.mark.kind == anchor.mark.kind and _similar_area(anchor, observation)
    limit_rad = (_DRIFTED_RAD if similar else _MISPLACED_RAD) + _rim_error_rad(observation)
    if (anchor.directions @ observation.centre).max() < cos(limit_rad):
        return False
    # Nearer marks of its own view come first. This one joins if they leave enough of the area.
    cosine = observation.centre @ anchor.centre
    nearer = sum(other.area for other in in_view if other.centre @ anchor.centre > cosine)
    return nearer <= 0.3 * observation.area or nearer + observation.area <= 1.3 * anchor.area


def _rim_error_rad(observation: Observation) -> float:
    return _RIM_RAD * max(1 - observation.facing / MIN_FACING, 0)


def _similar_area(first: Observation, second: Observation) -> bool:
    return 1 / _MAX_AREA_RATIO <= first.area / second.area <= _MAX_AREA_RATIO


def _same_kind(first: Observation, second: Observation) -> bool:
    """Whether the marks have the same kind, or their probabilities of the kinds overlap enough."""
    a, b = first.mark.kind_probabilities, second.mark.kind_probabilities
    if first.mark.kind == second.mark.kind or a is None or b is None:
        return first.mark.kind == second.mark.kind
    return sum(map(min, a, b)) >= 0.4
