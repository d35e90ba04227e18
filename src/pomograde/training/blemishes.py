"""Drawn defects for the kinds that real photos hold few of, and drawn marks that are no defect.

Each function paints on a `Skin` in place.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pomograde.core.arrays import Floats, Ints
from pomograde.core.labels import Label
from pomograde.training.examples import CAVITY, SOUND, bits
from pomograde.training.noise import Rng, blend, log_uniform, near, noise, times


@dataclass(frozen=True, slots=True, eq=False)
class Skin:
    """A fruit that is being painted on, or a part of it."""

    picture: Floats
    body: Floats
    """1 on the fruit."""
    allowed: Ints
    shading: Floats
    """How brightly each pixel is lit; about 1."""

    def around(
        self, rng: Rng, reach_px: float, at_rim: bool = False
    ) -> tuple["Skin", Floats, Floats]:
        """The part round a random place on the fruit, and its pixels' offsets from that place.

        The offsets are along the surface, so a shape drawn on them is foreshortened at the rim.
        """
        side = len(self.body)
        angle, rho = rng.uniform(0, 2 * np.pi), 0.92 * np.sqrt(rng.random())
        rho = rng.uniform(0.85, 0.99) if at_rim else rho
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        x, y = (round(side / 2 + 0.44 * side * rho * v) for v in (cos, sin))
        reach = round(reach_px) + 2
        rows = slice(max(y - reach, 0), min(y + reach, side))
        columns = slice(max(x - reach, 0), min(x + reach, side))
        dx = np.arange(columns.start - x, columns.stop - x, dtype=np.float32)
        dy = np.arange(rows.start - y, rows.stop - y, dtype=np.float32)[:, None]
        outward = (dx * cos + dy * sin) / float(max(np.sqrt(1 - rho**2), 0.55))
        maps = (self.picture, self.body, self.allowed, self.shading)
        return Skin(*(m[rows, columns] for m in maps)), outward, dy * cos - dx * sin

    def cover(self, colour: Floats, alpha: Floats) -> None:
        """Lay a lit surface colour over the fruit."""
        blend(self.picture, times(colour, self.shading), alpha * self.body)

    def tint(self, factor: Floats, alpha: Floats) -> None:
        """Darken the skin, leaving its texture."""
        blend(self.picture, self.picture * factor, alpha * self.body)

    def mark(self, extent: Floats, labels: int) -> None:
        """Label the pixels where `extent` nears 1; those of its soft edge may be either."""
        extent = extent * self.body
        self.allowed[extent > 0.2] |= labels
        self.allowed[extent > 0.55] = labels


def _blob(
    rng: Rng, skin: Skin, radius: float, rough: float, at_rim: bool = False
) -> tuple[Skin, Floats]:
    """A part of the skin, and each pixel's distance from a blob's middle in radii."""
    part, u, v = skin.around(rng, radius * (1.35 + 2 * rough), at_rim)
    stretch = rng.uniform(0.8, 1.25)
    wobble = noise(rng, u.shape, radius / 2.5) + 0.4 * noise(rng, u.shape, radius / 10)
    return part, np.hypot(u * stretch, v / stretch) / radius + rough * np.clip(wobble, -2, 2)


def _inside(distance: Floats, sharpness: float) -> Floats:
    return np.clip((1 - distance) * sharpness + 0.5, 0, 1)


def _mottled(rng: Rng, colour: Floats, shape: tuple[int, ...], depth: float) -> Floats:
    return times(colour, 1 + depth * (noise(rng, shape, 0.7) + noise(rng, shape, 3)))


def rot(rng: Rng, skin: Skin) -> None:
    """A brown lesion, often ringed, with a dark middle or spores."""
    at_rim = rng.random() < 0.45  # where it looks most like shade
    radius = rng.uniform(35, 100) if at_rim else log_uniform(rng, 12, 90)
    part, distance = _blob(rng, skin, radius, rng.uniform(0.02, 0.12), at_rim)
    alpha = _inside(distance, radius / rng.uniform(1, 5))
    colour = near(rng, (135, 80, 42), (165, 110, 60), (95, 55, 32), (60, 38, 28), (150, 85, 55))
    rings = rng.uniform(0, 0.1) * np.sin(distance * rng.uniform(6, 22))
    depth = 1 + rings - rng.uniform(-0.1, 0.6) * np.clip(1 - distance / rng.uniform(0.3, 1), 0, 1)
    part.cover(times(_mottled(rng, colour, alpha.shape, 0.03), depth), alpha * rng.uniform(0.8, 1))
    if rng.random() < 0.3:
        spores = np.clip(noise(rng, alpha.shape, rng.uniform(0.7, 2)) * 2 - 2, 0, 1)
        part.cover(near(rng, (215, 205, 180), (30, 25, 22)), spores * _inside(distance * 1.4, 5))
    part.mark(alpha, bits(Label.ROT))


def scab(rng: Rng, skin: Skin) -> None:
    """Dark corky spots with ragged edges."""
    colour = near(rng, (50, 42, 32), (70, 62, 40), (35, 30, 28), (85, 65, 48))
    largest, corky = log_uniform(rng, 4, 13), rng.random() < 0.5
    for _ in range(round(log_uniform(rng, 1, 14))):
        radius = largest * rng.uniform(0.5, 1)
        part, distance = _blob(rng, skin, radius, 0.16)
        alpha = _inside(distance, radius / 1.5)
        part.cover(_mottled(rng, colour, alpha.shape, 0.14), alpha * rng.uniform(0.75, 1))
        if corky:
            cork = _mottled(rng, near(rng, (125, 100, 70), (130, 125, 110)), alpha.shape, 0.2)
            part.cover(cork, 0.8 * _inside(distance * 1.7, 4))
        part.mark(alpha, bits(Label.SCAB))


def bruise(rng: Rng, skin: Skin) -> None:
    """A dull tan patch under whole skin."""
    radius = rng.uniform(8, 24)
    part, distance = _blob(rng, skin, radius, 0.08)
    alpha = _inside(distance, radius / rng.uniform(2, 5))
    factor = np.array([0.83, 0.7, 0.62], np.float32) ** rng.uniform(0.7, 1.5)
    part.tint(factor, alpha * (0.9 + 0.1 * noise(rng, alpha.shape, 2)))
    part.cover(near(rng, (130, 90, 55)), alpha * rng.uniform(0.1, 0.4))
    part.mark(alpha, bits(Label.BRUISE))


def russet(rng: Rng, skin: Skin) -> None:
    """Rough brown cork, as a net or a closed patch."""
    part, distance = _blob(rng, skin, log_uniform(rng, 12, 55), 0.25)
    extent = _inside(distance, 5)
    threads = np.abs(noise(rng, extent.shape, rng.uniform(0.8, 1.8)))
    density = log_uniform(rng, 0.5, 4) * extent
    alpha = np.clip((density - threads) * 2.5, 0, 1) * rng.uniform(0.7, 0.95)
    colour = near(rng, (160, 120, 62), (140, 105, 60), (170, 135, 85), spread=0.1)
    part.cover(_mottled(rng, colour, extent.shape, 0.06), alpha)
    part.mark(extent, bits(Label.RUSSET))


def broken_skin(rng: Rng, skin: Skin) -> None:
    """A cut or a puncture that shows browning flesh."""
    if rng.random() < 0.5:
        width = rng.uniform(1.5, 4)
        part, distance = _stroke(rng, skin, rng.uniform(8, 35), width)
    else:
        width = rng.uniform(3, 9)
        part, distance = _blob(rng, skin, width, 0.18)
    alpha = _inside(distance, width)
    part.cover(near(rng, (70, 40, 22)), alpha * 0.85)
    flesh = near(rng, (215, 180, 115), (185, 130, 65), (225, 210, 160), (25, 18, 14))
    part.cover(_mottled(rng, flesh, alpha.shape, 0.09), _inside(distance * 1.4, width))
    part.mark(_inside(distance / 1.15, width), bits(Label.BROKEN_SKIN))


def _stroke(rng: Rng, skin: Skin, half_length: float, width: float) -> tuple[Skin, Floats]:
    part, u, v = skin.around(rng, half_length * 1.2 + width)
    angle = rng.uniform(0, np.pi)
    along = (u * np.cos(angle) + v * np.sin(angle)) / half_length
    across = v * np.cos(angle) - u * np.sin(angle) + rng.normal(0, 0.12) * half_length * along**2
    return part, np.hypot(along**2, (across + 0.4 * noise(rng, u.shape, 2)) / width)


def small_marks(rng: Rng, skin: Skin) -> None:
    """Specks of about 2 to 4 mm, and healed scratches."""
    for _ in range(rng.integers(1, 4)):
        if rng.random() < 0.7:
            width = rng.uniform(2.1, 4.5)
            part, distance = _blob(rng, skin, width, 0.15)
        else:
            width = rng.uniform(0.9, 1.8)
            part, distance = _stroke(rng, skin, rng.uniform(7, 28), width)
        factor = np.array([0.5, 0.42, 0.4], np.float32) ** rng.uniform(0.7, 1.8)
        part.tint(factor, _inside(distance, width / 1.3))
        grown = _inside(distance * width / (width + 0.6), width)
        part.mark(grown, bits(Label.OTHER_BLEMISH))


def scald(rng: Rng, skin: Skin) -> None:
    """Ragged brown stains."""
    part, distance = _blob(rng, skin, log_uniform(rng, 14, 45), 0.4)
    alpha = _inside(distance + 0.2 * noise(rng, distance.shape, 2), 4)
    part.tint(np.array([0.74, 0.56, 0.55], np.float32) ** rng.uniform(0.9, 1.5), alpha)
    part.mark(alpha, bits(Label.OTHER_BLEMISH))


def sticker(rng: Rng, skin: Skin) -> None:
    """A printed label."""
    radius = rng.uniform(13, 26)
    part, distance = _blob(rng, skin, radius, 0)
    alpha = _inside(distance, radius)
    inks = [(240, 240, 235), (240, 240, 235), (30, 70, 160), (30, 130, 60), (240, 200, 40)]
    part.cover(near(rng, *inks), alpha)
    part.cover(near(rng, *inks, (200, 30, 40)), _inside(distance / rng.uniform(0.6, 0.9), radius))
    print_ = np.zeros(alpha.shape, np.uint8)
    for row in range(8, len(print_), 11):
        text = "".join(rng.choice(list("4013GALE|"), 12))
        cv2.putText(print_, text, (0, row), cv2.FONT_HERSHEY_PLAIN, 0.8, 255)
    part.cover(near(rng, *inks, (20, 20, 20)), print_ / 255 * _inside(distance * 1.4, radius))
    part.mark(alpha, bits(Label.COVERED))


def glare(rng: Rng, skin: Skin) -> None:
    """The reflection of a lamp or a window; no defect."""
    part, distance = _blob(rng, skin, log_uniform(rng, 3, 24), rng.uniform(0, 0.3))
    alpha = _inside(distance, rng.uniform(1, 4)) * part.body * rng.uniform(0.25, 1)
    blend(part.picture, near(rng, (255, 255, 255), spread=0.04), alpha)
    part.allowed[alpha > 0.8] |= SOUND


def blush(rng: Rng, skin: Skin) -> None:
    """A red flush, plain or streaked; no defect."""
    part, distance = _blob(rng, skin, rng.uniform(20, 70), 0.15)
    height, width = distance.shape
    streaks = cv2.resize(noise(rng, (max(height // 12, 2), width), 1), (width, height))
    alpha = np.clip(_inside(distance, 1.3) * (1 + rng.uniform(0, 0.4) * streaks), 0, 1)
    factor = np.array([0.98, 0.45, 0.7], np.float32) ** rng.uniform(0.3, 1.2)
    part.tint(factor, alpha * (part.allowed == SOUND))


def cavity_russet(rng: Rng, skin: Skin) -> None:
    """The star of russet that many varieties have round the stalk; no defect."""
    rows, columns = np.nonzero((skin.allowed == CAVITY) & (skin.body > 0.5))
    if len(rows) < 60 or max(np.ptp(rows), np.ptp(columns)) > 70:
        return
    y, x = np.indices(skin.body.shape, np.float32)
    x, y = (x - columns.mean()) / (2 * columns.std() + 4), (y - rows.mean()) / (2 * rows.std() + 4)
    rays = noise(rng, (1, 128), 0.8)[0][((np.arctan2(y, x) + np.pi) * 20).astype(int)]
    alpha = _inside(np.hypot(x, y) / rng.uniform(1, 1.5) + 0.15 * rays, 3) * rng.uniform(0.5, 0.9)
    factor = np.array([0.75, 0.62, 0.5], np.float32) ** rng.uniform(0.5, 1.3)
    skin.tint(factor, alpha)
    skin.cover(near(rng, (140, 110, 55)), alpha * 0.4)
    skin.allowed[(alpha > 0.15) & (skin.body > 0.5)] |= CAVITY


def wrinkles(rng: Rng, skin: Skin) -> None:
    """The creases of a long-stored apple. Rotten fruit has them too, but they are no rot."""
    part, distance = _blob(rng, skin, rng.uniform(35, 110), 0.15)
    shape, angle = distance.shape, rng.uniform(0, np.pi)
    y, x = np.indices(shape, np.float32)
    across = x * np.cos(angle) + y * np.sin(angle) + rng.uniform(1, 5) * noise(rng, shape, 10)
    along = (y * np.cos(angle) - x * np.sin(angle)) / rng.uniform(2, 7)
    field = np.ascontiguousarray(noise(rng, (256, 256), rng.uniform(0.8, 2)))
    places = across.astype(np.float32), along.astype(np.float32)
    ridges = cv2.remap(field, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    ridges = ridges * np.abs(ridges) * _inside(distance, 1.5) * part.body
    part.picture[:] = times(part.picture, 1 + rng.uniform(0.015, 0.06) * ridges.clip(-4, 3))
    sheen = _inside(distance * 2.5, 1.2) * part.body * (1 + 0.5 * ridges).clip(0, 2)
    blend(part.picture, np.full(3, 255, np.float32), rng.uniform(0, 0.2) * sheen)


def lenticels(rng: Rng, skin: Skin) -> None:
    """Pale or dark pores well under a millimetre across; no defect."""
    dots = np.clip(noise(rng, skin.body.shape, rng.uniform(0.5, 0.9)) - rng.uniform(2, 2.6), 0, 0.7)
    skin.cover(near(rng, (230, 210, 160), (230, 210, 160), (120, 100, 50)), dots)
