"""One fixed way up for each picture, so that a turned or mirrored photo gets the same answer.

A network is only roughly indifferent to turning. Here the picture's own content picks one of its
eight turns and reflections, and the network always sees that one.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pomograde.core.arrays import Bytes, Floats


@dataclass(frozen=True, slots=True)
class Orientation:
    """Reflections in x and y, and then perhaps a swap of the two axes."""

    flip_x: bool
    flip_y: bool
    swap: bool

    @classmethod
    def of(cls, rgb: Bytes) -> "Orientation":
        """The one that makes the picture landscape, and brightest at the right, then the bottom."""
        height, width = rgb.shape[:2]
        moments = cv2.moments(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
        x = moments["m10"] - moments["m00"] * (width - 1) / 2
        y = moments["m01"] - moments["m00"] * (height - 1) / 2
        return cls(x < 0, y < 0, abs(y) > abs(x) if height == width else height > width)

    def apply(self, rgb: Bytes) -> Bytes:
        """The (height, width, 3) picture in this orientation."""
        if self.flip_x or self.flip_y:
            rgb = cv2.flip(rgb, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return cv2.transpose(rgb) if self.swap else rgb

    def undo(self, maps: Floats) -> Floats:
        """Maps (..., height, width) of the oriented picture, as maps of the original."""
        maps = maps.swapaxes(-1, -2) if self.swap else maps
        return maps[..., :: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]

    def undo_vectors(self, vectors_xy: Floats) -> Floats:
        """Directions, or offsets from the picture's middle (..., 2), in the original."""
        vectors_xy = vectors_xy[..., ::-1] if self.swap else vectors_xy
        return vectors_xy * np.where([self.flip_x, self.flip_y], -1, 1)
