"""A model as the workflows see it: its parameters, its narrative, and the parts that it has."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

from bayes_epi.answers.narrative import ModelChecks, Narrative
from bayes_epi.engines.engine import Engine
from bayes_epi.posterior.parts import Density, Parameters, Sampleable


class Problem(Narrative, Parameters):
    name: str
    distrust: str | None = None  # a flaw in its reference that the draws' health would not show

    @property
    @abstractmethod
    def engine(self) -> Engine: ...

    @property
    @abstractmethod
    def density(self) -> Density | None:
        """Without one, the log density is not compared, and few causes can be named."""

    @property
    @abstractmethod
    def sampleable(self) -> Sampleable | None:
        """Without one, `run` has nothing to compare with the engine."""

    @property
    @abstractmethod
    def checks(self) -> ModelChecks | None:
        """Without them, the fit and the prior read as not checked."""

    @abstractmethod
    def fingerprint(self) -> str | None:
        """Changes whenever the posterior does. None if that cannot be promised."""

    @cached_property
    def references(self) -> dict[tuple, Any]:
        """Those sampled so far, by their settings. They last as long as this problem does."""
        return {}
