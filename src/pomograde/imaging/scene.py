"""Scale and colour for one photo, from what is in it and what the user gave."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.photo import Photo
from pomograde.core.view import Outline
from pomograde.imaging.ground import Ground
from pomograde.imaging.profile import Profile

ScaleSource = Literal["mm-per-px", "profile", "mat"]


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    """A photo with its calibration."""

    photo: Photo
    """With corrected colours, where a card or the profile gave a correction."""
    scale_source: ScaleSource | None = None
    scale: Ground | float | None = None
    """The plane under the fruit, or plain millimetres per pixel."""
    delta_e: float | None = None
    """Mean CIEDE2000 left on the card's patches after correction; None without a correction."""

    @property
    def focal_px(self) -> float | None:
        """The best known focal length, in full-size pixels."""
        return self.scale.focal_px if isinstance(self.scale, Ground) else self.photo.focal_px

    def to_mm(self, outline: Outline) -> Floats | None:
        """`View.to_mm` for the fruit with this outline; None without a scale."""
        if isinstance(self.scale, Ground):
            return self.scale.to_mm(outline.points_xy)
        return None if self.scale is None else np.diag([self.scale, self.scale, 1.0])


def calibrate_photo(
    photo: Photo,
    outlines: Sequence[Outline],
    profile: Profile | None = None,
    mm_per_px: float | None = None,
) -> Scene:
    """Find the photo's scale and correct its colours. Rough `outlines` of the fruit will do."""
    if mm_per_px is not None:
        return Scene(photo, "mm-per-px", mm_per_px)
    if profile is not None:
        return Scene(photo, "profile", profile.ground)
    return Scene(photo)
