"""What Cox and Weibull regression share: their table, their words, their checks and curves."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayes_epi.answers.narrative import At, FitEvidence, Measure, Quantity
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Reading, Role, Table
from bayes_epi.models.columns.roles import read_survival
from bayes_epi.models.formulas.designs import Surv
from bayes_epi.models.formulas.formula import Formula
from bayes_epi.models.regression_model import prose
from bayes_epi.models.regression_model.conditional import asks_for_more_than
from bayes_epi.models.regression_model.model import Regression
from bayes_epi.models.survival_model import checks, curves
from bayes_epi.models.survival_model.follow_up import FollowUp, follow_up_of
from bayes_epi.models.survival_model.predictions import Scenarios
from bayes_epi.models.survival_model.risk_sets import RiskSets
from bayes_epi.result import SurvivalCurve
from bayes_epi.wording import count, listed

CURVE_DRAWS, PREDICTION_DRAWS = 1_000, 4_000  # at most
FEWEST_DRAWS, MOST_CELLS = 200, 20_000_000  # with many rows, draws are thinned between these
MOST_COVARIATES = 20


class Survival(Regression):
    @classmethod
    def read(
        cls,
        data: Any,
        columns: Mapping[str, str],
        options: Mapping[str, str],
        reading: Reading,
        also: Sequence[Role] = (),
    ) -> Table:
        if asks_for_more_than(cls.family_for(options), options):
            raise InputError(
                "A survival model gives hazard ratios, and a risk needs a time. Leave out "
                "--measure, and ask for survival with --predict time=T and --predict COLUMN=A,B."
            )
        return read_survival(data, Formula.parse(options["formula"]), columns, reading, also)

    @property
    def surv(self) -> Surv:
        assert self.formula.surv
        return self.formula.surv

    @cached_property
    def follow_up(self) -> FollowUp:
        return follow_up_of(self.formula, self.table)

    @cached_property
    def risk_sets(self) -> RiskSets:
        return RiskSets.of(self.follow_up)

    def roles_filled(self) -> dict[str, str]:
        design = {"entry": self.surv.start, "time": self.surv.stop}
        return super().roles_filled() | {role: header for role, header in design.items() if header}

    def in_prose(self) -> tuple[str, str]:
        outcome = f"time to {self._answers.outcome}"
        method = prose.method(self.family, self.formula, outcome, self.whole_formula)
        details = [*(["start-stop follow-up"] if self.surv.start else []), *self._details()]
        if details:
            method = f"{method.rstrip(',')}, with {listed(details)},"
        records = self.counted("periods of follow-up" if self.surv.start else self.row_noun)
        events, time = count(self.follow_up.events), count(self.follow_up.time_at_risk)
        return method, f"{records} ({events} events; total time at risk {time})"

    def _details(self) -> list[str]:
        """For the methods, each completing "with ..."."""
        return []

    @abstractmethod
    def _baseline_sets(self, times: np.ndarray) -> RiskSets:
        """Those at which the baseline hazard is taken in steps, for a curve through `times`."""

    @abstractmethod
    def _steps(
        self, sets: RiskSets, risk: np.ndarray, draw: Draws, rng: np.random.Generator
    ) -> np.ndarray:
        """In one draw, the baseline's step in each of `sets`. `risk` is each row's exp(eta)."""

    def _each_draw(self, draws: Draws) -> Iterator[tuple[Draws, np.ndarray, np.ndarray]]:
        """With its coefficients, and each row's exp(eta)."""
        x, rows = self._centred(self.design.matrix), np.arange(len(self.table))
        for place, beta in enumerate(draws.select(self.term_names).values.T):
            draw = draws.taken(np.array([place]))
            effects = self.groups.of_rows(draw, rows)[0] if self.groups else 0.0
            yield draw, beta, np.exp(x @ beta + effects)

    def _centred(self, matrix: np.ndarray) -> np.ndarray:
        """A baseline that takes up the level lets eta stay near 0."""
        return matrix - [term.centre for term in self.terms] if self.absorbs_intercept else matrix

    def _affordable(self, draws: int) -> int:
        return int(np.clip(MOST_CELLS // len(self.table), FEWEST_DRAWS, draws))

    def survival_curves(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> list[SurvivalCurve]:
        follow_up, some = self.follow_up, draws.thinned(self._affordable(CURVE_DRAWS))
        sets = self._baseline_sets(curves.grid(follow_up, private))
        fits = ((r, self._steps(sets, r, draw, rng)) for draw, _, r in self._each_draw(some))
        groups = curves.groups_of(self.design, follow_up.weight)
        return curves.survival_curves(follow_up, groups, sets, fits, self.surv.stop, private)

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        """Each is worked out on evenly spaced draws, and stands for those between."""
        others = [*self.formula.strata, *(self.groups.groupings if self.groups else ())]
        asked = Scenarios(self.design, at, self.surv.stop, others)
        self._require_in_reach(asked.times)
        changes = [asked.matrix(setting) - self.design.matrix for setting in asked.settings]
        sets, step = self._baseline_sets(asked.times), 1
        step += (draws.size - 1) // self._affordable(PREDICTION_DRAWS)
        stratum, shares = self.follow_up.stratum, self.table.weights / self.table.records
        found, reached = [], sets.time <= asked.times[:, None]
        for draw, beta, risk in self._each_draw(draws.taken(np.arange(0, draws.size, step))):
            with np.errstate(over="ignore", invalid="ignore"):
                steps = self._steps(sets, risk, draw, rng)
                totals = [np.bincount(sets.stratum, steps * r, stratum.max() + 1) for r in reached]
                hazards = np.array(totals)[:, stratum] * risk
                found.append([np.exp(-hazards * np.exp(c @ beta)) @ shares for c in changes])
        values = np.reshape(found, (len(found), -1)).repeat(step, axis=0)[: draws.size]
        return [
            Quantity(label, each, simulated=True, per=100)
            for label, each in zip(asked.labels, values.T, strict=True)
        ]

    def _require_in_reach(self, times: np.ndarray) -> None:
        """Refuse times of which the model says nothing."""

    def _typical_eta(self, draws: Draws) -> np.ndarray:
        """A group counts by its mean hazard, at which the scores are those of the whole model."""
        eta = self._centred(self.design.matrix) @ self._middle(draws)[0]
        if self.groups:
            effects = self.groups.of_rows(draws.thinned(FEWEST_DRAWS), np.arange(len(eta)))
            eta += np.log(np.exp(effects).mean(axis=0))
        return eta

    def changes_over_time(self, eta: np.ndarray) -> dict[str, tuple[float, int]]:
        if not self.formula.covariates:
            return {}
        first = int(self.has_intercept)
        factors = self.design.factors()[first:]
        columns = {
            name: [j for j, each in enumerate(factors) if any(name in u for u in each.values())]
            for name in self.formula.covariates[:MOST_COVARIATES]
        }
        x = self.rows.x[:, first:]
        return checks.changes_over_time(self.follow_up, self.risk_sets, x, eta, columns)

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        eta = self._typical_eta(draws)
        tests, events = self.changes_over_time(eta), self.follow_up.events
        misfit = "hazards are not proportional, as the ratio for {} changes with time"
        subject = f"proportional hazards ({listed(list(tests), 5)})"
        measures = [
            checks.as_measure(test, events, subject, misfit.format(name), rng)
            for name, test in tests.items()
        ]
        measures += self._baseline_measures(draws, eta, rng)
        for exposure in self.formula.covariates[:1]:
            if exposure not in tests:
                why_not = f"too few events could show the ratio for {exposure} to change with time"
                return FitEvidence(measures, why_not, cannot_pass=True)
        return FitEvidence(measures)

    def _baseline_measures(
        self, draws: Draws, eta: np.ndarray, rng: np.random.Generator
    ) -> list[Measure]:
        return []

    def predictive(self, draws: Draws, rng: np.random.Generator, private: bool) -> None:
        """Survival curves take its place."""
