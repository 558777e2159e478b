"""What the models of counts and proportions share."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.table import Role, Table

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


def with_frequencies(table: Table) -> Table:
    """With the frequency column, if it has one, taken out as its weights."""
    if FREQUENCY.name not in table:
        return table
    times, header = whole_counts(table, FREQUENCY.name), table.headers[FREQUENCY.name]
    if not 0 < times.sum() <= LARGEST_COUNT:
        raise InputError(
            f"{table.source}, column {header!r} adds up to {times.sum():,.0f}; it must be from 1 "
            f"to {LARGEST_COUNT:,.0f}."
        )
    kept = times > 0
    return replace(
        table,
        columns={r: column[kept] for r, column in table.columns.items() if r != FREQUENCY.name},
        rows=table.rows[kept],
        frequencies=times[kept],
        notes=(*table.notes, f"Each row counts as often as {header!r} says."),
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
