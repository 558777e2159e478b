"""Conjugate updates for the regression: both coefficients together, then the precision."""

from enum import IntEnum, auto

import numpy as np
from numba import njit

from analyses.verdict_study.unlisted.posteriors import Posterior


class Slip(IntEnum):
    NONE = 0
    ROWS_NOT_HALVED = auto()
    DEGREES_OF_FREEDOM = auto()
    COVARIANCE_DIAGONAL_ONLY = auto()
    FACTOR_TRANSPOSED = auto()
    PRIOR_MEAN_FORGOTTEN = auto()
    ONE_NORMAL_FOR_BOTH = auto()
    LEAST_SQUARES_RESIDUALS = auto()
    SUM_THEN_SQUARE = auto()
    PRIOR_SCALED_BY_TAU = auto()
    NO_CROSS_PRODUCT = auto()


@njit(cache=True)
def loop(
    data: np.ndarray,
    theta: np.ndarray,
    slip: int,
    thin: int,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    x, y, rows = data[:, 0], data[:, 1], len(data)
    sum_x, sum_y, sum_xx, sum_xy = x.sum(), y.sum(), (x * x).sum(), (x * y).sum()
    prior_mean = 0.0 if slip == Slip.PRIOR_MEAN_FORGOTTEN else 1.0
    shape = 2 + rows / 2
    if slip == Slip.ROWS_NOT_HALVED:
        shape = 2.0 + rows
    elif slip == Slip.DEGREES_OF_FREEDOM:  # right only with the coefficients integrated out
        shape -= 1
    slope = (rows * sum_xy - sum_x * sum_y) / (rows * sum_xx - sum_x**2)
    least_squares = ((y - y.mean() - slope * (x - x.mean())) ** 2).sum()
    for step in range(len(out) * thin):
        tau = theta[2]
        prior = tau if slip == Slip.PRIOR_SCALED_BY_TAU else 1.0  # the normal-gamma formula
        p00, p01, p11 = prior + tau * rows, tau * sum_x, prior + tau * sum_xx
        if slip == Slip.NO_CROSS_PRODUCT:  # right only for a centred covariate
            p01 = 0.0
        determinant = p00 * p11 - p01**2
        v00, v01, v11 = p11 / determinant, -p01 / determinant, p00 / determinant
        h0, h1 = prior * prior_mean + tau * sum_y, prior * prior_mean + tau * sum_xy
        l00 = np.sqrt(v00)
        l10 = 0.0 if slip == Slip.COVARIANCE_DIAGONAL_ONLY else v01 / l00
        l11 = np.sqrt(v11 - l10**2)
        z0 = rng.standard_normal()
        z1 = z0 if slip == Slip.ONE_NORMAL_FOR_BOTH else rng.standard_normal()
        theta[0] = v00 * h0 + v01 * h1 + l00 * z0
        theta[1] = v01 * h0 + v11 * h1 + l11 * z1
        if slip == Slip.FACTOR_TRANSPOSED:  # R's chol and SciPy's return the upper triangle
            theta[0] += l10 * z1
        else:
            theta[1] += l10 * z0
        squares = ((y - theta[0] - theta[1] * x) ** 2).sum()
        if slip == Slip.LEAST_SQUARES_RESIDUALS:  # worked out once, above the loop
            squares = least_squares
        elif slip == Slip.SUM_THEN_SQUARE:  # a misplaced bracket
            squares = (y - theta[0] - theta[1] * x).sum() ** 2
        theta[2] = rng.gamma(shape, 1 / (1 + squares / 2))
        out[step // thin] = theta


def run(
    posterior: Posterior, slip: int, shape: tuple[int, int], thin: int, rng: np.random.Generator
) -> np.ndarray:
    out = np.empty((*shape, len(posterior.names)))
    for start, rows in zip(posterior.natural(posterior.starts(shape[0], rng)), out, strict=True):
        loop(posterior.data, start, slip, thin, rng, rows)
    return out
