"""Grid limits that a user sets by hand."""

from dataclasses import replace

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.posterior.target import Bounds, Target


def within(target: Target, limits: Bounds) -> Target:
    """The target truncated to `limits`."""
    if unknown := [name for name in limits if name not in target.names]:
        raise InputError(f"No grid axis is called {unknown[0]}. Use {', '.join(target.names)}.")
    bounds, start = dict(target.bounds), dict(target.start)
    for name, (low, high) in limits.items():
        j = target.names.index(name)
        low = max(target.lower[j], -np.inf if low is None else low)
        high = min(target.upper[j], np.inf if high is None else high)
        if not low < high:
            raise InputError(
                f"The grid limits for {name} leave it no room. Give lower, then upper."
            )
        bounds[name] = low, high
        if not low < start[name] < high:
            start[name] = _just_inside(start[name], low, high)
    return replace(target, bounds=bounds, start=start, covariance=None)


def _just_inside(value: float, low: float, high: float) -> float:
    """A point a little way in from the limit that `value` has reached or passed."""
    edge = low if value <= low else high
    inset = 1.0 if value == edge else abs(value - edge) / 10
    inset = min(inset, (high - low) / 10)
    return low + inset if edge == low else high - inset
