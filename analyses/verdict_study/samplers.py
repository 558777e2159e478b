"""Samplers as people write them, with a switch for each mistake."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import int64, njit
from scipy import signal

from analyses.verdict_study.posteriors import Posterior
from bayes_epi import Draws, Target
from bayes_epi.diagnostics import rough_ess
from bayes_epi.posterior.target import DENSITY, MATRIX, RNG, VECTOR
from bayes_epi.samplers import metropolis
from bayes_epi.samplers.gibbs import mass_inside
from bayes_epi.samplers.unbounded import constrain, unconstrain

RIGHT, NO_JACOBIAN, STORE_PROPOSAL, ACCEPTED_ONLY, ACCEPT_ALL, NO_HASTINGS, STALE = range(7)
REVERSED, CLAMP, THIN_TAILS = range(7, 10)
CHAINS = 4
SIGNATURE = (DENSITY, *[VECTOR] * 5, MATRIX, int64, RNG, int64, MATRIX)


@njit(SIGNATURE, cache=True)
def joint_walk(
    density: Callable,
    slips: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    free: np.ndarray,
    centre: np.ndarray,
    factor: np.ndarray,
    slip: int,
    rng: np.random.Generator,
    thin: int,
    out: np.ndarray,
) -> None:
    """A random walk on the unbounded scale or, given a `centre`, an independence sampler."""
    size = free.size
    theta, new_theta, new = np.empty(size), np.empty(size), np.empty(size)
    constrain(free, lower, upper, theta)
    height, kept, step = -np.inf, 0, 0
    while kept < len(out):
        new[:] = centre if centre.size else free
        student = centre.size > 0 and slip != THIN_TAILS
        stretch, distance = np.sqrt(6 / rng.chisquare(6)) if student else 1.0, 0.0
        for k in range(size):
            noise = stretch * rng.standard_normal()
            distance += noise**2
            for j in range(size):
                new[j] += factor[j, k] * noise
        jacobian = constrain(new, lower, upper, new_theta)
        new_height = density(new_theta, slips) + (slip != NO_JACOBIAN) * jacobian
        if centre.size and slip != NO_HASTINGS:
            new_height += (6 + size) / 2 * np.log1p(distance / 6) if student else distance / 2
        gain = new_height - height
        if slip == REVERSED and np.isfinite(height):
            gain = -gain if np.isfinite(gain) else -np.inf
        accept = np.log(rng.random()) < gain or slip == ACCEPT_ALL
        if accept:
            height = new_height
            for j in range(size):
                free[j], theta[j] = new[j], new_theta[j]
        step += accept or slip != ACCEPTED_ONLY
        if step == thin:
            for j in range(size):
                out[kept, j] = new_theta[j] if slip == STORE_PROPOSAL else theta[j]
            kept, step = kept + 1, 0


@njit(cache=True)
def _height_and_slope(
    density: Callable,
    slips: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    free: np.ndarray,
    factor: np.ndarray,
    theta: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The slope is along each column of `factor`, by differences. Leaves `free` in `theta`."""
    slope = np.empty(free.size)
    for k in range(free.size):
        jacobian = constrain(free + 1e-6 * factor[:, k], lower, upper, theta)
        slope[k] = density(theta, slips) + jacobian
    height = constrain(free, lower, upper, theta)
    height += density(theta, slips)
    return height, (slope - height) / 1e-6


@njit(SIGNATURE, cache=True)
def langevin(
    density: Callable,
    slips: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    free: np.ndarray,
    _: np.ndarray,
    factor: np.ndarray,
    slip: int,
    rng: np.random.Generator,
    thin: int,
    out: np.ndarray,
) -> None:
    """Half a step up the gradient, plus noise, on the unbounded scale."""
    theta, new_theta = np.empty(free.size), np.empty(free.size)
    height, slope = _height_and_slope(density, slips, lower, upper, free, factor, theta)
    for step in range(len(out) * thin):
        noise = rng.standard_normal(free.size)
        new = free + factor @ (slope / 2 + noise)
        new_height, new_slope = _height_and_slope(
            density, slips, lower, upper, new, factor, new_theta
        )
        gain = new_height - height
        if slip != NO_HASTINGS:
            gain += (np.sum(noise**2) - np.sum((noise + (slope + new_slope) / 2) ** 2)) / 2
        # Even careless code guards against a step that explodes.
        if np.log(rng.random()) < gain or (slip == ACCEPT_ALL and gain > -30):
            free, height, slope = new, new_height, new_slope
            theta[:] = new_theta
        out[step // thin] = theta


@njit(SIGNATURE, cache=True)
def one_at_a_time(
    density: Callable,
    slips: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    free: np.ndarray,
    step_sd: np.ndarray,
    _: np.ndarray,
    slip: int,
    rng: np.random.Generator,
    thin: int,
    out: np.ndarray,
) -> None:
    """Truncated normal steps on the natural scale. Twelve in a row stand in for a Gibbs draw."""
    theta, given = np.empty(free.size), np.empty(free.size)
    constrain(free, lower, upper, theta)
    previous = theta.copy()
    for step in range(len(out) * thin):
        for j in range(theta.size):
            for k in range(theta.size):
                given[k] = previous[k] if slip == STALE else theta[k]
            height = density(given, slips)
            for _repeat in range(12 if slip == STALE else 1):
                given[j] = rng.normal(theta[j], step_sd[j])
                if slip == CLAMP:
                    given[j] = min(max(given[j], lower[j] + 0.2 * step_sd[j]), upper[j] - 1e-9)
                while not lower[j] < given[j] < upper[j]:
                    given[j] = rng.normal(theta[j], step_sd[j])
                new_height, correction = density(given, slips), 1.0
                if slip != NO_HASTINGS and slip != CLAMP:
                    correction = mass_inside(theta[j], step_sd[j], lower[j], upper[j])
                    correction /= mass_inside(given[j], step_sd[j], lower[j], upper[j])
                if np.log(rng.random() / correction) < new_height - height:
                    theta[j], height = given[j], new_height
        for j in range(theta.size):
            previous[j] = out[step // thin, j] = theta[j]


@dataclass(frozen=True)
class Recipe:
    kind: str = "walk"  # or "independence", "coordinates" or "langevin"
    slip: int = RIGHT
    slips: tuple[float, float, float] = (1, 1, 0)
    thinned: bool = True  # when the run is long
    one_seed: bool = False
    far_start: bool = False
    warmed_up: bool = True


class Bench:
    """Runs any recipe on one posterior, for about as long as a given ESS needs."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior
        self.target = Target(posterior.log_density, posterior.start, posterior.bounds, (1, 1, 0))
        self._steps_per_effective: dict[Recipe, float] = {}

    @cached_property
    def pilot(self) -> Draws:
        return metropolis.sample(self.target, draws=20_000, thin=5, seed=99)

    @cached_property
    def free(self) -> np.ndarray:
        """Draws on the unbounded scale, shaped (draw, parameter)."""
        return unconstrain(
            self.pilot.thinned(20_000).values.T, self.target.lower, self.target.upper
        )

    @cached_property
    def factor(self) -> np.ndarray:
        return np.linalg.cholesky(np.atleast_2d(np.cov(self.free.T)))

    def draws(self, recipe: Recipe, ess: float, seed: int) -> Draws:
        if self.posterior.log_density is None:
            return self._simulated(ess, seed)
        plain = replace(recipe, one_seed=False, far_start=False)
        if plain not in self._steps_per_effective:
            trial = self._run(plain, 20_000, 1, 99)
            self._steps_per_effective[plain] = min(400, trial.size / rough_ess(trial))
        steps = self._steps_per_effective[plain]
        thin = max(1, int(steps / (2 if recipe.thinned else 12))) if ess > 2_000 else 1
        if not recipe.thinned and steps < 30:
            thin = 1
        return self._run(recipe, int(ess * steps / thin / CHAINS), thin, seed)

    def _run(self, recipe: Recipe, length: int, thin: int, seed: int) -> Draws:
        target, size = self.target, len(self.target.names)
        free, factor = self.free, self.factor
        given_others = np.diag(np.linalg.inv(np.atleast_2d(np.cov(self.pilot.values)))) ** -0.5
        loop, vector, matrix = {
            "walk": (joint_walk, np.empty(0), 2.38 / size**0.5 * factor),
            "independence": (joint_walk, free.mean(axis=0), 1.2 * factor),
            "langevin": (langevin, np.empty(0), 0.8 / size ** (1 / 6) * factor),
            "coordinates": (one_at_a_time, 2.4 * given_others, factor),
        }[recipe.kind]
        skipped, chains = 0 if recipe.far_start or not recipe.warmed_up else 1 + 2_000 // thin, []
        for chain in range(CHAINS):
            rng = np.random.default_rng([seed, chain])
            start = rng.choice(free) + recipe.far_start * rng.uniform(6, 12) * free.std(axis=0)
            rng = np.random.default_rng([seed, 99]) if recipe.one_seed else rng
            out = np.empty((skipped + length, size))
            fixed = (
                target.density_function,
                np.array(recipe.slips, float),
                target.lower,
                target.upper,
            )
            loop(*fixed, start, vector, np.ascontiguousarray(matrix), recipe.slip, rng, thin, out)
            chains.append(out[skipped:].T)
        return Draws(target.names, np.concatenate(chains, axis=1), (length,) * CHAINS)

    def _simulated(self, ess: float, seed: int) -> Draws:
        """Autoregressive in time, and along the parameters as that posterior is."""
        memory = 0.8 if ess < 2_000 else 0.2
        length = int(ess * (1 + memory) / (1 - memory) / CHAINS)
        x = np.random.default_rng(seed).standard_normal((100, CHAINS, length))
        for axis, correlation in ((0, 0.5), (2, memory)):
            np.moveaxis(x, axis, 0)[1:] *= np.sqrt(1 - correlation**2)
            x = signal.lfilter([1], [1, -correlation], x, axis=axis)
        return Draws(self.target.names, x.reshape(100, -1), (length,) * CHAINS)
