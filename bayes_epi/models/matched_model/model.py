"""Conditional logistic regression, for any number of cases and controls in a set."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayes_epi.answers.narrative import At, FitEvidence, Quantity
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.models.matched_model import chances, density
from bayes_epi.models.matched_model.fit import CheckedSets, checked_sets
from bayes_epi.models.matched_model.sets import MatchedSets
from bayes_epi.models.regression_model import prose
from bayes_epi.models.regression_model.conditional import (
    Comparisons,
    Conditional,
    asks_for_more_than,
    strata_of,
)
from bayes_epi.models.regression_model.families import Binomial, Family
from bayes_epi.models.regression_model.likelihood import Likelihood
from bayes_epi.models.regression_model.model import REPLICATES
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.result import Predictive
from bayes_epi.wording import count, listed

if TYPE_CHECKING:
    import pymc as pm

MOST_STEPS = 2e7  # of the recursion, for one density
NO_RISKS = (
    "Matched sets give odds ratios but no risks, because the design fixes how many in each set "
    "are cases."
)


class ConditionalBinomial(Binomial):
    method = "conditional logistic regression"
    written = "Binomial({size}, logit p = a[set] + eta), given each set's number of cases"


CONDITIONAL = ConditionalBinomial()


class Matched(Conditional):
    set_word = "matched set"

    @classmethod
    def family_for(cls, options: Mapping[str, str]) -> Family:
        if asks_for_more_than(CONDITIONAL, options):
            raise InputError(f"{NO_RISKS} Leave out --measure.")
        return CONDITIONAL

    @cached_property
    def likelihood(self) -> Likelihood:
        raise InputError(
            "strata() cannot be combined with random effects in a logistic regression. The sets "
            "already absorb whatever their members share: keep one or the other."
        )

    def take_data(self) -> None:
        super().take_data()
        self.cost += density.recursion_steps(self.sets)

    @cached_property
    def _strata(self) -> np.ndarray:
        return strata_of(self.formula, self.table)

    @cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The cases and the controls in each set."""
        rows = self.rows
        cases, people = (np.bincount(self._strata, rows.weight * c) for c in (rows.y, rows.size))
        return cases, people - cases

    @cached_property
    def _is_whole(self) -> np.ndarray:
        return np.minimum(*self._totals) > 0

    @cached_property
    def sets(self) -> MatchedSets:
        place = f"{self.table.source}, column {listed(list(map(repr, self.formula.strata)))}"
        if not self._is_whole.any():
            raise InputError(
                f"{place}: no set has both a case and a control. A case and its controls must "
                "share one value of that column."
            )
        if not len(sets := MatchedSets.of(self.rows, self._strata)):
            raise self._no_information(self.term_names)
        if density.recursion_steps(sets) > MOST_STEPS:
            raise InputError(
                f"{place}: sets of up to {count(sets.set_people.max())} people are too large to "
                "condition on, and need no conditioning. Write C() in place of strata()."
            )
        return sets

    def _shortened(self) -> Rows:
        return density.laid_out(self.sets)

    def _log_density(self) -> Callable:
        return density.log_density

    def reference_model(self) -> "pm.Model":
        from bayes_epi.models.matched_model.graph import ConditionalLikelihood  # loads PyMC

        likelihood = ConditionalLikelihood(self.sets, self._mode.coefficients)
        return self._graphs().whitened(likelihood.x, likelihood)

    def _slopes(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return chances.score(self.fewer_rows, beta), chances.information(self.sets, beta)

    def _comparisons(self) -> Comparisons:
        rows, strata, whole = self.rows, self._strata, self._is_whole[self._strata]
        cases, controls = (np.flatnonzero(whole & has) for has in (rows.y > 0, rows.y < rows.size))
        return Comparisons(cases, strata[cases], controls, strata[controls], strata[controls] + 1)

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        lines, meanings = super().written_out()
        return lines, {"a[set]": "each set's own level, which cancels"} | meanings

    def in_prose(self) -> tuple[str, str]:
        cases, controls = (count(each[self._is_whole].sum()) for each in self._totals)
        sample = f"{cases} cases and {controls} controls in {self._is_whole.sum():,} matched sets"
        if self._broken_sets:
            sample += f" (not counting {self._broken_sets})"
        return prose.method(self.family, self.formula, self._answers.outcome), sample

    @property
    def _broken_sets(self) -> str:
        lacking = [np.count_nonzero(each == 0) for each in self._totals]
        return listed(
            [
                f"{sets:,} set{'s' if sets > 1 else ''} with no {who}"
                for sets, who in zip(lacking, ("case", "control"), strict=True)
                if sets
            ]
        )

    def caveats(self, draws: Draws) -> list[str]:
        found = super().caveats(draws)
        if self._broken_sets:
            found.append(f"Left out, as they allow no comparison: {self._broken_sets}.")
        return found

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        raise InputError(f"{NO_RISKS} Leave out --predict. For another contrast, use --derive.")

    @cached_property
    def _checked_sets(self) -> CheckedSets | None:
        first = np.unique(self._strata, return_index=True)[1]
        differs = (self.rows.x != self.rows.x[first[self._strata]]).any(axis=1)
        useful = np.flatnonzero(self._is_whole & (np.bincount(self._strata, differs) > 0))
        return checked_sets(self.family, self.design, self.rows, self._strata, useful)

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        if not (checked := self._checked_sets):
            return FitEvidence([], "the sets are too large to simulate")
        evidence = checked.evidence_within_sets(self._middle(draws)[0], rng)
        return self.scoped(evidence, len(checked.y), whole=int(self.sets.set_people.sum()))

    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None:
        if not (checked := self._checked_sets):
            return None
        etas = checked.eta(draws.thinned(REPLICATES))
        replicated = np.vstack([chances.simulated(checked.sets, eta, 1, rng) for eta in etas])
        return checked.plot("share who are cases, in sets that differ", replicated, private)
