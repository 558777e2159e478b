"""The kept-aside mistakes are only a fair test if the same samplers are right without them."""

from functools import cache

import numpy as np
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats
from support import assert_mean

from analyses.verdict_study.unlisted import KEPT_ASIDE, MISTAKES, RIGHT
from analyses.verdict_study.unlisted.posteriors import LOG, POSTERIORS, TANH
from bayes_epi import Draws


@cache
def importance_means(model):
    """Means and their standard errors from weighted t draws, which need no Markov chain."""
    [posterior] = [posterior for posterior in POSTERIORS if posterior.model is model]
    mode, covariance = posterior.laplace
    proposal = stats.multivariate_t(mode, 2 * covariance, df=3, seed=0)
    free = proposal.rvs(100_000)
    free = free[abs(free).max(axis=1) < 15]  # further out, tanh rounds to 1 and there is no mass
    theta = posterior.natural(free)
    heights = np.array([posterior.density(row, posterior.data, 0) for row in theta])
    heights += free[:, posterior.links == LOG].sum(axis=1)
    heights += np.log1p(-(theta[:, posterior.links == TANH] ** 2)).sum(axis=1)
    heights -= proposal.logpdf(free)
    weights = np.exp(heights - heights.max())
    weights /= weights.sum()
    means = weights @ theta
    return means, np.sqrt(weights**2 @ (theta - means) ** 2)


@pytest.mark.parametrize("right", RIGHT, ids=lambda right: right.name)
def test_right_samplers_find_the_means(right):
    draws = right.draws(4_000, 0)
    for name, mean, error in zip(draws.names, *importance_means(right.model), strict=True):
        assert_mean(draws[name], mean, error)


@pytest.mark.parametrize("posterior", POSTERIORS, ids=lambda posterior: posterior.name)
def test_densities_differ_from_the_models_by_a_constant(posterior):
    logp = remove_value_transforms(posterior.model()).compile_logp(mode="FAST_COMPILE")
    points = posterior.natural(posterior.starts(20, np.random.default_rng(0)))
    arrays = Draws(posterior.names, points.T, (len(points),)).arrays()
    gaps = [
        logp({name: array[0, i] for name, array in arrays.items()})
        - posterior.density(point, posterior.data, 0)
        for i, point in enumerate(points)
    ]
    assert np.ptp(gaps) < 1e-6


def test_every_mistake_has_its_own_name_and_a_right_version():
    both = MISTAKES + KEPT_ASIDE
    assert len({mistake.name for mistake in both}) == len(both)
    assert {(m.method, m.model) for m in both} == {(r.method, r.model) for r in RIGHT}
