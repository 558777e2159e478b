"""Does the model fit, does the prior drive it, and what goes in the paper."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import example

import bayes_epi
from analyses.benchmarks import fit_study
from bayes_epi.answers import criticism
from bayes_epi.samplers import gibbs

ROWS = 300
X = np.linspace(-2, 2, ROWS)


def fit_check(model, data, **options):
    problem = bayes_epi.define(model, data, **options)
    draws = gibbs.sample(problem.target(), draws=500)
    return criticism.fit_check(problem.fit_evidence(draws, np.random.default_rng(0)))[1]


def regression_check(y, family, formula="y ~ x", **columns):
    data = pd.DataFrame({"x": X, "y": y, **columns}).sample(frac=1, random_state=0)
    return fit_check("regression", data, formula=formula, family=family)


def test_each_kind_of_misfit_is_found():
    rng = np.random.default_rng(0)
    assert "skew is too high" in fit_check("normal", rng.exponential(size=ROWS))
    assert "tails are too heavy" in fit_check("normal", rng.standard_t(2, ROWS))
    assert "middle is too empty" in fit_check("normal", rng.normal(rng.choice([-3, 3], ROWS)))
    assert "serially correlated" in fit_check("normal", rng.normal(np.sin(5 * X)))
    assert "curve in x" in regression_check(rng.normal(3 * X + X**2), "normal")
    assert "too far from its fit" in regression_check(rng.normal(X + 9 * (X == 2)), "normal")
    assert "too many zeros" in regression_check(rng.poisson(rng.choice([0, 5], ROWS)), "poisson")
    assert "scatter less" in regression_check(rng.integers(9, 12, ROWS), "poisson")
    assert "curve in x" in regression_check(rng.binomial(1, expit(X + 2 * X**2 - 3)), "binomial")
    g = rng.choice(["no", "yes"], ROWS)
    y = rng.binomial(1, expit(np.where(g == "yes", X, -X)))
    assert "effect of g changes with x" in regression_check(y, "binomial", "y ~ g + x", g=g)
    assert "No misfit" in regression_check(y, "binomial", "y ~ g * x", g=g)
    y = rng.poisson(20 * np.exp(0.3 * np.sin(20 * X)))
    assert "values of week" in regression_check(
        y, "negative-binomial", "y ~ week", week=np.arange(ROWS)
    )


def test_an_odd_study_and_impossible_counts_are_found():
    arms = {"events_treated": [30] * 24 + [140], "n_treated": [200] * 25}
    arms |= {"events_control": [40] * 25, "n_control": [200] * 25}
    assert "stands apart" in fit_check("meta-analysis", arms)
    accuracy = {"sensitivity": "beta(800, 200)", "specificity": "beta(900, 100)"}
    assert "fits poorly" in fit_check("prevalence", {"test1": [0] * 400}, prior=accuracy)
    assert "cannot be checked" in fit_check("prevalence", {"test1": [0, 1] * 200}, prior=accuracy)


def test_the_doctors_misfit_is_the_one_that_the_tutorial_teaches():
    result = example("british-doctors")
    assert result.fit_standing == "concern"
    assert "smoker changes with age" in result.fit_check


@pytest.mark.parametrize("one_row_a_person", [False, True])
def test_a_saturated_model_is_not_checked(one_row_a_person):
    data = pd.DataFrame(
        {"a": list("nyny"), "b": list("ffmm"), "y": [20, 20, 40, 15], "trials": 100}
    )
    if one_row_a_person:
        people = data.loc[data.index.repeat(100)]
        data = people.assign(y=1 * (np.tile(np.arange(100), 4) < people.y)).drop(columns="trials")
    check = fit_check("regression", data, formula="y ~ a * b", family="binomial")
    assert check.startswith("The fit cannot be checked: the model is saturated")


def test_rows_sorted_by_their_outcome_are_not_called_serially_correlated():
    assert "serial" not in fit_check("normal", np.sort(np.random.default_rng(0).normal(size=ROWS)))


@pytest.mark.parametrize("name", fit_study.RIGHT)
def test_a_right_model_is_seldom_faulted(name):
    # At the promised 2%, more than 3 alarms in 24 have a chance of 0.1%.
    assert fit_study.faulted(name, fit_study.RIGHT[name], data_sets=24, sizes=[45]) <= 3 / 24


def test_the_headlines_prior_is_checked_among_many_terms():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 14))).add_prefix("x")
    data = data.assign(
        treated=np.where(np.arange(200) < 12, "yes", "no"), y=rng.integers(0, 2, 200)
    )
    formula = f"y ~ treated + {' + '.join(data.columns[:14])}"
    prior = {"treated[T.yes]": "normal(2, sd=0.2)"}
    result = bayes_epi.run(
        "regression",
        data,
        formula=formula,
        family="binomial",
        prior=prior,
        samplers="nuts",
        draws=1_000,
    )
    assert result.prior_check.startswith("The prior influences treated[T.yes]")
    assert (result.leading, result.prior_standing) == (["treated[T.yes]"], "concern")
    assert next(iter(result.sensitivity)) == "treated[T.yes]"
    assert len(result.sensitivity) == 16


def test_a_prior_that_drives_the_result_is_named():
    assert example("gamma-data", "tutorial").prior_check.startswith("The prior influences")
    assert example("airline-fatalities").prior_check.startswith("The prior does not drive")
    assert "flat" in example("airline-trend").prior_check


def test_sensitivity_is_that_of_arviz():
    problem = bayes_epi.define("gamma-data", prior="tutorial")
    draws = gibbs.sample(problem.target(), draws=1_000)
    terms, likelihood = problem.log_priors(draws), problem.log_terms(draws).likelihood
    tree = az.from_dict(
        {
            "posterior": draws.arrays(),
            "log_prior": {name: draws.by_chain(term) for name, term in terms.items()},
            "log_likelihood": {"y": draws.by_chain(likelihood)},
        }
    )
    ours = criticism.prior_check(draws, draws.names, terms, likelihood)[2]
    for part in ("prior", "likelihood"):
        theirs = az.psense(tree, group=part)
        for name in draws.names:
            assert ours[name][part] == pytest.approx(float(theirs[name]), rel=1e-3)


def test_the_methods_paragraph_states_what_was_done_and_never_overclaims():
    result = example("airline-fatalities")
    for fact in ("26 counts", "Gamma(shape=0.01, rate=0.01)", "R-hat", "Gibbs", "pymc 6", "agreed"):
        assert fact in result.methods()
    short = bayes_epi.run("airline-fatalities", draws=60).methods()
    assert "not confirmed" in short
    assert "agreed" not in short
