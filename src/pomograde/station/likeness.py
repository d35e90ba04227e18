"""Knowing a tray's apples again by their skin, so that they are not counted twice."""

from collections.abc import Sequence

import cv2
import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.view import View

_SIDE = 32
_MIDDLE = np.hypot(*(np.indices((_SIDE, _SIDE)) * 2 / (_SIDE - 1) - 1)) < 0.68
"""The rim is left out: it is shaded alike on every apple."""
_LEAST_MEAN, _LEAST_EACH = 0.88, 0.75
"""Correlations. Different real apples in the same light and pose stayed under 0.8."""


def pattern_of(views: Sequence[View]) -> bytes:
    """The fine pattern of each apple's skin, whatever the photo's size and exposure."""
    return np.array([_pattern(view) for view in views], np.float16).tobytes()


def are_alike(first: bytes, second: bytes) -> bool:
    """Whether two photos' patterns show the same sides of the same apples, in the same order."""
    if len(first) != len(second):
        return False
    one, other = (
        np.frombuffer(pattern, np.float16).reshape(-1, 2 * _MIDDLE.sum()).astype(np.float32)
        for pattern in (first, second)
    )
    correlations = (one * other).sum(axis=1)
    return bool(correlations.mean() >= _LEAST_MEAN and correlations.min() >= _LEAST_EACH)


def _pattern(view: View) -> Floats:
    """A unit vector: half of it for the lightness, and half for the redness."""
    small = cv2.resize(view.rgb, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    red, green, _ = cv2.split(np.log(small.astype(np.float32) + 20))
    halves = []
    for plane in (green, red - green):
        detail = _smooth(plane, 0.7) - _smooth(plane, 2)
        # The root keeps one highlight or stem cavity from outweighing the skin.
        detail = np.sign(detail) * np.sqrt(np.abs(detail))
        halves.append(detail / (np.sqrt(2) * np.linalg.norm(detail) + 1e-6))
    return np.concatenate(halves)


def _smooth(plane: Floats, sigma: float) -> Floats:
    """The middle's values, blurred among themselves."""
    weight = _MIDDLE.astype(np.float32)
    total, share = (cv2.GaussianBlur(layer, (0, 0), sigma) for layer in (plane * weight, weight))
    return total[_MIDDLE] / share[_MIDDLE]
