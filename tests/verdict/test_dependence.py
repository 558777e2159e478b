"""Weighted, resampled and interleaved draws, whose true errors are known by repetition."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax
from support import MCSES, as_draws, as_reference, normal_chains

import bayes_epi
from bayes_epi import Draws
from bayes_epi.cli import main
from bayes_epi.diagnostics import summarise
from bayes_epi.report.figures import _equally_weighted
from bayes_epi.verdict.dependence import recognised
from bayes_epi.verdict.judge import judge

RNG = np.random.default_rng
NORMAL = as_reference(as_draws(x=RNG(0).standard_normal((4, 25_000))))
RATE = {"data": {"count": [3, 0, 4]}, "prior": {"mu": "gamma(2, rate=0.5)"}}


def weighted(seed, size, centre=1.0, sd=2.0):
    x = RNG(seed).normal(centre, sd, size)
    log_weights = stats.norm.logpdf(x) - stats.norm.logpdf(x, centre, sd)
    return Draws(("x",), x[None], (size,), log_weights=log_weights)


def resampled(seed, size, rows):
    draws = weighted(seed, size)
    return as_draws(
        x=RNG(seed).choice(draws.values[0], (4, rows // 4), p=softmax(draws.log_weights))
    )


def interleaved(seed, walkers, steps, memory):
    chains = normal_chains(RNG(seed), steps, autocorrelation=memory, chains=walkers)[0]
    return as_draws(x=chains.T.reshape(1, -1))


@pytest.mark.parametrize(
    ("make", "caution"),
    [
        (lambda seed: weighted(seed, 4_000), 1),
        (lambda seed: resampled(seed, 1_000, 8_000), 2**0.5),
        (lambda seed: interleaved(seed, 32, 300, 0.5), 1),
    ],
)
def test_the_stated_error_is_the_true_one(make, caution):
    runs = 200
    rows = [summarise(recognised(make(seed), ["x"]))["x"] for seed in range(runs)]
    z = np.array([row["mean"] / row["mcse_mean"] for row in rows]) * caution
    assert abs(z.std() - 1) < MCSES / np.sqrt(2 * runs)


def test_weighted_statistics_are_the_weighted_ones():
    draws = weighted(1, 30_000)
    row, weights = summarise(draws)["x"], np.exp(draws.log_weights)
    assert row["mean"] == pytest.approx(np.average(draws.values[0], weights=weights))
    assert row["sd"] == pytest.approx(np.cov(draws.values[0], aweights=weights, ddof=0) ** 0.5)
    assert row["ess_bulk"] <= weights.sum() ** 2 / (weights @ weights) * (1 + 1e-9)


def test_weights_decide_the_verdict():
    draws = weighted(1, 30_000)
    assert judge("draws", draws, NORMAL, 0.1).verdict == "agree"
    for wrong in (None, 0.8 * draws.log_weights):
        assert judge("draws", replace(draws, log_weights=wrong), NORMAL, 0.1).verdict == "disagree"


@pytest.mark.parametrize("seed", range(10))
def test_a_proposal_with_thin_tails_is_not_convicted(seed):
    fit = judge("draws", weighted(seed, 20_000, centre=0, sd=0.4), NORMAL, 0.1)
    assert fit.verdict == "inconclusive"
    assert "Pareto k" in " ".join([fit.reason, *fit.draws.notes])


def test_a_draw_without_weight_may_be_anything_but_a_weight_may_not():
    draws = weighted(1, 30_000)
    draws.values[0, 5], draws.log_weights[5] = np.nan, -np.inf
    assert judge("draws", draws, NORMAL, 0.1).verdict == "agree"
    draws.log_weights[9] = np.nan
    assert judge("draws", draws, NORMAL, 0.1).verdict == "disagree"


@pytest.mark.parametrize("walkers", [3, 8, 32, 500])
@pytest.mark.parametrize("extra", [0, 2])
def test_interleaved_walkers_are_told_apart(walkers, extra):
    draws = interleaved(1, walkers, 30_000 // walkers, 0.45).sliced(extra)
    found = recognised(draws, ["x"])
    assert (len(found.lengths), found.size, found.ensemble) == (walkers, draws.size, True)


@pytest.mark.parametrize("memory", [-0.9, 0, 0.5, 0.999])
@pytest.mark.parametrize("form", ["%.17g", "%.6g", "%.4g", "%.3f", "%.2g", "%.1f"])
def test_plain_chains_stay_plain(memory, form):
    x = np.char.mod(form, 3 + normal_chains(RNG(1), 10_000, autocorrelation=memory)[0])
    found = recognised(as_draws(x=x.astype(float)), ["x"])
    assert found.is_plain
    assert not found.ensemble


def test_weights_reach_the_command_line_the_plots_and_the_saved_result(tmp_path):
    x = RNG(1).gamma(3, 1, 60_000)
    ratio = stats.gamma.pdf(x, 9, scale=1 / 3.5) / stats.gamma.pdf(x, 3)
    pd.DataFrame({"mu": x, "ratio": ratio}).to_csv(tmp_path / "draws.csv", index=False)
    pd.DataFrame(RATE["data"]).to_csv(tmp_path / "data.csv", index=False)
    arguments = [
        "check",
        str(tmp_path / "draws.csv"),
        "--model",
        "poisson-rate",
        "--out",
        str(tmp_path / "out"),
    ]
    arguments += ["--data", str(tmp_path / "data.csv"), "--prior", "mu=gamma(2, rate=0.5)"]
    assert main([*arguments, "--no-report"]) == 1
    assert main([*arguments, "--weights", "ratio"]) == 0
    result = bayes_epi.load(tmp_path / "out")
    fit = result.fits["draws"]
    np.testing.assert_allclose(fit.draws.weights, ratio / ratio.mean())
    plotted = _equally_weighted(result).fits["draws"].draws.flat("mu")
    assert abs(plotted.mean() - 9 / 3.5) < MCSES * fit.parameters["mu"]["mcse_mean"]
