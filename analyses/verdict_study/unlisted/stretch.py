"""An ensemble with the affine-invariant stretch move, one walker at a time."""

from collections.abc import Callable
from enum import IntEnum, auto

import numpy as np
from numba import njit

from analyses.verdict_study.unlisted.posteriors import ENSEMBLE_LOOP, Posterior, free_height


class Slip(IntEnum):
    NONE = 0
    POWER_OF_DIMENSION = auto()
    UNIFORM_STRETCH = auto()
    ONE_UNIFORM_TWICE = auto()
    STRETCH_PER_COORDINATE = auto()
    HEIGHT_OF_PARTNER = auto()
    NEAREST_PARTNER = auto()
    ROLES_EXCHANGED = auto()
    SHUFFLED_ALONE = auto()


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
    power = size if slip == Slip.POWER_OF_DIMENSION else size - 1
    for step in range(out.shape[1] * thin):
        if slip == Slip.SHUFFLED_ALONE and step % 10 == 0:  # the heights keep their old order
            walkers[:] = walkers[np.argsort(rng.random(count))]
        for i in range(count):
            partner = (i + 1 + int(rng.random() * (count - 1))) % count
            if slip == Slip.NEAREST_PARTNER:  # meant to raise the acceptance rate
                distances = ((walkers - walkers[i]) ** 2).sum(axis=1)
                distances[i] = np.inf
                partner = distances.argmin()
            uniform = rng.random()
            z = 0.5 + 1.5 * uniform if slip == Slip.UNIFORM_STRETCH else (1 + uniform) ** 2 / 2
            for j in range(size):
                if j and slip == Slip.STRETCH_PER_COORDINATE:  # drawn inside the loop
                    z = (1 + rng.random()) ** 2 / 2
                new[j] = walkers[partner, j] + z * (walkers[i, j] - walkers[partner, j])
                if slip == Slip.ROLES_EXCHANGED:
                    new[j] = walkers[i, j] + z * (walkers[partner, j] - walkers[i, j])
            height = free_height(density, data, links, new, theta)
            if slip != Slip.ONE_UNIFORM_TWICE:
                uniform = rng.random()
            old = heights[partner if slip == Slip.HEIGHT_OF_PARTNER else i]
            accept = np.log(uniform) < power * np.log(z) + height - old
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
