import subprocess
from pathlib import Path

import numpy as np
import pytest

from pomograde.core.errors import PomogradeError
from pomograde.core.labels import Label
from pomograde.grader import Grader, Settings
from pomograde.segment.detector import StarDistDetector
from pomograde.segment.model_file import MODELS, SHIPPED
from pomograde.segment.skin import NetworkSegmenter
from pomograde.simulate import Blemish, Placed, make_fruit, render
from pomograde.simulate.camera import facing


@pytest.fixture(scope="module")
def scene():
    rot = Blemish(Label.ROT, 2200, polar_deg=90, azimuth_deg=0)
    return render([Placed(make_fruit(3, colour="yellow", blemishes=[rot]), facing())])


def test_a_file_that_is_no_skin_model_is_refused(tmp_path):
    (tmp_path / "notes.onnx").write_text("hello")
    with pytest.raises(PomogradeError, match="cannot read the model"):
        NetworkSegmenter(tmp_path / "notes.onnx")
    with pytest.raises(PomogradeError, match="not a pomograde skin model"):
        NetworkSegmenter(MODELS / "detector.onnx")


def test_the_weights_stay_under_45_megabytes():
    assert 0 < sum(path.stat().st_size for path in MODELS.glob("*.onnx")) < 45e6


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_says_what_made_it(name):
    spec = NetworkSegmenter(name).spec
    assert len(spec.commit) == 40
    assert "lesions" in spec.data
    assert {"light-box", "faults"}.isdisjoint(spec.data)


def released(name, folder):
    """A network of version 0.1.0."""
    command = ["git", "show", f"096aa65:src/pomograde/segment/models/{name}"]
    shown = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True)
    if shown.returncode:
        pytest.skip("this copy has no git history")
    (folder / name).write_bytes(shown.stdout)
    return folder / name


def test_a_locator_of_format_1_still_finds_fruit(scene, tmp_path):
    [found] = StarDistDetector(released("locator.onnx", tmp_path))(scene.photo())
    [true] = scene.views()
    assert found.diameter_px == pytest.approx(true.outline.diameter_px, rel=0.05)


def test_a_skin_model_of_format_1_still_grades(scene, tmp_path):
    [graded] = Grader(Settings(model=released("skin.onnx", tmp_path))).grade(scene.photo())
    assert graded.verdict.grade == "reject"
    true = np.sum(scene.labels == Label.ROT) / np.sum(scene.instances > 0)
    assert graded.apple.views[0].defect_fraction == pytest.approx(true, rel=0.2)


def test_a_grader_takes_another_detector_and_segmenter(scene):
    [true] = scene.views()

    class TrueOutlines:
        identity = "true outlines"

        def __call__(self, photo, fruit_px=None, smallest_px=0):
            return [true.outline]

    class TrueLabels:
        identity = "true labels"

        def __call__(self, photo, start):
            assert start is true.outline
            return true

    grader = Grader(detector=TrueOutlines(), segmenter=TrueLabels())
    [graded] = grader.grade(scene.photo())
    assert graded.views[0].labels is true.labels
    assert graded.verdict.grade == "reject"
    assert {"true outlines", "true labels"} < set(map(str, grader.provenance.values()))
