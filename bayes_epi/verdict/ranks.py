"""Simulation-based calibration, for data sets that have no healthy reference.

If parameters come from the prior and data from them, the parameters are one more draw from the
posterior. Their rank among a right sampler's draws is then uniform, for any function of the
parameters and the data. That still holds among data sets chosen by their data alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

from bayes_epi.diagnostics import rough_ess
from bayes_epi.draws import Draws
from bayes_epi.verdict.differences import MISSED

LOG_LIKELIHOOD = "the log likelihood"
FEWEST_DRAWS, MOST_DRAWS = 10, 200  # nearly independent ones, to rank among
SPACING = 2  # effective draws for each that is kept
TESTS = 3  # of each quantity: its centre, its spread and its whole distribution
# The largest error that chance leaves among many quantities, plus the margin, in standard errors.
REACH = 6.0

type Ranks = Mapping[str, float]  # by quantity, each between 0 and 1


@dataclass(frozen=True)
class RankTest:
    fault: str  # empty if none is clear
    clearest: int  # the data set with the most extreme rank of the least uniform quantity
    ruled_out: float  # error in a centre or a spread, in posterior sds, averaged over data sets


def nearly_independent(draws: Draws) -> Draws | None:
    """None if the chain holds too little to rank among."""
    count = min(MOST_DRAWS, int(rough_ess(draws) / SPACING))
    if count < FEWEST_DRAWS:
        return None
    return draws.equally_weighted().taken(np.linspace(0, draws.size - 1, count).astype(int))


def rank(truth: float, series: np.ndarray, rng: np.random.Generator) -> float:
    """Spread evenly over its step, and over any ties, so that it is exactly uniform."""
    below, ties = np.sum(series < truth), np.sum(series == truth)
    return float((below + rng.uniform() * (ties + 1)) / (series.size + 1))


def ranks_needed(tolerance: float) -> int:
    return int(np.ceil((REACH / tolerance) ** 2))


def rank_test(ranks: Mapping[int, Ranks], alarm: float) -> RankTest:
    """`ranks` are by data set. A right sampler is faulted with probability at most `alarm`."""
    names = dict.fromkeys(name for each in ranks.values() for name in each)
    findings, bounds = [], []
    for name in names:
        numbers = [number for number, each in ranks.items() if name in each]
        uniform = np.array([ranks[number][name] for number in numbers])
        scores = stats.norm.ppf(uniform)
        for chance, words, evidence in _departures(uniform, scores):
            fault = f"the true value of {name} {words}"
            findings.append((chance, fault, numbers[int(np.argmax(evidence))]))
        margin = stats.norm.isf(MISSED) / np.sqrt(scores.size)
        spread = np.sqrt(np.mean(scores**2))
        bounds += [abs(scores.mean()) + margin, abs(spread - 1) + margin / np.sqrt(2)]
    chance, fault, clearest = min(findings)
    return RankTest(fault if chance < alarm / (TESTS * len(names)) else "", clearest, max(bounds))


def _departures(uniform: np.ndarray, scores: np.ndarray) -> list[tuple[float, str, np.ndarray]]:
    """Each test's p-value, its meaning, and how well each data set shows that."""
    centre, squares = scores.sum() / np.sqrt(scores.size), scores @ scores
    side = (
        "above the draws, which are too low"
        if centre > 0
        else "below the draws, which are too high"
    )
    outside = squares > scores.size
    width = "in the tails of the draws, which are too narrow or misplaced"
    if not outside:
        width = "in the middle of the draws, which are too wide"
    tail = min(stats.chi2.sf(squares, scores.size), stats.chi2.cdf(squares, scores.size))
    return [
        (2 * stats.norm.sf(abs(centre)), f"too often lies {side}", np.sign(centre) * scores),
        (2 * tail, f"too often lies {width}", abs(scores) * (1 if outside else -1)),
        (stats.kstest(uniform, "uniform").pvalue, "ranks unevenly among the draws", abs(scores)),
    ]
