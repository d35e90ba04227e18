"""The lot that ``pomograde demo`` grades: trays of rendered apples on the mat."""

from collections.abc import Iterator

import numpy as np

from pomograde.core.labels import Label
from pomograde.imaging.mat import PAPERS_MM, draw_mat
from pomograde.simulate.blemishes import Blemish
from pomograde.simulate.camera import Camera, facing
from pomograde.simulate.fruit import make_fruit
from pomograde.simulate.scene import Placed, Scene, Sheet, render

# Colour, shape grade and blemishes of each apple of each tray.
TRAYS: list[list[tuple[str, str, list[Blemish]]]] = [
    [
        ("red", "A", []),
        ("yellow", "A", [Blemish(Label.SCAB, 55, polar_deg=80, azimuth_deg=0)]),
        ("striped", "A", [Blemish(Label.ROT, 420, polar_deg=95, azimuth_deg=-20)]),
        ("green", "A", [Blemish(Label.SCAB, 16, polar_deg=100, azimuth_deg=20)]),
    ],
    [
        ("striped", "A", []),
        ("green", "B", []),
        ("yellow", "A", [Blemish(Label.RUSSET, 1500, polar_deg=90, dense=False)]),
        ("red", "A", []),
    ],
]
_TURNS = [*((90, 60 * step) for step in range(6)), (0, 0), (180, 0)]
PHOTOS = len(TRAYS) * len(_TURNS)
_PLACES_MM = [(-50, -36), (50, -36), (-50, 36), (50, 36)]


def mat_sheet() -> Sheet:
    """The A4 mat as a printer leaves it, with its middle at the table's origin."""
    ink = np.asarray(draw_mat().convert("RGB").reduce(6)) * 0.8 + 35
    width_mm, height_mm = PAPERS_MM["a4"]
    return Sheet(ink.astype(np.uint8), width_mm / ink.shape[1], (-width_mm / 2, -height_mm / 2))


def demo_photos() -> Iterator[tuple[str, Scene]]:
    """Each tray with six cheeks and both poles turned up in turn, under its file's path."""
    camera, sheet = Camera((1400, 1050), 1750, 430, tilt_deg=12), mat_sheet()
    for number, tray in enumerate(TRAYS, 1):
        fruit = [
            make_fruit(
                10 * number + i, colour=colour, diameter_mm=66 + i, shape=shape, blemishes=marks
            )
            for i, (colour, shape, marks) in enumerate(tray)
        ]
        for view, (polar_deg, azimuth_deg) in enumerate(_TURNS, 1):
            rotation = facing(polar_deg, azimuth_deg)
            placed = [Placed(one, rotation, at) for one, at in zip(fruit, _PLACES_MM, strict=True)]
            scene = render(placed, camera, background=(120, 105, 90), sheet=sheet, seed=view)
            yield f"tray-{number}/view-{view}.jpg", scene
