"""Who in a set is likely to be a case, given how many are: for the mode and the check of fit."""

import numpy as np
from numba import njit
from scipy.special import expit

from bayes_epi.models.matched_model.density import likely_intercept, log_likelihood
from bayes_epi.models.matched_model.sets import MatchedSets, within
from bayes_epi.models.regression_model.rows import Rows

STEP = 1e-4  # in a standardised coefficient, for a slope by differences


def log_odds(sets: MatchedSets, eta: np.ndarray) -> np.ndarray:
    """`eta`, with an intercept for each set at which about its own cases are expected."""
    return eta + _intercepts(eta, sets.people, sets.edges, sets.set_cases)[sets.member]


@njit(cache=True, error_model="numpy")
def _intercepts(
    eta: np.ndarray, people: np.ndarray, edges: np.ndarray, cases: np.ndarray
) -> np.ndarray:
    found = np.empty(cases.size)
    for s in range(cases.size):
        rows = slice(edges[s], edges[s + 1])
        found[s] = likely_intercept(eta[rows], people[rows], cases[s])
    return found


def variances(sets: MatchedSets, eta: np.ndarray) -> np.ndarray:
    """Weights under which the sets' own sums of squares are the information.

    They are exact for a set with one case, and Hájek's approximation for the others.
    """
    member, people = sets.member, sets.set_people
    risk = expit(log_odds(sets, eta))
    several = sets.people * risk * (1 - risk) * (people / (people - 1))[member]
    odds = sets.people * np.exp(eta - np.maximum.reduceat(eta, sets.edges[:-1])[member])
    return np.where(sets.set_cases[member] == 1, odds / np.bincount(member, odds)[member], several)


def information(sets: MatchedSets, beta: np.ndarray) -> np.ndarray:
    weights = variances(sets, sets.x @ beta)
    x = within(sets.x, sets.member, weights)
    return (x.T * weights) @ x


def score(rows: Rows, beta: np.ndarray) -> np.ndarray:
    """`rows` are laid out for the density."""
    data = np.column_stack([rows.y, rows.size, rows.weight, np.zeros(len(rows.y)), rows.x]).ravel()
    steps = STEP * np.eye(len(beta))
    rises = [log_likelihood(beta + s, data) - log_likelihood(beta - s, data) for s in steps]
    return np.array(rises) / (2 * STEP)


def simulated(
    sets: MatchedSets, eta: np.ndarray, times: int, rng: np.random.Generator
) -> np.ndarray:
    """Shaped (time, row), with each set's own number of cases. Each row must be one person."""
    return _until_they_add_up(expit(log_odds(sets, eta)), sets.edges, sets.set_cases, times, rng)


@njit(cache=True)
def _until_they_add_up(
    risk: np.ndarray, edges: np.ndarray, cases: np.ndarray, times: int, rng: np.random.Generator
) -> np.ndarray:
    found = np.zeros((times, risk.size))
    for time in range(times):
        for s in range(cases.size):
            total = 0.0
            while total != cases[s]:
                total = 0.0
                for i in range(edges[s], edges[s + 1]):
                    found[time, i] = rng.random() < risk[i]
                    total += found[time, i]
    return found
