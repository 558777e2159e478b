"""Random-walk Metropolis. It tunes its proposal during warm-up and then leaves it alone."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba import int64

from bayes_epi.draws import Draws
from bayes_epi.posterior.target import (
    BOUNDED_DENSITY,
    MATRIX,
    OUTPUT,
    RNG,
    VECTOR,
    BoundedDensity,
    Target,
    helper,
    kernel,
    loop_for,
)
from bayes_epi.samplers.chains import Chain, run_chains
from bayes_epi.samplers.moves import accept, move, record, scale_and_shift
from bayes_epi.samplers.starts import Guess, dispersed_start, first_guess, refit
from bayes_epi.samplers.unbounded import to_natural_scale, unbounded_log_density


def walk(
    target: BoundedDensity,
    position: np.ndarray,
    step: np.ndarray,
    rng: np.random.Generator,
    thin: int,
    out: np.ndarray,
) -> float:
    """Walk on from `position`, keep every `thin`th state in `out`, and return the acceptance."""
    size, draws = out.shape
    proposal, theta = np.empty(size), np.empty(size)
    log_density = unbounded_log_density(target, position, theta)
    accepted = 0
    for draw in range(draws):
        for _ in range(thin):
            propose(position, step, rng, proposal)
            proposed_log_density = unbounded_log_density(target, proposal, theta)
            if accept(proposed_log_density - log_density, rng):
                move(position, proposal)
                log_density = proposed_log_density
                accepted += 1
        record(position, out, draw)  # moved or not
    return accepted / (draws * thin)


@helper
def propose(
    position: np.ndarray, step: np.ndarray, rng: np.random.Generator, proposal: np.ndarray
) -> None:
    """Fill `proposal` with a normal step from `position`, whose covariance is step @ step.T."""
    for j in range(proposal.size):
        proposal[j] = rng.standard_normal()
    scale_and_shift(proposal, step, position)


_compiled_walk = kernel(BOUNDED_DENSITY, VECTOR, MATRIX, RNG, int64, OUTPUT)(walk)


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


# For a normal posterior in d dimensions, the best step is this many posterior sds over sqrt(d)
# (Gelman, Roberts and Gilks 1996).
BEST_STEP = 2.38
FIRST_WINDOW, LONGEST_WINDOW = 50, 400  # draws for each parameter
MOST_WINDOWS = 40
LOW_ACCEPTANCE, HIGH_ACCEPTANCE = 0.1, 0.6
SHARPEST_CUT = 0.1  # one window leaves the step at least this share of its length
SETTLED_DRIFT = 0.25  # the mean squared move of the centre over a window, in sds


def warm_up(target: Target, position: np.ndarray, guess: Guess, rng: np.random.Generator) -> Guess:
    """Walk in windows, learning the posterior's centre and covariance from each."""
    advance, size = _walker(target), position.size
    window, longest = FIRST_WINDOW * size, LONGEST_WINDOW * size
    if target.covariance is not None:
        # A random walk would need far longer than its warm-up to improve on the model's guess.
        advance(position, _step(guess), rng, 1, np.empty((size, window)))
        return guess
    thin = 1 + size // 4  # learning a covariance takes about size^2 steps
    for _ in range(MOST_WINDOWS):
        positions = np.empty((size, window))
        rate = advance(position, _step(guess), rng, thin, positions)
        previous, guess = guess, refit(guess, positions, moves=rate * window)
        if rate < LOW_ACCEPTANCE:  # steps so long that the window says little: shorten them
            cut = max(np.sqrt(rate / LOW_ACCEPTANCE), SHARPEST_CUT)
            guess = Guess(guess.centre, guess.factor * cut)
        drift = np.linalg.solve(previous.factor, guess.centre - previous.centre)
        well_tuned = LOW_ACCEPTANCE < rate < HIGH_ACCEPTANCE
        if window == longest and well_tuned and np.mean(drift**2) < SETTLED_DRIFT:
            break
        if rate < HIGH_ACCEPTANCE:
            window = min(2 * window, longest)
    return guess


def _step(guess: Guess) -> np.ndarray:
    return BEST_STEP / np.sqrt(guess.centre.size) * guess.factor


def _walker(target: Target) -> Callable:
    return partial(loop_for(_compiled_walk, target.density_function), target.bounded_density)
