import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from line.made import write_video
from PIL import Image

from pomograde.core.labels import Label
from pomograde.segment.skin import NetworkSegmenter
from pomograde.simulate import Blemish, Placed, make_fruit, render
from pomograde.simulate.conveyor import Conveyor
from pomograde.simulate.cutouts import rolling
from pomograde.training.data import pseudo_labels
from pomograde.training.data.labelled import SOUND, bits, fill

pytest.importorskip("torch")


def adapt(*arguments):
    command = [sys.executable, "-m", "pomograde", "adapt", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def scabbed(seed):
    scab = Blemish(Label.SCAB, 250, polar_deg=85, azimuth_deg=10)
    return make_fruit(seed, colour="green", blemishes=[scab])


@pytest.mark.parametrize(
    ("confidence", "allowed"),
    [(0.9, bits(Label.SCAB)), (0.3, SOUND | bits(Label.SCAB)), (0.1, SOUND)],
)
def test_a_pseudo_label_lies_on_the_defect_and_keeps_the_teachers_doubt(confidence, allowed):
    scene = render([Placed(scabbed(1))])
    [view] = scene.views()
    view = replace(view, marks=tuple(replace(m, confidence=confidence) for m in view.marks))
    photo = pseudo_labels.pseudo_labelled(scene.photo(), view, "a")
    body = fill(photo.rgb.shape, 0.8 * photo.bodies[0] + 0.2 * photo.bodies[0].mean(axis=0)) > 0
    dark = body & (photo.rgb[..., 1] < 0.6 * np.median(photo.rgb[body][:, 1]))
    assert dark.sum() > 100
    assert np.mean(photo.allowed[dark] == allowed) > 0.8
    assert np.mean(photo.allowed[body & ~dark] == SOUND) > 0.9


def test_adapt_learns_from_videos_and_photos_and_names_what_it_cannot_read(tmp_path):
    turns = [rolling(scabbed(seed)) for seed in range(3)]
    write_video(tmp_path / "belt.mp4", Conveyor.in_rows(turns).frames(50))
    for seed in (4, 5):
        Image.fromarray(render([Placed(scabbed(seed))]).rgb).save(tmp_path / f"{seed}.png")
    (tmp_path / "broken.jpg").write_text("no photo")
    done = adapt(tmp_path, "--out", model := tmp_path / "mine.onnx", "--steps", "10")

    assert done.returncode == 1
    assert "Left out broken.jpg" in done.stderr
    assert "Fitted on 10 views. Agreement with the labels, on 4" in done.stdout or (
        "Fitted on 12 views. Agreement with the labels, on 2" in done.stdout
    )
    spec = NetworkSegmenter(model).spec
    assert spec.base == NetworkSegmenter("fast").identity
    assert b"QuantizeLinear" in model.read_bytes()
    assert pseudo_labels.SOURCE in spec.data

    before = model.read_bytes()
    assert "exists" in adapt(tmp_path, "--out", model).stderr
    assert model.read_bytes() == before


def test_adapt_needs_enough_fruit_to_hold_some_out(tmp_path):
    Image.fromarray(render([Placed(scabbed(1))]).rgb).save(tmp_path / "a.png")
    done = adapt(tmp_path, "--out", tmp_path / "mine.onnx")
    assert (done.returncode, "at least four apples" in done.stderr) == (2, True)
    assert not (tmp_path / "mine.onnx").exists()
