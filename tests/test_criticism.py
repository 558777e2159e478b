"""Does the model fit, does the prior drive it, and what goes in the paper."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import example

import bayes_epi
from bayes_epi.comparison import criticism
from bayes_epi.samplers import gibbs

ROWS = 300
X = np.linspace(-2, 2, ROWS)


def fit_check(model, data, **options):
    problem = bayes_epi.define(model, data, **options)
    draws = gibbs.sample(problem.target(), draws=500)
    return criticism.fit_check(problem.predictive(draws, np.random.default_rng(0)))


def regression_check(y, family):
    return fit_check("regression", pd.DataFrame({"x": X, "y": y}), formula="y ~ x", family=family)


def test_each_kind_of_misfit_is_found():
    rng = np.random.default_rng(0)
    assert "skew is higher" in fit_check("normal", rng.exponential(size=ROWS))
    assert "tails is higher" in fit_check("normal", rng.standard_t(2, ROWS))
    assert "gap at the centre" in fit_check("normal", np.sign(X) * 3 + rng.normal(size=ROWS))
    assert "curve in the residuals is" in regression_check(rng.normal(3 * X + X**2), "normal")
    assert "largest residual is" in regression_check(rng.normal(X + 9 * (X == 2)), "normal")
    assert "zeros is higher" in regression_check(rng.poisson(rng.choice([0, 5], ROWS)), "poisson")
    assert "scatter about the fit is lower" in regression_check(
        rng.integers(9, 12, ROWS), "poisson"
    )
    assert "fits poorly" in regression_check(rng.binomial(1, expit(X + 2 * X**2 - 3)), "binomial")


def test_a_right_model_is_seldom_faulted():
    rng = np.random.default_rng(0)
    checks = [regression_check(rng.poisson(np.exp(X)), "poisson") for _ in range(15)]
    checks += [regression_check(rng.binomial(1, expit(X)), "binomial") for _ in range(15)]
    assert sum("poorly" in check for check in checks) <= 3  # each has a chance of about 3% at most


def test_a_prior_that_drives_the_result_is_named():
    assert example("gamma-data", "tutorial").prior_check.startswith("The prior influences")
    assert example("airline-fatalities").prior_check.startswith("The prior does not drive")
    assert "flat" in example("airline-trend").prior_check


def test_sensitivity_is_that_of_arviz():
    problem = bayes_epi.define("gamma-data", prior="tutorial")
    draws = gibbs.sample(problem.target(), draws=1_000)
    terms = problem.log_terms(draws)
    likelihood = terms.pop("")
    tree = az.from_dict(
        {
            "posterior": draws.arrays(),
            "log_prior": {name: draws.by_chain(term) for name, term in terms.items()},
            "log_likelihood": {"y": draws.by_chain(likelihood)},
        }
    )
    ours = criticism.prior_check(draws, terms, likelihood)[1]
    for part in ("prior", "likelihood"):
        theirs = az.psense(tree, group=part)
        for name in draws.names:
            assert ours[name][part] == pytest.approx(float(theirs[name]), rel=1e-3)


def test_the_methods_paragraph_states_what_was_done_and_never_overclaims():
    result = example("airline-fatalities")
    for fact in ("26 rows", "Gamma(shape=0.01, rate=0.01)", "R-hat", "Gibbs", "pymc 6", "agreed"):
        assert fact in result.methods()
    short = bayes_epi.run("airline-fatalities", draws=60).methods()
    assert "not confirmed" in short
    assert "agreed" not in short
