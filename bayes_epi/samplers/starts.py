"""Where chains begin, and how large their first steps are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.posterior.target import Target
from bayes_epi.samplers.unbounded import log_density_function, unconstrain

DISPERSION = 3.0  # starts are this many times as spread out as the posterior seems to be
RETREAT, MOST_TRIES = 0.8, 60  # a start where the density is zero is tried again, this much nearer
WIDEST_POWER = 100.0  # scales are sought within this many powers of two of 1
POWER_TOLERANCE, LONGEST_STRIDE = 0.5, 4  # of that search, in powers of two
MOVES_FOR_HALF_TRUST = 5  # for each parameter


@dataclass(frozen=True)
class Guess:
    """A rough normal approximation on the unbounded scale: centre + factor @ z."""

    centre: np.ndarray
    factor: np.ndarray


def first_guess(target: Target) -> Guess:
    log_density = log_density_function(target)
    centre = unconstrain(target.point, target.lower, target.upper)
    if not np.isfinite(log_density(centre)):
        raise InputError(
            f"The log density is {log_density(centre)} at the start {dict(target.start)}. "
            "Start where the density is positive."
        )
    if target.covariance is not None:
        return Guess(centre, np.linalg.cholesky(target.covariance))
    return Guess(centre, np.diag(conditional_scales(log_density, centre)))


def conditional_scales(
    log_density: Callable[[np.ndarray], float], centre: np.ndarray
) -> np.ndarray:
    """For each axis, about how far one can go before the log density bends by 1.

    For a normal density that is its sd given the other axes, in whatever units it has.
    """
    level = log_density(centre)

    def too_far(step: np.ndarray) -> bool:
        bend = 2 * level - log_density(centre + step) - log_density(centre - step)
        return not abs(bend) < 1.0  # NaN is too far as well

    scales = np.empty(centre.size)
    for j, axis in enumerate(np.eye(centre.size)):
        low, high = -WIDEST_POWER, WIDEST_POWER
        with np.errstate(all="ignore"):
            middle = 0.0
            while high - low > POWER_TOLERANCE:
                if too_far(axis * 2.0**middle):
                    high = middle
                else:
                    low = middle
                # Creep outwards, because a user's density may not survive absurd values.
                middle = float(
                    np.clip((low + high) / 2, middle - LONGEST_STRIDE, middle + LONGEST_STRIDE)
                )
        scales[j] = 2.0**high
    return scales


def dispersed_start(target: Target, guess: Guess, rng: np.random.Generator) -> np.ndarray:
    """A random unbounded position where the density is positive."""
    log_density = log_density_function(target)
    for reach in DISPERSION * RETREAT ** np.arange(MOST_TRIES):
        free = guess.centre + reach * guess.factor @ rng.standard_normal(guess.centre.size)
        with np.errstate(all="ignore"):
            if np.isfinite(log_density(free)):
                return free
    return guess.centre.copy()


def refit(guess: Guess, positions: np.ndarray, moves: float) -> Guess:
    """Move a guess towards the mean and covariance of `positions`, as far as they deserve."""
    size = guess.centre.size
    trust = moves / (moves + MOVES_FOR_HALF_TRUST * size)
    # Working in the old guess's units keeps the matrix well conditioned at any scale.
    standard = np.linalg.inv(guess.factor) @ (positions - guess.centre[:, None])
    mean = standard.mean(axis=1)
    deviations = standard - mean[:, None]
    covariance = deviations @ deviations.T / positions.shape[1]
    blend = trust * covariance + (1 - trust) * np.eye(size)
    return Guess(guess.centre + guess.factor @ mean, guess.factor @ np.linalg.cholesky(blend))
