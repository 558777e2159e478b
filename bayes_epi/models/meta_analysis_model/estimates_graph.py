"""A meta-analysis of estimates as a PyMC model.

With few studies the coefficients spread out as tau grows. So NUTS moves along directions in which
they are nearly independent, each standardised by its conditional posterior given tau.
"""

from collections.abc import Mapping

import pymc as pm

from bayes_epi.draws import SLASH
from bayes_epi.errors import InputError
from bayes_epi.models import pymc_priors
from bayes_epi.models.meta_analysis_model.weighting import Weighting
from bayes_epi.priors import Prior


def pymc_model(weighting: Weighting, priors: Mapping[str, Prior]) -> pm.Model:
    """`priors` are the coefficients', in order, and tau's."""
    terms = [name for name in priors if name != "tau"]
    with pm.Model() as model:
        estimates, x = pm.Data("estimate_data", weighting.values), pm.Data("x_data", weighting.x)
        start = pm.Data("start_data", weighting.start)
        directions = pm.Data("direction_data", weighting.directions)
        prior_mean = pm.Data("prior_mean_data", weighting.prior_mean)
        prior_precision = pm.Data("prior_precision_data", weighting.prior_precision)

        tau = pymc_priors.positive("tau", priors["tau"], weighting.tau)
        variances = pm.Data("variance_data", weighting.variances) + tau**2
        slopes = x @ directions.T
        precision = (1 / variances) @ slopes**2 + directions**2 @ prior_precision
        pull = ((estimates - x @ start) / variances) @ slopes
        pull += directions @ (prior_precision * (prior_mean - start))
        z = pm.Flat("coefficients_z", shape=len(terms))
        coefficients = start + (pull / precision + z / precision**0.5) @ directions
        pm.Potential("coefficients_jacobian", -pm.math.log(precision) / 2)
        pm.Potential("coefficients_prior", -prior_precision * (coefficients - prior_mean) ** 2 / 2)
        pm.Normal("estimates_seen", x @ coefficients, variances**0.5, observed=estimates)
        for j, term in enumerate(terms):
            try:
                pm.Deterministic(term.replace("/", SLASH), coefficients[j])
            except (KeyError, ValueError):
                raise InputError(f"Rename the column {term!r}: the model uses that name.") from None
    return model
