"""The conditional likelihood by hand, with the recursion of Gail, Lubin and Rubinstein (1981).

Its denominator sums over every way to choose a set's cases, and can be any size. So each set gets
an intercept, which cancels, at which its number of cases is a likely one. The recursion then runs
on probabilities. `data` has a regression's layout: a row's `y` is its cases and its `weight` its
people. Its `size` is 0, but for a set's last row, where it is the set's cases.
"""

import numpy as np
from numba import njit

from bayes_epi.models.count_models import softplus
from bayes_epi.models.matched_model.sets import MatchedSets, within
from bayes_epi.models.regression_model.density import (
    COVARIATES,
    SIZE,
    WEIGHT,
    Y,
    eta_of,
    first_row,
    log_prior_of_coefficients,
)
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.posterior.target import DENSITY

NEGLIGIBLE = 1e-20  # a probability
NEAR = 0.3  # cases, between those expected and those seen
MOST_STEPS = 100
SPREAD = 10  # times the root of a set's size: the most counts whose chance is not negligible

allocating_density = njit(DENSITY.signature, cache=True, error_model="numpy")


@njit(cache=True, error_model="numpy")
def likely_intercept(eta: np.ndarray, people: np.ndarray, cases: float) -> float:
    """One at which about `cases` are expected: by Newton's method, or else by bisection."""
    log_odds = np.log(cases / (people.sum() - cases))
    low, high = log_odds - eta.max(), log_odds - eta.min()
    intercept = (low + high) / 2
    for _ in range(MOST_STEPS):
        excess, variance = -cases, 0.0
        for i in range(eta.size):
            risk = 1 / (1 + np.exp(-eta[i] - intercept))
            excess += people[i] * risk
            variance += people[i] * risk * (1 - risk)
        if abs(excess) < NEAR:
            break
        low, high = (low, intercept) if excess > 0 else (intercept, high)
        intercept -= excess / variance
        if not low < intercept < high:
            intercept = (low + high) / 2
    return intercept


@njit(cache=True, error_model="numpy")
def _log_ways_to_choose(eta: np.ndarray, people: np.ndarray, cases: int) -> float:
    """The log of the sum, over every choice of the cases, of exp(the sum of their eta)."""
    intercept = likely_intercept(eta, people, cases)
    chance = np.zeros(cases + 1)  # of each number of cases among the people so far
    chance[0], low, high, total = 1.0, 0, 0, -cases * intercept
    for i in range(eta.size):
        total += people[i] * softplus(eta[i] + intercept)
        risk = 1 / (1 + np.exp(-eta[i] - intercept))
        for _ in range(int(people[i])):
            high = min(high + 1, cases)
            for k in range(high, low, -1):
                chance[k] += risk * (chance[k - 1] - chance[k])
            chance[low] *= 1 - risk
            while low < high and chance[low] < NEGLIGIBLE:
                low += 1
            while low < high and chance[high] < NEGLIGIBLE:
                chance[high], high = 0.0, high - 1
    return total + np.log(chance[cases])


@allocating_density
def log_likelihood(theta: np.ndarray, rows: np.ndarray) -> float:
    width = COVARIATES + theta.size
    eta, people = np.empty(rows.size // width), np.empty(rows.size // width)
    total, first, highest = 0.0, 0, -np.inf
    for i in range(eta.size):
        row = rows[i * width :]
        eta[i], people[i] = eta_of(row, theta, theta.size), row[WEIGHT]
        total, highest = total + row[Y] * eta[i], max(highest, eta[i])
        if row[SIZE] == 1:
            ways = 0.0
            for j in range(first, i + 1):
                ways += people[j] * np.exp(eta[j] - highest)
            total -= highest + np.log(ways)
        elif row[SIZE]:
            total -= _log_ways_to_choose(eta[first : i + 1], people[first : i + 1], int(row[SIZE]))
        if row[SIZE]:
            first, highest = i + 1, -np.inf
    return total if total < np.inf else -np.inf


@allocating_density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    rows = data[first_row(theta.size) :]
    return log_prior_of_coefficients(theta, data) + log_likelihood(theta, rows)


def laid_out(sets: MatchedSets) -> Rows:
    size = np.zeros(len(sets.member))
    size[sets.edges[1:] - 1] = sets.set_cases
    return Rows(within(sets.x, sets.member, sets.people), sets.cases, size, sets.people)


def recursion_steps(sets: MatchedSets) -> float:
    """About how many one density takes."""
    counts = np.minimum(sets.set_cases, SPREAD * np.sqrt(sets.set_people))
    return float((sets.set_people * counts)[sets.set_cases > 1].sum())
