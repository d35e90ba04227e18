"""The head of the accurate model: the decoder and the fast network, with their answers averaged.

On a new camera the two make different mistakes. The decoder can take a whole unfamiliar skin for a
defect, or overlook a plain mark that the fast network sees by its colour. Where they disagree, the
mean is unsure (Lakshminarayanan et al., 2017).

The fast network cannot see the smallest spots, and would vote them away. So its weight grows with
the area that the two mark, and a nearly clean fruit is left to the decoder.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pomograde.core.labels import Label
from pomograde.training.nets.decoder import ProbedDecoder
from pomograde.training.nets.layers import FIRST_DEFECT_MAP, log_sum_exp
from pomograde.training.nets.mobilenet import FAST_INPUT_PX, LabelNetwork

ARCHITECTURE = "dinov2+mobilenet"

_SOUND, _FIRST_DEFECT, _END = list(Label).index(Label.SOUND), FIRST_DEFECT_MAP, len(Label)
_LEAST_PROBABILITY = 1e-6
_EQUAL_FROM = 0.05
"""The marked share of the crop from which both weigh the same. `benchmarks.ensemble` compares it
with other shares, on cameras left out of training."""


class Ensemble(nn.Module):
    """Only sound skin against defect is averaged. The decoder is better at all the rest."""

    def __init__(self, own_kinds: int = 0, equal_from: float = _EQUAL_FROM) -> None:
        super().__init__()
        self.decoder, self.fast = ProbedDecoder(own_kinds), LabelNetwork()
        self.equal_from = equal_from

    def forward(self, rgb: Tensor, patches: Tensor, summary: Tensor) -> tuple[Tensor, ...]:
        """The outputs of `segment.model_file.SKIN_OUTPUTS`, for a batch."""
        logits, axis, apple = self.decoder(rgb, patches, summary)
        small = _resized(rgb.permute(0, 3, 1, 2).float(), FAST_INPUT_PX).permute(0, 2, 3, 1)
        fast = self.fast.features_and_labels(small)[-1].float()
        log_odds = log_sum_exp(fast[:, _FIRST_DEFECT:]) - log_sum_exp(fast[:, _SOUND:_FIRST_DEFECT])
        second = _resized(log_odds, logits.shape[-1]).sigmoid()

        sound, defect = logits[:, _SOUND : _SOUND + 1], log_sum_exp(logits[:, _FIRST_DEFECT:_END])
        first, skin = (defect - sound).sigmoid(), sound + functional.softplus(defect - sound)
        background, no_skin = logits[:, :_SOUND], logits[:, _SOUND + 1 : _FIRST_DEFECT]
        is_skin = (skin - log_sum_exp(torch.cat([background, no_skin], 1))).sigmoid()
        marked = (is_skin * (first + second) / 2).mean((2, 3), keepdim=True).detach()
        mean = first + (marked / self.equal_from).clamp(max=1) / 2 * (second - first)
        mean = mean.clamp(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        parts = (
            background,
            skin + (1 - mean).log(),
            no_skin,
            logits[:, _FIRST_DEFECT:_END] + (skin + mean.log() - defect),
            logits[:, _END:],
        )
        return torch.cat(parts, 1), axis, apple


def _resized(maps: Tensor, side_px: int) -> Tensor:
    return functional.interpolate(maps, side_px, mode="bilinear")
