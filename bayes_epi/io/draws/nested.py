"""Draws from dynesty: its sampler, its results, or their entries in a dict or an .npz file."""

from collections.abc import Container
from typing import Any

import numpy as np
from scipy.special import logsumexp

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws.bookkeeping import LOG_LIKELIHOOD
from bayes_epi.io.draws.supplied import Supplied, floats, numbered

NEEDED = ("samples", "logwt", "logl")
SAVE_RESULTS = "np.savez('run.npz', **sampler.results.asdict())"


def is_dynesty(data: Any) -> bool:
    return hasattr(type(data), "run_nested") or hasattr(type(data), "samples_equal")


def holds_results(keys: Container[str]) -> bool:
    return all(key in keys for key in NEEDED)


def from_dynesty(data: Any, source: str) -> Supplied:
    results = _results(data, source) if hasattr(type(data), "run_nested") else data
    if not holds_results(results):
        raise InputError(f"{source} has no weights. Give the results of a whole run.")
    # Only these are looked at: in an .npz file, some of the other entries are pickles.
    samples, logwt, logl = (floats(results[key], f"{key!r} in {source}") for key in NEEDED)
    if samples.ndim > 2 or not logwt.shape == logl.shape == samples.shape[:1]:
        raise InputError(
            f"{source}: samples is shaped {samples.shape}, logwt {logwt.shape} and logl "
            f"{logl.shape}. Each needs one row a point, as dynesty gives them."
        )
    values = np.vstack([samples.T, logl])
    # A run's weights add up to its estimate of the evidence, whose error should not set its say.
    total = logsumexp(logwt)
    draws = Draws(
        (*numbered(len(values) - 1), LOG_LIKELIHOOD),
        values,
        (len(samples),),
        notes=("These are dynesty's results: its samples, with logwt for their log weights.",),
        log_weights=logwt - total if np.isfinite(total) else logwt,
    )
    return Supplied(draws, source, nameless=True)


def _results(sampler: Any, source: str) -> Any:
    try:
        results = sampler.results
    except (IndexError, KeyError, ValueError):  # how some versions meet a run with no points
        results = None
    if results is None or not len(results["samples"]):
        raise InputError(f"{source} is a dynesty sampler with no points. Call run_nested first.")
    return results
