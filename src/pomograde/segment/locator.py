"""Finding every apple in a photo.

Each cell of a grid over the photo says whether it lies near the middle of an apple, where that
apple's centre is, and how far its edge is in each of `RAYS` directions. Cells that point at the
same centre are averaged, so touching fruit need no splitting afterwards.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Floats
from pomograde.core.photo import Photo
from pomograde.core.view import Outline
from pomograde.segment.exposure import level_exposure
from pomograde.segment.runtime import MODELS, Network

RAYS = 32
STRIDE = 8
UNIT_PX = 16.0
"""The network gives the logarithm of each ray's length in this unit."""
_ANGLES = np.linspace(0, 2 * np.pi, RAYS, endpoint=False)
RAY_XY = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])

_FIRST_SIDE_PX = 128
_SEARCH_SIDE_PX = 384
_MAX_SIDE_PX = 768
_SMALL_RADIUS_PX = 17
_GOOD_RADIUS_PX = 24
_VOTE = 0.3
_ACCEPT = 0.5


@dataclass(frozen=True, slots=True)
class _Found:
    centre_xy: Floats
    radii: Floats
    score: float


class Locator:
    """Gives a rough outline for each apple of a photo, in reading order."""

    def __init__(self, path: Path = MODELS / "locator.onnx") -> None:
        self.network = Network(path, "locator")

    def __call__(self, photo: Photo) -> list[Outline]:
        """Look at a thumbnail first, and closer only where the fruit are small or unclear."""
        side = _FIRST_SIDE_PX
        found = self._look(photo, side)
        if not found:
            side = _SEARCH_SIDE_PX
            found = self._look(photo, side)
        if found:
            radius = np.median([f.radii.mean() for f in found]) * side / max(photo.size_wh)
            if radius < _SMALL_RADIUS_PX:
                closer = min(32 * int(np.ceil(side * _GOOD_RADIUS_PX / radius / 32)), _MAX_SIDE_PX)
                found = self._look(photo, closer)
        return reading_order(
            [Outline(f.centre_xy + f.radii[:, None] * RAY_XY) for f in found if f.score >= _ACCEPT]
        )

    def _look(self, photo: Photo, side: int) -> list[_Found]:
        zoom = side / max(photo.size_wh)
        width, height = (max(round(length * zoom), 1) for length in photo.size_wh)
        small = level_exposure(_shrink(photo.rgb, width, height))
        padded = cv2.copyMakeBorder(small, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        [cells] = self.network(padded)
        zoom_xy = np.array([width, height]) / photo.size_wh
        return [
            _Found((f.centre_xy + 0.5) / zoom_xy - 0.5, f.radii / zoom, f.score)
            for f in _gather(cells)
        ]


def _shrink(rgb: Bytes, width: int, height: int) -> Bytes:
    # Four samples for each pixel hide the aliasing, at a fraction of the cost of a true average.
    double = cv2.resize(rgb, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)


def _gather(cells: Floats) -> list[_Found]:
    """Group the votes of the (3 + RAYS, rows, columns) cells into fruit, the surest first."""
    rows, columns = np.nonzero(cells[0] > np.log(_VOTE / (1 - _VOTE)))
    votes = cells[:, rows, columns].T
    scores = 1 / (1 + np.exp(-votes[:, 0]))
    radii = UNIT_PX * np.exp(votes[:, 3:])
    sizes = radii.mean(axis=1)
    centres = (np.column_stack([columns, rows]) + 0.5) * STRIDE - 0.5
    centres += votes[:, 1:3] * sizes[:, None]
    free = np.ones(len(scores), bool)
    found = []
    while free.any():
        best = int(np.argmax(scores * free))
        distances = np.hypot(*(centres - centres[best]).T)
        weights = (free & (distances < 0.3 * sizes[best])) * scores**4
        weights /= weights.sum()
        found.append(_Found(weights @ centres, weights @ radii, float(scores[best])))
        free &= distances > 0.8 * sizes[best]
    return found


def reading_order(outlines: list[Outline]) -> list[Outline]:
    """Rows from top to bottom, each from left to right.

    A row is grown from neighbour to neighbour, so it stays whole in a photo taken at a slant.
    """
    if len(outlines) < 2:
        return outlines
    centres = np.array([outline.points_xy.mean(axis=0) for outline in outlines])
    reach = 0.5 * np.median([outline.diameter_px for outline in outlines])
    rows: list[list[int]] = []
    for index in np.argsort(centres[:, 0], kind="stable"):
        gaps = [abs(centres[index, 1] - centres[row[-1], 1]) for row in rows]
        if gaps and min(gaps) < reach:
            rows[int(np.argmin(gaps))].append(index)
        else:
            rows.append([index])
    rows.sort(key=lambda row: centres[row, 1].mean())
    return [outlines[index] for row in rows for index in row]
