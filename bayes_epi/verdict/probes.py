"""The quantities on which two sets of draws are compared.

A probe turns each draw into one number. If both sets come from the same distribution, every
probe has the same mean in both. Most probes work on normal scores, the reference's quantiles
mapped to a standard normal's, so that they behave alike for any skew or tail.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.special import ndtr

from bayes_epi.batches import mean_and_variance
from bayes_epi.diagnostics import mean_error, weights_ess
from bayes_epi.draws import Draws

SCORES = np.linspace(-3.5, 3.5, 57)
QUANTILES = (0.25, 0.05, 0.01, 0.5, 0.75, 0.95, 0.99)  # each side runs from the middle outwards
HEAVY_KURTOSIS = 20.0  # above this a sample variance is too erratic to compare
MOST_PAIRS = 1_000
MOST_VALUES, RAREST_VALUE = 12, 0.02  # of a discrete parameter, whose probabilities are compared
ONE_LINE = 0.9999  # normal scores are too rough for a thinner ridge, which `Axes` measures instead

type Pairs = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Probe:
    kind: str
    parameters: tuple[str, ...]
    label: str
    outer: bool = False  # a quantile further out than the probe before it


type Reading = tuple[Probe, float, float, float, float]  # mean, variance, ESS, degrees of freedom


@dataclass(frozen=True, eq=False)
class Readings:
    """Arrays with one entry a probe."""

    probes: list[Probe]
    mean: np.ndarray
    variance: np.ndarray
    ess: np.ndarray
    freedom: np.ndarray


class Yardstick:
    """The probes, as the reference defines them."""

    def __init__(self, reference: Draws, log_density: np.ndarray | None = None) -> None:
        self.reference, self.log_density, self.names = reference, log_density, reference.names
        self.centre = reference.values.mean(axis=1)
        self.sd = np.array([series.std() for series in reference.values])
        self.knots, self.cuts, self.heavy, self.discrete = [], [], [], []
        for series, centre, sd in zip(reference.values, self.centre, self.sd, strict=True):
            ordered = np.sort(series)
            self.knots.append(knots(ordered))
            self.cuts.append(_quantiles(ordered, np.array(QUANTILES)))
            self.heavy.append(
                np.mean(np.square(np.square((series - centre) / sd))) > HEAVY_KURTOSIS
            )
            self.discrete.append(len(self.knots[-1][0]) < 0.7 * len(SCORES))
        self.common_values = [
            _common_values(series) if atoms else []
            for series, atoms in zip(reference.values, self.discrete, strict=True)
        ]
        self.density_knots = None if log_density is None else knots(np.sort(log_density))
        self._single_rows: list[Reading] = []
        self._pair_rows: dict[tuple[int, int], Reading] = {}

    @property
    def continuous(self) -> list[str]:
        """The parameters that should never sit on one value."""
        return [name for name, atoms in zip(self.names, self.discrete, strict=True) if not atoms]

    @cached_property
    def correlation(self) -> np.ndarray:
        return correlations(self.scores(self.reference))

    def scores(self, draws: Draws) -> np.ndarray:
        scores = np.empty(draws.values.shape, dtype=np.float32)
        for j, series in enumerate(draws.values):
            _interpolate(np.ascontiguousarray(series, float), *self.knots[j], scores[j])
        return scores

    def pairs_for(self, draws: Draws, share: float) -> Pairs:
        """Every pair, or the most correlated. `share` is the draws' part of the two sides' ESS.

        Choosing by the pooled correlation, not by either side's, leaves the differences unbiased.
        """
        pairs = np.argwhere(np.triu(np.abs(self.correlation) < ONE_LINE, 1))
        if len(pairs) > MOST_PAIRS:
            pooled = share * correlations(self.scores(draws)) + (1 - share) * self.correlation
            strength = np.abs(pooled[tuple(pairs.T)])
            pairs = pairs[np.sort(np.argsort(-strength)[:MOST_PAIRS])]
        return tuple((i, j) for i, j in pairs.tolist())

    def series(
        self, draws: Draws, log_density: np.ndarray | None, pairs: Pairs
    ) -> Iterator[tuple[Probe, np.ndarray]]:
        """Each probe with its value at every draw, one at a time to spare memory."""
        scores = self.scores(draws)
        yield from self._single_series(draws, scores, log_density)
        yield from (self._pair_series(scores, pair) for pair in pairs)

    def _single_series(
        self, draws: Draws, scores: np.ndarray, log_density: np.ndarray | None
    ) -> Iterator[tuple[Probe, np.ndarray]]:
        for j, (name, values) in enumerate(zip(self.names, draws.values, strict=True)):
            standard = np.clip((values - self.centre[j]) / self.sd[j], -1e15, 1e15)
            yield Probe("mean", (name,), f"mean of {name}"), standard
            yield Probe("spread", (name,), f"spread of {name}"), scores[j] ** 2
            if not self.heavy[j]:
                yield Probe("variance", (name,), f"variance of {name}"), standard**2
            for level, cut in zip(QUANTILES, self.cuts[j], strict=True):
                outer = abs(level - 0.5) > 0.25
                label = f"{level:.0%} quantile of {name}"
                yield Probe("quantile", (name,), label, outer), values > cut
            for value in self.common_values[j]:
                label = f"probability that {name} is {value:g}"
                yield Probe("probability", (name,), label), values == value
        if log_density is not None and self.density_knots is not None:
            yield Probe("density", (), "log density"), np.interp(log_density, *self.density_knots)

    def _pair_series(self, scores: np.ndarray, pair: tuple[int, int]) -> tuple[Probe, np.ndarray]:
        (i, j), correlation = pair, self.correlation[pair]
        both = self.names[i], self.names[j]
        probe = Probe("pair", both, f"correlation of {both[0]} and {both[1]}")
        if abs(correlation) < 0.5:
            return probe, scores[i] * scores[j]
        sign = np.float32(np.sign(correlation))  # a narrow ridge's width says more than a product
        return probe, -sign * np.abs(scores[i] - sign * scores[j])

    def read(self, draws: Draws, log_density: np.ndarray | None, pairs: Pairs) -> Readings:
        rows = [_reading(draws, *each) for each in self.series(draws, log_density, pairs)]
        return _gathered(draws, rows)

    def read_reference(self, pairs: Pairs, with_density: bool = True) -> Readings:
        """Each probe is read once, however many sets of draws are checked."""
        reference, new = self.reference, [pair for pair in pairs if pair not in self._pair_rows]
        if new or not self._single_rows:
            scores = self.scores(reference)
            if not self._single_rows:
                singles = self._single_series(reference, scores, self.log_density)
                self._single_rows = [_reading(reference, *each) for each in singles]
            for pair in new:
                self._pair_rows[pair] = _reading(reference, *self._pair_series(scores, pair))
        rows = [row for row in self._single_rows if with_density or row[0].kind != "density"]
        return _gathered(reference, [*rows, *(self._pair_rows[p] for p in pairs)])


def _reading(draws: Draws, probe: Probe, series: np.ndarray) -> Reading:
    mean, variance = _moments(draws, series)
    error, freedom = mean_error(draws, series)
    return probe, mean, variance, variance / error**2 if error and variance > 0 else np.inf, freedom


def _moments(draws: Draws, series: np.ndarray) -> tuple[float, float]:
    plain = draws.weights is None
    if series.dtype == bool:
        mean = np.count_nonzero(series) / series.size if plain else draws.mean(series)
        return mean, mean * (1 - mean)
    if plain:
        return mean_and_variance(series)
    mean = draws.mean(series)
    return mean, draws.mean(np.square(series - series.dtype.type(mean)))


def _gathered(draws: Draws, rows: list[Reading]) -> Readings:
    probes = [row[0] for row in rows]
    mean, variance, ess, freedom = np.array([row[1:] for row in rows]).T
    for i, probe in enumerate(probes):
        # A chain that has barely seen a tail cannot tell how long it would stay there.
        if probe.outer and ess[i] > ess[i - 1]:
            ess[i], freedom[i] = ess[i - 1], freedom[i - 1]
    # A probe that never varies says nothing of the mixing: assume the worst seen elsewhere.
    known = np.isfinite(ess)
    ess[~known] = ess[known].min(initial=draws.size)
    freedom[~known] = freedom[known].min(initial=draws.size)
    return Readings(probes, mean, variance, np.minimum(ess, weights_ess(draws)), freedom)


def correlations(rows: np.ndarray) -> np.ndarray:
    """Like np.corrcoef, but in the rows' own precision, and 0 for a constant row."""
    mean = rows.mean(axis=1)
    covariance = rows @ rows.T / rows.shape[1] - np.outer(mean, mean)
    sd = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    return covariance / np.outer(sd, sd)


@njit(cache=True, nogil=True, error_model="numpy")
def _interpolate(
    series: np.ndarray, values: np.ndarray, scores: np.ndarray, out: np.ndarray
) -> None:
    """As np.interp, whose search is slow for draws in no order. Counting knots needs no guess."""
    last = values.size - 1
    for i in range(series.size):
        draw, passed = series[i], 0
        for knot in range(values.size):
            passed += values[knot] <= draw
        if np.isnan(draw):
            out[i] = np.nan
        elif passed == 0 or passed > last:
            out[i] = scores[min(passed, last)]
        else:
            below = passed - 1
            slope = (scores[passed] - scores[below]) / (values[passed] - values[below])
            out[i] = slope * (draw - values[below]) + scores[below]


def _common_values(series: np.ndarray) -> list[float]:
    """Whole numbers only, since a file may round any other."""
    values, counts = np.unique(series, return_counts=True)
    if np.any(values % 1):
        return []
    if values.size == 2:  # the one's probability gives the other's
        return [values[1]] if counts.min() > RAREST_VALUE * series.size else []
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MOST_VALUES])
    shares = counts[commonest] / series.size
    return values[commonest][np.minimum(shares, 1 - shares) > RAREST_VALUE].tolist()


def _quantiles(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return ordered[(levels * ordered.size).astype(int)]


def knots(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values and their normal scores. Tied values share the average of theirs."""
    finite = ordered[np.isfinite(ordered)]
    values, tie = np.unique(
        _quantiles(finite if finite.size else np.zeros(1), ndtr(SCORES)), return_inverse=True
    )
    return values, np.bincount(tie, SCORES) / np.bincount(tie)
