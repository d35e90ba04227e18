"""Views of painted balls and ellipsoids, by plain ray casting: truth known in closed form."""

from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pomograde.core.labels import Label
from pomograde.core.photo import Window
from pomograde.core.view import Mark, Outline, Pose, View

SIZE = 160
RADIUS_MM = 37.5
SURFACE_MM2 = 4 * np.pi * RADIUS_MM**2
GREEN, RED, BROWN = (150, 180, 60), (180, 40, 40), (90, 60, 35)


def turned(x=0, y=0, z=0):
    """A rotation from the ball's frame to a view's, in degrees. Unturned, the stem is up (-y)."""
    return Rotation.from_euler("yxz", [y, x, z], degrees=True).as_matrix()


def spot(facing, area_mm2, kind=Label.SCAB, confidence=1.0):
    """A spherical cap of this area, in the middle of the view with the rotation `facing`."""
    return facing[2], 1 - 2 * area_mm2 / SURFACE_MM2, kind, confidence


@cache
def _flecks(seed):
    rng = np.random.default_rng(seed)
    waves = rng.normal(size=(3, 60)) * rng.uniform(4, 22, 60)
    return waves.astype(np.float32), rng.uniform(0, 7, 60).astype(np.float32)


def ball_view(
    rotation=None,
    spots=(),
    *,
    flecks=0,
    distance_mm=500.0,
    posed=False,
    scaled=True,
    paint=lambda skin: np.broadcast_to(GREEN, skin.shape),
    exposure=1.0,
    flags=(),
):
    """A view at 2 px a millimetre. `flecks` seeds the skin's pattern; None leaves it plain."""
    rotation = np.eye(3) if rotation is None else rotation
    focal_px, window = 2 * distance_mm, Window(1000, 1000, 176)
    x, y = np.meshgrid(*[(np.arange(SIZE) - (SIZE - 1) / 2) * window.side_px / SIZE] * 2)
    rays = np.dstack([x, y, np.full_like(x, -focal_px)])
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    along = -distance_mm * rays[..., 2]
    inside = along**2 - distance_mm**2 + RADIUS_MM**2
    points = rays * (along - np.sqrt(np.maximum(inside, 0)))[..., None] + (0, 0, distance_mm)
    normals = points / RADIUS_MM
    skin = normals @ rotation
    rgb = np.array(paint(skin), float)
    if flecks is not None:
        waves, phases = _flecks(flecks)
        rgb *= 1 + 0.01 * np.sin(skin.astype(np.float32) @ waves + phases).sum(2, keepdims=True)
    labels, marks = (inside > 0).astype(np.uint8), []
    for centre, cosine, kind, confidence in spots:
        if (cap := (skin @ centre > cosine) & (inside > 0)).any():
            labels[cap], rgb[cap] = kind, BROWN
            if kind >= Label.ROT:
                marks.append(Mark(kind, np.nonzero(cap), confidence))
    rgb *= exposure * (0.55 + 0.45 * np.maximum(normals @ (0.3, -0.4, 0.87), 0))[..., None]
    rgb = cv2.GaussianBlur(np.clip(rgb * (inside > 0)[..., None], 0, 255), (3, 3), 0.5)
    around = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    rim_px = focal_px * np.tan(np.arcsin(RADIUS_MM / distance_mm))
    return View(
        image="ball",
        photo_wh=(2000, 2000),
        outline=Outline(1000 + rim_px * np.column_stack([np.cos(around), np.sin(around)])),
        window=window,
        rgb=rgb.round().astype(np.uint8),
        labels=labels,
        marks=tuple(marks),
        pose=Pose(tuple(-rotation[:, 1])) if posed else None,
        flags=frozenset(flags),
        to_mm=np.diag([RADIUS_MM / rim_px, RADIUS_MM / rim_px, 1]) if scaled else None,
        focal_px=focal_px,
    )


def outline_view(points_xy, pose=None, *, to_mm=None, flags=(), photo_wh=(1000, 800), image=""):
    """A view of plain green skin inside an outline."""
    window = Window.around(points_xy)
    rgb = np.full((32, 32, 3), GREEN, np.uint8)
    labels = window.fill(points_xy, 32)
    outline = Outline(points_xy)
    return View(image, photo_wh, outline, window, rgb, labels, (), pose, frozenset(flags), to_mm)


def ellipse(width, height, turn_deg=0, centre=(300, 300)):
    around = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    points = np.column_stack([width / 2 * np.cos(around), height / 2 * np.sin(around)])
    return points @ turned(z=turn_deg)[:2, :2].T + centre
