"""Matched sets, cut down to what the conditional likelihood needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.regression_model.standardise import alike


@dataclass(frozen=True, eq=False)
class MatchedSets:
    """A row stands for the people of one set who share their covariates. The sets are in order."""

    x: np.ndarray
    cases: np.ndarray
    people: np.ndarray
    member: np.ndarray  # each row's set, counted from 0

    @classmethod
    def of(cls, rows: Rows, strata: np.ndarray) -> Self:
        """Only sets with a case, a control and some difference in the covariates say anything."""
        pool, first = alike([strata, *rows.x.T], len(strata))
        cases, people = (np.bincount(pool, rows.weight * each) for each in (rows.y, rows.size))
        x, stratum = rows.x[first], strata[first]
        all_cases, all_people = (np.bincount(stratum, each)[stratum] for each in (cases, people))
        # Choosing the controls is choosing the cases, and the fewer are the quicker to count.
        swapped = 2 * all_cases > all_people
        x, cases = np.where(swapped[:, None], -x, x), np.where(swapped, people - cases, cases)
        useful = (all_cases > 0) & (all_cases < all_people) & (np.bincount(stratum)[stratum] > 1)
        kept = np.flatnonzero(useful)[np.argsort(stratum[useful], kind="stable")]
        member = np.unique(stratum[kept], return_inverse=True)[1]
        return cls(x[kept], cases[kept], people[kept], member)

    def __len__(self) -> int:
        return len(self.set_cases)

    @cached_property
    def set_cases(self) -> np.ndarray:
        return np.bincount(self.member, self.cases)

    @cached_property
    def set_people(self) -> np.ndarray:
        return np.bincount(self.member, self.people)

    @cached_property
    def edges(self) -> np.ndarray:
        """Each set's first row, and then the number of rows."""
        return np.searchsorted(self.member, np.arange(len(self) + 1))

    def only(self, wanted: np.ndarray) -> Self:
        """The sets for which `wanted` is true."""
        rows = wanted[self.member]
        member = (np.cumsum(wanted) - 1)[self.member[rows]]
        return type(self)(self.x[rows], self.cases[rows], self.people[rows], member)


def within(columns: np.ndarray, member: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Less their weighted mean in each set."""
    totals = np.bincount(member, weights).clip(np.finfo(float).tiny)
    means = np.column_stack([np.bincount(member, weights * each) / totals for each in columns.T])
    return columns - means[member]
