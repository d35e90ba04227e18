"""Fine-tuning a skin model on a user's photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

from pomograde.core.errors import PomogradeError
from pomograde.evaluation.scores import Scores
from pomograde.segment.skin import NetworkSegmenter
from pomograde.training import export
from pomograde.training.augment.library import Library
from pomograde.training.augment.skin_examples import skin_sampler
from pomograde.training.data import pseudo_labels, user_photos
from pomograde.training.data.labelled import OWN_KINDS, LabelledPhoto
from pomograde.training.data.rendered import rendered_photos
from pomograde.training.data.split import set_aside
from pomograde.training.feature_cache import augmented, cached_sampler, fill_cache
from pomograde.training.held_out import crop_scores, held_out_crops
from pomograde.training.nets.ensemble import ARCHITECTURE, Ensemble
from pomograde.training.nets.losses import skin_loss
from pomograde.training.nets.mobilenet import FAST_INPUT_PX, FastNetwork
from pomograde.training.quantise import quantised
from pomograde.training.train import Schedule, train

Progress = Callable[[int, int], None]
"""Takes the work done, and the whole."""

_HELD_OUT = 0.25
# Rendered fruit keep alive what the user's photos do not show, such as poses and rare kinds.
_RATES = {user_photos.SOURCE: 4, pseudo_labels.SOURCE: 8, "rendered": 1}
_CACHED_PER_STEP, _MOST_CACHED = 2, 3000


@dataclass(frozen=True, slots=True)
class Lesson:
    """What fine-tuning changed, on fruit that it did not see."""

    fitted_photos: int
    held_out_photos: int
    before: Scores
    after: Scores


def teach(
    photos: Sequence[LabelledPhoto],
    out: Path,
    *,
    base: str | Path,
    steps: int,
    progress: Progress,
    own_kinds: Sequence[str] = (),
) -> Lesson:
    """Fine-tune `base` (``accurate``, ``fast`` or a file), and write the result to `out`.

    `own_kinds` names the `OWN_KINDS` in the labels, and begins with those that `base` knows.
    """
    fitted, held_out = set_aside([photo for photo in photos if photo.bodies], _HELD_OUT)
    if not held_out:
        raise PomogradeError("training needs at least four apples, so that one can be held out")
    old = NetworkSegmenter(base)
    fine_tune = {ARCHITECTURE: _fine_tune_accurate, "mobilenet": _fine_tune_fast}.get(
        old.spec.architecture
    )
    if fine_tune is None:
        raise PomogradeError(f"{base} is a {old.spec.architecture} network, which cannot be taught")
    for name, its_set in list(zip(own_kinds, OWN_KINDS, strict=False))[len(old.spec.own_kinds) :]:
        if not any((photo.allowed & its_set == its_set).any() for photo in fitted):
            raise PomogradeError(f"none of the {len(fitted)} photos to learn from shows {name!r}")
    library = Library(fitted + rendered_photos(min(1 + steps // 10, 60)), _RATES)
    graph = fine_tune(onnx.load(old.path), len(own_kinds), library, steps, progress)
    origin = {
        "own_kinds": own_kinds,
        "base": old.identity,
        "data": (*old.spec.data, *sorted({one.source for one in fitted})),
    }
    export.save(graph, old.spec.model_dump() | origin, out)
    before, after = (
        crop_scores(held_out_crops(model, held_out), old.spec.marks)
        for model in (old, NetworkSegmenter(out))
    )
    return Lesson(len(fitted), len(held_out), before, after)


def _fine_tune_fast(
    model: onnx.ModelProto, own_kinds: int, library: Library, steps: int, progress: Progress
) -> onnx.ModelProto:
    network = FastNetwork(own_kinds)
    export.load_weights(network, model)
    schedule = Schedule(steps=steps, rate=0.003, report=lambda step, _: progress(step, steps))
    sample = skin_sampler(library, FAST_INPUT_PX)
    train(network, sample, skin_loss, schedule)
    return quantised(export.skin_graph(network, FAST_INPUT_PX), sample)


def _fine_tune_accurate(
    model: onnx.ModelProto, own_kinds: int, library: Library, steps: int, progress: Progress
) -> onnx.ModelProto:
    """The backbone stays as it is. Caching its features is the first half of the progress."""
    backbone, head = export.backbone_of(model), Ensemble(own_kinds)
    export.load_weights(head, model)
    # The user's photos show only apples, and would teach it that everything is one.
    head.decoder.apple.requires_grad_(False)
    count = min(_CACHED_PER_STEP * steps, _MOST_CACHED)
    schedule = Schedule(steps=steps, rate=0.008, report=lambda n, _: progress(steps + n, 2 * steps))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fill_cache(
            Path(folder), backbone, augmented(library), count, lambda n: progress(n, 2 * count)
        )
        train(head, cached_sampler(Path(folder)), skin_loss, schedule)
    return export.accurate_graph(backbone, head)
