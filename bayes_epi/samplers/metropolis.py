"""Random-walk Metropolis. It tunes its proposal during warm-up and then leaves it alone."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba import int64

from bayes_epi.draws import Draws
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
from bayes_epi.samplers.chains import Chain, run_chains
from bayes_epi.samplers.starts import Guess, dispersed_start, first_guess, refit
from bayes_epi.samplers.unbounded import log_height, to_natural_scale

# For a normal posterior in d dimensions, the best step is this many posterior sds over sqrt(d)
# (Gelman, Roberts and Gilks 1996).
BEST_STEP = 2.38
MOST_WINDOWS = 40


@kernel(DENSITY, VECTOR, VECTOR, VECTOR, VECTOR, MATRIX, RNG, int64, OUTPUT)
def walk(
    log_density: Callable,
    data: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    position: np.ndarray,
    step: np.ndarray,
    rng: np.random.Generator,
    thin: int,
    out: np.ndarray,
) -> float:
    """Walk on from `position`, keep every `thin`th state in `out`, and return the acceptance."""
    size, draws = out.shape
    noise, proposal, theta = np.empty(size), np.empty(size), np.empty(size)
    height = log_height(log_density, data, lower, upper, position, theta)
    accepted = 0
    for draw in range(draws):
        for _ in range(thin):
            # Propose a normal step whose covariance is step @ step.T.
            for j in range(size):
                noise[j] = rng.standard_normal()
                proposal[j] = position[j]
                for k in range(j + 1):
                    proposal[j] += step[j, k] * noise[k]
            proposed_height = log_height(log_density, data, lower, upper, proposal, theta)

            # Always go uphill; go downhill with probability equal to the density ratio.
            if np.log(rng.random()) < proposed_height - height:
                for j in range(size):
                    position[j] = proposal[j]
                height = proposed_height
                accepted += 1

        # Record the state, moved or not.
        for j in range(size):
            out[j, draw] = position[j]
    return accepted / (draws * thin)


def warm_up(target: Target, position: np.ndarray, guess: Guess, rng: np.random.Generator) -> Guess:
    """Walk in windows, learning the posterior's centre and covariance from each."""
    size = position.size
    window, longest = 50 * size, 400 * size
    if target.covariance is not None:
        # A random walk would need far longer than its warm-up to improve on the model's guess.
        _walker(target)(position, _step(guess), rng, 1, np.empty((size, window)))
        return guess
    for _ in range(MOST_WINDOWS):
        positions = np.empty((size, window))
        thin = 1 + size // 4  # learning a covariance takes about size^2 steps
        rate = _walker(target)(position, _step(guess), rng, thin, positions)
        previous, guess = guess, refit(guess, positions, moves=rate * window)
        if rate < 0.1:  # steps so long that the window says little: shorten them
            guess = Guess(guess.centre, guess.factor * max(np.sqrt(rate / 0.1), 0.1))
        drift = np.linalg.solve(previous.factor, guess.centre - previous.centre)
        if window == longest and 0.1 < rate < 0.6 and np.mean(drift**2) < 0.25:
            break
        window = min(2 * window, longest) if rate < 0.6 else window
    return guess


def sample(
    target: Target,
    *,
    draws: int = 10_000,
    chains: int = 4,
    seed: int = 0,
    thin: int = 1,
    proposal_sd: float | None = None,
) -> Draws:
    """Sample on the unbounded scale. `proposal_sd` fixes the step and skips the warm-up."""
    advance = _walker(target)

    def chain(guess: Guess, rng: np.random.Generator, out: np.ndarray) -> dict[str, float]:
        position = dispersed_start(target, guess, rng)
        if proposal_sd is None:
            step = _step(warm_up(target, position, guess, rng))
        else:
            step = proposal_sd * np.eye(position.size)
        rate = advance(position, step, rng, thin, out)
        to_natural_scale(target.lower, target.upper, out)
        return {"joint": rate}

    def prepare() -> Chain:
        return partial(chain, first_guess(target))

    return run_chains("metropolis", target, prepare, draws, chains, seed)


def _step(guess: Guess) -> np.ndarray:
    return BEST_STEP / np.sqrt(guess.centre.size) * guess.factor


def _walker(target: Target) -> Callable:
    function = target.density_function
    return partial(loop_for(walk, function), function, target.data, target.lower, target.upper)
