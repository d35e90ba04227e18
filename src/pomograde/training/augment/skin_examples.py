"""Training examples for the skin models: a fruit, changed in every way that must not count."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Floats, Ints, Mask
from pomograde.segment.skin import MARGIN, skin_input
from pomograde.training.augment import blemishes, lookalikes
from pomograde.training.augment.backdrops import backdrop, lay_fingers, lay_round, real_backdrop
from pomograde.training.augment.camera import photograph
from pomograde.training.augment.canvas import CANVAS_PX, MM, Skin
from pomograde.training.augment.copy_paste import lay_graft
from pomograde.training.augment.detector_examples import paste
from pomograde.training.augment.library import Library
from pomograde.training.augment.noise import Rng, blend, times
from pomograde.training.augment.recolour import recolour
from pomograde.training.data.labelled import (
    ANY_DEFECT,
    BACKGROUND,
    COVERED,
    MAGENTA_SOURCE,
    SOUND,
    Cutout,
    surely_defect,
)

_FRUIT_PX = CANVAS_PX / (1 + 2 * MARGIN)
_SMALL_SHARES = (0.0003, 0.01)
"""Of the crop: spots of about 1.5 to 10 mm."""
_LEAST_CONTRAST = 0.075
_DRAWN = [
    (blemishes.rot, 0.03),
    (blemishes.early_rot, 0.05),
    (blemishes.scab, 0.04),
    (blemishes.bruise, 0.33),
    (blemishes.russet, 0.15),
    (blemishes.broken_skin, 0.08),
    (blemishes.small_marks, 0.29),
    (blemishes.scald, 0.03),
]
_IN_SKIN = [
    (lookalikes.blush, 0.15),
    (lookalikes.leaf_shade, 0.04),
    (lookalikes.lenticels, 0.2),
    (lookalikes.specks, 0.25),
    (lookalikes.flecks, 0.12),
    (lookalikes.cavity_russet, 0.25),
    (blemishes.russet_rays, 0.18),
]
_ON_TOP = [
    (lookalikes.sticker, 0.03),
    (lookalikes.pen_mark, 0.06),
    (lookalikes.drops, 0.03),
    (lookalikes.rim_light, 0.12),
    (lookalikes.stalk, 0.2),
    (lookalikes.glare, 0.15),
]


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    """A crop as a skin model takes it, and what the model should answer."""

    rgb: Bytes
    allowed: Ints
    """Label sets, at half the size of `rgb`."""
    boxes: Bytes
    axis_xyz: Floats
    is_apple: bool | None
    cameras: frozenset[str]
    """Those whose fruit or lesions it shows."""

    @property
    def targets(self) -> Sequence[Floats]:
        """The targets, in the order in which `skin_loss` takes them."""
        axis, is_apple = self.axis_xyz.astype(np.float32), np.array(self.is_apple, np.float32)
        return self.allowed.astype(np.int16), self.boxes, axis, is_apple


def skin_example(library: Library, side_px: int, rng: Rng) -> Example:
    """A random example whose picture is `side_px` square."""
    if rng.random() < 0.04:
        return _no_fruit(library, side_px, rng)
    fruit = library.fruit.draw(rng)
    turn, to_crop = _placement(rng, fruit)
    picture = _warp(fruit.rgb, to_crop, cv2.INTER_CUBIC).astype(np.float32)
    body = _warp(fruit.body, to_crop, cv2.INTER_LINEAR).astype(np.float32) / 255
    allowed = _warp(fruit.allowed, to_crop, cv2.INTER_NEAREST, BACKGROUND)
    boxes = _warp(fruit.boxes, to_crop, cv2.INTER_NEAREST)
    axis = np.append(turn @ fruit.axis_xyz[:2], fruit.axis_xyz[2])
    cameras = {fruit.camera}
    if fruit.source == "line-fuji":
        picture *= rng.uniform(1, 1.9)
    if fruit.source == MAGENTA_SOURCE:
        if rng.random() < 0.5:  # without the cast, it shows the same lesions on ordinary skin
            picture *= np.array([1, rng.uniform(1, 1.15), rng.uniform(0.35, 0.7)], np.float32)
    elif fruit.is_apple and library.sound_apples and rng.random() < 0.08 + 0.2 * boxes.any():
        donor = library.sound_apples.draw(rng)
        to_donor = _placement(rng, donor)[1]
        donor_rgb = _warp(donor.rgb, to_donor, cv2.INTER_LINEAR).astype(np.float32)
        donor_allowed = _warp(donor.allowed, to_donor, cv2.INTER_NEAREST)
        recolour(rng, picture, allowed, boxes, donor_rgb, donor_allowed)
        cameras.add(donor.camera)
    before = allowed.copy()
    if fruit.is_apple:
        skin = Skin(picture, body, allowed, _shading(picture, body))
        cameras |= _paint(rng, library, skin, 0.65 * max(_FRUIT_PX / fruit.fruit_px, 1))
    picture = _surround(rng, library, fruit, picture, body, allowed)
    boxes[allowed != before] = 0
    sharp = fruit.fruit_px > 0.7 * _FRUIT_PX and not boxes.any()
    rgb = photograph(rng, picture, 3 if sharp else 1.5)
    return _example(rgb, allowed, boxes, axis, fruit.is_apple, cameras, side_px)


def skin_sampler(
    library: Library, side_px: int
) -> Callable[[Rng], tuple[Sequence[Floats], Sequence[Floats]]]:
    """Fresh examples for a network that takes only the picture."""

    def sample(rng: Rng) -> tuple[Sequence[Floats], Sequence[Floats]]:
        example = skin_example(library, side_px, rng)
        return [example.rgb], example.targets

    return sample


def _example(
    rgb: Bytes,
    allowed: Ints,
    boxes: Bytes,
    axis_xyz: Floats,
    is_apple: bool,
    cameras: set[str],
    side_px: int,
) -> Example:
    rgb = skin_input(cv2.resize(rgb, (side_px, side_px), interpolation=cv2.INTER_AREA))
    allowed, boxes = halved_labels(allowed, boxes, side_px)
    boxes = _with_small_defects(boxes, allowed)
    return Example(rgb, allowed, boxes, axis_xyz, is_apple, frozenset(cameras))


def halved_labels(allowed: Ints, boxes: Bytes, side_px: int) -> tuple[Ints, Bytes]:
    """The labels for the output of a network whose input is `side_px` square."""
    # An output pixel covers two by two of the picture's, and may be anything that those may be.
    allowed, boxes = (
        cv2.resize(labels, (side_px, side_px), interpolation=cv2.INTER_NEAREST_EXACT)
        for labels in (allowed, boxes)
    )
    return np.bitwise_or(allowed[::2, ::2], allowed[1::2, 1::2]), boxes[::2, ::2]


def _with_small_defects(boxes: Bytes, allowed: Ints) -> Bytes:
    """Give each small defect a number like a box, so that missing one has a cost of its own."""
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(surely_defect(allowed).view(np.uint8))
    share = stats[:, cv2.CC_STAT_AREA] / allowed.size
    small = (share > _SMALL_SHARES[0]) & (share < _SMALL_SHARES[1])
    numbers = np.minimum(small * (np.cumsum(small) + boxes.max()), 255).astype(np.uint8)
    return np.where(boxes > 0, boxes, numbers[numbered])


def _no_fruit(library: Library, side_px: int, rng: Rng) -> Example:
    """What the detector's mistakes look like: a part of a real scene, or something round."""
    if library.backdrops and rng.random() < 0.7:
        picture = real_backdrop(rng, CANVAS_PX, library.backdrops)
    else:
        picture = backdrop(rng, CANVAS_PX, library.backdrops)
        lay_round(rng, picture, np.full(2, CANVAS_PX / 2), _FRUIT_PX / 2)
    allowed = np.full(picture.shape[:2], BACKGROUND, np.uint16)
    boxes, axis = np.zeros(allowed.shape, np.uint8), np.full(3, np.nan)
    return _example(photograph(rng, picture), allowed, boxes, axis, False, set(), side_px)


def _placement(rng: Rng, fruit: Cutout) -> tuple[Floats, Floats]:
    """A random turn or reflection, and the affine map with it from cutout to canvas."""
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn = turn * [rng.choice([-1, 1]), 1]
    zoom = _FRUIT_PX / fruit.fruit_px * np.exp(rng.normal(-0.02, 0.045) + rng.normal(0, 0.02, 2))
    linear = turn * zoom
    centre = (CANVAS_PX - 1) / 2 + rng.normal(0, 1.3 * MM, 2)
    return turn, np.column_stack([linear, centre - linear.sum(axis=1) * (len(fruit.rgb) - 1) / 2])


def _warp(source: Ints, to_crop: Floats, method: int, beyond: int = 0) -> Ints:
    return cv2.warpAffine(source, to_crop, (CANVAS_PX, CANVAS_PX), flags=method, borderValue=beyond)


def _shading(picture: Floats, body: Floats) -> Floats:
    """A smooth estimate of the light on the fruit, from its brightest channel."""
    weight = np.ascontiguousarray(body[::10, ::10])
    light = cv2.GaussianBlur(picture[::10, ::10].max(axis=2) * weight, (0, 0), 1.5)
    light /= cv2.GaussianBlur(weight, (0, 0), 1.5) + 1e-3
    return cv2.resize(np.clip(light / 185, 0.15, 1.25), body.shape)


def _paint(rng: Rng, library: Library, skin: Skin, blur_px: float) -> set[str]:
    """Add defects and harmless marks. Gives the cameras of the lesions that were pasted."""
    cameras: set[str] = set()
    mostly_sound = np.count_nonzero(skin.allowed == SOUND) > 0.7 * skin.body.sum()
    # On so dark a skin, neither a real mark nor a drawn one would still show.
    if mostly_sound and not (skin.allowed & ANY_DEFECT).any() and rng.random() < 0.13:
        lookalikes.dark_variety(rng, skin)
        mostly_sound = False
    unpainted, was_sound = skin.picture.copy(), skin.allowed == SOUND
    for in_skin, probability in _IN_SKIN if mostly_sound else ():
        if rng.random() < probability:
            in_skin(rng, skin)
    while mostly_sound and library.lesions and rng.random() < 0.25:
        lay_graft(rng, skin, lesion := library.lesions.draw(rng))
        cameras.add(lesion.camera)
    while mostly_sound and rng.random() < 0.38:
        _DRAWN[rng.choice(len(_DRAWN), p=[p for _, p in _DRAWN])][0](rng, skin)
    # Marks that are sharper than the photo, or lack its grain, would be known by that alone.
    change = cv2.GaussianBlur(skin.picture - unpainted, (0, 0), blur_px * rng.uniform(0.7, 1.4))
    skin.picture[:] = unpainted + change
    contrast = np.abs(change).sum(axis=2) / (unpainted.sum(axis=2) + 60)
    skin.allowed[_faint(was_sound & surely_defect(skin.allowed), contrast)] |= SOUND
    for on_top, probability in _ON_TOP:
        if rng.random() < probability:
            on_top(rng, skin)
    return cameras


def _faint(marked: Mask, contrast: Floats) -> Mask:
    """The painted marks that hardly show. To demand them would teach a model to guess."""
    numbered = cv2.connectedComponents(marked.view(np.uint8))[1].ravel().astype(int)
    means = np.bincount(numbered, contrast.ravel()) / np.maximum(np.bincount(numbered), 1)
    return marked & (means < _LEAST_CONTRAST)[numbered].reshape(marked.shape)


def _surround(
    rng: Rng, library: Library, fruit: Cutout, picture: Floats, body: Floats, allowed: Ints
) -> Floats:
    """Perhaps move the fruit to another background, among neighbours or behind something."""
    plain = fruit.rgb[::7, ::7][fruit.body[::7, ::7] == 0].std() < 25
    if rng.random() < (0.55 if plain else 0.25):
        scene = backdrop(rng, CANVAS_PX, library.backdrops)
        if rng.random() < 0.6:
            shadow = cv2.blur(np.roll(body, rng.integers(-30, 30, 2), (0, 1)), (27, 27))
            scene = times(scene, 1 - rng.uniform(0.2, 0.85) * shadow)
        while library.whole_apples and rng.random() < 0.3:
            _neighbour(rng, library, scene, rng.uniform(0.75, 1.05))
        stalk = (allowed & BACKGROUND == 0) & (body < 0.5)
        # The outermost pixels still hold some of the old background.
        blend(scene, picture, np.maximum(cv2.erode(body, np.ones((3, 3))), stalk))
        picture = scene
    choice = rng.random()
    if choice < 0.04 and library.whole_apples:
        allowed[_neighbour(rng, library, picture, rng.uniform(0.65, 0.95)) > 0.5] = BACKGROUND
    elif choice < 0.07:
        angle = rng.uniform(0, 2 * np.pi)
        tip = CANVAS_PX * (0.5 + rng.uniform(0.25, 0.45) * np.array([np.cos(angle), np.sin(angle)]))
        hidden = lay_fingers(rng, picture, tip, angle, MM * rng.uniform(11, 18)) > 0.5
        allowed[hidden] = np.where(body[hidden] > 0.5, COVERED, BACKGROUND)
    elif choice < 0.09:
        cut = rng.integers(20, 70)
        picture[:cut], allowed[:cut] = 0, BACKGROUND
    return picture


def _neighbour(rng: Rng, library: Library, picture: Floats, distance: float) -> Floats:
    angle = rng.uniform(0, 2 * np.pi)
    centre = CANVAS_PX / 2 + distance * _FRUIT_PX * np.array([np.cos(angle), np.sin(angle)])
    alpha = np.zeros(picture.shape[:2], np.float32)
    place, patch = paste(rng, picture, library.whole_apples.draw(rng), centre, _FRUIT_PX)
    alpha[place] = patch
    return alpha
