"""How the shipped models are made: ``python -m pomograde.training.recipe --help``."""

import subprocess
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import onnx
import torch
import typer

from pomograde.core.files import write_whole
from pomograde.segment.detector import StarDistDetector
from pomograde.segment.skin import NetworkSegmenter
from pomograde.segment.skin_spec import SkinSpec
from pomograde.training import export
from pomograde.training.apple_probe import apple_limits, fit_apple_probe
from pomograde.training.augment.detector_examples import detector_example
from pomograde.training.augment.library import Library, Pool
from pomograde.training.augment.skin_examples import Example
from pomograde.training.data.labelled import LabelledPhoto
from pomograde.training.data.public_sets import public_photos
from pomograde.training.data.rates import FRUIT_RATES, PHOTO_RATES
from pomograde.training.data.rendered import rendered_photos
from pomograde.training.data.unlabelled import unlabelled_examples, unlabelled_photos
from pomograde.training.distillation import (
    Student,
    cache_answers,
    distillation_loss,
    student_sampler,
)
from pomograde.training.feature_cache import (
    augmented,
    cached_sampler,
    fill_cache,
    standardised_backbone,
)
from pomograde.training.held_out import HeldOutCrop, crop_scores, held_out_crops
from pomograde.training.kind_probe import pooled_defects, with_probe
from pomograde.training.mark_calibration import fit_mark_rule
from pomograde.training.nets import dinov2
from pomograde.training.nets.decoder import Decoder, ProbedDecoder
from pomograde.training.nets.losses import detector_loss, skin_loss
from pomograde.training.nets.mobilenet import FAST_INPUT_PX, DetectorNetwork, FastNetwork
from pomograde.training.quantise import quantised
from pomograde.training.train import Schedule, train

FOLDS = (
    ("line-fuji", "studio", "measured", "lesions-0", "web-ZiyuanWang24"),
    ("rig", "tabletop", "handheld", "turntable", "lesions-1", "web-hehejia123"),
)
"""The cameras that each trial decoder leaves out. The calibration is fitted on them."""
FAST_FOLD = ("tabletop", "studio", "handheld", "lesions-1", "web-ZiyuanWang24", "web-hehejia123")
"""The same for the fast model."""

_RENDERED_FRUIT = 200
_CACHED = 15_000
_STEPS = {"detector": 7000, "fold": 2800, "accurate": 2800, "student": 8000, "fast": 2200}
_TRIED_PER_CAMERA = 100
_ACCURATE = SkinSpec(architecture="dinov2", input_px=dinov2.INPUT_PX)
_FAST = SkinSpec(architecture="mobilenet", input_px=FAST_INPUT_PX)


class Part(StrEnum):
    """The models that the recipe makes."""

    detector = "detector"
    accurate = "accurate"
    fast = "fast"


@dataclass(frozen=True, slots=True)
class _Run:
    data: Path
    photos: list[LabelledPhoto]
    out: Path
    device: str
    share: float
    commit: str | None

    def scaled(self, count: int) -> int:
        return max(round(count * self.share), 2)

    def schedule(self, name: str, rate: float, weight_decay: float = 0) -> Schedule:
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
        return photos + rendered_photos(self.scaled(_RENDERED_FRUIT))

    @property
    def origin(self) -> dict[str, object]:
        return {"commit": self.commit, "data": sorted({photo.set_name for photo in self.photos})}

    def save(self, name: str, graph: onnx.ModelProto, spec: SkinSpec) -> Path:
        export.save(graph, spec.model_dump() | self.origin, path := self.out / f"{name}.onnx")
        return path

    def held_out_crops(self, model: Path, cameras: Collection[str]) -> list[HeldOutCrop]:
        chosen, most = [], self.scaled(_TRIED_PER_CAMERA) + 4
        for camera in cameras:
            own = [photo for photo in self.photos if photo.camera == camera and photo.is_apple]
            chosen += own[:: 1 + len(own) // most]
        return list(held_out_crops(NetworkSegmenter(model), chosen))


def main(
    data: Annotated[Path, typer.Argument(help="The folder of the public photo sets.")],
    labels: Annotated[Path, typer.Argument(help="The project's folder of model-made labels.")],
    out: Annotated[Path, typer.Argument(help="For models and checkpoints; a rerun resumes.")],
    only: Annotated[list[Part] | None, typer.Option(help="Make only this model.")] = None,
    device: Annotated[str, typer.Option(help="Where torch trains, such as cuda.")] = "cpu",
    share: Annotated[float, typer.Option(help="This share of all steps, for a trial.")] = 1,
    leave_out: Annotated[list[str] | None, typer.Option(help="A set not to learn from.")] = None,
) -> None:
    """Train the detector and the skin models from published backbones."""
    photos = [p for p in public_photos(data, labels) if p.set_name not in (leave_out or ())]
    git = ["git", "-C", str(labels), "rev-parse", "HEAD"]
    commit = subprocess.run(git, capture_output=True, text=True).stdout.strip() or None
    run = _Run(data, photos, out, device, share, commit)
    for part, make in {
        Part.detector: _detector,
        Part.accurate: _accurate,
        Part.fast: _fast,
    }.items():
        if not only or part in only:
            make(run)


def _detector(run: _Run) -> None:
    photos, schedule = run.with_rendered(run.photos), run.schedule("detector", 0.013)
    sample = partial(detector_example, Library(photos, FRUIT_RATES), Pool(photos, PHOTO_RATES))
    network = DetectorNetwork()
    network.encoder.load_pretrained()
    train(network, sample, detector_loss, schedule)
    settings = {"task": "locator", **run.origin}
    graph = quantised(export.detector_graph(network), sample)
    export.save(graph, settings, run.out / "detector.onnx")


def _accurate(run: _Run) -> None:
    backbone = _cached_features(run)
    defects = pooled_defects(run.out / "features")

    def train_decoder(name: str, left_out: Collection[str]) -> onnx.ModelProto:
        schedule, decoder = run.schedule(name, 0.02, weight_decay=0.02), Decoder()
        train(decoder, cached_sampler(run.out / "features", left_out), skin_loss, schedule)
        fit_apple_probe(decoder, run.out / "features", left_out)
        return export.accurate_graph(backbone, with_probe(decoder, defects, left_out))

    graphs = {f"fold-{n}": train_decoder(f"fold-{n}", cameras) for n, cameras in enumerate(FOLDS)}
    crops = []
    for (name, graph), cameras in zip(graphs.items(), FOLDS, strict=True):
        crops += run.held_out_crops(run.save(name, graph, _ACCURATE), cameras)
    spec = _calibrated(_ACCURATE, crops)
    for name, graph in graphs.items():
        run.save(name, graph, spec)
    run.save("accurate", train_decoder("accurate", ()), spec)


def _cached_features(run: _Run) -> onnx.ModelProto:
    """Fill the cache, and give the backbone that made it."""
    cache = run.out / "features"
    path, done = cache / "backbone.onnx", cache / "complete"
    if not done.exists():
        library = Library(run.with_rendered(run.photos), FRUIT_RATES)
        if not path.exists():
            write_whole(path, standardised_backbone(library).SerializeToString())
        fill_cache(cache, onnx.load(path), augmented(library), run.scaled(_CACHED), _report_cached)
        done.touch()
    return onnx.load(path)


def _fast(run: _Run) -> None:
    """Distil with some cameras left out, calibrate on those, and then go on with all."""
    student, answers = Student(), _cached_answers(run)
    student.encoder.load_pretrained()

    def distil(name: str, rate: float, left_out: Collection[str]) -> onnx.ModelProto:
        schedule = run.schedule(name, rate, weight_decay=0.002)
        sample = student_sampler(answers, left_out)
        train(student, sample, distillation_loss, schedule)
        network = FastNetwork()
        network.load_state_dict(student.state_dict(), strict=False)
        return quantised(export.skin_graph(network, FAST_INPUT_PX), sample)

    path = run.save("student", distil("student", 0.013, FAST_FOLD), _FAST)
    spec = _calibrated(_FAST, run.held_out_crops(path, FAST_FOLD))
    run.save("fast", distil("fast", 0.004, ()), spec)


def _cached_answers(run: _Run) -> Path:
    """The folder of the accurate model's answers, on labelled and unlabelled fruit."""
    model, teacher = onnx.load(run.out / "accurate.onnx"), ProbedDecoder()
    export.load_weights(teacher, model)
    detector = StarDistDetector(run.out / "detector.onnx")
    photos = unlabelled_photos(run.data, {(photo.set_name, photo.name) for photo in run.photos})

    def make(numbers: range) -> Iterator[Example]:
        for number in numbers:
            yield from unlabelled_examples(*photos[number], detector, dinov2.INPUT_PX)

    caches, count = [run.out / "features", run.out / "unlabelled"], round(len(photos) * run.share)
    fill_cache(caches[1], export.backbone_of(model), make, min(count, len(photos)), _report_cached)
    cache_answers(teacher, caches, run.out / "answers", run.device)
    return run.out / "answers"


def _report_cached(count: int) -> None:
    print("cached", count, flush=True)


def _calibrated(spec: SkinSpec, tried: Sequence[HeldOutCrop]) -> SkinSpec:
    """`spec` with its fitted numbers. Prints them, and the scores on each camera."""
    rule, limits = fit_mark_rule(tried), apple_limits([crop.apple_log_odds for crop in tried])
    print(rule, limits)
    for camera in sorted({crop.camera for crop in tried}):
        scores = crop_scores([crop for crop in tried if crop.camera == camera], rule)
        print(camera, *(f"{name} {mean.value:.3f} (n={mean.n})" for name, mean in scores.items()))
    return spec.model_copy(update={"marks": rule, **limits})


if __name__ == "__main__":
    typer.run(main)
