import gc
import weakref
from concurrent.futures import Future

import pytest

from pomograde.line.futures import Continuation


def done(value):
    (future := Future()).set_result(value)
    return future


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_task_starts_when_the_last_before_it_is_done(order):
    tasks = [Future(), Future()]
    outcome = Continuation(tasks, lambda: done(sum(task.result(0) for task in tasks))).outcome
    tasks[order[0]].set_result(2)
    assert not outcome.done()
    tasks[order[1]].set_result(3)
    assert outcome.result(0) == 5


def test_errors_of_either_step_reach_the_outcome():
    (failed := Future()).set_exception(KeyError("lost"))
    for submit in (failed.result, lambda: failed):
        assert Continuation([failed], submit).outcome.exception(0) is failed.exception()


def test_nothing_is_submitted_for_a_fruit_that_was_given_up():
    task, calls = Future(), []
    Continuation([task], lambda: calls.append(1)).outcome.cancel()
    task.set_result(None)
    assert calls == []


def test_finished_tasks_are_freed_without_the_garbage_collector():
    def chained():
        task = Future()
        outcome = Continuation([task], lambda: done(task.result())).outcome
        task.set_result(1)
        return weakref.ref(task), outcome

    gc.disable()
    try:
        task, outcome = chained()
        assert (task(), outcome.result(0)) == (None, 1)
    finally:
        gc.enable()
