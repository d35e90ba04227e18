"""From the probabilities of each pixel to defects with a kind and a confidence."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Floats, Ints
from pomograde.core.labels import DEFECTS, Label
from pomograde.core.view import Mark
from pomograde.segment.guided_filter import REACH_PX, guided_filter
from pomograde.segment.skin_spec import MarkRule

_LEAST_CONFIDENCE = 0.1
"""Less likely marks are dropped, to save the time of measuring them."""
_LEAST_PEAK = 0.4
"""A candidate needs a pixel of this probability, as in hysteresis thresholding. The others are
many, and would get less than the least confidence."""
_SUREST = 0.998
_TYPICAL_SHARE = 0.002
"""Of the crop: a mark of about 4 mm. Sizes are given relative to it."""


def find_marks(
    defect: Floats,
    kinds: Floats,
    rgb: Bytes,
    rule: MarkRule,
    own_kinds: Mapping[str, Floats] | None = None,
) -> tuple[Mark, ...]:
    """The marks of one crop.

    `defect` (n, n) is each pixel's probability of any defect, and `kinds` (len(DEFECTS), n / 2,
    n / 2) that of each kind. `own_kinds` are maps of scores, of that size too.
    """
    marks = []
    for pixels_yx in regions(defect, rgb, rule):
        confidence = float(1 / (1 + np.exp(-evidence(defect, pixels_yx) @ rule.confidence)))
        if confidence >= _LEAST_CONFIDENCE:
            odds = np.exp(rule.kind_power * kind_evidence(kinds, pixels_yx))
            probabilities = tuple((odds / odds.sum()).tolist())
            kind, own_kind = DEFECTS[int(odds.argmax())], None
            if own_kinds and kind is Label.OTHER_BLEMISH:
                own_kind = _own_kind(own_kinds, pixels_yx)
            marks.append(Mark(kind, pixels_yx, confidence, probabilities, own_kind))
    return tuple(marks)


def _own_kind(own_kinds: Mapping[str, Floats], pixels_yx: tuple[Ints, Ints]) -> str | None:
    rows, columns = pixels_yx
    score, name = max((m[rows // 2, columns // 2].mean(), name) for name, m in own_kinds.items())
    return name if score > 0 else None


def regions(defect: Floats, rgb: Bytes, rule: MarkRule) -> Iterator[tuple[Ints, Ints]]:
    """The rows and columns of each candidate, trimmed to the edge that the picture shows."""
    unread = (defect > rule.threshold).view(np.uint8)
    seeds = (defect > _LEAST_PEAK) & unread
    # Filling one candidate at a time visits far fewer pixels than labelling the whole crop.
    while seeds.flat[first := int(seeds.argmax())]:
        seed_xy = divmod(first, unread.shape[1])[::-1]
        x, y, width, height = cv2.floodFill(unread, None, seed_xy, (2,), flags=8)[3]
        left, top = max(x - REACH_PX, 0), max(y - REACH_PX, 0)
        box = np.s_[top : y + height + REACH_PX, left : x + width + REACH_PX]
        sharp = guided_filter(defect[box], rgb[box]) * (unread[box] == 2)
        unread[box] &= 1
        seeds[box] &= unread[box]
        rows, columns = np.nonzero(sharp > rule.edge * min(sharp.max(), 1))
        if len(rows):
            yield rows + top, columns + left


def evidence(defect: Floats, pixels_yx: tuple[Ints, Ints]) -> Floats:
    """What a mark's confidence rests on.

    These are the log-odds of its mean and of its surest pixel, its log size, the product of the
    first and the size, and 1. By the product, a large mark needs surer pixels than a small one.
    """
    values = defect[pixels_yx]
    probabilities = np.minimum([values.mean(), values.max()], _SUREST)
    mean, peak = np.log(probabilities / (1 - probabilities))
    size = np.log(len(values) / defect.size / _TYPICAL_SHARE)
    return np.array([mean, peak, size, mean * size, 1])


def kind_evidence(kinds: Floats, pixels_yx: tuple[Ints, Ints]) -> Floats:
    """The logarithm of each kind's share of a mark."""
    step = 1 + len(pixels_yx[0]) // 500
    rows, columns = (indices[::step] // 2 for indices in pixels_yx)
    sums = kinds[:, rows, columns].sum(axis=1, dtype=float)
    return np.log(sums / (sums.sum() + 1e-9) + 1e-4)
