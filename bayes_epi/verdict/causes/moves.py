"""How a chain moves. Weighted and resampled draws have lost that, and show nothing here."""

from collections.abc import Sequence

import numpy as np

from bayes_epi.draws import without_repeats
from bayes_epi.verdict.causes.case import Case
from bayes_epi.verdict.probes import knots

LONGEST = 500_000  # draws looked at
NEVER, OFTEN = 0.005, 0.02  # shares of repeated draws


def repeats(case: Case, name: str) -> float:
    """The share of draws equal to the one before, as after a rejection."""
    if not case.chains.is_plain:
        return np.nan
    series = case.chains.flat(name)[:LONGEST]
    # With few digits, a draw two moves on is about as often equal by chance.
    moves = without_repeats(series)
    by_chance = np.mean(moves[2:] == moves[:-2]) if moves.size > 2 else 0.0
    return float(max(0.0, np.mean(series[1:] == series[:-1]) - 3 * by_chance))


def never_repeats(case: Case, names: Sequence[str]) -> bool:
    return all(repeats(case, name) < NEVER for name in names)


def jump_correlation(case: Case, name: str) -> float:
    """Between successive distinct values: high for a random walk, near 0 for independent ones."""
    moves = without_repeats(own_scores(case, name))
    return correlation(moves[:-1], moves[1:])


def walks_on(case: Case, name: str, bounds: tuple[float, float], logit: bool) -> bool:
    """Whether it is a Metropolis walk whose steps are more even on the log or logit scale."""
    if name not in case.names or not repeats(case, name) > OFTEN:
        return False
    (low, high), x = bounds, without_repeats(case.chains.flat(name)[:LONGEST])
    x = x[(low < x) & (x < high)]
    if x.size < 100:
        return False
    free = np.log(x - low) if np.isfinite(low) else -np.log(high - x)
    if logit and np.isfinite(high - low):
        free -= np.log(high - x)
    # The natural step is the free step times the slope of x, so compare both with that slope.
    natural_step, free_step = np.log(np.abs(np.diff(x))), np.log(np.abs(np.diff(free)) + 1e-300)
    slope = natural_step - free_step
    return abs(correlation(free_step, slope)) < abs(correlation(natural_step, slope))


def own_scores(case: Case, name: str) -> np.ndarray:
    """Normal scores by the draws' own quantiles, which may be far from the reference's."""
    series = case.chains.flat(name)[:LONGEST]
    return np.interp(series, *knots(np.sort(series)))


def correlation(x: np.ndarray, y: np.ndarray) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float(x @ y / (np.sqrt((x @ x) * (y @ y)) or 1.0))
