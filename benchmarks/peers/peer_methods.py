"""Fit and run PlantCV and PatchCore, each in its own environment. What is fitted is kept."""

import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.peers.score_maps import read_map
from benchmarks.peers.scoring import curve
from pomograde.evaluation.labelled import Truth

_HERE = Path(__file__).parent
_NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
"""OpenVINO's telemetry is a package of its own, which ``make peers`` leaves out."""
_UNFRAGMENTED = {"MALLOC_MMAP_THRESHOLD_": str(2**22)}
"""For fitting PatchCore. Without it, glibc's heap can grow past 19 GB in the coreset's loop."""
_MOST_FALSE_MARKS = 1.0
_ERROR_CHARACTERS = 3000


class Peers:
    """The folder that ``make peers`` fills, and the labelled views that the peers learn from."""

    def __init__(self, folder: Path, fitting: Sequence[Truth]) -> None:
        self._folder, self._fitting = folder.resolve(), fitting
        for name in ("plantcv", "anomalib"):
            if not self._python(name).exists():
                raise SystemExit(f"{self._python(name)} is missing. Run: make peers PEERS={folder}")

    def run_plantcv(self, out: Path, truths: Sequence[Truth]) -> None:
        """Write its maps, with the rule and the level that were chosen for each variety."""
        fitted = self._fitted("plantcv_workflow", self._choose_plantcv_rules)
        rules = json.loads((fitted / "rules.json").read_text())
        chosen = {str(truth.path): rules[truth.cells["variety"]] for truth in truths}
        (fitted / "photos.json").write_text(json.dumps(chosen))
        self._call("plantcv", "plantcv_workflow", "run", fitted / "photos.json", out)

    def run_patchcore(self, runtime: str, out: Path, truths: Sequence[Truth]) -> None:
        """Write its maps, in ``pytorch`` or ``openvino``."""
        fitted = self._fitted("patchcore", self._fit_patchcore)
        self._call("anomalib", "patchcore", runtime, fitted, out, *(one.path for one in truths))

    def _choose_plantcv_rules(self, folder: Path) -> None:
        """For each variety, the rule and level with the best F1 score on the fitting fruit."""
        tried = folder / "tried"
        self._call("plantcv", "plantcv_workflow", "try", tried, *(t.path for t in self._fitting))
        rules = {}
        for variety in sorted({truth.cells["variety"] for truth in self._fitting}):
            truths = [truth for truth in self._fitting if truth.cells["variety"] == variety]
            boxes_a_view = sum(len(truth.defect_boxes or ()) for truth in truths) / len(truths)
            options = []
            for rule in sorted(tried.iterdir()):
                maps = [read_map(rule, truth.path) for truth in truths]
                for level, found, false_marks in curve(maps, truths, _MOST_FALSE_MARKS):
                    f1 = 2 * found / (1 + found + false_marks / boxes_a_view)
                    options.append((f1, level, rule.name))
            _, level, name = max(options)
            rules[variety] = (name, level)
        (folder / "rules.json").write_text(json.dumps(rules))
        shutil.rmtree(tried)

    def _fit_patchcore(self, folder: Path) -> None:
        boxes = {str(truth.path): truth.defect_boxes for truth in self._fitting}
        (folder / "boxes.json").write_text(json.dumps(boxes))
        self._call("anomalib", "patchcore", "fit", folder, **_UNFRAGMENTED)

    def _fitted(self, module: str, fit: Callable[[Path], None]) -> Path:
        """The folder that `fit` filled. It is filled again if the script or the labels change."""
        views = [(one.image, one.defect_boxes, one.unsure_boxes) for one in self._fitting]
        scripts = [(_HERE / f"{name}.py").read_bytes() for name in (module, "light_box")]
        key = hashlib.sha256(repr((scripts, views)).encode())
        folder, partial = self._folder / f"{module}-{key.hexdigest()[:8]}", self._folder / "partial"
        if not folder.exists():
            print(f"Fitting {module}, once.", flush=True)
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fit(partial)
            partial.rename(folder)
        return folder

    def _python(self, environment: str) -> Path:
        return self._folder / environment / "bin/python"

    def _call(self, environment: str, module: str, *arguments: object, **variables: str) -> None:
        done = subprocess.run(
            [self._python(environment), "-m", f"{__package__}.{module}", *map(str, arguments)],
            cwd=self._folder,  # anomalib leaves a cache in it.
            env=os.environ | _NO_TELEMETRY | variables | {"PYTHONPATH": str(_HERE.parents[1])},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(
                f"{module} ended with {done.returncode}:\n{done.stderr[-_ERROR_CHARACTERS:]}"
            )
