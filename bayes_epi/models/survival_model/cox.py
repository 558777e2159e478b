"""Cox regression: the partial likelihood, with Efron's rule for ties, times the priors."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.models.regression_model.conditional import Comparisons, Conditional
from bayes_epi.models.regression_model.families import Family, Poisson
from bayes_epi.models.regression_model.likelihood import Likelihood
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.survival_model import cox_density
from bayes_epi.models.survival_model.cox_likelihood import PartialLikelihood
from bayes_epi.models.survival_model.model import Survival
from bayes_epi.models.survival_model.risk_sets import RiskSets
from bayes_epi.models.survival_model.scores import Scores
from bayes_epi.wording import listed

if TYPE_CHECKING:
    import pymc as pm

MOST_EVENTS = 2_000_000  # Efron's rule has a term for each, whatever the frequencies


class CoxFamily(Poisson):
    method = "Cox proportional hazards regression"
    written = "hazard h0(t) × exp(eta), by the partial likelihood with Efron's rule for ties"
    effect, level, mean_word = "hazard ratio", "hazard", "hazard"


class Cox(Survival, Conditional):
    set_word = "risk set"

    @classmethod
    def family_for(cls, options: Mapping[str, str]) -> Family:
        return COX

    @cached_property
    def likelihood(self) -> Likelihood:
        return PartialLikelihood(self.risk_sets, self.rows.x)

    def _response(self) -> tuple[np.ndarray, np.ndarray]:
        if self.follow_up.events > MOST_EVENTS:
            raise InputError(
                f"{self.table.source} has {self.follow_up.events:,.0f} events; the limit for a "
                f"Cox model is {MOST_EVENTS:,}. Use --family weibull, or poisson with person-time."
            )
        return self.follow_up.event, np.ones(len(self.table))

    @cached_property
    def _pooled(self) -> tuple[RiskSets, np.ndarray]:
        return self.risk_sets.pooled(self.rows.x)

    def _shortened(self) -> Rows:
        return cox_density.sweep(*self._pooled)[0]

    def _log_density(self) -> Callable:
        return cox_density.log_density

    def reference_model(self) -> "pm.Model":
        from bayes_epi.models.survival_model.cox_graph import log_partial_likelihood  # loads PyMC

        sets, x = self._pooled
        return self._graphs().whitened(x, partial(log_partial_likelihood, sets))

    def _slopes(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sets, x = self._pooled
        scores, evenly = Scores(sets, x, x @ beta), np.ones(len(sets))
        return scores.score(evenly), scores.information(evenly)

    def _comparisons(self) -> Comparisons:
        sets = self.risk_sets
        cases, rivals = np.flatnonzero(sets.event), np.flatnonzero(sets.first < sets.end)
        return Comparisons(cases, sets.end[cases] - 1, rivals, sets.first[rivals], sets.end[rivals])

    def _baseline_sets(self, times: np.ndarray) -> RiskSets:
        return self.risk_sets

    def _steps(
        self, sets: RiskSets, risk: np.ndarray, draw: Draws, rng: np.random.Generator
    ) -> np.ndarray:
        """Their means are Efron's estimate, and their chance carries its uncertainty."""
        steps = rng.standard_exponential(len(sets.death_sets)) / sets.at_each_event(risk)
        return np.bincount(sets.death_sets, steps)

    def _require_in_reach(self, times: np.ndarray) -> None:
        if times.max() > self.follow_up.stop.max():
            raise InputError(
                f"Nobody was followed to {self.surv.stop} {times.max():g}, and a Cox model says "
                "nothing beyond its data. Ask for an earlier time, or use --family weibull."
            )

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        lines, meanings = super().written_out()
        each = f", one for each {listed(self.formula.strata)}" if self.formula.strata else ""
        return lines, {"h0": f"the baseline hazard{each}, which may have any shape"} | meanings

    def _details(self) -> list[str]:
        details = ["Efron's partial likelihood for ties"]
        if self.formula.strata:
            details.append(f"a baseline hazard for each {listed(self.formula.strata)}")
        return details


COX = CoxFamily()
