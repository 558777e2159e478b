"""What Cox and Weibull regression share: their table, their words, their checks and curves."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayes_epi.answers.narrative import FitEvidence
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Reading, Role, Table
from bayes_epi.models.columns.roles import read_survival
from bayes_epi.models.formulas.designs import Surv
from bayes_epi.models.formulas.formula import Formula
from bayes_epi.models.regression_model import prose
from bayes_epi.models.regression_model.model import Regression
from bayes_epi.models.survival_model.follow_up import FollowUp, follow_up_of
from bayes_epi.models.survival_model.risk_sets import RiskSets
from bayes_epi.wording import count, listed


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
        if "measure" in options:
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
        design = {
            "entry": self.surv.start,
            "time": self.surv.stop,
            "strata": ", ".join(self.formula.strata),
        }
        return super().roles_filled() | {role: header for role, header in design.items() if header}

    def in_prose(self) -> tuple[str, str]:
        method = prose.method(self.family, self.formula, f"time to {self._answers.outcome}")
        details = [*self._details(), *(["late entry"] if self.surv.start else [])]
        if details:
            method = f"{method.rstrip(',')}, with {listed(details)},"
        records = self.counted("periods of follow-up" if self.surv.start else "individuals")
        events, time = count(self.follow_up.events), count(self.follow_up.time_at_risk)
        return method, f"{records} ({events} events; {self.surv.stop} at risk, {time} in all)"

    def _details(self) -> list[str]:
        """For the methods, each completing "with ..."."""
        return []

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        return FitEvidence([])

    def predictive(self, draws: Draws, rng: np.random.Generator, private: bool) -> None:
        """Survival curves take its place."""
