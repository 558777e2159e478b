"""The checks of fit and prior for a user's PyMC model, whose design we do not know."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors
from pytensor.scalar import Mul

from bayes_epi.answers.narrative import FitEvidence, Measure
from bayes_epi.answers.predictive import Simulated
from bayes_epi.answers.residuals import Residuals, in_file_order
from bayes_epi.draws import Draws, split_name
from bayes_epi.posterior.compiled import CompiledModel
from bayes_epi.result import Predictive

MOST_OBSERVATIONS = 20_000
REPLICATES = 1_000
MOST_PRIORS = 200  # scalars


class PymcChecks:
    def __init__(self, compiled: CompiledModel) -> None:
        self.compiled, self.model = compiled, compiled.model
        self._latest: tuple[Draws, dict[str, np.ndarray]] | None = None

    @cached_property
    def _chosen(self) -> list[str]:
        """The variables whose priors were chosen outright, as a hierarchy's are not."""
        effects = _scaled_effects(self.model)
        free = self.model.free_RVs
        return [
            rv.name
            for rv in free
            if rv not in effects and not any(_free_in(part, self.model) for part in rv.owner.inputs)
        ]

    def key_names(self) -> tuple[list[str], list[str]]:
        names = [name for name in self.compiled.free_names if split_name(name)[0] in self._chosen]
        return names[:MOST_PRIORS], []

    def log_priors(self, draws: Draws) -> dict[str, np.ndarray] | None:
        # A potential may be a prior or a likelihood, and nothing says which.
        if self.model.potentials or (positions := self.compiled.positions(draws)) is None:
            return None
        terms = zip(self.compiled.free_variables, self.compiled.log_terms(positions), strict=False)
        return {name: term for name, term in terms if name in self._chosen}

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        if not (sets := self._data_sets(draws)):
            reason = f"its data cannot be simulated, or number more than {MOST_OBSERVATIONS:,}"
            return FitEvidence([], reason)
        varied = {name: values for name, values in sets.items() if np.unique(values[0]).size > 2}
        measures = [each for name, values in varied.items() for each in _measures(name, values)]
        observations = sum(values.shape[1] for values in varied.values())
        return FitEvidence(
            measures,
            why_not="its data are too few beside its parameters, or take only two values",
            cannot_pass=observations < 2 * len(self.compiled.free_names),
        )

    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None:
        if not (sets := self._data_sets(draws)):
            return None
        name, values = max(sets.items(), key=lambda item: item[1].shape[1])
        ones = np.ones(values.shape[1])
        return Simulated(name, values[0], values[1:], ones, ones, private).along(
            ones.cumsum(), "row"
        )

    def _data_sets(self, draws: Draws) -> dict[str, np.ndarray]:
        """By observed variable: the data, and then a simulated set for each of some draws."""
        if self._latest is None or self._latest[0] is not draws:
            self._latest = draws, self._simulate(draws)
        return self._latest[1]

    def _simulate(self, draws: Draws) -> dict[str, np.ndarray]:
        observed = self.compiled.observations()
        positions = self.compiled.positions(draws.thinned(REPLICATES))
        if positions is None or sum(map(np.size, observed.values())) > MOST_OBSERVATIONS:
            return {}
        try:
            simulated = self.compiled.simulate(positions)
        except (NotImplementedError, ValueError, TypeError):  # a density with no way to draw
            return {}
        sets = {name: np.vstack([observed[name], simulated[name]]) for name in observed}
        return {name: values for name, values in sets.items() if np.isfinite(values).all()}


def _measures(name: str, sets: np.ndarray) -> list[Measure]:
    ones = np.ones(sets.shape[1])
    residuals = Residuals(
        sets,
        mean=sets[1:].mean(axis=0),
        variance=sets[1:].var(axis=0),
        slope=ones,
        design=ones[:, None],
        own_scale=False,
    )
    found = residuals.scatter(counts=not np.any(sets % 1))
    if in_file_order(sets[0]):
        found += residuals.serial(ones.cumsum(), "neighbouring rows")
    # Data lie closer to a flexible model's fit than new data would, which is no fault.
    return [replace(each, too_high=f"in {name}, {each.too_high}", too_low="") for each in found]


def _free_in(variable: Any, model: pm.Model) -> set[Any]:
    return set(model.free_RVs) & set(ancestors([variable], blockers=model.free_RVs))


def _scaled_effects(model: pm.Model) -> set[Any]:
    """Vectors that only get their scale by being multiplied: a hierarchy's non-centred effects."""
    found = set()
    for variable in ancestors([*model.observed_RVs, *model.deterministics]):
        node = variable.owner
        if node is not None and isinstance(getattr(node.op, "scalar_op", None), Mul):
            factors = [free for part in node.inputs if (free := _free_in(part, model))]
            if len(factors) > 1:
                found |= {rv for free in factors if len(free) == 1 for rv in free if rv.ndim}
    return {rv for rv in found if isinstance(rv.owner.op, pm.Normal)}
