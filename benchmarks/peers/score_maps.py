"""What every method hands in: a score map and a time for each photo.

A score map is an 8-bit picture of the photo's size. It is 0 off the fruit, and on it from 1 to 255,
higher where a defect is more likely. The peers import this file in their own environments.
"""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import TypeVar

import cv2
import numpy as np

T = TypeVar("T")
OWN_LEVEL = 128
"""From this score on, a method as it is set up calls a pixel a defect."""
_TIMES = "seconds.json"


def score_map(scores: np.ndarray, fruit: np.ndarray) -> np.ndarray:
    """Scores on the scale of a score map, cut to its range and to the fruit."""
    return np.clip(np.floor(scores), 1, 255).astype(np.uint8) * (fruit > 0)


def write_map(folder: Path, photo: Path, scores: np.ndarray) -> None:
    """Keep the score map of a photo."""
    folder.mkdir(parents=True, exist_ok=True)
    cv2.imencode(".png", scores)[1].tofile(folder / f"{photo.name}.png")


def read_map(folder: Path, photo: Path) -> np.ndarray:
    """The inverse of `write_map`."""
    return cv2.imdecode(np.fromfile(folder / f"{photo.name}.png", np.uint8), cv2.IMREAD_GRAYSCALE)


def run_method(
    folder: Path,
    photos: Sequence[Path],
    work: Callable[[Path], T],
    to_map: Callable[[Path, T], np.ndarray],
) -> None:
    """Time `work` on each photo, after one call to warm up, and keep the maps and median times."""
    work(photos[0])
    wall, processor = [], []
    for photo in photos:
        wall_start, processor_start = time.perf_counter(), time.process_time()
        result = work(photo)
        wall.append(time.perf_counter() - wall_start)
        processor.append(time.process_time() - processor_start)
        write_map(folder, photo, to_map(photo, result))
    times = {"wall": median(wall), "processor": median(processor)}
    (folder / _TIMES).write_text(json.dumps(times))


def read_seconds(folder: Path, *, processor_time: bool) -> float:
    """The time for one photo that `run_method` measured."""
    return json.loads((folder / _TIMES).read_text())["processor" if processor_time else "wall"]
