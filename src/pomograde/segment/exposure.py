"""Bringing pictures to the brightness that the networks were trained on."""

import cv2
import numpy as np

from pomograde.core.arrays import Bytes

_TARGET = 215
_MAX_GAIN = 4.0


def level_exposure(rgb: Bytes, border: float = 0.0, most_px: float = np.inf) -> Bytes:
    """Brighten a dark picture until its highlights are light; never darken.

    `border` is the share of each side that is left out of the measurement. The highlights are the
    lightest 2% of the rest, and no more than `most_px` pixels.
    """
    skip_y, skip_x = round(rgb.shape[0] * border), round(rgb.shape[1] * border)
    sample = rgb[skip_y : rgb.shape[0] - skip_y : 4, skip_x : rgb.shape[1] - skip_x : 4].ravel()
    rank = int(max(0.98 * sample.size, sample.size - most_px * 3 / 4**2))
    gain = min(_TARGET / max(int(np.partition(sample, rank)[rank]), 1), _MAX_GAIN)
    return cv2.convertScaleAbs(rgb, alpha=gain) if gain > 1 else rgb
