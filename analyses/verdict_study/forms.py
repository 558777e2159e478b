"""Right draws that are not plain chains: weighted, resampled, nested, and flattened walkers.

Each takes the ESS to aim at, which for weighted draws is that of the weights.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numba import njit
from scipy import stats
from scipy.special import softmax

from analyses.verdict_study.samplers import Bench
from bayes_epi import Draws
from bayes_epi.diagnostics import rough_ess
from bayes_epi.samplers.unbounded import constrain

WALKERS = 32
type Rng = np.random.Generator


@njit
def _heights(density: Callable, lower: np.ndarray, upper: np.ndarray, free: np.ndarray) -> tuple:
    """The log density of each row of `free`, and that row on the natural scale."""
    heights, theta, slips = np.empty(len(free)), np.empty(free.shape), np.array([1.0, 1, 0])
    for i in range(len(free)):
        jacobian = constrain(free[i], lower, upper, theta[i])
        heights[i] = density(theta[i], slips) + jacobian
    return np.where(np.isnan(heights), -np.inf, heights), theta


def _evaluate(bench: Bench, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    target = bench.target
    return _heights(target.density_function, target.lower, target.upper, np.ascontiguousarray(free))


def _proposals(
    bench: Bench, size: int, rng: Rng, width: float = 1.2
) -> tuple[np.ndarray, np.ndarray]:
    """From a t(4) on the unbounded scale, with their log weights."""
    unit = stats.multivariate_t(shape=np.eye(bench.free.shape[1]), df=4)
    standard = unit.rvs(size, random_state=rng).reshape(size, -1)
    free = bench.free.mean(axis=0) + width * standard @ bench.factor.T
    return free, _evaluate(bench, free)[0] - unit.logpdf(standard)


@cache
def _efficiency(bench: Bench) -> float:
    weights = softmax(_proposals(bench, 50_000, np.random.default_rng(0))[1])
    return 1 / (weights @ weights) / weights.size


def _as_draws(bench: Bench, free: np.ndarray, log_weights: np.ndarray | None = None) -> Draws:
    values = np.ascontiguousarray(_evaluate(bench, free)[1].T)
    return Draws(bench.target.names, values, (len(free),), log_weights=log_weights)


def weighted(bench: Bench, ess: float, rng: Rng) -> Draws:
    return _as_draws(bench, *_proposals(bench, int(ess / _efficiency(bench)), rng))


def _resample(bench: Bench, ess: float, rng: Rng) -> np.ndarray:
    free, log_weights = _proposals(bench, int(1.25 * ess / _efficiency(bench)), rng)
    return free[rng.choice(len(free), int(5 * ess), p=softmax(log_weights))]


def resampled(bench: Bench, ess: float, rng: Rng) -> Draws:
    return _as_draws(bench, _resample(bench, ess, rng))


def moved_particles(bench: Bench, ess: float, rng: Rng) -> Draws:
    """The last stage of sequential Monte Carlo: resampling, and then two Metropolis steps."""
    free = _resample(bench, ess, rng)
    heights = _evaluate(bench, free)[0]
    for _ in range(2):
        new = free + 2.38 / free.shape[1] ** 0.5 * rng.normal(size=free.shape) @ bench.factor.T
        new_heights = _evaluate(bench, new)[0]
        accepted = np.log(rng.random(len(free))) < new_heights - heights
        free[accepted], heights[accepted] = new[accepted], new_heights[accepted]
    return _as_draws(bench, free)


def nested(bench: Bench, ess: float, rng: Rng) -> Draws:
    """Nested sampling's dead points, in order, with a wide t for the prior.

    In a large pool sorted by likelihood, a point's rank is the prior mass above it. Keeping each
    with chance live / rank gives the Poisson process that a real run follows. The best are all
    kept, as the live points that are left at the end.
    """
    live = int(ess / 3)
    free, log_likelihood = _proposals(bench, 100 * live, rng, width=1.6)
    order, ranks = np.argsort(log_likelihood), np.arange(100 * live, 0, -1)
    kept = order[rng.random(ranks.size) < live / ranks]
    dead = np.minimum(np.arange(kept.size), kept.size - live)
    return _as_draws(bench, free[kept], log_likelihood[kept] - dead / live)


def nested_resampled(bench: Bench, ess: float, rng: Rng) -> Draws:
    """Equal weights, shuffled, as dynesty's `samples_equal` gives."""
    draws = nested(bench, ess, rng).equally_weighted()
    return draws.taken(rng.permutation(draws.size))


def flattened_walkers(bench: Bench, ess: float, rng: Rng) -> Draws:
    """The stretch move, thinned by 15 and flattened step by step, as in emcee's tutorial."""
    return _stretch(bench, int(ess / _walker_efficiency(bench) / WALKERS) + 1, rng)


@cache
def _walker_efficiency(bench: Bench) -> float:
    draws = _stretch(bench, 1_000, np.random.default_rng(0))
    apart = draws.taken(np.arange(draws.size).reshape(-1, WALKERS).T.ravel(), (1_000,) * WALKERS)
    return rough_ess(replace(apart, ensemble=False)) / draws.size


def _stretch(bench: Bench, kept: int, rng: Rng) -> Draws:
    target, start = bench.target, rng.choice(bench.free, WALKERS, replace=False)
    free = _stretch_moves(
        target.density_function, target.lower, target.upper, start, kept + 20, rng
    )
    return _as_draws(bench, free[20 * WALKERS :])


@njit
def _stretch_moves(
    density: Callable, lower: np.ndarray, upper: np.ndarray, free: np.ndarray, kept: int, rng: Rng
) -> np.ndarray:
    size, slips = free.shape[1], np.array([1.0, 1, 0])
    heights = _heights(density, lower, upper, free)[0]
    out, new, theta = np.empty((kept * WALKERS, size)), np.empty(size), np.empty(size)
    for step in range(15 * kept):
        for walker in range(WALKERS):
            other = (walker + rng.integers(1, WALKERS)) % WALKERS
            stretch = (1 + rng.random()) ** 2 / 2
            for j in range(size):
                new[j] = free[other, j] + stretch * (free[walker, j] - free[other, j])
            height = constrain(new, lower, upper, theta)
            height += density(theta, slips)
            if np.log(rng.random()) < height - heights[walker] + (size - 1) * np.log(stretch):
                free[walker], heights[walker] = new, height
        out[step // 15 * WALKERS : (step // 15 + 1) * WALKERS] = free
    return out


FORMS: dict[str, Callable[[Bench, float, Rng], Draws]] = {
    "weighted": weighted,
    "resampled": resampled,
    "moved particles": moved_particles,
    "nested": nested,
    "nested, resampled": nested_resampled,
    "flattened walkers": flattened_walkers,
}
