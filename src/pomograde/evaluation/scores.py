"""How well the views of a photo agree with its labels, and the sum of that over photos."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Mask
from pomograde.core.errors import PhotoError
from pomograde.core.labels import DEFECTS, FIRST_DEFECT, Label
from pomograde.core.verdict import REJECT, REVIEW
from pomograde.core.view import Flag, View
from pomograde.evaluation.labelled import Box, MaskSource, Truth
from pomograde.evaluation.pixels import iou, pixel_measures
from pomograde.imaging.decode import read_mask
from pomograde.reports.masks import label_mask

FALSE_ALARM_SHARE = 0.005
"""A sound photo with more than this share of its fruit flagged is a false alarm."""
SAME_BOX_IOU = 0.5

MEASURES = {
    "found": "photos in which an apple was found",
    "found_once": "photos of an apple in which exactly one was found",
    "rejected": "photos of an apple in which one was rejected",
    "other_classed": "photos of other things in which one got a class",
    "declined": "apples whose skin colour the method declines",
    "outline_iou": "IoU of the fruit found and its mask",
    "fruit_in_boxes": "photos with exactly the boxed apples",
    "sa_defect": "defect pixels found",
    "sa_health": "sound pixels left alone",
    "e1": "pixels wrong",
    "e2": "mean error of the two classes",
    "iou": "IoU of the defects and their mask",
    "kind_right": "photos whose largest kind is the true one",
    "rot_or_scab": "photos right on rot against scab",
    "sound_flagged": "skin flagged on sound fruit",
    "sound_false_alarm": "sound photos with over 0.5% flagged",
    "sound_with_rot": "sound photos with any rot",
    "defective_flagged": "defective photos with any defect",
    "healthy_or_rot": "photos right on healthy against rot",
    "boxes_touched": "defect boxes touched by a defect",
    "boxes_named": "touched boxes whose kind is named rightly",
    "false_marks": "marks outside every box, per photo",
    "stalk_marked": "stem views with a false mark on the stalk",
}
"""What each measure means, in the order in which they are shown."""
_LOWER_IS_BETTER = frozenset({"e1", "e2", "rejected", "other_classed", "stalk_marked"}) | {
    name for name in MEASURES if name.startswith("sound_")
}


@dataclass(frozen=True, slots=True)
class Mean:
    """A mean, and the number of photos, apples or boxes that it is taken over."""

    value: float
    n: int = 1


Scores = dict[str, Mean]
"""By the names of `MEASURES`. A measure that the labels do not support is left out."""


def score_photo(truth: Truth, views: Sequence[View], size_wh: tuple[int, int]) -> Scores:
    """Every measure that this photo's labels support. An apple not found counts as all missed."""
    labels = label_mask(views) if views else np.zeros(size_wh[::-1], np.uint8)
    fruit, defects = labels > 0, labels >= FIRST_DEFECT
    declined = [Flag.SKIN_COLOUR in view.flags for view in views]
    values: dict[str, float | None] = {"found": bool(views)}
    sound = truth.sound

    true_fruit = true_mask(truth.fruit_mask, size_wh)
    if true_fruit is not None:
        values["outline_iou"] = iou(fruit, true_fruit)
    if truth.fruit_boxes:
        values["fruit_in_boxes"] = _fills_boxes(views, truth.fruit_boxes)
    if (lesions := true_mask(truth.lesion_mask, size_wh)) is not None:
        values |= pixel_measures(
            defects, lesions, fruit | lesions if true_fruit is None else true_fruit
        )
        sound = not lesions.any()

    areas = np.bincount(labels[defects], minlength=max(DEFECTS) + 1).tolist()
    if truth.kind is not None:
        rivals = [areas[kind] for kind in DEFECTS if kind != truth.kind]
        values["kind_right"] = areas[truth.kind] > max(rivals)
    if truth.kind in (Label.ROT, Label.SCAB):
        values["rot_or_scab"] = 2 * areas[truth.kind] > areas[Label.ROT] + areas[Label.SCAB]
    judged = not all(declined)
    if truth.label_rot is not None:
        values["healthy_or_rot"] = judged and (areas[Label.ROT] > 0) == truth.label_rot
    # Skin that was not judged raises no alarm, and must not pass for a success.
    if sound and judged:
        values["sound_flagged"] = share = sum(areas) / max(1, int(np.count_nonzero(fruit)))
        values["sound_false_alarm"] = share > FALSE_ALARM_SHARE
        values["sound_with_rot"] = areas[Label.ROT] > 0
    elif sound is False:
        values["defective_flagged"] = sum(areas) > 0

    scores = {name: Mean(float(value)) for name, value in values.items() if value is not None}
    if views:
        scores["declined"] = Mean(sum(declined) / len(views), len(views))
    if truth.defect_boxes is not None:
        scores |= box_scores(labels, truth, truth.defect_boxes)
    return scores


def score_species(truth: Truth, grades: Sequence[str]) -> Scores:
    """The measures of a photo whose species is known, from the class of each fruit found."""
    if truth.is_apple:
        return {
            "found_once": Mean(float(len(grades) == 1)),
            "rejected": Mean(float(REJECT in grades)),
        }
    return {"other_classed": Mean(float(any(grade != REVIEW for grade in grades)))}


def summarise(photos: Iterable[Scores]) -> Scores:
    """The means over photos. Each photo counts once, and in the ``boxes_`` measures each box."""
    parts: dict[str, list[Mean]] = {name: [] for name in MEASURES}
    for scores in photos:
        for name, mean in scores.items():
            parts[name].append(mean)
    counts = {name: sum(mean.n for mean in means) for name, means in parts.items()}
    return {
        name: Mean(math.fsum(mean.value * mean.n for mean in parts[name]) / n, n)
        for name, n in counts.items()
        if n
    }


def badness(scores: Scores) -> float:
    """The sum of a photo's errors, to find those most worth looking at."""
    total = 0.0
    for name, mean in scores.items():
        if name == "false_marks":
            total += mean.value / 4
        elif name != "declined":
            total += mean.value if name in _LOWER_IS_BETTER else 1 - mean.value
    return total


def true_mask(path: MaskSource | None, size_wh: tuple[int, int]) -> Mask | None:
    """A label mask as booleans, checked against its photo's size."""
    if not isinstance(path, Path):
        return path(size_wh) if path else None
    try:
        mask = read_mask(path)
    except PhotoError as error:
        raise PhotoError(f"its mask {path.parent.name}/{path.name}: {error}") from error
    if mask.shape[::-1] != size_wh:
        raise PhotoError(
            f"its mask {path.parent.name}/{path.name} is {mask.shape[1]} x {mask.shape[0]} px, "
            f"but the upright photo is {size_wh[0]} x {size_wh[1]}"
        )
    return mask > 0


def box_scores(labels: Bytes, truth: Truth, defect_boxes: Sequence[Box]) -> Scores:
    """The measures of a photo's label image against the boxes round its defects."""
    count, marks = cv2.connectedComponents((labels >= FIRST_DEFECT).astype(np.uint8))

    def touching(*boxes: Box) -> set[int]:
        return {mark for box in boxes for mark in np.unique(_within(marks, box)).tolist()} - {0}

    false = set(range(1, count)) - touching(*defect_boxes, *truth.unsure_boxes)
    shares = {
        "boxes_touched": [bool(touching(box)) for box in defect_boxes],
        "boxes_named": [
            np.bincount(_within(labels, box).ravel())[FIRST_DEFECT:].argmax() + FIRST_DEFECT == kind
            for box, kind in zip(defect_boxes, truth.box_kinds, strict=True)
            if kind and touching(box)
        ],
        "stalk_marked": [bool(false & touching(*truth.stalk_boxes))] if truth.stalk_boxes else [],
    }
    scores = {name: Mean(float(np.mean(each)), len(each)) for name, each in shares.items() if each}
    return scores | {"false_marks": Mean(len(false))}


def _within(image: Bytes, box: Box) -> Bytes:
    x0, y0, x1, y1 = (max(0.0, corner) for corner in box)
    return image[math.floor(y0) : math.ceil(y1), math.floor(x0) : math.ceil(x1)]


def _fills_boxes(views: Sequence[View], boxes: Sequence[Box]) -> bool:
    """Whether there are as many apples as boxes, and each box has an apple of its own."""
    if len(views) != len(boxes):
        return False
    true = np.array(boxes)
    matched = set()
    for view in views:
        points = view.outline.points_xy + 0.5
        low, high = points.min(axis=0), points.max(axis=0)
        sides = np.minimum(high, true[:, 2:]) - np.maximum(low, true[:, :2])
        shared = sides.clip(0).prod(axis=1)
        overlaps = shared / (
            (high - low).prod() + (true[:, 2:] - true[:, :2]).prod(axis=1) - shared
        )
        if overlaps.max() >= SAME_BOX_IOU:
            matched.add(int(overlaps.argmax()))
    return len(matched) == len(boxes)
