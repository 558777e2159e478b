"""A posterior, in each of the forms that the samplers and the report need."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_epi.catalogue import REFERENCE
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError, NotApplicable
from bayes_epi.posterior.bugs import Program
from bayes_epi.posterior.target import Target
from bayes_epi.result import Answer, AnswerKind, Description, Predictive

if TYPE_CHECKING:
    import pymc as pm

    from bayes_epi.posterior.compiled import CompiledModel

MOST_PARAMETERS = 2_000
MOST_DERIVED = 1_000  # elements of deterministics, which may have one for every row of data
MOST_ROWS_TOLD_APART = 1_000  # among more, one row seldom leaves a trace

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


class Problem(ABC):
    name: str
    own_data = True  # and so perhaps records of people
    engine = REFERENCE  # what samples the reference
    # The PyMC variables to report. None means all of them.
    variables: tuple[str, ...] | None = None
    # Roughly the nanoseconds that one density takes. Runs are sized by this and not by the
    # clock, so that a seed gives one result on any machine.
    cost: float = 50.0
    derived: Mapping[str, str] = {}  # expressions to report, by label
    unsuitable: Mapping[str, str] = {}  # samplers that run only when asked for, with the reason

    @abstractmethod
    def describe(self, include_data: bool) -> Description: ...

    def pymc_model(self) -> "pm.Model":
        raise InputError(f"{self.name} has no PyMC model.")

    def target(self) -> Target:
        """The posterior for the hand-written samplers, in coordinates that suit them."""
        raise NotApplicable("only JAGS can read a BUGS model")

    def bugs(self) -> Program:
        raise NotApplicable("this model has no BUGS text")

    @abstractmethod
    def fingerprint(self) -> str | None:
        """Changes whenever the posterior does. None if that cannot be promised."""

    def reference_model(self) -> "pm.Model":
        """The model that NUTS runs: the same posterior, perhaps from summaries of the data."""
        return self.pymc_model()

    @cached_property
    def compiled(self) -> "CompiledModel":
        from bayes_epi.posterior.compiled import CompiledModel

        return CompiledModel(self.reference_model(), self.variables)

    @property
    def gradient_cost(self) -> float:
        return 3 * self.compiled.cost

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """Every reported scalar."""

    @property
    @abstractmethod
    def free_names(self) -> tuple[str, ...]:
        """Those that are not worked out from the others."""

    def labels(self) -> dict[str, str]:
        """Other names for vector elements: theta[Choate] for theta[0]."""
        return {}

    def dims(self) -> dict[str, tuple[str, ...]]:
        """The names of each variable's dimensions, where it has any."""
        return {}

    def current(self) -> "Problem":
        """This problem, or its successor if the user has since changed the model behind it."""
        return self

    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        """Those of `names` that can be worked out from draws of the free ones."""
        return {}

    def natural_target(self) -> Target:
        """The posterior in the parameters that are reported."""
        return self.target()

    def log_density(self, draws: Draws) -> np.ndarray | None:
        """At each draw, up to a constant. None if it is unknown, or the draws lack a parameter."""
        return None

    def log_terms(self, draws: Draws) -> dict[str, np.ndarray]:
        """Its parts: each variable's log prior, and under "" the log likelihood."""
        return {}

    def log_rows(self, draws: Draws) -> tuple[list[str], np.ndarray]:
        """What each row of the data is called, and its log likelihood, shaped (row, draw).

        Empty if these are unknown, or if there are more than `MOST_ROWS_TOLD_APART`.
        """
        return [], np.empty((0, draws.size))

    def log_priors(self, draws: Draws) -> dict[str, np.ndarray] | None:
        """Only those priors that were chosen, as opposed to a hierarchy's. None if unknown."""
        return None

    def supports(self) -> dict[str, tuple[float, float]]:
        """The bounds of each scalar that has any."""
        return {}

    def prior_draws(self, name: str) -> np.ndarray | None:
        """None if the prior is improper or unknown."""
        return None

    def closed_forms(self) -> dict[str, Any]:
        """The marginal posteriors that are known exactly, as SciPy distributions."""
        return {}

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        return []

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        raise InputError("This model has no covariates to predict at. Try --derive.")

    def forest(self, draws: Draws) -> list[Quantity]:
        """The rows of a forest plot: each study's own ratio, or a regression's effects."""
        return []

    def headline(self, answers: Mapping[str, Answer]) -> str:
        return ""

    def completeness(self) -> str:
        """A sentence, if part of the data was left out."""
        return ""

    def caveats(self, draws: Draws) -> list[str]:
        """What must be said next to the estimate."""
        return []

    def key_names(self) -> tuple[list[str], list[str]]:
        """The parameters behind the headline, and the others whose priors matter to a reader."""
        return list(self.free_names), []

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence | None:
        return None

    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None:
        return None
