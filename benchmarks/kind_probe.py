"""What the probe adds to the naming of defects, on cameras left out of training.

``python -m benchmarks.kind_probe DATA labels OUT``, where OUT is the folder of the recipe.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx

from pomograde.core.apple import LIKELY
from pomograde.core.labels import DEFECTS
from pomograde.segment.skin import NetworkSegmenter
from pomograde.training import export
from pomograde.training.data.public_sets import public_photos
from pomograde.training.held_out import held_out_crops
from pomograde.training.nets.ensemble import Ensemble
from pomograde.training.recipe import FOLDS


def without_probe(model: Path, out: Path) -> Path:
    """Write the model with a probe that has no opinion."""
    graph, head = onnx.load(model), Ensemble()
    export.load_weights(head, graph)
    for weight in head.decoder.probe.parameters():
        weight.zero_()
    plain = export.accurate_graph(export.backbone_of(graph), head)
    export.save(plain, NetworkSegmenter(model).spec.model_dump(), out)
    return out


def confusion(model: Path, photos: list) -> np.ndarray:
    """Marks on defects of one labelled kind (rows), by the kind that they are given (columns)."""
    segmenter, counts = NetworkSegmenter(model), np.zeros((len(DEFECTS),) * 2, int)
    for crop in held_out_crops(segmenter, photos):
        numbered = crop.true_defects()
        for mark in crop.marks(segmenter.spec.marks):
            true = crop.true_kinds(mark.pixels_yx)
            if mark.confidence >= LIKELY and true.sum() == 1:
                real = crop.is_real(mark.pixels_yx, numbered)
                counts[true, DEFECTS.index(mark.kind)] += bool(real)
    return counts


def main(data: Path, labels: Path, out: Path, every: str = "4") -> None:
    """Print both confusion matrices, from one in `every` photos."""
    photos = list(public_photos(data, labels))[:: int(every)]
    totals = {"with the probe": 0, "without it": 0}
    with TemporaryDirectory() as folder:
        for number, cameras in enumerate(FOLDS):
            model = out / f"fold-{number}.onnx"
            models = model, without_probe(model, Path(folder) / model.name)
            for name, one in zip(totals, models, strict=True):
                totals[name] += confusion(one, [p for p in photos if p.camera in cameras])
    for name, counts in totals.items():
        recall = counts.diagonal() / np.maximum(counts.sum(axis=1), 1)
        print(f"{name}: mean recall {recall.mean():.2f}")
        for kind, row in zip(DEFECTS, counts, strict=True):
            print(f"  {kind.text:14}", row)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), *sys.argv[4:])
