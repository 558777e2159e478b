"""What must be said beside a regression's estimate."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize

from bayes_epi.models.formulas.formula import Design
from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.wording import listed

TANGLED = 30  # a variance inflation factor
MANY_LEVELS = 10
FEW_A_LEVEL = 10  # people or events. The log odds ratio is inflated by about one part in this many


def separation(terms: Sequence[str]) -> str:
    return (
        f"Separation: some outcomes follow perfectly from {listed(terms)}, so the data give no "
        "limit on one side, and the effect's size comes from the prior. Merge categories, or set "
        "a prior that you can defend."
    )


def many_levels(design: Design, people: float) -> list[str]:
    """A parameter for every few people biases the others, however large the study."""
    found = []
    for name, column in design.frame.items():
        levels = column.nunique() if column.dtype != float else 0
        if levels >= MANY_LEVELS and people <= FEW_A_LEVEL * levels:
            found.append(
                f"Too many levels: {name} has {levels:,}, one for every {people / levels:.2g} "
                "people, which pushes the other ratios away from 1. If they are matched sets, "
                f"write strata({name}) in its place; if they are clusters, (1 | {name})."
            )
    return found


def near_collinearity(x: np.ndarray, terms: Sequence[str]) -> list[str]:
    """`x` has no intercept, though the model has."""
    if x.shape[1] < 2:
        return []
    inflation = np.diag(np.linalg.inv(np.corrcoef(x.T)))
    if not (tangled := [t for t, v in zip(terms, inflation, strict=True) if v > TANGLED]):
        return []
    return [
        f"Near collinearity: {listed(tangled)} carry almost the same information (variance "
        f"inflation up to {inflation.max():,.0f}), so their separate effects are poorly known."
    ]


def dependent_columns(x: np.ndarray) -> list[int]:
    """Columns, each of about unit size, of which one is a combination of the others."""
    return singular_columns(x.T @ x)


def singular_columns(products: np.ndarray) -> list[int]:
    """The same, from the columns' products with each other."""
    values, vectors = np.linalg.eigh(products)
    return (
        np.flatnonzero(abs(vectors[:, 0]) > 1e-3).tolist() if values[0] < 1e-12 * values[-1] else []
    )


def separating_columns(family: Family, rows: Rows) -> list[int]:
    """Columns along which the likelihood rises for ever (Albert and Anderson 1984)."""
    lowest, highest = rows.y == 0, (rows.y == rows.size) & (family.size_role == "trials")
    if not family.size_role or not (lowest | highest).any():
        return []
    # Such a direction leaves every other row's prediction as it is.
    inner = rows.x[~(lowest | highest)]
    free = (
        linalg.null_space(inner.T @ inner, rcond=1e-12) if len(inner) else np.eye(rows.x.shape[1])
    )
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
