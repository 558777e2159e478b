"""Five small posteriors, each as a PyMC model and as a density written by hand."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pymc as pm
from numba import float64, int64, njit, typeof
from scipy import optimize, signal

from analyses.verdict_study.unlisted import densities
from analyses.verdict_study.unlisted.densities import DENSITY, GROUPS, MATRIX, VECTOR

REAL, LOG, TANH = range(3)
FOLLOW_UP = 3.0
RNG = typeof(np.random.default_rng(0))
# Shared by the loops: density, data, links, state, factor, slip, thin, rng, out.
LOOP = (DENSITY, MATRIX, int64[::1], VECTOR, MATRIX, int64, int64, RNG, MATRIX)
# And by the ensembles: density, data, links, walkers, slip, thin, rng, out.
ENSEMBLE_LOOP = (DENSITY, MATRIX, int64[::1], MATRIX, int64, int64, RNG, float64[:, :, ::1])


@njit(cache=True)
def constrain(free: np.ndarray, links: np.ndarray, theta: np.ndarray) -> float:
    """Fills `theta`, and returns the log Jacobian."""
    jacobian = 0.0
    for j in range(free.size):
        if links[j] == LOG:
            theta[j] = math.exp(free[j])
            jacobian += free[j]
        elif links[j] == TANH:
            theta[j] = math.tanh(free[j])
            jacobian += np.log1p(-(theta[j] ** 2))
        else:
            theta[j] = free[j]
    return jacobian


@njit(cache=True, inline="always")
def free_height(
    density: Callable, data: np.ndarray, links: np.ndarray, free: np.ndarray, theta: np.ndarray
) -> float:
    """The right log density on the unbounded scale. `theta` is scratch space."""
    jacobian = constrain(free, links, theta)
    return density(theta, data, 0) + jacobian if abs(jacobian) < 100 else -np.inf


@dataclass(frozen=True, eq=False)
class Posterior:
    name: str
    names: tuple[str, ...]
    links: np.ndarray
    data: np.ndarray
    density: Callable
    model: Callable[[], pm.Model]

    @cached_property
    def laplace(self) -> tuple[np.ndarray, np.ndarray]:
        """The mode and a rough covariance on the unbounded scale, which stand in for tuning."""
        theta = np.empty(len(self.names))

        def depth(free: np.ndarray) -> float:
            jacobian = constrain(free, self.links, theta)
            return -jacobian - self.density(theta, self.data, 0)

        mode = optimize.minimize(depth, np.zeros(theta.size)).x
        hessian = optimize.approx_fprime(
            mode, lambda x: optimize.approx_fprime(x, depth, 1e-4), 1e-4
        )
        return mode, np.linalg.inv((hessian + hessian.T) / 2)

    @property
    def factor(self) -> np.ndarray:
        return np.linalg.cholesky(self.laplace[1])

    def starts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.laplace[0] + rng.standard_normal((count, len(self.names))) @ self.factor.T

    def natural(self, free: np.ndarray) -> np.ndarray:
        theta = free.copy()
        for link, inverse in ((LOG, np.exp), (TANH, np.tanh)):
            theta[..., self.links == link] = inverse(free[..., self.links == link])
        return theta

    def chains(
        self,
        loop: Callable,
        factor: np.ndarray,
        slip: int,
        shape: tuple[int, int],
        thin: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Separate runs of a loop, shaped (chain, draw, parameter), on the unbounded scale."""
        out = np.empty((*shape, len(self.names)))
        for start, rows in zip(self.starts(shape[0], rng), out, strict=True):
            loop(self.density, self.data, self.links, start, factor, slip, thin, rng, rows)
        return out


def regression_data() -> np.ndarray:
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 3, 20)
    return np.column_stack([x, rng.normal(1.5 + 0.8 * x, 0.9)])


def counts_data() -> np.ndarray:
    rng = np.random.default_rng(2)
    group, exposure = np.repeat(np.arange(GROUPS), 3), rng.uniform(0.5, 2.5, 3 * GROUPS)
    rates = np.array([0.5, 1.0, 1.5, 2.5, 4.0])
    return np.column_stack([group, exposure, rng.poisson(rates[group] * exposure)])


def probit_data() -> np.ndarray:
    rng = np.random.default_rng(3)
    x = rng.uniform(-1, 2, 40)  # far from separation, where the probit rounds to 1 and NUTS fails
    return np.column_stack([x, rng.normal(-0.3 + 0.5 * x) > 0])


def survival_data() -> np.ndarray:
    time = 2.5 * np.random.default_rng(4).weibull(1.5, 24)
    return np.column_stack([np.log(np.minimum(time, FOLLOW_UP)), time < FOLLOW_UP])


def series_data() -> np.ndarray:
    noise = np.random.default_rng(5).normal(0, 0.7, 30)
    return 1 + signal.lfilter([1], [1, -0.5], noise)[:, None]


@cache
def regression_model() -> pm.Model:
    x, y = regression_data().T
    with pm.Model() as model:
        b = pm.Normal("b", 1, 1, shape=2)
        tau = pm.Gamma("tau", 2, 1)
        pm.Normal("y", b[0] + b[1] * x, tau=tau, observed=y)
    return model


@cache
def counts_model() -> pm.Model:
    group, exposure, y = counts_data().T
    with pm.Model() as model:
        beta = pm.Gamma("beta", 2, 1)
        rate = pm.Gamma("rate", 2, beta, shape=GROUPS)
        pm.Poisson("y", rate[group.astype(int)] * exposure, observed=y.astype(int))
    return model


@cache
def probit_model() -> pm.Model:
    x, y = probit_data().T
    with pm.Model() as model:
        b = pm.Normal("b", 0, 2, shape=2)
        pm.Bernoulli("y", pm.math.invprobit(b[0] + b[1] * x), observed=y.astype(int))
    return model


@cache
def survival_model() -> pm.Model:
    log_time, seen = survival_data().T
    time = np.where(seen, np.exp(log_time), FOLLOW_UP)
    with pm.Model() as model:
        shape = pm.Gamma("shape", 3, 2)
        scale = pm.Gamma("scale", 2, 0.5)
        pm.Censored("time", pm.Weibull.dist(shape, scale), None, FOLLOW_UP, observed=time)
    return model


@cache
def series_model() -> pm.Model:
    y = series_data()[:, 0]
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 2)
        rho = pm.TruncatedNormal("rho", 0, 0.5, lower=-1, upper=1)
        sigma = pm.HalfNormal("sigma", 2)
        pm.Normal("y", mu + rho * (y[:-1] - mu), sigma, observed=y[1:])
    return model


REGRESSION = Posterior(
    "regression",
    ("b[0]", "b[1]", "tau"),
    np.array([REAL, REAL, LOG]),
    regression_data(),
    densities.regression,
    regression_model,
)
COUNTS = Posterior(
    "counts",
    (*(f"rate[{group}]" for group in range(GROUPS)), "beta"),
    np.full(GROUPS + 1, LOG),
    counts_data(),
    densities.counts,
    counts_model,
)
PROBIT = Posterior(
    "probit",
    ("b[0]", "b[1]"),
    np.array([REAL, REAL]),
    probit_data(),
    densities.probit,
    probit_model,
)
SURVIVAL = Posterior(
    "survival",
    ("shape", "scale"),
    np.array([LOG, LOG]),
    survival_data(),
    densities.survival,
    survival_model,
)
SERIES = Posterior(
    "series",
    ("mu", "rho", "sigma"),
    np.array([REAL, TANH, LOG]),
    series_data(),
    densities.series,
    series_model,
)
POSTERIORS = (REGRESSION, COUNTS, PROBIT, SURVIVAL, SERIES)
