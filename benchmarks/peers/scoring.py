"""Defects found against false marks, over a method's threshold, by the measure of `evaluate`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pomograde.core.labels import Label
from pomograde.evaluation.labelled import Truth
from pomograde.evaluation.scores import Scores, box_scores, summarise


class OperatingPoint(NamedTuple):
    """The result of calling every score from `level` on a defect."""

    level: int
    found: float
    """The share of the defect boxes that a mark touches."""
    false_marks: float
    """Marks that touch no box, per view."""


def split_by_fruit(truths: Sequence[Truth]) -> tuple[list[Truth], list[Truth]]:
    """The views of every second fruit, to fit the peers on, and those of the others."""
    fitting = set(sorted({truth.cells["fruit"] for truth in truths})[1::2])
    return (
        [truth for truth in truths if truth.cells["fruit"] in fitting],
        [truth for truth in truths if truth.cells["fruit"] not in fitting],
    )


def point_at(maps: Sequence[np.ndarray], truths: Sequence[Truth], level: int) -> OperatingPoint:
    """The result at one threshold."""
    return _point(level, [_scores(*view, level) for view in zip(maps, truths, strict=True)])


def skin_marked(maps: Sequence[np.ndarray], level: int) -> float:
    """The share of the fruit's pixels that is called a defect."""
    marked, fruit = (sum(np.count_nonzero(one >= low) for one in maps) for low in (level, 1))
    return marked / max(fruit, 1)


def curve(
    maps: Sequence[np.ndarray], truths: Sequence[Truth], most_false_marks: float
) -> list[OperatingPoint]:
    """The points from the strictest threshold down, until there are too many false marks.

    It stops there because at still lower thresholds the marks run together. One mark over the whole
    fruit touches every box and is not false, yet it finds nothing.
    """
    present = [np.bincount(one.ravel(), minlength=256) > 0 for one in maps]
    views = [_scores(*view, 256) for view in zip(maps, truths, strict=True)]
    points = [_point(256, views)]
    # Level 1 is the whole fruit.
    for level in range(255, 1, -1):
        changed = [index for index, levels in enumerate(present) if levels[level]]
        for index in changed:
            views[index] = _scores(maps[index], truths[index], level)
        if changed:
            if (point := _point(level, views)).false_marks > most_false_marks:
                break
            points.append(point)
    return points


def best_within(points: Sequence[OperatingPoint], most_false_marks: float) -> OperatingPoint:
    """The last point of a `curve` before its false marks first exceed the limit."""
    best = points[0]
    for point in points:
        if point.false_marks > most_false_marks:
            break
        best = point
    return best


def _scores(scores: np.ndarray, truth: Truth, level: int) -> Scores:
    labels = (scores >= level) * np.uint8(Label.OTHER_BLEMISH)
    return box_scores(labels, truth, truth.defect_boxes or ())


def _point(level: int, views: Sequence[Scores]) -> OperatingPoint:
    means = summarise(views)
    return OperatingPoint(level, means["boxes_touched"].value, means["false_marks"].value)
