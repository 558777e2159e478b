"""Conjugate updates for Poisson rates that share a gamma prior."""

from enum import IntEnum, auto

import numpy as np
from numba import njit

from analyses.verdict_study.unlisted.posteriors import Posterior


class Slip(IntEnum):
    NONE = 0
    TOTALS_NOT_RESET = auto()
    MEAN_FOR_SUM = auto()
    CONDITIONAL_MEAN_KEPT = auto()
    ROWS_FOR_EXPOSURE = auto()
    EXPONENT_AS_SHAPE = auto()
    SMOOTHED_STATE = auto()


@njit(cache=True)
def loop(
    data: np.ndarray,
    theta: np.ndarray,
    slip: int,
    thin: int,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    groups = theta.size - 1
    events, exposure = np.zeros(groups), np.zeros(groups)
    for row in data:
        events[int(row[0])] += row[2]
        exposure[int(row[0])] += 1.0 if slip == Slip.ROWS_FOR_EXPOSURE else row[1]
    if slip == Slip.TOTALS_NOT_RESET:  # each group inherits the totals of those before it
        events, exposure = events.cumsum(), exposure.cumsum()
    if slip == Slip.EXPONENT_AS_SHAPE:  # the kernel's power is the shape less one
        events -= 1
    for step in range(len(out) * thin):
        for group in range(groups):
            theta[group] = rng.gamma(2 + events[group], 1 / (theta[groups] + exposure[group]))
        rates = theta[:groups]
        shape = 2.0 + 2 * groups
        rate = 1 + (rates.mean() if slip == Slip.MEAN_FOR_SUM else rates.sum())
        previous, theta[groups] = theta[groups], rng.gamma(shape, 1 / rate)
        if slip == Slip.SMOOTHED_STATE:  # damped, as a fixed-point iteration would be
            theta[groups] = (previous + theta[groups]) / 2
        if slip == Slip.CONDITIONAL_MEAN_KEPT:  # an update as in EM, with no draw
            theta[groups] = shape / rate
        out[step // thin] = theta


def run(
    posterior: Posterior, slip: int, shape: tuple[int, int], thin: int, rng: np.random.Generator
) -> np.ndarray:
    out = np.empty((*shape, len(posterior.names)))
    for start, rows in zip(posterior.natural(posterior.starts(shape[0], rng)), out, strict=True):
        loop(posterior.data, start, slip, thin, rng, rows)
    return out
