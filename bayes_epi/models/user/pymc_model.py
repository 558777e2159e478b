"""A user's own PyMC model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
import pymc as pm
from pymc.printing import str_for_dist, str_for_potential_or_deterministic
from pytensor.graph.traversal import graph_inputs

from bayes_epi.draws import Draws, element_names
from bayes_epi.engines.engine import Engine
from bayes_epi.engines.nuts import NutsEngine
from bayes_epi.engines.slicing import SliceEngine
from bayes_epi.errors import NotApplicable
from bayes_epi.models.problem import Problem
from bayes_epi.models.user.pymc_checks import PymcChecks
from bayes_epi.posterior.bugs import Program
from bayes_epi.posterior.compiled import CompiledModel
from bayes_epi.posterior.fingerprint import leaf_value
from bayes_epi.posterior.parts import RowTerms, Terms
from bayes_epi.posterior.target import Target
from bayes_epi.result import Description

KEPT = "_bayes_epi"  # the attribute of a pymc.Model that holds its problem
DISCRETE = "a discrete variable is best moved alone, as the Gibbs sampler does"


class UserModel(Problem):
    def __init__(self, model: pm.Model, name: str, title: str) -> None:
        self.model, self.name, self.title = model, name, title
        self.compiled = CompiledModel(model)
        self.cost = self.compiled.cost
        self.unsuitable: Mapping[str, str] = {}
        if self.compiled.discrete_variables:
            self.unsuitable = dict.fromkeys(("grid", "metropolis", "independence"), DISCRETE)

    @cached_property
    def engine(self) -> Engine:
        compiled = self.compiled
        if compiled.without_gradient:
            return SliceEngine(compiled, self.target(), self._starting_at, compiled.discrete_names)
        return NutsEngine(lambda: self.compiled)

    @property
    def density(self) -> Self:
        return self

    @property
    def sampleable(self) -> Self:
        return self

    @cached_property
    def checks(self) -> PymcChecks | None:
        return PymcChecks(self.compiled) if self.model.observed_RVs else None

    def pymc_model(self) -> pm.Model:
        return self.model

    def describe(self, include_data: bool) -> Description:
        model = self.model
        likelihood = [str_for_dist(rv) for rv in model.observed_RVs]
        likelihood += [_written(variable, "Potential") for variable in model.potentials]
        likelihood += [_written(variable, "Deterministic") for variable in model.deterministics]
        priors = [str_for_dist(rv) for rv in model.free_RVs]
        inside = {name: label[label.index("[") + 1 : -1] for label, name in self.labels().items()}
        labels = {name: label for name, label in inside.items() if not name.endswith(f"[{label}]")}
        return Description(self.title, likelihood, priors, labels=labels)

    def fingerprint(self) -> str | None:
        return self.compiled.fingerprint()

    @property
    def names(self) -> tuple[str, ...]:
        return self.compiled.names

    @property
    def free_names(self) -> tuple[str, ...]:
        return self.compiled.free_names

    def labels(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for variable in self.compiled.variables:
            dims = self.model.named_vars_to_dims.get(variable, ())
            axes: list = [self.model.coords.get(dim) for dim in dims]
            if axes and None not in axes:
                labelled = (f"{variable}[{', '.join(map(str, each))}]" for each in product(*axes))
                numbered = element_names(variable, self.compiled.shapes[variable])
                found.update(zip(labelled, numbered, strict=False))
        return found

    def dims(self) -> dict[str, tuple[str, ...]]:
        named = self.model.named_vars_to_dims.items()
        return {name: tuple(dims) for name, dims in named if all(dims)}

    def current(self) -> "UserModel":
        return user_model(self.model, self.name, self.title)

    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        if self.names == self.free_names or (positions := self.compiled.positions(draws)) is None:
            return {}
        rows = zip(self.names, self.compiled.expand(positions), strict=True)
        return {name: row for name, row in rows if name not in self.free_names}

    def closed_forms(self) -> dict[str, Any]:
        return {}

    def log_jacobian(self, draws: Draws) -> np.ndarray | None:
        if (positions := self.compiled.positions(draws)) is None:
            return None
        return self.target().log_density_at(positions) - self.compiled.log_terms(positions).sum(0)

    def log_rows(self, draws: Draws) -> RowTerms | None:
        rows = self.compiled.row_names
        if len(rows) < 2 or (positions := self.compiled.positions(draws)) is None:
            return None
        return RowTerms(
            [f"the observation {row}" for row in rows], self.compiled.log_rows(positions)
        )

    def latent(self) -> None:
        return None

    def bugs(self) -> Program:
        raise NotApplicable("this model has no BUGS text")

    def target(self) -> Target:
        current = self.current()
        return current._starting_at(current.compiled.start)

    def _starting_at(self, position: np.ndarray) -> Target:
        compiled = self.compiled
        return Target(
            compiled.log_density,
            start={f"coordinate {j}": value for j, value in enumerate(position)},
            report=lambda values: dict(zip(compiled.names, compiled.expand(values), strict=True)),
        )

    def natural_target(self) -> Target:
        raise NotApplicable("hand-set limits need a built-in model, or a Target of your own")

    def log_density(self, draws: Draws) -> np.ndarray | None:
        terms = self.log_terms(draws)
        return terms.total if terms else None

    def log_terms(self, draws: Draws) -> Terms | None:
        if (positions := self.compiled.positions(draws)) is None:
            return None
        *priors, likelihood = self.compiled.log_terms(positions)
        return Terms(dict(zip(self.compiled.free_variables, priors, strict=True)), likelihood)

    def supports(self) -> dict[str, tuple[float, float]]:
        return self.compiled.supports

    def prior_draws(self, name: str) -> np.ndarray | None:
        return self.compiled.prior_draws(name)


def _written(variable: Any, kind: str) -> str:
    if variable.owner is None:  # PyMC cannot print a constant
        return f"{variable.name} ~ {kind}(a constant)"
    return str_for_potential_or_deterministic(variable, dist_name=kind)


@dataclass(frozen=True)
class _Kept:
    state: tuple
    problem: UserModel

    def __reduce__(self) -> tuple:
        """A copy or a pickle of the model gets None in its place."""
        return type(None), ()


def user_model(model: pm.Model, name: str, title: str) -> UserModel:
    """The model keeps its problem, with the compiled code and references, until it changes."""
    kept, state = vars(model).get(KEPT), _state(model)
    if kept is None or kept.state != state:
        kept = vars(model)[KEPT] = _Kept(state, UserModel(model, name, title))
    return kept.problem


def _state(model: pm.Model) -> tuple:
    """What can change in a model after it is built: its variables, starts and shared data."""
    leaves = graph_inputs([*model.named_vars.values(), *model.rvs_to_values.values()])
    data = [value for leaf in leaves if (value := leaf_value(leaf)) is not None]
    return (
        tuple(model.named_vars),
        repr(list(model.rvs_to_initial_values.values())),
        tuple((array.shape, hash(array.tobytes())) for array in data),
    )
