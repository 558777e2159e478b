"""The sampler works, on data with one row too few or too many."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.verdict.causes.case import Case, Explanation
from bayes_epi.verdict.causes.tilts import tilted
from bayes_epi.wording import listed

SCREENING_DRAWS = 5_000
ROWS_TESTED = 5
BLOCK = 10_000  # draws at a time
# Loops run one short, or one over, far more often than they miss a row in the middle.
AT_AN_END, IN_THE_MIDDLE = 4, 5
AS_GOOD = 6  # in chi-squared units
SLIPS = {-1: "left out", 1: "counted twice"}


def miscounted_rows(case: Case) -> Iterator[Explanation]:
    some = case.ours.thinned(SCREENING_DRAWS)
    density = case.density
    if density is None or (found := density.log_rows(some)) is None:
        return
    labels, terms = found.labels, found.likelihoods
    if len(labels) < 2 or not np.isfinite(terms).all():
        return
    # To first order, a row's term moves each probe by its covariance with that probe.
    misfits = np.array([case.first_order_misfits(some, sign * terms) for sign in SLIPS])
    _, first_of_its_kind = np.unique(terms[:, :8], axis=0, return_index=True)
    ends = [0, len(labels) - 1]
    closest = first_of_its_kind[np.argsort(misfits.min(axis=0)[first_of_its_kind])[:ROWS_TESTED]]
    rows = list(dict.fromkeys([*ends, *closest.tolist()]))

    def chosen_terms(draws: Draws) -> np.ndarray | None:
        blocks = np.array_split(np.arange(draws.size), 1 + draws.size // BLOCK)
        parts = []
        for block in blocks:
            if (some_rows := density.log_rows(draws.taken(block))) is None:
                return None  # these draws lack a parameter
            parts.append(some_rows.likelihoods[rows])
        return np.hstack(parts)

    sides = {id(draws): chosen_terms(draws) for draws in (case.ours, case.theirs)}

    def tilt(i: int, sign: int, draws: Draws) -> np.ndarray | None:
        return None if (found := sides[id(draws)]) is None else sign * found[i]

    for i, row in enumerate(rows):
        which = int(misfits[:, row].argmin())
        sign = list(SLIPS)[which]
        # Rows with nearly the same values leave nearly the same draws.
        alike = np.flatnonzero(misfits[which] < misfits[which, row] + AS_GOOD)
        others = [labels[j] for j in alike if j != row]
        also = f" {listed(others, 4)} would fit as well." if others else ""
        yield Explanation(
            id="miscounted-row",
            evidence=f"The draws match the posterior with {labels[row]} {SLIPS[sign]}."
            f"{also[:2].upper()}{also[2:]}",
            fix="Check the loop's first and last index, and that a header took no row with it.",
            parameters=case.differing,
            misfit=tilted(case, partial(tilt, i, sign)),
            penalty=AT_AN_END if row in ends else IN_THE_MIDDLE + 2 * np.log(len(labels)),
        )
