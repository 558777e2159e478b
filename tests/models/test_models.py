import importlib.util

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import assert_mean, assert_moments, example

import bayes_epi
from bayes_epi import Draws, InputError, define, priors
from bayes_epi.catalogue import EXAMPLES
from bayes_epi.posterior.compiled import CompiledModel
from bayes_epi.samplers import independence

VARIANTS = [
    *((name, None) for name in EXAMPLES if name not in ("cbpp-herds", "scottish-lip-cancer")),
    ("new-haven", "conjugate"),
    ("new-haven", "non-informative"),
    ("airline-fatalities", "mu=gamma(0, rate=0)"),
    ("airline-trend", {"alpha": "normal(20, sd=3)", "beta": "normal(0, precision=4)"}),
]
positive = st.floats(0.05, 20)


@pytest.mark.parametrize(("name", "prior"), VARIANTS)
def test_pymc_and_hand_written_densities_differ_by_a_constant(name, prior):
    problem = define(name, prior=prior)
    compiled = CompiledModel(problem.pymc_model(), problem.variables)
    height, data = compiled.log_density_and_gradient
    size = compiled.start.size

    def natural(positions):
        return Draws(compiled.names, compiled.expand(positions), (1,)).select(problem.free_names)

    # PyMC's density is of its own coordinates, so take away their Jacobian.
    gaps, step = [], 1e-5 * np.eye(size)
    for point in compiled.start + np.random.default_rng(0).normal(0, 0.2, (5, size)):
        ahead, behind = (natural(point[:, None] + move).values for move in (step, -step))
        jacobian = np.linalg.slogdet(ahead - behind)[1]
        ours = problem.log_density(natural(point[:, None]))[0]
        gaps.append(height(point, *data)[0] - jacobian - ours)
    assert np.ptp(gaps) < 1e-6


def assert_matches_scipy(problem, points, log_density):
    ours = problem.natural_target().log_density_at(np.array(points).T)
    theirs = [log_density(*point) for point in points]
    assert ours[0] - ours[1] == pytest.approx(theirs[0] - theirs[1], rel=1e-8, abs=1e-6)


values = st.lists(st.integers(1, 999), min_size=6, max_size=20, unique=True).map(
    lambda whole: np.array(whole) / 100
)
counts = st.lists(st.integers(0, 50), min_size=3, max_size=12).map(np.array)
two_points = st.tuples(*[st.tuples(positive, positive)] * 2)


@given(values, two_points, positive, positive)
def test_normal_density(y, points, a, b):
    prior = {"mu": priors.normal(a, sd=b), "sigma2": priors.inverse_gamma(a, scale=b)}
    assert_matches_scipy(
        define("normal", y, prior=prior),
        points,
        lambda mu, sigma2: (
            stats.norm.logpdf(y, mu, sigma2**0.5).sum()
            + stats.norm.logpdf(mu, a, b)
            + stats.invgamma.logpdf(sigma2, a, scale=b)
        ),
    )


@given(values, two_points, positive, positive)
def test_gamma_density(y, points, a, b):
    prior = {"shape": priors.gamma(a, rate=b), "scale": priors.gamma(a, scale=b)}
    assert_matches_scipy(
        define("gamma", y, prior=prior),
        points,
        lambda shape, scale: (
            stats.gamma.logpdf(y, shape, scale=scale).sum()
            + stats.gamma.logpdf(shape, a, scale=1 / b)
            + stats.gamma.logpdf(scale, a, scale=b)
        ),
    )


@given(counts, positive, positive, positive, positive)
def test_poisson_rate_density(count, first, second, a, b):
    exposure = np.arange(1.0, len(count) + 1)
    data = {"count": count, "exposure": exposure}
    assert_matches_scipy(
        define("poisson-rate", data, prior={"mu": priors.gamma(a, rate=b)}),
        [(first,), (second,)],
        lambda mu: (
            stats.poisson.logpmf(count, mu * exposure).sum()
            + stats.gamma.logpdf(mu, a, scale=1 / b)
        ),
    )


@given(counts, two_points)
def test_poisson_trend_density(count, points):
    t, exposure = np.arange(len(count)) // 2, np.arange(1.0, len(count) + 1)
    assert_matches_scipy(
        define("poisson-trend", {"count": count, "time": t + 1990, "exposure": exposure}),
        points,
        lambda alpha, beta: stats.poisson.logpmf(count, (alpha + beta * t) * exposure).sum(),
    )


def test_a_factory_gives_a_model_that_pymc_samples_unaided():
    model = bayes_epi.models.airline_trend()
    assert type(model) is pm.Model
    posterior = pm.sample(model=model, chains=4, random_seed=1, progressbar=False).posterior
    assert_moments(posterior["beta"].to_numpy(), -0.94047, 0.53993)


def many_rows(model):
    rng = np.random.default_rng(1)
    time = np.repeat(np.arange(30), 100)
    return {
        "normal": {"y": rng.normal(5e9, 2e-2, 3000)},
        "gamma": {"y": rng.gamma(400, 1e-9, 3000)},
        "poisson-rate": {"count": rng.poisson(3e6, 3000), "exposure": np.full(3000, 1e14)},
        "poisson-trend": {"count": rng.poisson(3e6 + time * 1e3), "time": time * 3600 + 1.7e9},
    }[model]


@pytest.mark.parametrize("model", ["normal", "gamma", "poisson-rate", "poisson-trend"])
def test_many_rows_in_extreme_units_agree(model):
    result = bayes_epi.run(model, many_rows(model))
    assert result.verdict == "agree", result.reason
    assert not result.caveats


@pytest.mark.parametrize("factor", [1e-9, 3600, 1e12])
@pytest.mark.parametrize(
    ("model", "powers"), [("normal", {"mu": 1, "sigma2": 2}), ("gamma", {"shape": 0, "scale": 1})]
)
def test_default_priors_follow_a_change_of_units(model, powers, factor):
    y = np.random.default_rng(2).gamma(2, 3, 12)
    plain, scaled = (
        independence.sample(define(model, data).target(), seed=seed)
        for seed, data in enumerate((y, y * factor))
    )
    for name, power in powers.items():
        assert_mean(scaled[name] / factor**power - plain[name], 0)


@pytest.mark.parametrize("count", [[0, 0, 0, 1, 0, 2, 3, 5], [9, 4, 3, 1, 0, 0, 0, 0], [0] * 8])
def test_rates_near_zero_match_quadrature(count):
    ends = (np.arange(1500) + 0.5) * 25 / 1500
    first, last = np.meshgrid(ends, ends, indexing="ij")
    slope = (last - first) / 7
    mass = np.exp(sum(stats.poisson.logpmf(y, first + slope * t) for t, y in enumerate(count)))
    result = bayes_epi.run("poisson-trend", {"count": count, "time": range(2001, 2009)})
    assert result.verdict == "agree", result.reason
    for name, grid in {"alpha": first, "beta": slope}.items():
        mean = np.average(grid, weights=mass)
        sd = np.average((grid - mean) ** 2, weights=mass) ** 0.5
        for fit in result.fits.values():
            assert_moments(fit.draws[name], mean, sd)


def test_overdispersion_is_named_only_when_present():
    wild = bayes_epi.run("poisson-rate", [3, 50, 7, 90, 12, 41], samplers="exact")
    assert "overdispersed" in wild.caveats[0]
    assert "overdispersed" in str(wild)
    assert not example("airline-fatalities").caveats


@pytest.mark.parametrize(
    ("model", "data", "prior", "message"),
    [
        ("poisson-rate", [1, 2.5], None, "row 2.*2.5 is not a whole number"),
        ("poisson-rate", [1, -2], None, "row 2.*negative"),
        ("poisson-rate", [1e15], None, "above the limit"),
        ("poisson-rate", {"count": [1, 2], "exposure": [1, 0]}, None, "'exposure': 0 is not above"),
        ("poisson-rate", [0, 0], "mu=gamma(0, rate=0)", "improper"),
        ("poisson-rate", pd.DataFrame({"count": [1, None, 3]}), None, "row 2"),
        ("poisson-trend", {"count": [1, 2, 3], "time": [5, 5, 5]}, None, "improper"),
        ("poisson-trend", {"count": [1], "time": [5]}, None, "at least 3 rows"),
        ("gamma", [1, 0, 2], None, "row 2.*not above 0"),
        ("gamma", [2, 2, 2], None, "the same"),
        ("gamma", [1, 2, 3], "scale=gamma(1, rate=0)", "improper"),
        ("normal", [0.1] * 9, None, "improper"),
        ("normal", [1, 2, 3], None, "too few"),
        ("normal", [1, 2, 3, 1e200], None, "too large"),
        ("normal", None, None, "--data"),
        ("new-haven", [1, 2], None, "its own data"),
        ("new-havn", None, None, "Did you mean new-haven"),
        ("new-haven", None, "mu=normal(50, 10)", "sd=... or precision="),
        ("new-haven", None, "mu=normal(50, sd=1, precision=1)", "exactly one"),
        ("new-haven", None, "mu=normal(50, sd=-1)", "above 0"),
        ("new-haven", None, "mu=normal(1e999, sd=1)", "finite"),
        ("new-haven", None, "mu=gamma(1, rate=1)", "must be flat"),
        ("new-haven", None, "mu=cauchy(0, 1)", "not a prior"),
        ("new-haven", None, "mu=normal(len('x'), sd=1)", "Cannot read"),
        ("new-haven", None, "tau=flat", "mu, sigma2"),
        ("new-haven", None, "vague", "semi-conjugate"),
    ],
)
def test_bad_input_is_refused_with_its_cause(model, data, prior, message):
    with pytest.raises(InputError, match=message):
        define(model, data, prior=prior)


def test_prior_conventions():
    assert priors.parse("Normal(1, precision=0.25)") == priors.Normal(1, 2)
    assert priors.parse("normal(mean=1, variance=4)") == priors.Normal(1, 2)
    assert priors.parse("gamma(2, scale=4)") == priors.Gamma(2, 0.25)
    assert priors.parse("inverse-gamma(2, scale=4)") == priors.InverseGamma(2, 4)


@pytest.mark.parametrize("name", bayes_epi.models.__all__)
def test_no_module_hides_a_factory(name):
    assert importlib.util.find_spec(f"bayes_epi.models.{name}") is None
