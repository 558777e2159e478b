"""`check` on users' models and draws, through Python and the command line."""

import json
import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from pytensor.compile.ops import wrap_py
from scipy import stats
from support import assert_moments, example

import bayes_epi
from bayes_epi import InputError, check
from bayes_epi.cli import main
from bayes_epi.testing import assert_agrees

RNG = np.random.default_rng
SHAPE = (4, 4_000)

with pm.Model(coords={"arm": ["a", "b", "c"]}) as CONJUGATE:
    _w = pm.Dirichlet("w", np.ones(3), dims="arm")
    pm.Multinomial("votes", 20, _w, observed=[3, 5, 12])
    _rate = pm.Gamma("rate", alpha=2, beta=1)
    pm.Poisson("events", _rate, observed=pm.Data("count", 6.0))
    pm.Uniform("u", -2, 5)
    pm.Deterministic("wait", 1 / _rate)
    pm.Deterministic("majority", _w[2] > 0.5)
    pm.Deterministic("one", _w.sum() * 0 + 1)


def exact_draws(seed=1, shape=SHAPE):
    rng = RNG(seed)
    w, rate = rng.dirichlet([4, 6, 13], shape), rng.gamma(8, 0.5, shape)
    derived = {"wait": 1 / rate, "majority": w[..., 2] > 0.5, "one": np.ones(shape)}
    return {"w": w, "rate": rate, "u": rng.uniform(-2, 5, shape), **derived}


def test_exact_draws_of_simplex_bounded_and_derived_parameters_agree():
    result = assert_agrees(exact_draws(), CONJUGATE)
    assert "w[2]" in result.fits["draws"].parameters
    assert_moments(result.fits["nuts"].draws["u"], 1.5, 7 / 12**0.5)


def altered(name, index, value):
    draws = exact_draws()
    draws[name][index] = value
    return draws


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        (altered("rate", (2, 7), -0.25), "rate is -0.25 at draw 8 of chain 3, but the model keeps"),
        (altered("u", (0, 0), 5.123), "keeps it below 5"),
        (altered("w", (1, 0), [-0.013, 0.313, 0.7]), "w[0] is -0.013 at draw 1 of chain 2"),
        (altered("w", (3, 3_999), [0.2111, 0.3111, 0.5111]), "add up to 1.0333 at draw 4,000"),
    ],
)
def test_one_impossible_draw_disagrees(draws, words):
    for only in (None, ["w", "rate", "u"]):
        result = check(draws, CONJUGATE, only=only)
        assert result.verdict == "disagree"
        assert words in result.reason


def test_a_draw_that_breaks_a_joint_constraint_disagrees():
    draws = example("airline-trend").fits["grid"].draws
    values = draws.values.copy()
    values[:, 5] = 25.1234, -3.1234  # the rate in the last year would be negative
    result = check(replace(draws, values=values), "airline-trend")
    assert result.verdict == "disagree"
    assert "density is 0 at draw 6 of chain 1" in result.reason


@pytest.mark.parametrize("length", [10, 300, 4_000])
@pytest.mark.parametrize("form", ["%.1f", "%.2f", "%.3f", "%.2g", "%.4g"])
def test_rounding_makes_no_draw_impossible(form, length):
    draws = exact_draws(shape=(4, length))
    rounded = {name: np.char.mod(form, draws[name]).astype(float) for name in ("w", "rate", "u")}
    assert check(rounded, CONJUGATE).verdict != "disagree"


def test_bounds_that_depend_on_another_variable_are_not_taken_too_narrow():
    with pm.Model() as model:
        a = pm.Uniform("a", 0, 1)
        pm.Uniform("x", a, a + 1)
    assert bayes_epi.define(model).supports()["x"] == pytest.approx((0, 2))


def test_digits_that_hide_a_tail_are_named_as_the_remedy():
    counts = {"count": [0, 0]}  # the posterior is Gamma(0.5, rate 2), piled up at 0
    result = check({"mu": RNG(1).gamma(0.5, 0.5, (4, 10_000)).round(2)}, "poisson-rate", counts)
    assert result.verdict == "inconclusive"
    assert "keep more digits" in result.reason


def test_rows_left_unfilled_disagree():
    result = check(altered("u", np.s_[:, -400:], 0), CONJUGATE)
    assert result.verdict == "disagree"
    assert "u stays at 0 for 400" in result.fits["draws"].causes[0].message


def test_independent_draws_are_not_surely_blamed_on_a_stale_update():
    rng, counts = RNG(1), np.array([4, 6, 13])
    marginals = rng.beta(counts, counts.sum() - counts, (*SHAPE, 3))
    shared = rng.random(SHAPE)
    coupled = {"rate": stats.gamma.ppf(shared, 8, scale=0.5), "u": 7 * shared - 2}
    for draws in ({"w": marginals}, coupled):
        fit = check(draws, CONJUGATE).fits["draws"]
        assert fit.verdict == "disagree"
        assert all(cause.confidence == "possible" for cause in fit.causes)


def test_only_the_misread_prior_is_blamed():
    with pm.Model() as model:
        pm.Gamma("a", 4, 1.25), pm.Gamma("b", 2, 1), pm.Normal("c")
    rng = RNG(1)
    draws = {"a": rng.gamma(4, 1.25, SHAPE), "b": rng.gamma(2, 1, SHAPE)}
    causes = check(draws | {"c": rng.normal(size=SHAPE)}, model).fits["draws"].causes
    assert [cause.parameters for cause in causes if cause.id == "wrong-prior"] == [["a"]]


def test_supports_are_found_from_the_model():
    supports = bayes_epi.define(CONJUGATE).supports()
    assert supports["rate"] == (0, np.inf)
    assert supports["u"] == (-2, 5)
    assert supports["w[1]"] == pytest.approx((0, 1))


def test_a_wrong_constant_disagrees():
    assert check(exact_draws() | {"one": np.full(SHAPE, 2.0)}, CONJUGATE).verdict == "disagree"


def test_a_subset_is_checked_and_diagnosed():
    result = check({"rate": RNG(2).gamma(7, 0.5, SHAPE)}, CONJUGATE)
    assert result.fits["draws"].causes[0].id == "missing-jacobian"


def test_one_model_is_compiled_and_sampled_once_until_its_data_change(caplog):
    check(exact_draws(), CONJUGATE)
    with caplog.at_level(logging.INFO, "bayes_epi"):
        assert check(exact_draws(2), CONJUGATE).reference_cached
    assert "NUTS" not in caplog.text
    pm.set_data({"count": 9.0}, model=CONJUGATE)
    try:
        changed = check(exact_draws(), CONJUGATE)
    finally:
        pm.set_data({"count": 6.0}, model=CONJUGATE)
    assert (changed.verdict, changed.reference_cached) == ("disagree", False)


def test_the_fingerprint_follows_the_graph_and_gives_up_on_foreign_code():
    def fingerprint(mean=0.0, family=pm.Normal, derive=pm.math.exp):
        with pm.Model() as model:
            pm.Deterministic("y", derive(family("x", mean, 1)))
        return bayes_epi.define(model).fingerprint()

    changed = [fingerprint(mean=1e-12), fingerprint(family=pm.Laplace), fingerprint(derive=abs)]
    assert fingerprint() == fingerprint()
    assert len({fingerprint(), *changed}) == 4
    scalar = pm.Normal.dist().type
    assert fingerprint(derive=wrap_py([scalar], [scalar])(np.asarray)) is None


def test_our_samplers_run_on_a_users_model():
    result = bayes_epi.run(CONJUGATE, samplers="metropolis,gibbs,grid")
    assert result.verdict == "agree", result.reason
    assert "1 to 3" in result.left_out["grid"]
    assert_moments(result.fits["gibbs"].draws["rate"], 4, 2**0.5)


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        (exact_draws(shape=(4, 200)), "inconclusive"),
        (exact_draws() | {"u": RNG(3).uniform(-2, 4.5, SHAPE)}, "clipped-support"),
    ],
)
def test_assert_agrees_fails_and_says_why(draws, words):
    with pytest.raises(AssertionError, match=words):
        assert_agrees(draws, CONJUGATE)


def test_an_unknown_fault_is_not_given_a_confident_cause():
    draws = exact_draws()
    draws["u"] = np.clip(draws["u"] + 0.12 * np.sin(6 * np.pi * (draws["u"] + 2) / 7), -2, 5)
    fit = check(draws, CONJUGATE).fits["draws"]
    assert fit.verdict == "disagree"
    assert not fit.causes
    assert "No mistake that we know of" in fit.reason


def test_a_funnel_that_nuts_cannot_sample_is_inconclusive():
    with pm.Model() as funnel:
        pm.Normal("x", 0, pm.math.exp(pm.Normal("v", 0, 4)), shape=5)
    result = check({"v": RNG(4).normal(0, 4, SHAPE)}, funnel)
    assert result.verdict == "inconclusive"
    assert result.fits["nuts"].draws.tuning["target_accept"] == 0.99


@pytest.mark.parametrize(("bend", "depth"), [(0.0, 2), (0.6, 10)])
def test_costly_gradients_get_shallow_trees_only_where_those_mix(monkeypatch, bend, depth):
    monkeypatch.setattr("bayes_epi.engines.ladder.EXPENSIVE", 0)
    with pm.Model() as model:
        x = pm.Normal("x", shape=4)
        pm.Normal("y", bend * x**2, shape=4)
    result = bayes_epi.run(model, samplers="nuts")
    draws = result.fits["nuts"].draws
    assert draws.tuning["tree_depth"] == depth
    assert f"largest tree depth {depth}" in result.methods()
    assert_moments(draws["y[0]"], bend, np.sqrt(1 + 2 * bend**2))


def test_a_mode_that_nuts_misses_does_not_convict():
    with pm.Model() as model:
        pm.NormalMixture("x", w=[0.7, 0.3], mu=[0, 60], sigma=1, initval=0)
    rng = RNG(5)
    result = check({"x": rng.normal(60 * (rng.random(SHAPE) < 0.3), 1)}, model)
    assert result.verdict == "inconclusive"
    assert "another mode" in result.reason


def test_unsupported_models_are_refused():
    with pytest.raises(InputError, match="nothing to sample"):
        check({}, pm.Model())
    with pm.Model() as huge:
        pm.Normal("x", shape=5_000)
    with pytest.raises(InputError, match="limit"):
        check({}, huge)


def new_haven_gibbs(rng, stale=False):
    mu, sigma2, rows = 51.0, 1.6, []
    for _ in range(10_000):
        precision, previous = 0.01 + 60 / sigma2, mu
        mu = rng.normal((0.5 + 60 * 51.16 / sigma2) / precision, precision**-0.5)
        squares = 94.504 + 60 * (51.16 - (previous if stale else mu)) ** 2
        sigma2 = (0.01 + squares / 2) / rng.gamma(30.01)
        rows.append((mu, sigma2))
    return pd.DataFrame(rows, columns=["mu", "sigma2"])


def test_a_callable_is_run_for_several_chains():
    result = assert_agrees(new_haven_gibbs, "new-haven")
    assert result.fits["draws"].draws.lengths == (10_000,) * 4


def test_a_stale_update_is_found_even_between_uncorrelated_parameters():
    def stale(rng):
        x, precision, rows = 0.0, 1.0, []
        for _ in range(8_000):
            x, precision = rng.normal(0, precision**-0.5), rng.gamma(2.5, 1 / (2 + x * x / 2))
            rows.append((x, precision))
        return pd.DataFrame(rows, columns=["x", "precision"])

    with pm.Model() as model:
        pm.Normal("x", 0, tau=pm.Gamma("precision", alpha=2, beta=2))
    (cause, *_) = check(stale, model).fits["draws"].causes
    assert (cause.id, cause.confidence) == ("stale-conditionals", "likely")


def test_the_command_line_maps_a_precision(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = new_haven_gibbs(RNG(6))
    frame.assign(tau=1 / frame.pop("sigma2")).to_csv("mine.csv", float_format="%.4g")
    arguments = ["check", "mine.csv", "--model", "new-haven"]
    assert main(arguments) == 2
    assert "--map 'sigma2=1/tau'" in capsys.readouterr().err
    assert main([*arguments, "--map", "sigma2=1/tau", "--json", "--no-report"]) == 0
    assert set(json.loads(capsys.readouterr().out)["fits"]) == {"nuts", "draws"}
    assert main([*arguments, "--map", "sigma2=tau", "--out", "wrong"]) == 1
    assert "scale-mixup" in (tmp_path / "wrong/report.html").read_text()


def log_density(w, rate, u):
    return stats.dirichlet.logpdf(w / w.sum(), [4, 6, 13]) + 7 * np.log(rate) - 2 * rate


@pytest.mark.parametrize(
    ("extra", "causes"),
    [
        (lambda point: 5.0, None),
        (lambda point: np.log(point["rate"]), ["missing-jacobian"]),
        (lambda point: np.log(point["rate"]) - point["rate"], ["wrong-prior"]),
        (lambda point: np.sin(point["u"]), ["wrong-prior"]),
        (lambda point: np.sin(point["u"] + point["rate"]), []),
        (lambda point: np.nan, []),
    ],
)
def test_check_density(extra, causes):
    finding = bayes_epi.check_density(lambda point: log_density(**point) + extra(point), CONJUGATE)
    assert finding.verdict == ("agree" if causes is None else "disagree")
    assert [cause.id for cause in finding.causes] == (causes or [])


def test_check_density_takes_named_arguments_and_targets():
    assert bayes_epi.check_density(log_density, CONJUGATE)
    target = bayes_epi.define("new-haven").target()
    assert bayes_epi.check_density(target, "new-haven")
    assert not bayes_epi.check_density(target, "new-haven", prior="non-informative")


@pytest.mark.parametrize(("power", "verdict"), [(-0.5, "agree"), (-1, "disagree")])
def test_check_conditionals(power, verdict):
    def mu(sigma2):
        precision = 0.01 + 60 / sigma2
        return stats.norm((0.5 + 60 * 51.16 / sigma2) / precision, precision**power)

    def sigma2(point):
        return stats.invgamma(30.01, scale=0.01 + 47.252 + 30 * (51.16 - point["mu"]) ** 2)

    finding = bayes_epi.check_conditionals({"mu": mu, "sigma2": sigma2}, "new-haven")
    assert finding.verdict == verdict
    assert "sigma2" not in finding.reason or finding


@pytest.mark.parametrize(
    ("jacobian", "width", "verdict"),
    [(1, 1.0, "agree"), (0, 1.0, "disagree"), (1, 0.001, "inconclusive"), (1, 0, "inconclusive")],
)
def test_check_step(jacobian, width, verdict):
    def step(mu, rng):
        new = mu * np.exp(width * rng.standard_normal())
        log_ratio = (5.5 + jacobian) * np.log(new / mu) - 2 * (new - mu)
        return {"mu": new if np.log(rng.random()) < log_ratio else mu}

    assert bayes_epi.check_step(step, "poisson-rate", data=[2, 4]).verdict == verdict


def test_a_steps_own_defaults_are_left_alone():
    def step(mu, rate=2.0, rng=None):
        return {"mu": rng.gamma(6.5, 1 / rate)}

    assert bayes_epi.check_step(step, "poisson-rate", data=[2, 4], steps=1)


def test_a_forgotten_truncation_fails_the_direct_checks():
    with pm.Model() as model:
        pm.Normal("y", pm.HalfNormal("d", 1), 1, observed=4.0)
    whole, cut = stats.norm(2, 0.5**0.5), stats.truncnorm(-(8**0.5), np.inf, 2, 0.5**0.5)
    assert bayes_epi.check_conditionals({"d": lambda point: cut}, model)
    assert "0.23% of it" in bayes_epi.check_conditionals({"d": lambda point: whole}, model).reason
    finding = bayes_epi.check_step(lambda rng: {"d": rng.normal(2, 0.5**0.5)}, model, steps=1)
    assert finding.verdict == "disagree"
    assert "keeps it above 0" in finding.reason


def test_the_direct_checks_refuse_misuse():
    with pytest.raises(InputError, match="use check_step"):
        bayes_epi.check_conditionals({"mu": lambda point: 1.2}, "new-haven")
    with pytest.raises(InputError, match="some of mu and sigma2"):
        bayes_epi.check_density(lambda mean, variance: 0.0, "new-haven")
    with pytest.raises(InputError, match="mu, sigma2"):
        bayes_epi.check_conditionals({"tau": len}, "new-haven")
    with pytest.raises(InputError, match="must return a dict"):
        bayes_epi.check_step(lambda point, rng: 1.0, "new-haven")
