"""What a posterior can offer. Each part is whole or absent, so nothing is switched off unseen."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.posterior.bugs import Program
from bayes_epi.posterior.latent import LatentModel
from bayes_epi.posterior.target import Target

MOST_PARAMETERS = 2_000
MOST_DERIVED = 1_000  # elements of deterministics, which may have one for every row of data
MOST_ROWS_TOLD_APART = 1_000  # among more, one row seldom leaves a trace


@dataclass(frozen=True, eq=False)
class Terms:
    """The log density in parts, each with one value a draw."""

    priors: dict[str, np.ndarray]  # by variable
    likelihood: np.ndarray

    @property
    def total(self) -> np.ndarray:
        return sum(self.priors.values(), start=self.likelihood)


@dataclass(frozen=True, eq=False)
class RowTerms:
    labels: list[str]  # what each row of the data is called
    likelihoods: np.ndarray  # logs, shaped (row, draw)


class Parameters(ABC):
    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """Every reported scalar."""

    @property
    @abstractmethod
    def free_names(self) -> tuple[str, ...]:
        """Those that are not worked out from the others."""

    @abstractmethod
    def labels(self) -> dict[str, str]:
        """Other names for vector elements: theta[Choate] for theta[0]."""

    @abstractmethod
    def dims(self) -> dict[str, tuple[str, ...]]:
        """The names of each variable's dimensions, where it has any."""

    @abstractmethod
    def supports(self) -> dict[str, tuple[float, float]]:
        """The bounds of each scalar that is known to have any."""

    @abstractmethod
    def closed_forms(self) -> dict[str, Any]:
        """The marginal posteriors that are known exactly, as SciPy distributions."""

    @abstractmethod
    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        """Those of `names` that can be worked out from draws of the free ones."""


class Density(Protocol):
    """Each log is up to a constant, and None if the draws lack a free parameter."""

    # Roughly the nanoseconds that one density takes. Runs are sized by this and not by the
    # clock, so that a seed gives one result on any machine.
    cost: float

    def log_density(self, draws: Draws) -> np.ndarray | None: ...

    def log_terms(self, draws: Draws) -> Terms | None:
        """None too if the density cannot be taken apart."""

    def log_jacobian(self, draws: Draws) -> np.ndarray | None:
        """What the model's own unbounded scale adds. None too if it has no such scale."""

    def log_rows(self, draws: Draws) -> RowTerms | None:
        """None too if the likelihood has no rows, or more than `MOST_ROWS_TOLD_APART`."""

    def prior_draws(self, name: str) -> np.ndarray | None:
        """None if the prior is improper."""


class Sampleable(Protocol):
    """What our own samplers run on. A form that it lacks raises NotApplicable, with the reason."""

    cost: float
    unsuitable: Mapping[str, str]  # samplers that run only when asked for, with the reason

    def target(self) -> Target:
        """The posterior in coordinates that suit the hand-written samplers."""

    def natural_target(self) -> Target:
        """The posterior in the parameters that are reported."""

    def bugs(self) -> Program: ...

    def latent(self) -> LatentModel | None:
        """A model with random effects has this in place of a target, and no other has it."""
