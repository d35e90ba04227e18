"""Workers on a Dask cluster. They get paths, and read the photos themselves."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Self

import cv2

from pomograde.batch.dispatch import dispatch
from pomograde.batch.jobs import Job
from pomograde.batch.work import JobResult, WorkerConfig, run_task
from pomograde.core.errors import PomogradeError, needs_extra

with needs_extra("cluster"):
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError

CONNECT_S = 10
WITHOUT_WORKERS_S = 120
"""How long a cluster may have no worker at all before the run stops."""
_TASKS_PER_THREAD = 3
_DASK_LOGGERS = (
    "asyncio",
    "distributed.batched",
    "distributed.client",
    "distributed.core",
    "tornado.application",
)
"""Whichever of these is at work when the scheduler goes logs a traceback."""


class Cluster:
    """The workers of the scheduler at `address`, which may join and leave during a run."""

    def __init__(self, config: WorkerConfig, address: str) -> None:
        self._config, self._address = config, address
        for name in _DASK_LOGGERS:
            logging.getLogger(name).addFilter(_is_no_lost_connection)
        try:
            self._client = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise PomogradeError(f"no Dask scheduler answers at {address}: {error}") from error
        self._threads, self._asked_at, self._had_workers_at = 0, -1.0, time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Closing a client that has lost its scheduler logs a traceback, which tells nothing new.
        logger = logging.getLogger("distributed.client")
        logger.disabled = self._client.status != "running"
        try:
            self._client.close(timeout=CONNECT_S)
        finally:
            logger.disabled = False

    def check(self, photo_path: str) -> None:
        """Refuse a cluster whose present workers lack pomograde, or cannot see this photo."""
        with self._connected():
            # Only the standard library is sent, as a worker may be unable to unpickle the rest.
            for question, argument, fault in (
                (find_spec, "pomograde", "does not have pomograde installed"),
                (os.path.exists, photo_path, f"cannot see the photos, such as {photo_path}"),
            ):
                answers = self._client.run(question, argument, on_error="ignore")
                for worker, answer in answers.items():
                    if not answer:
                        raise PomogradeError(f"the worker at {worker} {fault}")

    def run(self, jobs: Sequence[Job]) -> Iterator[list[JobResult]]:
        """`dispatch` the jobs to the scheduler, which moves a task if its worker is lost."""
        executor = self._client.get_executor(pure=False)

        def submit(task: list[Job]) -> Future[list[JobResult]]:
            return executor.submit(_Task(self._config, task))

        with self._connected():
            yield from dispatch(jobs, submit, self._capacity, KilledWorker)

    def _capacity(self) -> int:
        """A few tasks for each thread in the cluster, so that none waits for the network."""
        if (now := time.monotonic()) - self._asked_at >= 1:
            with self._connected():
                self._threads = sum(self._client.nthreads().values())
            self._asked_at = now
            if self._threads:
                self._had_workers_at = now
            elif now - self._had_workers_at > WITHOUT_WORKERS_S:
                raise PomogradeError(
                    f"the cluster at {self._address} has had no workers for {WITHOUT_WORKERS_S} s. "
                    "Start some and run the same command again"
                )
        return _TASKS_PER_THREAD * max(1, self._threads)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        if self._client.status != "running":
            raise self._lost()
        try:
            yield
        except (OSError, RuntimeError, CancelledError) as error:
            raise self._lost() from error

    def _lost(self) -> PomogradeError:
        return PomogradeError(
            f"lost the Dask scheduler at {self._address}. "
            "The same command goes on where this one stopped"
        )


def _is_no_lost_connection(record: logging.LogRecord) -> bool:
    """A filter for log records. `Cluster` tells of a lost scheduler in one plain sentence."""
    return not (record.exc_info and isinstance(record.exc_info[1], CommClosedError))


class _Task:
    """A task as one opaque callable, since Dask would search and rebuild plain arguments."""

    def __init__(self, config: WorkerConfig, jobs: Sequence[Job]) -> None:
        self.__name__ = "pomograde"
        self._config, self._jobs = config, jobs

    def __call__(self) -> list[JobResult]:
        cv2.setNumThreads(1)
        return run_task(self._config, self._jobs)
