"""The snake set up for fruit: from a rough outline to the edge in the photo."""

import cv2
import numpy as np

from pomograde.core.photo import Photo
from pomograde.core.view import Outline
from pomograde.segment.kass import Band, Weights, image_energy, relax

POINTS = 96
_WEIGHTS = Weights(spring=2.0)
_LOG = np.log(np.arange(256, dtype=np.float32) + 30)
_OPPONENT = np.array([[0.1, 0.1, 0.1], [1, -1, 0], [0.5, 0.5, -1]], np.float32)


def refine_outline(photo: Photo, start: Outline, reach: float = 0.14) -> Outline:
    """Move `start` on to the fruit's edge, looking up to `reach` of the radius to either side."""
    radius_px = start.diameter_px / 2
    band = Band.around(start.points_xy, max(reach * radius_px, 3 / photo.scale), POINTS)
    samples = cv2.transform(cv2.LUT(band.sample(photo.rgb, photo.scale), _LOG), _OPPONENT)
    outline = relax(band, image_energy(samples, _WEIGHTS), _WEIGHTS, 0.001 * radius_px, 30)
    inside = np.clip(outline.points_xy, -0.5, np.subtract(photo.size_wh, 0.5))
    return Outline(inside, outline.stop, outline.iterations)
