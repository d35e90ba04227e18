"""A pool of worker processes that survives a worker that crashes or hangs.

Each worker is a new interpreter on a pair of pipes. The libraries' pools do not fit. In loky and
`concurrent.futures`, one dead worker fails every task, and a task has no time limit. Pebble and
`multiprocessing` run the user's script again in each worker. Pebble and loky leave their workers
running when the parent is killed.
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

from pomograde.runtime.threads import ONE_THREAD

T = TypeVar("T")
_Call = tuple[Callable[..., Any], tuple[object, ...]]

# Ctrl-C and a service manager's stop reach the whole process group. Only the parent handles them.
_START = (
    "from signal import *; signal(SIGINT, SIG_IGN); signal(SIGTERM, SIG_IGN); "
    "from pomograde.runtime.pool import serve; serve()"
)
WORKER_BYTES = 600_000_000
_START_UP_S = 60
"""Added to the time limit of a worker's first task, which loads its libraries."""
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
    """The main loop of a worker: answer each call on standard input until it is closed."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a codec prints must not end up among the answers.
    threading.Thread(target=_exit_with, args=(os.getppid(),), daemon=True).start()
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


def _exit_with(parent: int) -> None:
    """Stop in the middle of a task, which may be writing a file, once the parent is gone."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(0)


class _Worker:
    """The parent's end of one worker process."""

    def __init__(self, timeout_s: float | None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._timeout_s = timeout_s or math.inf
        self._extra_s = _START_UP_S
        self.deadline = math.inf
        """When the present task must be done, by `time.monotonic`."""

    def run(self, call: _Call) -> tuple[Any, Exception | None]:
        """Send a call, and wait for its value or its exception."""
        calls, answers = self._process.stdin, self._process.stdout
        assert calls and answers
        self.deadline = time.monotonic() + self._timeout_s + self._extra_s
        try:
            pickle.dump(call, calls, _PROTOCOL)
            calls.flush()
            return pickle.load(answers)
        except _PIPE_CLOSED as error:
            raise WorkerCrashed from error
        finally:
            self.deadline, self._extra_s = math.inf, 0

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self.kill()


class WorkerPool:
    """A fixed number of worker processes, with one native thread each.

    A worker that dies, or spends more than `timeout_s` on a task, is replaced. Only its own task
    fails. Leaving the ``with`` block kills the workers, even in the middle of a task.
    """

    def __init__(self, size: int, timeout_s: float | None = None) -> None:
        self.size, self._timeout_s = size, timeout_s
        self._workers = [_Worker(timeout_s) for _ in range(size)]
        self._busy_s = [0.0] * size
        self._idle: SimpleQueue[int] = SimpleQueue()
        for index in range(size):
            self._idle.put(index)
        self._threads = ThreadPoolExecutor(size)
        self._closing = threading.Event()
        self._warm_up: _Call | None = None
        if timeout_s:
            threading.Thread(target=self._kill_hung_workers, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    @property
    def busy_s(self) -> float:
        """The workers' time on all tasks so far, but for those on which they crashed or hung."""
        return sum(self._busy_s)

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Call a module-level function in the next idle worker.

        The future raises what the function raised, or `WorkerCrashed`.
        """
        return self._threads.submit(self._run, (function, arguments))

    def warm_up(self, function: Callable[..., object], *arguments: object) -> None:
        """Make this call in each worker now, and in any replacement before its first task."""
        self._warm_up = function, arguments
        for task in [self.submit(function, *arguments) for _ in range(self.size)]:
            task.result()

    def in_background(self, function: Callable[..., T], *arguments: object) -> Callable[[], T]:
        """Submit a call, and return a function that waits for its value.

        If the worker dies, that function makes the call in this process instead.
        """
        future = self.submit(function, *arguments)

        def result() -> T:
            try:
                return future.result()
            except WorkerCrashed:
                return function(*arguments)

        return result

    def _run(self, call: _Call) -> Any:
        index, warm_up = self._idle.get(), None
        try:
            start = time.monotonic()
            value, error = self._workers[index].run(call)
            self._busy_s[index] += time.monotonic() - start
        except WorkerCrashed:
            if not self._closing.is_set():
                self._workers[index].close()
                self._workers[index] = _Worker(self._timeout_s)
                warm_up = self._warm_up
            raise
        finally:
            if warm_up:  # In another thread, so that the crash is reported at once.
                threading.Thread(target=self._warm_up_one, args=(index, warm_up)).start()
            else:
                self._idle.put(index)
        if error is not None:
            raise error
        return value

    def _warm_up_one(self, index: int, call: _Call) -> None:
        # If this fails, the next task fails too and reports the error.
        with suppress(Exception):
            self._workers[index].run(call)
        self._idle.put(index)

    def _kill_hung_workers(self) -> None:
        while not self._closing.wait(0.25):
            for worker in self._workers:
                if time.monotonic() > worker.deadline:
                    worker.kill()
