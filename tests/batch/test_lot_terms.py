"""The lot's terms, from the command line to the files."""

import json

from PIL import Image
from typer.testing import CliRunner

from pomograde.cli.main import app


def test_brix_and_the_sample_reach_the_verdict_and_can_be_regraded(lay_out, tmp_path, help_with):
    rules, out = tmp_path / "large.toml", tmp_path / "out"
    rules.write_text('extends = "eu"\nminimum_size = { diameter_mm = 200, sweet_diameter_mm = 20 }')

    def run(folder, *arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--out", str(folder)])
        assert result.exit_code == 0, result.output
        lot = json.loads((folder / "lot.json").read_bytes())
        small = "size" in help_with.column(folder, "fruit.csv", "causes")[0]
        return lot["brix"], lot["planned"], small

    options = ["--standard", rules, "--mm-per-px", 0.25, "--brix", 9, "--sample", 1]
    assert run(out, "grade", lay_out({"a.jpg": "sound"}), *options) == (9, 1, True)
    assert run(tmp_path / "same", "regrade", out) == (9, 1, True)
    assert run(tmp_path / "sweet", "regrade", out, "--brix", 11, "--sample", 5) == (11, 5, False)


def test_the_summary_asks_for_a_variety_only_if_that_is_what_colour_lacks(apples, tmp_path):
    Image.open(apples.sound).save(photo := tmp_path / "a.jpg", icc_profile=b"nonsense" * 30)

    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments))).output

    assert "--variety" in run("grade", photo, "--model", "fast", "--out", tmp_path / "out")
    named = run("regrade", tmp_path / "out", "--variety", "Gala")
    assert ("--variety" in named, "colour profile" in named) == (False, True)
