"""Drawn things that could be taken for a defect and are none. Each is painted on in place."""

import cv2
import numpy as np

from pomograde.core.labels import Label
from pomograde.training.augment.canvas import (
    MM,
    Skin,
    blob,
    cavity_pixels,
    cavity_star,
    inside,
    mottled,
    stroke,
)
from pomograde.training.augment.noise import Rng, blend, log_uniform, near, noise, times
from pomograde.training.data.labelled import BACKGROUND, CAVITY, SOUND, bits, disc


def sticker(rng: Rng, skin: Skin) -> None:
    """A printed label."""
    radius = MM * rng.uniform(5.5, 11.5)
    part, distance = blob(rng, skin, radius, 0)
    alpha = inside(distance, radius)
    inks = [(240, 240, 235), (240, 240, 235), (30, 70, 160), (30, 130, 60), (240, 200, 40)]
    part.cover(near(rng, *inks), alpha)
    part.cover(near(rng, *inks, (200, 30, 40)), inside(distance / rng.uniform(0.6, 0.9), radius))
    print_ = np.zeros(alpha.shape, np.uint8)
    for row in range(14, len(print_), 18):
        text = "".join(rng.choice(list("4013GALE|"), 12))
        cv2.putText(print_, text, (0, row), cv2.FONT_HERSHEY_PLAIN, 1.3, 255)
    part.cover(near(rng, *inks, (20, 20, 20)), print_ / 255 * inside(distance * 1.4, radius))
    part.mark(alpha, bits(Label.COVERED))


def glare(rng: Rng, skin: Skin) -> None:
    """The reflection of a lamp or a window."""
    part, distance = blob(rng, skin, MM * log_uniform(rng, 1.3, 10), rng.uniform(0, 0.3))
    alpha = inside(distance, rng.uniform(1, 4)) * part.body * rng.uniform(0.25, 1)
    blend(part.picture, near(rng, (255, 255, 255), spread=0.04), alpha)
    part.allowed[alpha > 0.8] |= SOUND


def blush(rng: Rng, skin: Skin) -> None:
    """A flush, plain, streaked or speckled, from bright red to the brown that it is on green."""
    part, distance = blob(rng, skin, MM * rng.uniform(9, 37), rng.uniform(0.1, 0.3))
    height, width = distance.shape
    streaks = cv2.resize(noise(rng, (max(height // 12, 2), width), 1.7), (width, height))
    grain = rng.uniform(0, 0.4) * streaks + rng.uniform(0, 0.25) * noise(rng, streaks.shape, 1.2)
    alpha = np.clip(inside(distance, log_uniform(rng, 1, 3.5)) * (1 + grain), 0, 1)
    factor = np.array([rng.uniform(0.9, 1.05), 0.45, 0.7], np.float32) ** rng.uniform(0.3, 1.3)
    part.tint(factor, alpha * cv2.blur((part.allowed & SOUND > 0).astype(np.float32), (5, 5)))


def flecks(rng: Rng, skin: Skin) -> None:
    """Islands and short stripes of blush on the ground colour."""
    factor = np.array([rng.uniform(0.92, 1.02), 0.5, rng.uniform(0.55, 0.75)], np.float32)
    for _ in range(rng.integers(2, 9)):
        width = MM * log_uniform(rng, 0.8, 3.5)
        part, distance = stroke(rng, skin, width * rng.uniform(1, 4), width)
        alpha = inside(distance + 0.25 * noise(rng, distance.shape, 1.5), rng.uniform(1, 2.5))
        # On green skin the same tint would be brown, and look like a bruise.
        alpha *= np.clip(5 * (part.picture[..., 0] / (part.picture[..., 1] + 1) - 1.03), 0, 1)
        part.tint(factor ** rng.uniform(0.3, 0.9), alpha * (part.allowed == SOUND))


def specks(rng: Rng, skin: Skin) -> None:
    """Corky lenticels and dirt: plain to see, but no more than about a millimetre across."""
    tint = np.array([0.55, 0.45, 0.4], np.float32) ** rng.uniform(0.5, 1.6)
    largest = MM * rng.uniform(0.45, 0.75)
    for _ in range(round(log_uniform(rng, 2, 60))):
        radius = largest * rng.uniform(0.5, 1)
        part, distance = blob(rng, skin, radius, 0.1)
        part.tint(tint, inside(distance, radius / 1.2) * rng.uniform(0.6, 1))


def dark_variety(rng: Rng, skin: Skin) -> None:
    """Skin that is maroon, bronze or nearly black, as on a Red Delicious in a dim room."""
    shine = np.clip(skin.picture.min(axis=2) / 90 - 1.3, 0, 1)
    colour = near(rng, (95, 28, 30), (60, 28, 30), (115, 45, 28), (75, 25, 40), spread=0.2)
    if rng.random() < 0.5:  # on its shaded side the green shows through
        share = np.clip(0.4 + 0.45 * noise(rng, shine.shape, 32), 0, 1)
        colour = colour + times(
            near(rng, (135, 80, 50), (120, 85, 50), (90, 60, 45)) - colour, share
        )
    brightness = skin.picture[..., 0] / (np.average(skin.picture[..., 0], weights=skin.body) + 1)
    sound = cv2.blur((skin.allowed & SOUND > 0).astype(np.float32), (7, 7)) * skin.body
    blend(skin.picture, times(colour, brightness), sound * (1 - shine) * rng.uniform(0.7, 1))


def leaf_shade(rng: Rng, skin: Skin) -> None:
    """A clean-edged patch of ground colour, where a leaf kept the sun off red skin."""
    radius = MM * log_uniform(rng, 4, 20)
    part, distance = blob(rng, skin, radius, rng.uniform(0.05, 0.25))
    ground = near(rng, (235, 215, 100), (205, 210, 100), spread=0.05)
    pale = np.maximum(part.picture, times(ground, part.picture[..., 0] / rng.uniform(160, 200)))
    alpha = inside(distance, radius / rng.uniform(4, 14)) * part.body * (part.allowed == SOUND)
    blend(part.picture, pale, alpha * rng.uniform(0.8, 1))


def rim_light(rng: Rng, skin: Skin) -> None:
    """Shade, or the colour of the surroundings, on one side of the rim."""
    y, x = (np.indices(skin.body.shape, np.float32) / len(skin.body) - 0.5) / 0.44
    angle = rng.uniform(0, 2 * np.pi)
    outwards = 0.6 * np.hypot(x, y) + 0.4 * (x * np.cos(angle) + y * np.sin(angle))
    alpha = np.clip((outwards - rng.uniform(0.5, 0.8)) * rng.uniform(2, 4), 0, 1)
    if rng.random() < 0.6:
        skin.tint(np.array([0.56, 0.53, 0.5], np.float32) ** rng.uniform(0.6, 2), alpha)
    else:
        colours = (230, 230, 235), (90, 70, 150), (60, 100, 190), (170, 40, 40)
        skin.cover(near(rng, *colours), alpha * rng.uniform(0.15, 0.45))


def drops(rng: Rng, skin: Skin) -> None:
    """Water from washing: each drop has a dark edge, a bright belly and a spark."""
    light_x, light_y = rng.normal(0, 0.3, 2)
    largest = MM * rng.uniform(1, 2.6)
    for _ in range(round(log_uniform(rng, 4, 30))):
        radius = largest * rng.uniform(0.4, 1)
        part, u, v = skin.around(rng, radius)
        y, x = (np.indices(u.shape, np.float32) - np.divide(u.shape, 2)[:, None, None]) / radius
        distance = np.hypot(u, v) / radius
        relief = inside(distance, radius) * (0.45 * distance**3 + 0.6 * (x * light_x + y * light_y))
        part.picture[:] = times(part.picture, 1 - relief.clip(-0.3, 0.5) * part.body)
        spark = inside(np.hypot(x - light_x, y - light_y) * 4, 1) * part.body
        blend(part.picture, np.full(3, 255, np.float32), 0.8 * spark)


def stalk(rng: Rng, skin: Skin) -> None:
    """A long stalk with a thick end, and at times a leaf, that lies from the cavity over skin."""
    if (cavity := cavity_pixels(skin)) is None:
        return
    start = complex(cavity[1].mean(), cavity[0].mean())
    heading = np.exp(1j * rng.uniform(0, 2 * np.pi))
    along = np.linspace(0, 1, 10)
    path = start + heading * MM * rng.uniform(5, 27) * (along + 1j * rng.normal(0, 0.2) * along**2)
    points = np.column_stack([path.real, path.imag]).round().astype(np.int32)
    width, shape = int(rng.integers(5, 11)), skin.body.shape
    if rng.random() < 0.3:
        _leaf(rng, skin, start)
    drawn = cv2.polylines(np.zeros(shape, np.uint8), [points], False, 255, width)
    tip = np.zeros(shape, np.uint8)
    axes = np.round(width * rng.uniform(0.55, 1.1, 2)).astype(int).tolist()
    cv2.ellipse(tip, points[-1].tolist(), axes, rng.uniform(0, 180), 0, 360, 255, -1)
    drawn[tip > 0] = 255
    alpha = cv2.GaussianBlur(drawn.astype(np.float32) / 255, (0, 0), 0.9)
    shadow = cv2.blur(np.roll(alpha, rng.integers(-12, 13, 2), (0, 1)), (9, 9))
    skin.tint(np.full(3, rng.uniform(0.5, 1), np.float32), shadow)
    colour = near(rng, (95, 62, 35), (55, 38, 26), (120, 105, 50), (140, 90, 50))
    side = 1 + rng.uniform(-0.5, 0.5) * (alpha - np.roll(alpha, 3, rng.integers(2)))
    blend(skin.picture, times(mottled(rng, colour, shape, 0.08), side), alpha)
    cut = mottled(rng, near(rng, (45, 30, 22), (80, 50, 30), (150, 115, 70)), shape, 0.15)
    blend(skin.picture, cut, cv2.blur(tip, (3, 3)) / 255 * rng.uniform(0.3, 1))
    skin.allowed[alpha > 0.1] |= CAVITY
    skin.allowed[alpha > 0.6] = CAVITY


def _leaf(rng: Rng, skin: Skin, base: complex) -> None:
    y, x = np.indices(skin.body.shape, np.float32)
    place = (x + 1j * y - base) * np.exp(1j * rng.uniform(0, 2 * np.pi)) / rng.uniform(20, 42) / MM
    along, across = place.real, np.abs(place.imag)
    alpha = np.clip((rng.uniform(0.7, 1.2) * along * (1 - along) - across) * 60, 0, 1)
    veins = 1 + 0.12 * np.sin((along - across) * 45) + 0.4 * (across < 0.012)
    colour = near(rng, (60, 105, 40), (95, 140, 55), (40, 70, 35), (110, 130, 85))
    blend(skin.picture, times(mottled(rng, colour, alpha.shape, 0.05), veins), alpha)
    hidden = np.where(skin.body > 0.5, bits(Label.COVERED), BACKGROUND | CAVITY)
    skin.allowed[alpha > 0.5] = hidden[alpha > 0.5]


def cavity_russet(rng: Rng, skin: Skin) -> None:
    """The star of russet that many varieties have inside the stem cavity."""
    if (star := cavity_star(rng, skin, 0.15)) is None:
        return
    alpha = inside(star[0] / rng.uniform(0.6, 1) + star[1], 3) * rng.uniform(0.5, 0.9)
    skin.tint(np.array([0.75, 0.62, 0.5], np.float32) ** rng.uniform(0.5, 1.3), alpha)
    skin.cover(near(rng, (140, 110, 55)), alpha * 0.4)
    skin.allowed[(alpha > 0.15) & (skin.body > 0.5)] |= CAVITY


def pen_mark(rng: Rng, skin: Skin) -> None:
    """A number or a ring that a lab has drawn with a marker."""
    height = MM * log_uniform(rng, 6, 20)
    part, u, v = skin.around(rng, 1.6 * height)
    page, pen_px = np.zeros((200, 200), np.uint8), int(rng.integers(2, 7))
    if rng.random() < 0.15:
        cv2.ellipse(page, (100, 100), (55, int(rng.integers(35, 55))), 0, 0, 350, 255, pen_px)
    for place in range(count := 0 if page.any() else int(rng.integers(1, 4))):
        strokes = np.zeros_like(page)
        corner = 100 - 19 * count + 38 * place, int(rng.integers(118, 130))
        cv2.putText(strokes, rng.choice(list("0123456789ABX")), corner, 0, 2.2, 255, 1)
        thinned = cv2.erode(strokes, np.ones((3, 3), np.uint8))
        page[cv2.dilate(thinned if thinned.any() else strokes, disc(pen_px / 3)) > 0] = 255
    place_xy = (u + 1j * v) * np.exp(1j * rng.uniform(0, 2 * np.pi)) * 50 / height + 100 + 100j
    x, y = (a.astype("f") + 2.5 * noise(rng, u.shape, 8) for a in (place_xy.real, place_xy.imag))
    alpha = cv2.remap(page, x, y, cv2.INTER_LINEAR).astype(np.float32) / 255
    inks = [(25, 22, 25), (25, 22, 25), (45, 30, 30), (25, 35, 110), (20, 70, 50)]
    part.cover(near(rng, *inks), alpha * rng.uniform(0.7, 0.97))
    part.allowed[(cv2.dilate(alpha, disc(2)) > 0.1) & (part.body > 0.5)] |= bits(Label.COVERED)
    part.mark(alpha, bits(Label.COVERED))


def lenticels(rng: Rng, skin: Skin) -> None:
    """Pale or dark pores well under a millimetre across."""
    dots = np.clip(noise(rng, skin.body.shape, rng.uniform(0.7, 1.5)) - rng.uniform(2, 2.7), 0, 0.7)
    skin.cover(near(rng, (230, 210, 160), (120, 100, 50), (110, 70, 40)), dots)
