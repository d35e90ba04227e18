from functools import cache

import cv2
import numpy as np
import pytest

from pomograde.core.errors import PomogradeError
from pomograde.segment.model_file import MODELS, onnxruntime, session

pytest.importorskip("torch")

import onnx

from pomograde.core.labels import Label
from pomograde.simulate import Blemish, Placed, make_fruit, render
from pomograde.training import export, quantise
from pomograde.training.nets.mobilenet import FastNetwork

SIZES_WH = {"fast": (192, 192), "detector": (160, 96)}


@cache
def apple(seed):
    blemish = Blemish([Label.ROT, Label.SCAB][seed % 2], 400, polar_deg=85, azimuth_deg=10)
    return render([Placed(make_fruit(seed, blemishes=[blemish]))], noise=1).views()[0].rgb


def picture(name, seed):
    return cv2.resize(np.rot90(apple(seed % 4), seed // 4), SIZES_WH[name])


@cache
def models(name):
    """The shipped network in float, and in 8 bits as calibrated on rendered apples."""
    plain = quantise.float_model(onnx.load(MODELS / f"{name}.onnx"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quantise, "_PICTURES", 24)
        return plain, quantise.quantised(plain, lambda rng: ([picture(name, rng.integers(12))], []))


@pytest.mark.parametrize("name", SIZES_WH)
def test_the_outputs_stay_on_pictures_that_it_was_not_calibrated_on(name):
    plain, quick = (session(model.SerializeToString()) for model in models(name))
    for seed in range(12, 16):
        feed = {"rgb": picture(name, seed)[None]}
        for exact, near in zip(plain.run(None, feed), quick.run(None, feed), strict=True):
            assert near.shape == exact.shape
            assert np.abs(near - exact).mean() < 0.05 * max(np.abs(exact).mean(), 1)


@pytest.mark.parametrize("name", SIZES_WH)
def test_nearly_every_layer_runs_in_integers_that_cannot_overflow_avx2(name, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "run.onnx"), 3
    onnxruntime.InferenceSession(models(name)[1].SerializeToString(), options)
    graph = onnx.load(tmp_path / "run.onnx").graph
    kinds = [node.op_type for node in graph.node]
    assert kinds.count("QLinearConv") > 10 * kinds.count("Conv")
    saved = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = [saved[node.input[3]] for node in graph.node if node.op_type == "QLinearConv"]
    # The instruction adds two products of a byte and a weight in 16 bits.
    assert 2 * 255 * max(np.abs(one.astype(int)).max() for one in weights) < 2**15


def test_a_result_that_answers_differently_is_refused(monkeypatch):
    plain = models("detector")[0]
    monkeypatch.setattr(quantise, "_PICTURES", 4)
    monkeypatch.setattr(quantise, "LARGEST_WEIGHT", 1)
    with pytest.raises(PomogradeError, match="outputs change"):
        quantise.quantised(plain, lambda rng: ([picture("detector", rng.integers(4))], []))


def test_training_goes_on_from_the_exact_weights():
    networks = FastNetwork(), FastNetwork()
    for network, model in zip(networks, models("fast"), strict=True):
        export.load_weights(network, onnx.load_from_string(model.SerializeToString()))
    for exact, loaded in zip(*(one.parameters() for one in networks), strict=True):
        assert exact.any()
        assert exact.equal(loaded)


def test_rounding_with_correlated_inputs_beats_plain_rounding():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(20, 3)) @ rng.normal(size=(3, 500)) + rng.normal(0, 0.1, (20, 500))
    inputs = np.vstack([inputs + 1, np.ones(500)])
    filters = rng.normal(0, 10, (8, 21))
    rounded = quantise._gptq(filters, (inputs @ inputs.T)[None])
    np.testing.assert_allclose(rounded[:, :-1], np.rint(rounded[:, :-1]), atol=1e-9)
    errors = [np.linalg.norm((one - filters) @ inputs) for one in (rounded, np.rint(filters))]
    assert errors[0] < 0.5 * errors[1]
