"""Bringing pictures to the brightness that the networks were trained on."""

import cv2
import numpy as np

from pomograde.core.arrays import Bytes

_TARGET = 215
_MAX_GAIN = 4.0


def level_exposure(rgb: Bytes, border: float = 0.0) -> Bytes:
    """Brighten a dark picture until its highlights are light; never darken.

    `border` is the share of each side that is left out of the measurement.
    """
    skip_y, skip_x = round(rgb.shape[0] * border), round(rgb.shape[1] * border)
    sample = rgb[skip_y : rgb.shape[0] - skip_y : 4, skip_x : rgb.shape[1] - skip_x : 4].ravel()
    rank = int(sample.size * 0.98)
    gain = min(_TARGET / max(int(np.partition(sample, rank)[rank]), 1), _MAX_GAIN)
    return cv2.convertScaleAbs(rgb, alpha=gain) if gain > 1 else rgb
