"""The detector and the fast skin model: a MobileNetV4 encoder (Qin et al., 2024) and light heads.

There is no batch normalisation. The pretrained encoder's is folded into its convolutions, which
makes training on a CPU much cheaper and lets a shipped ONNX file be loaded for fine-tuning.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from pomograde.core.labels import Label
from pomograde.segment.stardist import RAYS
from pomograde.training.nets.layers import conv

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
FAST_INPUT_PX = 192
MIDDLE_CHANNELS = 96

# Channels in and out, first depthwise kernel, expanded channels, second depthwise kernel.
_STRIDE_16 = [(64, 96, 5, 192, 5), *[(96, 96, 0, 192, 3)] * 4, (96, 96, 3, 384, 0)]
_STRIDE_32 = [(96, 128, 3, 576, 3), (128, 128, 5, 512, 5), (128, 128, 0, 512, 5)]


class _Depthwise(nn.Conv2d):
    """A frozen depthwise convolution in float32.

    On a CPU, its gradients would otherwise take longer than those of all other layers together.
    """

    def __init__(self, width: int, kernel: int, stride: int = 1) -> None:
        super().__init__(width, width, kernel, stride, kernel // 2, groups=width)
        self.requires_grad_(False)

    def forward(self, x: Tensor) -> Tensor:
        # A needless cast would be exported, and keep these layers from running in 8 bits.
        with torch.autocast(x.device.type, enabled=False):
            return super().forward(x if x.dtype == torch.float32 else x.float())


class _Bottleneck(nn.Module):
    """MobileNetV4's universal inverted bottleneck. One that changes width also halves the size."""

    def __init__(self, before: int, after: int, first: int, wide: int, second: int) -> None:
        super().__init__()
        self.residual = before == after
        self.dw_start = _Depthwise(before, first) if first else None
        self.pw_exp = conv(before, wide)
        self.dw_mid = _Depthwise(wide, second, 1 if self.residual else 2) if second else None
        self.pw_proj = conv(wide, after)

    def forward(self, x: Tensor) -> Tensor:
        y = self.pw_exp(self.dw_start(x) if self.dw_start else x).relu_()
        y = self.pw_proj(self.dw_mid(y).relu_() if self.dw_mid else y)
        return x + y if self.residual else y


class _Halve(nn.ModuleList):
    def __init__(self, before: int, wide: int, after: int) -> None:
        super().__init__([conv(before, wide, 3, 2), conv(wide, after)])

    def forward(self, x: Tensor) -> Tensor:
        return self[1](self[0](x).relu_()).relu_()


class Encoder(nn.Module):
    """The front of MobileNetV4-Conv-Small, with its layers named as timm names them."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem = conv(3, 32, 3, 2).requires_grad_(False)
        deep = [nn.Sequential(*(_Bottleneck(*r) for r in t)) for t in (_STRIDE_16, _STRIDE_32)]
        self.blocks = nn.ModuleList([_Halve(32, 32, 32), _Halve(32, 96, 64), *deep])

    def forward(self, rgb: Tensor) -> list[Tensor]:
        """Features at strides 4, 8, 16 and 32 of (n, height, width, 3) bytes."""
        x = self.conv_stem((rgb.permute(0, 3, 1, 2).float() - 114.0) * (1 / 57.6)).relu_()
        features = []
        for block in self.blocks:
            x = block(x)
            features.append(x)
        return features

    def load_pretrained(self) -> None:
        """Download the ImageNet weights, and fold in their batch normalisation."""
        saved = load_file(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
        for name, layer in self.named_modules():
            if not isinstance(layer, nn.Conv2d):
                continue
            if name == "conv_stem":
                weight, norm = saved["conv_stem.weight"], "bn1"
            else:
                weight = saved[f"{name}.conv.weight"]
                norm = f"{name}.bn1" if name[-1].isdigit() else f"{name}.bn"
            gain = saved[f"{norm}.weight"] / (saved[f"{norm}.running_var"] + 1e-5).sqrt()
            bias = saved[f"{norm}.bias"] - saved[f"{norm}.running_mean"] * gain
            layer.load_state_dict({"weight": weight * gain[:, None, None, None], "bias": bias})


class _Merge(nn.Module):
    """One step of the decoder: coarse features, doubled in size, join finer ones."""

    def __init__(self, coarse: int, fine: int, width: int, dense: bool = False) -> None:
        super().__init__()
        self.coarse, self.fine = conv(coarse, width), conv(fine, width)
        self.spatial = conv(width, width, 3, groups=1 if dense else width)
        self.mix = conv(width, width)
        self.coarse.weight.data *= 0.4
        self.fine.weight.data *= 0.4

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        x = (functional.interpolate(self.coarse(coarse), scale_factor=2) + self.fine(fine)).relu_()
        return (x + self.mix(self.spatial(x).relu_())).relu_()


class DetectorNetwork(nn.Module):
    """A mask, and for each cell of 8 px a score, the offset to the fruit's centre and its rays."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.merge16, self.merge8 = _Merge(128, 96, 96), _Merge(96, 64, 64, dense=True)
        self.head = conv(64, 3 + RAYS)
        self.head.weight.data *= 0.05
        self.mask_head = conv(64, 16)
        self.mask_head.weight.data = 0.1 * self.mask_head.weight.data[:1].repeat(16, 1, 1, 1)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """(n, 3 + RAYS, height / 8, width / 8), and the mask (n, 1, height / 2, width / 2)."""
        _, by8, by16, by32 = self.encoder(rgb)
        x = self.merge8(self.merge16(by32, by16), by8)
        return self.head(x), torch.pixel_shuffle(self.mask_head(x), 4)


class LabelNetwork(nn.Module):
    """Labels for the fruit in the middle of a crop."""

    def __init__(self, own_kinds: int = 0) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.context = conv(128, 128)
        self.merge16 = _Merge(128, 96, MIDDLE_CHANNELS)
        self.merge8 = _Merge(MIDDLE_CHANNELS, 64, 48)
        self.merge4 = _Merge(48, 32, 24, dense=True)
        self.head = conv(24, 4 * (len(Label) + own_kinds))
        # Each cell gives 2 x 2 pixels; starting them alike avoids a chequered pattern.
        self.head.weight.data = 0.1 * self.head.weight.data[::4].repeat_interleave(4, 0)
        self.context.weight.data *= 0.1

    def features_and_labels(self, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The encoder's features at stride 32, the decoder's at stride 16, and the logits."""
        by4, by8, by16, by32 = self.encoder(rgb)
        x = by32 + self.context(by32.mean((2, 3), keepdim=True))
        middle = self.merge16(x, by16)
        x = self.merge4(self.merge8(middle, by8), by4)
        return by32, middle, torch.pixel_shuffle(self.head(x), 2)


class FastNetwork(LabelNetwork):
    """The labels, the fruit's axis, and whether it is an apple."""

    def __init__(self, own_kinds: int = 0) -> None:
        super().__init__(own_kinds)
        self.whole = nn.Sequential(conv(128, 48), nn.ReLU(), nn.Conv2d(48, 96, 6), nn.ReLU())
        self.whole_head = nn.Conv2d(96, 10, 1)

    def forward(self, rgb: Tensor) -> tuple[Tensor, ...]:
        """The outputs of `segment.model_file.SKIN_OUTPUTS`, for a batch."""
        return self.features_and_outputs(rgb)[1:]

    def features_and_outputs(self, rgb: Tensor) -> tuple[Tensor, ...]:
        """The decoder's features at stride 16, and then the outputs."""
        by32, middle, labels = self.features_and_labels(rgb)
        whole = self.whole_head(self.whole(by32)).flatten(1)
        return middle, labels, whole[:, :9], whole[:, 9]
