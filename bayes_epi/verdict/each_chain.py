"""Hold each chain against the reference. Among many chains, one wrong one moves no pooled mean.

A right chain that has not left a small mode looks the same, so this withholds `agree` and
convicts nobody.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayes_epi.diagnostics import FEWEST_PER_CHAIN, mean_error
from bayes_epi.draws import Draws
from bayes_epi.verdict.axes import Axes
from bayes_epi.verdict.differences import critical_value
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.verdict.probes import Yardstick

FALSE_DOUBT = 0.002  # the chance that right chains are held up
MANY = 8  # chains, whose scatter then shows each one's error however short it is
LEAST_ESS = 100  # for one of a few chains to show its own error
LEAST_ERROR = 0.01  # in sds, of the reference
SELECTION = 1.3  # a normal's mean distance from its centre, over that distance's sd
REACH = 3.5  # sds along an axis, as far as normal scores go


def odd_chain(
    draws: Draws, yardstick: Yardstick, axes: Axes, lattice: Lattice, tolerance: float
) -> str | None:
    if len(draws.lengths) < 2 or min(draws.lengths) < FEWEST_PER_CHAIN:
        return None
    draws, reference = lattice.blur(draws), lattice.blur(yardstick.reference.thinned(20_000))
    labels, scores = list(draws.names), [yardstick.scores(side) for side in (draws, reference)]
    sides = [list(side) for side in scores]
    if axes.count > 1:
        labels += [axes.words(direction)[0] for direction in np.eye(axes.count)]
        for rows, side in zip(sides, (draws, reference), strict=True):
            rows.extend(axes.scores(side).clip(-REACH, REACH))
    level = FALSE_DOUBT / (2 * len(labels) * len(draws.lengths))
    for what, measure in (("centre", np.positive), ("spread", np.abs)):
        for label, theirs, ours in zip(labels, *sides, strict=True):
            if not (sd := measure(ours).std()) > 0:
                continue
            series = (measure(theirs) - measure(ours).mean()) / sd
            zero_error = partial(mean_error, reference, measure(ours) / sd)
            # The reference's narrowest axes are so partly by chance, which no chain shares.
            by_chance = what == "spread" and label not in draws.names
            slack = SELECTION * np.sqrt(axes.count) if by_chance else 0.0
            if found := _furthest(draws, series, zero_error, slack, tolerance, level):
                return (
                    f"Chain {found[0] + 1} of {len(draws.lengths)} differs from the reference: its "
                    f"{what} of {label} is too {'high' if found[1] > 0 else 'low'} by about "
                    f"{abs(found[1]):.2g} sd, more than its Monte Carlo error explains. Either it "
                    "comes from other code, data or settings, or it has not mixed."
                )
    return None


def _furthest(
    draws: Draws,
    series: np.ndarray,
    zero_error: Callable[[], tuple[float, float]],
    slack: float,
    tolerance: float,
    level: float,
) -> tuple[int, float] | None:
    """The chain whose mean is furthest from 0, and that mean, if it is clearly too far.

    `zero_error` gives the error of the reference that sets the 0, which may also be off by
    `slack` such errors.
    """
    lengths = np.array(draws.lengths)
    firsts = np.cumsum(lengths) - lengths
    weights = np.ones(draws.size) if draws.weights is None else draws.weights
    means = np.add.reduceat(series * weights, firsts) / np.add.reduceat(weights, firsts)
    chain = int(np.argmax(np.abs(means) * np.sqrt(lengths)))
    if not abs(means[chain]) > tolerance:
        return None
    positions = firsts[chain] + np.arange(lengths[chain])
    own = mean_error(draws.taken(positions), series[positions])
    pooled, freedom = mean_error(draws, series - np.repeat(means, lengths))
    errors = [own, (pooled * np.sqrt(draws.size / lengths[chain]), freedom)]
    if len(lengths) >= MANY:
        scatter = 1.4826 * np.median(np.abs(means - np.median(means)) * np.sqrt(lengths))
        scatter /= np.sqrt(lengths[chain])
        if scatter > 1.5 * max(errors)[0]:  # the chains are too short to show their own errors
            errors.append((scatter, 0.4 * len(lengths)))
    elif max(errors)[0] ** 2 > 1 / LEAST_ESS:
        return None
    error, freedom = max(errors)
    reference_error = zero_error()[0]
    limit = np.hypot(error, max(LEAST_ERROR, reference_error)) * critical_value(level, freedom)
    clear = abs(means[chain]) > limit + slack * reference_error
    return (chain, float(means[chain])) if clear else None
