"""What is said of a cause: only what the evidence singles out, and what the sampler could do."""

import re

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import signal
from support import MCSES

import bayes_epi
from bayes_epi import InputError, check
from bayes_epi.catalogue import EXAMPLES
from bayes_epi.samplers import exact

RNG = np.random.default_rng
RATE = {"data": {"count": [3, 0, 4]}, "prior": {"mu": "gamma(2, rate=0.5)"}}  # Gamma(9, rate 3.5)
Y = np.array([4.1, 5.9, 7.4, 3.2, 5.5, 9.8, 4.9, 6.3, 2.0, 5.1, 6.8, 4.4])


def causes(draws, **options):
    return check({"mu": draws}, "poisson-rate", **RATE, **options).fits["draws"].causes


def walk(shape, on_log_scale=True, reverse=False, floor=0.0):
    """Metropolis chains whose density is Gamma(shape, rate 3.5)."""
    rng, x, out = RNG(1), np.full(16, 2.5), np.empty((16, 10_000))
    for i in range(out.shape[1]):
        step = 0.5 * rng.standard_normal(16)
        new = np.maximum(x * np.exp(step) if on_log_scale else np.abs(x + 2 * step), floor)
        gain = (shape - 1 + on_log_scale) * np.log(new / x) - 3.5 * (new - x)
        x = out[:, i] = np.where(np.log(rng.random(16)) < (-gain if reverse else gain), new, x)
    return out


def test_a_jacobian_is_likely_only_where_the_walk_is_seen_on_that_scale():
    first = causes(walk(8))[0]
    assert (first.id, first.confidence, first.check) == ("missing-jacobian", "likely", "")
    for same_draws in (walk(8, on_log_scale=False), RNG(1).gamma(8, 1 / 3.5, (4, 10_000))):
        first = causes(same_draws)[0]
        assert (first.id, first.confidence) == ("missing-jacobian", "possible")
        assert "behaves as if" in first.message
        assert "off by one" in first.message


def test_the_direct_check_runs_as_pasted(tmp_path, capsys):
    path = tmp_path / "it's data.csv"
    pd.DataFrame(RATE["data"]).to_csv(path, index=False)
    draws = {"mu": RNG(1).gamma(8, 1 / 3.5, (4, 10_000))}
    result = check(draws, "poisson-rate", path, prior=RATE["prior"])
    code = result.fits["draws"].causes[0].check
    assert code in str(result)
    for shape, verdict in ((9, "AGREE"), (8, "DISAGREE")):
        exec(code.replace("...", f"return {shape - 1} * np.log(mu) - 3.5 * mu"), {"np": np})
        assert capsys.readouterr().out.startswith(verdict)


def test_a_method_limits_the_causes():
    draws = RNG(1).gamma(8, 1 / 3.5, (4, 10_000))
    found = causes(draws, method="gibbs")
    assert found[0].id == "wrong-prior"
    assert "Jacobian" not in " ".join(cause.message for cause in found)
    assert "check_conditionals" in found[0].check
    with pytest.raises(InputError, match="metropolis, gibbs"):
        causes(draws, method="nuts")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (Y[1:], "row 1 left out"),
        (np.delete(Y, 5), "row 6 left out"),
        (np.r_[Y, Y[-1]], "row 12 counted twice"),
    ],
)
def test_a_miscounted_row_is_pointed_to(data, words):
    draws = exact.sample(bayes_epi.define("normal", data).target(), draws=20_000)
    first = check(draws, "normal", Y).fits["draws"].causes[0]
    assert first.id == "miscounted-row"
    assert words in first.message


WITHOUT_ROW_TERMS = ["bcg-trials", "strongyloides", "santa-clara", "infertility", "leukaemia"]
WITHOUT_ROW_TERMS += ["lung-cancer", "cbpp-herds", "scottish-lip-cancer", "nhefs"]


@pytest.mark.parametrize("name", [n for n in EXAMPLES if n not in WITHOUT_ROW_TERMS])
def test_the_rows_add_up_to_the_likelihood(name):
    problem = bayes_epi.define(name)
    draws = bayes_epi.samplers.metropolis.sample(problem.target(), draws=20, chains=1)
    gap = problem.log_rows(draws).likelihoods.sum(axis=0) - problem.log_terms(draws).likelihood
    assert np.ptp(gap) < 1e-6


def test_a_tempered_chain_is_named_with_its_power():
    first = causes(walk(1 + 0.6 * 8) / 0.6)[0]
    assert first.id == "tempered"
    # A power is known about as well as a variance: to 0.6 × √(2 / 20,000 effective draws).
    assert abs(float(re.search(r"power (0\.\d+)", first.message)[1]) - 0.6) < MCSES * 0.006


def test_a_reversed_test_is_named():
    with np.errstate(all="ignore"):
        assert causes(walk(9, reverse=True)[:, :300])[0].id == "reversed-test"


def test_a_pile_at_a_bound_is_named():
    first = causes(walk(9, floor=1.5))[0]
    assert (first.id, first.confidence) == ("clamped", "likely")
    assert "exactly 1.5" in first.message


def test_langevin_steps_without_a_test_are_named():
    with pm.Model() as model:
        pm.Normal("x")
    step = 0.8  # x moves by -step² x / 2, plus noise with sd `step`
    x = signal.lfilter([step], [1, step**2 / 2 - 1], RNG(1).normal(size=(4, 30_000)))
    first = check({"x": x}, model).fits["draws"].causes[0]
    assert (first.id, first.confidence) == ("unadjusted-gradient", "possible")


def test_an_opening_is_not_the_likely_cause_when_the_rest_is_wrong_too():
    opening = np.r_[30 * 0.9 ** np.arange(60), np.zeros(9_940)]
    for shape, confidence in ((9, "likely"), (8, "possible")):
        found = causes(RNG(1).gamma(shape, 1 / 3.5, (4, 10_000)) + opening)
        assert {cause.id: cause.confidence for cause in found}["burn-in-kept"] == confidence
