"""Light on the skin and the stalk, and the shadows on the table."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Floats
from pomograde.simulate import grid
from pomograde.simulate.camera import Camera
from pomograde.simulate.sight import Sight

_GAMMA = 1 / 2.2


@dataclass(frozen=True, slots=True)
class Light:
    """One soft lamp, and the light of the room."""

    towards_xyz: tuple[float, float, float] = (-0.35, -0.45, -1)
    """From the table to the lamp, in the world's axes."""
    ambient: float = 0.42
    """The room's share of the light; 1 gives neither shadow nor highlight."""
    softness: float = 0.22
    """The lamp's radius as seen from the table, in radians."""
    exposure: float = 1

    @property
    def direction(self) -> Floats:
        """`towards_xyz` as a unit vector."""
        return np.array(self.towards_xyz) / np.linalg.norm(self.towards_xyz)


def lit_skin(rgbg: Bytes, where: tuple[Floats, Floats], sight: Sight, light: Light) -> Bytes:
    """The sRGB colour of skin (h, w, 4) that lies at `where` on the body."""
    lamp = light.direction @ sight.camera.rotation.T @ sight.rotation
    eye = -sight.frame[:, 2] @ sight.rotation
    halfway = (lamp + eye) / np.linalg.norm(lamp + eye)
    normals = grid.look_up(sight.form.normals, where)
    to_lamp, to_eye, to_halfway = cv2.split(cv2.transform(normals, np.array([lamp, eye, halfway])))
    to_eye = np.clip(to_eye, 0, 1)
    polar = where[0] * np.float32(np.pi)
    cavities = 0.8 * np.exp(-((polar / 0.24) ** 2)) + 0.6 * np.exp(-(((np.pi - polar) / 0.17) ** 2))
    direct = np.maximum(to_lamp + 0.15, 0) ** 1.3 * 0.9
    diffuse = light.ambient * (0.3 + 0.7 * to_eye) + (1 - light.ambient) * direct
    diffuse = (diffuse * (1 - cavities) * light.exposure) ** np.float32(_GAMMA)
    off_mirror = (1 - to_halfway) / np.float32(light.softness**2 / 8)
    highlight = 0.75 * np.exp(-np.minimum(off_mirror**2, 30)) + 0.3 / (1 + off_mirror / 4) ** 2
    sheen = (highlight * (1 - light.ambient) * 1.3 + 0.14 * (1 - to_eye) ** 3) * (1 - cavities)
    *channels, gloss = cv2.split(rgbg)
    sheen = np.minimum(sheen * gloss * np.float32(light.exposure / 255), 1)
    kept, added = diffuse * (1 - sheen), sheen * 255
    return cv2.merge([cv2.convertScaleAbs(channel * kept + added) for channel in channels])


def lit_stalk(
    stalk_mm: Floats, sight: Sight, light: Light, x: Floats, y: Floats
) -> tuple[Floats, Floats, Floats]:
    """Colour (h, w, 3), coverage and depth of the stalk at pixels x (1, w) and y (h, 1)."""
    points = stalk_mm[:, :3] @ sight.rotation.T + sight.centre_mm
    centres = sight.camera.project(points).astype(np.float32)
    radii = (stalk_mm[:, 3] * sight.camera.focal_px / points[:, 2]).astype(np.float32)
    across, down = x - centres[:, 0, None, None], y - centres[:, 1, None, None]
    inside = radii[:, None, None] - np.sqrt(across**2 + down**2)
    # The stalk is a chain of balls: take the nearest that covers the pixel, or else the closest.
    score = np.minimum(inside / radii[:, None, None], 0.5) - 0.01 * points[:, 2, None, None]
    ball = score.argmax(axis=0)
    offset = (np.dstack(np.broadcast_arrays(x, y)) - centres[ball]) / radii[ball, None]
    lamp = light.direction @ sight.camera.rotation.T
    shade = (0.85 + 0.45 * (offset @ lamp[:2]) - 0.2 * (offset**2).sum(axis=-1)).clip(0.3, 1.2)
    along = np.linspace(0, 1, len(points))[:, None]
    bark = np.array([62, 58, 26]) + along * [62, 32, 26] + 6 * np.sin(along * 47)
    colour = bark[ball] * shade[..., None] * light.exposure**_GAMMA
    return colour, np.clip(inside.max(axis=0) + 0.5, 0, 1), points[ball, 2] - stalk_mm[ball, 3]


def table_brightness(sights: Sequence[Sight], camera: Camera, light: Light) -> Floats:
    """The factor (height, width) on the table's sRGB colour. Each fruit shades it like a ball."""
    width, height = camera.size_wh
    columns, rows = max(width // 6, 2), max(height // 6, 2)
    x = (np.arange(columns) + 0.5) * width / columns - 0.5
    y = (np.arange(rows)[:, None] + 0.5) * height / rows - 0.5
    u, v, w = (a * x + b * y + c for a, b, c in np.linalg.inv(camera.table_to_photo))
    table_x, table_y = (u / w).astype(np.float32), (v / w).astype(np.float32)
    room, direct = np.ones_like(table_x), np.ones_like(table_x)
    lamp_x, lamp_y, lamp_z = light.direction.tolist()
    for sight in sights:
        centre = (sight.centre_mm - camera.from_world(np.zeros(3))) @ camera.rotation
        dx, dy, dz = float(centre[0]) - table_x, float(centre[1]) - table_y, float(centre[2])
        distance = np.sqrt(dx**2 + dy**2 + dz**2)
        sine = np.minimum(0.47 * sight.form.diameter_mm / distance, 1)
        room *= 1 - 0.95 * sine**2 * abs(dz) / distance
        to_lamp = np.arccos(np.clip((dx * lamp_x + dy * lamp_y + dz * lamp_z) / distance, -1, 1))
        direct *= 0.5 + 0.5 * np.tanh((to_lamp - np.arcsin(sine)) * (1.3 / light.softness))
    brightness = (light.ambient * room + (1 - light.ambient) * direct) * light.exposure
    return cv2.resize(brightness ** np.float32(_GAMMA), camera.size_wh)
