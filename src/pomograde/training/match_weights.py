"""Fit the weights of matching: ``python -m pomograde.training.match_weights DATA``.

It uses the `train` fruit of the public sets that show each apple from several sides.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from pomograde.core.arrays import Floats, Mask
from pomograde.core.table import Row
from pomograde.core.view import View
from pomograde.grader import Grader
from pomograde.measure.matching.appearance import Appearance
from pomograde.measure.matching.identity import MAX_VIEWS, group_features
from pomograde.measure.matching.weights import FILE, Logistic, MatchWeights
from pomograde.measure.registration.opposite import side_features
from pomograde.measure.registration.pose_graph import register_views
from pomograde.measure.sphere_model import SphereModel
from pomograde.training.fruit_views import Seen, read_views

SETS = ("measured", "turntable", "studio", "tabletop")
FIXED_CAMERA = ("measured", "light-box")
"""The sets in which a size in pixels is a true size."""
Fruit = list[list[View]]

_FRAME_STEP = 36
"""Of a turntable's frames, about one in every 40° is used."""
_GROUPS = 800
_COUNTS = (2, 2, 3, 4, 6, 6, MAX_VIEWS)
_REFUSED_GROUPS, _REFUSED_PAIRS = 0.01, 0.002
"""The shares of true groups and of true pairs that the thresholds refuse."""
_REFUSED_OPPOSITES = 0.15
_SMALL_TURN_DEG, _HALF_TURN_DEG = 65, 155
_DEGREES_PER_FRAME = 1.11
_SIDE_PAIRS = 6
"""Each apple gives at most this many pairs after a small turn, and as many after half a turn."""


def fruit_of(seen: Mapping[str, Seen], frame_step: int = _FRAME_STEP) -> Fruit:
    """The views of each apple that has several, without their rows."""
    fruit = (
        [view for row, view in own if int(row.cells.get("frame", 0)) % frame_step == 0]
        for own in seen.values()
    )
    return [views for views in fruit if len(views) > 1]


def read_fruit(folder: Path, split: str, grader: Grader, frame_step: int = _FRAME_STEP) -> Fruit:
    """The views of each apple of one set, in the order of their file names."""
    return fruit_of(read_views(folder, split, grader, frame_step), frame_step)


def draw_group(rng: np.random.Generator, fruit: Fruit, count: int, apples: int) -> list[View]:
    """Up to `count` views that are shared among so many apples; one apple gives no view twice."""
    chosen = rng.permutation(len(fruit))[:apples]
    # A user who shows one side of each apple often shows the same side of all.
    same_side = rng.random() if apples == count and rng.random() < 0.5 else None
    group = []
    for apple, share in zip(chosen, np.array_split(np.arange(count), len(chosen)), strict=True):
        views = fruit[apple]
        picks = np.sort(rng.permutation(len(views))[: len(share)])
        if same_side is not None and len(share) == 1:
            picks = np.array([int(same_side * len(views))])
        group += [views[pick] for pick in picks]
    return group


def with_scale(view: View) -> View:
    """The view as from a fixed camera whose millimetres per pixel are known."""
    return replace(view, to_mm=np.diag([0.1, 0.1, 1]))


def fit_weights(seen: Mapping[str, Mapping[str, Seen]]) -> MatchWeights:
    """Fit on pairs and groups from within each set, so that the camera tells nothing."""
    rng = np.random.default_rng(0)
    sets = {
        name: [[_relit(rng, view) for view in views] for views in fruit_of(fruit)]
        for name, fruit in seen.items()
    }
    features, same, weights = map(np.concatenate, zip(*map(_pairs, sets.values()), strict=True))
    pair = _fit_logistic(features, same, weights)
    evidence = pair.intercept - features[same] @ pair.slopes
    unlike = np.quantile(evidence, _REFUSED_PAIRS, weights=weights[same], method="inverted_cdf")

    rows, cameras, same = [], [], np.arange(2 * _GROUPS) < _GROUPS
    shares = np.sqrt([len(fruit) for fruit in sets.values()])
    for one in same:
        name, count = rng.choice(list(sets), p=shares / shares.sum()), rng.choice(_COUNTS)
        group = draw_group(rng, sets[name], count, 1 if one else rng.choice([2, count, count]))
        scaled = name in FIXED_CAMERA and rng.random() < 0.5
        cameras.append(name)
        rows.append(group_features(list(map(with_scale, group)) if scaled else group, pair))
    group_weights = _fit_groups(np.array(rows), same, np.array(cameras))
    opposite = _fit_opposite(rng, (own for fruit in seen.values() for own in fruit.values()))
    unlike = round(float(unlike), 3)
    return MatchWeights(pair=pair, unlike=unlike, group=group_weights, opposite=opposite)


def _fit_opposite(rng: np.random.Generator, fruit: Iterable[Seen]) -> Logistic:
    """Fit on the pairs of views that are a known angle apart and do not register."""
    rows, opposite = [], []
    for seen in fruit:
        pairs = list(combinations(seen, 2))
        turns_deg = np.array([_turn_deg(first, second) for (first, _), (second, _) in pairs])
        for half_turn, chosen in enumerate(
            (turns_deg < _SMALL_TURN_DEG, turns_deg > _HALF_TURN_DEG)
        ):
            for index in rng.permutation(np.flatnonzero(chosen))[:_SIDE_PAIRS]:
                spheres = [SphereModel.of(view) for _, view in pairs[index]]
                if len(register_views(spheres)) > 1:
                    rows.append(side_features(spheres))
                    opposite.append(bool(half_turn))
    features, true = np.nan_to_num(rows), np.array(opposite)
    slopes = _fit_logistic(features, true, np.ones(len(true))).slopes
    limit = np.quantile(features[true] @ slopes, 1 - _REFUSED_OPPOSITES)
    return Logistic(intercept=round(float(limit), 3), slopes=slopes)


def _turn_deg(first: Row, second: Row) -> float:
    """The angle between two views of an apple; NaN where its set does not tell."""
    a, b = first.cells, second.cells
    if "turn" in a and a["turn"] == b["turn"]:
        turn_deg = (first.number("frame") - second.number("frame")) * _DEGREES_PER_FRAME
    elif a.get("polar_deg") == b.get("polar_deg") == "90":
        turn_deg = first.number("azimuth_deg") - second.number("azimuth_deg")
    elif a.get("label") == "healthy" and {a["view"], b["view"]} in ({"1", "2"}, {"3", "5"}):
        turn_deg = 180
    else:
        turn_deg = np.nan
    return abs((turn_deg + 180) % 360 - 180)


def _fit_groups(features: Floats, same: Mask, cameras: NDArray[np.str_]) -> Logistic:
    """The limit comes from the true groups of each camera, scored by a fit on the others."""
    odds = np.zeros(len(same))
    for camera in np.unique(cameras):
        own = cameras == camera
        others = _fit_logistic(features, same, (~own).astype(float))
        odds[own] = others.intercept - features[own] @ others.slopes
    limit = float(np.quantile(odds[same], _REFUSED_GROUPS))
    fitted = _fit_logistic(features, same, np.ones(len(same)))
    return Logistic(intercept=round(fitted.intercept - limit, 3), slopes=fitted.slopes)


def _relit(rng: np.random.Generator, view: View) -> View:
    """The view under another exposure and white balance, as a phone chooses for each photo.

    Its focus varies a little too.
    """
    gains = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.025, 3))
    rgb = cv2.GaussianBlur(view.rgb, (0, 0), len(view.rgb) * abs(rng.normal(0, 0.002)) + 0.1)
    return replace(view, rgb=np.minimum(rgb * gains, 255).astype(np.uint8))


def _pairs(fruit: Sequence[Sequence[View]]) -> tuple[Floats, Mask, Floats]:
    """The features of every two views, whether they show one apple, and weights that balance."""
    skin = Appearance.of([SphereModel.of(view) for views in fruit for view in views])
    owners = np.repeat(np.arange(len(fruit)), [len(views) for views in fruit])
    first, second = np.triu_indices(len(owners), 1)
    same = owners[first] == owners[second]
    weights = np.sqrt(len(fruit)) / np.where(same, same.sum(), (~same).sum())
    return skin.differences(skin)[first, second], same, weights


def _fit_logistic(features: Floats, same: Mask, weights: Floats) -> Logistic:
    """Ridge logistic regression in which no feature can speak for one apple as it grows."""
    weights, spread = weights / weights.sum(), features.std(axis=0) + 1e-9
    terms = np.column_stack([np.ones(len(same)), -features / spread])
    ridge = 0.005 * (np.arange(terms.shape[1]) > 0)

    def loss(values: Floats) -> tuple[float, Floats]:
        odds = terms @ values
        cost = weights @ (np.logaddexp(0, odds) - same * odds) + ridge @ values**2 / 2
        return cost, (weights * (expit(odds) - same)) @ terms + ridge * values

    bounds = [(None, None)] + [(0, None)] * len(spread)
    values = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return Logistic(intercept=round(values[0], 3), slopes=(values[1:] / spread).round(3).tolist())


if __name__ == "__main__":
    default = Grader()
    data, step = Path(sys.argv[1]), _FRAME_STEP // 2
    fitted = fit_weights({name: read_views(data / name, "train", default, step) for name in SETS})
    FILE.write_text(fitted.model_dump_json() + "\n", encoding="utf-8")
