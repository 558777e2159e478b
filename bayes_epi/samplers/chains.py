"""Run a sampler's chains side by side, each on its own random stream."""

import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from bayes_epi.cores import in_parallel
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.posterior.target import RNG, UPDATE, Target, kernel, no_update

# Fills its array, shaped (parameter, draw), and returns its acceptance rates.
type Chain = Callable[[np.random.Generator, np.ndarray], Mapping[str, float]]


def random_streams(purpose: str, seed: int, count: int) -> list[np.random.Generator]:
    """Independent generators that depend on the seed and the purpose, and on nothing else."""
    root = np.random.SeedSequence([seed, zlib.crc32(purpose.encode())])
    return [np.random.Generator(np.random.SFC64(child)) for child in root.spawn(count)]


def run_chains(
    sampler: str, target: Target, prepare: Callable[[], Chain], draws: int, chains: int, seed: int
) -> Draws:
    """Time `prepare`, which does the work that all chains share, and then the chains."""
    if draws < 1 or chains < 1 or seed < 0:
        raise InputError("Ask for at least one draw and one chain, with a seed of 0 or more.")
    _prime()
    began = time.process_time()
    chain = prepare()
    values = np.empty((len(target.names), chains * draws))
    jobs = zip(random_streams(sampler, seed, chains), np.split(values, chains, axis=1), strict=True)
    rates = in_parallel(lambda job: chain(*job), jobs)
    acceptance = {name: sum(rate[name] for rate in rates) / chains for name in rates[0]}
    result = Draws(target.names, values, (draws,) * chains, acceptance)
    if target.report is not None:
        reported = target.report(values)
        result = replace(result, names=tuple(reported), values=np.array(list(reported.values())))
    return replace(result, seconds=time.process_time() - began)


@cache
def _prime() -> None:
    """Numba and the thread pool set themselves up on first use, which is no sampler's time."""
    in_parallel(lambda rng: _nothing(no_update, rng), random_streams("", 0, 4))


@kernel(UPDATE, RNG)
def _nothing(update: Callable, rng: np.random.Generator) -> None:
    pass
