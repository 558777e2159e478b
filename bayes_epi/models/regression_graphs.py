"""A regression as PyMC models: the plain one, and a quicker one with the same posterior."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm
from pytensor.tensor import gammaln

from bayes_epi.draws import SLASH
from bayes_epi.errors import InputError
from bayes_epi.models import glm
from bayes_epi.models.pymc_priors import positive

if TYPE_CHECKING:
    from bayes_epi.models.regression_model import Regression


def plain(problem: "Regression") -> pm.Model:
    rows = problem.rows
    with pm.Model() as model:
        prior = pm.Data("prior", np.array([problem.prior_mean, problem.prior_sd]))
        standardised = pm.Normal(
            "standardised", prior[0], prior[1], shape=len(problem.terms), initval=problem.mode
        )
        extra = _outputs(problem, standardised)
        eta, y = pm.Data("x_data", rows.x) @ standardised, pm.Data("y_data", rows.y)
        size = pm.Data("size_data", rows.size)
        if problem.family == glm.NORMAL:
            pm.Normal("response", eta, extra, observed=y)
        elif problem.family == glm.BINOMIAL:
            pm.Binomial("response", size.astype("int64"), logit_p=eta, observed=y)
        elif problem.family == glm.POISSON:
            pm.Poisson("response", size * pm.math.exp(eta), observed=y)
        else:
            pm.NegativeBinomial("response", mu=size * pm.math.exp(eta), alpha=1 / extra, observed=y)
    return model


def quick(problem: "Regression") -> pm.Model:
    """Whitened, on the pooled rows, and without the likelihood's constants."""
    rows = problem.fewer_rows
    with pm.Model() as model:
        prior = pm.Data("prior", np.array([problem.prior_mean, problem.prior_sd]))
        white = pm.Flat("whitened", shape=len(problem.terms))
        mode, factor = pm.Data("mode_data", problem.mode), pm.Data("factor_data", problem.factor)
        standardised = mode + factor @ white
        pm.Potential("prior_density", pm.logp(pm.Normal.dist(prior[0], prior[1]), standardised))
        extra = _outputs(problem, standardised)
        # With one term a row, the products run along memory.
        eta, y = standardised @ pm.Data("x_data", rows.x.T.copy()), pm.Data("y_data", rows.y)
        size, n = pm.Data("size_data", rows.size), pm.Data("rows_data", float(len(problem.table)))
        if problem.family == glm.NORMAL:
            total = -n * pm.math.log(extra) - (((y - eta) / extra) ** 2).sum() / 2
        elif problem.family == glm.BINOMIAL:
            total = y * eta - size * pm.math.log1pexp(eta)
        elif problem.family == glm.POISSON:
            total = y * eta - size * pm.math.exp(eta)
        else:
            odds, alpha = eta + pm.math.log(size * extra), 1 / extra
            total = y * odds - (y + alpha) * pm.math.log1pexp(odds)
            total += gammaln(y + alpha) - gammaln(alpha)
        pm.Potential("response", total)
    return model


def _outputs(problem: "Regression", standardised: Any) -> Any:
    """Name each coefficient in the user's units, and return sigma or the dispersion."""
    name = problem.extra
    extra = name and positive(name, problem.priors[name], problem.rough_extra)
    beta = pm.Data("to_beta", problem.to_beta) @ standardised
    for j, term in enumerate(problem.terms):
        try:
            pm.Deterministic(term.replace("/", SLASH), beta[j])
        except (KeyError, ValueError):
            raise InputError(f"Rename the column {term!r}: the model uses that name.") from None
    return extra
