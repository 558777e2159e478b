"""Random intercepts and slopes, and BYM2."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logsumexp, roots_hermitenorm, softmax
from support import assert_mean, assert_moments, example

import bayes_epi
from bayes_epi import Draws, InputError, define
from bayes_epi.models.mixed_model import directions, latent
from bayes_epi.models.mixed_model.areas import AreaGraph
from bayes_epi.models.mixed_model.formula import RandomTerm, take_random_terms
from bayes_epi.models.regression_model.families import FAMILIES
from bayes_epi.models.regression_model.row_by_row import row_terms_of
from bayes_epi.samplers import block

EDGES = [(0, 1), (1, 2), (0, 2), (3, 4)]  # two parts, and area 5 is an island


def clustered(groups=6, each=8, sd=0.7, seed=0):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(groups), each)
    x, z = rng.normal(size=(2, g.size))
    eta = 0.4 * x + sd * rng.normal(size=groups)[g]
    return pd.DataFrame(
        {
            "g": g,
            "h": np.tile(np.arange(each) % 3, groups),
            "x": x,
            "z": z,
            "height": eta + rng.normal(size=g.size),
            "ill": 1 * (rng.random(g.size) < expit(eta)),
            "visits": rng.poisson(np.exp(1 + eta)),
            "days": rng.exponential(np.exp(-eta)).round(1) + 0.1,
        }
    )


def mixed(formula, family, data=None, **options):
    data = clustered() if data is None else data
    return define("regression", data, formula=formula, family=family, **options)


@pytest.mark.parametrize(
    ("formula", "fixed", "terms"),
    [
        ("y ~ x + (1|g)", "y ~ x", [RandomTerm(("g",))]),
        (
            "y~(1 + I(t - 2) | `my g`) + a*b - 1",
            "y ~ a*b - 1",
            [RandomTerm(("my g",), "1 + I(t - 2)")],
        ),
        ("y ~ (1 | a/b)", "y ~ 1 ", [RandomTerm(("a",)), RandomTerm(("a", "b"))]),
        ("y ~ (t || factor(g))", "y ~ 1 ", [RandomTerm(("g",), "t", correlated=False)]),
        ("y ~ `a|b` + spatial( area )", "y ~ `a|b`", [RandomTerm(("area",), spatial=True)]),
    ],
)
def test_terms_are_read_as_lme4_writes_them(formula, fixed, terms):
    assert take_random_terms(formula) == (fixed, terms)


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("height ~ x + (1 + x + z | g)", "normal", {}),
        ("ill ~ x + (1 | g/h)", "binomial", {}),
        ("visits ~ x + (1 | h) + spatial(g)", "negative-binomial", {"neighbours": EDGES}),
        ("Surv(days, ill) ~ x + (x || g)", "cox", {}),
    ],
)
def test_the_graph_the_density_and_both_samplers_are_of_one_posterior(formula, family, options):
    problem = mixed(formula, family, **options)
    compiled = problem.engine.model
    log_density, data = compiled.log_density_and_gradient
    size, rng = compiled.start.size, np.random.default_rng(0)

    def natural(positions):
        return Draws(compiled.names, compiled.expand(positions), (positions.shape[1],))

    # The graph has a spatial field as well, which the density integrates out.
    if not options:
        gaps, step = [], 1e-5 * np.eye(size)
        for point in compiled.start + rng.normal(0, 0.3, (5, size)):
            ahead, behind = (natural(point[:, None] + move).values for move in (step, -step))
            ours = problem.log_density(natural(point[:, None]))[0]
            gaps.append(log_density(point, *data)[0] - np.linalg.slogdet(ahead - behind)[1] - ours)
        assert np.ptp(gaps) < 1e-6
    result = bayes_epi.run(problem, draws=3_000)
    assert np.isfinite(result.fits["block"].ruled_out), result.reason


def test_the_areas_density_is_scipys_multivariate_normal():
    problem = mixed("visits ~ spatial(g)", "poisson", neighbours=EDGES)
    covariance = np.zeros((6, 6))
    covariance[:3, :3] = (3 * np.eye(3) - 1) / 2  # each scaled to a variance of 1
    covariance[3:5, 3:5] = [[1, -1], [-1, 1]]
    covariance[5, 5] = 1
    values = np.random.default_rng(0).uniform(0.1, 0.9, (len(problem.names), 4))
    draws = Draws(problem.names, values, (4,))
    truth = [
        stats.multivariate_normal.logpdf(
            effects, cov=sd**2 * ((1 - share) * np.eye(6) + share * covariance)
        )
        for _, sd, share, *effects in values.T
    ]
    assert np.ptp(problem.log_terms(draws).priors["g"] - truth) < 1e-9


def test_scotlands_scaling_factor_is_the_published_one():
    edges = pd.read_csv(bayes_epi.data_file("scottish_neighbours.csv")).to_numpy() - 1
    assert AreaGraph(56, edges).scaling == pytest.approx(0.4853, abs=1e-4)


@given(
    family=st.sampled_from(["normal", "binomial", "poisson", "negative-binomial"]),
    y=st.integers(0, 9),
    eta=st.floats(-4, 4),
    extra=st.floats(0.2, 3),
)
def test_a_familys_slopes_are_its_likelihoods(family, y, eta, extra):
    terms = row_terms_of(FAMILIES[family])
    low, (_, slope, bend), high = (terms(y, 9.0, eta + h, extra) for h in (-1e-4, 0, 1e-4))
    assert slope == pytest.approx((high[0] - low[0]) / 2e-4, rel=1e-5, abs=1e-6)
    assert bend == pytest.approx((low[1] - high[1]) / 2e-4, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(("groups", "sd"), [(3, 0.5), (12, 0.0), (12, 3.0)])
def test_the_block_sampler_finds_the_posterior_of_quadrature(groups, sd):
    """Few groups, a funnel, and groups in which everyone or nobody is ill."""
    data = clustered(groups, 10, sd)
    prior = {"centre": "normal(0, sd=2)"}
    draws = block.sample(
        mixed("ill ~ (1 | g)", "binomial", data, prior=prior).latent(), draws=50_000
    )
    centre, spread = np.meshgrid(np.linspace(-9, 9, 181), np.arange(0.02, 13, 0.04))
    nodes, weights = roots_hermitenorm(150)
    eta = centre[..., None] + spread[..., None] * nodes
    log_posterior = -(centre**2) / 8 - spread**2 / (2 * 2.5**2)
    normaliser = 10 * np.logaddexp(0, eta)
    for cases, times in data.groupby("g")["ill"].sum().value_counts().items():
        log_posterior += times * logsumexp(cases * eta - normaliser, b=weights, axis=-1)
    chances = softmax(log_posterior)
    for name, values in (("Intercept", centre), ("sd_g", spread)):
        mean = np.sum(chances * values)
        assert_moments(draws[name], mean, np.sqrt(np.sum(chances * (values - mean) ** 2)))
    low = 0.04 * round(0.6 * mean / 0.04)  # between two points of the grid
    assert_mean(draws["sd_g"] < low, chances[spread < low].sum())


@pytest.mark.parametrize("split_up_to", [0, 700])
def test_with_no_information_the_block_sampler_returns_the_priors(split_up_to, monkeypatch):
    monkeypatch.setattr(directions, "SPLIT_UP_TO", split_up_to)
    model = mixed("visits ~ x + (1 + x + z | h) + spatial(g)", "poisson", neighbours=EDGES).latent()
    nothing = model.block._replace(information=0 * model.block.information)
    draws = block.sample(replace(model, weight=1e-12 * model.weight, block=nothing), draws=10_000)
    for name in ("sd_h", "sd_g"):
        assert_moments(draws[name], 2.5 * np.sqrt(2 / np.pi), 2.5 * np.sqrt(1 - 2 / np.pi))
    assert_moments(draws["spatial_share"], 0.5, np.sqrt(1 / 8))
    for name in ("cor_h:x", "cor_h:z", "cor_h:x:z"):
        assert_moments(draws[name], 0, np.sqrt(1 / 6))  # LKJ(2) in three dimensions


def test_a_rounding_error_in_the_fields_sum_does_not_grow(monkeypatch):
    monkeypatch.setattr(directions, "SPLIT_UP_TO", 0)
    model = mixed("visits ~ spatial(g)", "poisson", neighbours=EDGES).latent()
    x, field = model.x.copy(), np.arange(7, 13)
    x[field] += 1e-9
    fields = replace(model, x=x, kept=field, report=lambda v: {"sum": v[:3].sum(axis=0)})
    assert np.abs(block.sample(fields, draws=5_000).values).max() < 1e-12


def test_the_herds_lie_near_lme4s_estimates_and_have_labels():
    result = example("cbpp-herds")
    fitted = result.fits["block"].parameters
    lme4 = {"Intercept": (-1.398, 0.231), "C(period)[T.2]": (-0.992, 0.303)}
    for name, (estimate, error) in lme4.items():
        assert abs(fitted[name]["mean"] - estimate) < 0.2 * error  # a mean is not a maximum
    (herds,) = result.effects
    assert herds.levels == [str(herd) for herd in range(1, 16)]
    assert np.log(herds.q50[13]) == pytest.approx(fitted["herd[14]"]["q50"], abs=0.05)
    assert "random intercept for each herd" in result.methods()


def test_scotland_has_raw_and_smoothed_ratios():
    (areas,) = example("scottish-lip-cancer").effects
    assert areas.raw[0] == pytest.approx(9 / 1.4)
    assert 1 < areas.q50[0] < areas.raw[0]
    assert areas.above[0] > 0.99 > 0.01 > areas.above[48]


def test_saved_draws_with_labels_for_names_can_be_checked(tmp_path):
    draws = example("cbpp-herds").fits["block"].draws
    pd.DataFrame(draws.values.T, columns=draws.names).to_csv(tmp_path / "draws.csv", index=False)
    assert bayes_epi.check(tmp_path / "draws.csv", "cbpp-herds").verdict == "agree"
    values = draws.values.copy()
    values[draws.names.index("herd[3]")] += 0.1
    wrong = bayes_epi.check(replace(draws, values=values), "cbpp-herds")
    assert (wrong.verdict, "herd[3]" in wrong.reason) == ("disagree", True)


def test_a_new_group_is_less_certain_than_a_known_one():
    result = bayes_epi.run("cbpp-herds", predict={"period": 1, "herd": ["7", "new"]}, draws=1_000)
    known, new = (a for a in result.answers if a.label.startswith("probability"))
    draws = result.fits["nuts"].draws
    assert known.mean == pytest.approx(expit(draws["Intercept"] + draws["herd[7]"]).mean())
    assert new.q025 < known.q025
    with pytest.raises(InputError, match="herd has no level '99'"):
        bayes_epi.run("cbpp-herds", predict={"herd": 99})


def test_with_many_groups_the_verdict_says_what_it_covers(monkeypatch):
    monkeypatch.setattr(latent, "ALL_COMPARED_UP_TO", 100)
    result = bayes_epi.run(mixed("visits ~ x + (1 | g)", "poisson", clustered(130, 3)), draws=1_000)
    assert "110 of the 130 elements of g" in result.reason
    assert len(result.effects[0].levels) == 130


def test_effects_that_are_not_normal_are_a_misfit():
    data = clustered(40, 8, sd=0.2)
    data.loc[data["g"] == 7, "height"] += 9
    result = bayes_epi.run(mixed("height ~ x + (1 | g)", "normal", data), draws=1_000)
    assert "the effects of g are not normal" in result.fit_check


def test_a_slope_on_a_calendar_year_is_measured_from_its_middle():
    problem = mixed("height ~ year + (year | g)", "normal", clustered().eval("year = 2000 + h"))
    assert "where year is 2000.88" in problem.describe(False).meanings["sd_g"]


@pytest.mark.parametrize(
    ("formula", "family", "options", "words"),
    [
        ("ill ~ x + (1 | row)", "binomial", {}, "each row has one row"),
        ("height ~ x + (1 | one)", "normal", {}, "only one group"),
        ("height ~ x + (arm | g)", "normal", {}, "does not vary within any g"),
        ("height ~ x + 1 | g", "normal", {}, "Cannot read the term"),
        ("height ~ x + (1 | g) + (x | g)", "normal", {}, "gives sd_g twice"),
        ("visits ~ spatial(g)", "poisson", {}, "needs --neighbours"),
        ("visits ~ x", "poisson", {"neighbours": EDGES}, "needs a term such as spatial"),
        ("visits ~ spatial(g)", "poisson", {"neighbours": [*EDGES, (1, 77)]}, "77"),
        ("height ~ (1 | g)", "normal", {"prior": "sd_g=flat"}, "improper prior on sd_g"),
        ("height ~ (1 | place)", "normal", {}, "only in letter case"),
        ("ill ~ x + strata(h) + (1 | g)", "binomial", {}, "strata"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, family, options, words):
    data = clustered().assign(row=range(48), one="a", place=["North", "north", "South"] * 16)
    with pytest.raises(InputError, match=words):
        mixed(formula, family, data.eval("arm = g % 2"), **options)
