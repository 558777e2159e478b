"""Summaries and convergence statistics. The only caller of ArviZ's statistics."""

import numpy as np
from arviz_stats.base.array import BaseArray
from scipy.special import ndtri, softmax

from bayes_epi.cores import in_parallel
from bayes_epi.draws import Draws
from bayes_epi.result import Summary

FEWEST_PER_CHAIN = 8
STATISTICS = ("mean", "sd", "q025", "q50", "q975", "r_hat", "ess_bulk", "ess_tail", "mcse_mean")
BATCHES = 2_048
POWERS = (0.99, 1.01)  # those of az.psense


class _Statistics(BaseArray):
    def _z_scale(self, ary: np.ndarray) -> np.ndarray:
        """ArviZ's rank normalisation, the bulk of its time, by a faster sort. Same numbers."""
        order = np.argsort(ary, axis=None)
        ordered = ary.ravel()[order]
        starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
        ties = np.diff(starts, append=ary.size)
        scores = np.empty(ary.size)
        ranks = starts + (ties + 1) / 2
        scores[order] = np.repeat(ndtri((ranks - 3 / 8) / (ary.size + 1 / 4)), ties)
        return scores.reshape(ary.shape)


array_stats = _Statistics()


def summarise(draws: Draws) -> Summary:
    """Each parameter's statistics. NaN stands for any that cannot be trusted."""
    rows = in_parallel(lambda series: _statistics(draws, series), draws.values)
    return dict(zip(draws.names, rows, strict=True))


def _statistics(draws: Draws, series: np.ndarray) -> dict[str, float]:
    row = dict.fromkeys(STATISTICS, np.nan)
    # ArviZ reports healthy figures for infinite and constant draws, so those never reach it.
    if np.isfinite(series).all():
        with np.errstate(all="ignore"):
            row["mean"], row["sd"] = series.mean(), series.std(ddof=min(1, series.size - 1))
            row["q025"], row["q50"], row["q975"] = np.quantile(series, [0.025, 0.5, 0.975])
            if np.ptp(series) > 0 and min(draws.lengths) >= FEWEST_PER_CHAIN:
                # ArviZ takes a range under 1e-15 for a constant, whatever the units. Dividing by
                # a power of two rounds nothing, so ties stay as they are.
                unit = 2.0 ** np.floor(np.log2(np.ptp(series)))
                chains = _two_or_more(draws.by_chain(series / unit))
                row["r_hat"] = array_stats.rhat(chains, method="rank")
                row["ess_bulk"] = array_stats.ess(chains, method="bulk")
                row["ess_tail"] = array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
                row["mcse_mean"] = unit * array_stats.mcse(chains, method="mean")
    row["mcse_over_sd"] = row["mcse_mean"] / (row["sd"] or np.nan)
    row["ess_per_second"] = row["ess_bulk"] / (draws.seconds or np.nan)
    return {name: float(value) for name, value in row.items()}


def mean_error(draws: Draws, series: np.ndarray) -> tuple[float, float]:
    """The MCSE of a series' mean, and the degrees of freedom of that estimate.

    ArviZ estimates it from batch means, which takes the same time however long the chains.
    """
    chains = draws.by_chain(series)
    if draws.ensemble:  # walkers are not independent, so only their average is a chain
        chains = chains.mean(axis=0, keepdims=True)
    count, length = chains.shape
    size = max(1, length // max(32, BATCHES // count))
    batches = chains[:, length % size :].reshape(count, -1, size).mean(axis=2, dtype=float)
    sd = batches.std(ddof=1)
    if not sd > 0:
        return 0.0, np.inf
    ess = float(array_stats.ess((batches - batches.mean()) / sd, method="mean"))
    # The estimate sums about five noisy autocorrelations for each effective draw's span.
    return sd / np.sqrt(ess), max(1.0, ess / 5)


def rough_ess(draws: Draws) -> float:
    """The smallest ESS of any parameter. Quick, for planning a run's length."""

    def ess(series: np.ndarray) -> float:
        low, high = np.quantile(series[:: 1 + series.size // 9_973], [0.01, 0.99])
        clipped = np.clip(series, low, high)
        error = mean_error(draws, clipped)[0]
        return clipped.var() / error**2 if error > 0 else np.inf

    if min(draws.lengths) < FEWEST_PER_CHAIN or not np.isfinite(draws.values).all():
        return 1.0
    return float(min(draws.size, *map(ess, draws.values)))


def power_scaling(draws: Draws, log_component: np.ndarray) -> dict[str, float]:
    """How far each parameter moves when the prior, or the likelihood, is raised to a power."""
    centred = log_component - log_component.mean()
    lower, upper = (softmax(array_stats.power_scale_lw(centred, alpha))[None] for alpha in POWERS)
    return {
        name: float(array_stats.power_scale_sense(series[None], lower, upper, *POWERS))
        for name, series in zip(draws.names, draws.values, strict=True)
    }


def worst(summary: Summary, statistic: str) -> tuple[str, float]:
    """The parameter with the largest R-hat or the smallest ESS. NaN is worst of all."""
    names = list(summary)
    values = np.array([summary[name][statistic] for name in names])
    index = int(np.argmax(values if statistic == "r_hat" else -values))
    return names[index], float(values[index])


def _two_or_more(chains: np.ndarray) -> np.ndarray:
    """R-hat needs two chains, so a lone one is cut in half."""
    return chains if len(chains) > 1 else chains[0, chains.size % 2 :].reshape(2, -1)
