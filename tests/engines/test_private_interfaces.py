"""Our two uses of private interfaces, against the libraries' public routes."""

import numpy as np
import pymc as pm
from support import assert_mean

from bayes_epi.engines.nutpie_bridge import Nuts, Tuning
from bayes_epi.posterior.compiled import CompiledModel

with pm.Model() as MODEL:
    _rate = pm.Gamma("rate", 2, 1)
    pm.Normal("y", pm.Normal("mu", 0, 3, shape=2), _rate**-0.5, observed=pm.Data("seen", [1.0, -2]))


def test_the_jitted_density_and_gradient_are_pymcs():
    compiled = CompiledModel(MODEL)
    function, data = compiled.log_density_and_gradient
    density, gradient = (f(mode="FAST_COMPILE") for f in (MODEL.compile_logp, MODEL.compile_dlogp))
    for position in np.random.default_rng(0).normal(size=(5, 3)):
        point = {"rate_log__": position[0], "mu": position[1:]}
        ours = function(position, *data)
        np.testing.assert_allclose(ours[0], density(point))
        np.testing.assert_allclose(ours[1], gradient(point))


def test_our_bridge_to_nutpie_samples_what_pymc_does():
    ours = Nuts(CompiledModel(MODEL)).sample(Tuning(500, 0.95, False), 4_000, 4, seed=0)[0]
    theirs = pm.sample(
        4_000,
        chains=4,
        model=MODEL,
        nuts_sampler="nutpie",
        random_seed=1,
        progressbar=False,
        target_accept=0.95,
    ).posterior
    assert_mean(ours["rate"] - theirs["rate"].to_numpy(), 0)
    assert_mean(ours["mu[1]"] - theirs["mu"].to_numpy()[..., 1], 0)
