"""The list of lots, the season and the printed sheet, through the API and in a browser."""

import csv
import io
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from apples import EU, USDA, graded, mark
from playwright.sync_api import expect
from stations import Inspector, client_of, station, tray_photo

from pomograde import grade
from pomograde.store import Item, LotInfo, Store

ODD = '=1+1 "<b>Ash</b>", O’Brien'
ROME = "Europe/Rome"
# In Rome the second lot was started on 1 December, and the third on 1 January.
LOTS = [
    # started (UTC), terms, sound apples, with scab of Class II, rotten, surface seen
    ("2026-10-02T09:00", {"grower": "Müller", "variety": "Jazz", "name": "DN-4712"}, 10, 0, 0, 1),
    ("2026-11-30T23:30", {"grower": "müller ", "variety": "Gala"}, 5, 3, 2, 1),
    ("2026-12-31T23:30", {"grower": ODD, "variety": "Gala", "claimed": "II"}, 6, 4, 0, 0.4),
    ("2027-01-12T09:00", {"grower": "Søren 17", "variety": "Gala", "sample": 50}, 4, 0, 0, 1),
    ("2027-01-13T09:00", {"grower": "Müller", "standard": "usda", "claimed": None}, 7, 0, 3, 1),
    ("2027-01-14T09:00", {"grower": "Empty"}, 0, 0, 0, 1),
]


@pytest.fixture(scope="module")
def office(tmp_path_factory, grader):
    folder = tmp_path_factory.mktemp("office")
    with station(folder, grader) as url, client_of(url) as client:
        for time, terms, sound, scabbed, rotten, seen in LOTS:
            lot = Inspector(client, **{"claimed": "I", "sample": 10} | terms)
            marks = [()] * sound + [(mark("scab", 0.6),)] * scabbed + [(mark("rot", 4),)] * rotten
            standard = USDA if "standard" in terms else EU
            fruit = [
                graded(*ones, standard=standard, fruit=str(n), surface_seen=seen)
                for n, ones in enumerate(marks)
            ]
            with Store(folder) as store:
                store.lot(lot.id).put(Item("tray 1", tuple(fruit)))
            with closing(sqlite3.connect(folder / "results.sqlite")) as database, database:
                created = f"{time}:00.000+00:00"
                database.execute("UPDATE lots SET created = ? WHERE id = ?", (created, lot.id))
            lot.change(inspector="Ada").raise_for_status()
        with Store(folder) as store:
            store.open_lot(LotInfo(source="grade"), EU).put(Item("a", (graded(),)))
        yield client


@pytest.fixture
def page(browser):
    context = browser.new_context(timezone_id=ROME, locale="de-DE")
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert faults == []


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    if folder := os.environ.get("POMOGRADE_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"office-{name}.png", full_page=True)


def found(client, q, tz=ROME):
    lots = client.get("/api/lots", params={"q": q, "tz": tz}).raise_for_status().json()["lots"]
    return sorted(lot["id"] for lot in lots if lot["source"] == "station")


def season(client, **params):
    return client.get("/api/season", params={"tz": ROME} | params).raise_for_status().json()


@pytest.mark.parametrize(
    ("q", "ids"),
    [
        ("Muller", [1, 2, 5]),
        ("MUELLER gala", [2]),
        ("Mu\u0308ller jazz", [1]),
        ("scifresh", [1]),
        ("soren", [4]),
        ("o'brien", [3]),
        ("December", [2]),
        ("dec 2026", [2]),
        ("1 January", [3]),
        ("January 12, 2027", [4]),
        ("2027-01-01", [3]),
        ("2026-11", []),
        ("lot 2", [2]),
        ("Lot #2", [2]),
        ("lot 4712", [1]),
        ("lot 20", []),
        ("471", [1]),
        ("17", [4]),
        ("7", []),
        ("class I", [1, 2, 4]),
        ("class II", [3]),
        ("pass", [1, 3]),
        ("provisional", [3]),
        ("(*", []),
    ],
)
def test_search(office, q, ids):
    assert found(office, q) == ids


def test_days_are_those_of_the_zone_asked_for(office):
    assert found(office, "December", tz="UTC") == [3]
    for tz in ("Mars/Olympus", "Europe", "../x"):
        refusal = office.get("/api/lots", params={"tz": tz})
        assert (refusal.status_code, "time zone" in refusal.text) == (422, True)


def test_the_season_adds_up_each_standard_apart(office):
    eu, usda = season(office)
    assert [row["group"]["grower"] for row in eu["rows"]] == [ODD, "müller", "Søren 17"]
    odd, muller, soren = eu["rows"]
    assert muller["classes"] == {"extra": 15, "I": 0, "II": 3, "reject": 2, "review": 0}
    assert muller["causes"] == {"scab": 3, "rot": 2}
    fates = [
        {(grade, fate): n for grade, lots in row["tested"].items() for fate, n in lots.items() if n}
        for row in (odd, muller, soren)
    ]
    assert fates == [
        {("II", "passed_provisionally"): 1},
        {("I", "passed"): 1, ("I", "failed"): 1},
        {("I", "undecided"): 1},
    ]
    assert (eu["total"]["lots"], eu["total"]["apples"]) == (4, 34)
    assert (usda["total"]["lots"], usda["total"]["classes"]["reject"]) == (1, 3)


def test_the_season_is_grouped_and_narrowed(office):
    def groups(**params):
        [table] = season(office, **params)
        return [(*row["group"].values(), row["apples"]) for row in table["rows"]]

    assert groups(by=["variety", "month"], q="gala") == [
        ("Gala", "2026-12", 10),
        ("Gala", "2027-01", 14),
    ]
    assert groups(by="variety", first="2026-10", last="2026-12") == [("Gala", 10), ("Scifresh", 10)]
    assert season(office, first="2030-01") == []
    for params, advice in (
        ({"by": "colour"}, "'grower', 'variety' or 'month'"),
        ({"first": "May"}, "such as 2027-01"),
        ({"first": "2027-01", "last": "2026-01"}, "is after the last"),
    ):
        refusal = office.get("/api/season", params=params)
        assert refusal.status_code == 422
        assert advice in refusal.text


def test_the_season_in_the_browser_with_its_chart_and_export(page, office):
    page.goto(str(office.base_url))
    page.get_by_role("link", name="Season").click()
    rows = page.locator("table").first.locator("tbody tr")
    expect(rows.first.locator("th")).to_contain_text(ODD)
    expect(rows.first).to_contain_text("Class II: 1 passed provisionally")
    expect(rows.nth(1)).to_contain_text("scab 15%, rot 10%")
    bar = rows.nth(1).get_by_role("img", name="Extra Class 75%, Class II 15%, Reject 10%")
    widths = bar.locator("i").evaluate_all("all => all.map(one => one.offsetWidth)")
    assert [width / sum(widths) for width in widths] == pytest.approx([0.75, 0.15, 0.1], abs=0.01)
    expect(page.locator(".season")).to_contain_text("the class of 10 of the 34 apples")
    look(page, "season")

    page.locator(".choice", has_text="Month").click()
    page.get_by_label("Order").select_option("Most rejects")
    page.get_by_label("From").select_option("Dec 2026")
    expect(rows).to_have_count(3)
    page.reload()
    expect(rows.first.locator("th")).to_contain_text("müller · Dec 2026")
    expect(rows).to_have_count(3)
    page.set_viewport_size({"width": 360, "height": 740})
    look(page, "season-phone")

    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    odd, muller, _, usda = csv.DictReader(
        io.StringIO(download.value.path().read_text(encoding="utf-8-sig"))
    )
    assert odd["grower"] == f"'{ODD}"
    wanted = {"month": "2026-12", "failed": "1", "tested_as_I": "1", "passed_as_I": "0"}
    wanted |= {"apples": "10", "share_reject": "0.2", "cause_scab": "3", "apples_fancy": ""}
    assert {name: muller[name] for name in wanted} == wanted
    assert (usda["standard"], usda["cause_scab"], usda["apples_extra"]) == ("usda", "0", "")


def test_the_list_gives_class_and_doubt_and_keeps_its_search(page, office):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(str(office.base_url))
    rows, search = page.locator(".row"), page.get_by_label("Find a lot")
    expect(rows.filter(has_text="Brien").locator(".tag")).to_have_text("Pass, provisionally")
    expect(rows.filter(has_text="Brien")).to_contain_text("Class II")
    expect(rows.filter(has_text="DN-4712")).to_contain_text("Jazz (Scifresh)")
    look(page, "list")
    search.fill("December")
    for back in (page.go_back, page.get_by_role("link", name="Back").click):
        expect(rows).to_have_count(1)
        expect(page.locator(".label")).to_contain_text("1 December 2026")
        rows.click()
        expect(page.locator(".titles p")).to_contain_text("1 Dec 2026")
        back()
        expect(search).to_have_value("December")
    expect(rows).to_have_count(1)


def test_the_typed_variety_stays_until_the_variety_changes(client):
    lot = Inspector(client, variety="Jazz")
    assert lot.change(variety="Scifresh", name="a").json()["variety_typed"] == "Jazz"
    assert "Jazz" in lot.get("/files/report.html").text
    assert lot.change(variety="gala").json()["variety_typed"] == ""


def test_only_an_empty_lot_of_the_station_is_removed(page, lot, office):
    client, other = lot.client, Inspector(lot.client)
    other.send(tray_photo()).raise_for_status()
    photo = lot.send(tray_photo()).json()["photo"]
    assert client.delete(lot.path).status_code == 409
    assert office.delete(f"/api/lots/{len(LOTS) + 1}").status_code == 409
    client.delete(f"{lot.path}/photos/{photo}").raise_for_status()

    page.goto(f"{client.base_url}/#/lots/{lot.id}")
    remove = page.get_by_role("button", name="Remove this empty lot")
    remove.click()  # Playwright dismisses the question.
    assert lot.get().status_code == 200
    look(page, "empty")
    page.once("dialog", lambda question: question.accept())
    remove.click()
    expect(page.locator("h1")).to_have_text("Lots")
    assert lot.get().status_code == client.delete(lot.path).status_code == 404
    assert len(other.grades()) == 6
    newest = Inspector(client)
    client.delete(newest.path).raise_for_status()
    assert Inspector(client).id > newest.id


def test_a_lot_of_the_first_release_is_listed_and_in_the_season(tmp_path, grader):
    folder = shutil.copytree(Path(__file__).with_name("version-1"), tmp_path / "data")
    with Store(folder) as store:
        [before], fruit = store.lots(), [one.verdict for one in store.lot(1).fruit()]
    revisions = set()
    for _ in range(2):
        with station(folder, grader) as url, client_of(url) as client:
            [line], state = client.get("/api/lots").json()["lots"], client.get("/api/lots/1").json()
            [table] = season(client)
        assert line == {name: state[name] for name in line}
        revisions.add(state["revision"])
    assert len(revisions) == 1
    assert (line["outcome"], line["tested"]) == (before.info.details["outcome"], "Class I")
    [row] = table["rows"]
    assert (row["group"], row["causes"]) == ({"grower": "Ash Farm"}, {"inspector": 1, "scab": 1})
    assert row["classes"] == {"extra": 0, "I": 0, "II": 1, "reject": 1, "review": 0}
    with Store(folder) as store:
        assert [one.verdict for one in store.lot(1).fruit()] == fruit


def test_a_graded_folder_keeps_the_varieties_of_its_metadata(tmp_path, grader):
    out, table = tmp_path / "out", tmp_path / "trays.csv"
    (photo := tmp_path / "a.jpg").write_bytes(tray_photo())
    table.write_text("image,variety\na.jpg,Rockit\n")
    # At this scale they are too small for any but a miniature variety.
    graded_here = grade(photo, out, metadata=table, mm_per_px=0.2, claim="II", sample=6)
    assert max(one.apple.diameter_mm for one in graded_here.fruit) < 50
    with station(out, grader) as url, client_of(url) as client:
        state = client.get("/api/lots/1").json()
        assert client.get("/api/lots/1/files/fruit.csv").content == (out / "fruit.csv").read_bytes()
    assert state["result"]["headline"] == json.loads((out / "lot.json").read_bytes())["headline"]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_the_station_prints_one_page_that_names_what_was_struck(page, lot, tmp_path):
    def pages(button):
        with page.expect_popup() as popup:
            page.get_by_role("button", name=button).click()
        popup.value.wait_for_function("() => window.printed")
        popup.value.pdf(path=tmp_path / "lot.pdf", format="A4")
        command = ["pdftotext", tmp_path / "lot.pdf", "-"]
        texts = subprocess.check_output(command, encoding="utf-8").split("\f")[:-1]
        return [" ".join(text.split()) for text in texts]

    lot.send(tray_photo()).raise_for_status()
    lot.set_class(2, "not-an-apple").raise_for_status()
    for fruit, note in (("tray 1#2", "a <pear>"), ("tray 1#4", "waxy")):
        lot.client.put(f"{lot.path}/note", json={"fruit": fruit, "note": note}).raise_for_status()
    lot.set_class(1, "II", note="soft").raise_for_status()
    page.context.add_init_script("window.print = () => { window.printed = true }")
    page.goto(f"{lot.client.base_url}/#/lots/{lot.id}")
    [sheet] = pages("Print report")
    assert "tray 1#2, measured as Class II (a <pear>)" in sheet
    assert "set by Ada (soft)" in sheet
    assert " CET" in sheet or " CEST" in sheet
    first, *appendix = pages("Print with appendix")
    assert first.split()[:-1] == sheet.split()[:-1]
    assert "Class II: scab" in "".join(appendix).partition("Struck as no apple")[2]
    assert "Note by Ada: waxy" in "".join(appendix)
    look(page, "lot")


def test_finishing_asks_about_apples_in_review(page, lot):
    lot.send(tray_photo()).raise_for_status()
    page.goto(f"{lot.client.base_url}/#/lots/{lot.id}")
    asked = []
    page.once("dialog", lambda question: (asked.append(question.message), question.dismiss()))
    page.get_by_role("button", name="Finish the lot").click()
    assert "1 apple still to settle" in asked[0]
    assert lot.get().json()["finished"] is None
