"""A regression's hand-written log density, compiled once for each family."""

import inspect
import zlib
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from bayes_epi import priors
from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.posterior.target import density, helper
from bayes_epi.priors import NUMBERS, Prior, log_prior

# theta is the coefficients, and then any extra parameter. `data` holds the number of terms and the
# extra parameter's prior. Then comes a block for each coefficient: its prior, and the offset and
# multiples of theta that give it. Last comes a block for each row, laid out as below.
TERMS, EXTRA_PRIOR, FIRST_PRIOR = 0, 1, 1 + NUMBERS
Y, SIZE, WEIGHT, OFFSET, COVARIATES = range(5)


@helper
def first_row(terms: int) -> int:
    return FIRST_PRIOR + terms * (NUMBERS + 1 + terms)


@helper
def log_prior_of_coefficients(theta: np.ndarray, data: np.ndarray) -> float:
    terms, total = int(data[TERMS]), 0.0
    for start in range(FIRST_PRIOR, first_row(terms), NUMBERS + 1 + terms):
        block = data[start:]
        coefficient = block[NUMBERS]
        for j in range(terms):
            coefficient += block[NUMBERS + 1 + j] * theta[j]
        total += log_prior(coefficient, block)
    return total


@helper
def eta_of(row: np.ndarray, theta: np.ndarray, terms: int) -> float:
    eta = row[OFFSET]
    for j in range(terms):
        eta += row[COVARIATES + j] * theta[j]
    return eta


@cache
def density_of(family: Family) -> Callable:
    log_likelihood = family.log_likelihood

    def log_density(theta: np.ndarray, data: np.ndarray) -> float:
        terms, extra = int(data[TERMS]), theta[theta.size - 1]
        total = log_prior(extra, data[EXTRA_PRIOR:]) if theta.size > terms else 0.0
        total += log_prior_of_coefficients(theta, data)
        for start in range(first_row(terms), data.size, COVARIATES + terms):
            row = data[start:]
            eta = eta_of(row, theta, terms)
            total += row[WEIGHT] * log_likelihood(row[Y], row[SIZE], eta, extra)
        return total

    # Numba files its cache under this name, and would not notice an edit in another file.
    sources = inspect.getsource(log_likelihood) + inspect.getsource(priors.log_prior)
    log_density.__qualname__ = f"{type(family).__name__}_{zlib.crc32(sources.encode())}"
    return density(log_density)


def packed(
    rows: Rows,
    on_coefficients: Sequence[Prior],
    on_extra: Prior,
    shift: np.ndarray,
    matrix: np.ndarray,
) -> np.ndarray:
    """`data`, for coordinates in which the coefficients of `rows` are shift + matrix @ theta."""
    prior_blocks = np.column_stack([[prior.numbers for prior in on_coefficients], shift, matrix])
    row_blocks = np.column_stack([rows.y, rows.size, rows.weight, rows.x @ shift, rows.x @ matrix])
    return np.r_[len(shift), on_extra.numbers, prior_blocks.ravel(), row_blocks.ravel()]
