"""The change of variables that lets a sampler roam the whole real line."""

import math
from collections.abc import Callable

import numpy as np

from bayes_epi.posterior.target import (
    OUTPUT,
    VECTOR,
    BoundedDensity,
    Target,
    helper,
    is_inside,
    kernel,
)
from bayes_epi.samplers.moves import record


@helper
def constrain(free: np.ndarray, lower: np.ndarray, upper: np.ndarray, theta: np.ndarray) -> float:
    """Write the bounded values into `theta`, and return the log Jacobian of the change."""
    log_jacobian = 0.0
    for j in range(free.size):
        has_lower, has_upper = lower[j] > -math.inf, upper[j] < math.inf
        if has_lower and has_upper:
            width = upper[j] - lower[j]
            theta[j] = lower[j] + width / (1.0 + np.exp(-free[j]))
            log_jacobian += math.log(width) - abs(free[j])
            log_jacobian -= 2.0 * math.log1p(math.exp(-abs(free[j])))
        elif has_lower:
            theta[j] = lower[j] + np.exp(free[j])
            log_jacobian += free[j]
        elif has_upper:
            theta[j] = upper[j] - np.exp(free[j])
            log_jacobian += free[j]
        else:
            theta[j] = free[j]
    return log_jacobian


@helper
def unbounded_log_density(target: BoundedDensity, free: np.ndarray, theta: np.ndarray) -> float:
    """The log density of an unbounded position, whose bounded values go into `theta`."""
    log_jacobian = constrain(free, target.lower, target.upper, theta)
    if not is_inside(target, theta):  # far out, rounding lands on a bound
        return -math.inf
    return target.log_density(theta, target.data) + log_jacobian


@kernel(VECTOR, VECTOR, OUTPUT)
def to_natural_scale(lower: np.ndarray, upper: np.ndarray, out: np.ndarray) -> None:
    """Turn unbounded draws into bounded ones, in place."""
    theta = np.empty(lower.size)
    for draw in range(out.shape[1]):
        constrain(out[:, draw], lower, upper, theta)
        record(theta, out, draw)


def unconstrain(theta: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    above = np.log(np.where(np.isfinite(lower), theta - lower, 1.0))
    below = np.log(np.where(np.isfinite(upper), upper - theta, 1.0))
    bounded = np.where(np.isfinite(lower), above - below, below)
    return np.where(np.isfinite(lower) | np.isfinite(upper), bounded, theta)


def log_density_function(target: Target) -> Callable[[np.ndarray], float]:
    """The target's log density on the unbounded scale, for use from Python."""
    bounded = target.bounded_density
    return lambda free: unbounded_log_density(bounded, free, np.empty_like(free))
