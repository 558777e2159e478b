"""A user's own PyMC model."""

from itertools import product
from typing import Any

import numpy as np
import pymc as pm
from pymc.printing import str_for_dist, str_for_potential_or_deterministic
from pytensor.graph.traversal import graph_inputs

from bayes_epi.draws import Draws, element_names
from bayes_epi.errors import NotApplicable
from bayes_epi.models.problem import Problem
from bayes_epi.posterior.compiled import leaf_value
from bayes_epi.posterior.target import Target
from bayes_epi.result import Description

MODELS_REMEMBERED = 4
_recent: dict[tuple, "UserModel"] = {}


class UserModel(Problem):
    def __init__(self, model: pm.Model, name: str, title: str) -> None:
        self.model, self.name, self.title = model, name, title
        self.cost = self.compiled.cost

    def pymc_model(self) -> pm.Model:
        return self.model

    def describe(self, include_data: bool) -> Description:
        model = self.model
        likelihood = [str_for_dist(rv) for rv in model.observed_RVs]
        likelihood += [_written(variable, "Potential") for variable in model.potentials]
        likelihood += [_written(variable, "Deterministic") for variable in model.deterministics]
        return Description(self.title, likelihood, [str_for_dist(rv) for rv in model.free_RVs])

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

    def log_rows(self, draws: Draws) -> tuple[list[str], np.ndarray]:
        labels = self.compiled.row_names
        positions = self.compiled.positions(draws) if len(labels) > 1 else None
        if positions is None:
            return super().log_rows(draws)
        return [f"the observation {label}" for label in labels], self.compiled.log_rows(positions)

    def target(self) -> Target:
        compiled = self.current().compiled
        return Target(
            compiled.log_height,
            start={f"coordinate {j}": value for j, value in enumerate(compiled.start)},
            report=lambda values: dict(zip(compiled.names, compiled.expand(values), strict=True)),
        )

    def natural_target(self) -> Target:
        raise NotApplicable("hand-set limits need a built-in model, or a Target of your own")

    def log_density(self, draws: Draws) -> np.ndarray | None:
        terms = self.log_terms(draws)
        return np.sum(list(terms.values()), axis=0) if terms else None

    def log_terms(self, draws: Draws) -> dict[str, np.ndarray]:
        if (positions := self.compiled.positions(draws)) is None:
            return {}
        keys = *self.compiled.free_variables, ""
        return dict(zip(keys, self.compiled.log_terms(positions), strict=True))

    def supports(self) -> dict[str, tuple[float, float]]:
        return self.compiled.supports

    def prior_draws(self, name: str) -> np.ndarray | None:
        return self.compiled.prior_draws(name)


def _written(variable: Any, kind: str) -> str:
    if variable.owner is None:  # PyMC cannot print a constant
        return f"{variable.name} ~ {kind}(a constant)"
    return str_for_potential_or_deterministic(variable, dist_name=kind)


def user_model(model: pm.Model, name: str, title: str) -> UserModel:
    """The problem for this model, reused with its compiled code until the model changes."""
    key = model, _state(model)
    _recent[key] = _recent.pop(key) if key in _recent else UserModel(model, name, title)
    if len(_recent) > MODELS_REMEMBERED:
        del _recent[next(iter(_recent))]
    return _recent[key]


def _state(model: pm.Model) -> tuple:
    """What can change in a model after it is built: its variables, starts and shared data."""
    leaves = graph_inputs([*model.named_vars.values(), *model.rvs_to_values.values()])
    data = [value for leaf in leaves if (value := leaf_value(leaf)) is not None]
    return (
        tuple(model.named_vars),
        repr(list(model.rvs_to_initial_values.values())),
        tuple((array.shape, hash(array.tobytes())) for array in data),
    )
