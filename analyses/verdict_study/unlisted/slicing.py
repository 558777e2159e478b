"""Slice sampling one coordinate at a time, with stepping out and shrinkage."""

from collections.abc import Callable
from enum import IntEnum, auto

import numpy as np
from numba import njit

from analyses.verdict_study.unlisted.posteriors import LOOP, Posterior, free_height

MOST_TRIES = 50  # a guard against endless loops, which the right sampler has no use for


class Slip(IntEnum):
    NONE = 0
    UNIFORM_DROP = auto()
    HALF_HEIGHT = auto()
    LEVEL_FROM_SWEEP_START = auto()
    STEPS_OUT_ONE_WAY = auto()
    STEPS_OUT_ONCE = auto()
    KEEPS_LAST_TRY = auto()
    LEVEL_REDRAWN = auto()
    ONE_DROP_PER_SWEEP = auto()
    MIDDLE_FIRST = auto()
    CENTRED_FIXED_BRACKET = auto()
    NORMAL_TRIES = auto()


@njit(LOOP, cache=True)
def loop(
    density: Callable,
    data: np.ndarray,
    links: np.ndarray,
    free: np.ndarray,
    factor: np.ndarray,
    slip: int,
    thin: int,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    theta = np.empty(free.size)
    height = free_height(density, data, links, free, theta)
    tries = 2 if slip == Slip.KEEPS_LAST_TRY else MOST_TRIES
    for step in range(len(out) * thin):
        sweep_height = height
        sweep_drop = rng.standard_exponential() if slip == Slip.ONE_DROP_PER_SWEEP else 0.0
        for j in range(free.size):
            here, width = free[j], factor[j, j]
            drop = rng.standard_exponential()
            if slip == Slip.UNIFORM_DROP:  # the log of the uniform is never taken
                drop = rng.random()
            elif slip == Slip.HALF_HEIGHT:
                drop = np.log(2)
            elif slip == Slip.ONE_DROP_PER_SWEEP:  # drawn above the loop over coordinates
                drop = sweep_drop
            level = (sweep_height if slip == Slip.LEVEL_FROM_SWEEP_START else height) - drop

            left = here - width * rng.random()
            right = left + width
            free[j] = left
            while (
                slip != Slip.STEPS_OUT_ONE_WAY
                and free_height(density, data, links, free, theta) > level
            ):
                free[j] = left = left - width
                if slip == Slip.STEPS_OUT_ONCE:  # if, for while
                    break
            free[j] = right
            while free_height(density, data, links, free, theta) > level:
                free[j] = right = right + width
                if slip == Slip.STEPS_OUT_ONCE:
                    break
            if slip == Slip.CENTRED_FIXED_BRACKET:  # neither placed at random nor stepped out
                left, right = here - 2 * width, here + 2 * width

            for attempt in range(tries):
                free[j] = rng.uniform(left, right)
                if slip == Slip.MIDDLE_FIRST and attempt == 0:  # as in bisection
                    free[j] = (left + right) / 2
                elif slip == Slip.NORMAL_TRIES:  # randn for rand
                    free[j] = left + (right - left) * rng.standard_normal()
                elif slip == Slip.LEVEL_REDRAWN:
                    level = height - rng.standard_exponential()
                new_height = free_height(density, data, links, free, theta)
                if new_height > level:
                    height = new_height
                    break
                if free[j] < here:
                    left = free[j]
                else:
                    right = free[j]
            else:
                if slip == Slip.KEEPS_LAST_TRY:
                    height = new_height
                else:
                    free[j] = here
        out[step // thin] = free


def run(
    posterior: Posterior, slip: int, shape: tuple[int, int], thin: int, rng: np.random.Generator
) -> np.ndarray:
    widths = np.diag(1.5 * np.diag(np.linalg.inv(posterior.laplace[1])) ** -0.5)
    return posterior.natural(posterior.chains(loop, widths, slip, shape, thin, rng))
