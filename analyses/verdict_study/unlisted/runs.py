"""Runs a sampler for about as long as its right version needs to reach a given ESS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import ceil

import numpy as np
from arviz_stats.base import array_stats

from analyses.verdict_study.unlisted.posteriors import Posterior
from bayes_epi import Draws

WARM_UP, MOST_ROWS = 1_000, 600_000


@dataclass(frozen=True)
class Sampler:
    name: str
    method: str
    run: Callable[..., np.ndarray]  # returns (chain, draw, parameter), on the natural scale

    def kept(
        self, posterior: Posterior, slip: int, rows: float, thin: int, seed: int
    ) -> np.ndarray:
        chains, skipped = 16 if self.method == "ensemble" else 4, ceil(WARM_UP / thin)
        shape = (chains, skipped + ceil(rows / chains))
        return self.run(posterior, int(slip), shape, thin, np.random.default_rng(seed))[:, skipped:]


@cache
def steps_per_effective(sampler: Sampler, posterior: Posterior) -> float:
    rows = {"ensemble": 160_000, "metropolis": 80_000}.get(sampler.method, 16_000)
    pilot = sampler.kept(posterior, 0, rows, 1, 99)
    return rows / min(array_stats.ess(chains, method="bulk") for chains in pilot.transpose(2, 0, 1))


def draws(sampler: Sampler, posterior: Posterior, slip: int, ess: float, seed: int) -> Draws:
    steps = ess * steps_per_effective(sampler, posterior)
    thin = ceil(steps / MOST_ROWS)
    kept = sampler.kept(posterior, slip, steps / thin, thin, seed)
    chains, length, size = kept.shape
    values = np.ascontiguousarray(kept.reshape(-1, size).T)
    return Draws(posterior.names, values, (length,) * chains, ensemble=sampler.method == "ensemble")
