"""What the fast network adds to the accurate model, on cameras left out of training.

``python -m benchmarks.ensemble DATA labels OUT``, where OUT is the folder of the recipe. It also
tries other values of the two numbers that the recipe does not fit: the marked share from which
both networks weigh the same, and the rate of defects that confidences are meant for.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx

from pomograde.segment.skin import NetworkSegmenter
from pomograde.segment.skin_spec import MarkRule
from pomograde.training import export
from pomograde.training.data.public_sets import public_photos
from pomograde.training.held_out import HeldOutCrop, crop_scores, held_out_crops
from pomograde.training.mark_calibration import DEFECTS_PER_VIEW, fit_mark_rule
from pomograde.training.nets.ensemble import Ensemble
from pomograde.training.recipe import FOLDS

FALSE_MARKS = (0.1, 0.25, 0.5)
SHARES = (0.01, 0.03, 0.08, 0.2)
RATES = (0.3, 0.4, 0.5, 0.6, 0.7)
_SHIFTS = np.arange(-1, 2.1, 0.5)


def camera_scores(crops: list[HeldOutCrop], rule: MarkRule, shift: float) -> list[list[float]]:
    """Each camera's false marks a view and share found, with `shift` added to all log-odds."""
    by_camera = defaultdict(list)
    for crop in crops:
        by_camera[crop.camera].append(crop)
    *weights, intercept = rule.confidence
    shifted = rule.model_copy(update={"confidence": (*weights, intercept + shift)})
    scores = [crop_scores(own, shifted) for own in by_camera.values()]
    names = ("false_marks", "boxes_touched")
    return [[one[name].value for one in scores if name in one] for name in names]


def print_scores(name: str, crops: list[HeldOutCrop]) -> None:
    """The share found at each of `FALSE_MARKS`, and the false marks at each of `RATES`."""
    rule = fit_mark_rule(crops)
    curve = [list(map(np.mean, camera_scores(crops, rule, shift))) for shift in _SHIFTS]
    found = np.interp(FALSE_MARKS, *np.transpose(curve), left=np.nan, right=np.nan)
    shares = zip(found, FALSE_MARKS, strict=True)
    print(f"{name}, {len(crops)} fruit:", *(f"{share:.0%} at {at};" for share, at in shares))
    false = {rate: camera_scores(crops, rule, np.log(rate / DEFECTS_PER_VIEW))[0] for rate in RATES}
    medians = (f"{np.median(marks):.2f} for {rate};" for rate, marks in false.items())
    print("    the median camera's false marks:", *medians, flush=True)


def with_share(path: Path, share: float) -> NetworkSegmenter:
    """The ensemble in the file, with both networks weighing the same from another marked share."""
    model, ensemble = onnx.load(path), Ensemble(equal_from=share)
    export.load_weights(ensemble, model)
    graph = export.accurate_graph(export.backbone_of(model), ensemble)
    graph.metadata_props.extend(model.metadata_props)
    with TemporaryDirectory() as folder:
        onnx.save(graph, changed := Path(folder) / path.name)
        return NetworkSegmenter(changed)


def models(out: Path) -> Iterator[tuple[str, list[NetworkSegmenter]]]:
    """Each variant's name, and its model for each fold."""
    folds = [out / f"fold-{number}.onnx" for number in range(len(FOLDS))]
    yield "the decoder alone", [NetworkSegmenter(out / f"decoder-{path.name}") for path in folds]
    yield "the ensemble", [NetworkSegmenter(path) for path in folds]
    for share in SHARES:
        yield f"equal from {share}", [with_share(path, share) for path in folds]


def main(data: Path, labels: Path, out: Path, every: str = "4") -> None:
    """Print the scores of each variant, from one in `every` photos. Each camera counts alike."""
    photos = list(public_photos(data, labels))[:: int(every)]
    for name, of_folds in models(out):
        crops = []
        for model, cameras in zip(of_folds, FOLDS, strict=True):
            crops += held_out_crops(model, (photo for photo in photos if photo.camera in cameras))
        print_scores(name, crops)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), *sys.argv[4:])
