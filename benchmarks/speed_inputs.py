"""Photos to time. They are made from real ones if POMOGRADE_DATA is set, else from rendered ones.

The real apples are those of the `val` splits. Single views are of green or yellow skin, since
`shem` declines red skin early, and half of them show defects.
"""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from pomograde import simulate
from pomograde.core.labels import Label
from pomograde.core.table import read_table
from pomograde.imaging.colour import rgb_to_lab
from pomograde.imaging.decode import read_mask, read_photo

VIEW_WH = (640, 480)
APPLE_PX = 400
VIEWS_PER_FRUIT = 6
_RED_FROM_A_STAR = 8

Source = tuple[np.ndarray, np.ndarray]
"""A picture and its fruit mask."""


class Inputs:
    """Makes each input once, in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        data = os.environ.get("POMOGRADE_DATA")
        self._data = Path(data) if data else None
        self.origin = "real photos" if data else "rendered apples"

    def views(self, count: int) -> Path:
        """A folder of 640x480 JPEGs, all different, every other one of an apple with defects."""
        folder = self.folder / f"views-{count}"
        if not folder.exists():
            for number in range(count):
                pool = self._blemished if number % 2 else self._sound
                _save_view(pool[number // 2 % len(pool)], folder / f"{number}.jpg", number)
        return folder

    def groups(self, count: int) -> Path:
        """A folder for each of `count` apples, with six cheek views."""
        folder = self.folder / f"groups-{count}"
        if not folder.exists():
            for number in range(count):
                for index, view in enumerate(self._turned[number % len(self._turned)]):
                    _save_view(view, folder / f"{number}/{index}.jpg", number * 10 + index)
        return folder

    def tray(self, name: str, size_wh: tuple[int, int]) -> Path:
        """18 apples on a blue tray, with a sensor's noise, as JPEG or HEIC by the name's ending."""
        path = self.folder / name
        if path.exists():
            return path
        width, height = size_wh
        cell = width // 6
        rgb = np.full((height, width, 3), (50, 70, 130), np.uint8)
        sources = [*self._blemished[:6], *(view for fruit in self._turned for view in fruit)]
        for number in range(18):
            apple, mask = _placed(sources[number % len(sources)], (cell, cell), 0.82 * cell)
            top, left = (height - 3 * cell) // 2 + number // 6 * cell, number % 6 * cell
            cv2.copyTo(apple, mask, rgb[top : top + cell, left : left + cell])
        image = Image.fromarray(_with_noise(rgb, np.random.default_rng(0)))
        if path.suffix == ".heic":
            from pillow_heif import from_pillow

            from_pillow(image).save(path, quality=45, enc_params={"preset": "ultrafast"})
        else:
            image.save(path, quality=95)
        return path

    @cached_property
    def _blemished(self) -> list[Source]:
        if self._data:
            wanted = {"split": "val", "skin": "green-yellow", "scene": "single"}
            return [source for _, source in _real(self._data / "lesions", wanted)]
        sources = []
        for seed, kind in enumerate((Label.ROT, Label.SCAB, Label.BRUISE, Label.ROT) * 2):
            blemish = simulate.Blemish(kind, 100 + 100 * seed, polar_deg=80)
            fruit = simulate.make_fruit(9000 + seed, colour="yellow", blemishes=[blemish])
            sources.append(_rendered(fruit, fruit.blemishes[0].azimuth_deg))
        return sources

    @cached_property
    def _sound(self) -> list[Source]:
        if not self._data:
            return [view for fruit in self._turned for view in fruit]
        return [
            (rgb, mask)
            for _, (rgb, mask) in _real(self._data / "studio", {"split": "val"})
            if np.percentile(rgb_to_lab(rgb)[mask > 0, 1], 90) < _RED_FROM_A_STAR
        ]

    @cached_property
    def _turned(self) -> list[list[Source]]:
        """Six cheek views of each of a few sound apples."""
        if not self._data:
            fruit = [simulate.make_fruit(9100 + seed, colour="green") for seed in range(2)]
            return [[_rendered(one, 60 * step) for step in range(6)] for one in fruit]
        cheeks: dict[str, list[Source]] = {}
        for name, source in _real(self._data / "studio", {"split": "val", "polar_deg": "90"}):
            cheeks.setdefault(name, []).append(source)
        return [
            [views[step * len(views) // VIEWS_PER_FRUIT] for step in range(VIEWS_PER_FRUIT)]
            for views in cheeks.values()
        ]


def _real(folder: Path, wanted: dict[str, str]) -> Iterator[tuple[str, Source]]:
    for row in read_table(folder / "index.csv", ["image", "fruit"]):
        if wanted.items() <= row.cells.items():
            image = folder / row.text("image")
            mask = read_mask(folder / "fruit" / f"{image.stem}.png")
            yield row.text("fruit"), (read_photo(image).rgb, mask)


def _rendered(fruit: simulate.Fruit, azimuth_deg: float) -> Source:
    placed = simulate.Placed(fruit, simulate.facing(90, azimuth_deg))
    scene = simulate.render([placed], simulate.Camera(focal_px=1900))
    return scene.rgb, (scene.instances > 0).astype(np.uint8)


def _placed(
    source: Source, size_wh: tuple[int, int], apple_px: float, turn_deg: float = 0
) -> Source:
    """The source with its apple in the middle at this size; its border is drawn out to fill."""
    rgb, mask = source
    moments = cv2.moments(mask, binaryImage=True)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    zoom = apple_px / (2 * np.sqrt(moments["m00"] / np.pi))
    matrix = cv2.getRotationMatrix2D(tuple(centre), turn_deg, zoom)
    matrix[:, 2] += np.array(size_wh) / 2 - centre
    return (
        cv2.warpAffine(rgb, matrix, size_wh, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpAffine(mask, matrix, size_wh, flags=cv2.INTER_NEAREST),
    )


def _with_noise(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return cv2.add(rgb, rng.integers(-3, 4, rgb.shape, np.int8), dtype=cv2.CV_8U)


def _save_view(source: Source, path: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    rgb, _ = _placed(source, VIEW_WH, APPLE_PX * rng.uniform(0.96, 1.02), rng.uniform(-8, 8))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(_with_noise(rgb, rng)).save(path, quality=90)
