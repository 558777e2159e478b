"""A regression as PyMC models: the plain one, and a quicker one with the same posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace
from pytensor.graph.traversal import truncated_graph_inputs

from bayes_epi.draws import SLASH
from bayes_epi.errors import InputError
from bayes_epi.models import pymc_priors
from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.mode import Mode
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.priors import Prior


@dataclass(frozen=True, eq=False)
class Graphs:
    family: Family
    terms: Sequence[str]
    to_beta: np.ndarray  # from the standardised coefficients to the user's
    priors: Sequence[Prior]  # on the standardised coefficients
    extra_prior: Any
    mode: Mode

    def plain(self, rows: Rows) -> pm.Model:
        with pm.Model() as model:
            standardised = pt.zeros(len(self.terms))
            for kind, at in self._by_kind().items():
                prior = pymc_priors.real_distribution([self.priors[j] for j in at], kind)
                start = self.mode.coefficients[at]
                variable = model.register_rv(prior, f"standardised_{kind}", initval=start)
                standardised = standardised[at].set(variable)
            response = self._response(rows, pm.Data("x_data", rows.x) @ standardised, standardised)
            if (rows.weight == 1).all():
                model.register_rv(response, "response", observed=pm.Data("y_data", rows.y))
            else:
                pm.Potential("response", rows.weight * pm.logp(response, rows.y))
        return model

    def quick(self, rows: Rows) -> pm.Model:
        """Whitened, and with all that depends on the data alone worked out beforehand."""
        with pm.Model() as model:
            white = pm.Flat("whitened", shape=len(self.terms))
            factor = pm.Data("factor_data", self.mode.factor)
            standardised = pm.Data("mode_data", self.mode.coefficients) + factor @ white
            for kind, at in self._by_kind().items():
                prior = pymc_priors.real_distribution([self.priors[j] for j in at], kind)
                pm.Potential(f"prior_{kind}", pm.logp(prior, standardised[at]))
            # With one term a row, the products run along memory.
            eta = standardised @ pm.Data("x_data", rows.x.T.copy())
            terms = pm.logp(self._response(rows, eta, standardised), pm.Data("y_data", rows.y))
            total = pm.Data("weight_data", rows.weight) * terms
            pm.Potential("response", _with_data_worked_out(total, model.free_RVs))
        return model

    def _by_kind(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for j, prior in enumerate(self.priors):
            positions.setdefault(type(prior).__name__, []).append(j)
        return positions

    def _response(self, rows: Rows, eta: Any, standardised: Any) -> Any:
        """Its distribution. Also names each coefficient, in the user's units."""
        extra = None
        if self.family.extra:
            extra = pymc_priors.positive(self.family.extra, self.extra_prior, self.mode.extra)
        beta = pm.Data("to_beta", self.to_beta) @ standardised
        for j, term in enumerate(self.terms):
            try:
                pm.Deterministic(term.replace("/", SLASH), beta[j])
            except (KeyError, ValueError):
                raise InputError(f"Rename the column {term!r}: the model uses that name.") from None
        return self.family.pymc(pm, eta, pm.Data("size_data", rows.size), extra)


def _with_data_worked_out(graph: Any, unknowns: Sequence[Any]) -> Any:
    """Factorials of the counts would otherwise cost more than all the rest of a gradient."""
    parts = [p for p in truncated_graph_inputs([graph], unknowns) if p.owner and p not in unknowns]
    parts = [part for part in parts if not all(part.type.broadcastable)]
    values = pytensor.function([], parts, mode="FAST_COMPILE")()
    stored = {
        part: pytensor.shared(np.array(value), shape=part.type.shape)
        for part, value in zip(parts, values, strict=True)
    }
    return graph_replace(graph, stored)
