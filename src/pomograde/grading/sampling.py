"""What a random sample says about a lot: exact binomial and hypergeometric bounds."""

import math
from collections.abc import Callable
from functools import lru_cache

TAIL = 0.025
"""The chance left on each side of an interval, which makes it a 95% one."""
MOST_FRUIT_MORE = 10_000


@lru_cache(maxsize=256)
def interval(count: int, sample: int, lot_size: int | None = None) -> tuple[float, float]:
    """The 95% interval (Clopper and Pearson) for the share of a lot that `count` of `sample` shows.

    Without `lot_size` the lot is taken to be far larger than the sample.
    """
    return 1 - _upper(sample - count, sample, lot_size), _upper(count, sample, lot_size)


def surely_within(count: int, sample: int, limit: float, lot_size: int | None) -> bool:
    """Whether the whole interval lies at or under the limit."""
    if lot_size is None:
        return limit >= 1 or _binomial_at_most(count, sample, limit) <= TAIL
    too_many = math.floor(limit * lot_size + 1e-9) + 1
    return too_many > lot_size or _drawn_at_most(count, sample, too_many, lot_size) <= TAIL


def surely_over(count: int, sample: int, limit: float, lot_size: int | None) -> bool:
    """Whether the whole interval lies over the limit."""
    if lot_size is None:
        return _binomial_at_most(sample - count, sample, 1 - limit) <= TAIL
    sound = lot_size - math.floor(limit * lot_size + 1e-9)
    return _drawn_at_most(sample - count, sample, sound, lot_size) <= TAIL


def more_to_decide(count: int, sample: int, limit: float, lot_size: int | None) -> int | None:
    """How many more fruit would decide, if the share stays; None if too many to be worth saying."""
    share = count / sample
    decides = surely_within if share <= limit else surely_over
    most = MOST_FRUIT_MORE if lot_size is None else lot_size - sample

    def enough(more: int) -> bool:
        return decides(round(share * (sample + more)), sample + more, limit, lot_size)

    if not enough(most):
        return None if lot_size is None else most
    return _first(enough, 0, most)


def _first(holds: Callable[[int], bool], low: int, high: int) -> int:
    """By bisection, a number over `low` that holds while the one before it does not."""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def _upper(count: int, sample: int, lot_size: int | None) -> float:
    if count == sample:
        return 1.0
    steps = lot_size or 10**7

    def unlikely(bad: int) -> bool:
        if lot_size is None:
            return _binomial_at_most(count, sample, bad / steps) <= TAIL
        return _drawn_at_most(count, sample, bad, lot_size) <= TAIL

    return (_first(unlikely, count * steps // sample, steps) - 1) / steps


def _binomial_at_most(count: int, sample: int, share: float) -> float:
    if count >= sample or share <= 0:
        return 1.0
    if share >= 1:
        return 0.0
    if count > sample * share:
        return 1 - _binomial_at_most(sample - count - 1, sample, 1 - share)
    log_term = _log_choose(sample, count)
    log_term += count * math.log(share) + (sample - count) * math.log1p(-share)
    return _tail(log_term, count, lambda k: k * (1 - share) / ((sample - k + 1) * share))


def _drawn_at_most(count: int, sample: int, bad: int, lot_size: int) -> float:
    """The chance of at most `count` bad fruit in a sample drawn without putting any back."""
    good = lot_size - bad
    if count >= min(sample, bad):
        return 1.0
    if sample - count > good:
        return 0.0
    if count * lot_size > sample * bad:
        return 1 - _drawn_at_most(sample - count - 1, sample, good, lot_size)
    log_term = _log_choose(bad, count) + _log_choose(good, sample - count)
    log_term -= _log_choose(lot_size, sample)
    return _tail(
        log_term, count, lambda k: k * (good - sample + k) / ((bad - k + 1) * (sample - k + 1))
    )


def _tail(log_term: float, count: int, ratio: Callable[[int], float]) -> float:
    """Sum the terms from `count` downwards. Below the mean they shrink, so the sum ends early."""
    total = term = math.exp(log_term)
    for k in range(count, 0, -1):
        term *= ratio(k)
        total += term
        if term < 1e-10:
            break
    return total


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
