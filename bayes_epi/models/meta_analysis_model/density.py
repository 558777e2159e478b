"""The hand-written density of a meta-analysis, and its Gibbs sweep.

theta is d, tau and each study's log odds ratio delta. With baselines, each study's control log
odds mu follow. Without, each study is conditioned on its total of events, which removes its mu.
"""

import numpy as np

from bayes_epi.models.count_models import softplus
from bayes_epi.posterior.target import density, helper, update

# `data` holds these, and from ROWS on, WIDTH numbers for each study.
STUDIES, BASELINES, D_MEAN, D_SD, TAU_SD, MU_MEAN, MU_SD, ROWS = range(8)
TREATED, N_TREATED, CONTROL, N_CONTROL, TREATED_INFORMATION, CONTROL_INFORMATION, WIDTH = range(7)
NEGLIGIBLE, OVERFLOWING = 1e-17, 1e290


@helper
def other_tables(a: float, b: float, c: float, d: float, odds_ratio: float) -> float:
    """The chances of all tables with the same margins and more in cell a, over this table's own.

    a and d lie on one diagonal. Each step moves one person into each of them, from b and c.
    """
    total, term = 0.0, 1.0
    while b > 0 and c > 0 and NEGLIGIBLE * (1 + total) < term < OVERFLOWING:
        a, d = a + 1, d + 1
        term *= odds_ratio * b * c / (a * d)
        b, c = b - 1, c - 1
        total += term
    return total


@helper
def study_density(i: int, delta: float, mu: float, data: np.ndarray) -> float:
    """The log likelihood of study i, with the prior on its baseline if it has one."""
    row = data[ROWS + WIDTH * i :]
    if data[BASELINES]:
        control = row[CONTROL] * mu - row[N_CONTROL] * softplus(mu)
        treated = row[TREATED] * (mu + delta) - row[N_TREATED] * softplus(mu + delta)
        return control + treated - ((mu - data[MU_MEAN]) / data[MU_SD]) ** 2 / 2
    # Fisher's noncentral hypergeometric distribution.
    a, c = row[TREATED], row[CONTROL]
    b, d = row[N_TREATED] - a, row[N_CONTROL] - c
    others = other_tables(a, b, c, d, np.exp(delta)) + other_tables(b, a, d, c, np.exp(-delta))
    return -np.log1p(others) if others < OVERFLOWING else -np.inf


@helper
def baseline(i: int, theta: np.ndarray, data: np.ndarray) -> float:
    return theta[2 + int(data[STUDIES]) + i] if data[BASELINES] else 0.0


@helper
def hyperprior(d: float, tau: float, data: np.ndarray) -> float:
    return -(((d - data[D_MEAN]) / data[D_SD]) ** 2 + (tau / data[TAU_SD]) ** 2) / 2


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    d, tau, studies = theta[0], theta[1], int(data[STUDIES])
    total = hyperprior(d, tau, data) - studies * np.log(tau)
    for i in range(studies):
        delta = theta[2 + i]
        total += study_density(i, delta, baseline(i, theta, data), data)
        total -= ((delta - d) / tau) ** 2 / 2
    return total


@helper
def shape_of(i: int, data: np.ndarray) -> tuple[float, float, float]:
    """Roughly: mu's precision given delta, how far mu falls as delta rises, delta's precision."""
    treated = data[ROWS + WIDTH * i + TREATED_INFORMATION]
    both = treated + data[ROWS + WIDTH * i + CONTROL_INFORMATION]
    return both, treated / both, treated * (1 - treated / both)


@helper
def gain_of(i: int, rise: float, mu_rise: float, theta: np.ndarray, data: np.ndarray) -> float:
    delta, mu = theta[2 + i], baseline(i, theta, data)
    return study_density(i, delta + rise, mu + mu_rise, data) - study_density(i, delta, mu, data)


@helper
def move(i: int, rise: float, mu_rise: float, theta: np.ndarray, data: np.ndarray) -> None:
    theta[2 + i] += rise
    if data[BASELINES]:
        theta[2 + int(data[STUDIES]) + i] += mu_rise


@helper
def step_study(i: int, theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    """A Metropolis step for one study, shaped like its posterior."""
    d, tau, delta = theta[0], theta[1], theta[2 + i]
    mu_precision, slope, precision = shape_of(i, data)
    rise = rng.normal(0, 1.7 * (precision + tau**-2) ** -0.5)
    mu_rise = rng.normal(-slope * rise, 1.7 * mu_precision**-0.5)
    gain = gain_of(i, rise, mu_rise, theta, data)
    gain -= ((delta + rise - d) ** 2 - (delta - d) ** 2) / (2 * tau**2)
    if np.log(rng.random()) < gain:
        move(i, rise, mu_rise, theta, data)


@helper
def step_together(
    shift: float, stretch: float, theta: np.ndarray, data: np.ndarray, rng: np.random.Generator
) -> None:
    """Move d and tau and carry every study along, which keeps the chain going at small tau."""
    d, tau, studies = theta[0], theta[1], int(data[STUDIES])
    # The effects' own prior cancels against all but one power of the Jacobian.
    gain = hyperprior(d + shift, tau * stretch, data) - hyperprior(d, tau, data) + np.log(stretch)
    for i in range(studies):
        rise = shift + (stretch - 1) * (theta[2 + i] - d)
        gain += gain_of(i, rise, -shape_of(i, data)[1] * rise, theta, data)
    if np.log(rng.random()) < gain:
        for i in range(studies):
            rise = shift + (stretch - 1) * (theta[2 + i] - d)
            move(i, rise, -shape_of(i, data)[1] * rise, theta, data)
        theta[0], theta[1] = d + shift, tau * stretch


@update
def sweep(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    studies, information, total = int(data[STUDIES]), 0.0, 0.0
    for i in range(studies):
        step_study(i, theta, data, rng)
        information += shape_of(i, data)[2]
        total += theta[2 + i]

    # d has a normal conditional.
    precision = data[D_SD] ** -2 + studies / theta[1] ** 2
    mean = (data[D_MEAN] / data[D_SD] ** 2 + total / theta[1] ** 2) / precision
    theta[0] = rng.normal(mean, precision**-0.5)

    # tau would have a standard conditional under a flat prior. Propose that; correct for ours.
    squares = 0.0
    for i in range(studies):
        squares += (theta[2 + i] - theta[0]) ** 2
    tau = np.sqrt(squares / rng.chisquare(studies - 1))
    if np.log(rng.random()) < (theta[1] ** 2 - tau**2) / (2 * data[TAU_SD] ** 2):
        theta[1] = tau

    step_together(rng.normal(0, 2.4 * information**-0.5), 1.0, theta, data, rng)
    step_together(0.0, np.exp(rng.normal(0, rng.uniform(0.1, 1.5))), theta, data, rng)
