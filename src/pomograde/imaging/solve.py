"""Small non-linear least squares, without the half second that importing scipy takes."""

from collections.abc import Callable

import numpy as np

from pomograde.core.arrays import Floats

_STEP = 1e-4
_MAX_ITERATIONS = 25
_SETTLED = 1e-3


def jacobian(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Forward differences (outputs, values), for values of the order of one."""
    here = function(values)
    return (
        np.column_stack([function(v) - here for v in values + _STEP * np.eye(len(values))]) / _STEP
    )


def least_squares(residuals: Callable[[Floats], Floats], start: Floats) -> tuple[Floats, Floats]:
    """The values with the least sum of squared residuals, by Gauss-Newton, and their covariance.

    The covariance holds where each residual is given in units of its own standard deviation.
    """
    values, errors = start, residuals(start)
    for _ in range(_MAX_ITERATIONS):
        slopes = jacobian(residuals, values)
        covariance = np.linalg.pinv(slopes.T @ slopes, hermitian=True)
        step = -covariance @ (slopes.T @ errors)
        step /= max(1.0, np.abs(step).max())
        cost = errors @ errors
        for share in (1, 0.5, 0.2, 0.05):
            trial = residuals(values + share * step)
            if trial @ trial < cost:
                values, errors = values + share * step, trial
                break
        if errors @ errors >= cost * (1 - _SETTLED):
            break
    return values, covariance
