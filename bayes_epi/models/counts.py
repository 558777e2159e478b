"""What the models of counts and proportions share."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayes_epi.errors import InputError
from bayes_epi.io.cells import MAX_ROWS
from bayes_epi.table import Role, Table
from bayes_epi.target import helper

COUNT = Role("count", aliases=("counts", "cases", "events", "deaths", "accidents", "y"))
EXPOSURE = Role(
    "exposure",
    required=False,
    pattern=r"(total)?(person|patient|bed|catheter)(years?|months?|weeks?|days?|time).*|.*atrisk"
    r"|(total|midyear|estimated)?pop(ulation)?(size|estimate)?|p(y|ys|yrs?|years?|time)",
    meaning="the person-time or population at risk",
)
FREQUENCY = Role(
    "frequency of the row",  # a name that no covariate's can clash with
    required=False,
    pattern="freq|frequency",
    meaning="the number of records that each row stands for",
    only_if_named=True,
    option="frequency",
)
PEOPLE = r"freq(uency)?|counts?|n|n(o|um|umber)?(of)?(people|persons|patients|subjects)|number"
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


def one_row_a_record(table: Table) -> Table:
    """A table of frequencies, as the list of records that it stands for."""
    if FREQUENCY.name not in table:
        return table
    times, header = whole_counts(table, FREQUENCY.name), table.headers[FREQUENCY.name]
    if not 0 < times.sum() <= MAX_ROWS:
        raise InputError(
            f"{table.source}, column {header!r} adds up to {times.sum():,.0f}; it must be from 1 "
            f"to {MAX_ROWS:,}. For more, give events out of a total, as trials or exposure."
        )
    rows = np.repeat(np.arange(len(table)), times.astype(int))
    return replace(
        table,
        columns={r: column[rows] for r, column in table.columns.items() if r != FREQUENCY.name},
        rows=table.rows[rows],
        notes=(*table.notes, f"Each row was taken as often as {header!r} says."),
    )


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
    if freedom < 1 or counts.max() <= 1:  # events that happen at most once cannot cluster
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
