"""Deliver each fruit's result to the store and the receivers, in order.

One thread waits for the verdicts, and is the only one that writes. So the thread that reads the
frames never waits for them.
"""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from pomograde.line.io.result_log import ResultLog
from pomograde.line.outlets import OutletFile
from pomograde.line.result import SortedFruit
from pomograde.line.sorter import LeavingFruit, Sorter


class Dispatcher:
    """Numbers the fruit and delivers them. `check` raises any error from its thread."""

    def __init__(
        self,
        sorter: Sorter,
        log: ResultLog,
        outlets: OutletFile,
        delivered: Callable[[LeavingFruit, SortedFruit], None],
    ) -> None:
        self._sorter, self._log, self._outlets = sorter, log, outlets
        self._delivered, self._sequence = delivered, log.count
        self._writing = ThreadPoolExecutor(1, "writing")
        self._pending: deque[Future[None]] = deque()
        self._failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writing.shutdown()

    def send(self, tracks: Sequence[LeavingFruit]) -> None:
        """Number these fruit and queue them."""
        for finished in tracks:
            self._sequence += 1
            self._sorter.start(finished.track, finished.views)
            self.write(self._deliver, finished, self._sequence)

    def write(self, function: Callable[..., None], *arguments: Any) -> None:
        """Queue a call for the writing thread. Any thread may do this."""
        self._pending.append(self._writing.submit(self._unless_failed, function, *arguments))

    def check(self, most: int, timeout_s: float | None = None) -> bool:
        """Wait until no more than `most` steps are under way; false if the time ran out."""
        while self._pending and (self._pending[0].done() or len(self._pending) > most):
            try:
                error = self._pending[0].exception(timeout_s)
            except TimeoutError:
                return False
            self._pending.popleft()
            if error:
                raise error
        return True

    def _unless_failed(self, function: Callable[..., None], *arguments: Any) -> None:
        # Stop after a result that could not be stored. Later ones would leave a gap.
        if not self._failed:
            self._failed = True
            function(*arguments)
            self._failed = False

    def _deliver(self, finished: LeavingFruit, sequence: int) -> None:
        fruit = self._sorter.sort(finished, sequence, self._outlets.outlets)
        self._log.add(fruit, finished.arrived)
        self._delivered(finished, fruit)
