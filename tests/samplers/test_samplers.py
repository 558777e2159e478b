"""The samplers on densities that a user might write, against SciPy's distributions."""

import numpy as np
import pytest
from numba import njit
from scipy import stats
from support import assert_mean, assert_moments

from bayes_epi import InputError, Target, cores, define
from bayes_epi.errors import NotApplicable
from bayes_epi.samplers import exact, gibbs, grid, independence, metropolis

ON_A_DENSITY = [grid, metropolis, independence, gibbs]


def three_kinds_of_bound(theta):
    rate, share, debt = theta[0], theta[1], -theta[2]
    return 0.5 * np.log(rate) - rate + np.log(share) + 4 * np.log(1 - share) - debt


BOUNDS = {"rate": (0, None), "share": (0, 1), "debt": (None, 0)}
START = {"rate": 1.0, "share": 0.5, "debt": -1.0}
JITTED = Target(njit(three_kinds_of_bound), START, BOUNDS)


@njit
def normal(theta, data):
    """Two dimensions, with means data[:2], sds data[2:4] and correlation data[4]."""
    x, y = (theta[0] - data[0]) / data[2], (theta[1] - data[1]) / data[3]
    return -(x * x - 2 * data[4] * x * y + y * y) / (2 * (1 - data[4] ** 2))


@pytest.mark.parametrize("sampler", ON_A_DENSITY)
def test_jacobians_and_hastings_corrections_are_right(sampler):
    draws = sampler.sample(JITTED, draws=50_000)
    assert_moments(draws["rate"], stats.gamma(1.5).mean(), stats.gamma(1.5).std())
    assert_moments(draws["share"], stats.beta(2, 5).mean(), stats.beta(2, 5).std())
    assert_moments(draws["debt"], -1, 1)


@pytest.mark.parametrize("sampler", ON_A_DENSITY)
def test_plain_python_gives_the_same_draws_as_compiled(sampler):
    def log_density(theta):
        return 2 * np.log(theta[0]) - theta[0]

    plain, compiled = (
        sampler.sample(Target(function, {"x": 1.0}, {"x": (0, None)}), draws=300)
        for function in (log_density, njit(log_density))
    )
    np.testing.assert_allclose(plain.values, compiled.values, rtol=1e-7)


@pytest.mark.parametrize("sampler", [grid, metropolis, independence])
@pytest.mark.parametrize(
    "data", [(1e6, -3, 1e4, 1e-5, 0.0), (500, 500, 1, 1, 0.999), (2e-8, 1e9, 1e-9, 1e8, -0.9)]
)
def test_tuning_copes_with_distant_starts_scales_and_correlation(sampler, data):
    draws = sampler.sample(Target(normal, {"x": 0, "y": 0}, data=data))
    assert_moments(draws["x"], data[0], data[2])
    assert_moments(draws["y"], data[1], data[3])
    assert all(0.2 < rate < 0.95 for rate in draws.acceptance.values())


@pytest.mark.parametrize("compile_", [lambda function: function, njit])
@pytest.mark.parametrize("both", [True, False])
def test_gibbs_on_a_users_conditionals(compile_, both):
    conditionals = {"x": compile_(lambda theta, rng: rng.normal(0.8 * theta[1], 0.6))}
    if both:
        conditionals["y"] = compile_(lambda theta, data, rng: rng.normal(data[4] * theta[0], 0.6))
    target = Target(
        None if both else normal,
        {"x": 0, "y": 0},
        data=(0, 0, 1, 1, 0.8),
        conditionals=conditionals,
    )
    draws = gibbs.sample(target, draws=5_000)
    assert_moments(draws["y"], 0, 1)
    assert_mean(draws["x"] * draws["y"], 0.8)
    assert set(draws.acceptance) == (set() if both else {"y"})


def test_exact_on_a_users_draw():
    def draw(theta, rng):
        theta[0] = rng.exponential(2.0)

    assert_moments(exact.sample(Target(None, {"x": 1}, draw=draw))["x"], 2, 2)


@pytest.mark.parametrize("sampler", [exact, *ON_A_DENSITY])
def test_draws_do_not_depend_on_the_number_of_cores(sampler, monkeypatch):
    target = define("new-haven").target()
    several = sampler.sample(target, draws=200)
    monkeypatch.setattr(cores, "available", lambda: 1)
    assert np.array_equal(several.values, sampler.sample(target, draws=200).values)
    assert len(set(several["mu"][:, 0])) == 4


def test_grid_leaves_no_lattice():
    draws = grid.sample(define("airline-trend").target())
    assert np.unique(draws["alpha"]).size == draws.size


def test_grid_reaches_heavy_tails_and_a_second_mode():
    cauchy = grid.sample(Target(lambda theta: -np.log1p(theta[0] ** 2), {"x": 3}), draws=20_000)
    assert_mean(cauchy["x"] > 100, stats.cauchy.sf(100))

    def two_modes(theta):
        return np.logaddexp(-(theta[0] ** 2) / 2, np.log(3) - (theta[0] - 40) ** 2 / 2)

    assert_mean(grid.sample(Target(two_modes, {"x": 0}))["x"] > 20, 0.75)


def test_grid_stays_inside_a_slanting_support():
    triangle = njit(lambda theta: 0.0 if theta[0] + theta[1] < 1 else -np.inf)
    draws = grid.sample(Target(triangle, {"x": 0.2, "y": 0.2}, {"x": (0, 1), "y": (0, 1)}))
    assert (draws["x"] + draws["y"]).max() < 1
    assert_moments(draws["x"], 1 / 3, 18**-0.5)


def test_hand_set_limits_truncate_and_report_their_cost():
    target = Target(normal, {"x": 0, "y": 0}, data=(0, 0, 1, 1, 0.5))
    draws = grid.sample(target, limits={"x": (1, 3)})
    assert_moments(draws["x"], stats.truncnorm(1, 3).mean(), stats.truncnorm(1, 3).std())
    outside = 1 - stats.norm.cdf(3) + stats.norm.cdf(1)
    assert grid.mass_cut_off(target, {"x": (1, 3)}) == pytest.approx(outside, abs=1e-5)
    tutorial = {"alpha": (20, 40), "beta": (-3, 3)}
    assert round(grid.mass_cut_off(define("airline-trend").natural_target(), tutorial), 3) == 0.002


def test_samplers_say_when_they_do_not_apply():
    with pytest.raises(NotApplicable, match="1 to 3"):
        grid.sample(Target(lambda theta: -theta @ theta, dict.fromkeys("abcd", 0)))
    with pytest.raises(NotApplicable, match="improper"):
        grid.sample(Target(lambda theta: 0.0, {"x": 0}))
    with pytest.raises(NotApplicable, match="closed form"):
        exact.sample(JITTED)
    with pytest.raises(NotApplicable, match="log density"):
        metropolis.sample(Target(None, {"x": 0}))
    ring = njit(lambda theta: -200 * (np.hypot(theta[0], theta[1]) - 1) ** 2)
    with pytest.raises(NotApplicable, match="accepted"):
        independence.sample(Target(ring, {"x": 1, "y": 0}))


def test_bad_targets_are_refused():
    with pytest.raises(InputError, match="inside"):
        Target(three_kinds_of_bound, START | {"rate": -1}, BOUNDS)
    with pytest.raises(InputError, match="start for z"):
        Target(three_kinds_of_bound, START, {"z": (0, 1)})
    with pytest.raises(InputError, match="density is positive"):
        metropolis.sample(Target(lambda theta: -np.inf, {"x": 0}))
    with pytest.raises(InputError, match="no room"):
        grid.sample(JITTED, limits={"rate": (3, 1)})
    with pytest.raises(InputError, match="No grid axis"):
        grid.sample(JITTED, limits={"z": (1, 3)})
    with pytest.raises(InputError, match="at least one draw"):
        metropolis.sample(JITTED, draws=0)


@pytest.mark.parametrize(
    ("function", "start", "words"),
    [
        (lambda theta: 0.0, [0, 1], "must be a dict"),
        (lambda theta: 0.0, {"b": np.zeros(2)}, "elements"),
        (lambda mu, sd: 0.0, {"mu": 0, "sd": 1}, "one array"),
    ],
)
def test_a_misshapen_target_is_refused(function, start, words):
    with pytest.raises(InputError, match=words):
        Target(function, start)
