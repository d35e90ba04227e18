"""A real Dask scheduler and two worker processes on loopback."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import Future

import pytest

from pomograde.batch import cluster, dispatch
from pomograde.batch.jobs import Job
from pomograde.batch.library import grade
from pomograde.batch.work import JobResult, WorkerConfig
from pomograde.core.errors import PomogradeError
from pomograde.grader import Settings
from pomograde.runtime.worker import GraderSpec


def start_scheduler(processes, help_with, folder):
    file = folder / "scheduler.json"
    scheduler = processes.start(
        *("distributed.cli.dask_scheduler", "--host", "127.0.0.1", "--port", 0, "--no-dashboard"),
        *("--dashboard-address", "127.0.0.1:0", "--scheduler-file", file),
        stdout=subprocess.DEVNULL,
    )
    help_with.wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    return scheduler, json.loads(file.read_text())["address"]


def test_two_workers_one_killed_then_the_scheduler_lost(batch, processes, help_with, tmp_path):
    scheduler, address = start_scheduler(processes, help_with, tmp_path)
    workers = [
        processes.start(
            *("distributed.cli.dask_worker", address, "--host", "127.0.0.1", "--nthreads", 1),
            *("--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            *("--local-directory", tmp_path),
            stdout=subprocess.DEVNULL,
        )
        for _ in range(2)
    ]
    processes.hold("30.jpg")
    run = processes.grade(
        batch.photos.name, tmp_path / "out", "--cluster", address, cwd=batch.photos.parent
    )
    victim = processes.holder("30.jpg")
    assert victim in [worker.pid for worker in workers]
    os.kill(victim, signal.SIGKILL)
    processes.release("30.jpg")
    processes.finish(run)
    assert help_with.tables(tmp_path / "out") == batch.tables

    stale = WorkerConfig(GraderSpec(Settings(method="shem"), provenance="another version's"))
    with cluster.Cluster(stale, address) as remaining:
        with pytest.raises(PomogradeError, match="cannot see the photos"):
            remaining.check(str(tmp_path / "not mounted"))
        with pytest.raises(PomogradeError, match="another version of pomograde"):
            list(remaining.run(JOBS[:1]))

    processes.hold("50.jpg")
    run = processes.grade(batch.photos, tmp_path / "second", "--cluster", address)
    processes.holder("50.jpg")
    scheduler.kill()
    assert "lost the Dask scheduler" in processes.finish(run, 2)


def test_an_address_without_a_scheduler_is_named(apples, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(PomogradeError, match=f"no Dask scheduler answers at {address}"):
            grade(apples.sound, method="shem", cluster=address)


class Counting:
    """Workers that answer at once, or always crash, and count the tasks in flight."""

    def __init__(self, crash=False):
        self.crash, self.in_flight, self.most, self.submitted = crash, 0, 0, 0

    def submit(self, jobs):
        self.submitted += 1
        self.in_flight += 1
        self.most = max(self.most, self.in_flight)
        future = Future()
        future.set_result(None)
        future.result = lambda: self.result(jobs)
        return future

    def result(self, jobs):
        self.in_flight -= 1
        if self.crash:
            raise dispatch.WorkerCrashed
        return [JobResult(job) for job in jobs]

    def run(self, jobs):
        return dispatch.dispatch(jobs, self.submit, lambda: 4)


JOBS = [Job(str(number), (), "", 0.05) for number in range(1000)]


def test_the_tasks_in_flight_are_bounded():
    workers = Counting()
    names = [result.job.name for task in workers.run(JOBS) for result in task]
    assert (sorted(names, key=int), workers.most) == ([job.name for job in JOBS], 4)


def test_workers_that_always_crash_stop_the_run_early():
    workers = Counting(crash=True)
    with pytest.raises(PomogradeError, match="keep crashing"):
        list(workers.run(JOBS))
    assert workers.submitted < 50
