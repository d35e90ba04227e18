"""Fitting a `MarkRule` on cameras that the model did not learn from."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp
from sklearn.linear_model import LogisticRegression

from pomograde.core.arrays import Floats, Mask
from pomograde.segment.marks import evidence, kind_evidence, regions
from pomograde.segment.skin_spec import MarkRule
from pomograde.training.held_out import HeldOutCrop, crop_scores

_EDGES = (0.3, 0.4, 0.5, 0.6)
DEFECTS_PER_VIEW = 0.5
"""Of the fruit that confidences are meant for. Many training photos were collected for their
defects, and show many more. At this rate, the median camera left out gets about one false
mark in seven views."""
_TRACED = "lesions"
"""The set whose defects its publishers traced. The outlines in the others are too rough."""


def fit_mark_rule(tried: Sequence[HeldOutCrop]) -> MarkRule:
    """Fit a rule for each edge, and take the one with the best IoU."""
    traced = [crop for crop in tried if crop.camera.startswith(_TRACED)] or tried
    rules = (_calibrated(tried, edge) for edge in _EDGES)
    return max(rules, key=lambda rule: crop_scores(traced, rule)["iou"].value)


def _calibrated(tried: Sequence[HeldOutCrop], edge: float) -> MarkRule:
    """Fit confidences and kinds by maximum likelihood.

    This is Platt scaling: of the marks given 0.8, about 80% then touch a labelled defect. Each
    camera counts alike, and the marks of a crowded fruit count for less. The odds are then moved
    from these photos' rate of defects to `DEFECTS_PER_VIEW` (Saerens et al., 2002).
    """
    views = Counter(crop.camera for crop in tried)
    rows = []
    for crop in tried:
        numbered = crop.true_defects()
        found = list(regions(crop.defect, crop.rgb, MarkRule(edge=edge)))
        for pixels_yx in found:
            if (is_real := crop.is_real(pixels_yx, numbered)) is not None:
                weight = len(tried) / len(views) / views[crop.camera] / len(found) ** 0.5
                kinds = kind_evidence(crop.kinds, pixels_yx), crop.true_kinds(pixels_yx)
                rows.append((evidence(crop.defect, pixels_yx)[:-1], is_real, weight, *kinds))
    features, real, weights, log_kinds, true_kinds = map(np.array, zip(*rows, strict=True))
    fitted = LogisticRegression().fit(features, real, weights)
    intercept = fitted.intercept_ + np.log(DEFECTS_PER_VIEW * len(tried) / weights[real].sum())
    named = real & true_kinds.any(axis=1)
    return MarkRule.model_validate(
        {
            "edge": edge,
            "confidence": np.append(fitted.coef_, intercept).round(3).tolist(),
            "kind_power": _kind_power(log_kinds[named], true_kinds[named], weights[named]),
        }
    )


def _kind_power(log_kinds: Floats, true: Mask, weights: Floats) -> float:
    """Temperature scaling (Guo et al., 2017).

    A constant for each kind would learn which defects these cameras happen to show, and names
    fewer marks rightly on the next one.
    """

    def cost(power: float) -> float:
        return float(-weights @ logsumexp(log_softmax(power * log_kinds, axis=1), axis=1, b=true))

    return round(float(minimize_scalar(cost, bounds=(0.1, 3)).x), 3)
