"""A posterior, in each of the forms that the samplers and the report need."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.result import Answer, Description, Predictive
from bayes_epi.target import Target

if TYPE_CHECKING:
    import pymc as pm

    from bayes_epi.compiled import CompiledModel


@dataclass(frozen=True, eq=False)
class Quantity:
    """Something worked out from each posterior draw."""

    label: str
    values: np.ndarray
    kind: Literal["estimate", "probability", "count"] = "estimate"


class Problem(ABC):
    name: str
    # The PyMC variables to report. None means all of them.
    variables: tuple[str, ...] | None = None
    # Roughly the nanoseconds that one density takes. Runs are sized by this and not by the
    # clock, so that a seed gives one result on any machine.
    cost: float = 50.0

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def pymc_model(self) -> "pm.Model": ...

    @abstractmethod
    def target(self) -> Target:
        """The posterior for the hand-written samplers, in coordinates that suit them."""

    @abstractmethod
    def fingerprint(self) -> str | None:
        """Changes whenever the posterior does. None if that cannot be promised."""

    def reference_model(self) -> "pm.Model":
        """The model that NUTS runs: the same posterior, perhaps from summaries of the data."""
        return self.pymc_model()

    @cached_property
    def compiled(self) -> "CompiledModel":
        from bayes_epi.compiled import CompiledModel

        return CompiledModel(self.reference_model(), self.variables)

    @property
    def names(self) -> tuple[str, ...]:
        """Every reported scalar."""
        return self.compiled.names

    @property
    def free_names(self) -> tuple[str, ...]:
        """Those that are not worked out from the others."""
        return self.compiled.free_names

    def labels(self) -> dict[str, str]:
        """Other names for vector elements: theta[Choate] for theta[0]."""
        return {}

    def natural_target(self) -> Target:
        """The posterior in the parameters that are reported."""
        return self.target()

    def log_density(self, draws: Draws) -> np.ndarray | None:
        """At each draw, up to a constant. None if the draws lack a parameter."""
        target = self.natural_target()
        if not set(target.names) <= set(draws.names):
            return None
        return target.log_density_at(draws.select(target.names).values)

    def log_terms(self, draws: Draws) -> dict[str, np.ndarray]:
        """Each variable's log prior, and under "" the log likelihood. Empty if draws lack one."""
        if (positions := self.compiled.positions(draws)) is None:
            return {}
        keys = *self.compiled.free_variables, ""
        return dict(zip(keys, self.compiled.log_terms(positions), strict=True))

    def supports(self) -> dict[str, tuple[float, float]]:
        """The bounds of each scalar that has any."""
        return self.compiled.supports

    def prior_draws(self, name: str) -> np.ndarray | None:
        """None if the prior is improper."""
        return self.compiled.prior_draws(name)

    def closed_forms(self) -> dict[str, Any]:
        """The marginal posteriors that are known exactly, as SciPy distributions."""
        return {}

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        return []

    def headline(self, answers: Mapping[str, Answer]) -> str:
        return ""

    def caveats(self, draws: Draws) -> list[str]:
        """What must be said next to the estimate."""
        return []

    def predictive(self, draws: Draws, rng: np.random.Generator) -> Predictive | None:
        return None
