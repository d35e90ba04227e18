"""The walkthrough of docs/trial.md, and what a user does next with its photos."""

import csv
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from scipy import stats

from pomograde import simulate
from pomograde.batch.regrade import regrade
from pomograde.batch.run import Batch, Request
from pomograde.core.errors import PomogradeError
from pomograde.grader import Settings
from pomograde.reports.tables import COLUMNS
from pomograde.simulate.demo_trial import GROWTH_MM_PER_DAY, PATTERN
from pomograde.store import Store
from pomograde.trial import series
from pomograde.trial.run import Trial

PAGE = Path(__file__).parents[2] / "docs/trial.md"


def rows(path, **wanted):
    with path.open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walkthrough")
    for line in re.findall(r"^pomograde .*", PAGE.read_text(encoding="utf-8"), re.M):
        command = [sys.executable, "-m", *shlex.split(line)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def photos(walked, tmp_path):
    return shutil.copytree(walked / "example/rendered-photos", tmp_path / "photos")


def run(photos, out, pattern=PATTERN, by=(), **request):
    request = Request(paths=[photos], settings=Settings(model="fast"), **{"workers": 1} | request)
    return Trial(request, out, pattern, by).run(out)


def spy_on_following(monkeypatch):
    """The list that gets the photos of each visit that is followed from now on."""
    photos, follow = [], series.follow

    def spy(lot, one, after):
        photos.extend(image for visit in one.visits for image in visit.images)
        return follow(lot, one, after)

    monkeypatch.setattr(series, "follow", spy)
    return photos


def test_every_fruit_has_a_row_on_every_day(walked):
    table = rows(walked / "my-trial/trial.csv")
    names = [f"{tray}#{number}" for tray in "AB" for number in range(1, 7)]
    assert [(row["fruit"], row["time"]) for row in table] == [
        (name, day) for name in names for day in ("0", "4", "8", "12")
    ]
    assert set(COLUMNS["fruit"]) <= set(table[0])
    [gone] = [row for row in table if row["present"] != "true"]
    expected = {"fruit": "A#2", "time": "12", "present": "false", "class": ""}
    expected |= {"treatment": "control", "tray_row": "1", "tray_column": "2"}
    assert expected.items() <= gone.items()


def test_each_rot_grows_as_it_was_rendered(walked):
    for tray, rates in GROWTH_MM_PER_DAY.items():
        for number, rate in enumerate(rates, 1):
            table = rows(walked / "my-trial/lesions.csv", fruit=f"{tray}#{number}", time="8")
            large = [row for row in table if float(row["equivalent_diameter_mm"]) > 7]
            growth = [float(row["growth_mm_per_day"]) for row in large]
            assert growth == pytest.approx([rate] if rate else [], abs=0.5)


def test_severity_counts_the_fruit_that_was_thrown_out(walked):
    out = walked / "my-trial"
    last = {row["fruit"]: row for row in rows(out / "trial.csv", tray="A", present="true")}
    shares = [float(row["defect_fraction"]) for row in last.values()]
    [point] = rows(out / "summary.csv", measure="severity", time="12", treatment="control")
    truth = stats.ttest_1samp(shares, 0).confidence_interval()
    assert (point["n"], point["n_carried"]) == ("6", "1")
    assert float(point["mean"]) == pytest.approx(sum(shares) / 6, abs=1e-4)
    assert float(point["high"]) == pytest.approx(truth.high, abs=1e-4)
    assert "hot water" in "".join(ElementTree.parse(out / "severity.svg").getroot().itertext())
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 12
    assert "Class" not in page


def test_a_new_day_costs_only_its_photos_and_gives_the_same_files(photos, tmp_path, monkeypatch):
    run(photos, tmp_path / "at-once", workers=2, masks=True)
    (photos / "A/day12.jpg").rename(tmp_path / "later.jpg")
    run(photos, tmp_path / "daily", masks=True)
    assert len(rows(tmp_path / "daily/trial.csv", status="no photo", present="false")) == 6
    (tmp_path / "later.jpg").rename(photos / "A/day12.jpg")
    followed = spy_on_following(monkeypatch)
    assert run(photos, tmp_path / "daily").reused_photos == 7
    assert followed == ["A/day12.jpg"]
    for name in ("trial.csv", "lesions.csv", "summary.csv", "report.html", "masks/A/day12.jpg.png"):
        assert (tmp_path / "daily" / name).read_bytes() == (
            tmp_path / "at-once" / name
        ).read_bytes()

    with pytest.raises(PomogradeError, match="this is a trial"):
        regrade(tmp_path / "daily")
    with pytest.raises(PomogradeError, match="holds the results of `pomograde trial`"):
        Batch(Request(paths=[photos]), tmp_path / "daily").run(tmp_path / "daily")


def test_a_late_or_mended_photo_is_followed_and_a_broken_one_costs_nothing(
    photos, tmp_path, monkeypatch
):
    shutil.rmtree(photos / "B")
    run(photos, tmp_path / "at-once")
    out, good = tmp_path / "daily", {path: path.read_bytes() for path in photos.glob("A/*")}
    (photos / "A/day4.jpg").write_bytes(b"broken")
    (photos / "A/day12.jpg").unlink()
    run(photos, out)
    followed = spy_on_following(monkeypatch)
    (photos / "A/day12.jpg").write_bytes(good[photos / "A/day12.jpg"])
    assert run(photos, out).error_count == 1
    assert followed == ["A/day12.jpg"]
    (photos / "A/day4.jpg").write_bytes(good[photos / "A/day4.jpg"])
    assert run(photos, out).error_count == 0
    for name in ("trial.csv", "lesions.csv"):
        assert (out / name).read_bytes() == (tmp_path / "at-once" / name).read_bytes()
    with Store(out, read_only=True) as store:
        assert len(store.lot(1).blob_sizes("checkpoint")) == 1


def test_bad_and_mixed_up_photos_are_said_and_later_days_go_on(photos, tmp_path):
    (photos / "A/day4.jpg").write_bytes(b"broken")
    (photos / "B/day4.jpg").rename(photos / "overview.jpg")
    red = [simulate.make_fruit(seed, colour="red", diameter_mm=72) for seed in range(5)]
    places = [(-92, -46), (0, -46), (92, -46), (-92, 46), (0, 46)]
    placed = [simulate.Placed(one, at_mm=at) for one, at in zip(red, places, strict=True)]
    other_tray = simulate.render(placed, simulate.Camera((800, 560), 2250, 935))
    Image.fromarray(other_tray.rgb).save(photos / "B/day4.jpg")
    out = tmp_path / "out"
    assert run(photos, out).error_count == 2
    assert len(rows(out / "trial.csv", tray="A", status="not graded", present="")) == 6
    assert len(rows(out / "trial.csv", tray="B", time="4", status="unidentified")) == 5
    assert len(rows(out / "trial.csv", tray="B", status="ambiguous", diameter_mm="")) == 6
    assert len(rows(out / "trial.csv", time="8", status="seen")) == 12


def test_lone_fruit_with_a_table_by_time(photos, tmp_path):
    (lone := tmp_path / "lone").mkdir()
    for name, day, left in (("01", 0, 40), ("01", 4, 40), ("02", 0, 280)):
        with Image.open(photos / f"A/day{day}.jpg") as photo:
            photo.crop((left, 40, left + 240, 280)).save(lone / f"{name}_{day + 1}Jan2027.jpg")
    table = "fruit;date;tray;weight_g;dose\n1;1.1.2027;x;180,5;<b>\n1;5.1.2027;x;178;<b>\n"
    (tmp_path / "m.csv").write_text(table)
    pattern, out = r"(?P<fruit>\d+)_(?P<time>\w+)", tmp_path / "out"
    run(lone, out, pattern, ["Dose"], metadata=tmp_path / "m.csv")
    columns = ("fruit", "time", "day", "present", "weight_g", "tray")
    assert [tuple(map(row.get, columns)) for row in rows(out / "trial.csv")] == [
        ("01", "2027-01-01", "0", "true", "180.5", "x"),
        ("01", "2027-01-05", "4", "true", "178", "x"),
        ("02", "2027-01-01", "0", "true", "", ""),
        ("02", "2027-01-05", "4", "false", "", ""),
    ]
    assert "&lt;b&gt;" in (out / "report.html").read_text(encoding="utf-8")
    with pytest.raises(PomogradeError, match="--by plot is no"):
        run(lone, out, pattern, ["plot"])
