"""The yardstick: the method of Moradi et al. from the usual libraries, at a third of the size."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage.color import rgb2lab
from skimage.draw import polygon2mask
from skimage.filters import gaussian
from skimage.segmentation import active_contour
from sklearn.mixture import GaussianMixture

REDUCTION = 3
START_RADIUS_PX = 220
"""Just outside a 400 px apple."""


def segment(path: Path, start_radius_px: float = START_RADIUS_PX) -> tuple[np.ndarray, np.ndarray]:
    """The mask of the apple in the middle, and which of its pixels are in the redder class."""
    with Image.open(path) as image:
        lab = rgb2lab(np.asarray(image.convert("RGB").reduce(REDUCTION)))
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    circle = start_radius_px / REDUCTION * np.column_stack([np.sin(angles), np.cos(angles)])
    outline = active_contour(
        gaussian(lab / 100, sigma=1, channel_axis=-1), circle + np.array(lab.shape[:2]) / 2
    )
    fruit = polygon2mask(lab.shape[:2], outline)
    mixture = GaussianMixture(2, random_state=0)
    return fruit, mixture.fit_predict(lab[fruit, 1:2]) == mixture.means_.argmax()


def defect_fraction(path: Path) -> float:
    """The share of the apple in the middle of the photo that is in the redder of two classes."""
    return float(np.mean(segment(path)[1]))
