"""The methods that run in our own environment: our two models, and the lean pipeline."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import lean_pipeline
from benchmarks.peers.score_maps import OWN_LEVEL, run_method
from pomograde.core.apple import LIKELY
from pomograde.core.errors import PhotoError
from pomograde.core.labels import Label
from pomograde.core.view import View
from pomograde.grader import Grader, Settings
from pomograde.imaging.decode import read_photo
from pomograde.reports.masks import label_mask

_LEVELS = 200
"""Of the score map, for confidences from 0 to 1."""
_LEAN_START_RADIUS_PX = 380
"""Just outside the largest apple of the light box."""


def run_model(model: str, folder: Path, photos: Sequence[Path]) -> None:
    """Time a model from file to verdict."""
    grader = Grader(Settings(model=model))

    def grade(path: Path) -> list[View]:
        try:
            return [view for fruit in grader.grade(read_photo(path)) for view in fruit.views]
        except PhotoError:  # Its defects count as missed.
            return []

    run_method(folder, photos, grade, confidence_map)


def confidence_map(photo: Path, views: Sequence[View]) -> np.ndarray:
    """A score map in which each mark has its confidence."""
    if not views:
        return np.zeros(read_photo(photo).size_wh[::-1], np.uint8)
    painted = []
    for view in views:
        labels = np.minimum(view.labels, Label.CAVITY.value)
        labels[view.labels > Label.CAVITY] = Label.SOUND
        for mark in view.marks:
            labels[mark.pixels_yx] = OWN_LEVEL + np.floor(_LEVELS * (mark.confidence - LIKELY))
        painted.append(replace(view, labels=labels))
    scores = label_mask(painted)
    scores[scores == Label.CAVITY] = 1
    return scores


def run_lean_pipeline(folder: Path, photos: Sequence[Path]) -> None:
    """Time the lean pipeline. It has no threshold to move."""

    def to_map(photo: Path, masks: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        fruit, redder = masks
        scores = fruit.astype(np.uint8)
        scores[fruit] = np.where(redder, OWN_LEVEL, 1)
        return cv2.resize(scores, read_photo(photo).size_wh, interpolation=cv2.INTER_NEAREST)

    segment = partial(lean_pipeline.segment, start_radius_px=_LEAN_START_RADIUS_PX)
    with warnings.catch_warnings(action="ignore"):  # A fit may not converge.
        run_method(folder, photos, segment, to_map)
