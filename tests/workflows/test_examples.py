"""The examples against closed forms, quadrature and published figures."""

import numpy as np
import pytest
from support import MCSES, assert_mean, assert_moments, example

import bayes_epi
from bayes_epi.catalogue import EXAMPLES

# (mean, sd), from closed forms or fine quadrature.
KNOWN = {
    ("new-haven", None): {"mu": (51.15968, 0.16620), "sigma2": (1.65773, 0.31606)},
    ("new-haven", "non-informative"): {"mu": (51.16, 0.16623), "sigma2": (1.65796, 0.31616)},
    ("airline-fatalities", None): {"mu": (24.37562, 0.96807)},
    ("airline-trend", None): {"alpha": (28.2321, 3.0249), "beta": (-0.94047, 0.53993)},
    ("gamma-data", None): {"shape": (0.73968, 0.16215), "scale": (3.66456, 1.22415)},
    ("gamma-data", "tutorial"): {"shape": (0.89738, 0.15213), "scale": (1.73310, 0.25800)},
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_agrees_finely_with_no_divergence(name):
    result = example(name)
    assert result.verdict == "agree", result.reason
    assert max(fit.resolution for fit in result.fits.values()) <= 0.05
    assert result.fits["nuts"].draws.divergences == 0


@pytest.mark.parametrize(("name", "prior"), KNOWN)
def test_every_sampler_finds_the_known_posterior(name, prior):
    result = example(name, prior)
    assert {"nuts", "grid", "metropolis", "independence", "gibbs"} <= set(result.fits)
    for fit in result.fits.values():
        for parameter, (mean, sd) in KNOWN[name, prior].items():
            assert_moments(fit.draws[parameter], mean, sd)


def test_conjugate_prior_gives_the_normal_inverse_gamma_posterior():
    shape = 0.01 + 30
    scale = 0.01 + 94.504 / 2 + 0.01 * 60 / 60.01 * (51.16 - 50) ** 2 / 2
    variance = scale / (shape - 1)
    result = example("new-haven", "conjugate")
    assert result.verdict == "agree"
    for fit in result.fits.values():
        assert_moments(fit.draws["mu"], (0.5 + 60 * 51.16) / 60.01, (variance / 60.01) ** 0.5)
        assert_moments(fit.draws["sigma2"], variance, variance / (shape - 2) ** 0.5)
        assert abs(fit.parameters["mu"]["z_closed_form"]) < MCSES


def test_trend_answers():
    result = example("airline-trend")
    answers = {answer.label: answer for answer in result.answers}
    for label, truth in {"P(beta < 0)": 0.9587, "rate at year 1986": 18.827}.items():
        assert abs(answers[label].mean - truth) < MCSES * answers[label].mcse_mean
    count = answers["count at year 1986"]
    assert (count.q025, count.q975) == (9, 30)
    for fit in result.fits.values():
        product = (fit.draws["alpha"] - 28.2321) * (fit.draws["beta"] + 0.94047)
        assert_mean(product / (3.0249 * 0.53993), -0.8608)
    assert "closed form" in result.left_out["exact"]


def test_limits_that_cut_off_mass_are_measured_and_convicted():
    result = bayes_epi.run("airline-trend", samplers="grid", grid_limits={"alpha": (26, 40)})
    assert result.verdict == "disagree"
    assert "cut off 23%" in result.fits["grid"].draws.notes[-1]


def test_one_seed_gives_one_result():
    first, second, other = (
        bayes_epi.run("gamma-data", draws=500, seed=seed, cache=False) for seed in (3, 3, 4)
    )
    for name, fit in first.fits.items():
        assert np.array_equal(fit.draws.values, second.fits[name].draws.values)
        assert not np.array_equal(fit.draws.values, other.fits[name].draws.values)


@pytest.mark.parametrize("draws", [1, 5, 60])
def test_short_runs_are_inconclusive(draws):
    assert bayes_epi.run("airline-fatalities", draws=draws).verdict == "inconclusive"


def test_the_reference_alone_confirms_nothing():
    assert bayes_epi.run("airline-fatalities", samplers="nuts").verdict == "inconclusive"
