"""The inspector's corrections, their log, and the labels that come of them."""

import csv
import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from stations import DOUBTFUL_SCAB, HIDDEN_ROT, SCAB, Inspector, tray_photo

from pomograde.core.labels import DEFECTS, Label


@pytest.fixture
def lot(lot):
    lot.send(tray_photo())
    return lot


def table(lot, name):
    text = lot.get(f"/files/{name}.csv").content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_an_override_is_logged_beside_the_original_and_can_be_taken_back(lot):
    original = lot.apple(SCAB)["verdict"]
    for _ in range(2):
        lot.set_class(SCAB, "I", note="it rubs off").raise_for_status()
    apple = lot.apple(SCAB)
    assert (apple["verdict"]["grade"], apple["measured"]) == ("I", original)
    [entry] = lot.get("/log").json()
    assert (entry["by"], entry["value"], entry["measured"]) == ("Ada", "I", original)
    row = table(lot, "fruit")[SCAB - 1]
    assert (row["class"], row["provisional"]) == ("I", "false")
    assert "set by Ada (it rubs off)" in row["reasons"]
    assert f"As measured: {original['reasons'][0]}" in row["reasons"]

    lot.set_class(SCAB, None, by="Bo")
    assert lot.apple(SCAB)["verdict"] == original
    assert [entry["by"] for entry in lot.get("/log").json()] == ["Ada", "Bo"]


def test_settling_a_review_decides_the_lot(client):
    lot = Inspector(client, claimed="II", size=6)
    assert lot.send(tray_photo()).json()["lot"]["outcome"] == "review"
    assert [one["fruit"] for one in lot.get("/fruit", grade="review").json()] == ["tray 1#3"]
    assert lot.set_class(DOUBTFUL_SCAB, "II").json()["lot"]["outcome"] == "pass"
    for decayed in (True, False):
        state = lot.set_class(DOUBTFUL_SCAB, "reject", decayed=decayed).json()["lot"]
        counts = {check["what"]: check["count"] for check in state["result"]["verdict"]["checks"]}
        assert (state["outcome"], counts["decayed"]) == ("fail", decayed)
    assert client.get("/api/lots").json()["lots"][0]["outcome"] == "fail"


def test_a_class_stands_when_the_fruit_is_turned_unless_that_shows_worse(lot):
    lot.set_class(SCAB, "I")
    lot.set_class(HIDDEN_ROT, "I")
    lot.send(tray_photo(turned=True), tray=1)
    assert lot.apple(SCAB)["verdict"]["grade"] == "I"
    verdict = lot.apple(HIDDEN_ROT)["verdict"]
    assert verdict["grade"] == "review"
    assert "rot" in verdict["reasons"][1]
    lot.set_class(HIDDEN_ROT, "I")
    assert lot.apple(HIDDEN_ROT)["verdict"]["grade"] == "I"


def test_agreeing_with_a_rotten_reject_keeps_it_decayed(lot):
    lot.send(tray_photo(turned=True), tray=1)
    checks = lot.set_class(HIDDEN_ROT, "reject").json()["lot"]["result"]["assessments"][-1][
        "checks"
    ]
    assert {check["what"]: check["count"] for check in checks}["decayed"] == 1


def test_a_reject_that_is_said_not_to_be_rot_is_no_decay(client):
    lot = Inspector(client, claimed="II")
    lot.send(tray_photo(rotten=HIDDEN_ROT))
    assert lot.against("decayed") == 1
    lot.set_class(HIDDEN_ROT, "reject", decayed=False)
    assert (lot.against("decayed"), lot.against("below Class II")) == (0, 1)
    lot.send(tray_photo(rotten=HIDDEN_ROT, turned=True), tray=1)
    assert lot.apple(HIDDEN_ROT)["verdict"]["grade"] == "review"


@pytest.mark.parametrize(
    ("decayed", "count", "to_settle"),
    [(None, 0, [f"tray 1#{HIDDEN_ROT}"]), (True, 1, []), (False, 0, [])],
)
def test_a_reject_that_may_be_rot_waits_for_the_inspector(
    client, grader, monkeypatch, decayed, count, to_settle
):
    def unsure(mark):
        shares = tuple(0.5 * (kind in (Label.ROT, Label.BRUISE)) for kind in DEFECTS)
        return replace(mark, kind_probabilities=shares) if mark.kind is Label.ROT else mark

    def segment(photo, outlines, pool=None, true=grader.segment):
        return [replace(v, marks=tuple(map(unsure, v.marks))) for v in true(photo, outlines)]

    monkeypatch.setattr(grader, "segment", segment)
    lot = Inspector(client, claimed="II")
    lot.send(tray_photo(rotten=HIDDEN_ROT, doubt=False))
    assert lot.apple(HIDDEN_ROT)["verdict"]["causes"] == ["possible rot"]
    assert lot.get().json()["trays"][0]["to_settle"] == [f"tray 1#{HIDDEN_ROT}"]
    assert lot.against("decayed") == 0
    lot.set_class(HIDDEN_ROT, "reject", decayed=decayed)
    assert lot.against("decayed") == count
    assert lot.get().json()["trays"][0]["to_settle"] == to_settle


def test_a_class_set_on_a_reject_stands_for_that_rot_and_not_for_another(client):
    lot = Inspector(client)
    lot.send(tray_photo(rotten=HIDDEN_ROT))
    lot.set_class(HIDDEN_ROT, "I")
    for turned, grade in ((0.1, "I"), (1, "review")):
        lot.send(tray_photo(rotten=HIDDEN_ROT, turned=turned), tray=1)
        apple = lot.apple(HIDDEN_ROT)
        assert (apple["measured"]["grade"], apple["verdict"]["grade"]) == ("reject", grade)


def marks_of(apple):
    return [mark for view in apple["views"] for mark in view["marks"]]


def test_a_correction_applies_to_the_defect_in_all_of_its_photos(lot):
    for turned in (0.1, 0.2, -0.1):
        lot.send(tray_photo(turned=turned), tray=1).raise_for_status()
    marks = marks_of(lot.apple(SCAB))
    assert (len(marks), len({mark["defect"] for mark in marks})) == (4, 1)
    for mark, kind, grade, causes in zip(
        marks,
        ("rot", "sound", None),
        ("reject", "extra", "II"),
        (["rot"], [], ["scab"]),
        strict=False,
    ):
        lot.put("mark", SCAB, mark=mark["id"], kind=kind).raise_for_status()
        apple = lot.apple(SCAB)
        assert (apple["verdict"]["grade"], apple["verdict"]["causes"]) == (grade, causes)
        assert [one["corrected_to"] for one in marks_of(apple)] == [kind] * 4
    assert len(lot.get("/log").json()) == 3


def test_a_struck_defect_stays_struck_in_a_later_photo_but_its_like_on_the_back_does_not(client):
    lot = Inspector(client)
    lot.send(tray_photo(rotten=HIDDEN_ROT))
    lot.set_mark(HIDDEN_ROT, "sound")
    for turned, grade in ((0.1, "extra"), (1, "reject")):
        lot.send(tray_photo(rotten=HIDDEN_ROT, turned=turned), tray=1)
        assert lot.apple(HIDDEN_ROT)["verdict"]["grade"] == grade


def test_photos_that_miss_a_named_defect_do_not_outvote_the_inspector(client):
    lot = Inspector(client)
    lot.send(tray_photo(rotten=1))
    lot.set_mark(1, "rot")
    for turned in (0.1, 0.2, -0.1):
        lot.send(tray_photo(turned=turned), tray=1).raise_for_status()
    apple = lot.apple(1)
    assert (apple["verdict"]["causes"], apple["defects"][0]["confidence"]) == (["rot"], 1)


def test_a_class_or_a_diameter_from_the_inspector_reaches_the_size_tolerance(client):
    lot = Inspector(client, claimed="I")
    lot.send(tray_photo(small=1))
    for what, values, wrong in [
        ("class", {"grade": "reject"}, 1),
        ("class", {"grade": "I"}, 0),
        ("class", {"grade": None}, 1),
        ("diameter", {"diameter_mm": 62}, 0),
        ("diameter", {"diameter_mm": None}, 1),
    ]:
        lot.put(what, 1, **values).raise_for_status()
        assert lot.against("wrong size") == lot.against("far under the minimum size") == wrong
    assert lot.put("diameter", 1, diameter_mm=6.2).status_code == 422


def test_a_corrected_diameter_scales_the_defects_and_is_reported(lot):
    before = lot.apple(SCAB)
    lot.put("diameter", SCAB, diameter_mm=1.5 * before["apple"]["diameter_mm"])
    area_mm2 = lot.apple(SCAB)["defects"][0]["area_mm2"]
    assert area_mm2 == pytest.approx(2.25 * before["defects"][0]["area_mm2"], rel=1e-3)
    row = table(lot, "fruit")[SCAB - 1]
    assert (row["class"], "Corrected by Ada: diameter set to" in row["reasons"]) == ("reject", True)


def test_a_note_reaches_the_tables_and_changes_no_class(lot):
    for _ in range(2):
        tray = lot.put("note", 1, note="smells of diesel").json()["tray"]
    row = table(lot, "fruit")[0]
    assert (row["class"], row["reasons"]) == ("extra", "Note by Ada: smells of diesel")
    assert (tray["fruit"][0]["corrected"], len(lot.get("/log").json())) == (False, 1)
    lot.put("note", 1, note="")
    assert lot.apple(1)["verdict"]["reasons"] == []


def test_a_retake_drops_the_corrections_of_the_old_photo(lot):
    lot.set_class(1, "reject")
    lot.send(tray_photo(1), replaces="tray-1-1.jpg")
    assert lot.grades()[0] == "extra"


def test_a_struck_mark_leaves_the_verdict_and_the_tables_until_it_is_restored(lot):
    lot.set_mark(SCAB, "sound")
    lot.send(tray_photo(turned=True), tray=1)
    apple = lot.apple(SCAB)
    assert (apple["verdict"]["grade"], apple["measured"]["grade"]) == ("extra", "II")
    assert "Corrected by Ada: scab mark in tray-1-1.jpg struck" in apple["verdict"]["reasons"]
    assert "tray 1#2" not in [row["fruit"] for row in table(lot, "defects")]
    lot.set_mark(SCAB, None)
    assert lot.apple(SCAB)["verdict"] == apple["measured"]
    assert len(lot.apple(SCAB)["log"]) == 2


@pytest.mark.parametrize(("kind", "grade"), [("scab", "reject"), ("other blemish", "II")])
def test_naming_a_doubtful_mark_settles_the_apple(lot, kind, grade):
    lot.set_mark(DOUBTFUL_SCAB, kind)
    assert lot.grades()[DOUBTFUL_SCAB - 1] == grade


def test_what_is_no_apple_is_not_counted_and_the_report_says_so(lot):
    assert lot.set_class(1, "not-an-apple").json()["lot"]["result"]["count"] == 5
    assert lot.apple(1)["verdict"] is None
    assert lot.get("/files/lot.json").json()["details"]["Struck as no apple"] == "1"
    assert lot.set_class(1, None).json()["lot"]["result"]["count"] == 6


def test_a_struck_apple_is_reported_with_a_note_from_before_or_after(lot):
    lot.put("note", 1, note="a tennis ball")
    for number in (1, SCAB):
        lot.set_class(number, "not-an-apple")
    lot.put("note", SCAB, note="a quince")
    report = lot.get("/files/report.html").text
    assert all(text in report for text in ("tray 1#2", "a tennis ball", "a quince"))


def test_a_wrong_correction_is_explained_and_not_logged(lot):
    unknown_mark = {"fruit": "tray 1#1", "mark": "tray-1-1.jpg:1:0", "kind": "sound"}
    for response, status, cause in [
        (lot.set_class(1, "fancy"), 422, "extra, I, II, reject"),
        (lot.set_class(1, "review"), 422, "extra, I, II, reject"),
        (lot.set_class(1, "I", decayed=True), 422, "only be a reject"),
        (lot.set_class(9, "I"), 404, "no apple"),
        (lot.set_mark(SCAB, "worm"), 422, "sound, cavity"),
        (lot.client.put(f"{lot.path}/mark", json=unknown_mark), 404, "no mark"),
    ]:
        assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    assert lot.get("/log").json() == []


def test_corrected_marks_export_as_labels_that_fit_the_photo_that_was_kept(client):
    lot = Inspector(client)
    lot.send(tray_photo(zoom=4))
    assert lot.get("/labels.zip").status_code == 404
    lot.set_mark(SCAB, "sound")
    lot.set_mark(DOUBTFUL_SCAB, "bruise")
    archive = zipfile.ZipFile(io.BytesIO(lot.get("/labels.zip").content))
    stem = f"lot-{lot.id}-tray-1/tray-1-1"
    assert archive.namelist() == [f"{stem}.jpg", f"{stem}.json"]
    document = json.loads(archive.read(f"{stem}.json"))
    image = Image.open(archive.open(f"{stem}.jpg"))
    assert image.size == (document["imageWidth"], document["imageHeight"]) == (2000, 1500)
    assert document["imagePath"] == "tray-1-1.jpg"
    shapes = [shape for shape in document["shapes"] if shape["label"] != "cavity"]
    assert [shape["label"] for shape in shapes] == ["apple", "apple", "bruise"]
    skin, mark = (image.getpixel(tuple(np.mean(s["points"], axis=0))) for s in shapes[::2])
    assert mark[1] < 0.7 * skin[1]


def test_train_skin_reads_the_labels(lot, grader, tmp_path):
    pytest.importorskip("yaml")
    from pomograde.evaluation.label_files import find_labels
    from pomograde.training.data.labelled import bits
    from pomograde.training.data.user_photos import user_photo

    lot.set_mark(SCAB, "sound")
    lot.set_mark(DOUBTFUL_SCAB, "broken skin")
    zipfile.ZipFile(io.BytesIO(lot.get("/labels.zip").content)).extractall(tmp_path)
    [labels] = find_labels(tmp_path)
    photo = user_photo(labels, "tray", grader)
    assert len(photo.bodies) == 2
    assert bits(Label.BROKEN_SKIN) in photo.allowed
    assert bits(Label.SCAB) not in photo.allowed
