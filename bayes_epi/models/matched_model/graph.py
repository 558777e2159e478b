"""The conditional likelihood as a PyMC graph. It has no loop, and no recursion.

A set with one case is a softmax. For one with more, the chance of its number of cases comes from
that number's characteristic function, by a discrete Fourier transform.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayes_epi.models.matched_model.chances import log_odds
from bayes_epi.models.matched_model.sets import MatchedSets, within

# The transform confuses counts that are a period apart. By Hoeffding's inequality, those this many
# roots of the set's size from the mean have a chance under 1e-17.
PERIOD = 4.5
RECENTRING_STEPS, LONGEST_STEP = 3, 2.0


class ConditionalLikelihood:
    """A function of the eta of each row of `x`. `beta` is typical of the posterior."""

    def __init__(self, sets: MatchedSets, beta: np.ndarray) -> None:
        self.single, self.several = sets.only(sets.set_cases == 1), sets.only(sets.set_cases > 1)
        single, several, parts = self.single, self.several, []
        if len(single):
            parts.append(within(single.x, single.member, single.cases))
        if len(several):
            typical = log_odds(several, several.x @ beta)
            variances = several.people / (2 + 2 * np.cosh(typical.clip(-100, 100)))
            parts.append(within(several.x, several.member, variances))
            self.intercepts = typical - parts[-1] @ beta
        self.x = np.vstack(parts)

    def __call__(self, eta: Any) -> Any:
        split, total = len(self.single.member), pt.zeros(())
        if len(self.single):
            total += self._of_one_case(eta[:split] if len(self.several) else eta)
        if len(self.several):
            total += self._of_several_cases(eta[split:])
        return total

    def _of_one_case(self, eta: Any) -> Any:
        """Each eta is measured from that of the set's case."""
        odds = pm.Data("single_people", self.single.people) * pt.exp(eta)
        return -pt.log(_sums("single", odds, self.single.member)).sum()

    def _of_several_cases(self, eta: Any) -> Any:
        """The chance of these cases, over that of so many. A set's intercept cancels."""
        sets = self.several
        people, cases = pm.Data("people_data", sets.people), pm.Data("cases_data", sets.cases)
        logits = eta + pm.Data("intercept_data", self.intercepts)
        logits += disconnected_grad(self._recentring(logits, people, cases))
        joint = cases @ logits - people @ pt.softplus(logits)
        return joint - pt.log(self._chance_of_count(pt.sigmoid(logits))).sum()

    def _recentring(self, logits: Any, people: Any, cases: Any) -> Any:
        """A change of intercept that keeps each set's count likely, and so its chance precise."""
        member, shift = self.several.member, pt.zeros_like(logits)
        for step in range(RECENTRING_STEPS):
            risk = pt.sigmoid(logits + shift)
            lack = _sums(f"lack_{step}", cases - people * risk, member)
            variance = _sums(f"variance_{step}", people * risk * (1 - risk), member)
            change = pt.clip(lack / (variance + 1e-9), -LONGEST_STEP, LONGEST_STEP)
            shift += change[pm.Data(f"member_{step}", member)]
        return shift

    def _chance_of_count(self, risk: Any) -> Any:
        """Times the period, which is odd so that the angles pair off and none is a half turn."""
        sets = self.several
        reach = np.minimum(sets.set_people - sets.set_cases + 1, PERIOD * np.sqrt(sets.set_people))
        angles_in_set = np.ceil((reach - 1) / 2).astype(int)
        set_of_angle, turn = _each_of(angles_in_set)
        angle = 2 * np.pi * (turn + 1) / (2 * angles_in_set + 1)[set_of_angle]
        # A pair is one row of a set at one of that set's angles.
        angle_of_pair, place = _each_of(np.diff(sets.edges)[set_of_angle])
        row = sets.edges[set_of_angle[angle_of_pair]] + place

        p, times = risk[pm.Data("row_data", row)], pm.Data("times_data", sets.people[row])
        real = 1 + p * pm.Data("cosine_data", np.cos(angle[angle_of_pair]) - 1)
        imaginary = p * pm.Data("sine_data", np.sin(angle[angle_of_pair]))
        log_size = _sums("size", times * pt.log(real**2 + imaginary**2) / 2, angle_of_pair)
        phase = _sums("phase", times * pt.arctan2(imaginary, real), angle_of_pair)
        phase -= pm.Data("count_data", angle * sets.set_cases[set_of_angle])
        return 1 + 2 * _sums("wave", pt.exp(log_size) * pt.cos(phase), set_of_angle)


def _sums(name: str, values: Any, group: np.ndarray) -> Any:
    totals = pm.Data(f"{name}_zeros", np.zeros(group.max() + 1))
    return totals[pm.Data(f"{name}_groups", group)].inc(values)


def _each_of(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For so many items in each group: every item's group, and its place in that group."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]
