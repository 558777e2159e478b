"""How far off an approximation is. It is expected to differ, so no mistake is looked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from bayes_epi.diagnostics import mean_error
from bayes_epi.draws import Draws
from bayes_epi.result import Difference, Fit
from bayes_epi.verdict.axes import Axes
from bayes_epi.verdict.defects import not_finite
from bayes_epi.verdict.impossible import FIX, impossible
from bayes_epi.verdict.judge import NOT_SAMPLES
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.verdict.reference import Reference

TAILS = np.array([0.025, 0.975])
FEWEST_PLACES, MOST_PLACES = 2, 4  # decimals of a figure, which follow its error
CLEAR = 3  # Monte Carlo errors; a combination that is off by fewer was picked by chance
RIDGE = 1e-9  # keeps a covariance invertible


@dataclass(frozen=True)
class Figure:
    subject: str
    value: float
    error: float  # Monte Carlo, from both sides

    def __str__(self) -> str:
        needed = -np.floor(np.log10(self.error)) if self.error > 0 else FEWEST_PLACES
        places = int(np.clip(needed, FEWEST_PLACES, MOST_PLACES))
        return f"{round(self.value, places) + 0.0:,.{places}f} ± {self.error:,.{places}f}"


@dataclass(frozen=True)
class Sizes:
    mean: Figure  # in posterior sds
    narrowest: Figure  # a ratio of sds, as the next two are
    widest: Figure
    combination: Figure | None
    correlation: Figure | None  # the approximation's, less the posterior's
    true_correlation: float
    mass: Figure  # the least of the posterior that any 95% interval holds


def sized(fit: Fit, reference: Reference, tolerance: float) -> Fit:
    """The same verdict, with the size of the error for its reason."""
    means = [gap for gap in fit.differences if gap.kind == "mean"]
    if not means or reference.flaw or not_finite(fit.draws):
        return fit
    sizes = measured(fit, reference)
    sentences = [
        _standing(fit, sizes, tolerance),
        _of_means(sizes.mean, fit.differences),
        _of_sds(sizes),
        _of_dependence(sizes),
        _of_mass(sizes.mass, len(means)),
        "Each ± is a Monte Carlo error.",
        _ruled_out(fit, reference) if _told_by_size(fit) else fit.reason,
    ]
    return replace(fit, reason=" ".join(filter(None, sentences)), causes=[])


def measured(fit: Fit, reference: Reference) -> Sizes:
    theirs = _compared(fit, reference)
    names = theirs.names
    ours, axes = reference.draws.select(names), reference.axes(names)
    mean = max((gap for gap in fit.differences if gap.kind == "mean"), key=lambda g: abs(g.size))
    ratios = {n: fit.parameters[n]["sd"] / reference.summary[n]["sd"] for n in names}
    narrowest, widest = (
        _sd_ratio(name, theirs, theirs.flat(name), ours, ours.flat(name))
        for name in (min(names, key=ratios.__getitem__), max(names, key=ratios.__getitem__))
    )
    combination, correlation, true_correlation = None, None, np.nan
    if axes.count > 1:
        combination = _worst_combination(theirs, ours, axes)
        correlation, true_correlation = _worst_correlation(
            theirs.select(axes.names), ours.select(axes.names)
        )
    return Sizes(
        Figure(mean.parameters[0], mean.size, mean.error),
        narrowest,
        widest,
        combination,
        correlation,
        true_correlation,
        _least_mass(theirs, ours),
    )


def _compared(fit: Fit, reference: Reference) -> Draws:
    return fit.draws.select([name for name in fit.draws.names if name in reference.varying])


def _error(draws: Draws, series: np.ndarray) -> float:
    """A series that never varies has none."""
    return float(np.nan_to_num(mean_error(draws, series)[0])) if np.ptp(series * 1.0) else 0.0


def _centred(draws: Draws, values: np.ndarray) -> np.ndarray:
    return values - np.asarray(draws.mean(values))[..., None]


def _covariance(draws: Draws, values: np.ndarray) -> np.ndarray:
    return np.cov(values, aweights=draws.weights, ddof=0)


def _sd_ratio(
    subject: str, theirs: Draws, their_series: np.ndarray, ours: Draws, our_series: np.ndarray
) -> Figure:
    found = []
    for draws, series in ((theirs, their_series), (ours, our_series)):
        squares = np.square(_centred(draws, series.astype(float)))
        variance = draws.mean(squares)
        found.append((variance, _error(draws, squares / variance) if variance else 0.0))
    (variance, error), (unit, our_error) = found
    ratio = float(np.sqrt(variance / unit))
    return Figure(subject, ratio, ratio * float(np.hypot(error, our_error)) / 2)


def _worst_combination(theirs: Draws, ours: Draws, axes: Axes) -> Figure:
    """The first halves choose it and the second measure it, or chance would add to its size."""
    first, second = [], []
    for draws in (theirs, ours):
        early, late = _halves(draws)
        first.append(_covariance(early, axes.scores(early)))
        second.append((late, axes.scores(late)))
    (their_half, their_scores), (our_half, our_scores) = second
    directions = linalg.eigh(first[0], first[1] + RIDGE * np.eye(axes.count))[1].T[[0, -1]]
    narrowest, widest = (
        _sd_ratio(axes.words(way)[0], their_half, way @ their_scores, our_half, way @ our_scores)
        for way in directions
    )
    return narrowest if narrowest.value * widest.value < 1 else widest  # half is as bad as double


def _halves(draws: Draws) -> tuple[Draws, Draws]:
    if draws.particles is not None:  # the copies of a particle stay together
        odd = draws.particles % 2 == 1
        return draws.taken(np.flatnonzero(~odd)), draws.taken(np.flatnonzero(odd))
    middle = min(draws.lengths) // 2
    return draws.sliced(stop=middle), draws.sliced(middle)


def _standardised(draws: Draws) -> np.ndarray:
    centred = _centred(draws, draws.values)
    sd = np.sqrt(draws.mean(np.square(centred)))
    return centred / np.where(sd > 0, sd, np.inf)[:, None]


def _worst_correlation(theirs: Draws, ours: Draws) -> tuple[Figure, float]:
    """Its error, and its true value."""
    sides = [(draws, _standardised(draws)) for draws in (theirs, ours)]
    given, true = matrices = [_covariance(*side) for side in sides]
    pairs = np.transpose(np.triu_indices(len(true), 1))
    i, j = pairs[np.abs(given - true)[tuple(pairs.T)].argmax()]
    errors = [  # by the delta method
        _error(draws, z[i] * z[j] - matrix[i, j] * (z[i] ** 2 + z[j] ** 2) / 2)
        for (draws, z), matrix in zip(sides, matrices, strict=True)
    ]
    subject = f"{theirs.names[i]} and {theirs.names[j]}"
    return Figure(subject, given[i, j] - true[i, j], float(np.linalg.norm(errors))), true[i, j]


def _least_mass(theirs: Draws, ours: Draws) -> Figure:
    def ends(name: str, levels: np.ndarray) -> np.ndarray:
        series, levels = theirs.flat(name), levels.clip(0, 1)
        return np.quantile(series, levels, method="inverted_cdf", weights=theirs.weights)

    def inside(name: str, levels: np.ndarray = TAILS) -> np.ndarray:
        low, high = ends(name, levels)
        return (ours.flat(name) >= low) & (ours.flat(name) <= high)

    name = min(theirs.names, key=lambda name: ours.mean(inside(name)))
    errors = [_error(ours, inside(name))]
    # Each end is itself uncertain: see what moving it by its own error does to the mass.
    for end, which in zip(ends(name, TAILS), np.eye(2), strict=True):
        step = which * _error(theirs, theirs.flat(name) <= end)
        above, below = (ours.mean(inside(name, TAILS + side * step)) for side in (1, -1))
        errors.append((above - below) / 2)
    return Figure(name, float(ours.mean(inside(name))), float(np.linalg.norm(errors)))


def _told_by_size(fit: Fit) -> bool:
    """Whether the verdict rests on the differences. If not, its own reason has to stay."""
    if fit.verdict != "disagree":
        return fit.verdict == "agree"
    return fit.reason != NOT_SAMPLES and any(gap.significant for gap in fit.differences)


def _ruled_out(fit: Fit, reference: Reference) -> str | None:
    """Draws outside the model's range are too few to show in any size."""
    if fit.verdict == "agree":
        return None
    draws = _compared(fit, reference)
    lattice = Lattice(draws, reference.yardstick(draws.names), reference.axes(draws.names).leeway)
    found = impossible(draws, reference, lattice, reference.log_density(lattice.blur(draws)))
    return found and found.removesuffix(FIX).strip()  # that advice is for a sampler


def _standing(fit: Fit, sizes: Sizes, tolerance: float) -> str:
    limit, gaps = f"the tolerance of {tolerance:g} sd", fit.differences
    if fit.verdict == "agree":
        return f"The approximation is within {limit}, and no error shows."
    if not _told_by_size(fit):
        return f"These draws do not settle whether the approximation is within {limit}."
    if all(gap.bound < tolerance for gap in gaps):
        return f"The approximation's error is real, but all of it is within {limit}."
    clearest = max(gaps, key=lambda gap: abs(gap.size) - gap.limit)
    if not abs(clearest.size) - clearest.limit > tolerance:
        return f"The approximation's error is real; more draws would show if it is within {limit}."
    ratios = filter(None, (sizes.narrowest, sizes.widest, sizes.combination))
    if max(abs(sizes.mean.value), *(abs(ratio.value - 1) for ratio in ratios)) > tolerance:
        return f"The approximation's error is beyond {limit}."
    # The figures that follow all look small, so the error is one of shape.
    return f"The approximation's error is beyond {limit}, in the {clearest.label}."


def _of_means(mean: Figure, gaps: Sequence[Difference]) -> str:
    size, side = replace(mean, value=abs(mean.value)), "high" if mean.value > 0 else "low"
    words = f"The largest error in a mean is {size} posterior sd ({mean.subject}, too {side})."
    clear = [gap for gap in gaps if gap.kind == "combination" and gap.significant]
    # Across a ridge, small errors in the parameters make a large one.
    worse = [gap for gap in clear if abs(gap.size) - gap.limit > size.value]
    if not worse:
        return words
    gap = max(worse, key=lambda gap: abs(gap.size))
    return f"{words} The {gap.label} is off by {Figure('', abs(gap.size), gap.error)}."


def _of_sds(sizes: Sizes) -> str:
    low, high = sizes.narrowest, sizes.widest
    if low.subject == high.subject:
        return f"The sd of {low.subject} is {low} times the posterior's."
    return (
        f"The sds run from {low} ({low.subject}) to {high} ({high.subject}) times the posterior's."
    )


def _of_dependence(sizes: Sizes) -> str:
    if not (sizes.correlation and sizes.combination):
        return ""
    gap, true, ratio = sizes.correlation, sizes.true_correlation, sizes.combination
    words = (
        f"The worst correlation, of {gap.subject}, is {replace(gap, value=true + gap.value)} where "
        f"the posterior's is {round(true, 2) + 0.0:.2f}."
    )
    if abs(ratio.value - 1) < CLEAR * ratio.error:
        return words
    return (
        f"{words} In the worst direction, {ratio.subject}, the sd is {ratio} times the posterior's."
    )


def _of_mass(mass: Figure, count: int) -> str:
    which = "The worst 95% interval" if count > 1 else "The 95% interval"
    return (
        f"{which}, for {mass.subject}, holds {mass.value:.1%} ± {mass.error:.1%} of the posterior."
    )
