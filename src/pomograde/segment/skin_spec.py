"""The settings that a skin model's file holds besides its weights."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class MarkRule(BaseModel):
    """How pixel probabilities become marks. The defaults leave the probabilities as they are."""

    model_config = ConfigDict(frozen=True)

    threshold: float = 0.15
    """Connected pixels whose probability of a defect is over this are one candidate."""
    edge: float = 0.5
    """A mark ends where the probability falls to this share of its peak."""
    confidence: tuple[float, float, float, float, float] = (1, 0, 0, 0, 0)
    """Weights of `marks.evidence` in the log-odds that a mark is a real defect."""
    kind_power: float = 1
    """The probabilities of the kinds are raised to this power: the inverse of a temperature."""


class SkinSpec(BaseModel):
    """What is needed to run a skin model, and where it came from."""

    model_config = ConfigDict(frozen=True)

    task: Literal["skin"] = "skin"
    architecture: str
    """``dinov2+mobilenet`` and ``mobilenet`` can be taught by ``pomograde train skin``."""
    input_px: int = Field(ge=32, le=2048, multiple_of=2)
    marks: MarkRule = MarkRule()
    own_kinds: tuple[str, ...] = ()
    """Kinds of other blemish that the user taught it. Each has a map after those of the labels."""
    apple_above: float = 0
    """A thing whose ``apple`` output is under this is left out."""
    sure_apple_above: float = 0
    """One under this is flagged, and gets no class."""
    commit: str | None = None
    data: tuple[str, ...] = ()
    """The photo sets that it learned from."""
    base: str | None = None
    """The SHA-256 of the model that it was fine-tuned from."""


FORMAT_1 = SkinSpec(architecture="mobilenet", input_px=192, apple_above=-4, sure_apple_above=0.5)
"""What a file of format 1 does not state. Each is the network of version 0.1.0, fine-tuned."""
