"""Worker processes on this computer, for batches and for the line.

Each is a fresh interpreter on a pair of pipes. Unlike `multiprocessing`'s pools, this tells which
task a dead worker had, spares the other workers, never runs the user's script a second time, and
leaves no orphans when the parent is killed.
"""

import math
import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from pomograde.batch.threads import ONE_THREAD

T = TypeVar("T")

# Ctrl-C and a service manager's stop reach the whole process group, and are the parent's business.
_START = (
    "from signal import *; signal(SIGINT, SIG_IGN); signal(SIGTERM, SIG_IGN); "
    "from pomograde.batch.processes import serve; serve()"
)
WORKER_BYTES = 400_000_000
_STARTING_S = 60
"""Added to the patience for a worker's first task, which loads its libraries."""
_CONTROL_GROUP = Path("/sys/fs/cgroup")
_PIPE_CLOSED = (EOFError, OSError, pickle.UnpicklingError)
_PROTOCOL = 5  # It writes an array's pixels without copying them first.


class WorkerCrashed(Exception):
    """The process that had the task died."""


def usable_cores(control_group: Path = _CONTROL_GROUP) -> int:
    """The cores that this process may run on; fewer if its quota or its memory is short.

    A container sees all of its host's cores, whatever share of them it has.
    """
    most = [
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ]
    # Without a limit these files are absent, or say "max".
    with suppress(OSError, ValueError):
        quota_us, period_us = map(int, (control_group / "cpu.max").read_text().split())
        most.append(math.ceil(quota_us / period_us))
    with suppress(OSError, ValueError):
        most.append(int((control_group / "memory.max").read_text()) // WORKER_BYTES)
    if hasattr(os, "sysconf"):
        most.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // WORKER_BYTES)
    return max(1, min(most))


def serve() -> None:
    """Be a worker: answer each call on standard input until it is closed."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a codec prints must not end up among the answers.
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    with suppress(*_PIPE_CLOSED):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            answer: tuple[object, Exception | None]
            try:
                answer = function(*arguments), None
            except Exception as error:
                error.add_note(f"In the worker: {traceback.format_exc()}")
                answer = None, error
            pickle.dump(answer, answers, _PROTOCOL)
            answers.flush()
    os._exit(0)


def _end_with(parent: int) -> None:
    """Stop in the middle of a task, which may be writing a file, once the parent is gone."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(0)


class _Process:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._asked_at = math.inf
        self._slack_s = _STARTING_S

    def ask(self, call: object) -> Any:
        calls, answers = self._process.stdin, self._process.stdout
        assert calls and answers
        self._asked_at = time.monotonic()
        try:
            pickle.dump(call, calls, _PROTOCOL)
            calls.flush()
            return pickle.load(answers)
        except _PIPE_CLOSED as error:
            raise WorkerCrashed from error
        finally:
            self._asked_at, self._slack_s = math.inf, 0

    def is_busy_for(self, seconds: float) -> bool:
        return time.monotonic() - self._asked_at > seconds + self._slack_s

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self.kill()


class Processes:
    """A fixed number of workers with one native thread each. One that dies is replaced.

    So is one that spends more than `patience_s` on a task.
    Leaving the ``with`` block kills them, whatever they are doing.
    """

    def __init__(self, size: int, patience_s: float | None = None) -> None:
        self.size = size
        self._processes = [_Process() for _ in range(size)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        for index in range(size):
            self._idle.put(index)
        self._threads = ThreadPoolExecutor(size)
        self._closing = False
        self._preparation: object = None
        if patience_s:
            threading.Thread(target=self._end_hung, args=(patience_s,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
        self._threads.shutdown()
        for process in self._processes:
            process.close()

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Have the next idle worker call a module's function.

        The future raises what the function raised, or `WorkerCrashed`.
        """
        return self._threads.submit(self._run, (function, arguments))

    def prepare(self, function: Callable[..., object], *arguments: object) -> None:
        """Have each new worker make this call, and any replacement before its first task."""
        self._preparation = function, arguments
        for task in [self.submit(function, *arguments) for _ in range(self.size)]:
            task.result()

    def aside(self, function: Callable[..., T], *arguments: object) -> Callable[[], T]:
        """`submit`, and return what waits for the result, or makes it here if the worker dies."""
        future = self.submit(function, *arguments)

        def result() -> T:
            try:
                return future.result()
            except WorkerCrashed:
                return function(*arguments)

        return result

    def _end_hung(self, patience_s: float) -> None:
        while not self._closing:
            for process in self._processes:
                if process.is_busy_for(patience_s):
                    process.kill()
            time.sleep(min(patience_s / 4, 0.5))

    def _make_ready(self, index: int, preparation: object) -> None:
        # If it fails, so will the next task, which is where that is told.
        with suppress(Exception):
            self._processes[index].ask(preparation)
        self._idle.put(index)

    def _run(self, call: object) -> Any:
        index, preparation = self._idle.get(), None
        try:
            value, error = self._processes[index].ask(call)
        except WorkerCrashed:
            if not self._closing:
                self._processes[index].close()
                self._processes[index] = _Process()
                preparation = self._preparation
            raise
        finally:
            if preparation:
                threading.Thread(target=self._make_ready, args=(index, preparation)).start()
            else:
                self._idle.put(index)
        if error is not None:
            raise error
        return value
