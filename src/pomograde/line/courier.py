"""Take each fruit that has passed to the store and the receivers, in order.

One thread gathers views for the workers to judge. A second waits for the verdicts, and is the only
one that writes. So the thread that watches the belt waits for neither.
"""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from pomograde.line.ledger import Ledger
from pomograde.line.outlets import OutletFile
from pomograde.line.sorter import Pending, Sorted, Sorter
from pomograde.line.watcher import Passage


class Courier:
    """Numbers the fruit and delivers them. An error on the way is raised by `check`."""

    def __init__(
        self,
        sorter: Sorter,
        ledger: Ledger,
        outlets: OutletFile,
        delivered: Callable[[Passage, Sorted], None],
    ) -> None:
        self._sorter, self._ledger, self._outlets = sorter, ledger, outlets
        self._delivered, self._sequence = delivered, ledger.count
        self._fusing = ThreadPoolExecutor(1, "fusing")
        self._writing = ThreadPoolExecutor(1, "writing")
        self._under_way: deque[Future[None]] = deque()
        self._failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._fusing.shutdown()
        self._writing.shutdown()

    def send(self, passages: Sequence[Passage]) -> None:
        """Start these fruit on their way."""
        for passage in passages:
            self._sequence += 1
            fusing = self._fusing.submit(self._sorter.fuse, passage, self._sequence)
            self.write(self._deliver, passage, self._sequence, fusing)

    def write(self, function: Callable[..., None], *arguments: Any) -> None:
        """Call a function in the writing thread, in its turn. Any thread may ask."""
        self._under_way.append(self._writing.submit(self._unless_failed, function, *arguments))

    def check(self, most: int, timeout_s: float | None = None) -> bool:
        """Wait until no more than `most` steps are under way; false if the time ran out."""
        while self._under_way and (self._under_way[0].done() or len(self._under_way) > most):
            try:
                error = self._under_way[0].exception(timeout_s)
            except TimeoutError:
                return False
            self._under_way.popleft()
            if error:
                raise error
        return True

    def _unless_failed(self, function: Callable[..., None], *arguments: Any) -> None:
        # After a result that could not be kept, later ones would leave a gap in the sequence.
        if not self._failed:
            self._failed = True
            function(*arguments)
            self._failed = False

    def _deliver(self, passage: Passage, sequence: int, fusing: Future[Pending]) -> None:
        fruit = self._sorter.sort(passage, sequence, fusing, self._outlets.outlets)
        self._ledger.add(fruit, passage.arrived)
        self._delivered(passage, fruit)
