"""Ask about a pooled result that was copied with the studies, and would count them all twice."""

import re

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.io.tables.totals import REMEDY

POOLED = (
    r"(pooled|overall|combined|summary|(sub-?)?total)( (estimate|effect|result|[a-z]{2,3}))?"
    r"|(random|fixed|common)[- ]effects?( model)?|[rfec]e model( for .*)?|(d\+l|i-v|m-h) \w+"
)
FEWEST_POOLED = 3  # other rows, for a match with their pool to be more than chance
SAME_ESTIMATE, SAME_SE = 0.1, 0.05  # as shares of the last row's se
# Estimators of tau² differ, so a pool is sought at these multiples of DerSimonian and Laird's.
MULTIPLES = (0, *np.geomspace(0.5, 2, 9))


def refuse_labelled(table: Table) -> None:
    if "study" in table:
        pattern = rf"(?i)({POOLED})\s*([(:,].*)?"
        is_study = [not re.fullmatch(pattern, str(label).strip()) for label in table["study"]]
        table.require("study", np.array(is_study), f"may mark a summary of other rows. {REMEDY}")


def refuse_unlabelled(table: Table, values: np.ndarray, se: np.ndarray) -> None:
    """The last row, if both its estimate and its se are what pooling the others gives."""
    others, variances = values[:-1], se[:-1] ** 2
    if others.size < FEWEST_POOLED:
        return
    w = 1 / variances
    q = w @ (others - np.average(others, weights=w)) ** 2
    between = max(0.0, (q - others.size + 1) / (w.sum() - w @ w / w.sum()))
    for multiple in MULTIPLES:
        w = 1 / (variances + multiple * between)
        same_estimate = abs(np.average(others, weights=w) - values[-1]) < SAME_ESTIMATE * se[-1]
        if same_estimate and abs(w.sum() ** -0.5 - se[-1]) < SAME_SE * se[-1]:
            raise InputError(
                f"{table.source}, row {table.rows[-1]}, column {table.headers['estimate']!r}: "
                f"this is what pooling all the other rows gives. {REMEDY}"
            )
