"""The trained part of the accurate model: from DINOv2's tokens and the pixels to labels."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pomograde.core.labels import DEFECTS, Label
from pomograde.training.nets.dinov2 import CHANNELS, GRID, INPUT_PX, STEPS_PER_SD, WIDTH
from pomograde.training.nets.layers import FIRST_DEFECT_MAP, conv, log_sum_exp, upsampling_conv

DEEP_CHANNELS, _FINE = 160, 32
_DROPPED_CHANNELS = 0.15


class _Residual(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.spatial, self.mix = conv(width, inner, 3), conv(inner, width)
        self.mix.weight.data *= 0.3

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(self.spatial(x).relu_())


class Decoder(nn.Module):
    """Tokens say what each patch of 14 px shows; a small branch on the pixels says exactly where.

    That branch sees only local contrast, so it cannot learn the colours of a camera.
    """

    def __init__(self, own_kinds: int = 0) -> None:
        super().__init__()
        self.project = conv(CHANNELS, DEEP_CHANNELS)
        self.context = conv(DEEP_CHANNELS, DEEP_CHANNELS)
        self.deep = nn.Sequential(_Residual(DEEP_CHANNELS, 96), _Residual(DEEP_CHANNELS, 96))
        self.upsample = upsampling_conv(DEEP_CHANNELS, _FINE)
        self.pixels = nn.Sequential(
            conv(3, 16, 4, 2), nn.ReLU(), conv(16, _FINE, 4, 2), nn.ReLU(), conv(_FINE, _FINE)
        )
        self.fine = nn.Sequential(_Residual(_FINE, _FINE), _Residual(_FINE, _FINE))
        self.labels = upsampling_conv(_FINE, len(Label) + own_kinds, gain=0.1)
        self.pose = nn.Sequential(conv(DEEP_CHANNELS, 32), nn.ReLU(), nn.AvgPool2d(4))
        self.axis = nn.Sequential(nn.Conv2d(32, 96, GRID // 4), nn.ReLU(), nn.Conv2d(96, 9, 1))
        self.apple = nn.Linear(WIDTH, 1)
        self.context.weight.data *= 0.1

    def forward(self, rgb: Tensor, patches: Tensor, summary: Tensor) -> tuple[Tensor, ...]:
        """The outputs of `segment.model_file.SKIN_OUTPUTS`, for a batch."""
        return self.features_and_outputs(rgb, patches, summary)[1:]

    def features_and_outputs(
        self, rgb: Tensor, patches: Tensor, summary: Tensor
    ) -> tuple[Tensor, ...]:
        """The deep features of each patch, and then the outputs."""
        tokens = patches.unflatten(1, (GRID, GRID)).permute(0, 3, 1, 2)
        gain = torch.full((len(tokens), CHANNELS, 1, 1), 1 / STEPS_PER_SD, device=rgb.device)
        gain = functional.dropout(gain, _DROPPED_CHANNELS, self.training)
        deep = self.project(tokens * gain).relu_()
        deep = self.deep(deep + self.context(deep.mean((2, 3), keepdim=True)))
        coarse = functional.interpolate(self.upsample(deep), INPUT_PX // 4, mode="bilinear")
        fine = self.fine((coarse + self.pixels(_local_contrast(rgb))).relu_())
        axis = self.axis(self.pose(deep)).flatten(1)
        return deep, self.labels(fine), axis, self.apple(unit_length(summary))[:, 0]


class ProbedDecoder(Decoder):
    """The decoder, with a second opinion on the kind of each defect; see `kind_probe`."""

    def __init__(self, own_kinds: int = 0) -> None:
        super().__init__(own_kinds)
        self.probe = nn.Conv2d(CHANNELS, len(DEFECTS), 1).requires_grad_(False)

    def features_and_outputs(
        self, rgb: Tensor, patches: Tensor, summary: Tensor
    ) -> tuple[Tensor, ...]:
        """As `Decoder`. The probability of any defect stays; it is shared anew among the kinds."""
        deep, logits, axis, apple = super().features_and_outputs(rgb, patches, summary)
        first, end = FIRST_DEFECT_MAP, len(Label)
        kinds = logits[:, first:end].float()
        tokens = patches.unflatten(1, (GRID, GRID)).permute(0, 3, 1, 2).float()
        opinion = functional.interpolate(self.probe(tokens), INPUT_PX // 2, mode="bilinear")
        both = opinion + kinds
        kinds = both + (log_sum_exp(kinds) - log_sum_exp(both))
        return deep, torch.cat([logits[:, :first], kinds, logits[:, end:]], 1), axis, apple


def unit_length(summary: Tensor) -> Tensor:
    """Class tokens of one length, so that things unlike all that was seen get only the bias."""
    return 8 * functional.normalize(summary)


def _local_contrast(rgb: Tensor) -> Tensor:
    """Log colour less its local mean. Exposure and white balance cancel in it."""
    log = (rgb.permute(0, 3, 1, 2).float() + 20).log()
    around = functional.avg_pool2d(log, 21)
    return 5 * (log - functional.interpolate(around, INPUT_PX, mode="bilinear"))
