"""A regression's likelihood as a function of eta, to which groups' effects can be added."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.models.regression_model.rows import Rows


class Likelihood(Protocol):
    """Every `eta` here has one value for each row of the table, in the table's order."""

    # For the block sampler, it is the sum over `rows` of weight × a term in that row's eta.
    rows: Rows  # their `x` is not used
    source: np.ndarray  # for each of `rows`, the row of the table whose eta it has
    row_terms: Callable  # jitted: (y, size, eta, extra) to that term, its slope and minus its bend
    # Where that sum needs latent sizes, an update that draws them afresh. Its first argument is
    # each of `rows`' eta and then each one's size. Otherwise `no_update`.
    redraw_sizes: Callable
    redraw_data: np.ndarray

    def graph(self, eta: Any, extra: Any, at_the_mode: tuple[np.ndarray, float]) -> Any:
        """PyMC's log likelihood, to be summed. `at_the_mode` has a typical `eta` and `extra`."""

    def log_likelihoods(self, eta: np.ndarray, extra: np.ndarray) -> np.ndarray:
        """By hand, with one total for each row of `eta` and entry of `extra`."""


class GroupEffects(Protocol):
    """What clusters or areas add to the linear predictor."""

    columns: dict[str, np.ndarray]  # the table's that they need, by name
    groupings: tuple[str, ...]  # those of `columns` that hold groups' labels, as text

    def of_rows(self, draws: Draws, rows: np.ndarray) -> np.ndarray:
        """Shaped (draw, row), for these rows of the table as they are."""

    def at(self, draws: Draws, frame: Any, rng: np.random.Generator) -> np.ndarray:
        """Shaped (draw, row), for a DataFrame with all of `columns`. The label "new" stands for a
        group that is drawn afresh. An unknown label raises InputError.
        """
