"""What the parts of the recipe share in one run."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch

from pomograde.segment.skin import NetworkSegmenter
from pomograde.segment.skin_spec import SkinSpec
from pomograde.training import export
from pomograde.training.data.labelled import LabelledPhoto
from pomograde.training.data.rendered import rendered_photos
from pomograde.training.held_out import HeldOutCrop, held_out_crops
from pomograde.training.train import Schedule

_RENDERED_FRUIT = 200
_TRIED_PER_CAMERA = 100
_STEPS = {
    "detector": 7000,
    "fold": 2800,
    "accurate": 2800,
    "student": 8000,
    "fast": 2200,
    "trial": 5000,
}


@dataclass(frozen=True, slots=True)
class Run:
    """The photos, the folder and the size of one run."""

    data: Path
    photos: list[LabelledPhoto]
    out: Path
    device: str
    share: float
    """Of all steps and examples."""
    commit: str | None

    def scaled(self, count: int) -> int:
        """This run's share of a count."""
        return max(round(count * self.share), 2)

    def schedule(self, name: str, rate: float, weight_decay: float = 0) -> Schedule:
        """The schedule of one network, with a checkpoint under its name."""
        recent: list[dict[str, float]] = []

        def report(step: int, terms: dict[str, float]) -> None:
            recent.append(terms)
            if step % 250 == 0:
                means = (f"{term} {np.mean([one[term] for one in recent]):.3f}" for term in terms)
                print(name, step, *means, flush=True)
                recent.clear()

        torch.manual_seed(0)
        return Schedule(
            steps=self.scaled(_STEPS[name.partition("-")[0]]),
            rate=rate,
            weight_decay=weight_decay,
            report=report,
            device=self.device,
            checkpoint=self.out / f"{name}.pt",
        )

    def with_rendered(self, photos: list[LabelledPhoto]) -> list[LabelledPhoto]:
        """The photos, and some rendered fruit."""
        return photos + rendered_photos(self.scaled(_RENDERED_FRUIT))

    @property
    def origin(self) -> dict[str, object]:
        """What a model file says of its making."""
        return {"commit": self.commit, "data": sorted({photo.set_name for photo in self.photos})}

    def save(self, name: str, graph: onnx.ModelProto, spec: SkinSpec) -> Path:
        """Write a skin model into the folder."""
        export.save(graph, spec.model_dump() | self.origin, path := self.out / f"{name}.onnx")
        return path

    def held_out_crops(self, model: Path, cameras: Collection[str]) -> list[HeldOutCrop]:
        """The model's answers on an even sample of each camera's apples."""
        chosen, most = [], self.scaled(_TRIED_PER_CAMERA) + 4
        for camera in cameras:
            own = [photo for photo in self.photos if photo.camera == camera and photo.is_apple]
            chosen += own[:: 1 + len(own) // most]
        return list(held_out_crops(NetworkSegmenter(model), chosen))
