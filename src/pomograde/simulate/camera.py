"""A pinhole camera over a table, and rotations of fruit.

The world is in millimetres: x to the right and y down the table as seen from above, and z into
the table, whose top is z = 0. So a camera that looks straight down has the world's own axes.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pomograde.core.arrays import Floats


def turn(axis_xyz: Floats | tuple[float, float, float], angle_deg: float) -> Floats:
    """The 3x3 right-handed rotation about an axis."""
    axis = np.asarray(axis_xyz, float)
    return cv2.Rodrigues(axis * np.radians(angle_deg) / np.linalg.norm(axis))[0]


def facing(polar_deg: float = 90, azimuth_deg: float = 0, roll_deg: float = 0) -> Floats:
    """The rotation that turns this place on a fruit upwards.

    0° is the stem, 90° a cheek and 180° the calyx. The stem points to the top of the picture,
    and then turns clockwise by `roll_deg`.
    """
    z = (0, 0, 1)
    return turn(z, roll_deg) @ turn((1, 0, 0), 180 - polar_deg) @ turn(z, -90 - azimuth_deg)


def random_rotation(rng: np.random.Generator) -> Floats:
    """A rotation with no preferred direction."""
    return facing(np.degrees(np.arccos(rng.uniform(-1, 1))), *rng.uniform(0, 360, 2))


@dataclass(frozen=True, slots=True)
class Camera:
    """A camera `distance_mm` from the point on the table that is in the middle of its picture."""

    size_wh: tuple[int, int] = (640, 480)
    focal_px: float = 1200
    distance_mm: float = 450
    tilt_deg: float = 0
    """From straight down; the camera moves towards the bottom of its picture."""
    roll_deg: float = 0
    """Where it stands around the vertical."""
    target_mm: tuple[float, float] = (0, 0)

    @property
    def intrinsics(self) -> Floats:
        """The 3x3 camera matrix."""
        x, y = (np.array(self.size_wh) - 1) / 2
        return np.array([[self.focal_px, 0, x], [0, self.focal_px, y], [0, 0, 1]])

    @property
    def rotation(self) -> Floats:
        """From the world's axes to the camera's: x right, y down, z ahead."""
        return turn((1, 0, 0), -self.tilt_deg) @ turn((0, 0, 1), -self.roll_deg)

    def from_world(self, points_mm: Floats) -> Floats:
        """World points (..., 3) in the camera's frame."""
        return (points_mm - [*self.target_mm, 0]) @ self.rotation.T + [0, 0, self.distance_mm]

    def project(self, points_mm: Floats) -> Floats:
        """Points (..., 3) in the camera's frame as pixels (..., 2)."""
        return points_mm[..., :2] / points_mm[..., 2:] * self.focal_px + self.intrinsics[:2, 2]

    @property
    def table_to_photo(self) -> Floats:
        """The homography from millimetres on the table to pixels."""
        origin = self.from_world(np.zeros(3))
        return self.intrinsics @ np.column_stack([self.rotation[:, :2], origin])
