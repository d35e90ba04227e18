"""What 8 bits gain and lose: ``python -m benchmarks.int8 DATA labels [MODELS]``.

The detector and the fast model are compared with the float networks that they were made from, on
the labelled `train` photos. For scale, the float networks also see each photo saved as a JPEG.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import onnx

from pomograde.core.apple import LIKELY
from pomograde.core.photo import Photo
from pomograde.core.view import Mark, View
from pomograde.evaluation.pixels import iou
from pomograde.evaluation.scores import summarise
from pomograde.grader import Grader, Settings
from pomograde.segment.detector import StarDistDetector
from pomograde.segment.model_file import MODELS, ModelFile
from pomograde.training.data.public_sets import public_photos
from pomograde.training.held_out import crop_scores, held_out_crops
from pomograde.training.quantise import float_model

NAMES = ("detector.onnx", "fast.onnx")
MEASURES = ("iou", "boxes_touched", "boxes_named", "false_marks")
MOST_FRUIT = 4
"""Heaps are left out: their fruit would outnumber all the others."""


def main(data: Path, labels: Path, models: Path = MODELS) -> None:
    """Print the times, the scores against the labels, and the agreement with float."""
    with TemporaryDirectory() as folder:
        for name in NAMES:
            onnx.save(float_model(onnx.load(models / name)), Path(folder) / name)
        graders = {"float": _grader(Path(folder)), "8 bits": _grader(models)}
    for name, grader in graders.items():
        detector_ms = _ms(grader.detector.network, (96, 128))
        print(f"{name:8}detector {detector_ms:.2f} ms, fast {_ms(grader.segmenter.network):.2f} ms")

    scores, agreement = defaultdict(list), defaultdict(lambda: defaultdict(list))
    for labelled in public_photos(data, labels):
        if len(labelled.bodies) > MOST_FRUIT:
            continue
        photo = Photo.from_array(labelled.rgb)
        saved = Photo.from_array(cv2.imdecode(cv2.imencode(".jpg", photo.rgb)[1], cv2.IMREAD_COLOR))
        views = {name: grader.views(photo) for name, grader in graders.items()}
        for name, others in (("8 bits", views["8 bits"]), ("JPEG", graders["float"].views(saved))):
            for measure, value in _agreement(views["float"], others):
                agreement[measure][name].append(value)
        for name, grader in graders.items():
            crops = held_out_crops(grader.segmenter, [labelled])
            scores[name].append(crop_scores(crops, grader.segmenter.spec.marks))

    print("\nAgainst the labels")
    for name, each in scores.items():
        total = summarise(each)
        print(
            f"{name:8}", *(f"{one} {total[one].value:.3f} (n={total[one].n})" for one in MEASURES)
        )
    print("\nAgainst float")
    for measure, by_name in agreement.items():
        print(f"{measure:32}", *(f"{k} {fmean(v):.4f} (n={len(v)})" for k, v in by_name.items()))


def _grader(models: Path) -> Grader:
    detector, fast = (models / name for name in NAMES)
    return Grader(Settings(model=fast), detector=StarDistDetector(detector))


def _ms(network: ModelFile, shape: tuple[int, int] | None = None) -> float:
    rgb = np.zeros((*(shape or [network.settings["input_px"]] * 2), 3), np.uint8)

    def once() -> float:
        start = time.process_time()
        network(rgb)
        return time.process_time() - start

    return 1e3 * median(once() for _ in range(100))


def _agreement(views: list[View], others: list[View]) -> Iterator[tuple[str, float]]:
    yield "same number of apples", len(views) == len(others)
    if len(views) != 1 or len(others) != 1:
        return
    [view], [other] = views, others
    bodies = (view.window.fill(one.outline.points_xy, 400) > 0 for one in (view, other))
    yield "IoU of the outline", iou(*bodies)
    yield "change of the diameter", abs(other.outline.diameter_px / view.outline.diameter_px - 1)
    yield "same flags", view.flags == other.flags
    if view.pose and other.pose:
        yield "same pose", view.pose.kind == other.pose.kind
    for first, second in ((view, other), (other, view)):
        for mark in first.marks:
            if mark.confidence >= LIKELY:
                same = _same_mark(first, mark, second)
                yield "marks that are drawn in both", bool(same and same.confidence >= LIKELY)
                if same:
                    yield "same kind", same.kind == mark.kind
                    yield "change of the confidence", abs(same.confidence - mark.confidence)


def _same_mark(view: View, mark: Mark, other: View) -> Mark | None:
    """The mark of `other` that shares most pixels with this mark of `view`."""
    size = len(view.labels)
    points_xy = view.window.to_photo(np.column_stack(mark.pixels_yx[::-1]), size)
    columns, rows = np.rint(other.window.to_crop(points_xy, size)).astype(int).clip(0, size - 1).T
    mask = np.zeros((size, size), bool)
    mask[rows, columns] = True
    shared = {one: mask[one.pixels_yx].sum() for one in other.marks}
    return max(filter(shared.get, shared), key=shared.get, default=None)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
