import io
import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from typer.testing import CliRunner

from pomograde.cli.main import app
from pomograde.core.errors import PomogradeError
from pomograde.core.labels import Label
from pomograde.evaluation.label_files import find_labels
from pomograde.evaluation.scores import Mean
from pomograde.grader import Grader, Settings
from pomograde.reports.export import labelme, write_coco
from pomograde.segment.model_file import MODELS, SHIPPED, session
from pomograde.simulate.blemishes import Blemish
from pomograde.simulate.camera import Camera
from pomograde.simulate.fruit import make_fruit
from pomograde.simulate.scene import Placed, render

torch, onnx = pytest.importorskip("torch"), pytest.importorskip("onnx")

from pomograde.training.data.labelled import ANY_DEFECT, SOUND, bits, fill  # noqa: E402
from pomograde.training.data.user_photos import user_photo  # noqa: E402
from pomograde.training.export import load_weights  # noqa: E402
from pomograde.training.nets.losses import skin_loss  # noqa: E402
from pomograde.training.nets.mobilenet import FastNetwork  # noqa: E402
from pomograde.training.quantise import float_model  # noqa: E402
from pomograde.training.teach import Lesson  # noqa: E402

CAMERA = Camera((400, 300), 1100)


@pytest.fixture(scope="module")
def scene():
    scab = Blemish(Label.SCAB, 250, polar_deg=80, azimuth_deg=15)
    return render([Placed(make_fruit(1, colour="green", blemishes=[scab]))], CAMERA)


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def write_labelme(folder, scene):
    (folder / "a.json").write_text(json.dumps(labelme(scene.views(), "images\\a.png")))


def write_coco_file(folder, scene):
    with (folder / "coco.json").open("w") as file:
        write_coco([("a.png", labelme(scene.views(), "a.png"))], file)


def write_yolo(folder, scene):
    (folder / "labels").mkdir()
    (folder / "data.yaml").write_text("names: [Apple, SCAB, stem]")
    numbers = {"apple": 0, "scab": 1, "cavity": 2}
    lines = [
        [numbers[shape["label"]], *np.divide(shape["points"], CAMERA.size_wh).ravel()]
        for shape in labelme(scene.views())["shapes"]
    ]
    (folder / "labels/a.txt").write_text("\r\n".join(" ".join(map(str, line)) for line in lines))


def write_mask(folder, scene):
    (folder / "masks").mkdir()
    Image.fromarray(scene.labels).save(folder / "masks/a.png.png")


@pytest.fixture
def folder(tmp_path, scene):
    (tmp_path / "images").mkdir()
    Image.fromarray(scene.rgb).save(tmp_path / "images/a.png")
    return tmp_path


@pytest.mark.parametrize("write", [write_labelme, write_coco_file, write_yolo, write_mask])
def test_every_format_gives_the_true_labels(folder, scene, write):
    write(folder, scene)
    [labels] = find_labels(folder)
    photo = user_photo(labels, "a", Grader())
    assert overlap(photo.allowed == bits(Label.SCAB), scene.labels == Label.SCAB) > 0.9
    [body] = photo.bodies
    assert overlap(fill(scene.labels.shape, body) > 0, scene.instances > 0) > 0.96


def test_pycocotools_reads_the_export(scene):
    text = io.StringIO()
    write_coco([(name, labelme(scene.views())) for name in ("a.png", 'b "2".png')], text)
    coco = COCO()
    coco.dataset = json.loads(text.getvalue())
    coco.createIndex()
    scab, *_ = coco.loadAnns(coco.getAnnIds(imgIds=2, catIds=coco.getCatIds(["scab"])))
    assert overlap(coco.annToMask(scab) > 0, scene.labels == Label.SCAB) > 0.92
    assert scab["area"] == pytest.approx((scene.labels == Label.SCAB).sum(), rel=0.06)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('"scab"', '"sunburn"'), "'sunburn' is none of"),
        (('"polygon"', '"rectangle"'), "does not outline an area"),
        (('"imageWidth": 400', '"imageWidth": 225'), "upright photo"),
        (("a.png", "b.png"), "cannot find the photo b.png"),
        (('"imageHeight": 300', '"imageHeight": 0'), "cannot read the labels"),
        (('"shapes": [', '"shapes": [1, '), "cannot read the labels"),
        (("}", ""), "cannot read the labels"),
    ],
)
def test_bad_labels_name_their_cause(folder, scene, change, message):
    write_labelme(folder, scene)
    (folder / "a.json").write_text((folder / "a.json").read_text().replace(*change))
    with pytest.raises(PomogradeError, match=message):
        user_photo(find_labels(folder)[0], "a", Grader())


def test_the_shipped_file_loads_into_torch_unchanged(scene):
    network = FastNetwork()
    load_weights(network, shipped := onnx.load(MODELS / "fast.onnx"))
    rgb = scene.views()[0].rgb[None]
    in_float = session(float_model(shipped).SerializeToString()).run(None, {"rgb": rgb})
    for ours, runtime in zip(network(torch.from_numpy(rgb)), in_float, strict=True):
        np.testing.assert_allclose(ours.detach(), runtime, atol=2e-3)


def test_the_loss_does_not_mind_which_label_of_a_set_is_chosen():
    def loss(label, allowed):
        logits = torch.zeros(1, len(Label), 4, 4)
        logits[:, list(Label).index(label)] = 20
        sets, boxes = torch.full((1, 4, 4), allowed), torch.zeros(1, 4, 4, dtype=torch.uint8)
        unknown_axis = torch.full((1, 3), torch.nan)
        terms = skin_loss(
            logits, torch.zeros(1, 9), torch.zeros(1), sets, boxes, unknown_axis, torch.ones(1)
        )
        return float(terms["pixels"] + terms["overlap"] + terms["kind"] + terms["axis"])

    assert loss(Label.ROT, ANY_DEFECT) == pytest.approx(0, abs=1e-5)
    assert loss(Label.SCAB, ANY_DEFECT) == pytest.approx(0, abs=1e-5)
    assert loss(Label.SCAB, SOUND | ANY_DEFECT) == pytest.approx(0, abs=1e-5)
    assert loss(Label.SOUND, ANY_DEFECT) > 10


@pytest.mark.parametrize("base", SHIPPED)
def test_train_skin_learns_a_defect_that_the_shipped_model_does_not_know(tmp_path, base):
    """Here a pink blush counts as a defect, which the shipped model was taught to ignore."""
    (tmp_path / "masks").mkdir()
    for seed in range(9):
        scene = render([Placed(make_fruit(seed, colour="green"))], CAMERA)
        centre = np.random.default_rng(seed).integers(-40, 40, 2) + np.array([200, 150])
        patch = cv2.circle(np.zeros(scene.labels.shape, np.float32), centre.tolist(), 38, 1, -1)
        tint = 1 + cv2.GaussianBlur(patch, (0, 0), 12)[..., None] * [0.3, -0.3, 0.2]
        rgb = (scene.rgb * tint).clip(0, 255).astype(np.uint8)
        if seed < 8:
            Image.fromarray(rgb).save(tmp_path / f"{seed}.png")
            Image.fromarray(patch > 0).save(tmp_path / f"masks/{seed}.png")
    Image.fromarray(rgb).save(tmp_path / "unlabelled.png")
    model = tmp_path / "mine.onnx"
    command = ["train", "skin", tmp_path, "--out", model, "--steps", "60", "--model", base]
    done = subprocess.run(
        [sys.executable, "-m", "pomograde", *command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Fitted on 6 photos. On 2 held out" in done.stdout

    photo = scene.photo().from_array(rgb)
    [before], [after] = (Grader(Settings(model=m)).grade(photo) for m in (base, model))
    true = patch.sum() / (scene.instances > 0).sum()
    assert before.apple.views[0].defect_fraction < 0.2 * true
    assert after.apple.views[0].defect_fraction == pytest.approx(true, rel=0.5)


@pytest.mark.parametrize(("after", "advice"), [(0.6, "does worse"), (0.8, "Grade with it")])
def test_a_worse_model_is_not_recommended(folder, scene, monkeypatch, after, advice):
    write_labelme(folder, scene)
    lesson = Lesson(3, 1, {"iou": Mean(0.7)}, {"iou": Mean(after)})
    monkeypatch.setattr("pomograde.training.teach.teach", lambda *_, **__: lesson)
    done = CliRunner().invoke(app, ["train", "skin", str(folder), "--out", str(folder / "m.onnx")])
    assert advice in done.output
