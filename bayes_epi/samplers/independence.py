"""Independence Metropolis-Hastings, with a Student t proposal fitted during warm-up.

Proposals ignore the current state. That is safe only while the proposal's tails are heavier
than the posterior's, and efficient only while the two look alike.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import float64, int64, types

from bayes_epi.draws import Draws
from bayes_epi.errors import NotApplicable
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
from bayes_epi.samplers import metropolis
from bayes_epi.samplers.chains import Chain, run_chains
from bayes_epi.samplers.moves import accept, move, record, scale_and_shift
from bayes_epi.samplers.starts import Guess, dispersed_start, first_guess, refit
from bayes_epi.samplers.unbounded import to_natural_scale, unbounded_log_density


class StudentT(NamedTuple):
    centre: np.ndarray
    factor: np.ndarray  # the scale matrix is factor @ factor.T
    nu: float  # degrees of freedom


def jump(
    target: BoundedDensity,
    position: np.ndarray,
    t: StudentT,
    rng: np.random.Generator,
    thin: int,
    out: np.ndarray,
) -> float:
    """Go on from `position`, keep every `thin`th state in `out`, and return the acceptance."""
    size, draws = out.shape
    proposal, theta = np.empty(size), np.empty(size)
    # A point's weight is its posterior density over its proposal density. Comparing weights,
    # not densities, is the Hastings correction.
    log_t = log_t_density_at(t, position, np.empty(size))
    log_weight = unbounded_log_density(target, position, theta) - log_t
    accepted = 0
    for draw in range(draws):
        for _ in range(thin):
            log_t = propose(t, rng, proposal)
            proposed_log_weight = unbounded_log_density(target, proposal, theta) - log_t
            if accept(proposed_log_weight - log_weight, rng):
                move(position, proposal)
                log_weight = proposed_log_weight
                accepted += 1
        record(position, out, draw)
    return accepted / (draws * thin)


@helper
def propose(t: StudentT, rng: np.random.Generator, proposal: np.ndarray) -> float:
    """Fill `proposal` with a draw from `t`, and return the log density of `t` there."""
    # A t variate is a normal one, stretched by a random amount.
    stretch = np.sqrt(t.nu / rng.chisquare(t.nu))
    for j in range(proposal.size):
        proposal[j] = stretch * rng.standard_normal()
    log_t = standard_log_t_density(proposal, t.nu)
    scale_and_shift(proposal, t.factor, t.centre)
    return log_t


@helper
def log_t_density_at(t: StudentT, position: np.ndarray, z: np.ndarray) -> float:
    """Solves position = centre + factor @ z for `z` on the way."""
    for j in range(z.size):
        z[j] = position[j] - t.centre[j]
        for k in range(j):
            z[j] -= t.factor[j, k] * z[k]
        z[j] /= t.factor[j, j]
    return standard_log_t_density(z, t.nu)


@helper
def standard_log_t_density(z: np.ndarray, nu: float) -> float:
    """Up to a constant, which cancels in the ratio of two weights."""
    squared_length = 0.0
    for j in range(z.size):
        squared_length += z[j] ** 2
    return -(nu + z.size) / 2 * np.log(1 + squared_length / nu)


STUDENT_T = types.NamedTuple((VECTOR, MATRIX, float64), StudentT)
_compiled_jump = kernel(BOUNDED_DENSITY, VECTOR, STUDENT_T, RNG, int64, OUTPUT)(jump)

LEAST_ACCEPTANCE = 0.25  # below this the chain sticks for long spells that ESS can miss
TRIAL_DRAWS = 100  # enough to judge an acceptance rate


def sample(
    target: Target, *, draws: int = 10_000, chains: int = 4, seed: int = 0, thin: int = 1
) -> Draws:
    advance = _jumper(target)

    def chain(guess: Guess, rng: np.random.Generator, out: np.ndarray) -> dict[str, float]:
        position = dispersed_start(target, guess, rng)
        t = warm_up(target, position, guess, rng)
        rate = advance(position, t, rng, thin, out)
        if rate < LEAST_ACCEPTANCE and draws >= TRIAL_DRAWS:
            raise NotApplicable(
                f"no t distribution fits this posterior well: {rate:.0%} of proposals were accepted"
            )
        to_natural_scale(target.lower, target.upper, out)
        return {"joint": rate}

    def prepare() -> Chain:
        return partial(chain, first_guess(target))

    return run_chains("independence", target, prepare, draws, chains, seed)


HEAVY_TAILS, LIGHT_TAILS = 5.0, 20.0  # degrees of freedom
GOOD_ACCEPTANCE = 0.6  # a proposal that does this well is kept as it is
SHORT_WINDOW, LONG_WINDOW = 100, 500  # draws for each parameter


def warm_up(
    target: Target, position: np.ndarray, guess: Guess, rng: np.random.Generator
) -> StudentT:
    """Fit the proposal to the posterior."""
    advance, size = _jumper(target), position.size
    if target.covariance is None:
        guess = metropolis.warm_up(target, position, guess, rng)
        window = LONG_WINDOW * size
    else:
        # A model that knows its posterior to be nearly normal gives the covariance.
        t = StudentT(guess.centre, guess.factor, LIGHT_TAILS)
        if advance(position, t, rng, 1, np.empty((size, TRIAL_DRAWS))) >= GOOD_ACCEPTANCE:
            return t
        window = SHORT_WINDOW * size
    positions = np.empty((size, window))
    rate = advance(position, StudentT(guess.centre, guess.factor, HEAVY_TAILS), rng, 1, positions)
    guess = refit(guess, positions, moves=rate * window)
    return StudentT(guess.centre, guess.factor, HEAVY_TAILS)


def _jumper(target: Target) -> Callable:
    return partial(loop_for(_compiled_jump, target.density_function), target.bounded_density)
