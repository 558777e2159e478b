"""The slopes of Cox's partial likelihood, for the mode and the check of proportional hazards."""

import numpy as np

from bayes_epi.models.survival_model.risk_sets import RiskSets


class Scores:
    """At one `eta`. Each event counts with a multiplier, which may change with its time."""

    def __init__(self, sets: RiskSets, x: np.ndarray, eta: np.ndarray) -> None:
        self.sets, self.x, self.risk = sets, x, np.exp(eta)
        self.totals = sets.at_each_event(self.risk)
        sums = np.column_stack([sets.at_each_event(self.risk * column) for column in x.T])
        self.expected = sums / self.totals[:, None]

    def score(self, multiplier: np.ndarray) -> np.ndarray:
        """A sum of Schoenfeld residuals. `multiplier` has a value for each set."""
        sets = self.sets
        observed = (sets.weight * sets.event * multiplier[sets.end - 1]) @ self.x
        return observed - multiplier[sets.death_sets] @ self.expected

    def information(self, multiplier: np.ndarray) -> np.ndarray:
        sets, each = self.sets, multiplier[self.sets.death_sets]
        weights = sets.weight * self.risk * sets.exposures(each / self.totals)
        return (self.x.T * weights) @ self.x - (self.expected.T * each) @ self.expected
