"""The fitted numbers of matching. ``python -m pomograde.training.match_weights`` writes them."""

from functools import cache
from pathlib import Path

from pomograde.core.validation import FileModel

FILE = Path(__file__).with_name("weights.json")


class Logistic(FileModel):
    """Log odds that start at `intercept` and fall with each feature."""

    intercept: float
    slopes: list[float]


class MatchWeights(FileModel):
    """How real apples differ from themselves and from one another."""

    pair: Logistic
    """Of `Appearance.differences`: the log likelihood ratio of one apple against two."""
    unlike: float
    """Two views whose ratio is lower than this are not taken for one apple of a tray."""
    group: Logistic
    """Of `identity.group_features`: below zero, the views are not taken for one apple."""
    opposite: Logistic
    """Of `opposite.side_features`: above zero, two views are taken for opposite sides."""


@cache
def load_weights() -> MatchWeights:
    """The weights that ship with pomograde."""
    return MatchWeights.model_validate_json(FILE.read_bytes())
