"""Weighted least squares, to choose where the samplers start and which way they move."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

RANGE_OF_TAU = 3.0  # the directions are exact at a rough tau times this, and over this


@dataclass(frozen=True, eq=False)
class Weighting:
    values: np.ndarray
    variances: np.ndarray
    x: np.ndarray  # (study, coefficient)
    prior_mean: np.ndarray
    prior_precision: np.ndarray  # 0 where the prior is flat

    @cached_property
    def tau(self) -> float:
        """A rough value by the method of moments, kept away from 0."""
        residuals = self.values - self.x @ self._fitted(0.0)
        spare = len(self.values) - self.x.shape[1]
        typical = np.mean(1 / self.variances) ** -1
        excess = (residuals**2 @ (1 / self.variances) / spare - 1) * typical
        return float(np.sqrt(max(excess, typical / 4)))

    @cached_property
    def start(self) -> np.ndarray:
        return self._fitted(self.tau)

    @cached_property
    def directions(self) -> np.ndarray:
        """One a row. Given tau, the coefficients are nearly independent along these."""
        low, high = (self._precision(self.tau * f) for f in (1 / RANGE_OF_TAU, RANGE_OF_TAU))
        return linalg.eigh(high, low)[1].T.copy()

    def _precision(self, tau: float) -> np.ndarray:
        return self.x.T / (self.variances + tau**2) @ self.x + np.diag(self.prior_precision)

    def _fitted(self, tau: float) -> np.ndarray:
        pull = self.x.T @ (self.values / (self.variances + tau**2))
        return np.linalg.solve(self._precision(tau), pull + self.prior_precision * self.prior_mean)
