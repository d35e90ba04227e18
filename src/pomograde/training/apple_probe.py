"""Telling apples from other things: a linear probe on the class token, and its two limits."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from pomograde.training.feature_cache import Shards
from pomograde.training.nets.decoder import Decoder, unit_length

_INVERSE_PENALTY = 0.3
_FLAGGED_SHARE = 0.005
"""Of the apples of a new camera. They get no class."""
_MARGIN = 1
"""In log-odds. To leave an apple out is worse than to flag something else."""


def fit_apple_probe(decoder: Decoder, cache: Path, left_out: Collection[str]) -> None:
    """Set the decoder's ``apple`` layer. Gradient descent with the rest leaves it far too weak."""
    places = Shards(cache).without(left_out)
    tokens = torch.tensor(np.array([records["summary"][index] for records, index in places]))
    is_apple = [records["is_apple"][index] for records, index in places]
    model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300).fit(unit_length(tokens), is_apple)
    weight, bias = torch.tensor(model.coef_), torch.tensor(model.intercept_)
    decoder.apple.load_state_dict({"weight": weight, "bias": bias})


def apple_limits(log_odds: Sequence[float]) -> dict[str, float]:
    """A `SkinSpec`'s two limits, from a model's output for apples of cameras left out."""
    return {
        "apple_above": round(min(*log_odds, 0) - _MARGIN, 2),
        "sure_apple_above": round(max(float(np.quantile(log_odds, _FLAGGED_SHARE)), 0), 2),
    }
