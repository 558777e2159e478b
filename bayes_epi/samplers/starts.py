"""Where chains begin, and how large their first steps are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.posterior.target import Target
from bayes_epi.samplers.unbounded import height_function, unconstrain

DISPERSION = 3.0  # starts are this many times as spread out as the posterior seems to be


@dataclass(frozen=True)
class Guess:
    """A rough normal approximation on the unbounded scale: centre + factor @ z."""

    centre: np.ndarray
    factor: np.ndarray


def first_guess(target: Target) -> Guess:
    height = height_function(target)
    centre = unconstrain(target.point, target.lower, target.upper)
    if not np.isfinite(height(centre)):
        raise InputError(
            f"The log density is {height(centre)} at the start {dict(target.start)}. "
            "Start where the density is positive."
        )
    if target.covariance is not None:
        return Guess(centre, np.linalg.cholesky(target.covariance))
    return Guess(centre, np.diag(conditional_scales(height, centre)))


def conditional_scales(height: Callable[[np.ndarray], float], centre: np.ndarray) -> np.ndarray:
    """For each axis, about how far one can go before the log density bends by 1.

    For a normal density that is its sd given the other axes, in whatever units it has.
    """
    level = height(centre)

    def too_far(step: np.ndarray) -> bool:
        return not abs(2 * level - height(centre + step) - height(centre - step)) < 1.0

    scales = np.empty(centre.size)
    for j, axis in enumerate(np.eye(centre.size)):
        low, high = -100.0, 100.0  # powers of two
        with np.errstate(all="ignore"):
            middle = 0.0
            while high - low > 0.5:
                low, high = (low, middle) if too_far(axis * 2.0**middle) else (middle, high)
                # Creep outwards, because a user's density may not survive absurd values.
                middle = float(np.clip((low + high) / 2, middle - 4, middle + 4))
        scales[j] = 2.0**high
    return scales


def dispersed_start(target: Target, guess: Guess, rng: np.random.Generator) -> np.ndarray:
    """A random unbounded position where the density is positive."""
    height = height_function(target)
    for reach in DISPERSION * 0.8 ** np.arange(60):
        free = guess.centre + reach * guess.factor @ rng.standard_normal(guess.centre.size)
        with np.errstate(all="ignore"):
            if np.isfinite(height(free)):
                return free
    return guess.centre.copy()


def refit(guess: Guess, positions: np.ndarray, moves: float) -> Guess:
    """Move a guess towards the mean and covariance of `positions`, as far as they deserve."""
    size = guess.centre.size
    trust = moves / (moves + 5 * size)
    # Working in the old guess's units keeps the matrix well conditioned at any scale.
    standard = np.linalg.inv(guess.factor) @ (positions - guess.centre[:, None])
    mean = standard.mean(axis=1)
    deviations = standard - mean[:, None]
    covariance = deviations @ deviations.T / positions.shape[1]
    blend = trust * covariance + (1 - trust) * np.eye(size)
    return Guess(guess.centre + guess.factor @ mean, guess.factor @ np.linalg.cholesky(blend))
