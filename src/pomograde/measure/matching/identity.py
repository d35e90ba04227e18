"""Test whether photos that each hold one fruit can all show the same apple."""

from collections.abc import Sequence

import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.view import POLES, View
from pomograde.measure.matching.appearance import Appearance, size_evidence
from pomograde.measure.matching.weights import Logistic, load_weights
from pomograde.measure.registration.pairwise import PairwiseRegistration
from pomograde.measure.registration.pose_graph import register_views
from pomograde.measure.size import measure_size
from pomograde.measure.sphere_model import SphereModel

MAX_VIEWS = 8
"""Of a longer series, this many evenly spaced views are tested."""
_MAX_SIZE_RATIO = 1.2
"""Between the diameters in two views. Those of one real apple differed by at most 13%."""
_NO_OVERLAP, _OVERLAP = 0.06, 0.17
"""Registration scores: the usual best between different apples, and one that proves an overlap."""


def can_be_one_fruit(views: Sequence[View]) -> bool:
    """Whether two or more views are as alike as those of one real apple are."""
    weights = load_weights()
    spaced = np.linspace(0, len(views) - 1, min(len(views), MAX_VIEWS)).round().astype(int)
    views = [views[index] for index in spaced]
    sizes = _log_diameters(views)
    if (sizes[:, None] - sizes > np.log(_MAX_SIZE_RATIO)).any():
        return False

    def passes(register: bool) -> bool:
        features = group_features(views, weights.pair, register)
        return bool(features @ weights.group.slopes < weights.group.intercept)

    # Registration is slow, and most true groups pass even if it would find no overlap.
    if passes(register=False):
        return True
    # Views that all register are one apple, however much its sides differ in colour.
    return len(register_views([SphereModel.of(v) for v in views])) == 1 or passes(register=True)


def group_features(views: Sequence[View], pair: Logistic, register: bool = True) -> Floats:
    """What speaks against two or more views being of one apple.

    Args:
        views: At most `MAX_VIEWS`.
        pair: The weights of the evidence between two views.
        register: Whether to look for skin that two views share. If not, none is assumed.

    Returns:
        How unlike the views are on average, alone and weighted by their number; how unlike the
        two parts are into which they split best; how little skin they share, weighted by the
        number of sides; and how many views of an end share none, beyond an apple's two.
    """
    spheres, count = [SphereModel.of(view) for view in views], len(views)
    skin, pairs = Appearance.of(spheres), np.triu_indices(count, 1)
    sizes = _log_diameters(views)
    evidence = skin.evidence(skin, pair) + np.nan_to_num(size_evidence(sizes[:, None] - sizes))
    scores = np.zeros((count, count))
    if register and count > 2:
        scores[pairs] = PairwiseRegistration(spheres).scores(np.transpose(pairs))
    alone = np.interp((scores + scores.T).max(axis=1), (_NO_OVERLAP, _OVERLAP), (1, 0))
    lone_ends = alone @ [view.pose is not None and view.pose.kind in POLES for view in views]
    # Two ends and two cheeks need share no skin. Every further side makes that less likely.
    crowded = np.log(max(count - skin.end.sum(), 2) / 2)
    unlike, many = -evidence[pairs].mean(), np.log(count / 2)
    return np.array(
        [
            unlike,
            unlike * many,
            -_bottleneck(evidence),
            (alone.mean() - 0.5) * crowded,
            np.log(max(lone_ends - 1, 1)),
        ]
    )


def _log_diameters(views: Sequence[View]) -> Floats:
    """NaN for a view without a scale, since the camera may have moved, or with a false outline."""
    diameters_mm = [None if view.flags else measure_size([view]).diameter_mm for view in views]
    return np.log(np.array(diameters_mm, float))


def _bottleneck(evidence: Floats) -> float:
    """The weakest edge of the maximum spanning tree.

    The views of a red and yellow apple are joined by those in between. Another apple is not.
    """
    for via in range(len(evidence)):
        evidence = np.maximum(evidence, np.minimum.outer(evidence[:, via], evidence[via]))
    return float(evidence.min())
