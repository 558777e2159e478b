"""A user's log density, and nothing else."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numba.extending import is_jitted

from bayes_epi.draws import Draws
from bayes_epi.engines.engine import Engine
from bayes_epi.engines.flat_target import PYTHON_COST, FlatTarget
from bayes_epi.engines.nuts import NutsEngine
from bayes_epi.engines.slicing import SliceEngine
from bayes_epi.errors import InputError, NotApplicable
from bayes_epi.models.problem import Problem
from bayes_epi.posterior.bugs import Program
from bayes_epi.posterior.parts import MOST_PARAMETERS
from bayes_epi.posterior.target import Target
from bayes_epi.result import Description
from bayes_epi.wording import listed


class TargetModel(Problem):
    checks = None  # a density alone tells neither its data nor its prior
    unsuitable: Mapping[str, str] = {}

    def __init__(self, target: Target, name: str, title: str) -> None:
        if target.log_density is None:
            raise InputError(f"{title} has no log density, so it cannot be a model. Give it one.")
        if len(target.names) > MOST_PARAMETERS:
            raise InputError(f"{title} has more than the limit of {MOST_PARAMETERS:,} parameters.")
        if not is_jitted(target.density_function):
            target = replace(target, log_density=_blamed(target))
        self.name, self.title, self._target = name, title, target
        self.flat = FlatTarget(target)
        self.cost = self.flat.cost

    @cached_property
    def engine(self) -> Engine:
        if self.flat.without_gradient:
            return SliceEngine(self.flat, self.target(), self._starting_at)
        return NutsEngine(lambda: self.flat, gradient_cost=2 * self.cost + PYTHON_COST)

    @property
    def density(self) -> Self:
        return self

    @property
    def sampleable(self) -> Self:
        return self

    def fingerprint(self) -> None:
        """A change in the user's code, or in what it reads, would not show."""

    def describe(self, include_data: bool) -> Description:
        return Description(self.title, [], [], method="a model given by its log density alone")

    @property
    def names(self) -> tuple[str, ...]:
        return self.flat.names

    @property
    def free_names(self) -> tuple[str, ...]:
        return self._target.names

    def labels(self) -> dict[str, str]:
        return {}

    def dims(self) -> dict[str, tuple[str, ...]]:
        return {}

    def supports(self) -> dict[str, tuple[float, float]]:
        target = self._target
        bounds = zip(target.names, target.lower.tolist(), target.upper.tolist(), strict=True)
        return {name: (low, high) for name, low, high in bounds if np.isfinite([low, high]).any()}

    def closed_forms(self) -> dict[str, Any]:
        return {}

    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        reported = self.flat.reported(draws.select(self.free_names).values)
        return {name: row for name, row in reported.items() if name not in self.free_names}

    def log_density(self, draws: Draws) -> np.ndarray | None:
        if not set(self.free_names) <= set(draws.names):
            return None
        values = self._target.log_density_at(draws.select(self.free_names).values)
        return np.where(np.isnan(values), -np.inf, values)

    def log_terms(self, draws: Draws) -> None:
        return None

    def log_jacobian(self, draws: Draws) -> None:
        return None

    def log_rows(self, draws: Draws) -> None:
        return None

    def prior_draws(self, name: str) -> None:
        return None

    def target(self) -> Target:
        return replace(self._target, report=self.flat.reported)

    def _starting_at(self, position: np.ndarray) -> Target:
        values = self.flat.expand(position[:, None])[:, 0]
        return replace(self.target(), start=dict(zip(self.free_names, values, strict=False)))

    def natural_target(self) -> Target:
        return self.target()

    def latent(self) -> None:
        return None

    def bugs(self) -> Program:
        raise NotApplicable("this model has no BUGS text")


def _blamed(target: Target) -> Callable:
    """The plain Python density, with its failures reported as the user's."""

    def log_density(theta: np.ndarray, data: np.ndarray) -> float:
        try:
            with np.errstate(all="ignore"):
                return float(target.density_function(theta, data))
        except OverflowError:  # samplers try values far out in the tails
            return -np.inf
        except Exception as error:
            point = [f"{name}={value:.6g}" for name, value in zip(target.names, theta, strict=True)]
            raise InputError(
                f"The log density fails at {listed(point, 5)}: {type(error).__name__}: {error}. It "
                "must return one number: give the Target bounds, or return -inf outside them."
            ) from error

    return log_density
