"""Worker processes on this computer.

Each is a fresh interpreter on a pair of pipes. Unlike `multiprocessing`'s pools, this tells which
task a dead worker had, spares the other workers, never runs the user's script a second time, and
leaves no orphans: a worker whose parent is killed finds its pipes closed.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Self

from pomograde.batch.dispatch import WorkerCrashed
from pomograde.batch.jobs import Job
from pomograde.batch.threads import ONE_THREAD
from pomograde.batch.work import Recipe, run_task
from pomograde.core.errors import PomogradeError
from pomograde.store import Item

# Ctrl-C reaches the whole process group, and is the parent's to deal with.
_START = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from pomograde.batch.pool import serve; serve()"
)


def usable_cores() -> int:
    """The number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def serve() -> None:
    """Be a worker: answer each task on standard input until it is closed."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a codec prints must not end up among the answers.
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            recipe, jobs = pickle.load(sys.stdin.buffer)
            try:
                answer: list[Item] | PomogradeError = run_task(recipe, jobs)
            except PomogradeError as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()
    os._exit(0)


class _Process:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def ask(self, recipe: Recipe, jobs: Sequence[Job]) -> list[Item] | PomogradeError:
        tasks, answers = self._process.stdin, self._process.stdout
        assert tasks and answers
        try:
            pickle.dump((recipe, jobs), tasks)
            tasks.flush()
            answer: list[Item] | PomogradeError = pickle.load(answers)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise WorkerCrashed from error
        return answer

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self.kill()


class Pool:
    """A fixed number of workers; one that dies is replaced."""

    def __init__(self, recipe: Recipe, size: int) -> None:
        self._recipe = recipe
        self._processes = [_Process() for _ in range(size)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        for index in range(size):
            self._idle.put(index)
        self._threads = ThreadPoolExecutor(size)
        self._closing = False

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

    def capacity(self) -> int:
        """One task for each worker to do, and one to go on with."""
        return 2 * len(self._processes)

    def submit(self, jobs: Sequence[Job]) -> Future[list[Item]]:
        """Give a task to the next idle worker."""
        return self._threads.submit(self._run, jobs)

    def result(self, future: Future[list[Item]]) -> list[Item]:
        """The items of a task that is done."""
        return future.result()

    def _run(self, jobs: Sequence[Job]) -> list[Item]:
        index = self._idle.get()
        try:
            answer = self._processes[index].ask(self._recipe, jobs)
        except WorkerCrashed:
            if not self._closing:
                self._processes[index].close()
                self._processes[index] = _Process()
            raise
        finally:
            self._idle.put(index)
        if isinstance(answer, PomogradeError):
            raise answer
        return answer
