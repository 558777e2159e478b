"""What a model tells its user, and what it offers to the checks of fit and prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.result import Answer, AnswerKind, Description, Effects, Predictive, SurvivalCurve

type At = Mapping[str, Sequence[Any]]  # the values of each covariate at which to predict


@dataclass(frozen=True, eq=False)
class Quantity:
    """Something worked out from each posterior draw."""

    label: str
    values: np.ndarray
    kind: AnswerKind = "estimate"
    observed: float = np.nan  # its counterpart in the data, if it has one
    simulated: bool = False  # a new observation, which has chance of its own in it
    per: int = 1  # it reads best per so many: 100 for a percentage, or 1,000 or 100,000
    observed_low: float = np.nan  # the 95% interval of a study's own estimate
    observed_high: float = np.nan
    counts: str = ""  # a study's events and totals: "4/123 vs 11/139"


@dataclass(frozen=True, eq=False)
class Measure:
    """One way in which data can fail to fit."""

    subject: str  # completes "No misfit shows in ..."
    values: np.ndarray  # for the data, and then for each simulated data set
    too_high: str  # what it means if the data's value is
    too_low: str = ""  # empty if that is no misfit


@dataclass(frozen=True)
class FitEvidence:
    measures: Sequence[Measure]
    why_not: str = "the data are too few for any misfit to show"  # if no measure can vary
    cannot_pass: bool = False  # the measures can show a misfit, but their silence shows nothing
    scope: str = ""  # which part of the data was used, if not all


class Narrative:
    """A model's words and answers. No safeguard rests on these, so all but one may be left out."""

    own_data = True  # and so perhaps records of people
    derived: Mapping[str, str] = {}  # expressions to report, by label

    def describe(self, include_data: bool) -> Description:
        raise NotImplementedError

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        return []

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        raise InputError("This model has no covariates to predict at. Try --derive.")

    def forest(self, draws: Draws) -> list[Quantity]:
        """The rows of a forest plot: each study's own ratio, or a regression's effects."""
        return []

    def group_effects(self, draws: Draws) -> list[Effects]:
        return []

    def survival_curves(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> list[SurvivalCurve]:
        return []

    def headline(self, answers: Mapping[str, Answer]) -> str:
        return ""

    def completeness(self) -> str:
        """A sentence, if part of the data was left out."""
        return ""

    def caveats(self, draws: Draws) -> list[str]:
        """What must be said next to the estimate."""
        return []


class ModelChecks(Protocol):
    def key_names(self) -> tuple[list[str], list[str]]:
        """The parameters behind the headline, and the others whose priors matter to a reader."""

    def log_priors(self, draws: Draws) -> dict[str, np.ndarray] | None:
        """Only those priors that were chosen, as opposed to a hierarchy's. None if unknown."""

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence: ...

    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None: ...
