import io
import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from pomograde.batch import stored_views
from pomograde.cli.main import app
from pomograde.core.errors import PomogradeError
from pomograde.core.labels import Label
from pomograde.core.photo import Photo
from pomograde.evaluation.labelled import read_labelled
from pomograde.grader import Grader, Settings
from pomograde.reports.export import labelme, write_coco
from pomograde.segment.marks import find_marks
from pomograde.segment.model_file import MODELS
from pomograde.segment.skin_spec import MarkRule
from pomograde.simulate import Blemish, Camera, Placed, make_fruit, render
from pomograde.station import packing

torch, onnx = pytest.importorskip("torch"), pytest.importorskip("onnx")

from pomograde.training.data.labelled import ANY_DEFECT, OWN_KINDS, SOUND, bits  # noqa: E402
from pomograde.training.data.pseudo_labels import pseudo_labelled  # noqa: E402
from pomograde.training.export import load_weights  # noqa: E402
from pomograde.training.nets.ensemble import Ensemble  # noqa: E402
from pomograde.training.nets.losses import skin_loss  # noqa: E402
from pomograde.training.nets.mobilenet import FastNetwork  # noqa: E402

CAMERA = Camera((300, 260), 1100)


def stained(seed):
    """A green apple with a violet stain, and the stain's centre."""
    rgb = render([Placed(make_fruit(seed, colour="green"))], CAMERA).rgb.copy()
    x, y = (np.random.default_rng(seed).integers(-30, 30, 2) + np.array([150, 130])).tolist()
    return cv2.circle(rgb, (x, y), 18, (90, 50, 150), -1), (x, y)


def write_labelled(folder, count, name):
    for seed in range(count):
        rgb, (x, y) = stained(seed)
        Image.fromarray(rgb).save(folder / f"{seed}.png")
        shape = {"label": name, "shape_type": "circle", "points": [[x, y], [x + 18, y]]}
        size = {"imageWidth": 300, "imageHeight": 260}
        document = {"imagePath": f"{seed}.png", "shapes": [shape], **size}
        (folder / f"{seed}.json").write_text(json.dumps(document))


def train(folder, *options):
    command = ["train", "skin", folder, "--out", folder / "m.onnx", "--model", "fast", *options]
    return CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)


def test_train_skin_learns_a_named_kind(tmp_path):
    write_labelled(tmp_path, 8, "Ink_Stain")
    output = train(tmp_path, "--kind", "ink stain", "--steps", 40).output
    assert re.search(r"kind is named.* 1\.000 +2$", output, re.MULTILINE)
    grader = Grader(Settings(model=tmp_path / "m.onnx"))
    rgb, centre_xy = stained(20)
    defect = grader.grade(Photo.from_array(rgb))[0].apple.defects[0]
    assert (defect.name, defect.kind) == ("ink stain", Label.OTHER_BLEMISH)
    assert defect.centre_xy == pytest.approx(centre_xy, abs=4)
    rot = Blemish(Label.ROT, 600, polar_deg=90, azimuth_deg=0)
    rotten = render([Placed(make_fruit(21, colour="green", blemishes=[rot]))], CAMERA)
    assert grader.grade(rotten.photo())[0].apple.defects[0].own_kind is None
    truth = read_labelled(tmp_path, own_kinds=grader.own_kinds)[0]
    assert truth.lesion_mask((300, 260)).sum() == pytest.approx(np.pi * 18**2, rel=0.1)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ([], "'pit' is none of.*--kind"),
        (["pit", "scald"], "shows 'scald'"),
        (["Rot"], "cannot be the name"),
        ([" "], "cannot be the name"),
        (list("abcdef"), "room for 5"),
    ],
)
def test_a_kind_that_cannot_be_learnt_is_refused(tmp_path, kinds, message):
    write_labelled(tmp_path, 4, "pit")
    with pytest.raises(PomogradeError, match=message):
        train(tmp_path, *(part for kind in kinds for part in ("--kind", kind)))


def test_new_kinds_leave_the_old_outputs_as_they_were():
    rgb = torch.from_numpy(stained(0)[0][None, 30:222, 50:242].copy())
    plain, wider = FastNetwork(), FastNetwork(own_kinds=2)
    for network in (plain, wider):
        load_weights(network, onnx.load(MODELS / "fast.onnx"))
    old, new = plain(rgb)[0], wider(rgb)[0]
    torch.testing.assert_close(new[:, : len(Label)], old, atol=1e-3, rtol=0)
    assert new.shape[1] == len(Label) + 2
    assert not new[:, len(Label) :].any()


def test_the_accurate_decoder_takes_new_kinds_too():
    plain, wider = Ensemble(), Ensemble(own_kinds=1)
    for network in (plain, wider):
        load_weights(network, onnx.load(MODELS / "accurate.onnx"))
    fine = torch.rand(1, 32, 4, 4)
    old, new = plain.decoder.labels(fine), wider.decoder.labels(fine)
    torch.testing.assert_close(new[:, :-1], old, atol=1e-4, rtol=0)


def test_the_loss_tells_own_kinds_from_named_defects_only():
    def loss(own_log_odds, allowed):
        logits = torch.zeros(1, len(Label) + 2, 4, 4)
        logits[:, len(Label) - 1] = 20
        logits[0, len(Label) :] = torch.tensor(own_log_odds)[:, None, None]
        sets, boxes = torch.full((1, 4, 4), allowed), torch.zeros(1, 4, 4, dtype=torch.uint8)
        axis = torch.zeros(1, 9), torch.full((1, 3), torch.nan)
        terms = skin_loss(logits, axis[0], torch.zeros(1), sets, boxes, axis[1], torch.ones(1))
        return float(terms["own kind"]), float(terms["pixels"] + terms["overlap"])

    assert loss([-20, 20], OWN_KINDS[1]) == pytest.approx((0, 0), abs=1e-4)
    for wrong in (OWN_KINDS[0], bits(Label.OTHER_BLEMISH), bits(Label.ROT)):
        assert loss([-20, 20], wrong)[0] > 1
    assert loss([-20, 20], ANY_DEFECT)[0] == loss([-20, 20], SOUND)[0] == 0


def test_only_an_other_blemish_gets_the_likeliest_own_kind():
    defect, rgb = np.zeros((64, 64), np.float32), np.zeros((64, 64, 3), np.uint8)
    defect[20:40, 20:40], rgb[20:40, 20:40] = 0.99, 200

    def name(kind, **log_odds):
        kinds = np.zeros((6, 32, 32))
        kinds[kind] = 1
        maps = {name: np.full((32, 32), value) for name, value in log_odds.items()}
        return find_marks(defect, kinds, rgb, MarkRule(), maps)[0].name

    assert [name(5, a=1, b=2), name(5, a=-1), name(0, a=3)] == ["b", "other blemish", "rot"]


def test_the_name_survives_storing_exporting_and_teaching():
    spot = Blemish(Label.OTHER_BLEMISH, 200, polar_deg=90, azimuth_deg=0)
    scene = render([Placed(make_fruit(1, blemishes=[spot]))], CAMERA)
    [view] = scene.views()
    view = replace(view, marks=tuple(replace(mark, own_kind="pit") for mark in view.marks))
    assert stored_views.unpack_views(stored_views.pack_views([view]))[0].marks[0].name == "pit"
    assert packing.unpack_views(packing.pack_views([view]), "a")[0].marks[0].name == "pit"
    write_coco([("a.png", labelme([view]))], text := io.StringIO())
    coco = json.loads(text.getvalue())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    assert {names[one["category_id"]] for one in coco["annotations"]} - {"cavity"} == {
        "apple",
        "pit",
    }
    assert (pseudo_labelled(scene.photo(), view, "a", ["x", "pit"]).allowed == OWN_KINDS[1]).any()
