"""Admission control: a live line that is offered too much sheds whole fruit.

A fruit that lacks views takes the safe outlet, and the work on its other views is lost. So each
fruit gets all of its views or none.

The queue alone is a late signal, as a fruit's work comes during its whole passage. So once tasks
have waited too long, a token bucket also paces the fruit, at the rate that the workers have shown.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from statistics import fmean
from threading import Lock
from typing import Any

from pomograde.runtime.pool import WorkerPool

_WAIT_SHARE = 1 / 3
"""Of the deadline, for a task in the queue. A verdict needs two tasks, one after the other."""
_LONGEST_WAIT_S = 0.5
"""Waiting tasks hold their frames, so a distant deadline must not make the queue long."""
_PACED_S = 30
"""How long the fruit are paced after a task has waited too long."""
_PACED_LOAD = 0.9
"""The share of the workers' time that is booked. With all of it, a queue would never drain."""
_BUCKET_S = 1
"""Fruit come in rows, so the workers' time can be saved up for this long."""
_TASKS_MEASURED = 24


class Admission:
    """Says which fruit the workers have time for. Any thread may call `add`.

    Args:
        pool: The workers.
        views: How many views a fruit gets.
        deadline_s: The time for a verdict, after a fruit has left.
        clock: Gives the time in seconds.
    """

    def __init__(
        self,
        pool: WorkerPool,
        views: int,
        deadline_s: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._pool, self._views, self._clock, self._lock = pool, views, clock, Lock()
        self._most_wait_s = min(_WAIT_SHARE * deadline_s, _LONGEST_WAIT_S)
        self._unfinished: dict[Future[Any], float] = {}
        """When each task was submitted, the oldest first."""
        self._busy_s = pool.busy_s
        self._segmenting_s = deque[float](maxlen=_TASKS_MEASURED)
        self._grading_s = deque[float](maxlen=_TASKS_MEASURED)
        """The workers' time for the two parts of a fruit's work, as each recent task gave it."""
        self._paced_until = self._booked_until = -math.inf

    def add(self, task: Future[Any], views: int) -> None:
        """Note a task just submitted, to segment so many views, or with 0 to grade."""

        def finished(_: object) -> None:
            with self._lock:
                del self._unfinished[task]
                before_s, self._busy_s = self._busy_s, self._pool.busy_s
                if views:
                    self._segmenting_s.append((self._busy_s - before_s) * self._views / views)
                else:
                    self._grading_s.append(self._busy_s - before_s)

        with self._lock:
            self._unfinished[task] = self._clock()
        task.add_done_callback(finished)

    def admits(self) -> bool:
        """Whether one more fruit can have all its views. If so, the time for it is booked."""
        now = self._clock()
        with self._lock:
            waiting = list(self._unfinished.values())[self._pool.size :]
            work_s = sum(fmean(part) for part in (self._segmenting_s, self._grading_s) if part)
        if len(waiting) > self._pool.size and now - waiting[0] > self._most_wait_s:
            self._paced_until, self._booked_until = now + _PACED_S, now
            return False
        if now > self._paced_until:
            return True
        if self._booked_until > now:
            return False
        fruit_s = work_s / self._pool.size / _PACED_LOAD
        self._booked_until = max(self._booked_until, now - _BUCKET_S) + fruit_s
        return True
