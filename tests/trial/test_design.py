import pytest

from pomograde.core.errors import PomogradeError
from pomograde.grading.metadata import Metadata
from pomograde.trial.design import Design
from pomograde.trial.grid import rows_and_columns

ANY = r"(?P<tray>\w)/(?P<time>.+)\.jpg"


def times(texts, pattern=ANY, time_format=None):
    design = Design([f"A/{text}.jpg" for text in texts], pattern, time_format)
    return [(time.text, design.day(time)) for time in design.rounds]


@pytest.mark.parametrize(
    "texts",
    [
        ("2027-02-03", "2027-01-30"),
        ("20270203", "2027_1_30"),
        ("03.02.2027", "30.1.2027"),
        ("03-02-2027", "30-01-2027"),
        ("02-03-2027", "01-30-2027"),
        ("03022027", "30012027"),
        ("3Feb2027", "January 30th, 2027"),
        ("3 feb 27", "2027-Jan-30"),
    ],
)
def test_dates_as_people_spell_them(texts):
    assert times(texts) == [("2027-01-30", 0), ("2027-02-03", 4)]


@pytest.mark.parametrize(
    ("texts", "pattern", "expected"),
    [
        (["10", "02", "0,5"], ANY, [("0.5", 0.5), ("2", 2), ("10", 10)]),
        (["Day_7", "d07", "-1", "14 dpi"], ANY, [("-1", -1), ("7", 7), ("14", 14)]),
        (["12h", "2d"], ANY, [("12", 0.5), ("48", 2)]),
        (["week1", "week3"], r"(?P<tray>\w)/week(?P<time>\d+)", [("1", 7), ("3", 21)]),
        (["day3", "week1"], r"(?<tray>\w)/[a-z]+(?<time>\d+)", [("3", 3), ("7", 7)]),
        (
            ["20270104_060000", "2027-01-04T18-00"],
            ANY,
            [("2027-01-04 06:00:00", 0), ("2027-01-04 18:00:00", 0.5)],
        ),
    ],
)
def test_numbers_units_and_clocks(texts, pattern, expected):
    assert times(texts, pattern) == expected


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01-02-2027", "03-02-2027"], "'01-02-2027' may be 2027-01-02 or 2027-02-01"),
        (["270104"], "may be 2004-01-27 or 2027-01-04"),
        (["13-01-2027", "01-14-2027"], "their orders differ"),
        (["7", "2027-01-04"], "is a number, but"),
        (["harvest"], "'harvest' is no number"),
        (["2027-02-30"], "is no number"),
    ],
)
def test_a_time_is_never_guessed(texts, message):
    with pytest.raises(PomogradeError, match=message):
        times(texts)


def test_a_format_settles_an_ambiguous_date():
    assert times(["270104"], time_format="%y%m%d") == [("2027-01-04", 0)]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("(", "not a regular"), (r"(?P<time>\d)", "needs the named"), (ANY + "x", "matches no photo")],
)
def test_wrong_patterns(pattern, message):
    with pytest.raises(PomogradeError, match=message):
        times(["1"], pattern)


def test_only_a_group_that_tells_trays_apart_enters_their_names():
    stages = ((0, "cold"), (9, "shelf"))
    images = [f"{t}/1_{room}_{day}_{side}" for t in "ab" for day, room in stages for side in "xy"]
    design = Design(images, r"(?P<trt>.)/(?P<tray>.)_(?P<room>\w+)_(?P<time>.)_(?P<side>.)")
    assert [series.name for series in design.series] == ["a/1", "b/1"]
    last = design.series[1].visits[1]
    assert last.groups == {"trt": "b", "tray": "1", "room": "shelf", "side": "x; y"}


def test_fruit_of_one_number_that_are_photographed_on_alternate_days_are_not_merged():
    images = ["control/1_0", "mcp/1_1", "control/1_7", "mcp/1_8"]
    design = Design(images, r"(?P<trt>\w+)/(?P<fruit>.)_(?P<time>.)")
    assert [series.name for series in design.series] == ["control/1", "mcp/1"]


@pytest.mark.parametrize(
    ("path", "pattern", "days"),
    [
        ("{}7.jpg", r"(?P<tray>.)(?P<time>\d)", 7),
        ("day7{}.jpg", r"(?P<time>\d)(?P<tray>.)", 7),
        ("{}_week2.jpg", r"(?P<tray>\D+)(?P<time>\d)", 14),
        ("{}_48h.jpg", r"(?P<tray>.)_(?P<time>\d+)(?P<unit>.)", 2),
    ],
)
def test_the_letter_of_a_tray_is_no_unit_of_time(path, pattern, days):
    design = Design([path.format(tray) for tray in "AHW"], pattern)
    assert [design.day(time) for time in design.rounds] == [days]


def test_trays_photographed_minutes_apart_share_a_round():
    images = [f"{tray}/202701{day}_10{tray}0.jpg" for tray in "123" for day in ("04", "11")]
    assert [time.text[:10] for time in Design(images, ANY).rounds] == ["2027-01-04", "2027-01-11"]


@pytest.mark.parametrize("column", ["Date\nA,4.1.2027,70\nA,11 Jan 2027,55", "day\nA,0,70\nA,7,55"])
def test_metadata_joins_by_time_however_it_is_spelled(tmp_path, column):
    (tmp_path / "m.csv").write_text("tray," + column.replace("\n", ",firmness\n", 1))
    design = Design(["A/20270104.jpg", "A/20270111.jpg"], ANY)
    table = Metadata.read(tmp_path / "m.csv", ["tray"], design.read_times)
    assert table.join({"tray": ["A"], "time": ["2027-01-11"]}).cells == ("55",)


def test_rows_and_columns_of_a_staggered_tray():
    cells = [(row, column) for row in range(1, 5) for column in range(1, 5)]
    places = [complex(column + (1 - row % 2) / 2, 0.87 * row) * (1 + 0.1j) for row, column in cells]
    assert rows_and_columns(places, 0.95) == cells
