"""Weibull regression, with proportional hazards."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import optimize

from bayes_epi.answers.narrative import Measure, Quantity
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.models.phrases import interval
from bayes_epi.models.regression_model import cautions
from bayes_epi.models.regression_model.conditional import require_intercept
from bayes_epi.models.regression_model.families import FAMILIES, Family
from bayes_epi.models.regression_model.likelihood import Likelihood
from bayes_epi.models.regression_model.mode import Mode, find_mode
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.survival_model import checks
from bayes_epi.models.survival_model.model import Survival
from bayes_epi.models.survival_model.risk_sets import RiskSets
from bayes_epi.models.survival_model.weibull_likelihood import WEIBULL, WeibullLikelihood
from bayes_epi.result import Answer

if TYPE_CHECKING:
    import pymc as pm

SHAPES = (0.02, 200.0)  # between which the mode is sought
LARGEST_POWER = 300.0  # of e, for the hazard at the last time


class Weibull(Survival):
    @classmethod
    def family_for(cls, options: Mapping[str, str]) -> Family:
        return WEIBULL

    @cached_property
    def likelihood(self) -> Likelihood:
        return WeibullLikelihood(self.follow_up, self.rows.x, self.unit)

    def _response(self) -> tuple[np.ndarray, np.ndarray]:
        require_intercept(self.formula)
        follow_up = self.follow_up
        self.table.require(
            self.surv.stop,
            (follow_up.stop > 0) | (follow_up.event == 0),
            "is the time of an event, which a Weibull model cannot put at 0. Give a small time, "
            "such as half a day, or use --family cox.",
        )
        if np.ptp(follow_up.stop[follow_up.event == 1]) == 0:
            raise InputError(
                f"{self.table.source}, column {self.surv.stop!r}: every event has the same time, "
                "so the data give the hazard no shape. Use --family cox or binomial."
            )
        return follow_up.event, np.ones(len(self.table))

    def _shortened(self) -> Rows:
        return self.likelihood.rows

    def _exposures(self, shape: float, unit: float) -> np.ndarray:
        """Each row's cumulative hazard, where eta is 0."""
        start, stop = self.follow_up.start.clip(0), self.follow_up.stop
        return (stop / unit) ** shape - (start / unit) ** shape

    @cached_property
    def _typical_log_time(self) -> float:
        events = self.follow_up.event == 1
        logs = np.log(self.follow_up.stop[events])
        return float(np.average(logs, weights=self.follow_up.weight[events]))

    def _best_shape(self, log_density: Callable[[float], float]) -> float:
        reach = np.log(self.follow_up.stop.max()) - self._typical_log_time
        bounds = np.log([SHAPES[0], min(SHAPES[1], LARGEST_POWER / reach)])
        found = optimize.minimize_scalar(
            lambda log_shape: -log_density(np.exp(log_shape)) - log_shape,
            bounds=bounds,
            options={"xatol": 1e-3},
        )
        return float(np.exp(found.x))

    @cached_property
    def _crude_shape(self) -> float:
        """With no covariates."""
        follow_up, typical = self.follow_up, np.exp(self._typical_log_time)

        def profile(shape: float) -> float:
            exposure = follow_up.weight @ self._exposures(shape, typical)
            return float(follow_up.events * np.log(shape / exposure))

        return self._best_shape(profile)

    @cached_property
    def unit(self) -> float:
        """The time whose cumulative hazard is least correlated with the shape, rounded."""
        best = np.exp(self._typical_log_time + 1 / self._crude_shape)
        return float(f"{min(best, np.e * self.follow_up.stop.max()):.3g}")

    def _level_at(self, shape: float) -> float:
        exposure = self.follow_up.weight @ self._exposures(shape, self.unit)
        return float(np.log(self.follow_up.events / exposure))

    @cached_property
    def _level(self) -> float:
        return self._level_at(self._crude_shape)

    def _as_counts(self, shape: float) -> Rows:
        """Given the shape, the likelihood is Poisson's."""
        return replace(self.rows, size=self._exposures(shape, self.unit))

    @cached_property
    def _mode(self) -> Mode:
        priors, rows = self._standardised_priors, self.fewer_rows
        each_row: Callable = self.family.log_likelihood  # uncompiled, it takes arrays

        def given(shape: float) -> Mode:
            counts = self._as_counts(shape)
            mode = find_mode(FAMILIES["poisson"], counts, priors, self._level_at(shape))
            return replace(mode, extra=shape)

        def profile(shape: float) -> float:
            beta = given(shape).coefficients
            total = rows.weight @ each_row(rows.y, rows.size, rows.x @ beta, shape)
            total += sum(prior.log_density(b) for prior, b in zip(priors, beta, strict=True))
            return float(total + self.priors[self.extra].log_density(shape))

        return given(self._best_shape(profile))

    def _separating(self, columns: list[int]) -> list[int]:
        rows, seen = self.rows, self.follow_up.stop > 0
        counts = Rows(rows.x[seen][:, columns], rows.y[seen], rows.size[seen], rows.weight[seen])
        return cautions.separating_columns(self.family, counts)

    def pymc_model(self) -> "pm.Model":
        return self._graphs().plain(self.fewer_rows)

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> None:
        return None

    def _baseline_sets(self, times: np.ndarray) -> RiskSets:
        return RiskSets.of(self.follow_up, times)

    def _steps(
        self, sets: RiskSets, risk: np.ndarray, draw: Draws, rng: np.random.Generator
    ) -> np.ndarray:
        return np.diff((sets.time.clip(0) / self.unit) ** draw.flat(self.extra), prepend=0)

    def _baseline_measures(
        self, draws: Draws, eta: np.ndarray, rng: np.random.Generator
    ) -> list[Measure]:
        shape = self._middle(draws)[1]
        test = checks.departure_from_weibull(self.follow_up, self.rows.x, eta, shape, self.unit)
        misfit = "the hazard does not follow a Weibull curve, which --family cox would not need"
        if not test[1]:
            return []
        return [checks.as_measure(test, self.follow_up.events, "the Weibull shape", misfit, rng)]

    @property
    def _median(self) -> str:
        return f"median {self.surv.stop} to {self._answers.outcome}" + (
            " in an average group" if self.groups else ""
        )

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        if self.formula.covariates:
            return super().quantities(draws, rng)
        level, shape = draws.select(self.variables).values
        median = self.unit * (np.log(2) / np.exp(level)) ** (1 / shape)
        return [Quantity(self._median, median), Quantity(self.extra, shape)]

    def headline(self, answers: Mapping[str, Answer]) -> str:
        if self.formula.covariates:
            return super().headline(answers)
        return f"The {self._median} is {interval(answers[self._median])}."

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        lines, meanings = super().written_out()
        own = {
            "t0": f"{self.surv.stop} = {self.unit:g}, where eta is the log cumulative hazard",
            "shape": "above 1 the hazard rises with time, and below 1 it falls",
        }
        return lines, own | meanings
