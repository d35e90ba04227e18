"""Measure the marks of one view on the fruit's surface."""

from dataclasses import dataclass
from math import acos

import cv2
import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.labels import DEFECTS, Label
from pomograde.core.view import Mark, View
from pomograde.measure.relief import Relief

_MOST_POINTS = 160
_SLENDER = 4.5
"""Length squared over area from which a mark is elongated: an ellipse of 3.5 to 1."""
_RUSSET = DEFECTS.index(Label.RUSSET)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Sighting:
    """One mark on the sphere of its patch. Lengths are in diameters of the fruit."""

    mark: Mark
    place: int
    """The view's position among the members of its patch."""
    directions: Floats
    """(n, 3) even samples of the mark's pixels."""
    areas: Floats
    """(n,) the skin that each sample stands for."""
    area: float
    centre: Floats
    reach_rad: float
    """From the centre to the furthest sample."""
    facing: float
    """The mean cosine of the skin's slant."""
    whole: bool
    """Whether it keeps clear of the rim, beyond which it might go on."""
    length: float
    elongated: bool
    russet_cover: float | None
    """For what may be russet, the share of the mark that is not skin showing through."""


def sight_marks(relief: Relief, place: int, diameter_px: float) -> list[Sighting]:
    """Measure the marks of a view, given the fruit's diameter in the pixels of its photo."""
    globe, view = relief.globe, relief.globe.view
    if not view.marks:
        return []
    pixel = view.window.side_px / len(view.labels) / diameter_px
    samples = [_thinned(np.array(mark.pixels_yx[::-1], np.float32).T) for mark in view.marks]
    points_xy = np.concatenate(samples)
    local = globe.to_directions(points_xy)
    areas = relief.skin_per_pixel(points_xy, local) * pixel**2
    directions, facing = local @ relief.rotation, globe.facing(local[:, 2])
    sightings, start = [], 0
    for mark, sample in zip(view.marks, samples, strict=True):
        part, start = slice(start, start + len(sample)), start + len(sample)
        skin = areas[part] * (len(mark.pixels_yx[0]) / len(sample))
        radius = globe.radius_px * pixel
        sightings.append(_sighting(view, mark, place, directions[part], skin, facing[part], radius))
    return sightings


def _thinned(rows: Floats) -> Floats:
    step = len(rows) // _MOST_POINTS + 1
    return rows[step // 2 :: step]


def _sighting(
    view: View,
    mark: Mark,
    place: int,
    directions: Floats,
    areas: Floats,
    facing: Floats,
    radius: float,
) -> Sighting:
    area = float(areas.sum())
    centre = areas @ directions
    centre /= np.sqrt(centre @ centre)
    nearness = directions @ centre
    furthest = int(nearness.argmin())
    length = _span_rad(directions, furthest) * radius
    may_be_russet = mark.kind == Label.RUSSET or (
        mark.kind_probabilities is not None and mark.kind_probabilities[_RUSSET] > 0.2
    )
    return Sighting(
        mark=mark,
        place=place,
        directions=directions,
        areas=areas,
        area=area,
        centre=centre,
        reach_rad=acos(min(float(nearness[furthest]), 1)),
        facing=max(float(facing @ areas) / area, 0),
        whole=bool(facing.min() > 0.15),
        length=length,
        elongated=length**2 >= _SLENDER * area,
        russet_cover=_russet_cover(view, mark) if may_be_russet else None,
    )


def _span_rad(directions: Floats, end: int) -> float:
    """The angle from one end of a mark to the other, by way of its middle to follow a bend."""
    first = directions[end]
    last = directions[(directions @ first).argmin()]
    off_middle = np.abs(directions @ (last - first))
    middle = (off_middle <= max(0.2 * off_middle[end], off_middle.min())) @ directions
    middle /= np.sqrt(middle @ middle)
    return acos(min(float(first @ middle), 1)) + acos(min(float(middle @ last), 1))


def _russet_cover(view: View, mark: Mark) -> float:
    """The share of a patch that is russet, whether its mask traces the net or spans the meshes."""
    size = len(view.labels)
    mask = np.zeros((size, size), np.uint8)
    mask[mark.pixels_yx] = 1
    mesh = np.ones((size // 24 | 1,) * 2, np.uint8)
    grown = cv2.dilate(mask, mesh)
    filled = len(mark.pixels_yx[0]) / cv2.countNonZero(cv2.erode(grown, mesh))
    around = view.rgb[(grown > 0) & (view.labels == Label.SOUND.value)]
    # A mask is often a little too generous, so its edge is no evidence of skin showing through.
    inside = view.rgb[cv2.erode(mask, np.ones((3, 3), np.uint8), iterations=size // 96) > 0]
    if len(around) < 8 or len(inside) < 8:
        return filled
    # Logarithms less most of their mean: colour counts in full, and shading little.
    tones = [np.log(_thinned(rgb) + 12.0) for rgb in (around, inside)]
    skin, patch = (tone - 0.7 * tone.mean(axis=1, keepdims=True) for tone in tones)
    patch -= np.median(skin, axis=0)
    unlike = np.sort(patch @ patch.mean(axis=0))
    return filled * float((unlike >= unlike[len(unlike) * 9 // 10] / 2).mean())
