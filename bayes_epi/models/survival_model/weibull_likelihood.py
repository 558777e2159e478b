"""The Weibull likelihood, twice. The cumulative hazard is exp(eta) × (time / unit) ** shape.

A row's `size` is log(time / unit). Late entry is a further row, of negative weight, which takes
back the hazard before it.
"""

from typing import Any

import numpy as np

from bayes_epi.models.regression_model.families import Poisson
from bayes_epi.models.regression_model.row_by_row import RowByRow
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.survival_model.follow_up import FollowUp
from bayes_epi.posterior.target import helper
from bayes_epi.priors import Gamma


class WeibullFamily(Poisson):
    method = "Weibull proportional hazards regression"
    written = "Weibull, with cumulative hazard exp(eta) × (t / t0)^shape"
    extra, extra_prior = "shape", Gamma(1, 0.1)
    cost_per_row = 12.0
    effect, level, mean_word = "hazard ratio", "hazard", "hazard"

    @staticmethod
    @helper
    def log_likelihood(y: float, size: float, eta: float, extra: float) -> float:
        log_cumulative = eta + extra * size
        return y * (np.log(extra) + log_cumulative) - np.exp(log_cumulative)

    @staticmethod
    @helper
    def slopes(y: float, size: float, eta: float, extra: float) -> tuple[float, float]:
        cumulative = np.exp(eta + extra * size)
        return y - cumulative, cumulative

    def pymc(self, pm: Any, eta: Any, size: Any, extra: Any) -> Any:
        def log_time_density(event: Any, location: Any, log_time: Any, spread: Any) -> Any:
            """The logarithm of a Weibull time has the distribution of a smallest extreme value."""
            z = (log_time - location) / spread
            log_survival = -pm.math.exp(z)
            return log_survival + event * (z - pm.math.log(spread))

        return pm.CustomDist.dist(-eta / extra, size, 1 / extra, logp=log_time_density)


WEIBULL = WeibullFamily()


class WeibullLikelihood(RowByRow):
    def __init__(self, follow_up: FollowUp, x: np.ndarray, unit: float) -> None:
        exits, entries = np.flatnonzero(follow_up.stop > 0), np.flatnonzero(follow_up.start > 0)
        source = np.r_[exits, entries]
        rows = Rows(
            x=x[source],
            y=np.r_[follow_up.event[exits], np.zeros(len(entries))],
            size=np.log(np.r_[follow_up.stop[exits], follow_up.start[entries]] / unit),
            weight=np.r_[follow_up.weight[exits], -follow_up.weight[entries]],
        )
        super().__init__(WEIBULL, rows)
        self.source = source

    def graph(self, eta: Any, extra: Any, at_the_mode: tuple[np.ndarray, float]) -> Any:
        typical = at_the_mode[0][self.source], at_the_mode[1]
        return super().graph(eta[self.source], extra, typical)

    def log_likelihoods(self, eta: np.ndarray, extra: np.ndarray) -> np.ndarray:
        return super().log_likelihoods(eta[:, self.source], extra)
