"""Summaries and convergence statistics. The only caller of ArviZ's statistics."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri, softmax

from bayes_epi.batches import batch_means, ess_of_mean, mean_and_variance
from bayes_epi.cores import in_parallel
from bayes_epi.draws import Draws
from bayes_epi.result import Summary

FEWEST_PER_CHAIN = 8
STATISTICS = ("mean", "sd", "q025", "q50", "q975", "r_hat", "ess_bulk", "ess_tail", "mcse_mean")
DIVERGENCES_TOLERATED = 1e-4  # as a share of the draws
BATCHES = 2_048
MOST_COMBINED = 100  # parameters whose linear combinations are compared
FEWEST_FOR_A_TAIL = 100
# Resampled particles share ancestors, and nested sampling's weights share errors, in ways that
# the draws do not show. Their error variance is multiplied by this.
UNSEEN_DEPENDENCE = 2.0
POWERS = (0.99, 1.01)  # those of az.psense

type EssOfMean = Callable[[np.ndarray], float]


def summarise(draws: Draws) -> Summary:
    """Each parameter's statistics. NaN stands for any that cannot be trusted."""
    even = draws.equally_weighted()

    def statistics(j: int) -> dict[str, float]:
        row = _statistics(even, even.values[j])
        if not draws.is_plain and np.isfinite(row["ess_bulk"]):
            row |= _weighted_statistics(draws, draws.values[j])
        row["mcse_over_sd"] = row["mcse_mean"] / (row["sd"] or np.nan)
        row["ess_per_second"] = row["ess_bulk"] / (draws.seconds or np.nan)
        return {name: float(value) for name, value in row.items()}

    return dict(zip(draws.names, in_parallel(statistics, range(len(draws.names))), strict=True))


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
                row["r_hat"], row["ess_bulk"] = _rank_statistics(chains)
                row["ess_tail"] = array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
                row["mcse_mean"] = unit * array_stats.mcse(chains, method="mean")
    return row


def _rank_statistics(chains: np.ndarray) -> tuple[float, float]:
    """ArviZ's rank R-hat and bulk ESS. Asked for them by name, it ranks three times, slowly."""
    half = chains.shape[1] // 2
    chains = np.hstack([chains[:, :half], chains[:, -half:]])  # splitting drops an odd middle draw
    bulk, folded = _normal_scores(chains), _normal_scores(np.abs(chains - np.median(chains)))
    r_hat = max(array_stats.rhat(scores, method="split") for scores in (bulk, folded))
    return r_hat, _arviz_ess(bulk)


def _normal_scores(chains: np.ndarray) -> np.ndarray:
    """Blom's, from ranks over all the chains. Ties share their average rank."""
    order = np.argsort(chains, axis=None)
    ordered = chains.take(order)
    edges = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    ranks = (edges[:-1] + edges[1:] + 1) / 2
    scores = np.empty(chains.size)
    scores[order] = ndtri((ranks - 3 / 8) / (chains.size + 1 / 4)).repeat(np.diff(edges))
    return scores.reshape(chains.shape)


def _arviz_ess(chains: np.ndarray) -> float:
    return float(array_stats.ess(chains, method="mean"))


def _weighted_statistics(draws: Draws, series: np.ndarray) -> dict[str, float]:
    """In place of those that would take each draw for one piece of evidence."""
    levels = [0.025, 0.5, 0.975, 0.05, 0.95]
    cuts = np.quantile(series, levels, method="inverted_cdf", weights=draws.weights)
    mean = draws.mean(series)
    return {
        "mean": mean,
        "sd": np.sqrt(draws.mean((series - mean) ** 2)),
        **dict(zip(("q025", "q50", "q975"), cuts, strict=False)),
        "ess_bulk": _ess_of(draws, series.clip(cuts[0], cuts[2])),
        "ess_tail": min(_ess_of(draws, series <= cut) for cut in cuts[3:]),
        "mcse_mean": reported_error(draws, series),
    }


def _ess_of(draws: Draws, series: np.ndarray) -> float:
    error = reported_error(draws, series)
    ess = draws.mean((series - draws.mean(series)) ** 2) / error**2 if error > 0 else draws.size
    return min(ess, weights_ess(draws))


def weights_ess(draws: Draws) -> float:
    """What the weights alone leave of the number of draws (Kish 1965). Infinite without any."""
    if draws.weights is None:
        return np.inf
    return float(draws.size**2 / (draws.weights @ draws.weights))


def pareto_k(draws: Draws) -> float:
    """How heavy the weights' tail is (Vehtari et al. 2024). NaN if it has no tail to fit."""
    if draws.weights is None or draws.size < FEWEST_FOR_A_TAIL:
        return np.nan
    tail = np.sort(draws.weights)[-int(3 * np.sqrt(draws.size)) :]
    if np.unique(tail).size < tail.size / 2:  # counts of repeats, or truncated weights
        return np.nan
    with warnings.catch_warnings(action="ignore"):
        return float(array_stats.pareto_khat(draws.weights[None], r_eff=1, tail="right"))


def reported_error(draws: Draws, series: np.ndarray) -> float:
    """The MCSE of `draws.mean(series)` for a reader, who is given ArviZ's own figures."""
    return mean_error(draws, series, _arviz_ess)[0]


def mean_error(
    draws: Draws, series: np.ndarray, ess_of: EssOfMean = ess_of_mean
) -> tuple[float, float]:
    """The MCSE of `draws.mean(series)`, and the degrees of freedom of that estimate."""
    if draws.is_plain:
        return _serial_error(draws, series, ess_of)
    pulls = pulls_on_mean(draws, series)
    error, freedom = _serial_error(draws, pulls, ess_of)
    if not error > 0:
        return error, freedom
    if draws.particles is not None:  # the copies of a particle all pull the same way
        alone, pulls = pulls @ pulls, np.bincount(draws.particles, pulls)
        together = max(0.0, pulls @ pulls - alone) / draws.size**2
        error = np.sqrt(UNSEEN_DEPENDENCE * (error**2 + together))
    # A variance that rests on a few heavy draws is itself uncertain.
    squares = np.square(pulls / error)
    return error, max(1.0, min(freedom, squares.sum() ** 2 / (squares @ squares)))


def pulls_on_mean(draws: Draws, series: np.ndarray) -> np.ndarray:
    """Each draw's part in the error of the mean, along the last axis."""
    pulls = series - np.asarray(draws.mean(series))[..., None]
    return pulls if draws.weights is None else pulls * draws.weights


def _serial_error(draws: Draws, series: np.ndarray, ess_of: EssOfMean) -> tuple[float, float]:
    chains = draws.by_chain(series)
    error, freedom = _error_of_chains(chains, ess_of)
    if draws.ensemble:
        # Walkers steer each other, so only their average is a chain. But a short one can
        # understate its error by chance, which the walkers' scatter does not.
        together, freedom = _error_of_chains(chains.mean(axis=0, keepdims=True), ess_of)
        error = max(error, together)
    return error, freedom


def _error_of_chains(chains: np.ndarray, ess_of: EssOfMean) -> tuple[float, float]:
    """From batch means, whose ESS takes the same time however long the chains."""
    count, length = chains.shape
    size = max(1, length // max(32, BATCHES // count))
    batches = batch_means(np.ascontiguousarray(chains), size)
    mean, variance = mean_and_variance(batches.ravel())
    if not variance > 0:
        return 0.0, np.inf
    sd = np.sqrt(variance * batches.size / (batches.size - 1))
    ess = ess_of((batches - mean) / sd)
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
    return float(min(draws.size, weights_ess(draws), *map(ess, draws.values)))


def in_separate_modes(draws: Draws) -> bool:
    """Whether each chain mixes well, and yet they are worth hardly a draw each."""
    if len(draws.lengths) < 2 or not rough_ess(draws) < 5 * len(draws.lengths):
        return False
    centred = [chain - chain.mean(axis=1, keepdims=True) for chain in draws.chains()]
    return rough_ess(replace(draws, values=np.hstack(centred))) > 100 * len(draws.lengths)


def power_scaling(draws: Draws, log_component: np.ndarray) -> dict[str, float]:
    """How far each parameter moves when the prior, or the likelihood, is raised to a power."""
    centred = log_component - log_component.mean()
    try:
        log_weights = [array_stats.power_scale_lw(centred, power) for power in POWERS]
    except ValueError:  # ArviZ cannot smooth a tail of ties, as discrete parameters leave
        log_weights = [(power - 1) * centred for power in POWERS]
    lower, upper = (softmax(each)[None] for each in log_weights)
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
