"""Each short cut to a statistic gives what ArviZ or NumPy gives."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bayes_epi.batches import batch_means, ess_of_mean
from bayes_epi.diagnostics import mean_error, reported_error, summarise
from bayes_epi.draws import Draws
from bayes_epi.verdict.probes import Yardstick

SHAPES = [(1, 8), (1, 1_001), (2, 9), (3, 13), (4, 500), (4, 2_501), (52, 33)]


def awkward_chains(shape):
    noise = np.random.default_rng(shape).standard_normal(shape)
    for memory in (-0.95, -0.5, 0, 0.5, 0.9, 0.999):
        chains = lfilter([1], [1, -memory], noise)
        yield from (chains, chains.round(), 1.0 * (chains > np.median(chains)))
    yield noise + 3 * np.arange(shape[0])[:, None]
    yield noise + np.linspace(0, 5, shape[1])
    yield noise / noise[:, ::-1] ** 2
    yield 1.0 * (np.arange(noise.size) == shape[1] // 2).reshape(shape)


@pytest.mark.parametrize("shape", [(2, 3), (2, 4), (2, 5), *SHAPES])
def test_the_compiled_ess_is_arvizs(shape):
    for chains in awkward_chains(shape):
        expected = float(array_stats.ess(chains, method="mean"))
        assert ess_of_mean(chains) == pytest.approx(expected, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_verdicts_error_is_the_one_reported(shape):
    for chains in awkward_chains(shape):
        draws = Draws.from_arrays({"x": chains})
        error = mean_error(draws, draws.values[0])[0]
        assert error == pytest.approx(reported_error(draws, draws.values[0]), rel=1e-9)


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape[0] > 1])
def test_ranking_once_gives_arvizs_statistics(shape):
    for chains in awkward_chains(shape):
        row = summarise(Draws.from_arrays({"x": chains}))["x"]
        with np.errstate(all="ignore"):
            expected = [array_stats.rhat(chains), array_stats.ess(chains, method="bulk")]
        np.testing.assert_allclose([row["r_hat"], row["ess_bulk"]], expected, rtol=1e-12)


@pytest.mark.parametrize("kind", [bool, np.float32, float, int])
def test_batch_means_leave_off_the_start(kind):
    chains = np.random.default_rng(1).exponential(size=(3, 103)).round(1).astype(kind)
    expected = chains[:, 3:].reshape(3, 4, 25).mean(axis=2, dtype=float)
    np.testing.assert_allclose(batch_means(chains, 25), expected, rtol=1e-14)


def test_normal_scores_are_numpys_interpolation():
    rng = np.random.default_rng(1)
    shape = 4, 500
    arrays = {"x": rng.normal(size=shape), "n": rng.poisson(2, shape), "rare": np.zeros(shape)}
    arrays["rare"][0, -1] = -1e-3
    reference = Draws.from_arrays(arrays)
    yardstick = Yardstick(reference)
    extremes = np.tile([np.nan, -np.inf, np.inf, -1e300, 1e300], (3, 1))
    values = np.hstack([reference.values, rng.normal(0, 3, (3, 500)), extremes])
    scores = yardstick.scores(Draws(reference.names, values, (values.shape[1],)))
    for found, series, knots in zip(scores, values, yardstick.knots, strict=True):
        expected = np.where(np.isnan(series), np.nan, np.interp(series, *knots))
        np.testing.assert_array_equal(found, expected.astype(np.float32))
