"""A linear probe that names a defect from the backbone's tokens, fitted on whole defects.

The decoder's loss is on pixels, and small defects teach it little about kinds. On cameras left
out, the two together name the rarer kinds better, and call fewer of them rot.
"""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from pomograde.core.arrays import Floats, Ints
from pomograde.core.labels import DEFECTS
from pomograde.training.data.labelled import ANY_DEFECT, bits, surely_defect
from pomograde.training.feature_cache import Shards
from pomograde.training.nets.decoder import Decoder, ProbedDecoder
from pomograde.training.nets.dinov2 import GRID, STEPS_PER_SD

_PENALTY = 0.03
"""On the squared weights, against the mean loss."""
_RENDERED_WEIGHT = 10
"""Rendered fruit, which have no camera, are few, and the only ones whose kinds are certain."""
_MOST_PER_KIND, _LEAST_PIXELS, _MOST_TOKENS = 3, 6, 40


class PooledDefect(NamedTuple):
    """One labelled defect, and one kind that it may be."""

    token: Floats
    kind: int
    weight: float
    cameras: list[str]


def pooled_defects(cache: Path) -> list[PooledDefect]:
    """The largest defects of each cached example, each as the mean of its tokens."""
    return [
        PooledDefect(*defect, shown)
        for _, records, cameras in Shards(cache)
        for allowed, patches, shown in zip(
            records["allowed"], records["patches"], cameras, strict=True
        )
        for defect in _pooled(np.array(allowed), patches)
    ]


def _pooled(allowed: Ints, patches: Floats) -> Iterator[tuple[Floats, int, float]]:
    cell = len(allowed) // GRID
    for labels in np.unique(allowed[surely_defect(allowed) & (allowed != ANY_DEFECT)]):
        kinds = [number for number, kind in enumerate(DEFECTS) if labels & bits(kind)]
        _, numbered, stats, _ = cv2.connectedComponentsWithStats((allowed == labels).view(np.uint8))
        areas = stats[1:, cv2.CC_STAT_AREA]
        largest = [n + 1 for n in np.argsort(-areas)[:_MOST_PER_KIND] if areas[n] >= _LEAST_PIXELS]
        for number in largest:
            cover = (numbered == number).reshape(GRID, cell, GRID, cell).sum((1, 3)).ravel()
            under = np.flatnonzero(cover)[:: 1 + np.count_nonzero(cover) // _MOST_TOKENS]
            token = np.average(patches[under], 0, cover[under]).astype(np.float32) / STEPS_PER_SD
            yield from ((token, kind, 1 / len(largest) / len(kinds)) for kind in kinds)


def with_probe(
    decoder: Decoder, defects: list[PooledDefect], left_out: Collection[str]
) -> ProbedDecoder:
    """The decoder, with a probe fitted on the defects from all other cameras."""
    kept = [
        (token, kind, weight * (_RENDERED_WEIGHT if "" in cameras else 1))
        for token, kind, weight, cameras in defects
        if set(cameras).isdisjoint(left_out)
    ]
    probed = ProbedDecoder()
    probed.load_state_dict(decoder.state_dict(), strict=False)
    # An empty token of each kind keeps a kind without examples in the model, as a rare one.
    kept += [(np.zeros(probed.probe.in_channels, np.float32), n, 1) for n in range(len(DEFECTS))]
    tokens, kinds, weights = map(np.array, zip(*kept, strict=True))
    model = LogisticRegression(C=1 / (2 * _PENALTY * weights.sum()), max_iter=300)
    model.fit(tokens, kinds, weights)
    # The decoder already knows how common each kind is. The product must not count that twice.
    bias = torch.tensor(model.intercept_ - np.log(np.bincount(kinds, weights)))
    weight = torch.tensor(model.coef_ / STEPS_PER_SD)
    probed.probe.load_state_dict({"weight": weight[..., None, None], "bias": bias})
    return probed
