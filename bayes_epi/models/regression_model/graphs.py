"""A regression as PyMC models: the plain one, and a quicker one with the same posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from bayes_epi.draws import SLASH
from bayes_epi.errors import InputError
from bayes_epi.models import pymc_priors
from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.mode import Mode
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.regression_model.simplify import simplified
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
            eta = pm.Data("x_data", rows.x) @ standardised
            response = self.family.pymc(pm, eta, pm.Data("size_data", rows.size), self._extra())
            self._name_coefficients(standardised)
            if (rows.weight == 1).all():
                model.register_rv(response, "response", observed=pm.Data("y_data", rows.y))
            else:
                pm.Potential("response", rows.weight * pm.logp(response, rows.y))
        return model

    def quick(self, rows: Rows) -> pm.Model:
        """Whitened, and with all that depends on the data alone worked out beforehand."""
        at_the_mode = rows.x @ self.mode.coefficients, self.mode.extra
        return self.whitened(
            rows.x, lambda eta: log_likelihoods(self.family, rows, eta, self._extra(), at_the_mode)
        )

    def whitened(self, x: np.ndarray, log_likelihood: Callable[[Any], Any]) -> pm.Model:
        """`log_likelihood` makes a graph from the eta of each row of `x`."""
        with pm.Model() as model:
            white = pm.Flat("whitened", shape=len(self.terms))
            factor = pm.Data("factor_data", self.mode.factor)
            standardised = pm.Data("mode_data", self.mode.coefficients) + factor @ white
            for kind, at in self._by_kind().items():
                prior = pymc_priors.real_distribution([self.priors[j] for j in at], kind)
                pm.Potential(f"prior_{kind}", pm.logp(prior, standardised[at]))
            # With one term a row, the products run along memory.
            eta = standardised @ pm.Data("x_data", x.T.copy())
            pm.Potential("response", log_likelihood(eta))
            self._name_coefficients(standardised)
        return model

    def _by_kind(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for j, prior in enumerate(self.priors):
            positions.setdefault(type(prior).__name__, []).append(j)
        return positions

    def _extra(self) -> Any:
        if not self.family.extra:
            return None
        return pymc_priors.positive(self.family.extra, self.extra_prior, self.mode.extra)

    def _name_coefficients(self, standardised: Any) -> None:
        """Each in the user's units."""
        beta = pm.Data("to_beta", self.to_beta) @ standardised
        for j, term in enumerate(self.terms):
            try:
                pm.Deterministic(term.replace("/", SLASH), beta[j])
            except (KeyError, ValueError):
                raise InputError(f"Rename the column {term!r}: the model uses that name.") from None


def log_likelihoods(
    family: Family, rows: Rows, eta: Any, extra: Any, at_the_mode: tuple[np.ndarray, float]
) -> Any:
    """Each row's, trimmed. `at_the_mode` has a typical value of `eta` and of `extra`."""
    any_eta, any_extra = pt.vector("eta"), pt.scalar("extra")
    response = family.pymc(pm, any_eta, pm.Data("size_data", rows.size), any_extra)
    each = pm.logp(response, pm.Data("y_data", rows.y))
    if (rows.weight != 1).any():
        each = pm.Data("weight_data", rows.weight) * each
    unknowns = [(any_eta, eta)] if extra is None else [(any_eta, eta), (any_extra, extra)]
    typical = dict(zip((any_eta, any_extra), at_the_mode, strict=True))
    return graph_replace(simplified(each, typical), unknowns)
