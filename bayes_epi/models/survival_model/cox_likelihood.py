"""Cox's partial likelihood as a function of eta, for a model with frailties.

Each of its factors 1 / A is the integral of exp(-step × A) over a step in the baseline hazard.
Given those steps, each row is a Poisson count whose exposure is the sum of those that it met.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from bayes_epi.models.regression_model.density import OFFSET
from bayes_epi.models.regression_model.families import FAMILIES
from bayes_epi.models.regression_model.row_by_row import row_terms_of
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.survival_model import cox_density
from bayes_epi.models.survival_model.risk_sets import RiskSets
from bayes_epi.posterior.target import UPDATE

FIRST, END, EVENT, WEIGHT, WIDTH = range(5)  # a row's block in `redraw_data`. Then come the deaths


class PartialLikelihood:
    def __init__(self, sets: RiskSets, x: np.ndarray) -> None:
        self.sets, self.source = sets, np.arange(len(x))
        sizes = sets.exposures(1 / sets.at_each_event(np.ones(len(x))))
        self.rows = Rows(x, sets.event.astype(float), sizes, sets.weight)
        self.row_terms = row_terms_of(FAMILIES["poisson"])
        self.redraw_sizes: Callable = _redraw_sizes
        blocks = np.column_stack([sets.first, sets.end, sets.event, sets.weight])
        self.redraw_data = np.r_[blocks.ravel(), sets.deaths].astype(float)

    def graph(self, eta: Any, extra: Any, at_the_mode: tuple[np.ndarray, float]) -> Any:
        from bayes_epi.models.survival_model.cox_graph import log_partial_likelihood  # loads PyMC

        return log_partial_likelihood(self.sets, eta)

    def log_likelihoods(self, eta: np.ndarray, extra: np.ndarray) -> np.ndarray:
        rows, source = cox_density.sweep(self.sets, self.rows.x)
        blocks = np.column_stack([rows.y, rows.size, rows.weight, np.zeros(len(source))])
        found, no_terms = np.empty(len(eta)), np.empty(0)
        for draw, values in enumerate(eta):
            blocks[:, OFFSET] = values[source]
            found[draw] = cox_density.log_likelihood(no_terms, blocks.ravel())
        return found


@njit(UPDATE.signature, cache=True, error_model="numpy")  # unlike an @update, it may allocate
def _redraw_sizes(state: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    rows = state.size // 2
    blocks, deaths = data[: WIDTH * rows].reshape((rows, WIDTH)), data[WIDTH * rows :]
    # Set j has place j + 1 in each of these.
    changes, tied, whole, own = np.zeros((4, deaths.size + 1))
    for i in range(rows):
        risk = blocks[i, WEIGHT] * np.exp(state[i])
        changes[int(blocks[i, END] - blocks[i, EVENT])] += risk
        changes[int(blocks[i, FIRST])] -= risk
        tied[int(blocks[i, END])] += blocks[i, EVENT] * risk

    survivors = 0.0
    for j in range(deaths.size, 0, -1):
        survivors = max(survivors + changes[j], 0.0)
        for left in range(1, int(deaths[j - 1]) + 1):
            share = left / deaths[j - 1]
            step = rng.standard_exponential() / (survivors + share * tied[j])
            whole[j] += step
            own[j] += share * step

    so_far = np.cumsum(whole)
    for i in range(rows):
        first, end, event = int(blocks[i, FIRST]), int(blocks[i, END]), int(blocks[i, EVENT])
        state[rows + i] = so_far[end - event] - so_far[first] + event * own[end]
