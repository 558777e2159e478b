"""A regression that compares each case with the others in its set, so that the intercept cancels.

The sets are matched ones, or the risk sets of a Cox model.
"""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import optimize

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.models.formulas.formula import Formula
from bayes_epi.models.regression_model import cautions
from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.mode import Mode, newton_mode
from bayes_epi.models.regression_model.model import Regression
from bayes_epi.wording import listed

if TYPE_CHECKING:
    import pymc as pm

NO_INFORMATION = 1e-10  # for each case
NEARLY_NORMAL = 0.5  # no standardised coefficient's posterior sd is larger
PAIRS_ADDED = 200  # at each round of the search for separation


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Each case is compared with the rivals in its set. A rival is in sets `first` to `end` - 1."""

    cases: np.ndarray  # rows
    case_sets: np.ndarray
    rivals: np.ndarray  # rows
    first: np.ndarray
    end: np.ndarray

    def strongest_rivals(self, eta: np.ndarray) -> np.ndarray:
        """For each case, the row in its set with the highest eta."""
        order = np.argsort(eta[self.rivals])
        first, end = self.first[order], self.end[order]
        # Two stretches of 2**level sets cover a rival's, and each hands its best on to its halves.
        levels, best = np.log2(end - first).astype(int), np.zeros(end.max(), dtype=int)
        for level in range(levels.max(), -1, -1):
            width, ranks = 2**level, np.flatnonzero(levels == level)
            best[width:] = np.maximum(best[width:], best[:-width])
            np.maximum.at(best, first[ranks], ranks)
            np.maximum.at(best, end[ranks] - width, ranks)
        return self.rivals[order][best[self.case_sets]]

    def separating(self, x: np.ndarray, score: np.ndarray) -> list[int]:
        """Columns along which no case falls behind a rival. `score` is the slope at no effect."""
        gains = np.empty((0, x.shape[1]))
        while True:
            found = optimize.linprog(-score, -gains, np.zeros(len(gains)), bounds=(-1, 1))
            if not found.success or -found.fun < 1e-6:
                return []
            leads = x[self.cases] - x[self.strongest_rivals(x @ found.x)]
            if not (behind := np.flatnonzero(leads @ found.x < -1e-6)).size:
                return np.flatnonzero(abs(found.x) > 0.05 * abs(found.x).max()).tolist()
            gains = np.vstack([gains, leads[behind[:: 1 + behind.size // PAIRS_ADDED]]])


def strata_of(formula: Formula, table: Table) -> np.ndarray:
    """Each row's stratum, counted from 0."""
    if not formula.strata:
        return np.zeros(len(table), dtype=int)
    frame = pd.DataFrame({name: table[name] for name in formula.strata})
    return frame.groupby(list(frame), sort=False).ngroup().to_numpy()


def asks_for_more_than(family: Family, options: Mapping[str, str]) -> bool:
    """Whether --measure names anything but the family's own ratio."""
    return re.sub(r"[-_\s]+", " ", options.get("measure", family.effect).lower()) != family.effect


def require_intercept(formula: Formula) -> None:
    if "1" not in map(str, formula.terms):
        raise InputError("This model sets its own baseline: leave - 1 or 0 + out of the formula.")


class Conditional(Regression):
    absorbs_intercept = True
    set_word: str

    @abstractmethod
    def _slopes(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score, and about the information, at these standardised coefficients."""

    @abstractmethod
    def _comparisons(self) -> Comparisons: ...

    def take_data(self) -> None:
        formula = Formula.parse(self.options["formula"])
        require_intercept(formula)
        if not formula.covariates:
            raise InputError(
                f"This model compares people within each {self.set_word}, so it needs a "
                "covariate. Add one on the right of the formula."
            )
        super().take_data()
        self._require_information()

    @cached_property
    def _at_no_effect(self) -> tuple[np.ndarray, np.ndarray]:
        return self._slopes(np.zeros(len(self.terms)))

    def _require_information(self) -> None:
        information, cases = self._at_no_effect[1], self.rows.weight @ self.rows.y
        sizes = np.diag(information)
        if (constant := np.flatnonzero(sizes < NO_INFORMATION * cases)).size:
            raise self._no_information([self.term_names[j] for j in constant])
        if dependent := cautions.singular_columns(information / np.sqrt(np.outer(sizes, sizes))):
            raise InputError(
                f"{self.table.source}: collinearity. Within each {self.set_word}, one of "
                f"{listed([self.term_names[j] for j in dependent])} is a combination of the "
                "others. Drop a term."
            )

    def _no_information(self, terms: Sequence[str]) -> InputError:
        return InputError(
            f"{self.table.source}: no {self.set_word} holds people who differ in {listed(terms)}, "
            "so the data say nothing of its effect. Drop the term. What the sets share is "
            "already adjusted for, and may still modify an effect, as in x + x:age."
        )

    def roles_filled(self) -> dict[str, str]:
        strata = ", ".join(self.formula.strata)
        return super().roles_filled() | ({"strata": strata} if strata else {})

    @cached_property
    def _level(self) -> float:
        return 0.0

    @cached_property
    def _mode(self) -> Mode:
        return newton_mode(self._slopes, self.rows.x, self._standardised_priors)

    def _separating(self, columns: list[int]) -> list[int]:
        score = self._at_no_effect[0]
        return self._comparisons().separating(self.rows.x[:, columns], score[columns])

    def _trusts_curvature(self) -> bool:
        sds = np.linalg.norm(self._mode.factor, axis=1)
        return super()._trusts_curvature() or bool(sds.max() < NEARLY_NORMAL)

    def pymc_model(self) -> "pm.Model":
        return self.reference_model()

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> None:
        return None
