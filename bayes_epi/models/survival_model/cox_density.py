"""Cox's partial likelihood by hand: one sweep from the last time back to the first.

It has a regression's layout of `data`. A row comes where it joins the sweep's risk set and, with
its weight negated, where it leaves. Its `size` says what ends with it.
"""

import numpy as np

from bayes_epi.models.regression_model.density import (
    COVARIATES,
    SIZE,
    WEIGHT,
    Y,
    eta_of,
    first_row,
    log_prior_of_coefficients,
)
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.survival_model.risk_sets import RiskSets
from bayes_epi.posterior.target import density, helper

NOTHING, A_SET, A_STRATUM = range(3)
HEADROOM = 30.0  # an eta this far above the sums' unit becomes their unit
SAFE = 1e100  # a product within this factor of 1 can take another term


@helper
def partial_likelihood(theta: np.ndarray, rows: np.ndarray) -> float:
    terms = theta.size
    total, product = 0.0, 1.0  # a running product saves nearly all the logarithms
    survivors, tied, deaths = 0.0, 0.0, 0.0
    log_unit, is_empty = 0.0, True
    for start in range(0, rows.size, COVARIATES + terms):
        row = rows[start:]
        eta = eta_of(row, theta, terms)
        if is_empty:
            log_unit, is_empty = eta, False
        elif eta > log_unit + HEADROOM:
            shrink = np.exp(log_unit - eta)
            survivors, tied, log_unit = survivors * shrink, tied * shrink, eta
        risk = row[WEIGHT] * np.exp(eta - log_unit)
        if row[Y]:
            total += row[WEIGHT] * eta
            tied += risk
            deaths += row[WEIGHT]
        else:
            survivors += risk
        if row[SIZE] == NOTHING:
            continue

        survivors = max(survivors, 0.0)  # rounding, after a late entrant has left the sweep
        total -= deaths * log_unit
        average = tied / deaths
        for left in range(1, int(deaths) + 1):
            product *= survivors + left * average
            if not 1 / SAFE < product < SAFE:
                total, product = total - np.log(product), 1.0
        is_empty = row[SIZE] == A_STRATUM
        survivors, tied, deaths = 0.0 if is_empty else survivors + tied, 0.0, 0.0
    total -= np.log(product)
    return total if total < np.inf else -np.inf


@density
def log_likelihood(theta: np.ndarray, rows: np.ndarray) -> float:
    return partial_likelihood(theta, rows)


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    rows = data[first_row(theta.size) :]
    return log_prior_of_coefficients(theta, data) + partial_likelihood(theta, rows)


def sweep(sets: RiskSets, x: np.ndarray) -> tuple[Rows, np.ndarray]:
    """The rows in the sweep's order, and the row of `sets` that each comes from."""
    joining = np.flatnonzero(sets.first < sets.end)
    # A set that shares nobody with the one before it might as well begin a stratum.
    changes = np.bincount(sets.first[joining] + 1, minlength=len(sets) + 1)
    changes -= np.bincount(sets.end[joining], minlength=len(sets) + 1)
    begins = np.cumsum(changes) == 0
    leaving = joining[~begins[sets.first[joining]]]

    source = np.r_[leaving, joining]
    sign = np.r_[-np.ones(len(leaving)), np.ones(len(joining))]
    at = np.r_[sets.first[leaving], sets.end[joining]] - 1
    order = np.argsort(-at, kind="stable")
    source, sign, at = source[order], sign[order], at[order]
    ends = np.where(np.diff(at, append=-1), np.where(begins[at], A_STRATUM, A_SET), NOTHING)
    event = sets.event[source] * (sign > 0)
    rows = Rows(x[source], event.astype(float), ends.astype(float), sign * sets.weight[source])
    return rows, source
