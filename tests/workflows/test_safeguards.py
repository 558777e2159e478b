"""What keeps a right sampler from conviction, and a wrong one from slipping out of sight."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
import xarray as xr

import bayes_epi
from bayes_epi import check
from bayes_epi.samplers import metropolis
from bayes_epi.testing import assert_agrees

RNG = np.random.default_rng
SHAPE = (4, 4_000)

with pm.Model() as TWO_MODES:
    _x = pm.NormalMixture("x", w=[0.7, 0.3], mu=[0, 60], sigma=1, initval=0)
    pm.Normal("y", _x / 2, 1)
    pm.Deterministic("scaled", 3 * _x - 1)


@pytest.mark.parametrize("names", [["x", "y"], ["x"], ["y"], ["scaled"]])
def test_a_missed_mode_is_found_from_any_subset(names):
    def columns(centre):
        x = RNG(1).normal(centre * (RNG(2).random(SHAPE) < 0.3), 1)
        found = {"x": x, "y": RNG(3).normal(x / 2), "scaled": 3 * x - 1}
        return {name: found[name] for name in names}

    result = check(columns(60), TWO_MODES)
    assert result.verdict == "inconclusive"
    assert "another mode" in result.reason
    assert check(columns(-60), TWO_MODES).verdict == "disagree"  # there is no mode there


def test_a_sampler_that_fails_is_never_left_out(monkeypatch):
    sample = metropolis.sample

    def with_a_nan(*arguments, **options):
        draws = sample(*arguments, **options)
        draws.values[0, 7] = np.nan
        return draws

    monkeypatch.setattr(metropolis, "sample", with_a_nan)
    result = bayes_epi.run("airline-fatalities")
    assert (result.verdict, result.fits["metropolis"].verdict) == ("disagree", "disagree")


@pytest.mark.parametrize(("shift", "verdict"), [(0, "agree"), (1, "disagree")])
def test_a_slow_sampler_is_left_out_only_if_it_shows_no_fault(monkeypatch, shift, verdict):
    sample = metropolis.sample

    def short(target, **options):
        draws = sample(target, **options | {"draws": 1_000})
        return replace(draws, values=draws.values + shift)

    monkeypatch.setattr(metropolis, "sample", short)
    result = bayes_epi.run("airline-fatalities")
    assert result.verdict == verdict
    assert ("metropolis" in result.left_out) == (verdict == "agree")


def test_missing_parameters_are_in_the_verdict_and_fail_an_assertion():
    with pm.Model() as model:
        pm.Deterministic("twice", 2 * pm.Normal("a")), pm.Normal("b", shape=2)
    draws = {"a": RNG(1).normal(size=SHAPE)}
    assert "b went unchecked" in check(draws, model).reason
    with pytest.raises(AssertionError, match="lack b"):
        assert_agrees(draws, model)
    assert_agrees(draws, model, only=["a"])
    assert_agrees(draws | {"b": RNG(2).normal(size=(*SHAPE, 2))}, model)


def test_a_defined_model_follows_its_data():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), 1, observed=pm.Data("seen", 0.0))
        pm.Potential("constant", pm.math.constant(3.0))
    defined, noise = bayes_epi.define(model), RNG(1).normal(0, 0.5**0.5, SHAPE)
    assert check({"mu": noise}, defined).verdict == "agree"
    pm.set_data({"seen": 4.0}, model=model)
    assert check({"mu": noise}, defined).verdict == "disagree"
    assert check({"mu": noise + 2}, defined).verdict == "agree"


def test_dimensions_are_matched_by_name():
    means, coords = np.array([[0.0, 5], [10, 15]]), {"row": ["a", "b"], "col": ["a", "b"]}
    with pm.Model(coords=coords) as model:
        pm.Normal("m", means, 1, dims=("row", "col"))
    values = RNG(1).normal(means, 1, (*SHAPE, 2, 2))
    draws = xr.Dataset({"m": (("chain", "draw", "row", "col"), values)}, coords)
    assert_agrees(draws.transpose("draw", "col", "chain", "row"), model)
