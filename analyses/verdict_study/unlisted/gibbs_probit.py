"""Probit regression by way of truncated normal latent variables."""

from enum import IntEnum, auto

import numpy as np
from numba import njit

from analyses.verdict_study.unlisted.posteriors import Posterior


class Slip(IntEnum):
    NONE = 0
    LATENT_FOLDED = auto()
    HALF_NORMAL_ABOUT_ZERO = auto()
    TAIL_UNTESTED = auto()
    CUT_AT_HALF = auto()


@njit(cache=True)
def positive_normal(mean: float, rng: np.random.Generator) -> float:
    """By rejection: from the normal itself, or in its tail from an exponential."""
    while True:
        if mean > 0:
            value = mean + rng.standard_normal()
            if value > 0:
                return value
        else:
            rate = (np.sqrt(mean**2 + 4) - mean) / 2
            value = rng.standard_exponential() / rate
            if rng.standard_exponential() > (value - mean - rate) ** 2 / 2:
                return value


@njit(cache=True)
def loop(
    data: np.ndarray,
    theta: np.ndarray,
    slip: int,
    thin: int,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    x, rows = data[:, 0], len(data)
    precision = np.array([[rows + 0.25, x.sum()], [x.sum(), (x * x).sum() + 0.25]])
    covariance = np.linalg.inv(precision)
    factor = np.linalg.cholesky(covariance)
    for step in range(len(out) * thin):
        h0 = h1 = 0.0
        for i in range(rows):
            sign, mean = 2 * data[i, 1] - 1, theta[0] + theta[1] * x[i]
            if slip == Slip.LATENT_FOLDED:  # abs() stands in for truncation
                latent = sign * abs(mean + rng.standard_normal())
            elif slip == Slip.HALF_NORMAL_ABOUT_ZERO:  # the mean is never passed
                latent = sign * positive_normal(0.0, rng)
            elif slip == Slip.TAIL_UNTESTED and sign * mean <= 0:  # the envelope is the draw
                rate = (np.sqrt(mean**2 + 4) - sign * mean) / 2
                latent = sign * rng.standard_exponential() / rate
            elif slip == Slip.CUT_AT_HALF:  # the threshold of the probability, not of the latent
                latent = 0.5 + sign * positive_normal(sign * (mean - 0.5), rng)
            else:
                latent = sign * positive_normal(sign * mean, rng)
            h0, h1 = h0 + latent, h1 + latent * x[i]
        z0, z1 = rng.standard_normal(), rng.standard_normal()
        for j in range(2):
            theta[j] = covariance[j, 0] * h0 + covariance[j, 1] * h1
            theta[j] += factor[j, 0] * z0 + factor[j, 1] * z1
        out[step // thin] = theta


def run(
    posterior: Posterior, slip: int, shape: tuple[int, int], thin: int, rng: np.random.Generator
) -> np.ndarray:
    out = np.empty((*shape, len(posterior.names)))
    for start, rows in zip(posterior.natural(posterior.starts(shape[0], rng)), out, strict=True):
        loop(posterior.data, start, slip, thin, rng, rows)
    return out
