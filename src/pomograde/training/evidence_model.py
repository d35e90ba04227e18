"""Fit the model of the evidence: ``python -m pomograde.training.evidence_model DATA RUN``.

It needs no labels. A mark's confidence is already the chance that it is real, so it is enough to
see how other views repeat sure marks and unsure ones. It uses the `train` fruit of the public sets.

RUN is the output folder of the recipe. Each set is segmented by the trial model there that never
saw its camera, since a model misses little on the fruit that it learned from.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pomograde.core.arrays import Floats
from pomograde.core.view import View
from pomograde.grader import Grader, Settings
from pomograde.measure.registration.pose_graph import register_views
from pomograde.measure.size import measure_size
from pomograde.measure.sphere_model import SphereModel
from pomograde.measure.surface.evidence import FILE, EvidenceModel
from pomograde.measure.surface.tracks import DefectTrack, find_tracks
from pomograde.training.match_weights import read_fruit

SETS = ("turntable", "studio", "measured")
_FRAME_STEP = 18
"""A turntable's views are then 20° apart. They are dealt into two series, as a line takes them."""
_LONG_SERIES = 16
_START = EvidenceModel(real=(4, 1), false=(1, 2), facing=(0.35, 0.12), rim=1)
_PULL = 0.5
"""Towards the start, on the logarithm of each number. It settles what the fruit leave open."""


class Marks(NamedTuple):
    """A row for each mark, with a column for each other view that surely faces its place."""

    confidence: Floats
    own_facing: Floats
    weights: Floats
    facing: Floats
    hits: Floats
    misses: Floats


def tracks_of(views: Sequence[View]) -> Iterator[DefectTrack]:
    """The tracks of one fruit."""
    for series in (views[::2], views[1::2]) if len(views) > _LONG_SERIES else (views,):
        spheres = [SphereModel.of(view) for view in series]
        yield from find_tracks(spheres, register_views(spheres), measure_size(series))


def tabulate(fruit: Sequence[Sequence[DefectTrack]]) -> Marks:
    """Each mark beside what the other views show. The marks of a crowded fruit count for less."""
    own, others = [], []
    for tracks in fruit:
        count = sum(len(track.observations) for track in tracks)
        for track in tracks:
            views = np.array([track.facing, track.marked, track.unmarked])
            for mark in (one for one in track.observations if track.sure[one.slot]):
                asked = track.sure & (track.facing > 0)
                asked[mark.slot] = False
                own.append((mark.mark.confidence, mark.facing, count**-0.5))
                others.append(views[:, asked])
    width = max(views.shape[1] for views in others)
    padded = [np.pad(views, ((0, 0), (0, width - views.shape[1]))) for views in others]
    return Marks(*np.transpose(own), *np.stack(padded, axis=1))


def fit_evidence(marks: Marks) -> EvidenceModel:
    """Maximise the likelihood of what the other views show, given each mark in turn."""
    start = np.log(np.hstack(list(_START.model_dump().values())))

    def cost(logs: Floats) -> float:
        model = _model(np.exp(logs))
        prior = model.prior(marks.confidence, marks.own_facing)
        sight = model.sight(marks.facing)
        real, false = model.likelihoods(sight, marks.hits, marks.misses)
        fit = marks.weights @ np.log(prior * real + (1 - prior) * false)
        return float(_PULL * (logs - start) @ (logs - start) - fit)

    return _model(np.exp(minimize(cost, start, method="L-BFGS-B", tol=1e-6).x).round(3))


def _model(values: Floats) -> EvidenceModel:
    fields = [*values[:-1].reshape(-1, 2).tolist(), float(values[-1])]
    return EvidenceModel.model_validate(dict(zip(EvidenceModel.model_fields, fields, strict=True)))


def main(data: Path, run: Path) -> None:
    """Fit the model, and write it into the package."""
    # The recipe needs torch, and the rest of this module does not.
    from pomograde.training.recipe import FOLDS

    apples = []
    for fold, cameras in enumerate(FOLDS):
        grader = Grader(Settings(model=run / f"fold-{fold}.onnx"))
        for name in (name for name in SETS if name in cameras):
            fruit = read_fruit(data / name, "train", grader, _FRAME_STEP)
            apples += [list(tracks_of(views)) for views in fruit]
    FILE.write_text(fit_evidence(tabulate(apples)).model_dump_json() + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
