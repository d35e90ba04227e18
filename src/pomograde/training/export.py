"""Moving networks between torch and ONNX model files."""

import io
import json
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from pomograde.core.files import write_whole
from pomograde.segment.model_file import (
    DETECTOR_OUTPUTS,
    FORMAT_VERSION,
    METADATA_KEY,
    SKIN_OUTPUTS,
)
from pomograde.training.nets import dinov2
from pomograde.training.quantise import float_model


def detector_graph(network: nn.Module) -> onnx.ModelProto:
    """The detector, for pictures of any size."""
    return _exported(network, {"rgb": _picture(128)}, DETECTOR_OUTPUTS, {1: "height", 2: "width"})


def skin_graph(network: nn.Module, side_px: int) -> onnx.ModelProto:
    """A skin network that takes only the picture."""
    return _exported(network, {"rgb": _picture(side_px)}, SKIN_OUTPUTS, {})


def accurate_graph(backbone: onnx.ModelProto, head: nn.Module) -> onnx.ModelProto:
    """The backbone, and a decoder or an ensemble that reads its tokens, as one graph."""
    inputs = {
        "rgb": _picture(dinov2.INPUT_PX),
        "patches": torch.zeros(1, dinov2.GRID**2, dinov2.CHANNELS, dtype=torch.int8),
        "summary": torch.zeros(1, dinov2.WIDTH),
    }
    first, second = backbone.graph, _exported(head, inputs, SKIN_OUTPUTS, {}).graph
    nodes, constants = [*first.node, *second.node], [*first.initializer, *second.initializer]
    graph = onnx.helper.make_graph(nodes, "accurate", first.input, second.output, constants)
    return onnx.helper.make_model(graph, opset_imports=dinov2.OPSETS, ir_version=8)


def backbone_of(accurate: onnx.ModelProto) -> onnx.ModelProto:
    """The backbone that `accurate_graph` was given."""
    nodes = [node for node in accurate.graph.node if node.name.startswith(dinov2.PREFIX)]
    constants = [one for one in accurate.graph.initializer if one.name.startswith(dinov2.PREFIX)]
    return dinov2.assemble(nodes, constants)


def load_weights(network: nn.Module, model: onnx.ModelProto) -> None:
    """Give `network` the weights with which it was exported. New output channels are zero."""
    saved = {tensor.name: tensor for tensor in float_model(model).graph.initializer}
    for name, weight in network.state_dict().items():
        known = torch.tensor(onnx.numpy_helper.to_array(saved[name]))
        weight.zero_()[: len(known)] = known


def save(model: onnx.ModelProto, settings: dict[str, Any], path: Path) -> None:
    """Write a model file: the graph, with the settings and the names of its outputs inside."""
    outputs = [output.name for output in model.graph.output]
    text = json.dumps({**settings, "outputs": outputs, "format_version": FORMAT_VERSION})
    onnx.helper.set_model_props(model, {METADATA_KEY: text})
    write_whole(path, model.SerializeToString())


def _picture(side_px: int) -> torch.Tensor:
    return torch.zeros(1, side_px, side_px, 3, dtype=torch.uint8)


def _exported(
    network: nn.Module,
    inputs: dict[str, torch.Tensor],
    outputs: tuple[str, ...],
    free_axes: dict[int, str],
) -> onnx.ModelProto:
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={"rgb": free_axes},
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())
