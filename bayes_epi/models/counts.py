"""Checks that every model of counts needs."""

import numpy as np
from scipy.special import chdtrc

from bayes_epi.table import Role, Table

COUNT = Role("count", aliases=("counts", "cases", "events", "deaths", "accidents", "y"))
EXPOSURE = Role("exposure", required=False, aliases=("person_years", "person_time"))
LARGEST_COUNT = 1e11  # beyond this, rounding swamps differences in the log likelihood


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


def exposures(table: Table) -> np.ndarray:
    if "exposure" not in table:
        return np.ones(len(table))
    table.require(
        "exposure", table["exposure"] > 0, "is not above 0. Correct it, or remove the row."
    )
    return table["exposure"]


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
