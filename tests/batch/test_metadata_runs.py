import json

import openpyxl

from pomograde.batch.library import grade
from pomograde.batch.regrade import regrade
from pomograde.batch.run import Batch, Request
from pomograde.grader import Settings

TABLE = """image,variety,class,Brix change,note
a.jpg,Red Delicious,x,-1.5,=1+1
b.jpg,NY 9,y,2,{}
z,,,,
"""


def test_metadata_reaches_the_tables_the_verdicts_and_a_regrading(lay_out, tmp_path, help_with):
    photos, out = lay_out({"a.jpg": "sound", "b.jpg": "sound", "c.jpg": "sound"}), tmp_path / "out"

    def run(note):
        (tmp_path / "m.csv").write_text(TABLE.format(note))
        settings = Settings(model="fast")
        request = Request(paths=[photos], settings=settings, metadata=tmp_path / "m.csv")
        return Batch(request, out).run(out)

    first = run("old")
    assert (first.unmatched_metadata, first.unknown_varieties) == (("image z",), ("NY 9",))
    assert run("new").reused_photos == 3
    regrade(out, tmp_path / "again")
    for folder in (out, tmp_path / "again"):

        def column(name, folder=folder):
            return help_with.column(folder, "fruit.csv", name)

        assert column("class_user") == ["x", "y", ""]
        assert column("Brix change") == ["-1.5", "2", ""]
        assert column("note") == ["'=1+1", "new", ""]
        # A yellow apple is not red enough for a Red Delicious.
        assert ["red" in reasons for reasons in column("reasons")] == [True, False, False]
    sheet = openpyxl.load_workbook(out / "results.xlsx")["fruit"]
    assert [cell.value for cell in sheet[2][-2:]] == [-1.5, "=1+1"]
    assert sheet[2][-1].data_type == "s"


def test_a_fruit_counts_in_its_lot_under_its_own_variety(lay_out, tmp_path):
    photos, out, table = lay_out({"a.jpg": "sound"}), tmp_path / "out", tmp_path / "m.csv"
    table.write_text("image,variety\na.jpg,Rockit\n")
    # A miniature apple of about 40 mm, which is too pale for Class I.
    options = {"model": "fast", "mm_per_px": 0.25, "claim": "I", "sample": 1}
    [one] = grade(photos, out, metadata=table, **options).fruit
    assert (one.basis.variety, one.verdict.causes) == ("Rockit", ("colour",))
    assert one.apple.diameter_mm < 45
    for folder in (out, regrade(out).out):
        verdict = json.loads((folder / "lot.json").read_bytes())["verdict"]
        assert [check["what"] for check in verdict["checks"] if check["count"]] == ["below Class I"]
        assert verdict["lacks"] == ["skin"]
        assert "Rockit (1 fruit)" in (folder / "report.html").read_text("utf-8")
