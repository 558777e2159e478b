"""Slice sampling (Neal 2003), along one direction at a time.

It needs no gradient and never rejects. A wall or a step in the density does it no harm.
"""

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
    kernel,
    loop_for,
)
from bayes_epi.samplers.chains import Chain, run_chains
from bayes_epi.samplers.moves import move, record
from bayes_epi.samplers.starts import Guess, dispersed_start, first_guess, refit
from bayes_epi.samplers.unbounded import to_natural_scale, unbounded_log_density

NARROWEST = 5.0  # an interval's width, in sds
MOST_SHRINKS = 200  # by then the interval is narrower than rounding


def sweep(
    target: BoundedDensity,
    position: np.ndarray,
    directions: np.ndarray,
    rng: np.random.Generator,
    thin: int,
    out: np.ndarray,
) -> None:
    """Go on from `position` along each row of `directions`, and keep every `thin`th state."""
    size, draws = out.shape
    proposal, theta = np.empty(size), np.empty(size)
    log_density = unbounded_log_density(target, position, theta)
    for draw in range(draws):
        for turn in range(thin * size):
            direction = directions[turn % size]
            level = log_density + np.log(rng.random())  # the slice is all that lies above this
            # Now and then the interval is far wider, to reach a long tail or another mode.
            width = NARROWEST * np.exp(rng.standard_exponential())
            left = -width * rng.random()
            right = left + width
            for _ in range(MOST_SHRINKS):
                distance = left + (right - left) * rng.random()
                for j in range(size):
                    proposal[j] = position[j] + distance * direction[j]
                proposed_log_density = unbounded_log_density(target, proposal, theta)
                if proposed_log_density > level:
                    move(position, proposal)
                    log_density = proposed_log_density
                    break
                if distance < 0:
                    left = distance
                else:
                    right = distance
        record(position, out, draw)


_compiled_sweep = kernel(BOUNDED_DENSITY, VECTOR, MATRIX, RNG, int64, OUTPUT)(sweep)

WARM_UP = (20, 20, 40, 80, 160, 320)  # sweeps between retunings
CORRELATIONS_LEARNT_UP_TO = 30  # parameters
HALF_A_CELL = 0.5


def sample(
    target: Target,
    *,
    draws: int = 10_000,
    chains: int = 4,
    seed: int = 0,
    thin: int = 1,
    is_discrete: np.ndarray | None = None,
    dispersed: bool = True,
) -> Draws:
    """Sample on the unbounded scale. `is_discrete` marks coordinates that the density rounds."""
    advance, size = _sweeper(target), len(target.names)
    discrete = np.zeros(size, dtype=bool) if is_discrete is None else is_discrete

    @np.errstate(over="ignore")  # in plain Python, a very wide interval overflows exp()
    def chain(guess: Guess, rng: np.random.Generator, out: np.ndarray) -> dict[str, float]:
        position = dispersed_start(target, guess, rng) if dispersed else guess.centre.copy()
        for window in WARM_UP:
            positions = np.empty((size, window))
            advance(position, _directions(guess, discrete), rng, 1, positions)
            guess = refit(guess, positions, moves=window * size)
        advance(position, _directions(guess, discrete), rng, thin, out)
        to_natural_scale(target.lower, target.upper, out)
        return {}

    def prepare() -> Chain:
        return partial(chain, first_guess(target))

    return run_chains("slice", target, prepare, draws, chains, seed)


def _directions(guess: Guess, discrete: np.ndarray) -> np.ndarray:
    """Each one sd long, and uncorrelated if the parameters are few. A discrete one moves alone."""
    sd = np.linalg.norm(guess.factor, axis=1)
    directions = np.diag(np.where(discrete, np.maximum(sd, HALF_A_CELL), sd))
    if 1 < len(rows := guess.factor[~discrete]) <= CORRELATIONS_LEARNT_UP_TO:
        # The R of a QR factorisation has R.T @ R equal to their covariance.
        directions[np.ix_(~discrete, ~discrete)] = np.linalg.qr(rows.T, mode="r")
    return directions


def _sweeper(target: Target) -> Callable:
    return partial(loop_for(_compiled_sweep, target.density_function), target.bounded_density)
