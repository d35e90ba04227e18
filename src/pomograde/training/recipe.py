"""How the shipped models are made: ``python -m pomograde.training.recipe --help``."""

import subprocess
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import onnx
import typer

from pomograde.core.files import write_whole
from pomograde.segment.detector import StarDistDetector
from pomograde.segment.skin_spec import SkinSpec
from pomograde.training import export
from pomograde.training.apple_probe import apple_limits, fit_apple_probe
from pomograde.training.augment.detector_examples import detector_example
from pomograde.training.augment.library import Library, Pool
from pomograde.training.augment.skin_examples import Example
from pomograde.training.data.public_sets import public_photos
from pomograde.training.data.rates import FRUIT_RATES, PHOTO_RATES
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
from pomograde.training.held_out import HeldOutCrop, crop_scores
from pomograde.training.kind_probe import pooled_defects, with_probe
from pomograde.training.mark_calibration import fit_mark_rule
from pomograde.training.nets import dinov2
from pomograde.training.nets.decoder import Decoder, ProbedDecoder
from pomograde.training.nets.ensemble import ARCHITECTURE, Ensemble
from pomograde.training.nets.losses import detector_loss, skin_loss
from pomograde.training.nets.mobilenet import FAST_INPUT_PX, DetectorNetwork, FastNetwork
from pomograde.training.quantise import quantised
from pomograde.training.recipe_run import Run
from pomograde.training.train import Sampler, Schedule, train

FOLDS = (
    ("line-fuji", "studio", "measured", "lesions-0", "web-ZiyuanWang24"),
    ("rig", "tabletop", "handheld", "turntable", "lesions-1", "web-hehejia123"),
)
"""The cameras that each trial model leaves out. The calibration is fitted on them."""
FAST_FOLD = ("tabletop", "studio", "handheld", "lesions-1", "web-ZiyuanWang24", "web-hehejia123")
"""The same for the fast model."""

_TRIALS = {f"fold-{number}": cameras for number, cameras in enumerate(FOLDS)}
_CACHED = 15_000
_STUDENT_RATE, _STUDENT_DECAY = 0.013, 0.002
_DECODER = SkinSpec(architecture="dinov2", input_px=dinov2.INPUT_PX)
_ACCURATE = SkinSpec(architecture=ARCHITECTURE, input_px=dinov2.INPUT_PX)
_FAST = SkinSpec(architecture="mobilenet", input_px=FAST_INPUT_PX)


class Part(StrEnum):
    """What the recipe makes. Each part needs those before it."""

    detector = "detector"
    decoder = "decoder"
    fast = "fast"
    accurate = "accurate"


def main(
    data: Annotated[Path, typer.Argument(help="The folder of the public photo sets.")],
    labels: Annotated[Path, typer.Argument(help="The project's folder of model-made labels.")],
    out: Annotated[Path, typer.Argument(help="For models and checkpoints; a rerun resumes.")],
    only: Annotated[list[Part] | None, typer.Option(help="Make only this part.")] = None,
    device: Annotated[str, typer.Option(help="Where torch trains, such as cuda.")] = "cpu",
    share: Annotated[float, typer.Option(help="This share of all steps, for a trial.")] = 1,
    leave_out: Annotated[list[str] | None, typer.Option(help="A set not to learn from.")] = None,
) -> None:
    """Train the detector and the skin models from published backbones."""
    photos = [p for p in public_photos(data, labels) if p.set_name not in (leave_out or ())]
    git = ["git", "-C", str(labels), "rev-parse", "HEAD"]
    commit = subprocess.run(git, capture_output=True, text=True).stdout.strip() or None
    run = Run(data, photos, out, device, share, commit)
    for part, make in {
        Part.detector: _detector,
        Part.decoder: _decoder,
        Part.fast: _fast,
        Part.accurate: _accurate,
    }.items():
        if not only or part in only:
            make(run)


def _detector(run: Run) -> None:
    photos, schedule = run.with_rendered(run.photos), run.schedule("detector", 0.013)
    sample = partial(detector_example, Library(photos, FRUIT_RATES), Pool(photos, PHOTO_RATES))
    network = DetectorNetwork()
    network.encoder.load_pretrained()
    train(network, sample, detector_loss, schedule)
    settings = {"task": "locator", **run.origin}
    graph = quantised(export.detector_graph(network), sample)
    export.save(graph, settings, run.out / "detector.onnx")


def _decoder(run: Run) -> None:
    """One decoder for each fold, and one on all cameras. They teach the small networks."""
    backbone, cache = _cached_features(run), run.out / "features"
    defects = pooled_defects(cache)
    for name, left_out in {**_TRIALS, "accurate": ()}.items():
        schedule, decoder = run.schedule(name, 0.02, weight_decay=0.02), Decoder()
        train(decoder, cached_sampler(cache, left_out), skin_loss, schedule)
        fit_apple_probe(decoder, cache, left_out)
        graph = export.accurate_graph(backbone, with_probe(decoder, defects, left_out))
        run.save(f"decoder-{name}", graph, _DECODER)


def _cached_features(run: Run) -> onnx.ModelProto:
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


def _fast(run: Run) -> None:
    """Distil with some cameras left out, calibrate on those, and then go on with all."""
    student, answers = _pretrained_student(), _cached_answers(run, "accurate")

    def distil(name: str, rate: float, left_out: Collection[str]) -> onnx.ModelProto:
        sample = student_sampler(answers, left_out)
        network = _distilled(student, sample, run.schedule(name, rate, _STUDENT_DECAY))
        return quantised(export.skin_graph(network, FAST_INPUT_PX), sample)

    path = run.save("student", distil("student", _STUDENT_RATE, FAST_FOLD), _FAST)
    spec = _calibrated(_FAST, run.held_out_crops(path, FAST_FOLD))
    run.save("fast", distil("fast", 0.004, ()), spec)


def _accurate(run: Run) -> None:
    """Join each decoder with a small network, and calibrate on the cameras left out."""

    def joined(name: str, network: FastNetwork) -> onnx.ModelProto:
        model, ensemble = onnx.load(run.out / f"decoder-{name}.onnx"), Ensemble()
        export.load_weights(ensemble.decoder, model)
        ensemble.fast.load_state_dict(network.state_dict(), strict=False)
        return export.accurate_graph(export.backbone_of(model), ensemble)

    graphs = {name: joined(name, _trial_student(run, name)) for name in _TRIALS}
    crops = []
    for name, graph in graphs.items():
        crops += run.held_out_crops(run.save(name, graph, _ACCURATE), _TRIALS[name])
    spec, fast = _calibrated(_ACCURATE, crops), FastNetwork()
    export.load_weights(fast, onnx.load(run.out / "fast.onnx"))
    for name, graph in (graphs | {"accurate": joined("accurate", fast)}).items():
        run.save(name, graph, spec)


def _trial_student(run: Run, name: str) -> FastNetwork:
    """A small network that, like its teacher, never saw the cameras of this fold."""
    schedule = run.schedule(f"trial-{name}", _STUDENT_RATE, _STUDENT_DECAY)
    sample = student_sampler(_cached_answers(run, name), _TRIALS[name])
    return _distilled(_pretrained_student(), sample, schedule)


def _pretrained_student() -> Student:
    student = Student()
    student.encoder.load_pretrained()
    return student


def _distilled(student: Student, sample: Sampler, schedule: Schedule) -> FastNetwork:
    train(student, sample, distillation_loss, schedule)
    network = FastNetwork()
    network.load_state_dict(student.state_dict(), strict=False)
    return network


def _cached_answers(run: Run, name: str) -> Path:
    """The folder of one decoder's answers, on labelled and unlabelled fruit."""
    model, teacher = onnx.load(run.out / f"decoder-{name}.onnx"), ProbedDecoder()
    export.load_weights(teacher, model)
    detector = StarDistDetector(run.out / "detector.onnx")
    photos = unlabelled_photos(run.data, {(photo.set_name, photo.name) for photo in run.photos})

    def make(numbers: range) -> Iterator[Example]:
        for number in numbers:
            yield from unlabelled_examples(*photos[number], detector, dinov2.INPUT_PX)

    caches, count = [run.out / "features", run.out / "unlabelled"], round(len(photos) * run.share)
    fill_cache(caches[1], export.backbone_of(model), make, min(count, len(photos)), _report_cached)
    folder = run.out / f"answers-{name}"
    cache_answers(teacher, caches, folder, run.device, _TRIALS.get(name, ()))
    return folder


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
