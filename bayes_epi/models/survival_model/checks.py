"""Score tests of proportional hazards and of the Weibull's shape, as measures of misfit."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from bayes_epi.answers.narrative import Measure
from bayes_epi.models.survival_model.curves import kaplan_meier
from bayes_epi.models.survival_model.follow_up import FollowUp
from bayes_epi.models.survival_model.risk_sets import RiskSets
from bayes_epi.models.survival_model.scores import Scores

DATA_SETS = 20_000
FEWEST_EVENTS = 10  # for each period of the shape's test, and in all for proportional hazards
LEAST_INFORMATION = 2.0  # as from eight events, evenly split. With less, no change can show
MOST_PERIODS = 4
EXCESS = 3.0  # in simulations, the statistics' tails pass a chi-square's by this over the events
NOTHING_NEW = 1e-6  # of a direction's information, once the model's own terms have had theirs


def changes_over_time(
    follow_up: FollowUp,
    sets: RiskSets,
    x: np.ndarray,
    eta: np.ndarray,
    columns: Mapping[str, list[int]],
) -> dict[str, tuple[float, int]]:
    """For each covariate's `columns` that can show one: a chi-square, and its degrees of freedom.

    It is that of Grambsch and Therneau (1994), for a trend in the Schoenfeld residuals along the
    Kaplan-Meier curve.
    """
    if follow_up.events < FEWEST_EVENTS:
        return {}
    scores = Scores(sets, x, eta)
    trend = kaplan_meier(follow_up, follow_up.weight, np.nextafter(sets.time, -np.inf))
    trend -= np.average(trend, weights=sets.deaths)
    score = np.r_[scores.score(trend**0), scores.score(trend)]
    level, mixed, changing = (scores.information(trend**power) for power in range(3))
    information = np.block([[level, mixed], [mixed, changing]])
    own, found = np.arange(x.shape[1]), {}
    for name, used in columns.items():
        if telling := [len(own) + j for j in used if level[j, j] >= LEAST_INFORMATION]:
            found[name] = _score_test(score, information, own, np.array(telling))
    return {name: test for name, test in found.items() if test[1]}


def departure_from_weibull(
    follow_up: FollowUp, x: np.ndarray, eta: np.ndarray, shape: float, unit: float
) -> tuple[float, int]:
    """The same for a hazard that is higher or lower in some periods, of equally many events."""
    events, weight = follow_up.event == 1, follow_up.weight
    times = np.unique(follow_up.stop[events])
    periods = int(min(MOST_PERIODS, follow_up.events // FEWEST_EVENTS))
    shares = np.arange(1, periods) / periods
    cuts = np.quantile(
        follow_up.stop[events], shares, weights=weight[events], method="inverted_cdf"
    )
    after = np.unique(np.searchsorted(times, cuts[cuts < times[-1]], side="right"))
    edges = np.r_[0, (times[after - 1] + times[after]) / 2, np.inf]

    # The log hazard's terms are x, log time, and a step for each period but the first.
    size = x.shape[1] + len(edges) - 1
    score, information, of_time = np.zeros(size), np.zeros((size, size)), x.shape[1]
    for period, (low, high) in enumerate(pairwise(edges)):
        terms = np.column_stack([x, np.zeros((len(x), len(edges) - 1))])
        terms[:, of_time + period] = period > 0
        ends = [
            _integrals(t.clip(low, high) / unit, shape) for t in (follow_up.start, follow_up.stop)
        ]
        plain, by_log, by_square = weight * np.exp(eta) * (ends[1] - ends[0])
        seen = events & (low < follow_up.stop) & (follow_up.stop <= high)
        score += (weight * seen - plain) @ terms
        score[of_time] += weight[seen] @ np.log(follow_up.stop[seen] / unit) - by_log.sum()
        information += (terms.T * plain) @ terms
        information[of_time] += by_log @ terms
        information[:, of_time] += by_log @ terms
        information[of_time, of_time] += by_square.sum()
    return _score_test(score, information, np.arange(of_time + 1), np.arange(of_time + 1, size))


def _integrals(time: np.ndarray, shape: float) -> np.ndarray:
    """From 0 to `time`, of the baseline hazard times 1, log time and its square."""
    centred = np.log(time.clip(np.finfo(float).tiny)) - 1 / shape
    return time**shape * np.array([np.ones(len(time)), centred, centred**2 + shape**-2])


def _score_test(
    score: np.ndarray, information: np.ndarray, own: np.ndarray, added: np.ndarray
) -> tuple[float, int]:
    """Whatever refitting would absorb is taken out, so the estimate need not be the maximum."""
    if not added.size:
        return 0.0, 0
    shared = information[np.ix_(added, own)]
    absorbed = shared @ np.linalg.pinv(information[np.ix_(own, own)], hermitian=True)
    whole = information[np.ix_(added, added)]
    variances, directions = np.linalg.eigh(whole - absorbed @ shared.T)
    new = variances > NOTHING_NEW * max(1.0, whole.max())
    left = (score[added] - absorbed @ score[own]) @ directions[:, new]
    return float(left**2 @ (1 / variances[new])), int(new.sum())


def as_measure(
    test: tuple[float, int], events: float, subject: str, misfit: str, rng: np.random.Generator
) -> Measure:
    chi_square, freedom = test
    by_chance = rng.chisquare(freedom, DATA_SETS) * (1 + EXCESS / events)
    return Measure(subject, np.sqrt(np.r_[chi_square, by_chance]), misfit)
