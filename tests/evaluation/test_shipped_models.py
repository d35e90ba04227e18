"""The shipped models on real photos. Each bound is a little worse than docs/accuracy.md states."""

import json

import pytest
from typer.testing import CliRunner

from pomograde.cli.main import app


@pytest.mark.parametrize(
    ("model", "photos", "at_least", "at_most"),
    [
        (
            "accurate",
            "light-box",
            {"found": 1, "boxes_touched": 0.87, "boxes_named": 0.5},
            {"false_marks": 0.26, "stalk_marked": 0.09},
        ),
        ("accurate", "lesions", {"iou": 0.85, "rot_or_scab": 0.9}, {"e2": 0.05}),
        ("accurate", "line-fuji", {"boxes_touched": 0.81}, {"false_marks": 0.35}),
        ("accurate", "handheld", {"found": 1}, {"rejected": 0, "other_classed": 0.02}),
        ("fast", "light-box", {"found": 1, "boxes_touched": 0.68}, {"false_marks": 0.2}),
    ],
)
def test_accuracy_has_not_dropped(data, model, photos, at_least, at_most):
    options = ["--split", "val", "--model", model, "--json"]
    done = CliRunner().invoke(app, ["evaluate", str(data / photos), *options])
    scores = {k: mean["value"] for k, mean in json.loads(done.stdout)["groups"]["all"].items()}
    assert {name: scores[name] for name in at_least if scores[name] < at_least[name]} == {}
    assert {name: scores[name] for name in at_most if scores[name] > at_most[name]} == {}
