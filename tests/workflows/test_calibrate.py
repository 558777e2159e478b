"""A fit on many data sets: what is caught, what passes, and what is saved."""

import json
import math
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_epi
from bayes_epi import InputError, calibrate
from bayes_epi.cli import main
from bayes_epi.models.user.any_data import for_any_data
from bayes_epi.posterior.observed import Observed
from bayes_epi.result import Outcome
from bayes_epi.testing import assert_calibrated
from bayes_epi.verdict.overall import Evidence
from bayes_epi.verdict.ranks import rank, rank_test
from bayes_epi.verdict.reference import Reference

OWN = [15, 17, 14, 16, 19, 13]
with pm.Model() as COUNTS:
    pm.Poisson("y", pm.Gamma("rate", 2, 0.2), observed=OWN)
with pm.Model() as FLAT:
    pm.Poisson("y", pm.math.exp(pm.Flat("log_rate")), observed=OWN)


def right(data, rng, draws=2_500):
    return {"rate": rng.gamma(2 + data["y"].sum(), 1 / (0.2 + len(data["y"])), draws)}


def drops_zeros(data, rng):
    return right({"y": data["y"][data["y"] > 0]}, rng)


def moved(shift=0.0, stretch=1.0):
    def fit(data, rng):
        shape, scale = 2 + data["y"].sum(), 1 / 6.2
        scores = shift + stretch * rng.standard_normal(1_000)
        return {"rate": stats.gamma.ppf(stats.norm.cdf(scores), shape, scale=scale)}

    return fit


@pytest.fixture
def no_healthy_reference(monkeypatch):
    monkeypatch.setattr(Reference, "flaw", "its draws diverged")


def test_compiled_code_follows_the_data():
    model = for_any_data(bayes_epi.define(COUNTS))
    function, constants = model.compiled.log_density_and_gradient
    for y in (np.array(OWN), np.arange(6)):
        model.observed.load({"y": y})
        likelihood = model.compiled.log_terms(np.log([[3.0]]))[-1, 0]
        assert likelihood == pytest.approx(stats.poisson.logpmf(y, 3).sum())
        assert function(np.log([3.0]), *constants)[1][0] == pytest.approx(2 + y.sum() - 6.2 * 3)
    assert COUNTS.rvs_to_values[COUNTS["y"]].data.tolist() == OWN


def test_a_right_fit_passes_and_nothing_is_compiled_again(monkeypatch):
    calibrate(right, COUNTS, datasets=2)
    monkeypatch.setattr(pm, "compile", None)
    seen = []

    def careless(data, rng):
        seen.append(data["y"].copy())
        draws = right(data, rng)
        data["y"][:] = -1
        return draws

    result = assert_calibrated(careless, COUNTS)
    assert "all 30 data sets" in result.reason
    assert seen[0].tolist() == OWN and all(y.dtype.kind == "i" and y.min() >= 0 for y in seen)
    assert len({y.tobytes() for y in seen}) == 30


def test_a_bug_on_zero_counts_is_found_saved_and_repeated(tmp_path):
    result = calibrate(drops_zeros, COUNTS)
    assert result.verdict == "disagree" and result.fits["draws"].causes
    assert result.calibration.datasets[0].verdict == "agree"
    assert len(result.calibration.datasets) < 10
    result.save(tmp_path, report=False)
    assert 0 in json.loads((tmp_path / "dataset.json").read_text())["data"]["y"]
    assert repr(bayes_epi.load(tmp_path).calibration) == repr(result.calibration)
    again = calibrate(drops_zeros, COUNTS, dataset=tmp_path / "dataset.json", seed=5)
    assert again.verdict == "disagree"
    np.testing.assert_array_equal(
        again.fits["draws"].draws.values, result.fits["draws"].draws.values
    )


def test_a_bias_too_small_for_one_data_set_shows_over_all():
    result = calibrate(moved(shift=0.05), COUNTS)
    assert result.verdict == "disagree" and "on average" in result.reason


def test_a_fit_with_its_own_fixed_seed_is_not_pooled():
    result = calibrate(lambda data, rng: right(data, np.random.default_rng(0)), COUNTS, datasets=3)
    assert result.verdict == "agree" and "common to all" not in result.reason


def test_a_short_chain_does_not_pass():
    with pytest.raises(AssertionError, match=r"(?s)inconclusive.*dataset='"):
        assert_calibrated(right, COUNTS, length=150, datasets=3)


@pytest.mark.parametrize("failure", [lambda: math.log(0), lambda: {"rate": np.full(99, np.nan)}])
def test_a_failure_is_a_finding_unless_it_is_on_the_users_own_data(failure):
    result = calibrate(lambda data, rng: right(data, rng) if data["y"].all() else failure(), COUNTS)
    assert result.verdict == "disagree" and 0 in result.calibration.dataset["data"]["y"]
    with pytest.raises(InputError, match=r"On your own data.*'y' of shape \(6,\)"):
        calibrate(lambda data, rng: failure(), COUNTS)


def test_the_users_own_data_are_saved_only_if_asked_for():
    private, shared = (
        calibrate(moved(shift=1), COUNTS, datasets=1, include_data=each) for each in (False, True)
    )
    assert "data" not in private.calibration.dataset and private.predictive is None
    assert shared.calibration.dataset["data"] == {"y": OWN}
    assert calibrate(moved(1), COUNTS, dataset=private.calibration.dataset).verdict == "disagree"


def test_data_with_no_posterior_are_unchecked_and_named():
    def fit(data, rng):
        return {"log_rate": np.log(rng.gamma(data["y"].sum(), 1 / 6, 2_500))}

    with np.errstate(divide="ignore"):
        result = calibrate(fit, FLAT, datasets=10)
    (unchecked,) = [each for each in result.calibration.datasets if each.basis == "unchecked"]
    assert unchecked.verdict == "inconclusive" and "widened" in result.calibration.made
    assert result.verdict == "agree" and "9 of the 10" in result.reason
    assert "Unchecked" in result.reason


def test_ranks_convict_where_there_is_no_reference(no_healthy_reference, monkeypatch):
    monkeypatch.setattr("bayes_epi.workflows.calibrate.DEFAULT_DATASETS", 3)

    def prior_alone(data, rng):  # its parameter ranks evenly: only the log likelihood tells
        return {"rate": rng.gamma(2, 5, 500)}

    result = calibrate(prior_alone, COUNTS)
    assert result.verdict == "disagree" and "the log likelihood" in result.reason
    assert calibrate(right, COUNTS, length=500).verdict == "agree"
    assert calibrate(right, COUNTS, datasets=4).verdict == "inconclusive"


def test_ranks_are_uniform_even_with_ties_and_each_kind_of_departure_shows():
    rng = np.random.default_rng(0)

    def fault(truths):
        ranks = {i: {"x": rank(t, rng.poisson(9, 20), rng)} for i, t in enumerate(truths)}
        return rank_test(ranks, 1e-4).fault

    assert not fault(rng.poisson(9, 2_000))
    assert "too low" in fault(rng.poisson(11, 500))
    assert "too wide" in fault(np.full(500, 9))


def test_many_unchecked_data_sets_never_pass():
    evidence = Evidence(0.25)
    for n in range(1, 11):
        passed = Outcome(n, "", "agree", "reference", "", ruled_out=0.1)
        evidence.outcomes[n] = passed if n < 8 else Outcome(n, "", "inconclusive", "unchecked", "")
    assert evidence.overall("NUTS").verdict == "inconclusive"


SERIES = np.random.default_rng(0).normal(size=12).cumsum()


@pytest.mark.parametrize(
    ("likelihood", "message"),
    [
        (lambda b: pm.Potential("y", -(b**2)), "no observed variable"),
        (lambda b: pm.Normal("y", b * SERIES[:-1], observed=SERIES[1:]), "as constants"),
        (
            lambda b: pm.Normal("y", b * (y := pm.Data("d", SERIES))[:-1], observed=y[1:]),
            "as const",
        ),
    ],
)
def test_a_model_that_cannot_be_simulated_is_refused(likelihood, message):
    with pm.Model() as model:
        likelihood(pm.Normal("b"))
    with pytest.raises(InputError, match=message):
        calibrate(right, model)


def test_the_shape_of_the_data_may_enter_the_model():
    with pm.Model() as model:
        y = pm.Data("d", SERIES)
        pm.Normal("y", pm.Normal("b") * np.arange(12), shape=y.shape, observed=y)
    assert Observed(model).own["y"].shape == (12,)


SAVED = {"made": "the prior", "seed": 0, "number": 2, "planned": 30}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fit": "draws.csv"}, "needs a function"),
        ({"fit": lambda rng: None}, "take the data first"),
        ({"model": "bcg-trials", "likelihood": "conditional"}, "No data can be simulated"),
        ({"datasets": 0}, "whole number"),
        ({"dataset": "absent.json"}, "Cannot read"),
        ({"dataset": SAVED}, "not as calibrate saves"),
        ({"dataset": SAVED | {"data": {"y": [1]}}}, "the model observes"),
        ({"dataset": SAVED | {"data": {"y": [0.5] * 6}}}, "whole numbers"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        calibrate(**{"fit": right, "model": COUNTS} | options)


def test_the_printed_command_repeats_the_fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("s.py").write_text(
        "def fit(data, rng):\n"
        "    y = data['count'][data['count'] > 0]\n"
        "    return {'mu': rng.gamma(0.01 + y.sum(), 1 / (0.01 + len(y)), 9000)}\n"
    )
    typed = "calibrate s.py:fit --model airline-fatalities --datasets 3 --out a"
    assert main(typed.split()) == 1
    first = bayes_epi.load("a")
    assert first.calibration.command in capsys.readouterr().out
    assert first.calibration.command in Path("a/report.html").read_text()
    assert main([*shlex.split(first.calibration.command)[1:], "--no-report", "--out", "b"]) == 1
    draws = (result.fits["draws"].draws.values for result in (first, bayes_epi.load("b")))
    np.testing.assert_array_equal(*draws)


def test_a_short_reference_that_is_wrong_by_luck_convicts_nobody(monkeypatch):
    engine = for_any_data(bayes_epi.define(COUNTS)).engine
    sample = engine.sample

    def missing_a_tail(settings, ess):
        draws = sample(settings, ess)
        if draws.size > 20_000:
            return draws
        kept = np.flatnonzero(draws.values[0] > np.quantile(draws.values[0], 0.05))
        return replace(draws.taken(kept), tuning={"target_accept": 0.99})

    monkeypatch.setattr(engine, "sample", missing_a_tail)
    result = calibrate(right, COUNTS, datasets=1)
    assert result.verdict == "agree" and result.fits["nuts"].draws.size > 20_000
