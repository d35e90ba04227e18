import numpy as np
import pytest

from pomograde.core.labels import DEFECTS, Label
from pomograde.segment.model_file import MODELS, session
from pomograde.segment.skin import NetworkSegmenter
from pomograde.simulate import Blemish, Placed, facing, make_fruit, render

torch, onnx = pytest.importorskip("torch"), pytest.importorskip("onnx")

from pomograde.training.export import backbone_of, load_weights  # noqa: E402
from pomograde.training.nets.ensemble import Ensemble  # noqa: E402


class Fixed(torch.nn.Module):
    """A network that gives these probabilities at every pixel."""

    def __init__(self, probabilities, side):
        super().__init__()
        self.logits = torch.tensor(probabilities).log()[None, :, None, None]
        self.logits = self.logits.expand(-1, -1, side, side)

    def forward(self, *inputs):
        return self.logits, None, None

    def features_and_labels(self, rgb):
        return None, None, self.logits


def test_only_sound_against_defect_is_averaged():
    ensemble = Ensemble()
    # Of the skin, the first takes 75% for a defect and the second 25%.
    ensemble.decoder = Fixed([0.1, 0.2, 0.06, 0.04, 0.3, 0.1, 0.1, 0.05, 0.03, 0.02], 8)
    ensemble.fast = Fixed([0.2, 0.4, 0.1, 0.1, 0.01, 0.01, 0.01, 0.01, 0.06, 0.1], 4)
    logits = ensemble(torch.zeros(1, 16, 16, 3), None, None)[0]
    expected = [0.1, 0.4, 0.06, 0.04, *np.array([0.3, 0.1, 0.1, 0.05, 0.03, 0.02]) * 0.4 / 0.6]
    np.testing.assert_allclose(logits.softmax(1)[0, :, 3, 5], expected, rtol=1e-4)


@pytest.mark.parametrize(("side", "expected"), [(2, 0.99), (30, 0.5)])
def test_the_fast_network_doubts_a_large_mark_and_not_a_small_spot(side, expected):
    clean, rot = ([1e-5] * number + [1] + [1e-5] * (9 - number) for number in (1, 4))
    ensemble = Ensemble()
    ensemble.decoder, ensemble.fast = Fixed(clean, 64), Fixed(clean, 32)
    ensemble.decoder.logits = ensemble.decoder.logits.clone()
    ensemble.decoder.logits[..., :side, :side] = Fixed(rot, side).logits
    logits = ensemble(torch.zeros(1, 128, 128, 3), None, None)[0]
    assert logits.softmax(1)[0, 4, 0, 0].item() == pytest.approx(expected, abs=0.01)


def test_the_shipped_file_loads_into_torch_unchanged():
    bruise = Blemish(Label.BRUISE, 200, polar_deg=90, azimuth_deg=0)
    scene = render([Placed(make_fruit(3, colour="yellow", blemishes=[bruise]), facing())])
    segmenter, shipped = NetworkSegmenter(), onnx.load(MODELS / "accurate.onnx")
    rgb = segmenter(scene.photo(), scene.sights[0].outline).rgb
    tokens = session(backbone_of(shipped).SerializeToString()).run(None, {"rgb": rgb[None]})
    load_weights(ensemble := Ensemble().eval(), shipped)
    with torch.no_grad():
        ours = ensemble(*map(torch.from_numpy, (rgb[None], *tokens)))[0][0].softmax(0)
    theirs = torch.from_numpy(segmenter.network(rgb)["labels"]).softmax(0)
    assert theirs[-len(DEFECTS) :].sum(0).max() > 0.5
    torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=0)
