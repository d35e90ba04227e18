"""Test whether the fruit of a tray lie in their own cells, or were shuffled or changed."""

import numpy as np

from pomograde.core.arrays import Floats

ONE_OUTLIER = -4.0
"""The most that one fruit can say against a layout, since it may have rotted or been exchanged."""
_ASKED_SHARE = 0.5
"""A layout must bring this share of the evidence that the right one is expected to bring."""
_SLACK = 0.4
"""Log odds for each fruit. They let a tray pass whose fruit differ by little more than noise."""
_LEAST_FRUIT = 4
_SINKHORN_STEPS = 10


def in_place_margin(evidence: Floats, views: int) -> float:
    """Log odds that fall below zero if a layout's pairs are less alike than true pairs would be.

    The more the fruit differ, the more is asked. Fruit that all look the same pass on their places.

    Args:
        evidence: (pairs, cells) of the layout's fruit with every cell; its pairs on the diagonal.
        views: The number of fruit in the photo.

    >>> unlike = np.where(np.eye(4), 0.0, -6.0)
    >>> [in_place_margin(one, 4) > 0 for one in (unlike, unlike[[1, 0, 2, 3]], 0 * unlike)]
    [True, False, True]
    """
    pairs, cells = evidence.shape
    # A fruit that is not in the photo could be any. Sinkhorn's scaling then gives each fruit one
    # cell and each cell one fruit, so that a fruit of average looks does not attract all others.
    shares = np.ones((cells, cells))
    shares[:pairs] = np.exp(evidence) + 1e-12
    for _ in range(_SINKHORN_STEPS):
        shares /= shares.sum(axis=0)
        shares /= shares.sum(axis=1, keepdims=True)
    balanced = np.log(shares[:pairs] * cells)
    found = np.maximum(balanced.diagonal(), ONE_OUTLIER).sum()
    expected = (shares[:pairs] * balanced).sum()
    return float(found - _ASKED_SHARE * expected + _SLACK * max(views, _LEAST_FRUIT))
