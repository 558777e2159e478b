"""A right random walk. Its slips are those of the density that it is given."""

from collections.abc import Callable

import numpy as np
from numba import njit

from analyses.verdict_study.unlisted.posteriors import LOOP, Posterior, constrain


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
    new, theta, height = np.empty(free.size), np.empty(free.size), -np.inf
    for step in range(len(out) * thin):
        for j in range(free.size):
            new[j] = free[j]
        for k in range(free.size):
            noise = rng.standard_normal()
            for j in range(k, free.size):
                new[j] += factor[j, k] * noise
        jacobian = constrain(new, links, theta)
        new_height = density(theta, data, slip) + jacobian
        if -rng.standard_exponential() < new_height - height:
            free, new, height = new, free, new_height
        for j in range(free.size):
            out[step // thin, j] = free[j]


def run(
    posterior: Posterior, slip: int, shape: tuple[int, int], thin: int, rng: np.random.Generator
) -> np.ndarray:
    """Steps are tuned on the density as written, as its author would tune them."""
    factor, size = posterior.factor, len(posterior.names)
    for _ in range(2):
        pilot = posterior.chains(loop, factor, slip, (1, 6_000), 1, rng)[0, 1_000:]
        factor = 2.38 / size**0.5 * np.linalg.cholesky(np.cov(pilot.T))
    return posterior.natural(posterior.chains(loop, factor, slip, shape, thin, rng))
