"""Tell whether a view is blurred, and whether by focus or by motion."""

from typing import NamedTuple

import cv2
import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.view import Flag, View

MIN_SHARPNESS = 2.1
"""One sharp view in 200 is under this, and 19 of 20 shaken ones are under the next limit.
`benchmarks.motion_blur` prints both."""
MIN_ISOTROPY = 0.73
_MAX_EDGE_WIDTH = 0.042
"""As a share of the diameter: 3 mm."""
_ACROSS_EDGE = np.linspace(0.87, 1.13, 21)[:, None, None]
_SIDE_PX = 96
_MAX_ZOOM = 0.7
_FINE_SIGMA_PX = 0.7
_COARSE_SIGMA_PX = 3
_FULL_DETAIL = 5
"""Higher ratios come from fine stripes, which are no sign that other directions are blurred."""
_ANGLES = np.linspace(0, np.pi, 12, endpoint=False)
_STEERING = np.array([np.cos(_ANGLES) ** 2, np.sin(2 * _ANGLES), np.sin(_ANGLES) ** 2], np.float32)
"""Turns the derivatives xx, xy and yy into the second derivative along each angle."""


class Detail(NamedTuple):
    """How much fine detail the skin and the edge of a fruit have in their weakest direction."""

    sharpness: float
    """Fine detail over coarse detail in that direction, times `isotropy`."""
    isotropy: float
    """That ratio over the same in the strongest direction: 1 if all directions are alike."""


def blur_flag(view: View) -> Flag | None:
    """`Flag.SHAKEN` for blur along one direction, `Flag.BLURRED` for other blur, else None."""
    detail = measure_detail(view)
    if detail.sharpness >= MIN_SHARPNESS and _edge_width(view) <= _MAX_EDGE_WIDTH:
        return None
    return Flag.SHAKEN if detail.isotropy < MIN_ISOTROPY else Flag.BLURRED


def measure_detail(view: View) -> Detail:
    """Compare second derivatives at two scales, in twelve directions.

    Motion takes away the fine detail along its path and leaves the rest, so the edge stays sharp
    on two sides. Stripes and light from one side also favour a direction, but at both scales.
    """
    # A small fruit is reduced too, because the finest detail of any photo is weak.
    side = min(_SIDE_PX, round(_MAX_ZOOM * view.window.side_px))
    rgb = cv2.resize(view.rgb, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    fruit = cv2.dilate(view.window.fill(view.outline.points_xy, side), np.ones((5, 5), np.uint8))
    # The crop is black beyond the photo, and that false edge must not count.
    left, top = view.window.to_crop(np.zeros(2), side) + 2 * _COARSE_SIGMA_PX
    right, bottom = view.window.to_crop(np.array(view.photo_wh), side) - 2 * _COARSE_SIGMA_PX
    rows, columns = np.ogrid[:side, :side]
    inside = (rows > top) & (rows < bottom) & (columns > left) & (columns < right)
    pixels = np.flatnonzero(fruit.view(bool) & inside)[::3]
    fine, coarse = (_curvature(rgb, sigma, pixels) for sigma in (_FINE_SIGMA_PX, _COARSE_SIGMA_PX))
    ratios = np.minimum(fine / coarse, _FULL_DETAIL)
    isotropy = float(ratios.min() / ratios.max())
    return Detail(float(ratios.min()) * isotropy, isotropy)


def _curvature(rgb: Floats, sigma_px: float, pixels: Floats) -> Floats:
    """The absolute second derivative along each angle, summed over these pixels and the colours."""
    smooth = cv2.GaussianBlur(rgb, (0, 0), sigma_px)
    derivatives = [
        cv2.Sobel(smooth, -1, x, y).reshape(-1, 3).take(pixels, axis=0).ravel()
        for x, y in ((2, 0), (1, 1), (0, 2))
    ]
    steered = _STEERING.T @ np.array(derivatives)
    return np.array([cv2.norm(row, cv2.NORM_L1) for row in steered]) + 1e-6


def _edge_width(view: View) -> float:
    """The width of the sharpest part of the fruit's edge, as a share of the diameter.

    Smooth skin has no detail that would show a wrong focus, but every fruit has an edge.
    """
    points = view.window.to_crop(view.outline.points_xy[::3], len(view.rgb))
    centre = points.mean(axis=0)
    across = (centre + (points - centre) * _ACROSS_EDGE).astype(np.float32)
    profiles = cv2.remap(view.rgb, across, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    steps = np.abs(np.diff(profiles.astype(np.int16), axis=0)).sum(axis=2)
    # Counting only the steep steps leaves out shading and noise on either side of the edge.
    steepest = np.maximum(steps.max(axis=0), 1)
    widths = np.sort((steps * (steps > 0.25 * steepest)).sum(axis=0) / steepest)
    return float(widths[len(widths) // 8] * (_ACROSS_EDGE[1] - _ACROSS_EDGE[0]).item() / 2)
