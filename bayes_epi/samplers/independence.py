"""Independence Metropolis-Hastings, with a Student t proposal fitted during warm-up.

Proposals ignore the current state. That is safe only while the proposal's tails are heavier
than the posterior's, and efficient only while the two look alike.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba import float64, int64

from bayes_epi.draws import Draws
from bayes_epi.errors import NotApplicable
from bayes_epi.posterior.target import (
    DENSITY,
    MATRIX,
    OUTPUT,
    RNG,
    VECTOR,
    Target,
    kernel,
    loop_for,
)
from bayes_epi.samplers import metropolis
from bayes_epi.samplers.chains import Chain, run_chains
from bayes_epi.samplers.starts import Guess, dispersed_start, first_guess, refit
from bayes_epi.samplers.unbounded import log_height, to_natural_scale

HEAVY_TAILS, LIGHT_TAILS = 5.0, 20.0  # degrees of freedom
LEAST_ACCEPTANCE = 0.25  # below this the chain sticks for long spells that ESS can miss


@kernel(DENSITY, VECTOR, VECTOR, VECTOR, VECTOR, VECTOR, MATRIX, float64, RNG, int64, OUTPUT)
def jump(
    log_density: Callable,
    data: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    position: np.ndarray,
    centre: np.ndarray,
    factor: np.ndarray,
    nu: float,
    rng: np.random.Generator,
    thin: int,
    out: np.ndarray,
) -> float:
    """Go on from `position`, keep every `thin`th state in `out`, and return the acceptance."""
    size, draws = out.shape
    offset, proposal, theta = np.empty(size), np.empty(size), np.empty(size)
    power = (nu + size) / 2

    # A point's weight is its posterior density over its proposal density.
    distance = 0.0
    for j in range(size):
        offset[j] = position[j] - centre[j]
        for k in range(j):
            offset[j] -= factor[j, k] * offset[k]
        offset[j] /= factor[j, j]
        distance += offset[j] ** 2
    log_weight = log_height(log_density, data, lower, upper, position, theta)
    log_weight += power * np.log(1 + distance / nu)

    accepted = 0
    for draw in range(draws):
        for _ in range(thin):
            # A t variate is a normal one, stretched by a random amount.
            stretch = np.sqrt(nu / rng.chisquare(nu))
            distance = 0.0
            for j in range(size):
                offset[j] = stretch * rng.standard_normal()
                distance += offset[j] ** 2
                proposal[j] = centre[j]
                for k in range(j + 1):
                    proposal[j] += factor[j, k] * offset[k]
            proposed_weight = log_height(log_density, data, lower, upper, proposal, theta)
            proposed_weight += power * np.log(1 + distance / nu)

            # Comparing weights, not densities, is the Hastings correction.
            if np.log(rng.random()) < proposed_weight - log_weight:
                for j in range(size):
                    position[j] = proposal[j]
                log_weight = proposed_weight
                accepted += 1

        for j in range(size):
            out[j, draw] = position[j]
    return accepted / (draws * thin)


def sample(
    target: Target, *, draws: int = 10_000, chains: int = 4, seed: int = 0, thin: int = 1
) -> Draws:
    function = target.density_function
    advance = partial(loop_for(jump, function), function, target.data, target.lower, target.upper)

    def chain(guess: Guess, rng: np.random.Generator, out: np.ndarray) -> dict[str, float]:
        position = dispersed_start(target, guess, rng)
        size = position.size

        def go(guess: Guess, nu: float, thin: int, out: np.ndarray) -> float:
            return advance(position, guess.centre, guess.factor, nu, rng, thin, out)

        # A model that knows its posterior to be nearly normal gives the covariance.
        nu, given = LIGHT_TAILS, target.covariance is not None
        if not given or go(guess, nu, 1, np.empty((size, 100))) < 0.6:
            guess = guess if given else metropolis.warm_up(target, position, guess, rng)
            nu, positions = HEAVY_TAILS, np.empty((size, (100 if given else 500) * size))
            rate = go(guess, nu, 1, positions)
            guess = refit(guess, positions, moves=rate * positions.shape[1])
        rate = go(guess, nu, thin, out)
        if rate < LEAST_ACCEPTANCE and out.shape[1] >= 100:
            raise NotApplicable(
                f"no t distribution fits this posterior well: {rate:.0%} of proposals were accepted"
            )
        to_natural_scale(target.lower, target.upper, out)
        return {"joint": rate}

    def prepare() -> Chain:
        return partial(chain, first_guess(target))

    return run_chains("independence", target, prepare, draws, chains, seed)
