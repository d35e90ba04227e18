"""Rendered photos, and real ``pomograde grade`` processes that a test can hold up or crash."""

import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest
from PIL import Image

from pomograde import simulate
from pomograde.core.labels import Label

TABLES = ("fruit.csv", "views.csv", "defects.csv", "errors.csv")

# Python loads this into every process of a run. Opening a photo is where the trouble starts.
HOOK = """
import os, signal, sys, time
traps = os.path.dirname(__file__)

def on_event(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".jpg"):
        trap = os.path.join(traps, os.path.basename(arguments[0]))
        if os.path.exists(trap + ".crash"):
            os.kill(os.getpid(), signal.SIGKILL)
        if os.path.exists(trap + ".hold"):
            with open(trap + ".part", "w") as file:
                file.write(str(os.getpid()))
            os.replace(trap + ".part", trap + ".pid")
            while os.path.exists(trap + ".hold"):
                time.sleep(0.01)

sys.addaudithook(on_event)
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


@pytest.fixture(scope="session")
def help_with():
    def tables(out):
        return {name: (out / name).read_bytes() for name in TABLES}

    def column(out, table, name):
        with (out / table).open(encoding="utf-8-sig", newline="") as file:
            return [row[name] for row in csv.DictReader(file)]

    return SimpleNamespace(tables=tables, column=column, wait_for=wait_for)


@pytest.fixture(scope="session")
def apples(tmp_path_factory):
    """A sound apple, one with rot, a tray of two, and an empty table, as files."""
    folder = tmp_path_factory.mktemp("apples")
    camera = simulate.Camera((400, 300), focal_px=900)
    sound = simulate.make_fruit(1, colour="yellow", diameter_mm=75)
    rot = [simulate.Blemish(Label.ROT, 500, polar_deg=90)]
    rotten = simulate.make_fruit(2, colour="yellow", diameter_mm=75, blemishes=rot)
    to_rot = simulate.facing(90, rotten.blemishes[0].azimuth_deg)
    scenes = {
        "sound": [simulate.Placed(sound)],
        "rotten": [simulate.Placed(rotten, to_rot)],
        "tray": [simulate.Placed(sound, at_mm=(-45, 0)), simulate.Placed(rotten, to_rot, (45, 0))],
    }
    for name, placed in scenes.items():
        Image.fromarray(simulate.render(placed, camera).rgb).save(folder / f"{name}.jpg")
    Image.new("RGB", (400, 300), (40, 60, 150)).save(folder / "empty.jpg")
    return SimpleNamespace(**{path.stem: path for path in folder.iterdir()})


@pytest.fixture
def lay_out(tmp_path, apples):
    """Copy photos to the relative paths given, and return the folder."""

    def lay_out(files):
        for name, kind in files.items():
            path = tmp_path / "photos" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(getattr(apples, kind), path)
        return tmp_path / "photos"

    return lay_out


@pytest.fixture(scope="session")
def batch(tmp_path_factory, apples, help_with):
    """Sixty photos, 0.jpg to 59.jpg, and the tables of an unbroken run on one worker."""
    from pomograde.batch.library import grade

    photos, out = tmp_path_factory.mktemp("batch"), tmp_path_factory.mktemp("unbroken")
    for number in range(60):
        kind = apples.tray if number % 20 == 7 else (apples.sound, apples.rotten)[number % 2]
        shutil.copy(kind, photos / f"{number}.jpg")
    grade(photos, out, method="shem", workers=1)
    assert len(help_with.column(out, "fruit.csv", "fruit")) == 63
    return SimpleNamespace(photos=photos, tables=help_with.tables(out))


class Processes:
    def __init__(self, traps):
        self.traps, self.started = traps, []

    def start(self, *arguments, **options):
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(self.traps), *sys.path])},
            start_new_session=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options,
        )
        self.started.append(process)
        return process

    def grade(self, photos, out, *arguments, **options):
        command = ("pomograde", "grade", photos, "--out", out, "--method", "shem")
        return self.start(*command, *arguments, **options)

    def finish(self, process, status=0):
        output, _ = process.communicate(timeout=180)
        assert (process.returncode, "Traceback" in output) == (status, False), output
        return output

    def crash_on(self, photo):
        (self.traps / f"{photo}.crash").touch()

    def hold(self, photo):
        (self.traps / f"{photo}.hold").touch()

    def holder(self, photo):
        """Wait until a process is held up at this photo, and return its id."""
        wait_for((self.traps / f"{photo}.pid").exists)
        return int((self.traps / f"{photo}.pid").read_text())

    def release(self, photo):
        (self.traps / f"{photo}.hold").unlink()


@pytest.fixture
def processes(tmp_path):
    traps = tmp_path / "traps"
    traps.mkdir()
    (traps / "sitecustomize.py").write_text(HOOK)
    processes = Processes(traps)
    yield processes
    for hold in traps.glob("*.hold"):
        hold.unlink()
    for process in processes.started:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
