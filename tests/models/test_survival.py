"""Cox and Weibull regression against their definitions, SciPy, and R's survival package."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import logsumexp
from support import assert_mean, assert_moments, example

import bayes_epi
from analyses.benchmarks.design_fit_study import SURVIVAL, checked, cohort
from bayes_epi import Draws, InputError, define
from bayes_epi.samplers import independence

LEUKAEMIA = pd.read_csv(bayes_epi.data_file("leukaemia.csv"))
LUNG = pd.read_csv(bayes_epi.data_file("lung_cancer.csv"))
LUNG = LUNG.assign(start=np.where(LUNG.index % 3, 0, LUNG.time // 2), g=LUNG.index % 2)
PLAIN, RELAPSE = "Surv(time, status == 2) ~ age + sex", "Surv(weeks, relapse) ~ placebo"
LATE = "Surv(start, time, status == 2) ~ age + sex"


def model(data, formula, family="cox", **options):
    return define("regression", data, formula=formula, family=family, **options)


def at(problem, *points):
    return Draws(problem.names, np.array(points, dtype=float).T, (len(points),))


def log_likelihoods(problem, *points):
    return problem.log_terms(at(problem, *points)).likelihood


def quick_draws(problem):
    return independence.sample(problem.target(), draws=1_000)


def untidy(seed, rows=25):
    """With ties, late entry, strata and frequencies."""
    rng = np.random.default_rng(seed)
    start = rng.integers(6, size=rows) * rng.integers(2, size=rows)
    columns = {"start": start, "stop": start + rng.integers(1, 5, rows), "x": rng.normal(size=rows)}
    columns |= {name: rng.integers(2, size=rows) for name in ("died", "z", "g")}
    return pd.DataFrame(columns | {"times": rng.integers(1, 4, rows)})


def efron(data, beta):
    data, total = data.loc[data.index.repeat(data.times)], 0.0
    eta = data[["x", "z"]].to_numpy() @ beta
    for g, time in set(zip(data.g[data.died == 1], data.stop[data.died == 1], strict=True)):
        at_risk = ((data.g == g) & (data.start < time) & (time <= data.stop)).to_numpy()
        tied = at_risk & ((data.stop == time) & (data.died == 1)).to_numpy()
        total += eta[tied].sum()
        for gone in range(tied.sum()):
            total -= logsumexp(eta, b=at_risk - tied * gone / tied.sum())
    return total


def untidy_model(seed, family):
    formula = "Surv(start, stop, died) ~ x + z" + (" + strata(g)" if family == "cox" else "")
    return model(untidy(seed), formula, family, columns={"frequency": "times"})


@given(st.integers(0, 10**6))
def test_the_partial_likelihood_is_efrons(seed):
    assume(untidy(seed).died.sum() > 5)
    problem, beta = untidy_model(seed, "cox"), np.random.default_rng(seed).normal(size=2)
    known = efron(untidy(seed), beta)
    assert log_likelihoods(problem, beta)[0] == pytest.approx(known)
    eta = (problem.design.matrix @ beta)[None]
    assert problem.likelihood.log_likelihoods(eta, np.ones(1))[0] == pytest.approx(known)


def test_the_partial_likelihood_survives_huge_coefficients():
    data = untidy(0).assign(start=0)
    problem = model(data, "Surv(stop, died) ~ x + z + strata(g)", columns={"frequency": "times"})
    assert log_likelihoods(problem, [900, -50])[0] == pytest.approx(efron(data, [900, -50]))


@given(st.integers(0, 10**6))
def test_the_weibull_likelihood_matches_scipy(seed):
    data = untidy(seed)
    assume(data.stop[data.died == 1].nunique() > 1)
    problem, points = (
        untidy_model(seed, "weibull"),
        np.random.default_rng(seed).random((2, 4)) + 0.1,
    )

    def scipys(intercept, x, z, shape):
        scale = problem.unit * np.exp(-(intercept + x * data.x + z * data.z) / shape)
        time = stats.weibull_min(shape, scale=scale)
        ends = np.where(data.died, time.logpdf(data.stop), time.logsf(data.stop))
        return data.times @ (ends - time.logsf(data.start))

    known = np.diff([scipys(*point) for point in points])
    assert np.diff(log_likelihoods(problem, *points)) == pytest.approx(known)


@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_the_graph_and_the_density_differ_by_a_constant(family):
    problem = untidy_model(1, family)
    graph, target = problem.reference_model(), problem.target()
    log_density = graph.compile_fn(graph.logp(jacobian=False), mode="FAST_COMPILE")
    gaps, size = [], len(problem.terms)
    for theta in np.random.default_rng(0).uniform(0.2, 2, (4, len(target.names))):
        point = {"whitened": theta[:size]}
        if problem.extra:
            point["shape_log__"] = np.array(np.log(theta[-1]))
        gaps.append(log_density(point) - target.log_density_at(theta[:, None])[0])
    assert np.ptp(gaps) < 1e-8


def test_redrawn_exposures_give_the_partial_likelihoods_slope():
    """Fisher's identity: on average, the Poisson terms have the slope of what they stand for."""
    likelihood, rng = untidy_model(2, "cox").likelihood, np.random.default_rng(0)
    rows, (eta, direction) = likelihood.rows, rng.normal(size=(2, 25))
    state, slopes = np.r_[eta, rows.size], []
    for _ in range(4_000):
        likelihood.redraw_sizes(state, likelihood.redraw_data, rng)
        slopes.append(direction @ (rows.weight * (rows.y - state[25:] * np.exp(eta))))
    ends = likelihood.log_likelihoods(eta + np.outer([-1e-5, 1e-5], direction), np.ones(2))
    assert_mean(np.reshape(slopes, (4, -1)), np.diff(ends)[0] / 2e-5)


@pytest.mark.parametrize(
    ("formula", "estimates", "log_likelihood", "cox_zph"),
    [
        (PLAIN, [0.0170453318, -0.5132185171], -742.848246, [0.209202826, 2.607671704]),
        (
            f"{LATE} + strata(g)",
            [0.0172629633, -0.5286447019],
            -608.744042,
            [0.25756954, 2.6874564],
        ),
    ],
)
def test_cox_matches_r(formula, estimates, log_likelihood, cox_zph):
    problem = model(LUNG, formula, prior={"age": "flat", "sex": "flat"})
    assert problem.natural_target().point == pytest.approx(estimates, rel=1e-5)
    assert log_likelihoods(problem, estimates)[0] == pytest.approx(log_likelihood, abs=1e-5)
    tests = problem.changes_over_time(problem.design.matrix @ estimates)
    assert [chi_square for chi_square, _ in tests.values()] == pytest.approx(cox_zph, rel=1e-5)


def test_weibull_matches_r():
    problem = model(LUNG, PLAIN, "weibull")
    found = optimize.minimize(
        lambda point: -log_likelihoods(problem, point)[0],
        problem.natural_target().point,
        method="Nelder-Mead",
        options={"xatol": 1e-7, "fatol": 1e-10},
    )
    assert found.x[1:] == pytest.approx([0.0162549038, -0.5067099788, 1.32617034], rel=1e-4)


def test_the_leukaemia_example_matches_quadrature_of_rs_likelihood(tmp_path):
    result = example("leukaemia")
    assert (result.verdict, result.fit_standing) == ("agree", "fine")
    assert "hazard ratio for placebo 1 against 0" in result.headline
    assert "Efron" in result.methods()
    for fit in result.fits.values():
        assert_moments(fit.draws["placebo"], 1.548008, 0.411441)
    for curve, known in zip(result.curves, [0.7529, 0.3810], strict=True):  # R's survfit
        assert curve.observed[curve.times.index(10)] == known
    assert bayes_epi.load(result.save(tmp_path, report=False)).curves == result.curves


def test_predicted_survival_matches_r():
    problem = model(LEUKAEMIA, RELAPSE)
    draws, rng = at(problem, *[[1.57212515]] * 4_000), np.random.default_rng(0)
    found = problem.predictions(draws, {"time": [10], "placebo": [0, 1]}, rng)
    assert found[0].label == "survival at weeks 10, placebo 0"
    for each, known in zip(found, [0.802617988, 0.346761889], strict=True):
        assert_mean(np.log(each.values).reshape(4, -1), np.log(known))
    for asked, message in (({"placebo": [1]}, "weeks=T"), ({"weeks": [36]}, "Nobody")):
        with pytest.raises(InputError, match=message):
            problem.predictions(draws, asked, rng)


def test_weibull_survival_is_averaged_over_what_is_not_set():
    problem, point = model(LUNG, PLAIN, "weibull"), [0.1, 0.01, -0.5, 1.3]
    asked = {"time": [365], "sex": [2]}
    (found,) = problem.predictions(at(problem, point), asked, np.random.default_rng(0))
    hazards = np.exp(0.1 + 0.01 * LUNG.age - 1) * (365 / problem.unit) ** 1.3
    assert found.label == "survival at time 365, sex 2, averaged over age"
    assert found.values[0] == pytest.approx(np.exp(-hazards).mean())


def test_a_weibull_without_covariates_gives_the_median():
    problem = model(LUNG, "Surv(time, status == 2) ~ 1", "weibull")
    median, _ = problem.quantities(at(problem, [0.0, 1.0]), np.random.default_rng(0))
    assert median.values[0] == pytest.approx(problem.unit * np.log(2))


@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_private_curves_hide_single_events_and_follow_kaplan_meier(family):
    problem = model(LUNG, "Surv(start, time, status == 2) ~ sex + age", family)
    curves = problem.survival_curves(quick_draws(problem), np.random.default_rng(0), private=True)
    for sex, curve in zip((1, 2), curves, strict=True):
        deaths = LUNG.time[(LUNG.sex == sex) & (LUNG.status == 2)]
        steps = [deaths.between(a, b, "right").sum() for a, b in pairwise([0, *curve.times])]
        assert len(steps) > 3
        assert not set(steps) & {1, 2, 3, 4}
        assert not np.any(np.array(curve.times) % 50)
        assert np.abs(np.subtract(curve.observed, curve.q50)).max() < 0.1


@pytest.mark.parametrize(
    ("family", "fault", "words"),
    [
        ("cox", "crossing hazards", "the ratio for arm changes with time"),
        ("weibull", "crossing hazards", "the ratio for arm changes with time"),
        ("weibull", "a bathtub hazard", "does not follow a Weibull curve"),
    ],
)
def test_the_check_of_fit_can_fail(family, fault, words):
    rng = np.random.default_rng(0)
    standing, sentence = checked(cohort(rng, 1_000, fault), family, SURVIVAL, rng)
    assert standing == "concern"
    assert words in sentence


def test_few_events_cannot_pass():
    rng = np.random.default_rng(0)
    assert checked(cohort(rng, 9), "cox", SURVIVAL, rng)[0] == "unchecked"


@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_an_arm_without_events_is_named_and_never_passes(family):
    data = LEUKAEMIA.assign(relapse=LEUKAEMIA.relapse * LEUKAEMIA.placebo)
    problem = model(data, RELAPSE, family)
    assert "Separation" in problem.caveats(quick_draws(problem))[0]
    assert checked(data, family, RELAPSE, np.random.default_rng(0))[0] != "fine"
    with pytest.raises(InputError, match=r"no limit to .*placebo"):
        model(
            data,
            RELAPSE,
            family,
            prior={"placebo": "flat", **dict.fromkeys(problem.priors.keys() & {"centre"}, "flat")},
        )


def test_times_that_differ_by_rounding_are_tied_and_zero_is_a_time():
    exact = LEUKAEMIA.assign(weeks=LEUKAEMIA.weeks - 1)
    blurred = exact.assign(weeks=exact.weeks * (1 + 1e-13 * exact.index))
    for data in (exact, blurred):
        assert log_likelihoods(model(data, RELAPSE), [0])[0] == pytest.approx(-93.18427)


@pytest.mark.parametrize(
    ("status", "event", "options"),
    [
        (LUNG.status, "status", {"event": "2"}),
        (LUNG.status.map({1: "no", 2: "yes"}), "status", {}),
        (LUNG.status.map({1: "alive", 2: "dead"}), "status == 'dead'", {}),
        (LUNG.status.where(LUNG.status == 2, LUNG.g), "event = status == 2", {}),
    ],
)
def test_the_ways_to_name_the_event(status, event, options):
    problem = model(LUNG.assign(status=status), f"Surv(time, {event}) ~ sex", **options)
    assert problem.follow_up.events == 165


@pytest.mark.parametrize(
    ("change", "formula", "family", "message"),
    [
        ({}, "Surv(time, status) ~ sex", "cox", "--event 1 or --event 2"),
        ({}, "Surv(time, status == 3) ~ sex", "cox", "never 3"),
        ({}, "Surv(time / 7, status) ~ sex", "cox", "Cannot read Surv"),
        ({}, "status ~ sex", "cox", "go together"),
        ({}, PLAIN, "poisson", "go together"),
        ({}, f"{PLAIN} + strata(g)", "weibull", r"strata\(\) is for"),
        ({}, f"{PLAIN} + strata(g):age", "cox", "a term of its own"),
        ({}, f"{PLAIN} + strata(sex)", "cox", "differ in sex"),
        ({}, f"{PLAIN} - 1", "weibull", "own baseline"),
        ({}, "Surv(time, status == 2) ~ strata(g)", "cox", "needs a covariate"),
        ({"status": 0}, "Surv(time, status) ~ sex", "cox", "has no event"),
        ({"time": LUNG.time - 6}, PLAIN, "cox", r"row \d+, column 'time': -1 is negative"),
        ({"time": LUNG.time - 5}, PLAIN, "weibull", "cannot put at 0"),
        ({"time": 7}, PLAIN, "weibull", "the same time"),
        ({"start": 5}, LATE, "cox", r"row \d+, column 'time': 5 is not after 'start'"),
    ],
)
def test_bad_input_is_refused(change, formula, family, message):
    with pytest.raises(InputError, match=message):
        model(LUNG.assign(**change), formula, family)


def test_a_risk_needs_a_time():
    with pytest.raises(InputError, match="--predict time=T"):
        model(LUNG, PLAIN, measure="risk-ratio")


@pytest.mark.parametrize("family", ["cox", "weibull"])
@pytest.mark.parametrize("formula", [PLAIN, f"{PLAIN} + (1 | g)"])
def test_the_hazard_ratio_may_be_asked_for(formula, family):
    asked = model(LUNG, formula, family, measure="hazard-ratio")
    assert asked.in_prose() == model(LUNG, formula, family).in_prose()
