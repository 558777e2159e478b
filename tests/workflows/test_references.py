"""References other than a continuous PyMC model: a bare density, discrete variables, draws."""

import math

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numba import njit
from pytensor.compile.ops import wrap_py
from scipy import stats
from scipy.special import gammaln, softmax
from support import assert_mean, assert_moments, normal_chains

import bayes_epi
from bayes_epi import InputError, Target
from bayes_epi.cli import main

SIZE = 4, 6_000


def gamma_and_beta(theta):
    return 4 * math.log(theta[0]) - 2 * theta[0] + 2 * math.log(theta[1]) + math.log1p(-theta[1])


def slopes(theta):
    return np.array([4 / theta[0] - 2, 2 / theta[1] - 1 / (1 - theta[1])])


def target(log_density=gamma_and_beta, **more):
    return Target(log_density, {"rate": 1.0, "p": 0.5}, {"rate": (0, None), "p": (0, 1)}, **more)


def exact(seed, shape=5):
    rng = np.random.default_rng(seed)
    return {"rate": rng.gamma(shape, 0.5, SIZE), "p": rng.beta(3, 2, SIZE)}


@pytest.mark.parametrize(
    ("model", "engine"),
    [
        (target(), "slice"),
        (target(njit(gamma_and_beta)), "slice"),
        (target(gradient=slopes), "nuts"),
    ],
)
def test_a_bare_density_is_a_reference(model, engine):
    problem = bayes_epi.define(model)
    right = bayes_epi.check(exact(1), problem)
    assert (right.verdict, right.reference) == ("agree", engine)
    assert_moments(right.fits[engine].draws["rate"], 2.5, math.sqrt(1.25))
    assert_moments(right.fits[engine].draws["p"], 0.6, 0.2)
    wrong = bayes_epi.check(exact(2, shape=4), problem)
    assert wrong.verdict == "disagree"
    assert wrong.fits["draws"].causes[0].id == "missing-jacobian"


def test_a_gradient_keeps_an_upper_bound_the_right_way_round():
    model = Target(
        lambda x: 2 * np.log(1 - x[0]) + x[0],
        {"x": 0.0},
        {"x": (None, 1)},
        gradient=lambda x: np.array([1 - 2 / (1 - x[0])]),
    )
    result = bayes_epi.run(model, samplers="nuts", draws=2_000)
    assert_moments(result.fits["nuts"].draws["x"], -2, math.sqrt(3))


def test_a_wrong_gradient_and_a_failing_density_are_named():
    with pytest.raises(InputError, match="gradient for p is not the slope"):
        bayes_epi.check(exact(1), target(gradient=lambda theta: slopes(theta) * [1, -1]))
    with pytest.raises(InputError, match=r"fails at rate=.*give the Target bounds"):
        bayes_epi.run(Target(lambda theta: math.log(theta[0]) - theta[0], {"rate": 1.0}))


def test_a_file_may_name_a_target(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "import bayes_epi, numba\n"
        "posterior = bayes_epi.Target(numba.njit(lambda t: -(t[0] - 3) ** 2 / 8), {'x': 0.0})\n"
    )
    assert main(["run", f"{tmp_path}/mine.py:posterior", "--out", str(tmp_path / "out")]) == 0
    assert "with slice sampling" in capsys.readouterr().out
    assert_moments(bayes_epi.load(tmp_path / "out").fits["slice"].draws["x"], 3, 2)


def test_a_mode_that_slice_sampling_misses_convicts_nobody():
    two = njit(lambda t: np.logaddexp(-(t[0] ** 2) / 2, -((t[0] - 1e9) ** 2) / 2))
    rng = np.random.default_rng(0)
    draws = {"x": rng.normal(size=SIZE) + 1e9 * rng.integers(2, size=SIZE)}
    result = bayes_epi.check(draws, Target(two, {"x": 0.0}))
    assert result.verdict == "inconclusive"
    assert "another mode" in result.reason


def test_an_op_without_a_gradient_gets_slice_sampling():
    @wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])
    def black_box(mu):
        return np.asarray(-((mu - 2) ** 2) / 2)

    with pm.Model() as model:
        pm.Potential("likelihood", black_box(pm.Normal("mu")))
    draws = {"mu": np.random.default_rng(0).normal(1, math.sqrt(0.5), SIZE)}
    result = bayes_epi.check(draws, model)
    assert (result.verdict, result.reference) == ("agree", "slice")
    assert "no gradient" in result.fits["slice"].draws.notes[-1]


def test_a_parameter_that_enters_nothing_is_named():
    with pm.Model() as model:
        pm.Flat("slope")
        pm.Normal("y", pm.Normal("mu"), observed=[1.0, 2.0])
    with pytest.raises(InputError, match="does not depend on slope"):
        bayes_epi.run(model)


def test_nuts_starts_where_an_exponential_is_still_within_reach():
    x = np.arange(1.0, 21)
    y = np.random.default_rng(0).poisson(np.exp(0.5 + 0.1 * x))
    with pm.Model() as model:
        pm.Poisson("y", pt.exp(pm.Normal("a", 0, 5) + pm.Normal("b", 0, 5) * x), observed=y)
    for seed in range(5):
        result = bayes_epi.run(model, samplers="nuts", draws=1_000, seed=seed)
        assert result.fits["nuts"].verdict == "agree"


COUNTS = np.array([5, 3, 6, 4, 2, 3, 1, 3, 0, 2, 1, 0, 1, 2])


@pytest.fixture(scope="module")
def change_point():
    with pm.Model() as model:
        k = pm.DiscreteUniform("k", 1, COUNTS.size - 1)
        early, late = pm.Gamma("early", 2, 1), pm.Gamma("late", 2, 1)
        pm.Poisson("y", pt.where(np.arange(COUNTS.size) < k, early, late), observed=COUNTS)
    return model


def change_point_posterior():
    """Each place of the change, its probability, and the gamma posteriors of the two rates."""
    k, before = np.arange(1, COUNTS.size), COUNTS.cumsum()[:-1]
    shapes, rates = (
        2 + np.array([before, COUNTS.sum() - before]),
        1 + np.array([k, COUNTS.size - k]),
    )
    return k, softmax((gammaln(shapes) - shapes * np.log(rates)).sum(axis=0)), shapes, rates


def test_a_change_point_is_compared_by_its_probabilities(change_point):
    k, chances, shapes, rates = change_point_posterior()
    rng = np.random.default_rng(0)
    which = rng.choice(k.size, SIZE, p=chances)
    early, late = rng.gamma(shapes[:, which], 1 / rates[:, which])
    draws = {"k": k[which], "early": early, "late": late}
    right = bayes_epi.check(draws, change_point)
    assert (right.verdict, right.reference) == ("agree", "slice")
    for place, chance in zip(k[chances > 0.01], chances[chances > 0.01], strict=True):
        assert_mean(right.fits["slice"].draws["k"] == place, chance)

    off_by_one = bayes_epi.check(draws | {"k": k[which] + 1}, change_point)
    assert off_by_one.verdict == "disagree"
    assert "The probability that k is" in off_by_one.reason


def test_our_gibbs_sampler_checks_a_discrete_model(change_point):
    result = bayes_epi.run(change_point)
    assert (result.verdict, [fit.name for fit in result.compared]) == ("agree", ["gibbs"])


def test_labels_are_never_used_outside_their_range():
    y, centres = np.array([-1.0, 0.4, 2.5]), np.array([-1.0, 1.0, 2.0])
    with pm.Model() as model:
        z = pm.Categorical("z", [0.5, 0.3, 0.2], shape=3)
        pm.Normal("y", pt.as_tensor(centres)[z], 1, observed=y)
    chances = softmax(np.log([0.5, 0.3, 0.2]) - (y[:, None] - centres) ** 2 / 2, axis=1)
    rng = np.random.default_rng(0)
    labels = np.stack([rng.choice(3, SIZE, p=row) for row in chances], axis=-1)
    right = bayes_epi.check({"z": labels}, model)
    assert (right.verdict, "any linear combination" in right.reason) == ("agree", True)
    assert bayes_epi.check({"z": labels + 1}, model).verdict == "disagree"


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_a_missing_count_is_a_parameter():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=np.array([3, np.nan, 5]))
    result = bayes_epi.run(model)
    assert result.verdict == "agree"
    truth = stats.nbinom(10, 3 / 4)
    assert_moments(result.fits["slice"].draws["y_unobserved[0]"], truth.mean(), truth.std())


def test_discrete_variables_that_cannot_move_alone_are_refused():
    with pm.Model() as tied:
        pm.Multinomial("n", 5, [0.5, 0.5])
    with pytest.raises(InputError, match="tied together"):
        bayes_epi.run(tied)
    with pm.Model() as locked:
        z = pm.Bernoulli("z", 0.5, shape=2, initval=[0, 1])
        pm.Potential("one", pt.where(pt.eq(z.sum(), 1), 0, -np.inf))
    with pytest.raises(InputError, match="never moved"):
        bayes_epi.run(locked)


def chains(seed, draws=6_000, **more):
    a, *b = normal_chains(np.random.default_rng(seed), draws, parameters=3, **more)
    return {"a": a, "b": np.stack(b, axis=-1) + np.array([0, 5])}


def test_trusted_draws_stand_in_for_a_model(tmp_path):
    old = chains(0)
    table = {"chain": np.repeat(np.arange(4), 6_000), "a": old["a"].ravel(), "lp__": -1.0}
    table |= {f"b.{i + 1}": old["b"][..., i].ravel().round(2) for i in (1, 0)}
    pd.DataFrame(table).to_csv(tmp_path / "old.csv", index=False)
    np.savez(tmp_path / "new.npz", **chains(1))
    command = ["check", f"{tmp_path}/new.npz", "--reference", f"{tmp_path}/old.csv"]
    assert main([*command, "--out", str(tmp_path / "out")]) == 0
    result = bayes_epi.load(tmp_path / "out")
    assert (result.reference, result.fits["reference"].draws.names) == (
        "reference",
        ("a", "b[0]", "b[1]"),
    )
    new = chains(1)
    wrong = bayes_epi.check(new | {"a": new["a"] ** 3}, reference=old)
    assert wrong.verdict == "disagree"


def test_the_trusted_draws_own_error_counts():
    result = bayes_epi.check(chains(1), reference=chains(0, draws=400))
    assert result.verdict == "inconclusive"
    assert "The reference needs more too" in result.reason


def weighted(sd):
    x = np.random.default_rng(0).normal(0, sd, 60_000)
    return {"a": x, "log_weight": stats.norm.logpdf(x) - stats.norm.logpdf(x, 0, sd)}


@pytest.mark.parametrize(
    ("trusted", "flaw"),
    [
        ({"a": chains(0)["a"] + np.arange(4)[:, None]}, "not converged"),
        ({"a": np.tile(chains(0)["a"][0], (4, 1))}, "repeats an earlier stretch"),
        ({"a": (chains(0)["a"] / 10).round(1)}, "keep more digits"),
        (weighted(0.3), "too much of the weight"),
    ],
)
def test_unhealthy_trusted_draws_convict_nobody(trusted, flaw):
    result = bayes_epi.check({"a": chains(1)["a"] + 3}, reference=trusted)
    assert result.verdict == "inconclusive"
    assert flaw in result.reason


def test_trusted_draws_may_have_weights():
    assert bayes_epi.check({"a": chains(1)["a"]}, reference=weighted(1.5)).verdict == "agree"


def test_draws_are_not_confirmed_by_themselves():
    result = bayes_epi.check(chains(0), reference=chains(0))
    assert result.verdict == "inconclusive"
    assert "value for value" in result.reason


def test_a_model_and_trusted_draws_exclude_each_other():
    for given in ({}, {"model": "gamma-data", "reference": chains(0)}):
        with pytest.raises(InputError, match="a model, or trusted draws"):
            bayes_epi.check(chains(1), **given)


def test_a_short_right_run_says_what_it_rules_out():
    short = bayes_epi.check(chains(1, draws=250), reference=chains(0))
    assert short.verdict == "inconclusive"
    assert short.reason.startswith("No fault found; errors above 0.")
    assert 0.1 < short.fits["draws"].ruled_out < 0.4
    slow = bayes_epi.check(chains(1, draws=250, autocorrelation=0.98), reference=chains(0))
    assert "No fault found" not in slow.reason
    assert np.isnan(slow.fits["draws"].ruled_out)


def test_each_is_an_argument_of_check():
    roll = bayes_epi.check({"one": chains(1), "two": {}}, reference=chains(0), each=True)
    assert [entry.word for entry in roll.values()] == ["agree", "not read"]


def test_a_loop_counts_towards_a_models_cost():
    def cost(steps):
        with pm.Model() as model:
            path = pytensor.scan(
                lambda x: 0.9 * x + 1, None, pm.Normal("first"), n_steps=steps, return_updates=False
            )
            pm.Normal("y", path[-1], observed=1.0)
        return bayes_epi.define(model).cost

    assert cost(2_000) > 50 * cost(10)
