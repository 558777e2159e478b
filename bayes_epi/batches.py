"""Compiled loops for the error of a mean, which a verdict needs thousands of times."""

import math

import numpy as np
from numba import njit

# Sums may be regrouped, so that the processor adds several terms at once.
summing = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})


@summing
def mean_and_variance(series: np.ndarray) -> tuple[float, float]:
    """In double precision, without converting a copy."""
    total = squares = 0.0
    for i in range(series.size):
        total += series[i]
    mean = total / series.size
    for i in range(series.size):
        squares += (series[i] - mean) ** 2
    return mean, squares / series.size


@summing
def batch_means(chains: np.ndarray, size: int) -> np.ndarray:
    """Shaped (chain, batch). Draws that fill no batch are left off the start of each chain."""
    count, length = chains.shape
    means = np.empty((count, length // size))
    for chain in range(count):
        for batch in range(length // size):
            draws = chains[chain, length % size + batch * size :]
            total = 0.0
            for i in range(size):
                total += draws[i]
            means[chain, batch] = total / size
    return means


@summing
def ess_of_mean(chains: np.ndarray) -> float:
    """ArviZ's `ess(method="mean")`, step for step (Vehtari et al. 2021).

    Batch means forget quickly, so this works out only the lags that it uses, and needs no FFT.
    """
    count, length = 2 * len(chains), chains.shape[1] // 2
    if length < 2:
        return np.nan
    halves, means = np.empty((count, length)), np.empty(count)
    for row in range(count):
        half = chains[row // 2, (row % 2) * (chains.shape[1] - length) :][:length]
        means[row] = mean_and_variance(half)[0]
        for i in range(length):
            halves[row, i] = half[i] - means[row]
    variance = _autocovariance(halves, 0)
    within = variance * length / (length - 1)
    pooled = variance + mean_and_variance(means)[1] * count / (count - 1)
    if pooled < 1e-30:  # all that varies is the middle draw, which neither half holds
        return float(halves.size)

    # Geyer's rule: add up pairs of autocorrelations while they are positive, and let none rise.
    even, odd = 1.0, 1 - (within - _autocovariance(halves, 1)) / pooled
    lag, total, ceiling = 2, 0.0, np.inf
    while lag < length - 2 and even + odd > 0:
        ceiling = min(ceiling, even + odd)
        total += ceiling
        even = 1 - (within - _autocovariance(halves, lag)) / pooled
        odd = 1 - (within - _autocovariance(halves, lag + 1)) / pooled
        lag += 2
    last = even if even > 0 or even + odd >= 0 else 0.0
    return halves.size / max(2 * total - 1 + last, 1 / math.log10(halves.size))


@summing
def _autocovariance(centred: np.ndarray, lag: int) -> float:
    """Averaged over the chains."""
    total = 0.0
    for row in range(len(centred)):
        earlier, later = centred[row], centred[row, lag:]
        for i in range(later.size):
            total += earlier[i] * later[i]
    return total / centred.size
