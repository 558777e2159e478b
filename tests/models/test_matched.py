"""Conditional logistic regression against enumeration, SciPy, closed forms and R's clogit."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import digamma, logsumexp, polygamma
from support import assert_moments, example

import bayes_epi
from analyses.benchmarks.design_fit_study import MATCHED, checked, matched
from bayes_epi import Draws, InputError, define
from bayes_epi.samplers import independence

INFERTILITY = pd.read_csv(bayes_epi.data_file("infertility.csv"))
TERMS = "case ~ spontaneous + induced"
FORMULA, BY_EXPOSURE = f"{TERMS} + strata(stratum)", "case ~ exposed + strata(set)"
FLAT = {"spontaneous": "flat", "induced": "flat"}


def model(data, formula=FORMULA, **options):
    return define("regression", data, formula=formula, family="binomial", **options)


def at(problem, *points):
    return Draws(problem.names, np.array(points, dtype=float).T, (len(points),))


def gain(problem, beta):
    """In log likelihood, over no effect."""
    return np.diff(problem.log_terms(at(problem, np.zeros(len(beta)), beta)).likelihood)[0]


def uneven(seed):
    rng = np.random.default_rng(seed)
    sets = np.r_[np.repeat([0, 1], 4), rng.integers(2, 9, 28)]
    case = np.r_[1, 0, 0, 0, 1, 1, 0, 0, rng.integers(2, size=28)]
    exposed = np.r_[1, 0, 1, 0, 1, 0, 1, 0, rng.integers(2, size=28)]
    return pd.DataFrame(
        {"set": sets, "case": case, "exposed": exposed, "dose": rng.normal(size=36)}
    )


def tables(*cells):
    """Each is the cases among the exposed, the exposed, and the same for the others."""
    rows = [
        (number, exposed, *cell[2 - 2 * exposed :][:2])
        for number, cell in enumerate(cells)
        for exposed in (1, 0)
    ]
    return pd.DataFrame(rows, columns=["set", "exposed", "case", "trials"])


def pairs(case_only, control_only, both=3):
    exposed = [1, 0] * case_only + [0, 1] * control_only + [1, 1] * both
    rows = np.arange(len(exposed))
    return pd.DataFrame({"set": rows // 2, "case": 1 - rows % 2, "exposed": exposed})


@given(st.integers(0, 10**6), st.sampled_from([1, 300]))
def test_the_likelihood_matches_enumeration(seed, scale):
    data, beta = uneven(seed), np.random.default_rng(seed).normal(0, scale, 2)
    known = 0.0
    for _, one in data.groupby("set"):
        eta = one[["exposed", "dose"]].to_numpy() @ beta
        ways = [sum(chosen) for chosen in combinations(eta, one.case.sum())]
        known += eta @ one.case - logsumexp(ways) + np.log(len(ways))
    assert gain(model(data, MATCHED), beta) == pytest.approx(known)


def test_a_large_set_is_fishers_noncentral_hypergeometric():
    problem = model(tables((1_300, 2_000, 1_500, 3_000)), BY_EXPOSURE)
    known = [stats.nchypergeom_fisher.logpmf(1_300, 5_000, 2_000, 2_800, r) for r in (1, 2)]
    assert gain(problem, [np.log(2)]) == pytest.approx(known[1] - known[0])


@pytest.mark.parametrize(
    ("data", "formula"),
    [
        (uneven(0), MATCHED),
        (tables((1_300, 2_000, 1_500, 3_000), (3, 9, 1, 7)), BY_EXPOSURE),
        (tables((30, 50, 0, 40), (4, 4, 0, 9)), BY_EXPOSURE),  # separated
    ],
)
def test_the_graph_and_the_density_differ_by_a_constant(data, formula):
    problem = model(data, formula)
    graph, target = problem.reference_model(), problem.target()
    log_density = graph.compile_fn(graph.logp(), mode="FAST_COMPILE")
    points = np.outer([-2, 0, 3, 12], np.ones(len(target.names)))
    gaps = [log_density({"whitened": point}) for point in points] - target.log_density_at(points.T)
    assert np.ptp(gaps) < 1e-7


@pytest.mark.parametrize(
    ("sets", "estimates", "known"),
    [
        ("stratum", [1.985875517, 1.409011632], 90.779354851 - 64.202236924),
        ("education", [1.187195871, 0.422849998], 151.539394697 - 133.400235487),
    ],
)
def test_it_matches_clogit(sets, estimates, known):
    problem = model(INFERTILITY, f"{TERMS} + strata({sets})", prior=FLAT)
    assert problem.natural_target().point == pytest.approx(estimates, rel=1e-4)
    assert gain(problem, estimates) == pytest.approx(known)


@pytest.mark.parametrize(("case_only", "control_only"), [(20, 7), (6, 0)])
def test_pairs_give_mcnemars_beta_posterior(case_only, control_only):
    problem = model(pairs(case_only, control_only), BY_EXPOSURE)
    draws, shapes = independence.sample(problem.target()), np.array([case_only, control_only]) + 0.5
    assert_moments(draws["exposed"], digamma(shapes) @ [1, -1], polygamma(1, shapes).sum() ** 0.5)
    assert any("Separation" in each for each in problem.caveats(draws)) == (not control_only)


def test_the_example():
    result = example("infertility")
    assert (result.verdict, result.fit_standing) == ("agree", "fine")
    assert "odds ratio for a rise of 1 in spontaneous" in result.headline
    assert "83 cases and 165 controls in 83 matched sets" in result.methods()


def test_sets_without_a_case_or_a_control_are_left_out_and_counted():
    broken = INFERTILITY.stratum.isin([1, 2]) & (INFERTILITY.case == 1)
    problem = model(INFERTILITY[~broken & ((INFERTILITY.stratum != 3) | (INFERTILITY.case == 1))])
    whole = model(INFERTILITY[INFERTILITY.stratum > 3])
    assert gain(problem, [1, 1]) == pytest.approx(gain(whole, [1, 1]))
    counted = "2 sets with no case and 1 set with no control"
    assert f"80 matched sets (not counting {counted})" in problem.in_prose()[1]
    assert counted in problem.caveats(at(problem, [1, 1]))[0]


def test_a_level_for_every_few_rows_points_here():
    for sets, is_named in (("stratum", True), ("education", False)):
        problem = model(INFERTILITY, f"{TERMS} + C({sets})")
        caveats = " ".join(problem.caveats(at(problem, problem.natural_target().point)))
        assert (f"strata({sets})" in caveats and f"(1 | {sets})" in caveats) == is_named


def test_what_the_sets_share_may_modify_an_effect():
    assert model(INFERTILITY, f"{FORMULA} + spontaneous:age").names[-1] == "spontaneous:age"


def test_the_check_of_fit_can_fail_and_passes_only_if_it_could():
    rng = np.random.default_rng(0)
    curved = matched(rng, sets=400, fault="a missing curve")
    assert "the curve in dose" in checked(curved, "binomial", MATCHED, rng)[1]
    opposed = tables((40, 50, 10, 50), (10, 50, 40, 50))
    assert "differs between the sets" in checked(opposed, "binomial", BY_EXPOSURE, rng)[1]
    assert checked(pairs(40, 20), "binomial", BY_EXPOSURE, rng)[0] == "unchecked"
    assert checked(matched(rng, sets=8), "binomial", MATCHED, rng)[0] != "fine"


@pytest.mark.parametrize(
    ("data", "formula", "options", "message"),
    [
        (INFERTILITY, f"{FORMULA} + age", {}, "differ in age"),
        (INFERTILITY, f"{FORMULA} + I(age + induced)", {}, "Within each matched set"),
        (INFERTILITY, "case ~ age + strata(stratum)", {}, "differ in age"),
        (INFERTILITY.assign(stratum=INFERTILITY.index), FORMULA, {}, "no set has both"),
        (INFERTILITY, FORMULA, {"measure": "risk-ratio"}, "no risks"),
        (pairs(6, 0), BY_EXPOSURE, {"prior": {"exposed": "flat"}}, "no limit to exposed"),
        (tables((10**5, 10**6, 10**5, 10**6)), BY_EXPOSURE, {}, r"Write C\(\)"),
    ],
)
def test_bad_input_is_refused(data, formula, options, message):
    with pytest.raises(InputError, match=message):
        model(data, formula, **options)


def test_there_are_no_risks_to_predict_and_no_random_effects():
    problem = model(INFERTILITY)
    with pytest.raises(InputError, match="no risks"):
        problem.predictions(at(problem, [1, 1]), {"induced": [1]}, np.random.default_rng(0))
    with pytest.raises(InputError, match="random effects"):
        _ = problem.likelihood
