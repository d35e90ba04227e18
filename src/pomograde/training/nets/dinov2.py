"""The frozen backbone of the accurate model, as an ONNX graph with 8-bit weights.

It is DINOv2-small with registers (Oquab et al., 2024; Darcet et al., 2024). The graph is written
directly, so that it uses onnxruntime's fused attention. Training runs this same graph, and so the
decoder learns from exactly the features that it will be given.
"""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from pomograde.core.arrays import Floats
from pomograde.training.quantise import LARGEST_WEIGHT

REPOSITORY = "facebook/dinov2-with-registers-small"
REVISION = "0d9846e56b43a21fa46d7f3f5070f0506a5795a9"
PATCH_PX, GRID, WIDTH = 14, 24, 384
INPUT_PX = PATCH_PX * GRID
TAPS = (3, 6, 9, 12)
"""The blocks whose tokens the decoder gets."""
CHANNELS = WIDTH * len(TAPS)
STEPS_PER_SD = 32
"""Patch tokens leave the backbone as int8, with this many steps to a standard deviation."""
PREFIX = "backbone."
OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]

_HEADS = 6
_EXTRA_TOKENS = 5
"""The class token and four registers come before the patches."""
_FUSED = {"DynamicQuantizeMatMul", "MultiHeadAttention", "Gelu"}
_IMAGENET_MEAN, _IMAGENET_SD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], "f")


class _Graph:
    """Collects nodes. An input that is not a name becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, op: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        name = f"{PREFIX}{len(self.nodes)}"
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        domain = "com.microsoft" if op in _FUSED else ""
        node = helper.make_node(op, names, [output or name], name, domain=domain, **attributes)
        self.nodes.append(node)
        return output or name

    def _constant(self, value: Any) -> str:
        name = f"{PREFIX}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def linear(self, x: str, weight: Floats, bias: Floats | str) -> str:
        """A linear layer with a scale for each output channel. Its input is quantised as run."""
        scale = np.abs(weight).max(axis=1) / LARGEST_WEIGHT
        steps = np.rint(weight.T / scale).astype(np.int8, order="C")
        return self("DynamicQuantizeMatMul", x, steps, scale, "", bias)

    def layer_norm(self, x: str, weight: Floats, bias: Floats) -> str:
        """Normalise each token."""
        return self("LayerNormalization", x, weight, bias, epsilon=1e-6)


def download() -> dict[str, Floats]:
    """The published weights, at the pinned revision."""
    return load_file(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))


def backbone(weights: Mapping[str, Floats], mean: Floats, sd: Floats) -> onnx.ModelProto:
    """The graph from ``rgb`` to ``patches`` and ``summary``.

    ``patches`` (1, GRID², CHANNELS) are the normalised tokens of the `TAPS`, standardised by `mean`
    and `sd` (CHANNELS,). ``summary`` (1, WIDTH) is the model's class token.
    """
    graph = _Graph()
    x = _embed(graph, weights)
    taps = []
    for block in range(max(TAPS)):
        prefix = f"encoder.layer.{block}."
        own = {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
        x = graph("Add", x, _attention(graph, x, own))
        x = graph("Add", x, _feed_forward(graph, x, own))
        if block + 1 in TAPS:
            patches = graph("Slice", x, [_EXTRA_TOKENS], [_EXTRA_TOKENS + GRID**2], [1])
            taps.append(graph.layer_norm(patches, np.ones(WIDTH, "f"), np.zeros(WIDTH, "f")))
    centred = graph("Sub", graph("Concat", *taps, axis=2), mean.astype("f"))
    steps = graph("Mul", centred, (STEPS_PER_SD / sd).astype("f"))
    graph("QuantizeLinear", steps, np.float32(1), np.int8(0), output="patches")
    first = graph("Gather", x, 0, axis=1)
    summary = graph.layer_norm(first, weights["layernorm.weight"], weights["layernorm.bias"])
    graph("Identity", summary, output="summary")
    return assemble(graph.nodes, graph.constants)


def assemble(nodes: list[onnx.NodeProto], constants: list[TensorProto]) -> onnx.ModelProto:
    """The backbone's nodes and constants as a model of its own."""
    value = helper.make_tensor_value_info
    inputs = [value("rgb", TensorProto.UINT8, [1, INPUT_PX, INPUT_PX, 3])]
    outputs = [
        value("patches", TensorProto.INT8, [1, GRID**2, CHANNELS]),
        value("summary", TensorProto.FLOAT, [1, WIDTH]),
    ]
    graph = helper.make_graph(nodes, "dinov2", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=OPSETS, ir_version=8)


def _embed(graph: _Graph, weights: Mapping[str, Floats]) -> str:
    def get(name: str) -> Floats:
        return weights[f"embeddings.{name}"]

    x = graph("Transpose", graph("Cast", "rgb", to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
    x = graph("Div", graph("Sub", x, _IMAGENET_MEAN[:, None, None]), _IMAGENET_SD[:, None, None])
    projection = (get(f"patch_embeddings.projection.{part}") for part in ("weight", "bias"))
    x = graph("Conv", x, *projection, strides=[PATCH_PX] * 2)
    x = graph("Transpose", graph("Reshape", x, [1, WIDTH, -1]), perm=[0, 2, 1])
    positions = get("position_embeddings")[0]
    side = round((len(positions) - 1) ** 0.5)
    planes = positions[1:].T.reshape(WIDTH, side, side)
    resized = [cv2.resize(plane, (GRID, GRID), interpolation=cv2.INTER_AREA) for plane in planes]
    x = graph("Add", x, np.dstack(resized).reshape(1, -1, WIDTH))
    extra = np.concatenate([get("cls_token") + positions[0], get("register_tokens")], axis=1)
    return graph("Concat", extra, x, axis=1)


def _layer(block: Mapping[str, Floats], name: str) -> tuple[Floats, Floats]:
    return block[f"{name}.weight"], block[f"{name}.bias"]


def _attention(graph: _Graph, x: str, block: Mapping[str, Floats]) -> str:
    x = graph.layer_norm(x, *_layer(block, "norm1"))
    parts = (_layer(block, f"attention.attention.{name}") for name in ("query", "key", "value"))
    x = graph("MultiHeadAttention", *(graph.linear(x, *part) for part in parts), num_heads=_HEADS)
    (weight, bias), gain = _layer(block, "attention.output.dense"), block["layer_scale1.lambda1"]
    return graph.linear(x, weight * gain[:, None], bias * gain)


def _feed_forward(graph: _Graph, x: str, block: Mapping[str, Floats]) -> str:
    x = graph.layer_norm(x, *_layer(block, "norm2"))
    x = graph("Gelu", graph.linear(x, *_layer(block, "mlp.fc1")))
    # A few tokens are far larger than the rest here. With one scale for all, the rest would lose
    # most of their bits, so each token is scaled by its own largest value.
    peak = graph("Add", graph("ReduceMax", x, axes=[2]), np.float32(0.2))
    (weight, bias), gain = _layer(block, "mlp.fc2"), block["layer_scale2.lambda1"]
    x = graph.linear(graph("Div", x, peak), weight * gain[:, None], "")
    return graph("Add", graph("Mul", x, peak), bias * gain)
