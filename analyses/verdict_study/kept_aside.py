"""Check the mistakes that the catalogue does not hold, with and without the author's --method."""

import zlib
from collections.abc import Iterator

import numpy as np

import bayes_epi
from analyses.verdict_study.trials import outcome
from analyses.verdict_study.unlisted import KEPT_ASIDE, MISTAKES, RIGHT


def trials(number: int) -> Iterator[dict]:
    runs = [(mistake, "kept aside", ess) for mistake in KEPT_ASIDE for ess in (2_000, 20_000)]
    runs += [(mistake, "unlisted", 20_000) for mistake in MISTAKES]
    runs += [(sampler, "right", 10_000) for sampler in RIGHT]
    for mistake, trial, ess in sorted(runs, key=lambda run: id(run[0].model())):
        with np.errstate(all="ignore"):
            draws = mistake.draws(ess, zlib.crc32(repr((mistake.name, number, ess)).encode()))
        # Odd rounds say what kind of sampler it is.
        method = mistake.method if number % 2 else None
        result = bayes_epi.check(draws, mistake.model(), seed=number, method=method)
        yield {
            "posterior": "kept aside",
            "round": number,
            "trial": trial,
            "form": "chains" if mistake.method != "ensemble" else "walkers",
            "ess": ess,
            "name": mistake.name,
            "truth": " ".join(mistake.fair_causes),
            **outcome(result),
        }
