"""anomalib's PatchCore with its defaults. This runs in anomalib's environment.

``fit FOLDER`` reads ``FOLDER/boxes.json`` and leaves the model in FOLDER.
``pytorch FOLDER OUT PHOTO...`` and ``openvino FOLDER OUT PHOTO...`` write score maps.

PatchCore expects an object that fills the picture, so the apple is cut out of the dark background
first. Scores off the apple are dropped, and so are those round stalk and calyx, as in the PlantCV
workflow: PatchCore would mark most of them.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from anomalib.data import Folder
from anomalib.deploy import ExportType, OpenVINOInferencer
from anomalib.engine import Engine
from anomalib.models import Patchcore

from benchmarks.peers.light_box import BACKGROUND_VALUE, ENDS_PX, ENDS_VALUE, RIM_PX
from benchmarks.peers.score_maps import OWN_LEVEL, run_method, score_map

_INPUT_WH = (256, 256)
_STALK_PX = 31
_MARGIN_PX = 12
_LEVELS = 254
"""Of the score map, for anomalib's scores from 0 to 1. It puts its own threshold at 0.5."""

Predict = Callable[[np.ndarray], np.ndarray]
"""From an RGB crop of `_INPUT_WH` to its anomaly map."""


def find_apple(bgr: np.ndarray) -> tuple[np.ndarray, tuple[slice, slice]]:
    """The mask of the apple without its stalk, and a box round it."""
    light = (bgr[..., 2] > BACKGROUND_VALUE).view(np.uint8)
    light = cv2.morphologyEx(light, cv2.MORPH_OPEN, np.ones((_STALK_PX, _STALK_PX), np.uint8))
    contours, _ = cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(max(contours, key=cv2.contourArea))
    x, y, width, height = cv2.boundingRect(hull)
    left, top = max(x - _MARGIN_PX, 0), max(y - _MARGIN_PX, 0)
    box = np.s_[top : y + height + _MARGIN_PX, left : x + width + _MARGIN_PX]
    return cv2.fillConvexPoly(np.zeros_like(light), hull, 1), box


def _ends(bgr: np.ndarray, fruit: np.ndarray) -> np.ndarray:
    """What lies near the darkest pixels, which are those of stalk and calyx."""
    inner = cv2.erode(fruit, np.ones((RIM_PX, RIM_PX), np.uint8))
    dark = inner * (bgr.max(axis=2) <= ENDS_VALUE)
    return cv2.dilate(dark, np.ones((ENDS_PX, ENDS_PX), np.uint8)) > 0


def _crop(picture: np.ndarray, box: tuple[slice, slice]) -> np.ndarray:
    return cv2.resize(picture[box], _INPUT_WH, interpolation=cv2.INTER_AREA)


def fit(folder: Path) -> None:
    """Learn from the views without a defect. anomalib sets its threshold on the others' boxes."""
    crops = folder / "crops"
    for path, boxes in json.loads((folder / "boxes.json").read_text()).items():
        bgr = cv2.imread(path)
        mask, (_, box) = np.zeros(bgr.shape[:2], np.uint8), find_apple(bgr)
        for x0, y0, x1, y1 in np.round(boxes).astype(int):
            mask[y0:y1, x0:x1] = 255
        for name, picture in ({"bad": bgr, "mask": mask} if boxes else {"good": bgr}).items():
            (crops / name).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(crops / name / f"{Path(path).stem}.png"), _crop(picture, box))
    views = Folder(
        name="apples",
        root=crops,
        normal_dir="good",
        abnormal_dir="bad",
        mask_dir="mask",
        test_split_ratio=0.1,  # Sound views are few, so most go into the memory bank.
        val_split_mode="same_as_test",
        train_batch_size=4,
        eval_batch_size=4,
        num_workers=0,
        seed=0,
    )
    torch.manual_seed(0)
    np.random.seed(0)
    model = Patchcore(visualizer=False, evaluator=False)
    engine = Engine(default_root_dir=folder, accelerator="cpu", enable_progress_bar=False)
    engine.fit(model=model, datamodule=views)
    torch.save(model.state_dict(), folder / "patchcore.pt")
    engine.export(model, ExportType.OPENVINO, export_root=folder, input_size=_INPUT_WH)


def in_pytorch(folder: Path) -> Predict:
    """The model as anomalib trains and tests it."""
    model = Patchcore(pre_trained=False, visualizer=False, evaluator=False).eval()
    model.load_state_dict(torch.load(folder / "patchcore.pt", weights_only=True))

    @torch.inference_mode()
    def predict(rgb: np.ndarray) -> np.ndarray:
        return model(torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255).anomaly_map.numpy()

    return predict


def in_openvino(folder: Path) -> Predict:
    """The model as anomalib advises to deploy it on a CPU."""
    path = folder / "weights/openvino/model.xml"
    inferencer = OpenVINOInferencer(path, "CPU", {"INFERENCE_NUM_THREADS": 1})
    return lambda rgb: inferencer.predict(rgb).anomaly_map


def run(predict: Predict, out: Path, photos: list[Path]) -> None:
    """Time each photo from its file to its anomaly map."""

    def work(path: Path) -> tuple[np.ndarray, np.ndarray, tuple[slice, slice]]:
        bgr = cv2.imread(str(path))
        fruit, box = find_apple(bgr)
        return predict(cv2.cvtColor(_crop(bgr, box), cv2.COLOR_BGR2RGB)), fruit, box

    def to_map(
        path: Path, result: tuple[np.ndarray, np.ndarray, tuple[slice, slice]]
    ) -> np.ndarray:
        anomaly, fruit, box = result
        scores = np.zeros(fruit.shape, np.float32)
        scores[box] = cv2.resize(anomaly.squeeze(), scores[box].shape[::-1])
        scores[_ends(cv2.imread(str(path)), fruit)] = 0
        return score_map(OWN_LEVEL + _LEVELS * (scores - 0.5), fruit)

    run_method(out, photos, work, to_map)


if __name__ == "__main__":
    torch.set_num_threads(1)
    action, folder, *rest = sys.argv[1], *map(Path, sys.argv[2:])
    if action == "fit":
        fit(folder)
    else:
        run({"pytorch": in_pytorch, "openvino": in_openvino}[action](folder), rest[0], rest[1:])
