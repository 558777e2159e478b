"""What the models of counts and proportions share."""

from dataclasses import replace

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Role, Table
from bayes_epi.models.columns.outcomes import NO, YES, event_options, words_of

COUNT = Role("count", aliases=("counts", "cases", "events", "deaths", "accidents", "y"))
EXPOSURE = Role(
    "exposure",
    required=False,
    pattern=r"(total)?(person|patient|bed|catheter)(years|months|weeks|days|time)"
    r"(atrisk|offollowup|ofobservation)?|personyear|p(yrs|years)"
    r"|(n|no|number|pop|population|people|persons|time|years|days)atrisk"
    r"|(total|midyear|estimated)?pop(ulation)?(size|estimate)?",
    # py may be pack-years, and at_risk a yes or a no.
    doubtful=r"(total)?(person|patient|bed|catheter)(year|month|week|day|time).*|.*atrisk"
    r"|p(y|ys|yr|year|time)",
    meaning="the person-time or population at risk",
)
FREQUENCY = Role(
    "frequency of the row",  # a name that no covariate's can clash with
    required=False,
    doubtful="freq|frequency",
    meaning="the number of records that each row stands for",
    tally=True,
    option="frequency",
)
PEOPLE = r"freq(uency)?|counts?|n|n(o|um|umber)?(of)?(people|persons|patients|subjects)|number"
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
    """An outcome as 0 and 1. Reading the table has already applied --event."""
    words = words_of(table[role])
    lower = words.str.lower()
    remedy = "Write 1 or 0, yes or no, case or control, or positive or negative."
    if lower.nunique() == 2:
        remedy = f"Say which value is the event: {event_options(sorted(words.unique()))}."
    complaint = f"is not an outcome. {remedy} {hint}"
    table.require(role, lower.isin(YES + NO).to_numpy(), complaint.strip())
    return lower.isin(YES).to_numpy(float)


def exposures(table: Table, role: str = "exposure") -> np.ndarray:
    if role not in table:
        return np.ones(len(table))
    table.require(
        role,
        table[role] > 0,
        "is not above 0. Correct it or, if the column is not person-time or a population, add "
        "--column exposure=none.",
    )
    return table[role]
