"""Static 8-bit quantisation of the detector and the fast skin model.

onnxruntime's quantiser alone moves the marks too much. So the channels are first equalised (Nagel
et al., 2019), and each weight's rounding error is made up for by the weights that are not yet
rounded (GPTQ; Frantar et al., 2023). `benchmarks.int8` compares the result with the float network.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper

from pomograde.core.arrays import Bytes, Floats
from pomograde.core.errors import PomogradeError
from pomograde.segment.model_file import session
from pomograde.training.train import Sampler

LARGEST_WEIGHT = 63
"""7 bits: with 8, the 16-bit sums of AVX2 processors without VNNI can overflow."""
_PICTURES = 128
_PATCHES = 64
"""Of each layer's input in each picture, for the statistics that guide the rounding."""
_DAMPING = 0.01
_LEAST_PEAK = 0.25
"""Of the median channel's. A channel that is nearly dead in the sample is not amplified further."""
_MOST_ERROR = 0.2
"""A sound result has about 0.02. A graph with layers of another kind can have far more."""
_KEEP_CHANNELS = ("Add", "Relu", "Resize", "ReduceMean")


def quantised(model: onnx.ModelProto, sample: Sampler) -> onnx.ModelProto:
    """The graph in 8 bits, calibrated on `sample`'s pictures. `float_model` gives `model` back.

    The layers that give the outputs, and those that give one value for a whole picture, stay float.
    """
    rng = np.random.default_rng(0)
    network = _Network(deepcopy(model), [sample(rng)[0][0] for _ in range(_PICTURES)])
    _equalise(network)
    steps = _round_weights(network)
    _fold_stem(network, steps)
    result = _with_quantised_activations(network, steps)
    if (error := _relative_error(model, result, network.pictures[:8])) > _MOST_ERROR:
        raise PomogradeError(f"in 8 bits the network's outputs change by {error:.0%}")
    # onnxruntime does not read this part of a file.
    result.training_info.add().algorithm.CopyFrom(model.graph)
    return result


def float_model(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model before `quantised`, with its exact weights; `model` itself if it never was."""
    if not model.training_info:
        return model
    original = deepcopy(model)
    original.graph.CopyFrom(model.training_info[0].algorithm)
    original.ClearField("training_info")
    return original


def _relative_error(exact: onnx.ModelProto, near: onnx.ModelProto, rgb: Sequence[Bytes]) -> float:
    """The mean change of the first output, in units of its spread."""
    first, second = (
        np.array([running.run(None, {"rgb": one[None]})[0] for one in rgb])
        for running in (session(model.SerializeToString()) for model in (exact, near))
    )
    return float(np.abs(first - second).mean() / first.std())


class _Network:
    """A float graph whose weights can be changed by name, and the pictures to try it on."""

    def __init__(self, model: onnx.ModelProto, pictures: Sequence[Bytes]) -> None:
        self.model, self.pictures, self.nodes = model, pictures, model.graph.node
        self.convs = [node for node in self.nodes if node.op_type == "Conv"]
        self._weights = {tensor.name: tensor for tensor in model.graph.initializer}

    def __getitem__(self, name: str) -> Floats:
        return numpy_helper.to_array(self._weights[name])

    def __setitem__(self, name: str, value: Floats) -> None:
        self._weights[name].CopyFrom(numpy_helper.from_array(value.astype(np.float32), name))

    def activations(self, names: Collection[str]) -> Iterator[dict[str, Floats]]:
        """For each picture, these tensors as (channels, height, width)."""
        probe, names = deepcopy(self.model), sorted(names)
        probe.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
        running = session(probe.SerializeToString())
        for rgb in self.pictures:
            batches = running.run(names, {"rgb": rgb[None]})
            yield {name: batch[0] for name, batch in zip(names, batches, strict=True)}

    def inner_streams(self) -> list[frozenset[str]]:
        """Sets of tensors with the same channels, which only convolutions write and read."""
        streams: dict[str, frozenset[str]] = {}
        outer = {output.name for output in self.model.graph.output}
        for node in self.nodes:
            if node.op_type == "Conv":
                streams[node.output[0]] = frozenset(node.output)
            elif node.op_type in _KEEP_CHANNELS:
                joined = frozenset(node.output).union(*(streams.get(x, ()) for x in node.input))
                streams |= dict.fromkeys(joined, joined)
            else:
                outer.update(node.input)
        return [stream for stream in dict.fromkeys(streams.values()) if stream.isdisjoint(outer)]


def _equalise(network: _Network) -> None:
    """Rescale channels so that they share a tensor's 256 levels better. No output changes."""
    streams = network.inner_streams()
    # What a ReLU cuts off is never stored.
    before_relu = {node.input[0] for node in network.nodes if node.op_type == "Relu"}
    peaks: dict[str, Any] = defaultdict(float)
    for tensors in network.activations(frozenset().union(*streams) - before_relu):
        for name, x in tensors.items():
            peaks[name] = np.maximum(peaks[name], np.abs(x).max(axis=(1, 2)))
    for stream in streams:
        peak = np.max([peaks[name] for name in stream - before_relu], axis=0) + 1e-6
        # Equal peaks would make the next layer's weights unequal. The root shares the burden.
        scale = np.sqrt(np.maximum(peak, _LEAST_PEAK * np.median(peak[peak > 1e-3 * peak.max()])))
        for conv in network.convs:
            source, weight, bias = conv.input
            if conv.output[0] in stream:
                network[weight] = network[weight] / scale[:, None, None, None]
                network[bias] = network[bias] / scale
            if source in stream:
                filters = network[weight]
                network[weight] = filters * scale.reshape(-1, filters.shape[1], 1, 1)


def _round_weights(network: _Network) -> dict[str, Floats]:
    """Round the layers that will run in 8 bits. Gives the step of each filter, by weight name."""
    inner = next(network.activations(frozenset().union(*network.inner_streams())))
    maps = {name for name, x in inner.items() if x[0].size > 1}
    layers = [
        (conv.input[0], conv.input[1], conv.input[2], network[conv.input[1]].shape)
        for conv in network.convs
        if conv.output[0] in maps
    ]
    rng = np.random.default_rng(0)
    moments: dict[str, Any] = defaultdict(float)
    for tensors in network.activations({source for source, *_ in layers}):
        for source, weight, _, shape in layers:
            patches = _patches(tensors[source], shape, rng)
            moments[weight] += patches @ patches.mT
    steps = {}
    for _, weight, bias, shape in layers:
        filters = network[weight].reshape(shape[0], -1)
        steps[weight] = np.maximum(np.abs(filters).max(axis=1), 1e-6) / LARGEST_WEIGHT
        step = steps[weight][:, None]
        rounded = _gptq(np.column_stack([filters, network[bias]]) / step, moments[weight]) * step
        network[weight], network[bias] = rounded[:, :-1].reshape(shape), rounded[:, -1]
    return steps


def _patches(x: Floats, weight_shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """(groups, values, `_PATCHES`): what a filter sees at random places, and 1 for its bias."""
    _, channels, side, _ = weight_shape
    padded = np.pad(x, [(0, 0), (side // 2,) * 2, (side // 2,) * 2]) if side > 1 else x
    rows, columns = (rng.integers(length, size=_PATCHES) for length in x.shape[1:])
    windows = sliding_window_view(padded, (side, side), (1, 2))[:, rows, columns]
    patches = np.moveaxis(windows, 1, -1).reshape(-1, channels * side**2, _PATCHES)
    return np.concatenate([patches, np.ones_like(patches[:, :1])], axis=1)


def _gptq(filters: Floats, moments: Floats) -> Floats:
    """Filters (n, values) in whole numbers but for the last value, with the least change of output.

    `moments` (groups, values, values) are the second moments of their inputs.
    """
    groups, values, _ = moments.shape
    mean_power = moments.diagonal(axis1=1, axis2=2)[:, :-1].mean(axis=1) + 1e-3
    damped = moments + _DAMPING * mean_power[:, None, None] * np.eye(values)
    upper = np.linalg.cholesky(np.linalg.inv(damped), upper=True)[:, None]
    grouped = filters.astype(float).reshape(groups, -1, values)
    for at in range(values - 1):
        exact = grouped[..., at, None]
        error = exact - np.rint(exact).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        grouped[..., at:] -= error * (upper[..., at, at:] / upper[..., at, at, None])
    return grouped.reshape(filters.shape)


def _fold_stem(network: _Network, steps: dict[str, Floats]) -> None:
    """Let the first layer (3 x 3, stride 2) read 4 pixels as 12 channels, and write 2 as one.

    No output changes. onnxruntime's quick 8-bit kernel needs a multiple of four channels.
    """
    stem = network.convs[0]
    _, weight, bias = stem.input
    filters = network[weight].transpose(0, 2, 3, 1)
    # Two cells hold pixels 0 to 7. The first output reads 3 to 5, and the second 5 to 7.
    pair = [np.pad(filters, [(0, 0), (0, 0), (left, 5 - left), (0, 0)]) for left in (3, 5)]
    network[weight] = np.reshape(pair, (-1, 3, 2, 12)).transpose(0, 3, 1, 2)
    network[bias], steps[weight] = np.tile(network[bias], 2), np.tile(steps[weight], 2)
    stem.ClearField("attribute")
    stem.attribute.extend(map(helper.make_attribute, ("strides", "pads"), ([2, 1], [1, 1, 1, 0])))

    def regroup(source: str, target: str, channels: int) -> onnx.NodeProto:
        shape = numpy_helper.from_array(np.array([0, 0, -1, channels]), f"{target}.shape")
        network.model.graph.initializer.append(shape)
        return helper.make_node("Reshape", [source, shape.name], [target], target)

    nodes = list(network.nodes)
    after = nodes.index(stem) + 2
    relu = nodes[after - 1]
    nodes[after:after] = [
        helper.make_node("Transpose", ["pairs"], ["pairs_last"], "pairs_last", perm=[0, 2, 3, 1]),
        regroup("pairs_last", "pixels_last", len(filters)),
        helper.make_node("Transpose", ["pixels_last"], relu.output, "pixels", perm=[0, 3, 1, 2]),
    ]
    nodes[0].input[0], relu.output[0] = "quads", "pairs"
    network.model.graph.ClearField("node")
    network.model.graph.node.extend([regroup("rgb", "quads", 12), *nodes])


def _with_quantised_activations(network: _Network, steps: dict[str, Floats]) -> onnx.ModelProto:
    """The graph in ONNX's QDQ form, in which onnxruntime finds the layers to run in 8 bits."""
    # This loads onnxruntime, which must wait until `model_file` has turned its telemetry off.
    from onnxruntime import quantization

    feeds = ({"rgb": rgb[None]} for rgb in network.pictures)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Bytes] | None:
            return next(feeds, None)

    fixed = {
        name: [{"axis": 0, "scale": one, "zero_point": np.int8(0)} for one in step]
        for name, step in steps.items()
    }
    with TemporaryDirectory() as folder:
        logging.disable(logging.WARNING)  # It advises a step that these graphs do not need.
        try:
            quantization.quantize_static(
                network.model,
                path := Path(folder) / "quantised.onnx",
                Reader(),
                op_types_to_quantize=["Conv", "Add", "Relu", "Resize", "Reshape", "Transpose"],
                nodes_to_exclude=[one.name for one in network.convs if one.input[1] not in steps],
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                extra_options={"TensorQuantOverrides": fixed},
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(path)
