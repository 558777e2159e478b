"""Gibbs sampling: each parameter in turn, given the newest values of all the others.

A parameter with a standard conditional is drawn from it. Any other takes a Metropolis-Hastings
step from a normal proposal truncated to its bounds.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numba import int64

from bayes_epi.draws import Draws
from bayes_epi.posterior.target import (
    DENSITY,
    OUTPUT,
    RNG,
    UPDATE,
    VECTOR,
    Target,
    density,
    helper,
    kernel,
    loop_for,
)
from bayes_epi.samplers.chains import Chain, run_chains
from bayes_epi.samplers.starts import Guess, dispersed_start, first_guess
from bayes_epi.samplers.unbounded import constrain, unconstrain

BEST_ACCEPTANCE = 0.44  # for one parameter at a time (Gelman, Roberts and Gilks 1996)
WARM_UP = (10, 10, 10, 10, 20, 20, 20, 50, 50, 100, 200, 500)  # sweeps between retunings


@helper
def mass_inside(centre: float, sd: float, lower: float, upper: float) -> float:
    """The share of Normal(centre, sd) that truncation leaves."""
    width = sd * math.sqrt(2.0)
    return (math.erf((upper - centre) / width) - math.erf((lower - centre) / width)) / 2


@kernel(
    UPDATE, DENSITY, *[VECTOR] * 3, int64[::1], *[VECTOR] * 3, RNG, int64, int64, OUTPUT, lean=True
)
def cycle(
    draw_conditionals: Callable,
    log_density: Callable,
    data: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    stepped: np.ndarray,
    step_sd: np.ndarray,
    theta: np.ndarray,
    accepted: np.ndarray,
    rng: np.random.Generator,
    burn_in: int,
    thin: int,
    out: np.ndarray,
) -> None:
    """Sweep on from `theta`, keep every `thin`th state in `out`, and count the steps accepted."""
    size, draws = out.shape
    for draw in range(-burn_in, draws):
        for _ in range(thin):
            draw_conditionals(theta, data, rng)

            height = log_density(theta, data) if stepped.size else 0.0
            for j in stepped:
                current, sd = theta[j], step_sd[j]
                theta[j] = rng.normal(current, sd)
                while not lower[j] < theta[j] < upper[j]:
                    theta[j] = rng.normal(current, sd)
                proposed_height = log_density(theta, data)

                # Near a bound, truncation makes a step away likelier than the step back.
                hastings = mass_inside(current, sd, lower[j], upper[j])
                hastings /= mass_inside(theta[j], sd, lower[j], upper[j])
                if np.log(rng.random() / hastings) < proposed_height - height:
                    height = proposed_height
                    accepted[j] += 1
                else:
                    theta[j] = current

        for j in range(size):
            out[j, max(draw, 0)] = theta[j]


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
    lower, upper, size = target.lower, target.upper, len(target.names)
    stepped = np.array([target.names.index(n) for n in target.without_conditional], dtype=np.int64)
    functions = target.sweep_function, target.density_function if stepped.size else _unused
    loop = partial(loop_for(cycle, *functions), *functions, target.data, lower, upper, stepped)
    # With nothing to tune, the warm-up is plain burn-in.
    windows = WARM_UP if warm_up and stepped.size else ()
    burn_in = sum(WARM_UP) if warm_up and not stepped.size else 0

    def chain(guess: Guess, rng: np.random.Generator, out: np.ndarray) -> dict[str, float]:
        theta, nearby = np.empty(size), np.empty(size)
        if target.log_density is None:
            free = guess.centre + guess.factor @ rng.standard_normal(size)
        else:
            free = dispersed_start(target, guess, rng)
        constrain(free, lower, upper, theta)
        constrain(guess.centre + np.diag(guess.factor), lower, upper, nearby)
        step_sd = 2.4 * np.abs(nearby - target.point)

        def advance(thin: int, out: np.ndarray) -> np.ndarray:
            accepted = np.zeros(size)
            np.minimum(step_sd, upper - lower, out=step_sd)  # or most proposals would be redrawn
            loop(step_sd, theta, accepted, rng, burn_in, thin, out)
            return accepted / (thin * out.shape[1])

        for window in windows:
            step_sd *= np.exp(2.5 * (advance(1, np.empty((size, window))) - BEST_ACCEPTANCE))
        rates = advance(thin, out)
        return {target.names[j]: float(rates[j]) for j in stepped}

    def prepare() -> Chain:
        if target.log_density is None:
            return partial(chain, Guess(unconstrain(target.point, lower, upper), np.eye(size)))
        return partial(chain, first_guess(target))

    return run_chains("gibbs", target, prepare, draws, chains, seed)


@density
def _unused(theta: np.ndarray, data: np.ndarray) -> float:
    """Stands in for the density when every conditional is standard."""
    return 0.0
