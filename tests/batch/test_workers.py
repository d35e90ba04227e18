"""Tasks and pools are sized by the time that the first jobs took. The times here are made up."""

from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from pomograde.batch import workers
from pomograde.batch.dispatch import dispatch
from pomograde.batch.jobs import Job
from pomograde.batch.work import JobResult


def jobs(count):
    return [Job(str(number), (), "", 0.01) for number in range(count)]


def done(task, seconds):
    future = Future()
    future.set_result([JobResult(job, seconds=seconds) for job in task])
    return future


@pytest.mark.parametrize(("seconds", "longest"), [(0, 20), (0.03, 7), (2, 1)])
def test_slower_jobs_make_shorter_tasks(seconds, longest):
    tasks = list(dispatch(jobs(500), lambda task: done(task, seconds), lambda: 4))
    assert sum(map(len, tasks)) == 500
    assert max(map(len, tasks)) == pytest.approx(longest, rel=0.06)


@pytest.mark.parametrize(
    ("count", "seconds", "here", "pools"),
    [(30, 0.012, 30, []), (30, 0.12, 2, [4]), (30, 2, 1, [8]), (2, 2, 2, []), (900, 0.012, 0, [8])],
)
def test_workers_start_when_the_work_is_worth_it(monkeypatch, count, seconds, here, pools):
    done_here, sizes = [], []

    def measure_job(grader, config, job):
        done_here.append(job)
        return JobResult(job, seconds=seconds)

    def pool(size):
        sizes.append(size)
        return nullcontext(SimpleNamespace(submit=lambda _, config, task: done(task, seconds)))

    clock = SimpleNamespace(perf_counter=lambda: len(done_here) * seconds)
    monkeypatch.setattr(workers, "time", clock)
    monkeypatch.setattr(workers, "measure_job", measure_job)
    monkeypatch.setattr(workers, "WorkerPool", pool)
    monkeypatch.setattr(workers, "usable_cores", lambda: 8)
    with workers.BatchWorkers(None, None, None, Path(), isolate=False) as batch:
        results = [result.job for task in batch.measure(None, jobs(count)) for result in task]
    assert (len(done_here), sizes, sorted(results)) == (here, pools, sorted(jobs(count)))
