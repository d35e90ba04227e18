"""Photos of the mat and of colour cards, and exact outlines of balls, made without the product."""

import os
import shutil
import subprocess
import warnings
from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from pomograde.core.photo import Photo
from pomograde.core.view import Outline

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import colour

SHEET_PX_PER_MM = 5


def printed(pdf):
    """The page as Poppler renders it, in the greys of toner and paper."""
    if not shutil.which("pdftoppm"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Poppler is not on PATH")
    command = ["pdftoppm", "-gray", "-r", str(SHEET_PX_PER_MM * 25.4)]
    page = subprocess.run(command, input=pdf, capture_output=True, check=True).stdout
    grey = cv2.imdecode(np.frombuffer(page, np.uint8), cv2.IMREAD_COLOR)
    return (grey * 0.78 + 35).astype(np.uint8)


@dataclass(frozen=True)
class Rig:
    """A camera aimed at the middle of a table. World z points into the table."""

    distance_mm: float = 450
    tilt_deg: float = 15
    roll_deg: float = 0
    focal_px: float = 1100
    size_wh: tuple[int, int] = (1200, 900)

    @property
    def rotation(self):
        tilt, roll = np.radians([self.tilt_deg, self.roll_deg])
        return cv2.Rodrigues(np.array([tilt, 0, 0]))[0] @ cv2.Rodrigues(np.array([0, 0, roll]))[0]

    def seen(self, world_mm):
        return np.asarray(world_mm) @ self.rotation.T + [0, 0, self.distance_mm]

    def pixels(self, camera_mm):
        middle = (np.array(self.size_wh) - 1) / 2
        return camera_mm[:, :2] / camera_mm[:, 2:] * self.focal_px + middle

    def ball(self, diameter_mm=75, x_mm=0, y_mm=0):
        """The outline of a ball on the table: the circle at which rays graze it."""
        radius = diameter_mm / 2
        centre = self.seen([x_mm, y_mm, -radius])
        shrink = 1 - radius**2 / (centre @ centre)
        across = np.linalg.svd(centre[None])[2][1:]
        angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)
        ring = np.column_stack([np.cos(angles), np.sin(angles)]) @ across
        return Outline(self.pixels(centre * shrink + radius * np.sqrt(shrink) * ring))

    def lay(self, rgb, sheet, px_per_mm=SHEET_PX_PER_MM, at_mm=(0, 0)):
        height, width = sheet.shape[:2]
        corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
        world = np.pad((corners - (width / 2, height / 2)) / px_per_mm + at_mm, ((0, 0), (0, 1)))
        there = self.pixels(self.seen(world)).astype(np.float32)
        warp = cv2.getPerspectiveTransform(corners - 0.5, there)
        soft = cv2.GaussianBlur(sheet, (0, 0), 0.5 * px_per_mm * self.distance_mm / self.focal_px)
        cv2.warpPerspective(soft, warp, self.size_wh, rgb, borderMode=cv2.BORDER_TRANSPARENT)

    def photo(self, sheet=None, balls=(), *, exif=True, card_at_mm=None):
        rgb = np.full((*self.size_wh[::-1], 3), (120, 105, 90), np.uint8)
        if sheet is not None:
            self.lay(rgb, sheet)
        if card_at_mm is not None:
            self.lay(rgb, card(), 2, card_at_mm)
        for ball in balls:
            points = np.rint(ball.points_xy * 16).astype(np.int32)
            cv2.fillConvexPoly(rgb, points, (150, 180, 60), cv2.LINE_AA, 4)
        grain = np.random.default_rng(0).integers(0, 6, rgb.shape, np.uint8)
        return Photo(cv2.add(rgb, grain), self.size_wh, "rig", self.focal_px if exif else None)


def card_xyz():
    """The patches under D65, by colour-science."""
    chart = colour.CCS_COLOURCHECKERS["ColorChecker24 - After November 2014"]
    whites = colour.xy_to_XYZ([chart.illuminant, (0.3127, 0.3290)])
    xyz = colour.xyY_to_XYZ(list(chart.data.values()))
    return colour.chromatic_adaptation(xyz, *whites, transform="Bradford")


def card(order=slice(None)):
    """A card with patches of 24 px, 30 px apart."""
    patches = np.rint(colour.XYZ_to_sRGB(card_xyz()).clip(0, 1) * 255)[order]
    picture = np.full((136, 196, 3), 22, np.uint8)
    for index, patch in enumerate(patches):
        top, left = 11 + index // 6 * 30, 11 + index % 6 * 30
        picture[top : top + 24, left : left + 24] = patch
    return picture


def under_light(rgb, gains, contrast=1.0):
    """The picture under a coloured light, from a camera that mixes its channels a little."""
    mixing = np.array([[0.9, 0.08, 0.02], [0.05, 0.9, 0.05], [0.02, 0.1, 0.88]])
    linear = cv2.LUT(rgb, colour.cctf_decoding(np.arange(256) / 255).astype(np.float32))
    lit = cv2.transform(linear, mixing * gains).clip(0, 1) ** contrast
    encoding = np.rint(colour.cctf_encoding(np.arange(4096) / 4095) * 255).astype(np.uint8)
    return encoding[np.rint(lit * 4095).astype(int)]


def difference(first_rgb, second_rgb):
    """CIEDE2000 between 8-bit sRGB colours, by colour-science."""
    labs = (
        colour.XYZ_to_Lab(colour.sRGB_to_XYZ(np.divide(c, 255))) for c in (first_rgb, second_rgb)
    )
    return colour.delta_E(*labs, method="CIE 2000")


def diameter_mm(scene, outline):
    """The widest and the narrowest extent of the outline in the scene's millimetres."""
    points = cv2.perspectiveTransform(outline.points_xy[None], scene.to_mm(outline))[0]
    widths = np.linalg.norm(points[:64] - points[64:], axis=1)
    return np.array([widths.min(), widths.max()])
