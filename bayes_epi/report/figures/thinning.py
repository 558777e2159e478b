"""Small extracts of the draws, so that no figure takes longer for a longer chain."""

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.result import Fit, Result

MOST_DRAWS = 100_000
MOST_CHAINS = 6


def spaced(series: np.ndarray, most: int) -> np.ndarray:
    """At most `most` evenly spaced entries along the last axis, with the first and the last."""
    size = series.shape[-1]
    return series if size <= most else series[..., np.linspace(0, size - 1, most).astype(int)]


def ordered(draws: Draws, name: str, most: int = MOST_DRAWS) -> np.ndarray:
    """One parameter's finite draws, thinned and sorted."""
    values = spaced(draws.flat(name), most)
    return np.sort(values[np.isfinite(values)])


def bulk(values: np.ndarray) -> tuple[float, float]:
    """The range worth drawing of sorted values. A heavy tail would flatten all the rest."""
    levels = np.array([0.0005, 0.25, 0.75, 0.9995])
    low, first, third, high = values[(levels * values.size).astype(int)].tolist()
    if fence := 6 * (third - first):
        return max(low, first - fence), min(high, third + fence)
    return low, high


def chains_of(draws: Draws, name: str) -> list[np.ndarray]:
    """At most `MOST_CHAINS`: the first two, the stillest, then those furthest from the others."""
    row = draws.names.index(name)
    chains = [chain[row] for chain in draws.chains() if chain.shape[1]]
    if len(chains) <= MOST_CHAINS:
        return chains
    with np.errstate(all="ignore"):
        quartiles = np.array([np.quantile(spaced(c, 200), [0.25, 0.5, 0.75]) for c in chains])
        stillest = int(np.argmin(quartiles[:, 2] - quartiles[:, 0]))
        distance = np.abs(quartiles[:, 1] - np.median(np.nan_to_num(quartiles[:, 1])))
    ranked = list(dict.fromkeys([0, 1, stillest, *np.argsort(distance)[::-1].tolist()]))
    return [chains[i] for i in sorted(ranked[:MOST_CHAINS])]


def chains_note(fits: list[Fit]) -> str:
    if all(len(fit.draws.lengths) <= MOST_CHAINS for fit in fits):
        return ""
    return (
        f" Of a sampler's many chains {MOST_CHAINS} are drawn, with the least typical among them."
    )


def holding(result: Result, *names: str) -> list[Fit]:
    """The fits that have all of these parameters."""
    return [fit for fit in result.fits.values() if all(name in fit.parameters for name in names)]


def slowest_first(result: Result, names: list[str]) -> list[str]:
    """By the fewest effective draws in any fit. A constant of the model has nothing to show."""

    def rank(name: str) -> tuple[bool, float]:
        rows = [fit.parameters[name] for fit in holding(result, name)]
        ess = np.nan_to_num([row["ess_bulk"] for row in rows])
        return all(row["sd"] == 0 for row in rows), float(ess.min())

    return sorted(names, key=rank)
