"""Chaining futures, which `concurrent.futures` does not offer."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Continuation(Generic[T]):
    """Calls `submit` once `tasks` are done. No thread waits for them.

    `outcome` gets the result or the error of the task that `submit` returns, or None if it returns
    none. If `outcome` is cancelled in time, `submit` is not called.
    """

    def __init__(
        self, tasks: Sequence[Future[Any]], submit: Callable[[], Future[T] | None]
    ) -> None:
        self.outcome: Future[T | None] = Future()
        self._tasks, self._submit = list(tasks), submit
        self._proceed()

    def _proceed(self, _: object = None) -> None:
        if self._tasks:
            self._tasks.pop().add_done_callback(self._proceed)
            return
        # A future keeps its callbacks, so `submit` and the tasks that it uses would form a cycle.
        submit = self._submit
        del self._submit
        if self.outcome.set_running_or_notify_cancel():
            with self._passing_errors():
                if task := submit():
                    task.add_done_callback(self._finish)
                else:
                    self.outcome.set_result(None)

    def _finish(self, task: Future[T]) -> None:
        with self._passing_errors():
            self.outcome.set_result(task.result())

    @contextmanager
    def _passing_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.outcome.set_exception(error)
