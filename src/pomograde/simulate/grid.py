"""Tables over the directions from a fruit's centre.

Rows run from the stem (+z) to the calyx, columns once around the axis from +x towards +y.
Each cell stands for the direction through its middle.
"""

from functools import cache

import cv2
import numpy as np

from pomograde.core.arrays import Floats


@cache
def angles(rows: int) -> tuple[Floats, Floats]:
    """Polar angles (rows, 1) and azimuths (1, 2 * rows) in radians."""
    steps = (np.arange(2 * rows, dtype=np.float32) + 0.5) * np.float32(np.pi / rows)
    return steps[:rows, None], steps[None, :]


def direction(polar: Floats | float, azimuth: Floats | float) -> Floats:
    """Unit vectors (..., 3) for angles in radians."""
    x, y = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth)
    return np.stack(np.broadcast_arrays(x, y, np.cos(polar)), axis=-1)


@cache
def directions(rows: int) -> Floats:
    """The unit vector of each cell: (rows, 2 * rows, 3)."""
    return direction(*angles(rows))


def locate(unit_xyz: Floats) -> tuple[Floats, Floats]:
    """Polar angle over pi and azimuth over 2 pi of float32 unit vectors (h, w, 3)."""
    x, y, z = cv2.split(unit_xyz)
    across = np.arctan2(-y, -x) * np.float32(0.5 / np.pi) + np.float32(0.5)
    return np.arccos(np.clip(z, -1, 1)) * np.float32(1 / np.pi), across


def look_up(
    table: Floats, where: tuple[Floats, Floats], interpolation: int = cv2.INTER_LINEAR
) -> Floats:
    """The table's values at places given by `locate`."""
    rows, columns = table.shape[:2]
    row = np.clip(where[0] * rows - 0.5, 0, rows - 1)
    column = where[1] * columns - 0.5
    return cv2.remap(table, column, row, interpolation, borderMode=cv2.BORDER_WRAP)


def enlarge(table: Floats, rows: int) -> Floats:
    """The table on a finer grid, with no seam where the azimuth wraps."""
    pad = -(-2 * 2 * rows // table.shape[1])
    padded = np.concatenate([table[:, -2:], table, table[:, :2]], axis=1)
    wide = cv2.resize(padded, (2 * rows + 2 * pad, table.shape[0]), interpolation=cv2.INTER_CUBIC)
    return cv2.resize(wide[:, pad:-pad], (2 * rows, rows))


def noise(rng: np.random.Generator, rows: int, down: int, around: int) -> Floats:
    """Smooth noise of about unit spread, with so many waves from pole to pole and around."""
    return enlarge(rng.standard_normal((down, around), dtype=np.float32), rows)
