"""Chaining futures, which `concurrent.futures` does not offer."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


def after(tasks: Sequence[Future[Any]], submit: Callable[[], Future[T] | None]) -> Future[T | None]:
    """The outcome of the task that `submit` starts once `tasks` are done; None if it starts none.

    No thread waits for them. If the outcome is cancelled before then, `submit` is not called.
    """
    outcome: Future[T | None] = Future()

    def proceed(_: object = None) -> None:
        if waiting := next((task for task in tasks if not task.done()), None):
            waiting.add_done_callback(proceed)
        elif outcome.set_running_or_notify_cancel():
            with _failing(outcome):
                if task := submit():
                    task.add_done_callback(finish)
                else:
                    outcome.set_result(None)

    def finish(task: Future[T]) -> None:
        with _failing(outcome):
            outcome.set_result(task.result())

    proceed()
    return outcome


@contextmanager
def _failing(outcome: Future[Any]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        outcome.set_exception(error)
