"""What the models of counts and proportions share."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayes_epi.table import Role, Table
from bayes_epi.target import helper

COUNT = Role("count", aliases=("counts", "cases", "events", "deaths", "accidents", "y"))
EXPOSURE = Role("exposure", required=False, aliases=("person_years", "person_time"))
LARGEST_COUNT = 1e11  # beyond this, rounding swamps differences in the log likelihood
YES = ("1", "yes", "y", "true", "t", "positive", "pos", "+", "detected", "reactive")
NO = ("0", "no", "n", "false", "f", "negative", "neg", "-", "−", "not detected", "non-reactive")


@helper
def softplus(x: float) -> float:
    """log(1 + exp(x)), without overflow."""
    return max(x, 0.0) + np.log1p(np.exp(-abs(x)))


def whole_counts(table: Table, role: str) -> np.ndarray:
    """The counts stay floats, because pm.Data would wrap integers round at 2**31."""
    counts = table[role]
    table.require(role, counts >= 0, "is negative. A count is 0 or more; correct the cell.")
    table.require(
        role,
        counts == np.round(counts),
        "is not a whole number. Give the count itself, not a rate or an average.",
    )
    table.require(role, counts <= LARGEST_COUNT, f"is above the limit of {LARGEST_COUNT:,.0f}.")
    return counts


def yes_or_no(table: Table, role: str, hint: str = "") -> np.ndarray:
    column = table[role]
    if column.dtype == float:
        yes, no = column == 1, column == 0
    else:
        words = pd.Series(column).str.lower()
        yes, no = words.isin(YES).to_numpy(), words.isin(NO).to_numpy()
    complaint = f"is not an outcome. Write 1 or 0, yes or no, or positive or negative. {hint}"
    table.require(role, yes | no, complaint.strip())
    return yes.astype(float)


def exposures(table: Table, role: str = "exposure") -> np.ndarray:
    if role not in table:
        return np.ones(len(table))
    table.require(role, table[role] > 0, "is not above 0. Correct it, or remove the row.")
    return table[role]


def overdispersion(
    counts: np.ndarray, means: np.ndarray, variances: np.ndarray, parameters: int
) -> list[str]:
    """A caveat if Pearson's statistic is plainly too large for the model's own variances."""
    freedom = len(counts) - parameters
    if freedom < 1:
        return []
    pearson = float(np.sum((counts - means) ** 2 / variances))
    ratio = pearson / freedom
    # Small expected counts make the statistic noisier than chi-squared, by this factor.
    noise = 1 + np.mean(1 / variances) / 2
    if ratio < 1.2 or chdtrc(freedom / noise, pearson / noise) > 0.01:
        return []
    return [
        f"The counts are overdispersed: they vary {ratio:,.1f} times as much as the model allows, "
        f"so the intervals are too narrow, by a factor of about {np.sqrt(ratio):,.1f}."
    ]


def poisson_draws(means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """NumPy refuses a mean near 2**63, which a far-off prediction can reach."""
    return np.where(means < 1e15, rng.poisson(np.minimum(means, 1e15)), means)
