"""Finding the round fruit in a photo, by searching an image pyramid from coarse to fine."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Floats
from pomograde.core.photo import Photo, Window
from pomograde.core.view import Outline
from pomograde.segment.duplicates import apart_from
from pomograde.segment.exposure import level_exposure
from pomograde.segment.model_file import MODELS, ModelFile
from pomograde.segment.orientation import Orientation
from pomograde.segment.protocols import SMALLEST_FRUIT_PX
from pomograde.segment.stardist import LEAST_SCORE, RAYS, STRIDE, nms, snapped_points

_FIRST_LONG_PX, _FIRST_SHORT_PX = 128, 64
"""The least sides of the first thumbnail."""
_PYRAMID_STEP = 3
_FAINT_PX, _TRACKED_PX, _CLEAR_PX, _BEST_PX = 16, 24, 28, 44
"""Diameters in a thumbnail at which a fruit is just found, found again, surely found, and best."""
_ACCEPT, _ACCEPT_IN_SEARCH = 0.45, 0.7
_SURE = 0.99
"""Most real fruit score over this. The other finds get a close look."""
_CLOSE_LOOK_PX = 384
_FEWEST_PARTS, _PARTS_SHARE = 6, 0.3
"""A find is a cluster if so many fruit cover this share of it. Round lesions cover less."""
_LARGEST_PART = 0.28
"""Of the diameter. The network sees larger pieces in a single fruit that fills the close look."""
_FILLED_SHARE = 0.05
"""Where the fruit found cover less of the photo than this, smaller ones are searched for too."""
_MOST_SEARCHED_PX2 = 4e6
"""The area of the last thumbnail. Up to 64 MP, it still shows all fruit large enough to grade."""
_HIGHLIGHTS_PX2 = 0.02 * _FIRST_LONG_PX**2
"""In a large thumbnail 2% may be more than all the fruit, which a dark backdrop would wash out."""
_TILE_PX, _OVERLAP_PX = 768, 96


class StarDistDetector:
    """A `Detector`. It finds tomatoes and oranges too, and leaves the species to the segmenter."""

    def __init__(self, path: Path = MODELS / "detector.onnx") -> None:
        self.network = ModelFile(path, "locator")
        self.identity = self.network.sha256

    def __call__(
        self, photo: Photo, fruit_px: float | None = None, smallest_px: float = SMALLEST_FRUIT_PX
    ) -> list[Outline]:
        """A rough outline for each fruit, in reading order.

        With `fruit_px` one level is enough, and unsure finds are kept: later frames will tell.
        """
        if fruit_px:
            zoom = _zoom_for(photo, fruit_px, _TRACKED_PX)
            return reading_order([*self._predict(photo, zoom, LEAST_SCORE)])
        zoom = first_zoom = max(
            _FIRST_LONG_PX / max(photo.size_wh),
            _FIRST_SHORT_PX / max(min(photo.size_wh), _FIRST_SHORT_PX),
        )
        largest_zoom = (_MOST_SEARCHED_PX2 / np.prod(photo.size_wh)) ** 0.5
        last_zoom = min(_FAINT_PX / smallest_px, photo.scale, largest_zoom)
        found = self._search(photo, zoom, _ACCEPT)
        filled_px2 = _FILLED_SHARE * np.prod(photo.size_wh)
        while sum(one.area_px2 for one in found) < filled_px2 and 1.5 * zoom < last_zoom:
            # A find that was large at the level before is only a part of something.
            escaped_px, zoom = _CLEAR_PX / zoom, min(_PYRAMID_STEP * zoom, last_zoom)
            finer = self._search(photo, zoom, _ACCEPT_IN_SEARCH)
            found += apart_from(found, [one for one in finer if one.diameter_px < escaped_px])
            if found:
                break
        if not found:
            return reading_order([*self._predict(photo, first_zoom, LEAST_SCORE)])
        # Where some fruit were small for their level, it may have missed others like them.
        small_px = sorted(one.diameter_px for one in found)[len(found) // 4]
        if small_px * zoom < _CLEAR_PX:
            zoom = _zoom_for(photo, small_px, _BEST_PX)
            large = [one for one in found if one.diameter_px > 2.5 * small_px]
            found = large + apart_from(large, [*self._predict(photo, zoom, _ACCEPT)])
        return reading_order([one for one in found if one.diameter_px * last_zoom >= _FAINT_PX])

    def _search(self, photo: Photo, zoom: float, least_score: float) -> list[Outline]:
        """The fruit at one level. A crate of fruit too small for it can look like one fruit."""
        found = []
        for outline, score in self._predict(photo, zoom, least_score).items():
            found += [outline] if score >= _SURE else self._parts(photo, outline) or [outline]
        return found

    def _parts(self, photo: Photo, whole: Outline) -> list[Outline]:
        """The smaller fruit that a close look shows `whole` to be made of; none if it is not."""
        window = Window.around(whole.points_xy)
        size = min(round(window.side_px * photo.scale), _CLOSE_LOOK_PX)
        if size < _FEWEST_PARTS * _FAINT_PX:
            return []
        near = self._predict(Photo.from_array(photo.crop(window, size)), 1, _ACCEPT_IN_SEARCH)
        parts = [Outline(window.to_photo(one.points_xy, size)) for one in near]
        beside = apart_from([whole], parts)
        largest_px = _LARGEST_PART * whole.diameter_px
        parts = [one for one in parts if one not in beside and one.diameter_px < largest_px]
        filled = sum(one.area_px2 for one in parts) > _PARTS_SHARE * whole.area_px2
        return parts if filled and len(parts) >= _FEWEST_PARTS else []

    def _predict(self, photo: Photo, zoom: float, least_score: float) -> dict[Outline, float]:
        """The fruit, with their scores, in a thumbnail that is `zoom` times the photo's size."""
        size_wh = np.array(photo.size_wh)
        small_wh = np.maximum(np.rint(size_wh * zoom).astype(int), 1)
        small = _shrink(photo.rgb, *small_wh)
        orientation = Orientation.of(small)
        small = level_exposure(orientation.apply(small), most_px=_HIGHLIGHTS_PX2)
        height, width = small.shape[:2]
        padded = cv2.copyMakeBorder(small, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        cells, mask = self._in_tiles(padded)
        polygons = [one for one in nms(cells) if one.score >= least_score]
        # With neighbours, a ray that is free to follow the mask may run on into one of them.
        reach = 0.2 if len(polygons) == 1 else 0.08
        mirrored = orientation.flip_x ^ orientation.flip_y ^ orientation.swap
        scores = {}
        for polygon in polygons:
            offsets = snapped_points(polygon, mask, reach) - [(width - 1) / 2, (height - 1) / 2]
            points_xy = orientation.undo_vectors(offsets) * (size_wh / small_wh) + (size_wh - 1) / 2
            scores[Outline(points_xy[::-1].copy() if mirrored else points_xy)] = polygon.score
        return scores

    def _in_tiles(self, rgb: Bytes) -> tuple[Floats, Floats]:
        """The cells and the mask of a picture of any size. Tiles keep the memory small."""
        height, width = rgb.shape[:2]
        cells = np.empty((3 + RAYS, height // STRIDE, width // STRIDE), np.float32)
        mask = np.empty((1, height // 2, width // 2), np.float32)
        for y, x in product(range(0, height, _TILE_PX), range(0, width, _TILE_PX)):
            top, left, reach = (
                max(y - _OVERLAP_PX, 0),
                max(x - _OVERLAP_PX, 0),
                _TILE_PX + _OVERLAP_PX,
            )
            outputs = self.network(rgb[top : y + reach, left : x + reach])
            for whole, part, step in (
                (cells, outputs["cells"], STRIDE),
                (mask, outputs["mask"], 2),
            ):
                # The right and the lower overlap are written over by the next tiles.
                part = part[:, (y - top) // step :, (x - left) // step :]
                whole[:, y // step :, x // step :][:, : part.shape[1], : part.shape[2]] = part
        return cells, mask[0]


def _zoom_for(photo: Photo, fruit_px: float, wanted_px: float) -> float:
    """The zoom at which such a fruit is at least `wanted_px`, without enlarging a large photo.

    The network pads both sides to a multiple of 32, so the picture grows until one is full.
    """
    size_wh = np.array(photo.size_wh)
    zoom = (32 * np.ceil(size_wh * wanted_px / fruit_px / 32) / size_wh).min()
    return float(min(zoom, max(photo.scale, _TILE_PX / size_wh.max())))


def _shrink(rgb: Bytes, width: int, height: int) -> Bytes:
    # Four samples for each pixel hide the aliasing, at a fraction of the cost of a true average.
    double = cv2.resize(rgb, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)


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
