"""Which marks in an apple's photos show the same defect, so that one correction covers them all."""

from collections.abc import Mapping
from typing import NamedTuple

from pomograde.core.view import View
from pomograde.measure.apple import tracks_by_defect
from pomograde.measure.surface.grouping import importance
from pomograde.measure.surface.observations import Observation
from pomograde.station.records import MarkId, ViewId

_MAX_GROWTH = 2.0
"""A mark that is this many times as large as an earlier one shows more than that one did."""


class PlacedMark(NamedTuple):
    """One mark of one photo, on the apple's surface."""

    id: MarkId
    observation: Observation
    component: int
    """Marks with the same number are in photos that were registered with each other."""

    def repeats(self, earlier: "PlacedMark") -> bool:
        """For two marks of one defect: whether this one surely shows nothing new."""
        own, other = self.observation, earlier.observation
        return (
            self.component == earlier.component
            and own.mark.kind == other.mark.kind
            and own.area <= _MAX_GROWTH * other.area
        )


def marks_by_defect(views: Mapping[ViewId, View]) -> list[list[PlacedMark]]:
    """The marks of one apple, grouped as its defects are counted. The best of each comes first."""
    ids = {m: MarkId(*key, n) for key, view in views.items() for n, m in enumerate(view.marks)}
    if not ids:
        return []
    defects = [
        [PlacedMark(ids[one.mark], one, t.component) for t in tracks for one in t.observations]
        for tracks in tracks_by_defect(list(views.values()))
    ]
    return sorted(defects, key=lambda marks: -importance(marks[0].observation))
