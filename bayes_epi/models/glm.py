"""The numerics of a regression: its density, its mode, and what can go wrong with its design."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, optimize, stats
from scipy.special import expit

from bayes_epi.models.count_models import softplus
from bayes_epi.target import density

FAMILIES = ("normal", "binomial", "poisson", "negative-binomial")
NORMAL, BINOMIAL, POISSON, NEGATIVE_BINOMIAL = range(4)

# theta is the coefficients, then sigma or the dispersion if the family has one. `data` holds these
# five numbers, then from PRIORS on a (mean, precision, weights...) row for each coefficient's
# normal prior, and then a (y, size, offset, covariates...) row for each observation.
FAMILY, TERMS, OBSERVATIONS, EXTRA_SHAPE, EXTRA_RATE, PRIORS = range(6)


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    family, terms = int(data[FAMILY]), int(data[TERMS])
    extra, total = theta[theta.size - 1], 0.0
    for k in range(terms):
        row = data[PRIORS + k * (terms + 2) :]
        gap, precision = -row[0], row[1]
        for j in range(terms):
            gap += row[2 + j] * theta[j]
        total -= precision * gap**2 / 2

    for start in range(PRIORS + terms * (terms + 2), data.size, terms + 3):
        row = data[start:]
        y, size, eta = row[0], row[1], row[2]
        for j in range(terms):
            eta += row[3 + j] * theta[j]
        if family == NORMAL:
            total -= ((y - eta) / extra) ** 2 / 2
        elif family == BINOMIAL:
            total += y * eta - size * softplus(eta)
        elif family == POISSON:
            total += y * eta - size * np.exp(eta)
        else:
            shape, excess = 1 / extra, extra * size * np.exp(eta)
            total += math.lgamma(y + shape) + y * eta - (y + shape) * np.log1p(excess)
            total += y * np.log(extra)

    if family == NORMAL:
        total -= data[OBSERVATIONS] * np.log(extra)
    elif family == NEGATIVE_BINOMIAL:
        total -= data[OBSERVATIONS] * math.lgamma(1 / extra)
    if theta.size > terms:
        total += (data[EXTRA_SHAPE] - 1) * np.log(extra) - data[EXTRA_RATE] * extra
    return total


@dataclass(frozen=True, eq=False)
class Rows:
    """`size` is the trials of a binomial row, or the exposure of a count."""

    x: np.ndarray
    y: np.ndarray
    size: np.ndarray

    def pooled(self) -> "Rows":
        """Binomial or Poisson rows with the same covariates act as one."""
        frame = pd.DataFrame(self.x)
        group = frame.groupby(list(frame), sort=False).ngroup().to_numpy()
        first = np.unique(group, return_index=True)[1]
        return Rows(self.x[first], np.bincount(group, self.y), np.bincount(group, self.size))

    def rotated(self) -> "Rows":
        """A few rows with the same sum of squared residuals, whatever the coefficients."""
        triangle = np.linalg.qr(np.column_stack([self.x, self.y]), mode="r")
        return Rows(triangle[:, :-1], triangle[:, -1], np.ones(len(triangle)))


def moments(
    family: int, eta: np.ndarray, size: np.ndarray | float, extra: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The response's mean and variance."""
    if family == NORMAL:
        return eta, np.broadcast_to(np.square(extra), np.shape(eta))
    if family == BINOMIAL:
        return size * expit(eta), size * expit(eta) * expit(-eta)
    mean = size * np.exp(np.minimum(eta, 600))
    return mean, mean * (1 + (family == NEGATIVE_BINOMIAL) * extra * mean)


def log_likelihoods(
    family: int, rows: Rows, eta: np.ndarray, extra: np.ndarray | float
) -> np.ndarray:
    mean, variance = moments(family, eta, rows.size, extra)
    if family == NORMAL:
        return stats.norm.logpdf(rows.y, mean, extra)
    if family == BINOMIAL:
        return stats.binom.logpmf(rows.y, rows.size, expit(eta))
    if family == POISSON:
        return stats.poisson.logpmf(rows.y, mean)
    return stats.nbinom.logpmf(rows.y, 1 / extra, mean / variance)


def mode(
    family: int, rows: Rows, prior_mean: np.ndarray, prior_precision: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Roughly: the coefficients, their covariance's Cholesky factor, and sigma or dispersion."""
    beta, extra = start.copy(), float(rows.y.std()) if family == NORMAL else 0.1
    for _ in range(200):  # Fisher scoring
        mean, variance = moments(family, rows.x @ beta, rows.size, extra)
        slope = {NORMAL: 1.0, BINOMIAL: variance}.get(family, mean)  # of the mean in eta
        ratio = slope / np.maximum(variance, 1e-300)
        information = (rows.x.T * (ratio * slope)) @ rows.x + np.diag(prior_precision)
        score = rows.x.T @ (ratio * (rows.y - mean)) - prior_precision * (beta - prior_mean)
        step = linalg.cho_solve(linalg.cho_factor(information), score)
        beta += step / (1 if family == NORMAL else max(1.0, np.abs(rows.x @ step).max() / 2))
        squares = (rows.y - moments(family, rows.x @ beta, rows.size, extra)[0]) ** 2
        previous = extra
        if family == NORMAL:
            extra = float(np.sqrt(squares.sum() / (len(squares) - len(beta))))
        elif family == NEGATIVE_BINOMIAL:
            weights = 1 / (1 + extra * mean) ** 2
            surplus = weights @ (squares - mean) / (weights @ mean**2)
            extra = (extra + float(max(surplus, (weights @ mean**2) ** -0.5))) / 2
        if step @ score < 1e-6 and abs(extra - previous) < 1e-3 * extra:
            break
    return beta, np.linalg.cholesky(np.linalg.inv(information)), extra


def dependent_columns(x: np.ndarray) -> list[int]:
    """Columns, each of about unit size, of which one is a combination of the others."""
    values, vectors = np.linalg.eigh(x.T @ x)
    return (
        np.flatnonzero(abs(vectors[:, 0]) > 1e-3).tolist() if values[0] < 1e-12 * values[-1] else []
    )


def separating_columns(family: int, rows: Rows, beta: np.ndarray) -> list[int]:
    """Columns along which the likelihood rises for ever (Albert and Anderson 1984)."""
    fitted = moments(family, rows.x @ beta, rows.size, 0.0)[0]
    lowest, highest = rows.y == 0, (rows.y == rows.size) & (family == BINOMIAL)
    if family == NORMAL or not ((lowest | highest) & (abs(fitted - rows.y) < 0.2)).any():
        return []
    # Such a direction leaves every other row's prediction as it is.
    inner = rows.x[~(lowest | highest)]
    free = linalg.null_space(inner.T @ inner, rcond=1e-12) if len(inner) else np.eye(len(beta))
    if not free.size:
        return []
    gains = np.vstack([-rows.x[lowest], rows.x[highest]]) @ free
    # Start with a few rows, and add those that the answer turns out to violate.
    used = np.arange(0, len(gains), 1 + len(gains) // 500)
    while True:
        found = optimize.linprog(
            -gains.mean(axis=0), -gains[used], np.zeros(len(used)), bounds=(-1, 1)
        )
        if not found.success or -found.fun * len(gains) < 1e-4:
            return []
        violated = np.setdiff1d(np.flatnonzero(gains @ found.x < -1e-6), used)
        if not violated.size:
            direction = abs(free @ found.x)
            return np.flatnonzero(direction > 0.05 * direction.max()).tolist()
        used = np.r_[used, violated[:: 1 + violated.size // 500]]
