import csv
import gc
import json
import tracemalloc
from dataclasses import replace

import openpyxl
import pytest
from apples import EU, graded, mark, view

from pomograde.core.table import read_table
from pomograde.core.view import Flag, PoseKind
from pomograde.grading.lot import LotTerms
from pomograde.reports.context import Context
from pomograde.reports.outputs import FILES, write_outputs

ORDINARY = ["row 1/Äpfel_01.JPG#2", "りんご.jpg", "a,b;c.jpg", 'the "best".jpg', "007", "a\nb-c=d"]
RISKY = ["=1+1", "+49 30", "-2.jpg", "@home", "\t=1", '=HYPERLINK("x","y")']


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_tables_hold_the_measurements(tmp_path):
    views = (view(pose=PoseKind.CHEEK, delta_e=2.34), view(Flag.GLARE, image="b.jpg"))
    marks = (mark("scab", 0.41), mark("russet", 1, dense=False), mark("rot", 1, confidence=0.1))
    fruit = [
        graded(*marks, views=views, ground_lab=(70, -12.34, 45)),
        graded(mark("bruise", 0.2, scaled=False), fruit="c", diameter_mm=None, shape_class=None),
    ]
    context = Context(EU, provenance={"version": "9.9"})
    lot = write_outputs(tmp_path, iter(fruit), iter([("x.jpg", "empty, 0 bytes")]), context)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(FILES)

    first, second = rows(tmp_path / "fruit.csv")
    expected = {"fruit": "a.jpg", "class": "II", "provisional": "false", "views": "2"}
    expected |= {"reasons": "Class II: scab 0.41 cm², over 0.25 cm²", "diameter_mm": "76.20"}
    expected |= {"surface_seen": "1.000", "shape_class": "A", "red_fraction": "0.9000"}
    expected |= {"best_class": "II", "worst_class": "II"}
    assert first.items() >= (expected | {"ground_a": "-12.3", "defects": "2"}).items()
    assert (second["diameter_mm"], second["shape_class"], second["provisional"]) == ("", "", "true")
    assert second["not_assessed"].startswith("size; colour; shape")

    cheek, glaring, _ = rows(tmp_path / "views.csv")
    assert (cheek["pose"], glaring["pose"], glaring["flags"]) == ("cheek", "", "much glare")
    numbers = {"centre_x": 320, "centre_y": 240, "diameter_px": 400, "circularity": 1.02}
    numbers |= {"rectangularity": 0.81, "eccentricity": 1.05, "eta30": 5.1e-4, "eta03": -8.8e-4}
    numbers |= {"phi1": 0.1603, "phi2": 7.8e-5, "f1": 0.03, "f15": 0.002, "delta_e": 2.3}
    assert {name: float(cheek[name]) for name in numbers} == numbers

    defects = [(d["kind"], d["area_mm2"], d["russet"]) for d in rows(tmp_path / "defects.csv")]
    assert defects == [("scab", "41.00", ""), ("russet", "100.00", "net"), ("bruise", "", "")]
    assert rows(tmp_path / "errors.csv") == [{"image": "x.jpg", "error": "empty, 0 bytes"}]

    record = json.loads((tmp_path / "lot.json").read_bytes())
    assert (record["headline"], record["classes"]) == (lot.headline, lot.classes)
    assert record["provenance"] == {"version": "9.9"}
    assert record["standard"]["sha256"] == EU.sha256
    sheet = openpyxl.load_workbook(tmp_path / "results.xlsx")["fruit"]
    heads, *values = sheet.values
    assert [row[heads.index("diameter_mm")] for row in values] == [76.2, None]


def test_the_share_of_defects_is_divided_among_their_kinds(tmp_path):
    pit = replace(mark("other blemish", 1), own_kind="=pit, bitter", image="=a.jpg")
    marks = (mark("scab", 2), mark("scab", 1), pit, mark("rot", 4, confidence=0.1))
    one = graded(*marks)
    one = replace(one, apple=replace(one.apple, defect_fraction=0.08))
    write_outputs(tmp_path, [one], [], Context(EU))
    [fruit], defects = rows(tmp_path / "fruit.csv"), rows(tmp_path / "defects.csv")
    shares = [float(fruit[f"{kind}_fraction"]) for kind in ("scab", "other_blemish", "rot")]
    assert shares == [0.06, 0.02, 0]
    assert (fruit["browning_fraction"], fruit["asymmetry"], fruit["f15"]) == ("", "", "")
    assert [(d["defect"], d["kind"], d["image"]) for d in defects][1:] == [
        ("2", "scab", ""),
        ("3", "'=pit, bitter", "'=a.jpg"),
    ]


def test_names_stay_text(tmp_path):
    names = [*ORDINARY, *RISKY, "http://a.example", "<r><t>x</r>"]
    fruit = [graded(fruit=name, views=(view(image=name),)) for name in names]
    context = Context(EU, terms=LotTerms("=2*3"), details={"Grower": "=A1"})
    write_outputs(tmp_path, fruit, [(name, name) for name in RISKY], context)

    for table, column in (("fruit", "fruit"), ("views", "image"), ("views", "fruit")):
        cells = [row[column] for row in rows(tmp_path / f"{table}.csv")]
        assert cells[:12] == ORDINARY + ["'" + name for name in RISKY]
    assert [row.text("fruit") for row in read_table(tmp_path / "fruit.csv", ["fruit"])] == names
    assert all(row["error"][0] == "'" for row in rows(tmp_path / "errors.csv"))

    book = openpyxl.load_workbook(tmp_path / "results.xlsx")
    assert [cell.value.rstrip(" ") for cell in book["fruit"]["A"][1:]] == names
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert {"=2*3", "=A1"} <= {cell.value for cell in cells}


def test_a_name_that_is_not_utf8(tmp_path):
    write_outputs(tmp_path, [graded(fruit="\udce4.jpg")], [], Context(EU, terms=LotTerms("\udce4")))
    assert rows(tmp_path / "fruit.csv")[0]["fruit"] == "\\udce4.jpg"


def test_no_fruit_gives_empty_tables_and_a_report(tmp_path):
    write_outputs(tmp_path, [], [("a.jpg", "no apple found")], Context(EU))
    assert rows(tmp_path / "fruit.csv") == []
    assert "no apple found" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_failure_leaves_the_earlier_files_alone(tmp_path):
    def broken_disk(name):
        raise OSError

    write_outputs(tmp_path, [graded()], [], Context(EU))
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OSError):
        write_outputs(tmp_path, [graded(fruit="b")], [], Context(EU, fruit_picture=broken_disk))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_large_lot_gets_a_workbook_on_request_and_never_a_stale_one(tmp_path, monkeypatch):
    monkeypatch.setattr("pomograde.reports.outputs.MOST_FRUIT_IN_WORKBOOK", 4)
    monkeypatch.setattr("pomograde.reports.workbook._ROWS_A_SHEET", 3)
    write_outputs(tmp_path, [graded()] * 5, [], Context(EU), workbook=True)
    book = openpyxl.load_workbook(tmp_path / "results.xlsx")
    assert (book["fruit"].max_row, book["fruit 2"].max_row) == (4, 3)
    write_outputs(tmp_path, [graded()] * 5, [], Context(EU))
    assert not (tmp_path / "results.xlsx").exists()


@pytest.fixture
def no_full_collection():
    """A full collection empties Python's free lists. Their refilling would look like growth."""
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], 10**9)
    yield
    gc.set_threshold(*thresholds)


@pytest.mark.usefixtures("no_full_collection")
def test_memory_and_the_report_do_not_grow_with_the_lot(tmp_path, monkeypatch):
    monkeypatch.setattr("pomograde.reports.digest.MOST_FRUIT", 20)
    one = graded(mark("scab", 0.4))

    def cost(count):
        apples = (
            replace(one.apple, fruit=str(n), views=(view(image=str(n)),)) for n in range(count)
        )
        tracemalloc.start()
        fruit = (replace(one, apple=apple) for apple in apples)
        write_outputs(tmp_path, fruit, [], Context(EU), workbook=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak, (tmp_path / "report.html").stat().st_size

    # The first run fills Python's own free lists.
    cost(2000)
    assert cost(3000) == pytest.approx(cost(1000), rel=0.1)
