"""The likelihood of a family whose rows are independent, as a function of their eta."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba import vectorize

from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.posterior.target import no_update, row_term


class RowByRow:
    def __init__(self, family: Family, rows: Rows) -> None:
        self.family, self.rows, self.source = family, rows, np.arange(len(rows.y))
        self.row_terms = row_terms_of(family)
        self.redraw_sizes: Callable = no_update
        self.redraw_data = np.empty(0)

    def graph(self, eta: Any, extra: Any, at_the_mode: tuple[np.ndarray, float]) -> Any:
        from bayes_epi.models.regression_model.graphs import log_likelihoods  # loads PyMC

        return log_likelihoods(self.family, self.rows, eta, extra, at_the_mode)

    def log_likelihoods(self, eta: np.ndarray, extra: np.ndarray) -> np.ndarray:
        rows = self.rows
        return self._each_row(rows.y, rows.size, eta, extra[:, None]) @ rows.weight

    @cached_property
    def _each_row(self) -> Any:
        return vectorize(self.family.log_likelihood)


@cache
def row_terms_of(family: Family) -> Callable:
    log_likelihood, slopes = family.log_likelihood, family.slopes

    def terms(y: float, size: float, eta: float, extra: float) -> tuple[float, float, float]:
        slope, curvature = slopes(y, size, eta, extra)
        return log_likelihood(y, size, eta, extra), slope, curvature

    # Numba files its cache under this name, and would not notice an edit in another file.
    sources = inspect.getsource(log_likelihood) + inspect.getsource(slopes)
    terms.__qualname__ = f"{type(family).__name__}_{zlib.crc32(sources.encode())}"
    return row_term(terms)
