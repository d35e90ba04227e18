"""The red share of the skin, and the colours of its ground and blush."""

from dataclasses import dataclass
from math import atan2, degrees

import cv2
import numpy as np

from pomograde.core.apple import Lab
from pomograde.core.arrays import Bytes, Floats
from pomograde.imaging.colour import rgb_to_lab

_RED_UP_TO_DEG = 17
_NOT_RED_FROM_DEG = 31
_PURPLE_DEG, _PALE = (240, 335), 128
"""Purple skin is dark. Where most of it is paler than this value, the white balance is off."""
_LEAST_SHARE = 0.02
"""A colour that covers less of the skin than this is not reported."""


@dataclass(frozen=True, slots=True)
class SkinColour:
    """Unknown is None: all of it without believable sound skin, or the blush if there is none."""

    red_fraction: float | None = None
    ground_lab: Lab | None = None
    ground_hue_deg: float | None = None
    blush_lab: Lab | None = None
    blush_hue_deg: float | None = None


def skin_colour(rgb: Bytes, weights: Floats) -> SkinColour:
    """Summarise samples of sound skin (n, 3), each weighted by the area that it stands for.

    Red is told by the hue of HSV, a ratio of differences between channels. Exposure and shading
    scale the channels together and a highlight adds to all of them, so neither moves it; both
    move a*. Samples too grey or dark to have a hue are left out.
    """
    if not len(rgb):
        return SkinColour()
    hue, saturation, value = cv2.cvtColor(rgb[None].astype(np.float32), cv2.COLOR_RGB2HSV)[0].T
    weights = weights * (saturation * value >= 10)
    total = float(weights.sum())
    pale_purple = (hue > _PURPLE_DEG[0]) & (hue < _PURPLE_DEG[1]) & (value > _PALE)
    if weights @ pale_purple >= total / 2:
        return SkinColour()
    # Purple and magenta, from 270° up, are the dark reds.
    redness = np.interp(hue, (_RED_UP_TO_DEG, _NOT_RED_FROM_DEG, 240, 270), (1, 0, 0, 1))
    red_fraction = min(float(redness @ weights) / total, 1.0)
    lab = rgb_to_lab(rgb).T.copy()
    # With each colour goes the direction of its hue, for a circular mean.
    colours = np.concatenate([lab, lab[1:] / np.sqrt(lab[1] ** 2 + lab[2] ** 2 + 1e-9)])
    blush = weights * (redness >= 0.5)
    return SkinColour(
        red_fraction,
        *_mean_colour(colours, weights - blush, total),
        *_mean_colour(colours, blush, total),
    )


def _mean_colour(colours: Floats, weights: Floats, total: float) -> tuple[Lab | None, float | None]:
    """The mean L*a*b*, and the circular mean of the hue angle."""
    weight = float(weights.sum())
    if weight < _LEAST_SHARE * total:
        return None, None
    lightness, a, b, towards_a, towards_b = (colours @ weights / weight).tolist()
    return (lightness, a, b), degrees(atan2(towards_b, towards_a)) % 360
