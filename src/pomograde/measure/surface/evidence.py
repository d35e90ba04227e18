"""The probability that a place is a defect, from the views that mark it and those that do not.

This is a latent class model with random effects (Qu, Tan and Kutner, 1996). Each place has a *hit
rate*: the chance that a perfect view marks it. The rates of real defects follow one beta
distribution, and those of false marks another. A view marks the place at that rate times its
*sight*, which falls as the skin slants away. Bayes' rule then updates the segmenter's own
confidence. Only the misses that a `DefectTrack` lists count.

``python -m pomograde.training.evidence_model`` fits the numbers.
"""

from functools import cache, cached_property
from math import pi, tanh
from pathlib import Path

import numpy as np

from pomograde.core.arrays import Floats
from pomograde.core.validation import FileModel
from pomograde.measure.surface.coverage import MIN_FACING
from pomograde.measure.surface.tracks import DefectTrack

FILE = Path(__file__).with_name("evidence.json")

_RATES = (np.arange(12) + 0.5) / 12
_ELUSIVE, _ELUSIVE_SHAPE = 0.15, (2, 2)
"""The share of real defects that show in only some views, as a dent or a fine cut does, and the
beta distribution of their rates. These are set and not fitted. The public fruit have few such
defects, and a share that is fitted on them passes a cut that five views surely mark."""
_LARGE_AREA, _SURE, _KEPT = 0.01 * pi, 0.8, 0.6
"""A mark that covers 1% of the surface, with a confidence of 0.8, keeps at least 0.6."""


class EvidenceModel(FileModel):
    """How the marks of real apples repeat from view to view."""

    real: tuple[float, float]
    false: tuple[float, float]
    """The two shape parameters of each beta distribution."""
    facing: tuple[float, float]
    """The cosine of the slant at which sight is halved, and the scale of its logistic curve."""
    rim: float
    """The log-odds that a mark loses if no view has sight of it, as shadows at the rim do."""

    def probability(self, track: DefectTrack) -> float:
        """The probability that the track is a defect."""
        marks, best = track.observations, track.observations[0]
        confidence = np.average([one.mark.confidence for one in marks], weights=self.weights(track))
        prior = float(self.prior(confidence, max(one.facing for one in marks)))
        if not track.unmarked.any():
            return prior
        hits = track.marked.copy()
        hits[best.slot] = False
        real, false = self.likelihoods(self.sight(track.facing), hits, track.unmarked)
        # Agreement cancels misses and no more, since the same skin misleads from every side.
        probability = min(float(prior * real / (prior * real + (1 - prior) * false)), prior)
        large = (one for one in marks if one.area >= _LARGE_AREA and one.facing > MIN_FACING)
        if any(one.mark.confidence >= _SURE for one in large):
            return max(probability, _KEPT)
        return probability

    def weights(self, track: DefectTrack) -> Floats:
        """How much each mark of the track says about it. A small piece says little."""
        facing, area = np.array([(one.facing, one.area) for one in track.observations]).T
        return self.sight(facing) * np.minimum(area / area[0], 1) + 1e-9

    def prior(self, confidence: Floats | float, facing: Floats | float) -> Floats:
        """The probability of a defect from a mark alone."""
        discount = np.exp(-self.rim * (1 - self.sight(facing)))
        return confidence * discount / (confidence * discount + np.maximum(1 - confidence, 0))

    def sight(self, facing: Floats | float) -> Floats:
        """The chance that a view repeats a mark, relative to that of a perfect view."""
        middle, scale = self.facing
        return (1 + np.tanh((facing - middle) / (2 * scale))) / (
            1 + tanh((1 - middle) / (2 * scale))
        )

    def likelihoods(self, sight: Floats, hits: Floats, misses: Floats) -> Floats:
        """The likelihoods (2, ...) of views (..., views) for a real defect and for a false mark."""
        chance = np.multiply.outer(_RATES, sight)
        logs = (hits * np.log(chance + 1e-9) + misses * np.log1p(-chance)).sum(axis=-1)
        # The constant keeps hundreds of views from rounding both likelihoods to zero.
        return self._rate_shares @ np.exp(logs) + 1e-300

    @cached_property
    def _rate_shares(self) -> Floats:
        shapes = np.array([self.real, _ELUSIVE_SHAPE, self.false])
        density = _RATES ** (shapes[:, :1] - 1) * (1 - _RATES) ** (shapes[:, 1:] - 1)
        plain, elusive, false = density / density.sum(axis=1, keepdims=True)
        return np.array([(1 - _ELUSIVE) * plain + _ELUSIVE * elusive, false])


@cache
def load_model() -> EvidenceModel:
    """The model that ships with pomograde."""
    return EvidenceModel.model_validate_json(FILE.read_bytes())
