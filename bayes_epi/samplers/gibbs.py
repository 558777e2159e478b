"""Gibbs sampling: each parameter in turn, given the newest values of all the others.

A parameter with a standard conditional is drawn from it. Any other takes a Metropolis-Hastings
step from a normal proposal truncated to its bounds.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import int64, types

from bayes_epi.draws import Draws
from bayes_epi.posterior.target import (
    BOUNDED_DENSITY,
    OUTPUT,
    RNG,
    UPDATE,
    VECTOR,
    BoundedDensity,
    Target,
    density,
    helper,
    kernel,
    loop_for,
)
from bayes_epi.samplers.chains import Chain, run_chains
from bayes_epi.samplers.moves import accept, record
from bayes_epi.samplers.starts import Guess, dispersed_start, first_guess
from bayes_epi.samplers.unbounded import constrain, unconstrain


class Steps(NamedTuple):
    """The Metropolis-Hastings steps of one run of the loop."""

    parameters: np.ndarray  # the indices of those with no standard conditional
    sd: np.ndarray  # of each parameter's proposal
    accepted: np.ndarray  # a count for each parameter


def cycle(
    target: BoundedDensity,
    draw_conditionals: Callable,
    steps: Steps,
    theta: np.ndarray,
    rng: np.random.Generator,
    burn_in: int,
    thin: int,
    out: np.ndarray,
) -> None:
    """Sweep on from `theta`, and after the burn-in keep every `thin`th state in `out`."""
    for draw in range(-burn_in, out.shape[1]):
        for _ in range(thin):
            draw_conditionals(theta, target.data, rng)
            if steps.parameters.size > 0:
                step_the_rest(target, steps, theta, rng)
        if draw >= 0:
            record(theta, out, draw)


@helper
def step_the_rest(
    target: BoundedDensity, steps: Steps, theta: np.ndarray, rng: np.random.Generator
) -> None:
    """One Metropolis-Hastings step for each parameter that has no standard conditional."""
    log_density = target.log_density(theta, target.data)
    for j in steps.parameters:
        current, sd, lower, upper = theta[j], steps.sd[j], target.lower[j], target.upper[j]
        theta[j] = propose(current, sd, lower, upper, rng)
        proposed_log_density = target.log_density(theta, target.data)
        # Near a bound, truncation makes a step away likelier than the step back.
        hastings = mass_inside(current, sd, lower, upper) / mass_inside(theta[j], sd, lower, upper)
        if accept(proposed_log_density - log_density + np.log(hastings), rng):
            log_density = proposed_log_density
            steps.accepted[j] += 1
        else:
            theta[j] = current


@helper
def propose(
    current: float, sd: float, lower: float, upper: float, rng: np.random.Generator
) -> float:
    """A draw from Normal(current, sd), truncated to the bounds."""
    proposal = rng.normal(current, sd)
    while not lower < proposal < upper:
        proposal = rng.normal(current, sd)
    return proposal


@helper
def mass_inside(centre: float, sd: float, lower: float, upper: float) -> float:
    """The share of Normal(centre, sd) that truncation leaves."""
    width = sd * math.sqrt(2.0)
    return (math.erf((upper - centre) / width) - math.erf((lower - centre) / width)) / 2


STEPS = types.NamedTuple((int64[::1], VECTOR, VECTOR), Steps)
_compiled_cycle = kernel(
    BOUNDED_DENSITY, UPDATE, STEPS, VECTOR, RNG, int64, int64, OUTPUT, lean=True
)(cycle)

# The best for one parameter at a time (Gelman, Roberts and Gilks 1996).
BEST_STEP, BEST_ACCEPTANCE = 2.4, 0.44
TUNING_GAIN = 2.5  # the change in a step's log sd, for each unit of acceptance above the best
WARM_UP = (10, 10, 10, 10, 20, 20, 20, 50, 50, 100, 200, 500)  # sweeps between retunings


def sample(
    target: Target,
    *,
    draws: int = 10_000,
    chains: int = 4,
    seed: int = 0,
    thin: int = 1,
    warm_up: bool = True,
) -> Draws:
    """Sample on the natural scale. Without `warm_up`, the burn-in is left in for study."""
    size = len(target.names)
    stepped = np.array([target.names.index(n) for n in target.without_conditional], dtype=np.int64)
    loop = _cycler(target)
    # With nothing to tune, the warm-up is plain burn-in.
    windows = WARM_UP if warm_up and stepped.size else ()
    burn_in = sum(WARM_UP) if warm_up and not stepped.size else 0

    def chain(guess: Guess, rng: np.random.Generator, out: np.ndarray) -> dict[str, float]:
        theta = _start(target, guess, rng)
        step_sd = _first_step_sd(target, guess)

        def advance(thin: int, out: np.ndarray) -> np.ndarray:
            # With a step wider than its bounds, most proposals would be redrawn.
            np.minimum(step_sd, target.upper - target.lower, out=step_sd)
            steps = Steps(stepped, step_sd, accepted=np.zeros(size))
            loop(steps, theta, rng, burn_in, thin, out)
            return steps.accepted / (thin * out.shape[1])

        for window in windows:
            rates = advance(1, np.empty((size, window)))
            step_sd *= np.exp(TUNING_GAIN * (rates - BEST_ACCEPTANCE))
        rates = advance(thin, out)
        return {target.names[j]: float(rates[j]) for j in stepped}

    def prepare() -> Chain:
        if target.log_density is None:
            centre = unconstrain(target.point, target.lower, target.upper)
            return partial(chain, Guess(centre, np.eye(size)))
        return partial(chain, first_guess(target))

    return run_chains("gibbs", target, prepare, draws, chains, seed)


def _start(target: Target, guess: Guess, rng: np.random.Generator) -> np.ndarray:
    if target.log_density is None:
        free = guess.centre + guess.factor @ rng.standard_normal(guess.centre.size)
    else:
        free = dispersed_start(target, guess, rng)
    theta = np.empty(free.size)
    constrain(free, target.lower, target.upper, theta)
    return theta


def _first_step_sd(target: Target, guess: Guess) -> np.ndarray:
    one_sd_away = np.empty(guess.centre.size)
    constrain(guess.centre + np.diag(guess.factor), target.lower, target.upper, one_sd_away)
    return BEST_STEP * np.abs(one_sd_away - target.point)


def _cycler(target: Target) -> Callable:
    log_density = target.density_function if target.without_conditional else _unused
    bounded = BoundedDensity(log_density, target.data, target.lower, target.upper)
    loop = loop_for(_compiled_cycle, log_density, target.sweep_function)
    return partial(loop, bounded, target.sweep_function)


@density
def _unused(theta: np.ndarray, data: np.ndarray) -> float:
    """Stands in for the density when every conditional is standard."""
    return 0.0
