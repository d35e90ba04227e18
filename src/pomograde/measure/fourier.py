"""Fourier descriptors of the radius of an outline (Leemans et al., 1997)."""

import math
from functools import cache

import cv2
import numpy as np

from pomograde.core.arrays import Floats

HARMONICS = 15
"""The most that the paper's 32 radii hold."""
_QUARTER_TURN = (-1j) ** np.arange(HARMONICS + 1)


def centroid(points_xy: Floats) -> Floats:
    """The centre of the area inside a polygon (n, 2)."""
    moments = cv2.moments((points_xy - points_xy[0]).astype(np.float32))
    return points_xy[0] + np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def radius_signature(points_xy: Floats, samples: int = 256) -> Floats:
    """The distance from the centroid to a polygon at equal angles, clockwise from +x on screen.

    Where a ray meets the outline more than once, the value is one of those distances.
    """
    points = np.subtract(points_xy, centroid(points_xy), dtype=float, order="C").view(complex)[:, 0]
    angles = np.arctan2(points.imag, points.real) % (2 * np.pi)
    order = angles.argsort()
    rays_rad, turns_back = _rays(samples)
    after = angles[order].searchsorted(rays_rad, side="right")
    start, end = points[order].take((after - 1, after), mode="wrap")
    return (start.conj() * end).imag / ((end - start) * turns_back).imag


def fourier_descriptors(points_xy: Floats, samples: int = 256) -> Floats:
    """Complex F(0) to F(`samples` / 2 - 1) of a polygon (n, 2); F(0) is the mean radius.

    The paper settles on 32 samples. These fold the steps of a pixel contour into the low
    harmonics, so the default is its first choice, 256.
    """
    return np.fft.rfft(radius_signature(points_xy, samples))[: samples // 2] / samples


def harmonic_magnitudes(descriptors: Floats) -> tuple[float, ...]:
    """|F(1)| to |F(15)| over F(0): free of position, rotation, scale and starting point."""
    return tuple((np.abs(descriptors[1 : HARMONICS + 1]) / descriptors[0].real).tolist())


def mirror_asymmetry(descriptors: Floats) -> float:
    """The size of the part of F(1) to F(15) that a reflection in the vertical would negate.

    The magnitudes lose this: they do not tell a leaning fruit from a flat one.
    """
    about_vertical = descriptors[: HARMONICS + 1] * _QUARTER_TURN
    return math.hypot(*about_vertical.imag.tolist()) / float(descriptors[0].real)


def reconstruct(points_xy: Floats, harmonics: int, samples: int = 256) -> Floats:
    """The outline (`samples`, 2) that F(0) to F(`harmonics`) of a polygon describe, in place."""
    kept = fourier_descriptors(points_xy, samples)[: harmonics + 1]
    radii = np.fft.irfft(kept, samples) * samples
    rays, _ = _rays(samples)
    return centroid(points_xy) + radii[:, None] * np.column_stack([np.cos(rays), np.sin(rays)])


@cache
def _rays(samples: int) -> tuple[Floats, Floats]:
    """Equal angles, and the complex factors that turn each of them to zero."""
    rays_rad = np.arange(samples) * (2 * np.pi / samples)
    return rays_rad, np.exp(-1j * rays_rad)
