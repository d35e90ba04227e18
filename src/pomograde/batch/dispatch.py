"""Give jobs to workers, a limited number at a time, and retry them after a crash."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice

from pomograde.batch.jobs import Job
from pomograde.batch.work import JobResult
from pomograde.core.errors import PomogradeError
from pomograde.runtime.pool import WorkerCrashed

TASK_SECONDS = 0.2
"""A shorter task would cost more to send. A longer one would lose more work in a crash."""
_ATTEMPTS = 3
_MOST_CRASHES_IN_A_ROW = 30
_CRASHED = "the worker crashed on it each time; it may need more memory than there is"


class Pace:
    """How long jobs take on this computer, with this model and this many fruit in a photo."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._guessed_s = sum(job.seconds for job in jobs)
        self._done_guessed_s = self._done_s = 0.0

    @property
    def is_known(self) -> bool:
        """Whether any job has been timed."""
        return self._done_guessed_s > 0

    @property
    def factor(self) -> float:
        """The true time over the guessed one, so far. Files that fail at once cannot lower it."""
        return max(self._done_s / self._done_guessed_s, 1.0) if self.is_known else 1.0

    @property
    def seconds_left(self) -> float:
        """On one core, for the jobs that have no result yet."""
        return self.factor * (self._guessed_s - self._done_guessed_s)

    def learn(self, results: Sequence[JobResult]) -> None:
        """Count some finished jobs."""
        self._done_guessed_s += sum(result.job.seconds for result in results)
        self._done_s += sum(result.seconds for result in results)


def in_tasks(jobs: Sequence[Job], pace: Pace) -> Iterator[list[Job]]:
    """Group the jobs into tasks, by the pace that is known when each is asked for.

    The last tasks are shorter, so that the workers end together.
    """
    task: list[Job] = []
    seconds, left = 0.0, sum(job.seconds for job in jobs)
    for job in jobs:
        task.append(job)
        seconds, left = seconds + job.seconds, left - job.seconds
        if not pace.is_known or seconds * pace.factor >= TASK_SECONDS or seconds >= left / 4:
            yield task
            task, seconds = [], 0.0
    if task:
        yield task


def dispatch(
    jobs: Sequence[Job],
    submit: Callable[[list[Job]], Future[list[JobResult]]],
    capacity: Callable[[], int],
    crash: type[Exception] = WorkerCrashed,
) -> Iterator[list[JobResult]]:
    """Yield the results of each task as it finishes. Every job gets exactly one result.

    When a worker crashes, the jobs of its task are tried again one by one. So a photo that kills
    its worker becomes an error, and the other photos of that task do not.

    Args:
        jobs: All that are to be done.
        submit: Starts `work.run_task` on some jobs, on this computer or on a cluster.
        capacity: How many tasks may be under way. It is called at least once a second.
        crash: What a future raises when its worker has died.
    """
    pace = Pace(jobs)
    tasks = ((task, 1) for task in in_tasks(jobs, pace))
    retries: deque[tuple[list[Job], int]] = deque()
    running: dict[Future[list[JobResult]], tuple[list[Job], int]] = {}
    crashes, left = 0, len(jobs)
    while left:
        most = capacity()
        for task, attempt in islice(tasks, max(most - len(running), 0)):
            running[submit(task)] = task, attempt
        while retries and len(running) < most:
            task, attempt = retries.popleft()
            running[submit(task)] = task, attempt
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            task, attempt = running.pop(future)
            try:
                results = future.result()
            except crash as error:
                crashes += 1
                if crashes >= _MOST_CRASHES_IN_A_ROW + most:
                    raise PomogradeError(
                        "the workers keep crashing. If memory is short, use fewer of them"
                    ) from error
                if attempt < _ATTEMPTS:
                    retries.extend(([job], attempt + 1) for job in task)
                    continue
                results = [JobResult.failed(job, _CRASHED) for job in task]
            else:
                crashes = 0
            pace.learn(results)
            left -= len(task)
            yield results
