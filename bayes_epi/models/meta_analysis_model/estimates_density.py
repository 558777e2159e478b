"""The hand-written density of a meta-analysis of estimates, and its Gibbs sweep.

Each study's own effect is integrated out, which leaves no funnel as tau nears 0:
estimate ~ Normal(x @ coefficients, variance se² + tau²). theta is the coefficients, d first, and
then tau.
"""

import numpy as np

from bayes_epi.posterior.target import density, helper, update
from bayes_epi.priors import NORMAL, NUMBERS, log_prior

# `data` holds each parameter's prior; a direction to move the coefficients in, for each of them;
# and for each study these, with its terms from X on.
ESTIMATE, VARIANCE, X = range(3)
TAU_STEPS = (0.5, 2.5)  # sds on the log scale, for a tau that is well known and one that is not


@helper
def studies_start(theta: np.ndarray) -> int:
    return NUMBERS * theta.size + (theta.size - 1) ** 2


@helper
def terms_times(vector: np.ndarray, study: np.ndarray, terms: int) -> float:
    total = 0.0
    for j in range(terms):
        total += study[X + j] * vector[j]
    return total


@helper
def log_posterior(theta: np.ndarray, data: np.ndarray) -> float:
    terms, total = theta.size - 1, 0.0
    for j in range(theta.size):
        total += log_prior(theta[j], data[NUMBERS * j :])
    for at in range(studies_start(theta), data.size, X + terms):
        study = data[at:]
        variance = study[VARIANCE] + theta[terms] ** 2
        residual = study[ESTIMATE] - terms_times(theta, study, terms)
        total -= (np.log(variance) + residual**2 / variance) / 2
    return total


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    return log_posterior(theta, data)


@helper
def draw_along(
    direction: np.ndarray, theta: np.ndarray, data: np.ndarray, rng: np.random.Generator
) -> None:
    """Given tau, the coefficients are normal along any line."""
    terms, precision, pull = theta.size - 1, 0.0, 0.0
    for j in range(terms):
        prior = data[NUMBERS * j :]
        if prior[0] == NORMAL:  # and otherwise flat
            precision += (direction[j] / prior[2]) ** 2
            pull += direction[j] * (prior[1] - theta[j]) / prior[2] ** 2
    for at in range(studies_start(theta), data.size, X + terms):
        study = data[at:]
        variance, slope = study[VARIANCE] + theta[terms] ** 2, terms_times(direction, study, terms)
        precision += slope**2 / variance
        pull += slope * (study[ESTIMATE] - terms_times(theta, study, terms)) / variance
    distance = rng.normal(pull / precision, precision**-0.5)
    for j in range(terms):
        theta[j] += distance * direction[j]


@update
def sweep(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    terms = theta.size - 1
    for j in range(terms):
        draw_along(data[NUMBERS * theta.size + terms * j :], theta, data, rng)

    # Metropolis steps for log tau, whose Jacobian is the step itself.
    current = log_posterior(theta, data)
    for sd in TAU_STEPS:
        tau, step = theta[terms], rng.normal(0, sd)
        theta[terms] = tau * np.exp(step)
        proposed = log_posterior(theta, data)
        if np.log(rng.random()) < proposed - current + step:
            current = proposed
        else:
            theta[terms] = tau
