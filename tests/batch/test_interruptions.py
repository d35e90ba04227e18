"""Real processes, really stopped. Each must end with the tables of an unbroken run."""

import os
import resource
import signal

import psutil
import pytest
from openpyxl import load_workbook

from pomograde.batch.run import Batch, Request
from pomograde.grader import Settings
from pomograde.store import Store


def resume(photos, out):
    return Batch(Request(paths=[photos], settings=Settings(method="shem")), out).run(out)


def stored_count(out):
    with Store(out, read_only=True) as store:
        return len(store.lot(1).fingerprints())


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", ["kill -9", "Ctrl-C"])
def test_a_stopped_run_goes_on_where_it_was(batch, processes, help_with, tmp_path, how):
    out = tmp_path / "out"
    processes.hold("59.jpg")
    run = processes.grade(batch.photos, out, "--workers", 2)
    processes.holder("59.jpg")
    help_with.wait_for(lambda: stored_count(out))
    workers = psutil.Process(run.pid).children()
    assert len(workers) == 2
    if how == "kill -9":
        run.kill()
        processes.finish(run, -signal.SIGKILL)
    else:
        os.killpg(run.pid, signal.SIGINT)
        assert "The same command goes on" in processes.finish(run, 130)
    help_with.wait_for(lambda: all(map(is_gone, workers)))
    assert not (out / "fruit.csv").exists()
    kept = stored_count(out)
    assert 0 < resume(batch.photos, out).reused_photos == kept < 60
    assert help_with.tables(out) == batch.tables


def test_a_killed_worker_is_replaced(batch, processes, help_with, tmp_path):
    processes.hold("30.jpg")
    run = processes.grade(batch.photos, tmp_path / "out", "--workers", 2)
    os.kill(processes.holder("30.jpg"), signal.SIGKILL)
    processes.release("30.jpg")
    processes.finish(run)
    assert help_with.tables(tmp_path / "out") == batch.tables
    assert load_workbook(tmp_path / "out/results.xlsx")["fruit"].max_row == 1 + 63


def test_a_photo_that_kills_its_process_ends_as_an_error(lay_out, processes, help_with, tmp_path):
    photos, out = lay_out({"a.jpg": "sound", "b.jpg": "sound", "c.jpg": "sound"}), tmp_path / "out"
    processes.crash_on("b.jpg")
    processes.finish(processes.grade(photos, out), -signal.SIGKILL)
    assert "b.jpg: the worker crashed" in processes.finish(processes.grade(photos, out), 1)
    assert help_with.column(out, "fruit.csv", "fruit") == ["a.jpg", "c.jpg"]
    assert resume(photos, out).error_count == 0


def test_a_second_process_is_refused_and_harms_nothing(batch, processes, help_with, tmp_path):
    out = tmp_path / "out"
    processes.hold("40.jpg")
    first = processes.grade(batch.photos, out, "--workers", 1)
    processes.holder("40.jpg")
    second = processes.grade(batch.photos, out, "--standard", "usda")
    assert "another pomograde is at work" in processes.finish(second, 2)
    processes.release("40.jpg")
    processes.finish(first)
    assert help_with.tables(out) == batch.tables


def room_for(size_bytes):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes,) * 2)}


def test_a_disk_that_fills_while_grading_loses_nothing(batch, processes, help_with, tmp_path):
    out = tmp_path / "out"
    run = processes.grade(batch.photos, out, "--workers", 1, **room_for(450_000))
    assert "disk is full" in processes.finish(run, 2)
    assert 0 < resume(batch.photos, out).reused_photos < 60
    assert help_with.tables(out) == batch.tables


def test_a_disk_that_fills_while_writing_keeps_the_old_tables(
    batch, processes, help_with, tmp_path
):
    out = tmp_path / "out"
    resume(batch.photos, out)
    report, names = (out / "report.html").read_bytes(), sorted(out.iterdir())
    run = processes.grade(batch.photos, out, "--lot", "new", **room_for(len(report) - 1000))
    assert "run the same command again" in processes.finish(run, 2)
    assert (help_with.tables(out), (out / "report.html").read_bytes()) == (batch.tables, report)
    resume(batch.photos, out)
    assert sorted(out.iterdir()) == names
