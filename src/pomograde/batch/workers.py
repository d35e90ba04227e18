"""Where a batch's jobs are measured: in this process, in a pool, or on a cluster."""

import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from pomograde.batch.dispatch import TASK_SECONDS, Pace, dispatch
from pomograde.batch.jobs import Job
from pomograde.batch.work import JobResult, WorkerConfig, measure_job, run_task
from pomograde.grader import Grader
from pomograde.runtime.pool import WorkerPool, usable_cores

_MIN_SECONDS_PER_WORKER = 0.7
"""A worker takes about this long to start."""


class BatchWorkers(ExitStack):
    """The workers of one run. Leaving the ``with`` block stops them.

    Args:
        grader: For the jobs that this process does.
        count: The number of processes. None starts as many as the work is worth.
        cluster: The address of a Dask scheduler, to use instead.
        photo_path: A path that the cluster's workers must be able to see.
        isolate: Do no job in this process. If a photo killed the last run, it then kills only a
            worker, and becomes an error.
    """

    def __init__(
        self,
        grader: Grader,
        count: int | None,
        cluster: str | None,
        photo_path: Path,
        *,
        isolate: bool,
    ) -> None:
        super().__init__()
        self._grader, self._count, self._isolate = grader, count, isolate
        self._cluster, self._photo_path = cluster, photo_path
        self.pool: WorkerPool | None = None
        """If `measure` started one, it can take other work afterwards."""

    def measure(self, config: WorkerConfig, jobs: Sequence[Job]) -> Iterator[list[JobResult]]:
        """The results of the jobs, a few at a time."""
        if self._cluster and jobs:
            from pomograde.batch.cluster import Cluster

            with Cluster(config, self._cluster) as cluster:
                cluster.check(str(self._photo_path.resolve()))
                yield from cluster.run(jobs)
            return
        pace, left, cores = Pace(jobs), deque(jobs), usable_cores()
        while left and not (size := self._pool_size(pace, len(left), cores)):
            task, end = [], time.perf_counter() + TASK_SECONDS
            while left and time.perf_counter() < end:
                task.append(measure_job(self._grader, config, left.popleft()))
            pace.learn(task)
            yield task
        if left:
            self.pool = pool = self.enter_context(WorkerPool(size))
            # Two tasks for each worker, so that the next is ready when one ends.
            yield from dispatch(left, partial(pool.submit, run_task, config), lambda: 2 * size)

    def _pool_size(self, pace: Pace, jobs: int, cores: int) -> int:
        """The workers to start now for the jobs that are left; 0 to go on in this process."""
        size = most = min(self._count or cores, jobs)
        if not (self._count or self._isolate):
            size = min(math.floor(pace.seconds_left / _MIN_SECONDS_PER_WORKER), most)
            if size < most and not pace.is_known:
                return 0
        return size if size > 1 or self._isolate else 0
