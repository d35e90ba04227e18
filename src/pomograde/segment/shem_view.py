"""The method of Moradi et al. (2012), with the additions that grading needs.

It works on a smoothed crop, with the snake that is set up for fruit. `Additions` holds the fitted
numbers; the others were set. The additions, with their reasons:

1. The fast skin network masks the stalk and calyx, which are as brown as rot.
2. The outer 7% of the radius is not fitted, and no defect starts there. It reflects the background.
3. The local darkness (black top-hat of L*) is added to a*. Black scab has the a* of yellow skin.
4. That sum is brought to a standard exposure, because less light makes all differences smaller.
5. A region and its core must be well above the sound class. A mixture splits a sound apple too.
6. Holes in a region are filled, because mould and glare are pale.
7. A region's threshold is raised until its border is steep, because blush and shade fade out. One
   that stays soft is not drawn, but can give ``review``.
8. The view is flagged if the sound class is not green or yellow, or if much skin is red. One class
   alone may be all rot, and a* cannot tell rot from red skin.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import atan2, degrees

import cv2
import numpy as np

from pomograde.core.apple import LIKELY
from pomograde.core.arrays import Bytes, Floats, Mask
from pomograde.core.labels import Label
from pomograde.core.photo import Photo, Window
from pomograde.core.view import Flag, Mark, Outline, View
from pomograde.imaging.colour import rgb_to_lab
from pomograde.segment.shem import shem
from pomograde.segment.skin import NetworkSegmenter
from pomograde.segment.snake import refine_outline

SIZE = 128
"""The crop's side. A pixel is about 0.7 mm on an apple of 75 mm."""

_RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
_BORDER = np.ones((5, 5), np.uint8)
_RAISES = np.arange(0, 25, 4)
_POSSIBLE = 0.45
"""The confidence of a mark that is not drawn, but sends the fruit to review if it matters."""
_SPOT_PX = 31
_SMOOTHING_PX = 0.7
_STANDARD_L = 70
_MIN_JUDGED_PX = 400
_MIN_CORE_PX, _MIN_SOFT_CORE_PX = 3, 30
_GREEN_HUE_DEG, _YELLOW_HUE_DEG, _YELLOW_L = (90, 160), 72, 65
_RED_HUE_DEG, _MIN_CHROMA = 40, 12
_MAX_RED_SHARE = 0.3
_GLARE_RGB = ((240, 240, 235), (255, 255, 255))


@dataclass(frozen=True, slots=True)
class Additions:
    """The fitted numbers. `python -m benchmarks.shem_additions DATA --choose` gives them."""

    darkness_weight: float = 0.75
    """Units of a* for each unit of L* by which a spot is darker than its surroundings."""
    edge_contrast: float = 9
    """Every pixel of a defect is this far above the mean of the sound class."""
    core_contrast: float = 24
    """And some are this far above it."""
    edge_steepness: float = 3
    """The least median gradient along a defect's border, in units of a* for each pixel."""


@dataclass(frozen=True, slots=True, eq=False)
class ShemCrop:
    """The crop of one fruit, ready for SHEM."""

    outline: Outline
    window: Window
    rgb: Bytes
    lab: Floats
    body: Mask
    cavity: Mask
    judged: Mask
    """The body without its rim and its cavities."""

    @property
    def lit(self) -> float:
        """The L* of skin that is in the light."""
        return float(np.quantile(self.lab[self.judged, 0], 0.75))


class ShemSegmenter:
    """The method as a `Segmenter`. It takes every outline for an apple."""

    def __init__(self) -> None:
        self._network = NetworkSegmenter("fast")
        self.identity = self._network.identity

    def __call__(self, photo: Photo, start: Outline) -> View:
        """Outline the fruit near `start`, and label its skin."""
        return label_skin(photo, self.crop(photo, start), Additions())

    def crop(self, photo: Photo, start: Outline) -> ShemCrop:
        """Run the snake, and mask the stalk, the calyx and the rim (additions 1 and 2)."""
        outline = refine_outline(photo, start)
        window = Window.around(outline.points_xy)
        rgb, body = photo.crop(window, SIZE), window.fill(outline.points_xy, SIZE)
        cavity = np.zeros_like(body)
        if found := self._network.predict(photo, outline):
            on_its_crop = found.window.to_crop(window.to_photo(np.eye(3, 2), SIZE), len(found.rgb))
            warp = cv2.getAffineTransform(*np.array([on_its_crop, np.eye(3, 2)], np.float32))
            likely = cv2.warpAffine(found.cavity, warp, (SIZE, SIZE)) > 0.5
            cavity = cv2.dilate(likely.view(np.uint8), np.ones((3, 3), np.uint8)) & body
        lab = cv2.GaussianBlur(rgb_to_lab(rgb), (0, 0), _SMOOTHING_PX)
        judged = cv2.erode(body, _RIM) > cavity
        return ShemCrop(outline, window, rgb, lab, body > 0, cavity > 0, judged)


def label_skin(photo: Photo, skin: ShemCrop, additions: Additions) -> View:
    """The view with its defects. Skin that is not green or yellow gets `Flag.SKIN_COLOUR`."""
    labels = skin.body.astype(np.uint8)
    marks: tuple[Mark, ...] = ()
    suitable = False
    if np.count_nonzero(skin.judged) >= _MIN_JUDGED_PX:
        contrast, threshold = _two_classes(skin, additions.darkness_weight)
        sound_lab = np.median(skin.lab[skin.judged & (contrast <= threshold)], axis=0)
        green, red = _is_green_or_yellow(sound_lab), _is_red(skin)
        suitable = green and not red
        if green or not red:
            marks = tuple(_marks(skin, contrast, threshold, additions))
    labels[skin.judged & (cv2.inRange(skin.rgb, *_GLARE_RGB) > 0)] = Label.COVERED
    labels[skin.cavity] = Label.CAVITY
    for mark in marks:
        if mark.confidence >= LIKELY:
            labels[mark.pixels_yx] = mark.kind
    flags = frozenset(() if suitable else {Flag.SKIN_COLOUR})
    return View(
        photo.name, photo.size_wh, skin.outline, skin.window, skin.rgb, labels, marks, flags=flags
    )


def _two_classes(skin: ShemCrop, darkness_weight: float) -> tuple[Floats, float]:
    """Each pixel's distance above the sound class, and the distance at which the other begins.

    The feature is a*, plus the black top-hat of L* (addition 3), at a standard exposure (4).
    """
    lightness, a_star, lit = skin.lab[..., 0], skin.lab[..., 1], skin.lit
    # Highlights are cut off, or the skin between two of them would count as a dark spot.
    matt = np.pad(np.minimum(lightness, lit) * skin.body, _SPOT_PX)
    spots = cv2.morphologyEx(matt, cv2.MORPH_BLACKHAT, np.ones((_SPOT_PX, _SPOT_PX), np.uint8))
    darkness = spots[_SPOT_PX:-_SPOT_PX, _SPOT_PX:-_SPOT_PX]
    # Less light scales L* + 16, a* and b* by one and the same factor.
    feature = (a_star + darkness_weight * darkness) * (_STANDARD_L + 16) / (lit + 16)
    mixture = shem(feature[skin.judged], classes=2, tolerance=1e-4)
    sound = int(np.argmin(mixture.means))
    above = np.arange(1.0, 256)
    is_other = mixture.classify(mixture.means[sound] + above) != sound
    return feature - mixture.means[sound], float(above[is_other.argmax() if is_other.any() else -1])


def _marks(skin: ShemCrop, contrast: Floats, threshold: float, additions: Additions) -> list[Mark]:
    """The regions of the second class that are defects, or may be (additions 5 to 7)."""
    # Glare on green skin has a high a* too, but no defect is lighter than lit skin all over.
    core = (contrast > additions.core_contrast) & (skin.lab[..., 0] <= skin.lit)
    # Beside a light background, the shade at the rim looks like a dark spot.
    core &= cv2.erode(skin.judged.view(np.uint8), _BORDER) > 0
    steepness = np.hypot(*np.gradient(contrast))
    lowest = max(threshold, additions.edge_contrast)
    taken, marks, soft = np.zeros_like(core), [], []
    for level in lowest + _RAISES:
        for region in _regions(skin, (contrast > level) & ~taken, core):
            region &= ~taken
            border = region & skin.judged & (cv2.erode(region.view(np.uint8), _BORDER) == 0)
            if border.any() and np.median(steepness[border]) < additions.edge_steepness:
                if level == lowest and np.count_nonzero(region & core) >= _MIN_SOFT_CORE_PX:
                    soft.append(region)
            elif region.any():
                marks.append(_mark(region, 1.0))
                taken |= region
    return marks + [_mark(region, _POSSIBLE) for region in soft if not (region & taken).any()]


def _regions(skin: ShemCrop, above: Mask, core: Mask) -> Iterator[Mask]:
    """The connected parts of `above` that hold a core, filled, and continued into the rim."""
    inner = (above & skin.judged).view(np.uint8)
    rim = above & skin.body & ~skin.judged & ~skin.cavity
    count, parts = cv2.connectedComponents(inner)
    for number in np.flatnonzero(np.bincount(parts[core], minlength=count)[1:] >= _MIN_CORE_PX):
        part = (parts == number + 1).view(np.uint8)
        contours, _ = cv2.findContours(part, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        filled = cv2.drawContours(part.copy(), contours, -1, (1,), cv2.FILLED)
        # A hole that is larger than its region is sound skin with a shaded rim round it.
        part = filled if cv2.countNonZero(filled) < 2 * cv2.countNonZero(part) else part
        yield (part > 0) | (rim & (cv2.dilate(part, _RIM) > 0))


def _mark(region: Mask, confidence: float) -> Mark:
    rows, columns = np.nonzero(region)
    return Mark(Label.OTHER_BLEMISH, (rows, columns), confidence)


def _is_red(skin: ShemCrop) -> bool:
    """Whether so much is redder than any rot that a* says nothing of defects (addition 8)."""
    _, a_star, b_star = skin.lab[skin.judged].T
    red = (np.degrees(np.arctan2(b_star, a_star)) < _RED_HUE_DEG) & (a_star > _MIN_CHROMA)
    return bool(red.mean() > _MAX_RED_SHARE)


def _is_green_or_yellow(lab: Floats) -> bool:
    """Whether sound skin can have this colour (addition 8). Dark yellow is brown."""
    lightness, a_star, b_star = lab
    lowest_deg = _YELLOW_HUE_DEG if lightness >= _YELLOW_L else _GREEN_HUE_DEG[0]
    hue_deg = degrees(atan2(b_star, a_star))
    return bool(
        lowest_deg <= hue_deg <= _GREEN_HUE_DEG[1] and np.hypot(a_star, b_star) >= _MIN_CHROMA
    )
