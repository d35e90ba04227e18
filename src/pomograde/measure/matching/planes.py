"""Filter the skin of a view, and sample it on rings, so that it can be compared at every turn."""

from functools import cached_property

import cv2
import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.view import View
from pomograde.measure.sphere_model import sample

_TO_OPPONENT = np.array([[0.4, 0.6, 0], [1, -1, 0], [-0.5, -0.5, 1]], np.float32)
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 12)


class SkinPlanes:
    """A view's crop at a fixed size, as the logarithms of lightness, redness and blueness.

    The last two do not depend on exposure.
    """

    def __init__(self, view: View, side_px: int) -> None:
        self._labels, self._zoom = view.labels, side_px / len(view.labels)
        small = cv2.resize(view.rgb, (side_px, side_px), interpolation=cv2.INTER_AREA)
        self.planes = cv2.transform(cv2.LUT(small, _LOGARITHM), _TO_OPPONENT)

    @cached_property
    def fruit(self) -> Floats:
        """1 well inside the fruit, and 0 elsewhere."""
        labels = cv2.resize(self._labels, self.planes.shape[:2], interpolation=cv2.INTER_NEAREST)
        return cv2.erode(np.minimum(labels, 1), np.ones((3, 3))).astype(np.float32)

    def blur(self, planes: Floats, sigma: float) -> Floats:
        """A Gaussian blur that takes nothing from the background."""
        total = cv2.GaussianBlur(planes * self.fruit[..., None], (0, 0), sigma)
        return total / (cv2.GaussianBlur(self.fruit, (0, 0), sigma)[..., None] + 1e-4)

    def band_pass(self, planes: Floats, fine: float, broad: float) -> Floats:
        """The difference of two blurs."""
        return self.blur(planes, fine) - self.blur(planes, broad)

    def at(self, planes: Floats, points_xy: Floats) -> Floats:
        """The values (n, channels) at points of the view's own crop."""
        return sample(planes, (points_xy + 0.5) * self._zoom - 0.5)


def ring_directions(radii: Floats, spokes: int) -> Floats:
    """Rings of these radii (rings, 1) round the middle of a view, as (rings * spokes, 3)."""
    across = radii * np.exp(2j * np.pi * np.arange(spokes) / spokes)
    directions = np.dstack([across.real, across.imag, np.sqrt(1 - np.abs(across) ** 2)])
    return directions.reshape(-1, 3).astype(np.float32)


def ring_spectra(rings: Floats, radii: Floats) -> Floats:
    """The Fourier transforms of samples (..., channels, rings, spokes), scaled for `best_turn`."""
    rings = (rings - rings.mean(axis=-1, keepdims=True)) * np.sqrt(radii, dtype=np.float32)
    rings = rings.reshape(*rings.shape[:-3], -1, rings.shape[-1])
    return np.fft.rfft(rings / (np.linalg.norm(rings, axis=(-2, -1), keepdims=True) + 1e-6))


def best_turn(first: Floats, second: Floats) -> Floats:
    """(n, m): the correlation of each two of n and of m `ring_spectra`, at their best turn."""
    products = first.transpose(2, 0, 1).conj() @ second.transpose(2, 1, 0)
    return np.fft.irfft(products, axis=0).max(axis=0)
