"""The study's posteriors, each as a PyMC model and as a separately written density.

A density takes `slips`: the power of the prior, the power of the likelihood, and whether one
prior's rate is read as a scale. (1, 1, 0) is the right density.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm
from numba import njit

POSITIVE, SHARE = (0, None), (0, 1)


@dataclass(frozen=True, eq=False)
class Posterior:
    name: str
    model: pm.Model
    log_density: Callable | None
    start: dict[str, float]
    bounds: dict[str, tuple]
    last_row: Callable | None = None  # the log likelihood of the last observation


@njit
def rate(true: float, slips: np.ndarray) -> float:
    return 1 / true if slips[2] else true


def skewed() -> Posterior:
    """One Poisson rate from three events."""
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", alpha=2, beta=0.5) * 2.0, observed=3)

    @njit
    def log_density(theta: np.ndarray, slips: np.ndarray) -> float:
        x = theta[0]
        return slips[0] * (np.log(x) - rate(0.5, slips) * x) + slips[1] * (3 * np.log(x) - 2 * x)

    return Posterior("skewed", model, log_density, {"rate": 2.0}, {"rate": POSITIVE})


def heavy_tailed() -> Posterior:
    """A normal sample of four: mu is nearly t(6), and sigma2 has no third moment."""
    y = np.array([4.1, 5.9, 7.4, 3.2])
    with pm.Model() as model:
        mu, sigma2 = pm.Normal("mu", 0, 20), pm.InverseGamma("sigma2", alpha=1.5, beta=2)
        pm.Normal("y", mu, sigma2**0.5, observed=y)

    @njit
    def log_density(theta: np.ndarray, slips: np.ndarray) -> float:
        mu, sigma2 = theta[0], theta[1]
        prior = -(mu**2) / 800 - 2.5 * np.log(sigma2) - rate(2.0, slips) / sigma2
        squares = 0.0
        for value in y:
            squares += (value - mu) ** 2
        return slips[0] * prior + slips[1] * (-2 * np.log(sigma2) - squares / (2 * sigma2))

    start = {"mu": 5.0, "sigma2": 3.0}
    last_row = njit(lambda t: -np.log(t[1]) / 2 - (y[-1] - t[0]) ** 2 / (2 * t[1]))
    return Posterior("heavy-tailed", model, log_density, start, {"sigma2": POSITIVE}, last_row)


def correlated() -> Posterior:
    """A line through uncentred x: intercept and slope have correlation -0.98."""
    x = np.linspace(10, 19, 12)
    y = 1 + 0.5 * x + np.random.default_rng(1).normal(0, 1, 12)
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 4), pm.Normal("b", 0, 4)
        pm.Normal("y", a + b * x, pm.Gamma("sigma", alpha=2, beta=2), observed=y)

    @njit
    def log_density(theta: np.ndarray, slips: np.ndarray) -> float:
        a, b, sigma = theta[0], theta[1], theta[2]
        prior = -(a * a + b * b) / 32 + np.log(sigma) - rate(2.0, slips) * sigma
        squares = 0.0
        for i in range(12):
            squares += (y[i] - a - b * x[i]) ** 2
        return slips[0] * prior + slips[1] * (-12 * np.log(sigma) - squares / (2 * sigma**2))

    start = {"a": 1.0, "b": 0.5, "sigma": 1.0}
    last_row = njit(lambda t: -np.log(t[2]) - ((y[-1] - t[0] - t[1] * x[-1]) / t[2]) ** 2 / 2)
    return Posterior("correlated", model, log_density, start, {"sigma": POSITIVE}, last_row)


def ridge() -> Posterior:
    """Poisson counts against the calendar year: the correlation is -0.99999."""
    year = np.arange(1995.0, 2020)
    y = np.random.default_rng(2).poisson(np.exp(2 - 0.03 * (year - 2007))).astype(float)
    with pm.Model() as model:
        # NUTS samples the level in 2007, and reports the intercept at year 0 as others would.
        level, b = pm.Normal("level", 0, 3), pm.Normal("b", 0, 0.1)
        pm.Deterministic("a", level - 2007 * b)
        pm.Poisson("y", pm.math.exp(level + b * (year - 2007)), observed=y)

    @njit
    def log_density(theta: np.ndarray, slips: np.ndarray) -> float:
        a, b, total = theta[0], theta[1], 0.0
        for i in range(year.size):
            total += y[i] * (a + b * year[i]) - np.exp(a + b * year[i])
        return total - ((a + 2007 * b) / 3) ** 2 / 2 - (b / 0.1) ** 2 / 2

    return Posterior("ridge", model, log_density, {"a": 62.21, "b": -0.03}, {})


def two_modes() -> Posterior:
    """A mean known only by its square, with a valley that every sampler can cross."""
    with pm.Model() as model:
        mu, other = pm.Normal("mu", 0.3, 2), pm.Normal("other", 0, 1)
        pm.Normal("y", mu**2 + 0.3 * other, 1, observed=2.2)

    @njit
    def log_density(theta: np.ndarray, slips: np.ndarray) -> float:
        mu, other = theta[0], theta[1]
        return -((mu - 0.3) ** 2) / 8 - other**2 / 2 - (2.2 - mu**2 - 0.3 * other) ** 2 / 2

    return Posterior("two modes", model, log_density, {"mu": 1.0, "other": 0.0}, {})


def hierarchical() -> Posterior:
    """Six Poisson rates that share a gamma distribution."""
    counts, hours = np.array([2, 9, 4, 15, 1, 6]), np.array([3.0, 4, 5, 4, 1, 2])
    with pm.Model() as model:
        beta = pm.Gamma("beta", alpha=2, beta=3)
        pm.Poisson("y", pm.Gamma("theta", alpha=3, beta=beta, shape=6) * hours, observed=counts)

    @njit
    def log_density(theta: np.ndarray, slips: np.ndarray) -> float:
        beta, likelihood = theta[0], 0.0
        prior = 19 * np.log(beta) - rate(3.0, slips) * beta
        for i in range(6):
            log_rate = np.log(theta[i + 1])
            prior += 2 * log_rate - beta * theta[i + 1]
            likelihood += counts[i] * log_rate - hours[i] * theta[i + 1]
        return slips[0] * prior + slips[1] * likelihood

    start = {"beta": 1.0} | {f"theta[{i}]": 2.0 for i in range(6)}
    last_row = njit(lambda t: counts[-1] * np.log(t[6]) - hours[-1] * t[6])
    bounds = dict.fromkeys(start, POSITIVE)
    return Posterior("hierarchical", model, log_density, start, bounds, last_row)


def proportions() -> Posterior:
    """Two proportions, one of them near its bound."""
    with pm.Model() as model:
        pm.Binomial("y", 20, pm.Beta("p", 2, 3), observed=1)
        pm.Binomial("z", 12, pm.Beta("q", 2, 3), observed=8)

    @njit
    def log_density(theta: np.ndarray, slips: np.ndarray) -> float:
        p, q = theta[0], theta[1]
        prior = np.log(p * q) + 2 * np.log((1 - p) * (1 - q))
        likelihood = np.log(p) + 19 * np.log(1 - p) + 8 * np.log(q) + 4 * np.log(1 - q)
        return slips[0] * prior + slips[1] * likelihood

    return Posterior(
        "proportions", model, log_density, {"p": 0.1, "q": 0.6}, {"p": SHARE, "q": SHARE}
    )


def hundred() -> Posterior:
    """A hundred normal parameters, each correlated 0.5 with the last. Its chains are simulated."""
    with pm.Model() as model:
        x = pm.Flat("x", shape=100)
        pm.Potential("chain", -(x[0] ** 2) / 2 - ((x[1:] - 0.5 * x[:-1]) ** 2).sum() / 1.5)
    return Posterior("hundred", model, None, {f"x[{i}]": 0.0 for i in range(100)}, {})


def survival() -> Posterior:
    """Held out: Weibull survival times, some censored."""
    times = np.array([0.4, 1.1, 1.3, 2.2, 2.9, 3.5, 4.0, 4.0, 4.0])
    died = np.array([1, 1, 1, 1, 1, 1, 0, 0, 0])
    with pm.Model() as model:
        shape, hazard = pm.Gamma("shape", alpha=3, beta=2), pm.Gamma("hazard", alpha=1.5, beta=4)
        log_hazard = pm.math.log(hazard * shape) + (shape - 1) * np.log(times)
        pm.Potential("y", died * log_hazard - hazard * times**shape)

    @njit
    def log_density(theta: np.ndarray, slips: np.ndarray) -> float:
        shape, hazard = theta[0], theta[1]
        prior = 2 * np.log(shape) - 2 * shape + 0.5 * np.log(hazard) - rate(4.0, slips) * hazard
        likelihood = 6 * np.log(hazard * shape)
        for i in range(9):
            likelihood += died[i] * (shape - 1) * np.log(times[i]) - hazard * times[i] ** shape
        return slips[0] * prior + slips[1] * likelihood

    start = {"shape": 1.3, "hazard": 0.2}
    last_row = njit(lambda t: -t[1] * times[-1] ** t[0])
    bounds = dict.fromkeys(start, POSITIVE)
    return Posterior("survival", model, log_density, start, bounds, last_row)


def random_effects() -> Posterior:
    """Held out: five clinics' risks, with non-centred normal effects on the logit scale."""
    events, patients = np.array([3, 11, 6, 1, 9]), np.array([30, 35, 40, 25, 28])
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 2), pm.Gamma("tau", alpha=2, beta=3)
        pm.Binomial("y", patients, logit_p=mu + tau * pm.Normal("z", shape=5), observed=events)

    @njit
    def log_density(theta: np.ndarray, slips: np.ndarray) -> float:
        mu, tau, likelihood = theta[0], theta[1], 0.0
        prior = -(mu**2) / 8 + np.log(tau) - rate(3.0, slips) * tau
        for i in range(5):
            logit = mu + tau * theta[i + 2]
            prior -= theta[i + 2] ** 2 / 2
            likelihood += events[i] * logit - patients[i] * math.log1p(np.exp(logit))
        return slips[0] * prior + slips[1] * likelihood

    @njit
    def last_row(theta: np.ndarray) -> float:
        logit = theta[0] + theta[1] * theta[6]
        return events[-1] * logit - patients[-1] * math.log1p(np.exp(logit))

    start = {"mu": -1.5, "tau": 0.7} | {f"z[{i}]": 0.0 for i in range(5)}
    return Posterior("random-effects", model, log_density, start, {"tau": POSITIVE}, last_row)


DEVELOPMENT = (
    skewed,
    heavy_tailed,
    correlated,
    hierarchical,
    proportions,
    ridge,
    two_modes,
    hundred,
)
HELD_OUT = (survival, random_effects)
