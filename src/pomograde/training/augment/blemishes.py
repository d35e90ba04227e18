"""Drawn defects, for the kinds that real photos hold few of. Each is painted on in place."""

import cv2
import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.labels import Label
from pomograde.training.augment.canvas import MM, Skin, blob, cavity_star, inside, mottled, stroke
from pomograde.training.augment.noise import Rng, blend, log_uniform, near, noise, times
from pomograde.training.data.labelled import CAVITY, SOUND, bits


def rot(rng: Rng, skin: Skin) -> None:
    """A brown lesion, often ringed, with a dark middle or spores."""
    at_rim = rng.random() < 0.45  # where it looks most like shade
    radius = MM * (rng.uniform(15, 44) if at_rim else log_uniform(rng, 6, 40))
    part, distance = blob(rng, skin, radius, rng.uniform(0.02, 0.12), at_rim)
    alpha = inside(distance, radius / rng.uniform(2, 9))
    colour = near(rng, (135, 80, 42), (165, 110, 60), (95, 55, 32), (60, 38, 28), (150, 85, 55))
    rings = rng.uniform(0, 0.1) * np.sin(distance * rng.uniform(6, 22))
    depth = 1 + rings - rng.uniform(-0.1, 0.6) * np.clip(1 - distance / rng.uniform(0.3, 1), 0, 1)
    part.cover(times(mottled(rng, colour, alpha.shape, 0.03), depth), alpha * rng.uniform(0.8, 1))
    if rng.random() < 0.3:
        spores = np.clip(noise(rng, alpha.shape, rng.uniform(1, 3.5)) * 2 - 2, 0, 1)
        part.cover(near(rng, (215, 205, 180), (30, 25, 22)), spores * inside(distance * 1.4, 5))
    part.mark(alpha, bits(Label.ROT))


def early_rot(rng: Rng, skin: Skin) -> None:
    """Smooth, tan lesions under whole skin. Only their clean edge tells them from blush."""
    colour = near(rng, (185, 130, 85), (195, 145, 100), (160, 110, 65), (150, 115, 80), spread=0.08)
    for _ in range(rng.integers(1, 3)):
        radius = MM * rng.uniform(9, 46)
        part, distance = blob(rng, skin, radius, rng.uniform(0.02, 0.09), rng.random() < 0.65)
        alpha = inside(distance, radius / rng.uniform(2, 10))
        browned = times(colour, part.picture.max(axis=2) / 210)  # with the skin's own detail
        # On red skin the patch would be paler, as sound skin is where a leaf has shaded it.
        if np.sum((part.picture - browned)[..., 1] * alpha) > 25 * alpha.sum():
            blend(part.picture, browned, alpha * part.body * rng.uniform(0.85, 1))
            part.mark(alpha, bits(Label.ROT))


def scab(rng: Rng, skin: Skin) -> None:
    """Dark corky spots with ragged edges."""
    colour = near(rng, (50, 42, 32), (70, 62, 40), (35, 30, 28), (85, 65, 48))
    largest, corky = MM * log_uniform(rng, 1.7, 5.5), rng.random() < 0.5
    for _ in range(round(log_uniform(rng, 1, 14))):
        radius = largest * rng.uniform(0.5, 1)
        part, distance = blob(rng, skin, radius, 0.16)
        alpha = inside(distance, radius / 2)
        part.cover(mottled(rng, colour, alpha.shape, 0.14), alpha * rng.uniform(0.75, 1))
        if corky:
            cork = mottled(rng, near(rng, (125, 100, 70), (130, 125, 110)), alpha.shape, 0.2)
            part.cover(cork, 0.8 * inside(distance * 1.7, 4))
        part.mark(alpha, bits(Label.SCAB))


def bruise(rng: Rng, skin: Skin) -> None:
    """A duller, browner patch under whole skin: uneven, soft-edged and often a little dented."""
    radius = MM * log_uniform(rng, 2.5, 14)
    part, distance = blob(rng, skin, radius, rng.uniform(0.04, 0.25))
    alpha = inside(distance, log_uniform(rng, 1.5, 7))
    strength = log_uniform(rng, 0.5, 1.9)
    # Red skin hides browning, so there a bruise must be darker to show at all.
    red, green, _ = part.picture.mean(axis=(0, 1))
    strength *= 1.4 if red > 1.5 * green else 1
    cores = noise(rng, alpha.shape, radius / rng.uniform(2.5, 6)) * rng.uniform(0.05, 0.35)
    ring = rng.uniform(-0.4, 0.4) * (distance.clip(0, 1) ** 2 - 0.5)
    depth = strength * alpha * (1 + cores + ring).clip(0.3, 1.8) * part.body
    tint = np.array([rng.uniform(0.8, 0.94), 0.76, rng.uniform(0.55, 0.8)], np.float32)
    part.picture[:] *= tint ** depth[..., None]
    part.cover(near(rng, (140, 100, 55), (160, 110, 50)), depth * rng.uniform(0.02, 0.2))
    slope = np.gradient(inside(distance, 1.2), axis=int(rng.integers(2))) * radius
    part.picture[:] = times(part.picture, 1 + rng.normal(0, 0.05) * slope * part.body)
    part.mark(alpha, bits(Label.BRUISE))


def russet(rng: Rng, skin: Skin) -> None:
    """Rough brown cork, as a net, as streaks or as a closed patch."""
    part, distance = blob(rng, skin, MM * log_uniform(rng, 4, 28), rng.uniform(0.2, 0.4))
    extent = inside(distance + 0.12 * noise(rng, distance.shape, 3), log_uniform(rng, 2, 6))
    _cork(rng, part, extent)
    part.mark(extent, bits(Label.RUSSET))


def russet_rays(rng: Rng, skin: Skin) -> None:
    """Russet that runs out of a cavity and over the shoulder. Only the part outside counts."""
    if (star := cavity_star(rng, skin, rng.uniform(0.15, 0.45))) is None:
        return
    distance, rays = star
    edge = distance / rng.uniform(1.3, 2.4) + rays + 0.08 * noise(rng, rays.shape, 4)
    extent = inside(edge, log_uniform(rng, 2.5, 7)) * (skin.allowed & SOUND > 0)
    _cork(rng, skin, np.maximum(extent, inside(distance, 3) * inside(0.3 / (distance + 0.01), 3)))
    skin.mark(extent, bits(Label.RUSSET))
    skin.allowed[(distance < 1.3) & (extent * skin.body > 0.2)] |= CAVITY


def _cork(rng: Rng, part: Skin, extent: Floats) -> None:
    height, width = extent.shape
    drawn_out = max(round(height / log_uniform(rng, 1, 4)), 2), width
    threads = cv2.resize(noise(rng, drawn_out, log_uniform(rng, 0.8, 4)), (width, height))
    threads = np.abs(threads + 0.4 * noise(rng, extent.shape, 0.7))
    density = log_uniform(rng, 0.5, 4) * extent * np.exp(0.4 * noise(rng, extent.shape, 8))
    alpha = np.clip((density - threads) * log_uniform(rng, 0.8, 2.5), 0, 1) * rng.uniform(0.5, 0.95)
    colours = (160, 120, 62), (140, 105, 60), (175, 140, 85), (130, 110, 50), (115, 80, 40)
    colour = near(rng, *colours, spread=0.1)
    if rng.random() < 0.5:  # under the same light as the skin, glare and all
        browned = times(colour, part.picture.max(axis=2) / 205)
        blend(part.picture, browned, alpha * part.body)
    else:
        part.cover(mottled(rng, colour, extent.shape, 0.05), alpha)


def broken_skin(rng: Rng, skin: Skin) -> None:
    """A cut or a puncture that shows browning flesh."""
    if rng.random() < 0.5:
        width = MM * rng.uniform(0.5, 1.7)
        part, distance = stroke(rng, skin, MM * rng.uniform(3.5, 15), width)
    else:
        width = MM * rng.uniform(1.3, 4)
        part, distance = blob(rng, skin, width, 0.18)
    alpha = inside(distance, width)
    part.cover(near(rng, (70, 40, 22)), alpha * 0.85)
    flesh = near(rng, (215, 180, 115), (185, 130, 65), (225, 210, 160), (25, 18, 14))
    part.cover(mottled(rng, flesh, alpha.shape, 0.09), inside(distance * 1.4, width))
    part.mark(inside(distance / 1.15, width), bits(Label.BROKEN_SKIN))


def small_marks(rng: Rng, skin: Skin) -> None:
    """Spots of about 2 to 6 mm, and healed scratches."""
    for _ in range(rng.integers(1, 4)):
        if rng.random() < 0.7:
            width = MM * log_uniform(rng, 0.9, 3)
            part, distance = blob(rng, skin, width, rng.uniform(0.1, 0.3))
        else:
            width = MM * rng.uniform(0.25, 0.7)
            part, distance = stroke(rng, skin, MM * rng.uniform(2.5, 12), width)
        alpha = inside(distance, width / 1.6) * (1 + 0.15 * noise(rng, distance.shape, 1.4))
        part.tint(
            np.array([0.55, 0.44, 0.4], np.float32) ** rng.uniform(0.6, 1.8), alpha.clip(0, 1)
        )
        if rng.random() < 0.35:  # healed over with cork
            cork = near(rng, (165, 125, 70), (120, 105, 70), (190, 160, 110))
            part.cover(mottled(rng, cork, alpha.shape, 0.1), 0.8 * inside(distance * 1.3, width))
        grown = inside(distance * width / (width + 1), width)
        part.mark(grown, bits(Label.OTHER_BLEMISH))


def scald(rng: Rng, skin: Skin) -> None:
    """Ragged brown stains."""
    part, distance = blob(rng, skin, MM * log_uniform(rng, 6, 20), 0.4)
    alpha = inside(distance + 0.2 * noise(rng, distance.shape, 3.5), 4)
    part.tint(np.array([0.74, 0.56, 0.55], np.float32) ** rng.uniform(0.9, 1.5), alpha)
    part.mark(alpha, bits(Label.OTHER_BLEMISH))
