"""The yardstick: the method of Moradi et al. put together from the usual scientific libraries."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage.color import rgb2lab
from skimage.draw import polygon2mask
from skimage.filters import gaussian
from skimage.segmentation import active_contour
from sklearn.mixture import GaussianMixture

START_RADIUS_PX = 220
"""Just outside a 400 px apple."""


def defect_fraction(path: Path) -> float:
    """The share of the apple in the middle of the photo that is in the redder of two classes."""
    with Image.open(path) as image:
        lab = rgb2lab(np.asarray(image.convert("RGB")))
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = START_RADIUS_PX * np.column_stack([np.sin(angles), np.cos(angles)])
    outline = active_contour(
        gaussian(lab / 100, sigma=3, channel_axis=-1), circle + np.array(lab.shape[:2]) / 2
    )
    a_star = lab[polygon2mask(lab.shape[:2], outline), 1:2]
    mixture = GaussianMixture(2, tol=1e-6, random_state=0)
    return float(np.mean(mixture.fit_predict(a_star) == mixture.means_.argmax()))
