"""What the pool promises, and the libraries' pools do not."""

import os
import subprocess
import sys
import time

import pytest

from pomograde.runtime.pool import WorkerCrashed, WorkerPool, usable_cores


def test_a_crash_fails_only_its_own_task():
    with WorkerPool(2) as pool:
        bystander, victim = pool.submit(time.sleep, 0.5), pool.submit(os._exit, 1)
        assert isinstance(victim.exception(), WorkerCrashed)
        assert bystander.exception() is None
        assert [task.result() for task in [pool.submit(abs, -n) for n in range(4)]] == [0, 1, 2, 3]


def test_a_worker_that_hangs_is_replaced():
    with WorkerPool(1, timeout_s=0.2) as pool:
        first = pool.submit(os.getpid).result()
        assert isinstance(pool.submit(time.sleep, 600).exception(), WorkerCrashed)
        assert pool.submit(os.getpid).result() != first


def test_the_busy_time_grows_with_each_task_but_one_that_crashes():
    with WorkerPool(1) as pool:
        pool.submit(os._exit, 1).exception()
        assert pool.busy_s == 0
        pool.submit(time.sleep, 0.1).result()
        assert pool.busy_s >= 0.1


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from pomograde.runtime.pool import WorkerPool\n"
        "print('start')\n"
        "with WorkerPool(1) as pool:\n"
        "    print(pool.submit(abs, -7).result())\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["start", "7"], "")


@pytest.mark.parametrize(
    ("cpu", "memory", "workers"),
    [("max 100000", "max", 2), ("50000 100000", "max", 1), ("800000 100000", "536870912", 1)],
)
def test_a_container_gets_the_workers_it_has_room_for(tmp_path, monkeypatch, cpu, memory, workers):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1}, raising=False)
    (tmp_path / "cpu.max").write_text(cpu + "\n")
    (tmp_path / "memory.max").write_text(memory + "\n")
    assert usable_cores(tmp_path) == workers
