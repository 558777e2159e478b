"""Recognise draws that are not plain chains. Read as chains, they would claim too high an ESS."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import fft, stats
from scipy.ndimage import minimum_filter1d

from bayes_epi.diagnostics import pareto_k, weights_ess
from bayes_epi.draws import Draws

COLUMNS = 8  # looked at
LONGEST = 400_000  # draws searched for walkers
MOST_WALKERS = 10_000
FEWEST_STEPS = 8
CLEAR = 6  # standard errors
SOME_COPIES = 0.02  # the share of distinct values that recur; fewer change no ESS


def recognised(draws: Draws, continuous: Sequence[str]) -> Draws:
    """The same draws, as the chains, walkers or particles that they turn out to be."""
    draws = _without_weightless(draws)
    if draws.log_weights is not None and not np.isfinite(draws.log_weights).all():
        return draws
    if draws.weights is not None:
        k = pareto_k(draws)
        tail = f"Their Pareto k is {k:.2f}." if np.isfinite(k) else "They have no tail to fit."
        draws = draws.noting(
            f"The weights leave at most {weights_ess(draws):,.0f} effective draws. {tail}"
        )
    if not continuous or draws.particles is not None or not np.isfinite(draws.values).all():
        return draws
    rows = [draws.names.index(name) for name in continuous[:COLUMNS]]
    if _in_order_of_weight(draws):
        return _as_nested(draws)
    if not draws.ensemble and (walkers := _walkers(draws, rows)):
        return _unflattened(draws, walkers)
    return _as_resampled(draws, rows)


def _without_weightless(draws: Draws) -> Draws:
    """A draw with no weight claims nothing, even if the model rules it out."""
    if draws.log_weights is None or not draws.log_weights.max() < np.inf:
        return draws
    kept = draws.log_weights > draws.log_weights.max() - 700  # exp() of less is 0
    if kept.all():
        return draws
    lengths = np.add.reduceat(kept, np.cumsum([0, *draws.lengths[:-1]]), dtype=int)
    rest = draws.taken(np.flatnonzero(kept), tuple(int(n) for n in lengths if n))
    return rest.noting(f"{draws.size - rest.size:,} draws have no weight, and were left out.")


def _in_order_of_weight(draws: Draws) -> bool:
    """Nested sampling's weights climb steadily to a peak. No chain's do."""
    if draws.log_weights is None:
        return False
    first = draws.log_weights[: draws.lengths[0]]
    climb = first[: min(first.argmax(), first.size // 4)]
    return (
        climb.size > 100
        and np.ptp(climb) > 0
        and (stats.spearmanr(climb, np.arange(climb.size)).statistic > 0.9)
    )


def _as_nested(draws: Draws) -> Draws:
    rng, ends = np.random.default_rng(0), np.cumsum(draws.lengths)
    order = [rng.permutation(chain) for chain in np.split(np.arange(draws.size), ends[:-1])]
    shuffled = draws.taken(np.concatenate(order), draws.lengths)
    return replace(shuffled, particles=rng.permutation(draws.size)).noting(
        "The weights climb to a peak, as nested sampling's do, so the rows are no chain. They were "
        "shuffled, and the ESS halved for the errors that the weights share."
    )


def _walkers(draws: Draws, rows: list[int]) -> int | None:
    """If walkers take turns row by row, a draw resembles the one a whole turn earlier, and not
    that one's neighbours.
    """
    length = min(draws.lengths[0], LONGEST)
    longest_lag = min(MOST_WALKERS, length // FEWEST_STEPS)
    if longest_lag < 4:
        return None
    ranks = stats.rankdata(draws.values[rows, :length], axis=1)
    ranks = ranks[np.ptp(ranks, axis=1) > 0] - (length + 1) / 2
    if not len(ranks):
        return None
    power = np.abs(fft.rfft(ranks, fft.next_fast_len(length + longest_lag + 2))) ** 2
    covariance = fft.irfft(power)[:, : longest_lag + 2]
    correlation = np.mean(covariance / covariance[:, :1], axis=0)
    lags = np.arange(3, longest_lag + 1)
    peaks = correlation[lags] - np.maximum(correlation[lags - 1], correlation[lags + 1])
    # A lone chain's memory fades from lag 1 on, even where it zigzags, as HMC's may.
    peaks[correlation[lags] < 2 * np.abs(correlation[1:3]).max()] = 0
    noise = np.sqrt((1 + 2 * np.sum(correlation[1:] ** 2)) / length)
    return int(lags[peaks.argmax()]) if peaks.max() > CLEAR * noise else None


def _unflattened(draws: Draws, walkers: int) -> Draws:
    chains = np.split(np.arange(draws.size), np.cumsum(draws.lengths)[:-1])
    paths = [chain[first::walkers] for chain in chains for first in range(walkers)]
    paths = [path for path in paths if path.size]
    apart = draws.taken(np.concatenate(paths), tuple(map(len, paths)))
    return replace(apart, ensemble=True).noting(
        f"The rows take turns among {walkers:,} walkers or chains, which were told apart."
    )


def _as_resampled(draws: Draws, rows: list[int]) -> Draws:
    """Copies of one draw that lie apart are no fresh evidence, and no autocorrelation shows it."""
    values = draws.values[rows]
    moved = np.r_[True, (values[:, 1:] != values[:, :-1]).all(axis=0)]
    if not any(_recurs_off_lattice(series[moved]) for series in values[:2]):
        return draws
    distinct, which = np.unique(values, axis=1, return_inverse=True)
    particles = np.random.default_rng(0).permutation(distinct.shape[1])[which.ravel()]
    return replace(draws, particles=particles).noting(
        f"The {draws.size:,} rows are scattered copies of {distinct.shape[1]:,} draws, as after "
        "resampling. The ESS allows for that, and is halved for any ancestors that they share."
    )


def _recurs_off_lattice(series: np.ndarray) -> bool:
    """Rounded values recur too, but then the next value on the lattice is as often taken."""
    points, visits = np.unique(series, return_counts=True)
    recurring = np.count_nonzero(visits > 1)
    if recurring < max(10, SOME_COPIES * points.size):
        return False
    gaps = np.diff(points)
    smallest = gaps < 1.5 * minimum_filter1d(gaps, size=101, mode="nearest")
    even = np.abs(np.diff(np.log(gaps), 2)) < 0.05  # a grid's steps may grow, but smoothly
    return bool(recurring > 2 * np.count_nonzero(smallest[1:-1] | even) + 5)
