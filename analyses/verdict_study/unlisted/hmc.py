"""Hamiltonian Monte Carlo with a jittered step and a fixed mass matrix."""

from collections.abc import Callable
from enum import IntEnum, auto

import numpy as np
from numba import njit

from analyses.verdict_study.unlisted.posteriors import LOG, LOOP, TANH, Posterior, free_height

STEP, LEAPS = 0.55, 4


class Slip(IntEnum):
    NONE = 0
    FULL_LAST_KICK = auto()
    EULER = auto()
    KINETIC_NOT_HALVED = auto()
    KINETIC_LEFT_OUT = auto()
    UNIFORM_MOMENTUM = auto()
    MASS_FACTOR_TRANSPOSED = auto()
    STOP_AT_U_TURN = auto()
    OLD_KINETIC = auto()
    OTHER_BACK_TRANSFORM = auto()
    JACOBIAN_OF_LAST_ONLY = auto()
    REFRESH_BY_AVERAGE = auto()
    UNIT_MOMENTUM = auto()
    STEP_FROM_GRADIENT = auto()
    HIGHEST_OF_PATH = auto()
    FRICTION = auto()


@njit(cache=True, inline="always")
def target(
    density: Callable,
    data: np.ndarray,
    links: np.ndarray,
    free: np.ndarray,
    theta: np.ndarray,
    slip: int,
) -> float:
    height = free_height(density, data, links, free, theta)
    if slip == Slip.JACOBIAN_OF_LAST_ONLY:  # = for += in a loop over the logged parameters
        for j in range(free.size - 1):
            height -= free[j] * (links[j] == LOG)
    return height


@njit(cache=True)
def differentiate(
    density: Callable,
    data: np.ndarray,
    links: np.ndarray,
    free: np.ndarray,
    theta: np.ndarray,
    slip: int,
    gradient: np.ndarray,
) -> float:
    """Fills `gradient` and returns the height. Any fixed force keeps the leapfrog exact."""
    height = target(density, data, links, free, theta, slip)
    for j in range(free.size):
        here = free[j]
        free[j] += 1e-6
        gradient[j] = (target(density, data, links, free, theta, slip) - height) / 1e-6
        free[j] = here
    return height


@njit(cache=True)
def add_product(vector: np.ndarray, weight: float, matrix: np.ndarray, other: np.ndarray) -> None:
    for j in range(vector.size):
        for k in range(vector.size):
            vector[j] += weight * matrix[j, k] * other[k]


@njit(cache=True)
def kinetic(momentum: np.ndarray, inverse_mass: np.ndarray) -> float:
    total = 0.0
    for j in range(momentum.size):
        for k in range(momentum.size):
            total += momentum[j] * inverse_mass[j, k] * momentum[k]
    return total / 2


@njit(LOOP, cache=True)
def loop(
    density: Callable,
    data: np.ndarray,
    links: np.ndarray,
    free: np.ndarray,
    inverse_mass: np.ndarray,
    slip: int,
    thin: int,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    size = free.size
    root = np.linalg.cholesky(np.linalg.inv(inverse_mass))
    root = (root.T if slip == Slip.MASS_FACTOR_TRANSPOSED else root).copy()
    theta, gradient, momentum = np.empty(size), np.empty(size), np.zeros(size)
    height = differentiate(density, data, links, free, theta, slip, gradient)
    for step in range(len(out) * thin):
        left_over = kinetic(momentum, inverse_mass)
        noise = rng.random(size) if slip == Slip.UNIFORM_MOMENTUM else rng.standard_normal(size)
        if slip == Slip.UNIT_MOMENTUM:  # a random direction, with no random length
            noise /= np.sqrt((noise**2).sum())
        if slip == Slip.REFRESH_BY_AVERAGE:  # the squares of the weights should sum to 1
            momentum /= 2
            noise /= 2
        else:
            momentum[:] = 0
        add_product(momentum, 1.0, root, noise)
        before, drawn = kinetic(momentum, inverse_mass), momentum.copy()
        if slip == Slip.OLD_KINETIC:  # worked out above the line that draws the momentum
            before = left_over if np.isfinite(left_over) else before
        new, force, new_height = free.copy(), gradient.copy(), height
        epsilon = STEP * rng.uniform(0.4, 1.3)
        if slip == Slip.EULER:  # its author would shorten the step until paths were accepted
            epsilon /= 2
        if slip == Slip.STEP_FROM_GRADIENT:  # a guard against divergences
            epsilon /= max(1.0, np.sqrt(2 * kinetic(gradient, inverse_mass)))
        peak = (new, force, momentum, -np.inf)
        leaps = 10 * LEAPS if slip == Slip.STOP_AT_U_TURN else LEAPS
        for leap in range(leaps):
            if slip == Slip.EULER:  # both updates use the values from before the step
                add_product(new, epsilon, inverse_mass, momentum)
                momentum += epsilon * force
                new_height = differentiate(density, data, links, new, theta, slip, force)
                continue
            momentum += epsilon / 2 * force
            add_product(new, epsilon, inverse_mass, momentum)
            new_height = differentiate(density, data, links, new, theta, slip, force)
            full = slip == Slip.FULL_LAST_KICK and leap == leaps - 1
            momentum += (epsilon if full else epsilon / 2) * force
            if slip == Slip.FRICTION:  # as in an optimiser, with no noise to balance it
                momentum *= 0.95
            if slip == Slip.HIGHEST_OF_PATH and new_height > peak[3]:
                peak = (new.copy(), force.copy(), momentum.copy(), new_height)
            if slip == Slip.STOP_AT_U_TURN and not ((new - free) * momentum).sum() > 0:
                break
        if slip == Slip.HIGHEST_OF_PATH:
            new, force, momentum, new_height = peak
        change = before - kinetic(momentum, inverse_mass)
        if slip == Slip.KINETIC_NOT_HALVED:
            change *= 2
        elif slip == Slip.KINETIC_LEFT_OUT:
            change = 0.0
        if -rng.standard_exponential() < new_height - height + change:
            free, gradient, height = new, force, new_height
        elif slip == Slip.REFRESH_BY_AVERAGE:
            momentum = -drawn
        out[step // thin] = free


def run(
    posterior: Posterior, slip: int, shape: tuple[int, int], thin: int, rng: np.random.Generator
) -> np.ndarray:
    free = posterior.chains(loop, posterior.laplace[1], slip, shape, thin, rng)
    if slip == Slip.OTHER_BACK_TRANSFORM:  # 2 expit(z) - 1 on saving, but tanh(z) in the density
        free[..., posterior.links == TANH] /= 2
    return posterior.natural(free)
