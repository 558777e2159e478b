"""Where a conditional logistic model may fit badly. Simulated data keep each set's total."""

from dataclasses import dataclass, field

import numpy as np

from bayes_epi.answers.narrative import FitEvidence, Measure
from bayes_epi.answers.residuals import ROWS_CHECKED, Residuals, data_sets
from bayes_epi.models.formulas.formula import Design
from bayes_epi.models.matched_model import chances
from bayes_epi.models.matched_model.sets import MatchedSets, within
from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.fit import Checked
from bayes_epi.models.regression_model.rows import Rows

FEWEST_CASES = 20  # for silence to mean anything
OWN_EFFECT = 5  # a set with this many cases, and as many controls, can show an effect of its own
MOST_SETS_COMPARED = 50


class _WithinSets(Residuals):
    """What a set's people share is no part of any term."""

    def __init__(self, data: np.ndarray, sets: MatchedSets, eta: np.ndarray) -> None:
        self.member, self.variance = sets.member, chances.variances(sets, eta)
        super().__init__(
            data,
            mean=data[1:].mean(axis=0),
            variance=self.variance,
            slope=self.variance,
            design=within(sets.x, self.member, self.variance),
            own_scale=False,
        )

    def towards(self, columns: np.ndarray, *, subject: str, misfit: str) -> list[Measure]:
        centred = within(columns, self.member, self.variance)
        varies = np.linalg.norm(centred, axis=0) > 1e-9 * np.linalg.norm(columns, axis=0)
        if not varies.any():
            return []
        return super().towards(centred[:, varies], subject=subject, misfit=misfit)


@dataclass(frozen=True, eq=False)
class CheckedSets(Checked):
    """One row a person."""

    sets: MatchedSets = field(kw_only=True)

    def evidence_within_sets(self, beta: np.ndarray, rng: np.random.Generator) -> FitEvidence:
        eta = self.x @ beta
        simulated = chances.simulated(self.sets, eta, data_sets(len(eta)), rng)
        residuals = _WithinSets(np.vstack([self.y, simulated]), self.sets, eta)
        measures = [
            *self._interactions(residuals, beta),
            *self._curves(residuals, eta),
            *self._between_sets(residuals),
        ]
        if min(self.y.sum(), (1 - self.y).sum()) < FEWEST_CASES:
            why_not = f"the sets that differ hold fewer than {FEWEST_CASES} cases or controls"
            return FitEvidence(measures, why_not, cannot_pass=True)
        return FitEvidence(measures, "the formula leaves no curve or interaction to look for")

    def _between_sets(self, residuals: Residuals) -> list[Measure]:
        sets, exposure = self.sets, self.design.formula.covariates[0]
        large = np.minimum(sets.set_cases, sets.set_people - sets.set_cases) >= OWN_EFFECT
        members = sets.member[:, None] == np.flatnonzero(large)[:MOST_SETS_COMPARED]
        if not members.size:
            return []
        return residuals.towards(
            members * self.x[:, self._columns(exposure)[:1]],
            subject=f"the effect of {exposure} from set to set",
            misfit=f"the effect of {exposure} differs between the sets",
        )


def checked_sets(
    family: Family, design: Design, rows: Rows, strata: np.ndarray, useful: np.ndarray
) -> CheckedSets | None:
    """Whole sets from among the `useful`, evenly spread. None if every one is too large."""
    people = np.bincount(strata, rows.weight * rows.size)
    chosen = useful[people[useful] <= ROWS_CHECKED]
    if not chosen.size:
        return None
    chosen = chosen[:: int(np.ceil(people[chosen].sum() / ROWS_CHECKED))]
    used = np.flatnonzero(np.isin(strata, chosen))
    used = used[np.argsort(strata[used], kind="stable")]
    counts = (rows.weight[:, None] * np.column_stack([rows.y, rows.size - rows.y]))[used]
    counts = counts.ravel().astype(int)
    at, y = np.repeat(used.repeat(2), counts), np.repeat(np.tile([1.0, 0.0], len(used)), counts)
    ones, member = np.ones(len(at)), np.unique(strata[at], return_inverse=True)[1]
    sets = MatchedSets(design.matrix[at], y, ones, member)
    return CheckedSets(family, design, at, y, ones, single_events=True, ordered=False, sets=sets)
