"""A PlantCV workflow, built as its "Approaches to Image Analysis" says. This runs in its own
environment.

It thresholds a colour channel for the fruit and another for the defects, removes noise, and
analyses size and colour. Stalk and calyx are the darkest parts, and what lies near them is left
out.

``try OUT PHOTO...`` writes score maps for each of `RULES`, into a folder of the rule's name.
``run RULES.json OUT`` runs the workflow on each photo in that file, with its rule and level.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from plantcv import plantcv as pcv

from benchmarks.peers.light_box import BACKGROUND_VALUE, ENDS_PX, ENDS_VALUE, RIM_PX
from benchmarks.peers.score_maps import OWN_LEVEL, run_method, score_map, write_map

_LEAST_FRUIT_PX2 = 60_000
_BLUR_PX = (9, 9)
_WINDOW_PX = 101
_SPECK_PX = 7


class ThresholdRule(NamedTuple):
    """How the defects are told from the skin."""

    channel: str
    """Of L*a*b*, or ``h`` or ``s`` of HSV."""
    object_type: str
    """Whether a defect is ``light`` or ``dark`` in that channel."""
    local: bool
    """Whether the threshold follows the mean round each pixel."""

    @property
    def sign(self) -> int:
        """1 if a defect has the higher values, else -1."""
        return 1 if self.object_type == "light" else -1


RULES = {
    f"{channel}-{object_type}-{'mean' if local else 'binary'}": ThresholdRule(
        channel, object_type, local
    )
    for channel, object_type in [("a", "light"), *((channel, "dark") for channel in "labhs")]
    for local in (False, True)
}


def _masks(bgr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fruit, and its skin without the shaded rim and the two ends."""
    value = pcv.rgb2gray_hsv(bgr, "v")
    fruit = pcv.threshold.binary(value, BACKGROUND_VALUE, "light")
    fruit = pcv.fill_holes(pcv.fill(fruit, _LEAST_FRUIT_PX2))
    inner = pcv.erode(fruit, RIM_PX, 1)
    dark = pcv.threshold.binary(value, ENDS_VALUE, "dark")
    ends = pcv.dilate(pcv.logical_and(dark, inner), ENDS_PX, 1)
    return fruit, pcv.logical_and(inner, pcv.invert(ends))


def _channel(bgr: np.ndarray, rule: ThresholdRule) -> np.ndarray:
    to_gray = pcv.rgb2gray_lab if rule.channel in "lab" else pcv.rgb2gray_hsv
    return pcv.gaussian_blur(to_gray(bgr, rule.channel), _BLUR_PX)


def _defects(gray: np.ndarray, skin: np.ndarray, rule: ThresholdRule, level: int) -> np.ndarray:
    """The pixels whose `_scores` reach `level`, found with PlantCV's own functions."""
    # PlantCV calls a pixel light if it is over the threshold, and dark if it is not.
    threshold = rule.sign * (level - OWN_LEVEL) - (rule.sign > 0)
    if rule.local:
        mask = pcv.threshold.mean(gray, _WINDOW_PX, -threshold, rule.object_type)
    else:
        mask = pcv.threshold.binary(gray, OWN_LEVEL + threshold, rule.object_type)
    return pcv.logical_and(pcv.dilate(pcv.erode(mask, _SPECK_PX, 1), _SPECK_PX, 1), skin)


def _scores(gray: np.ndarray, rule: ThresholdRule) -> np.ndarray:
    """The result of every threshold at once, for the curve."""
    window, speck = (_WINDOW_PX, _WINDOW_PX), np.ones((_SPECK_PX, _SPECK_PX), np.uint8)
    base = cv2.blur(gray, window, borderType=cv2.BORDER_REPLICATE) if rule.local else OWN_LEVEL
    scores = OWN_LEVEL + rule.sign * (gray.astype(np.int16) - base)
    return cv2.morphologyEx(scores, cv2.MORPH_OPEN, speck)


def try_rules(out: Path, photos: list[Path]) -> None:
    """Write the score maps from which the rule and its level are chosen."""
    for photo in photos:
        bgr, *_ = pcv.readimage(str(photo))
        fruit, skin = _masks(bgr)
        for name, rule in RULES.items():
            scores = _scores(_channel(bgr, rule), rule) * (skin > 0)
            write_map(out / name, photo, score_map(scores, fruit))


def run(chosen: dict[Path, tuple[ThresholdRule, int]], out: Path) -> None:
    """Time each photo from its file to its measurements."""

    def work(photo: Path) -> tuple[np.ndarray, ...]:
        rule, level = chosen[photo]
        pcv.outputs.clear()
        bgr, *_ = pcv.readimage(str(photo))
        (fruit, skin), gray = _masks(bgr), _channel(bgr, rule)
        defects = _defects(gray, skin, rule, level)
        pcv.analyze.size(bgr, fruit, label="fruit")
        pcv.analyze.color(bgr, fruit, colorspaces="lab", label="fruit")
        return fruit, skin, gray, defects

    def to_map(photo: Path, result: tuple[np.ndarray, ...]) -> np.ndarray:
        (rule, level), (fruit, skin, gray, defects) = chosen[photo], result
        scores = score_map((_scores(gray, rule) + (OWN_LEVEL - level)) * (skin > 0), fruit)
        assert np.array_equal(scores >= OWN_LEVEL, defects > 0), "the map is not PlantCV's result"
        return scores

    run_method(out, list(chosen), work, to_map)


if __name__ == "__main__":
    action, *paths = sys.argv[1], *map(Path, sys.argv[2:])
    if action == "try":
        try_rules(paths[0], paths[1:])
    else:
        listed = json.loads(paths[0].read_text()).items()
        run({Path(photo): (RULES[name], level) for photo, (name, level) in listed}, paths[1])
