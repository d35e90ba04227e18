"""The stored calibration of a fixed rig."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from pomograde.core.table import read_text
from pomograde.imaging.ground import Ground


@dataclass(frozen=True, slots=True)
class Profile:
    """What a fixed camera needs to measure in millimetres."""

    ground: Ground

    @classmethod
    def load(cls, path: Path | str) -> "Profile":
        """Read a profile that `pomograde calibrate` wrote."""
        return cls(Ground(**tomllib.loads(read_text(Path(path), 100_000))["scale"]))
