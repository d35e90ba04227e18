"""What the fast network adds to the accurate model, on cameras left out of training.

``python -m benchmarks.ensemble DATA labels OUT``, where OUT is the folder of the recipe.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from pomograde.segment.skin import NetworkSegmenter
from pomograde.training.data.public_sets import public_photos
from pomograde.training.held_out import HeldOutCrop, crop_scores, held_out_crops
from pomograde.training.mark_calibration import fit_mark_rule
from pomograde.training.recipe import FOLDS

MODELS = {"the decoder alone": "decoder-fold-{}.onnx", "the ensemble": "fold-{}.onnx"}
FALSE_MARKS = (0.1, 0.25, 0.5)
_SHIFTS = np.arange(-1, 2.1, 0.5)
"""Added to the log-odds of every mark."""


def found_at_equal_false_marks(crops: list[HeldOutCrop]) -> np.ndarray:
    """The share of defects found at each of `FALSE_MARKS` a view. Each camera counts alike."""
    rule, by_camera, curve = fit_mark_rule(crops), defaultdict(list), []
    for crop in crops:
        by_camera[crop.camera].append(crop)
    for shift in _SHIFTS:
        *weights, intercept = rule.confidence
        shifted = rule.model_copy(update={"confidence": (*weights, intercept + shift)})
        scores = [crop_scores(own, shifted) for own in by_camera.values()]
        curve.append(
            [
                np.mean([one[name].value for one in scores if name in one])
                for name in ("false_marks", "boxes_touched")
            ]
        )
    return np.interp(FALSE_MARKS, *np.transpose(curve), left=np.nan, right=np.nan)


def main(data: Path, labels: Path, out: Path, every: str = "4") -> None:
    """Print both curves, from one in `every` photos."""
    photos = list(public_photos(data, labels))[:: int(every)]
    for name, file in MODELS.items():
        crops = []
        for number, cameras in enumerate(FOLDS):
            model = NetworkSegmenter(out / file.format(number))
            crops += held_out_crops(model, (photo for photo in photos if photo.camera in cameras))
        shares = zip(found_at_equal_false_marks(crops), FALSE_MARKS, strict=True)
        print(f"{name}, {len(crops)} fruit:", *(f"{share:.0%} at {at};" for share, at in shares))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), *sys.argv[4:])
