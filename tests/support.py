"""Shared by the tests: tolerances in MCSE units, and chains whose distribution is known."""

import os
import shutil
from functools import cache

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal

import bayes_epi
from bayes_epi import Draws
from bayes_epi.diagnostics import summarise
from bayes_epi.verdict.reference import Reference

# The suite makes about a thousand such comparisons; 4.5 MCSE fails one by chance in 1% of suites.
MCSES = 4.5

needs_jags = pytest.mark.skipif(
    not (shutil.which("jags") or os.environ.get("CI")), reason="JAGS is not installed"
)


def assert_mean(chains, truth, truth_error=0.0):
    chains = np.asarray(chains, dtype=float)
    scale = chains.std()
    error = np.hypot(scale * array_stats.mcse(chains / scale, method="mean"), truth_error)
    assert abs(chains.mean() - truth) < MCSES * error, (chains.mean(), truth, error)


def assert_moments(chains, mean, sd, truth_error=0.0):
    assert_mean(chains, mean, truth_error)
    error = np.hypot(sd * array_stats.mcse(chains / sd, method="sd"), truth_error)
    assert abs(chains.std() - sd) < MCSES * error, (chains.std(), sd, error)


@cache
def example(name, prior=None):
    return bayes_epi.run(name, prior=prior)


def normal_chains(rng, draws, parameters=1, autocorrelation=0.0, chains=4):
    """Stationary standard normal AR(1) chains, shaped (parameter, chain, draw)."""
    noise = rng.standard_normal((parameters, chains, draws))
    noise[..., 1:] *= np.sqrt(1 - autocorrelation**2)
    return signal.lfilter([1], [1, -autocorrelation], noise)


def as_draws(**arrays):
    return Draws.from_arrays(arrays)


def as_reference(draws, **extras):
    return Reference("nuts", draws, summarise(draws), **extras)
