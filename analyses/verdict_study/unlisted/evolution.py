"""An ensemble with differential-evolution moves, one walker at a time."""

from collections.abc import Callable
from enum import IntEnum, auto

import numpy as np
from numba import njit

from analyses.verdict_study.unlisted.posteriors import ENSEMBLE_LOOP, Posterior, free_height

JITTER = 0.05


class Slip(IntEnum):
    NONE = 0
    PULL_TO_BEST = auto()
    PAIR_IN_ORDER_OF_HEIGHT = auto()
    ONE_SIDED_JITTER = auto()
    BASED_ON_THIRD_WALKER = auto()
    WORST_RESET = auto()
    JUMP_BY_RANK = auto()
    CROSSOVER_COPIES = auto()
    BETTER_OF_TWO = auto()


@njit(ENSEMBLE_LOOP, cache=True)
def loop(
    density: Callable,
    data: np.ndarray,
    links: np.ndarray,
    walkers: np.ndarray,
    slip: int,
    thin: int,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    count, size = walkers.shape
    theta, new, heights = np.empty(size), np.empty(size), np.empty(count)
    for i in range(count):
        heights[i] = free_height(density, data, links, walkers[i], theta)
    gamma = 2.38 / np.sqrt(2 * size)
    for step in range(out.shape[1] * thin):
        if slip == Slip.WORST_RESET and step % 10 == 0:  # outlier removal outlives the warm-up
            worst, best = heights.argmin(), heights.argmax()
            walkers[worst], heights[worst] = walkers[best], heights[best]
        for i in range(count):
            a = b = base = i
            while a == i:
                a = int(rng.random() * count)
            while b in (i, a):
                b = int(rng.random() * count)
            # The next three are variants from optimisation, where reversibility is not needed.
            if slip == Slip.PULL_TO_BEST:
                a = heights.argmax()
            elif slip == Slip.PAIR_IN_ORDER_OF_HEIGHT and heights[a] < heights[b]:
                a, b = b, a
            while slip == Slip.BASED_ON_THIRD_WALKER and base in (i, a, b):
                base = int(rng.random() * count)
            jump = gamma
            if slip == Slip.JUMP_BY_RANK and heights[i] < heights.mean():
                jump = 2 * gamma
            for j in range(size):
                noise = rng.random() if slip == Slip.ONE_SIDED_JITTER else rng.standard_normal()
                new[j] = walkers[base, j] + jump * (walkers[a, j] - walkers[b, j]) + JITTER * noise
                if slip == Slip.CROSSOVER_COPIES and rng.random() < 0.1:  # for the walker's own
                    new[j] = walkers[a, j]
            height = free_height(density, data, links, new, theta)
            if slip == Slip.BETTER_OF_TWO:  # multiple tries, with no reference points
                mirrored = 2 * walkers[i] - new
                other = free_height(density, data, links, mirrored, theta)
                if other > height:
                    new[:], height = mirrored, other
            accept = -rng.standard_exponential() < height - heights[i]
            if accept:
                heights[i] = height
            for j in range(size):
                if accept:
                    walkers[i, j] = new[j]
                out[i, step // thin, j] = walkers[i, j]


def run(
    posterior: Posterior, slip: int, shape: tuple[int, int], thin: int, rng: np.random.Generator
) -> np.ndarray:
    out, walkers = np.empty((*shape, len(posterior.names))), posterior.starts(shape[0], rng)
    loop(posterior.density, posterior.data, posterior.links, walkers, slip, thin, rng, out)
    return posterior.natural(out)
