"""The worst error in the mean, and in the spread, of any linear combination of the parameters.

Along the posterior's axes, the first is the length of the difference between the two means, and
the second an extreme eigenvalue of one covariance against the other. Chance inflates both, the
more so the more axes there are, and each bound takes that out.
"""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import linalg
from scipy.special import chdtri, fdtri, ndtri

from bayes_epi.diagnostics import UNSEEN_DEPENDENCE, mean_error, pulls_on_mean
from bayes_epi.draws import Draws
from bayes_epi.result import Difference
from bayes_epi.verdict.axes import Axes
from bayes_epi.verdict.differences import MISSED, combined, critical_value

MOST_VALUES = 20_000_000
LEAST_ESS = 400  # with fewer, how the axes' errors go together is too unsure to test them as one
SIMULATIONS = 10_000
PULLED_IN = 0.001  # the share of a normal posterior's draws that lie beyond the radius


class Side:
    """One side's draws along the axes."""

    def __init__(self, draws: Draws, axes: Axes) -> None:
        draws = draws.thinned(MOST_VALUES // axes.count)
        scores = axes.scores(draws)
        self.mean = draws.mean(scores)
        self.error, self.freedom = np.array([mean_error(draws, row) for row in scores]).T
        scores -= self.mean[:, None].astype(np.float32)
        # As for any probe, a chain that has missed a tail is not believed about its variance.
        variance = np.array([draws.mean(np.square(row, dtype=float)) for row in scores])
        self.cautious_error = self.error / np.sqrt(np.clip(variance, 1e-12, 1))
        self.error_correlation = _error_correlation(draws, scores, self.error)
        # Noise that is only assumed must not be subtracted from a difference.
        self.real_share = 1.0 if draws.particles is None else 1 / UNSEEN_DEPENDENCE

        # As for a parameter, the spread along an axis with very heavy tails is that of its scores.
        for j, knots in axes.heavy.items():
            normal = np.interp(scores[j] + self.mean[j], *knots)
            scores[j] = normal - draws.mean(normal)
        # A wild draw would decide a covariance, so far draws are pulled in, on both sides alike.
        distance = np.sqrt(np.einsum("ij,ij->j", scores, scores, dtype=float))
        radius = np.sqrt(chdtri(axes.count, PULLED_IN))
        scores *= (radius / np.maximum(distance, radius)).astype(np.float32)
        self.draws = replace(draws, names=tuple(map(str, range(axes.count))), values=scores)

    @cached_property
    def covariance(self) -> np.ndarray:
        return _covariance(self.draws)

    @cached_property
    def covariance_noise(self) -> float:
        """The error variance of a typical entry off the diagonal."""
        errors = [mean_error(self.draws, a * b)[0] for a, b in pairwise(self.draws.values)]
        return self.real_share * float(np.mean(np.square(errors)))

    def half(self, which: int) -> Draws:
        draws = self.draws
        if draws.particles is not None:  # the copies of a particle stay together
            return draws.taken(np.flatnonzero(draws.particles % 2 == which))
        middle = min(draws.lengths) // 2
        return draws.sliced(middle) if which else draws.sliced(stop=middle)


def combinations(
    theirs: Side, ours: Side, unrounded: Side, axes: Axes, ess: float, alarm: float
) -> list[Difference]:
    """`ours` is the reference on the draws' lattice, and `unrounded` the reference as it is."""
    shift = 1.5 * float(np.linalg.norm(ours.mean - unrounded.mean))
    change = np.linalg.eigvalsh(ours.covariance - unrounded.covariance)
    widening = float(np.abs(change).max()) / 4  # half of what the lattice adds to an sd
    return [
        _clearest_axis(theirs, ours, axes, shift, alarm / 4),
        _worst_mean(theirs, ours, axes, shift, alarm / 2 if ess >= LEAST_ESS else 1e-12),
        _worst_spread(theirs, ours, axes, widening, alarm / 4),
    ]


def _clearest_axis(
    theirs: Side, ours: Side, axes: Axes, allowance: float, alarm: float
) -> Difference:
    """One axis at a time, so that a slow axis cannot drown a clear error along a quick one."""
    sizes = theirs.mean - ours.mean
    errors, freedom = combined(theirs.cautious_error, theirs.freedom, ours.error, ours.freedom)
    limits = allowance + errors * critical_value(alarm / axes.count, freedom)
    j = int(np.argmax(np.abs(sizes) / limits))
    bound = allowance + abs(sizes[j]) + errors[j] * critical_value(2 * MISSED, freedom[j])
    return _of_mean(axes, np.eye(axes.count)[j], sizes[j], errors[j], limits[j], bound)


def _worst_mean(theirs: Side, ours: Side, axes: Axes, allowance: float, alarm: float) -> Difference:
    gap = theirs.mean - ours.mean
    squared = float(gap @ gap)
    freedom = combined(theirs.error, theirs.freedom, ours.error, ours.freedom)[1].min()

    def noise(their_error: np.ndarray) -> np.ndarray:
        """The error variances along the directions in which the errors are independent."""
        covariance = theirs.error_correlation * np.outer(their_error, their_error)
        covariance += ours.error_correlation * np.outer(ours.error, ours.error)
        return np.linalg.eigvalsh(covariance).clip(0)

    # By chance alone `squared` is a weighted sum of chi-squares. Match three of its moments.
    cautious = noise(theirs.cautious_error)
    scaled = cautious / cautious[-1]
    scale = np.sum(scaled**3) / np.sum(scaled**2)
    count = np.sum(scaled**2) / scale**2
    excess = cautious[-1] * scale * count * (fdtri(count, freedom, 1 - alarm) - 1)
    size = np.sqrt(max(0.0, squared - cautious.sum()))

    # A true gap hides best along the noisiest direction. Take chance's part out of the others.
    rng, real = np.random.default_rng(0), noise(theirs.error * np.sqrt(theirs.real_share))
    others = real[:-1] @ rng.standard_normal((axes.count - 1, SIMULATIONS)) ** 2
    error = np.sqrt(cautious[-1])
    along = np.sqrt(np.maximum(0, squared - others)) + error * rng.standard_t(freedom, SIMULATIONS)
    bound = allowance + np.quantile(along, 1 - MISSED)
    direction = gap if squared else np.eye(axes.count)[0]
    return _of_mean(axes, direction, size, error, allowance + np.sqrt(excess), bound)


def _of_mean(
    axes: Axes, direction: np.ndarray, size: float, error: float, limit: float, bound: float
) -> Difference:
    words, names = axes.words(direction)
    figures = map(float, (size * axes.sign(direction), error, limit, bound))
    return Difference(f"mean of {words}", "combination", list(names), *figures)


def _worst_spread(
    theirs: Side, ours: Side, axes: Axes, allowance: float, alarm: float
) -> Difference:
    """Its size is the relative error of an sd."""
    # The first halves choose the narrowest and the widest direction, and the second test them.
    first = [_covariance(side.half(0)) for side in (theirs, ours)]
    second, tests = (theirs.half(1), ours.half(1)), []
    for direction in _extremes(*first)[1]:
        ratio, error, freedom = _variance_ratio(*second, direction)
        limit = allowance + error * critical_value(alarm / 2, freedom) / 2
        tests.append((direction, (ratio - 1) / 2, error / 2, limit))
    direction, size, error, limit = max(tests, key=lambda test: abs(test[1]) / test[3])

    # All the draws bound it. With many axes, chance alone spreads the eigenvalues; a true ratio t
    # shows as t + noise × t / (t − 1) (Baik and Silverstein 2006), which is solved for t.
    noise = (axes.count - 1) * (theirs.covariance_noise + ours.covariance_noise)
    bounds = []
    for side, seen, along in zip(
        (-1, 1), *_extremes(theirs.covariance, ours.covariance), strict=True
    ):
        ratio, unsure, _ = _variance_ratio(theirs.draws, ours.draws, along)
        seen *= np.exp(side * ndtri(1 - MISSED) * min(unsure / max(1.0, ratio), 10))
        middle = (1 + seen - noise) / 2
        true = middle + side * np.sqrt(max(0.0, middle**2 - seen))
        bounds.append(abs(np.sqrt(max(0.0, true)) - 1))
    words, names = axes.words(direction)
    figures = map(float, (size, error, limit, allowance + max(bounds)))
    return Difference(f"spread of {words}", "width", list(names), *figures)


def _extremes(theirs: np.ndarray, ours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smallest and the largest ratio of variances, and their directions."""
    ratios, directions = linalg.eigh(theirs, ours + 1e-9 * np.eye(len(ours)))
    return ratios[[0, -1]].clip(0), directions.T[[0, -1]]


def _variance_ratio(
    theirs: Draws, ours: Draws, direction: np.ndarray
) -> tuple[float, float, float]:
    """Along one direction, with its error and that error's degrees of freedom."""
    found = []
    for draws in (theirs, ours):
        squares = np.square(direction.astype(np.float32) @ draws.values)
        found.append((max(draws.mean(squares), 1e-30), *mean_error(draws, squares)))
    (variance, error, freedom), (unit, our_error, our_freedom) = found
    error, freedom = combined(
        error / min(variance, unit), freedom, our_error / unit + 1e-30, our_freedom
    )
    return variance / unit, error, freedom


def _covariance(draws: Draws) -> np.ndarray:
    scores = draws.values
    weighted = scores if draws.weights is None else scores * draws.weights.astype(np.float32)
    return (weighted @ scores.T).astype(float) / draws.size


def _error_correlation(draws: Draws, scores: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """How the axes' errors go together, from the means of batches that outlast the memory.

    Eigenvalues that chance would give (Marchenko and Pastur 1967) are replaced by their average.
    """
    count = len(scores)
    chains = draws.by_chain(scores if draws.weights is None else pulls_on_mean(draws, scores))
    if draws.ensemble:
        chains = chains.mean(axis=1, keepdims=True)
    wanted = np.clip(1 / (4 * errors.max() ** 2 + 1e-12), 16, 2_048)
    size = max(1, min(chains.shape[2] // 2, int(chains[0].size / wanted)))
    whole = chains[:, :, chains.shape[2] % size :]
    batches = whole.reshape(count, chains.shape[1], -1, size).mean(axis=3, dtype=float)
    batches = batches.reshape(count, -1)
    batches /= np.linalg.norm(batches, axis=1, keepdims=True) + 1e-300
    values, vectors = np.linalg.eigh(batches @ batches.T)
    chance = values < (1 + np.sqrt(count / batches.shape[1])) ** 2
    if chance.any():
        values[chance] = values[chance].mean()
    return (vectors * values) @ vectors.T
