"""Decide which sightings are the same defect."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from math import asin, cos

import numpy as np

from pomograde.measure.placement import Patch
from pomograde.measure.sightings import Sighting

_LARGE_RAD = np.radians(25)
_MISPLACED_RAD = np.radians(18)
"""How far registration and the sphere's misfit to the fruit may move a defect between views."""
_DRIFTED_RAD = np.radians(30)
"""The same for marks of one kind and size, which may be the two ends of a chain of views."""
_ALIKE = 2.5
"""The factor by which one defect's area may differ between views that show it whole."""
_WHOLE_FACING = 0.5
_LATITUDE_RAD = np.radians(30)


def worth(sighting: Sighting) -> float:
    """Higher for a sighting that shows more of a defect, and shows it better."""
    return sighting.area * (sighting.facing + 0.01) ** 3 * sighting.mark.confidence


def gather(sightings: Sequence[Sighting]) -> list[list[Sighting]]:
    """Group the sightings of registered views by defect, the best of each group first."""
    ordered = sorted(sightings, key=worth, reverse=True)
    if len({sighting.place for sighting in ordered}) == 1:
        return [[sighting] for sighting in ordered]
    groups = _gather_large([s for s in ordered if s.reach_rad >= _LARGE_RAD and not s.elongated])
    large = {sighting for group in groups for sighting in group}
    anchors = [(s, group) for group in groups for s in group]
    in_view = defaultdict(list)
    for sighting in ordered:
        in_view[sighting.place].append(sighting)
    centres = np.empty((len(ordered), 3))
    limits_rad = np.empty(len(ordered))
    for index, (anchor, _) in enumerate(anchors):
        centres[index], limits_rad[index] = anchor.centre, anchor.reach_rad
    for sighting in ordered:
        if sighting in large:
            continue
        apart_rad = np.arccos(np.clip(centres[: len(anchors)] @ sighting.centre, -1, 1))
        near = (apart_rad < limits_rad[: len(anchors)] + _DRIFTED_RAD).nonzero()[0]
        for index in near[apart_rad[near].argsort()]:
            anchor, group = anchors[index]
            if _belongs(sighting, anchor, in_view[sighting.place]):
                group.append(sighting)
                break
        else:
            groups.append([sighting])
            centres[len(anchors)], limits_rad[len(anchors)] = sighting.centre, sighting.reach_rad
            anchors.append((sighting, groups[-1]))
    return groups


def could_be_same(best: Sighting, other: Sighting, patches: tuple[Patch, Patch]) -> bool:
    """Whether sightings in two patches might show one defect. `best` is worth more."""
    if all(patch.upright for patch in patches):
        first_rad, second_rad = (asin(max(min(s.centre[2], 1), -1)) for s in (best, other))
        if not all(patch.stem_known for patch in patches):
            first_rad, second_rad = abs(first_rad), abs(second_rad)
        if abs(first_rad - second_rad) > _LATITUDE_RAD + best.reach_rad:
            return False
    partial = not other.whole or other.facing < _WHOLE_FACING
    return _same_kind(best, other) and (partial or _alike(best, other))


def _gather_large(ordered: Sequence[Sighting]) -> list[list[Sighting]]:
    """Marks too large for one view to show are joined wherever they overlap."""
    if not ordered:
        return []
    centres = np.array([s.centre for s in ordered])
    reach_rad, kinds = np.array([(s.reach_rad, s.mark.kind) for s in ordered]).T
    places = np.array([s.place for s in ordered])
    group_of = np.arange(len(ordered))
    for index, sighting in enumerate(ordered):
        apart_rad = np.arccos(np.clip(centres @ sighting.centre, -1, 1))
        overlapping = (kinds == kinds[index]) & (apart_rad < 0.8 * (reach_rad + reach_rad[index]))
        renamed = apart_rad < 0.4 * np.minimum(reach_rad, reach_rad[index])
        joined = np.isin(group_of, group_of[(overlapping | renamed) & (places != places[index])])
        group_of[joined] = group_of[index]
    return [list(compress(ordered, group_of == group)) for group in np.unique(group_of)]


def _belongs(sighting: Sighting, anchor: Sighting, in_view: Sequence[Sighting]) -> bool:
    """Whether a sighting near an anchor shows its defect, or a piece of it."""
    if sighting.place == anchor.place:
        return False
    # Views often name one defect differently, but a spot within russet is a defect of its own.
    if sighting.mark.kind != anchor.mark.kind and not _alike(anchor, sighting):
        return False
    twins = sighting.mark.kind == anchor.mark.kind and _alike(anchor, sighting)
    if (anchor.directions @ sighting.centre).max() < cos(_DRIFTED_RAD if twins else _MISPLACED_RAD):
        return False
    # Where its own view has nearer marks, they are the defect, and this one only if there is room.
    nearness = sighting.centre @ anchor.centre
    nearer = sum(other.area for other in in_view if other.centre @ anchor.centre > nearness)
    return nearer <= 0.3 * sighting.area or nearer + sighting.area <= 1.3 * anchor.area


def _alike(first: Sighting, second: Sighting) -> bool:
    return 1 / _ALIKE <= first.area / second.area <= _ALIKE


def _same_kind(first: Sighting, second: Sighting) -> bool:
    """Whether the marks are named alike, or either gives the other's name a fair chance."""
    a, b = first.mark.kind_probabilities, second.mark.kind_probabilities
    if first.mark.kind == second.mark.kind or a is None or b is None:
        return first.mark.kind == second.mark.kind
    return sum(map(min, a, b)) >= 0.4
