"""The demo, and the manual's commands and examples on what the demo leaves."""

import csv
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from pomograde.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python(folder, *arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    assert "report.html" in python(folder, "-m", "pomograde", "demo")
    shutil.copytree(folder / "demo-out/rendered-photos", folder / "photos")
    python(folder, "-m", "pomograde", *next(w for w in commands() if w[:2] == ["grade", "photos"]))
    return folder


@pytest.fixture
def fruit(folder):
    with (folder / "demo-out/fruit.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_demo_grades_its_rendered_apples_as_they_were_made(fruit):
    made = ["extra", "II", "reject", "I", "extra", "II", "I", "extra"]
    assert [row["class"] for row in fruit] == made


OVAL = pytest.mark.xfail(strict=True, reason="the mean of the wider views is 2.2 mm too small")


@pytest.mark.parametrize("number", [0, 1, 2, 3, 4, pytest.param(5, marks=OVAL), 6, 7])
def test_the_demos_diameters(fruit, number):
    assert float(fruit[number]["diameter_mm"]) == pytest.approx(66 + number % 4, abs=2)


def examples():
    for page in (page for page in PAGES if page.name != "line.md"):  # Its example needs a camera.
        for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S):
            yield pytest.param(code, id=page.name)


@pytest.mark.parametrize("code", list(examples()))
def test_python_examples_run(folder, code):
    assert python(folder, "-c", code)


def commands():
    for page in PAGES:
        for line in re.findall(
            r"^ *pomograde ([^\[\n]*?)\\?$", page.read_text(encoding="utf-8"), re.M
        ):
            if not line.endswith((".", ",")):
                yield shlex.split(line, comments=True)


@pytest.mark.parametrize("words", list(commands()), ids=" ".join)
def test_commands_name_real_options(words):
    command = get_command(app)
    for word in words:
        command = getattr(command, "commands", {}).get(word, command)
    known = {name for parameter in command.params for name in parameter.opts}
    assert not hasattr(command, "commands")
    assert {word for word in words if word.startswith("--")} <= known | {"--help"}


def test_the_first_results_can_be_regraded(folder):
    python(folder, "-m", "pomograde", "regrade", "results", "--standard", "usda")
    assert (folder / "results/regraded-usda/report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_headings_find_them(page):
    links = re.findall(r"\]\(([\w./-]+\.md)?#([^)]+)\)", page.read_text(encoding="utf-8"))
    for target, anchor in links:
        text = (page.parent / (target or page.name)).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_architecture_names_real_files():
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", text)
    assert paths
    assert [path for path in paths if not (ROOT / "src/pomograde" / path).exists()] == []
