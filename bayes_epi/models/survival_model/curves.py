"""Fitted survival beside Kaplan-Meier's, for groups of the first covariate.

A group's fitted hazard is the average over those of it who are still at risk. That is what
Kaplan-Meier estimates, even with late entry, or censoring that depends on the covariates.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from bayes_epi.answers.predictive import FEWEST_PEOPLE
from bayes_epi.models.formulas.formula import Design
from bayes_epi.models.regression_model.effects import is_categorical, shown
from bayes_epi.models.survival_model.follow_up import FollowUp
from bayes_epi.models.survival_model.risk_sets import RiskSets
from bayes_epi.result import SurvivalCurve

MOST_GROUPS = 6
FINE, COARSE = 200, 24  # the most times, for open and for private data
THIRDS = ("lowest", "middle", "highest")


def at_risk(follow_up: FollowUp, weight: np.ndarray, times: np.ndarray) -> np.ndarray:
    def before(ends: np.ndarray) -> np.ndarray:
        order = np.argsort(ends)
        return np.r_[0, np.cumsum(weight[order])][np.searchsorted(ends[order], times)]

    return before(follow_up.start) - before(follow_up.stop)


def kaplan_meier(follow_up: FollowUp, weight: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Among the rows with some `weight`."""
    events = (follow_up.event == 1) & (weight > 0)
    steps, step_of = np.unique(follow_up.stop[events], return_inverse=True)
    hazards = np.bincount(step_of, weight[events]) / at_risk(follow_up, weight, steps)
    return np.r_[1, np.cumprod(1 - hazards)][np.searchsorted(steps, times, side="right")]


def groups_of(design: Design, weight: np.ndarray) -> dict[str, np.ndarray]:
    """Which rows are in each, by its label: the largest levels, or else thirds."""
    if not design.formula.covariates:
        return {"everyone": np.ones(len(weight), dtype=bool)}
    name = design.formula.covariates[0]
    column = design.frame[name]
    if is_categorical(design, name) or column.nunique() <= len(THIRDS):
        sizes = column.to_frame("level").assign(n=weight).groupby("level", observed=True)["n"].sum()
        levels = sizes.nlargest(MOST_GROUPS).sort_index().index
        return {f"{name} {shown(level)}": (column == level).to_numpy() for level in levels}
    cuts = np.quantile(column, [1 / 3, 2 / 3], weights=weight, method="inverted_cdf")
    third = np.searchsorted(cuts, column)
    return {f"{THIRDS[k]} third of {name}": third == k for k in np.unique(third)}


def grid(follow_up: FollowUp, private: bool) -> np.ndarray:
    """Round times for private data, which owe nothing to when any one event came."""
    first, last = max(follow_up.start.min(), 0), follow_up.stop.max()
    if not private:
        events = np.unique(follow_up.stop[follow_up.event == 1])
        return np.union1d(np.linspace(first, last, FINE), events if len(events) <= FINE else [])
    least = (last - first) / COARSE or 1.0
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    step = steps[steps >= least][0]
    return step * np.arange(np.floor(first / step) + 1, np.floor(last / step) + 1)


def _shown_times(
    follow_up: FollowUp, weight: np.ndarray, times: np.ndarray, private: bool
) -> np.ndarray:
    """In private, each step down stands for several events, with several people still at risk."""
    if not private:
        return times[times <= follow_up.stop[weight > 0].max()]
    times, kept, before = times[at_risk(follow_up, weight, times) >= FEWEST_PEOPLE], [], 0.0
    for time in times:
        events = (weight * follow_up.event) @ (follow_up.stop <= time)
        if events - before >= FEWEST_PEOPLE or (time == times[-1] and events == before):
            kept.append(time)
            before = events
    return np.array(kept)


def survival_curves(
    follow_up: FollowUp,
    groups: Mapping[str, np.ndarray],
    sets: RiskSets,
    fits: Iterable[tuple[np.ndarray, np.ndarray]],
    time_label: str,
    private: bool,
) -> list[SurvivalCurve]:
    """Each of `fits` is a draw of every row's exp(eta), and of the baseline's step in each set."""
    times, order = grid(follow_up, private), np.argsort(sets.time, kind="stable")
    places = np.searchsorted(sets.time[order], times, side="right")
    weights = [follow_up.weight * members for members in groups.values()]
    people = [at_risk(follow_up, weight, sets.time).clip(1) for weight in weights]
    hazards: list[list[np.ndarray]] = [[] for _ in groups]
    for risk, steps in fits:
        for members, size, found in zip(groups.values(), people, hazards, strict=True):
            average = steps * sets.at_risk(risk * members).clip(0) / size
            found.append(np.r_[0, np.cumsum(average[order])][places])

    curves = []
    for label, weight, found in zip(groups, weights, hazards, strict=True):
        if (kept := np.isin(times, _shown_times(follow_up, weight, times, private))).any():
            fitted = np.quantile(np.exp(-np.array(found)[:, kept]), [0.025, 0.5, 0.975], axis=0)
            low, middle, high = fitted.round(4).tolist()
            curves.append(
                SurvivalCurve(
                    label=label,
                    time_label=time_label,
                    times=times[kept].tolist(),
                    observed=kaplan_meier(follow_up, weight, times[kept]).round(4).tolist(),
                    q025=low,
                    q50=middle,
                    q975=high,
                    is_coarse=private,
                )
            )
    return curves
