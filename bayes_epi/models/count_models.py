"""Arithmetic that the models of counts and proportions share."""

import numpy as np
from scipy.special import chdtrc

from bayes_epi.answers.residuals import Residuals, data_sets
from bayes_epi.posterior.target import helper


@helper
def softplus(x: float) -> float:
    """log(1 + exp(x)), without overflow."""
    return max(x, 0.0) + np.log1p(np.exp(-abs(x)))


def readable_per(rate: float) -> int:
    """So many units of exposure hold a number of events that is easy to read."""
    if rate >= 0.1:
        return 1
    return 1_000 if rate >= 1e-3 else 100_000


def rate_label(counted: str, per: int, exposure: str | None) -> str:
    """Short enough for an axis."""
    if exposure is None:
        return counted
    return f"{counted} per {per:,}" if per > 1 else f"{counted} per {exposure}"


def overdispersion(
    counts: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    weights: np.ndarray,
    parameters: int,
) -> list[str]:
    """A caveat if Pearson's statistic is plainly too large for the model's own variances."""
    freedom = weights.sum() - parameters
    if freedom < 1 or counts.max() <= 1:  # events that happen at most once cannot cluster
        return []
    pearson = float(weights @ ((counts - means) ** 2 / variances))
    ratio = pearson / freedom
    # Small expected counts make the statistic noisier than chi-squared, by this factor.
    noise = 1 + np.average(1 / variances, weights=weights) / 2
    if ratio < 1.2 or chdtrc(freedom / noise, pearson / noise) > 0.01:
        return []
    return [
        f"The counts are overdispersed: they vary {ratio:,.1f} times as much as the model allows, "
        f"so the intervals are too narrow, by a factor of about {np.sqrt(ratio):,.1f}."
    ]


def poisson_draws(means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """NumPy refuses a mean near 2**63, which a far-off prediction can reach."""
    return np.where(means < 1e15, rng.poisson(np.minimum(means, 1e15)), means)


def count_residuals(
    counts: np.ndarray,
    rates: np.ndarray,
    exposure: np.ndarray,
    design: np.ndarray,
    rng: np.random.Generator,
) -> Residuals:
    """For Poisson counts whose rate is linear in `design`."""
    mean = rates * exposure
    sets = np.vstack([counts, poisson_draws(np.tile(mean, (data_sets(len(mean)), 1)), rng)])
    return Residuals(sets, mean=mean, variance=mean, slope=exposure, design=design, own_scale=False)
