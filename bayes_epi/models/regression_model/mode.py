"""Roughly where a regression's posterior lies, by Fisher scoring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.priors import Prior

MOST_STEPS = 200
SETTLED = 1e-6  # twice the gain in log density that a further step promises
LONGEST_STEP = 2.0  # in any row's eta, where the link is not the identity


@dataclass(frozen=True, eq=False)
class Mode:
    coefficients: np.ndarray
    factor: np.ndarray  # the Cholesky factor of their covariance
    extra: float


def find_mode(family: Family, rows: Rows, priors: Sequence[Prior], level: float) -> Mode:
    """`level` is the whole sample's eta."""
    beta = np.linalg.lstsq(rows.x, np.full(len(rows.y), level))[0]
    extra = 0.1 if family.size_role else float(rows.y.std() or 1)
    for _ in range(MOST_STEPS):
        eta = rows.x @ beta
        mean, slope = family.mean(eta), rows.size * mean_slope(family, eta)
        pull = rows.weight * slope / np.maximum(family.variance(mean, rows.size, extra), 1e-300)
        information = (rows.x.T * (pull * slope)) @ rows.x
        score = rows.x.T @ (pull * (rows.y - rows.size * mean))
        score, information = _with_priors(score, information, priors, beta)
        step = linalg.cho_solve(linalg.cho_factor(information), score)
        if family.size_role:
            step /= max(1.0, np.abs(rows.x @ step).max() / LONGEST_STEP)
        beta += step
        previous, extra = extra, family.rough_extra(rows, family.mean(rows.x @ beta), extra)
        if step @ score < SETTLED and abs(extra - previous) < 1e-3 * extra:
            break
    return Mode(beta, np.linalg.cholesky(np.linalg.inv(information)), extra)


def newton_mode(
    slopes: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    x: np.ndarray,
    priors: Sequence[Prior],
) -> Mode:
    """For a likelihood whose `slopes` are its score and information at given coefficients."""
    beta = np.zeros(len(priors))
    for _ in range(MOST_STEPS):
        score, information = _with_priors(*slopes(beta), priors, beta)
        step = np.linalg.solve(information, score)
        beta += step / max(1.0, np.abs(x @ step).max() / LONGEST_STEP)
        if step @ score < SETTLED:
            break
    return Mode(beta, np.linalg.cholesky(np.linalg.inv(information)), extra=1.0)


def _with_priors(
    score: np.ndarray, information: np.ndarray, priors: Sequence[Prior], beta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    centres = np.array([prior.numbers[1] for prior in priors])
    precision = np.array([normal_precision(*each) for each in zip(priors, beta, strict=True)])
    return score - precision * (beta - centres), information + np.diag(precision)


def mean_slope(family: Family, eta: np.ndarray) -> np.ndarray:
    step = 1e-5 * (1 + np.abs(eta))
    return (family.mean(eta + step) - family.mean(eta - step)) / (2 * step)


def normal_precision(prior: Prior, value: float) -> float:
    """That of the normal prior with the same centre, which pulls as hard at this value."""
    _, centre, scale, _ = prior.numbers
    gap = max(abs(value - centre), 0.01 * scale)
    nearer, further = prior.log_density(centre + gap * np.array([0.999, 1.001]))
    return float(nearer - further) / (0.002 * gap**2)
