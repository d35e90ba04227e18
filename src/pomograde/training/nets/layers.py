"""Layers that the networks share."""

from torch import Tensor, nn

from pomograde.core.labels import DEFECTS, Label

FIRST_DEFECT_MAP = list(Label).index(DEFECTS[0])
"""A network gives one map for each `Label`, in their order."""


def conv(before: int, after: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    """A padded convolution that keeps the spread of its input."""
    layer = nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2, groups=groups)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    return layer


def upsampling_conv(before: int, after: int, gain: float = 1) -> nn.Sequential:
    """Sub-pixel convolution (Shi et al., 2016) to twice the size.

    The four pixels of a cell start alike, which avoids a chequered pattern.
    """
    layer = conv(before, 4 * after)
    layer.weight.data = gain * layer.weight.data[::4].repeat_interleave(4, 0)
    return nn.Sequential(layer, nn.PixelShuffle(2))


def log_sum_exp(logits: Tensor) -> Tensor:
    """Over the channels of (n, c, h, w). onnxruntime's own operators take five times as long."""
    peak = logits.detach().amax(1, keepdim=True)
    return peak + (logits - peak).exp().sum(1, keepdim=True).log()
