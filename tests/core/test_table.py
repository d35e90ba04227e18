import pytest

from pomograde.core.errors import PomogradeError
from pomograde.core.table import read_table


def read(tmp_path, content):
    path = tmp_path / "sizes.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_table(path, ["image", "diameter_mm"])
    return [(row.text("image"), row.optional_number("diameter_mm")) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "image,diameter_mm\nä 1.jpg,72.5\nb.jpg,\n",
        "\ufeffimage;diameter_mm\r\nä 1.jpg;72,5\r\nb.jpg;NA\r\n",
        "IMAGE\tDiameter (mm)\rä 1.jpg\t72.5\rb.jpg",
        'image,diameter_mm\n"ä 1.jpg","72,5"\nb.jpg,#N/A',
        "sep=;\nSizes, autumn;;\n;;\n Diameter mm ; Image ;\n\n72.5 ; ä 1.jpg;\n;;\n;b.jpg;\n\n",
        '"","image","diameter_mm"\n"1","ä 1.jpg",72.5\n"2","b.jpg",NA\n',
        "image,diameter_mm\nä 1.jpg,72.500\nimage,diameter_mm\nb.jpg,\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == [("ä 1.jpg", 72.5), ("b.jpg", None)]


def test_other_numbers_settle_what_a_separator_means(tmp_path):
    assert read(tmp_path, "image;diameter_mm\na;72,125\nb;70,5") == [("a", 72.125), ("b", 70.5)]


def test_names_that_were_kept_from_being_formulas_are_read_back(tmp_path):
    assert read(tmp_path, "image,diameter_mm\n'=a,1\n'b,2") == [("=a", 1), ("'b", 2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("image,diameter_mm\n", "no rows"),
        ("Sizes\nimage,size\na,1", "no column diameter_mm.*line 2 has image, size"),
        ("image,diameter_mm\na,72,5", "line 2: 3 cells under 2"),
        ("image;diameter_mm\na;1,234", "line 2.*may mean 1234"),
        ("image;diameter_mm\na;1.234\nb;70,5", "may mean 1234"),
        ("image,diameter_mm\n\na,72 mm", "line 3.*not a plain number"),
        ("image,diameter_mm\na,inf", "not a plain number"),
        ("image,diameter_mm\n,72", "line 2: image is empty"),
        ("image,diameter_mm,Diameter (mm)\na,1,2", "two columns are named diameter_mm"),
        ('image,diameter_mm\n"a,72\nb,73\n', "quote"),
        ("image,diameter_mm\nä,1".encode("cp1252"), "not UTF-8"),
        ("image,diameter_mm\na,1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_the_message_names_the_cause(tmp_path, content, message):
    with pytest.raises(PomogradeError, match=message):
        read(tmp_path, content)


def test_missing_and_oversized_files(tmp_path, monkeypatch):
    with pytest.raises(PomogradeError, match="cannot read"):
        read_table(tmp_path / "none.csv", ["image"])
    monkeypatch.setattr("pomograde.core.table.MAX_BYTES", 10)
    with pytest.raises(PomogradeError, match="over the limit"):
        read(tmp_path, "image,diameter_mm\na,1")
