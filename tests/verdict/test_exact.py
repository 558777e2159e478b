"""Evidence from log densities, which has no Monte Carlo error."""

from functools import cache

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayes_epi
from analyses.verdict_study import saved_densities as study
from bayes_epi import InputError

regression = cache(study.regression)


def planted(name):
    return next(each for each in regression().planted if each.name == name)


@cache
def right_draws():
    return study.sampled(regression(), regression().log_density, np.random.default_rng(0))


@pytest.mark.parametrize("make", [regression, study.hierarchy])
def test_200_draws_name_each_planted_mistake_and_no_innocent_column_is_blamed(make):
    rows = pd.DataFrame(study.trials(make(), 0, digits=(8,)))
    mistakes = rows[rows["trial"] == "saved density"]
    assert list(mistakes.loc[~mistakes["named"].astype(bool), "name"]) == []
    innocent = rows[rows["trial"] == "innocent column"]
    assert len(innocent) >= 10
    assert not innocent["reason"].str.contains("has another model").any()


@given(
    power=st.integers(-8, 8),
    constant=st.floats(-1e4, 1e4),
    factor=st.sampled_from([1, -1, -2]),
    digits=st.integers(3, 17),
)
def test_no_scale_constant_or_rounding_convicts(power, constant, factor, digits):
    values = right_draws()
    column = regression().log_density(values) + power / 2 * np.log(values["sigma"]) + constant
    assert study.checked(regression(), values, factor * column, digits).verdict == "inconclusive"


def test_a_mistake_far_too_small_for_the_draws_to_show_is_found():
    values = right_draws()
    column = regression().log_density(values) + values["a"] ** 2 / 200
    result = bayes_epi.check(values | {"logp": column}, regression().model)
    assert (result.verdict, result.fits["draws"].causes[0].parameters) == ("disagree", ["a"])
    assert "The draws alone do not show it" in result.reason
    ignored = bayes_epi.check(values | {"logp": column}, regression().model, log_density="none")
    assert ignored.verdict == "inconclusive"
    named = bayes_epi.check(values | {"mine": column}, regression().model, log_density="mine")
    assert named.verdict == "disagree"
    with pytest.raises(InputError, match="no such column"):
        bayes_epi.check(values, regression().model, log_density="mine")


def test_a_column_that_the_draws_do_not_follow_convicts_nobody():
    values = right_draws()
    column = planted("half the rows").log_density(values)
    result = bayes_epi.check(values | {"lp": column}, regression().model)
    assert result.verdict == "inconclusive"
    assert "the draws do not follow it" in result.fits["draws"].draws.notes[-1]


@pytest.fixture(scope="module")
def rate_model():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=[3, 0, 4])
    return model


def test_a_right_density_puts_the_blame_on_the_steps(rate_model):
    rate = np.random.default_rng(0).gamma(8, 1 / 4, (4, 1_000))  # the posterior is gamma(9, 4)
    without = bayes_epi.check({"rate": rate}, rate_model).fits["draws"].causes[0]
    result = bayes_epi.check({"rate": rate, "lp": 8 * np.log(rate) - 4 * rate}, rate_model)
    cause = result.fits["draws"].causes[0]
    assert (without.confidence, cause.id, cause.confidence) == (
        "possible",
        "missing-jacobian",
        "likely",
    )
    assert "the model is right, and the steps" in result.reason


def test_the_likelihood_alone_names_a_lost_prior_once_the_draws_bear_it_out(rate_model):
    def verdict(shape, scale):
        rate = np.random.default_rng(0).gamma(shape, scale, (4, 1_000))
        result = bayes_epi.check({"rate": rate, "lp": 7 * np.log(rate) - 3 * rate}, rate_model)
        return result.verdict, [cause.message for cause in result.fits["draws"].causes]

    assert verdict(9, 1 / 4)[0] != "disagree"
    assert verdict(8, 1 / 3) == (
        "disagree",
        ["The saved log density lacks the prior on rate: it is the likelihood alone."],
    )


def test_the_saved_density_is_saved_with_the_result(tmp_path):
    values = right_draws()
    column = regression().log_density(values)
    bayes_epi.check(values | {"lp": column}, regression().model).save(tmp_path, report=False)
    assert np.array_equal(bayes_epi.load(tmp_path).fits["draws"].draws.log_densities, column)


@pytest.mark.parametrize("mistake", regression().planted, ids=lambda mistake: mistake.name)
def test_check_density_names_the_term(mistake):
    finding = bayes_epi.check_density(mistake.log_density, regression().model)
    assert (finding.verdict, finding.causes[0].id) == ("disagree", mistake.cause)
    assert mistake.words in finding.causes[0].message


def test_check_density_says_where_an_unknown_term_lies():
    def student_prior(point):
        return regression().log_density(point) - 2 * np.log1p((point["b"] - 1) ** 2 / 3)

    (cause,) = bayes_epi.check_density(student_prior, regression().model).causes
    assert "a function of b alone" in cause.message
