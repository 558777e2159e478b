"""The model's mean, averaged over the sample with some columns set: standardisation.

Every row and every draw is used, so the only error is the draws' own.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.draws import Draws
from bayes_epi.io.tables.table import Table
from bayes_epi.models.columns.roles import SIZE
from bayes_epi.models.formulas.formula import Design
from bayes_epi.models.regression_model.families import Binomial, Family, Normal
from bayes_epi.models.regression_model.likelihood import GroupEffects

NEW_GROUP = "new"
# Draws and rows are taken in blocks that fit the processor's cache.
BLOCK_CELLS, FEWEST_BLOCK_DRAWS = 2**16, 64
MOST_CELLS_KEPT = 10_000_000  # of design matrices, which are slow to build
# The reference is asked about again for each sampler, so the last few results are kept.
RESULTS_KEPT, CELLS_WORTH_KEEPING = 2, 5_000_000

type Setting = Mapping[str, Any]  # the value that every row is given, by column


@dataclass(frozen=True, eq=False)
class Sample:
    family: Family
    design: Design
    table: Table
    groups: GroupEffects | None = None

    @cached_property
    def weights(self) -> np.ndarray:
        """The people or the person-time behind each row."""
        return self.table.weights * self.table.columns.get(SIZE, 1)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """All that the mean depends on."""
        of_groups = self.groups.columns if self.groups else {}
        return {**{n: self.design.frame[n] for n in self.design.formula.covariates}, **of_groups}

    @property
    def groupings(self) -> tuple[str, ...]:
        return self.groups.groupings if self.groups else ()


def alike(columns: Sequence[Any], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's pool of rows that agree in `columns`, and each pool's first row."""
    frame = pd.DataFrame(dict(enumerate([np.zeros(rows), *map(np.asarray, columns)])))
    pool = frame.groupby(list(frame), sort=False).ngroup().to_numpy()
    return pool, np.unique(pool, return_index=True)[1]


class Standardised:
    """The mean under each of `settings`, which all set the same columns.

    Each of `parts` marks the rows to average over, and must go by columns that are not set.
    """

    def __init__(
        self, sample: Sample, settings: Sequence[Setting], parts: Sequence[np.ndarray] = ()
    ) -> None:
        self.sample, self.settings = sample, settings
        self.unset = [name for name in sample.columns if name not in settings[0]]
        pool, self.rows = alike([sample.columns[n] for n in self.unset], len(sample.table))
        weights = [sample.weights * part for part in parts] or [sample.weights]
        totals = np.array([np.bincount(pool, each) for each in weights])
        self.shares = totals.T / totals.sum(axis=1)  # shaped (pooled row, part)
        self._matrices: dict[int, np.ndarray] = {}
        self._results: dict[bytes, np.ndarray] = {}

    def is_simulated(self, index: int) -> bool:
        return any(self.settings[index].get(name) == NEW_GROUP for name in self.sample.groupings)

    def matrix(self, index: int) -> np.ndarray:
        """The pooled rows' design under one setting."""
        if index in self._matrices:
            return self._matrices[index]
        design = self.sample.design
        frame = design.frame.iloc[self.rows].reset_index(drop=True)
        for name in self.settings[index].keys() & set(frame):
            frame[name] = self.settings[index][name]
        matrix = np.ascontiguousarray(design.rows_for(frame))
        if matrix.size * len(self.settings) <= MOST_CELLS_KEPT:
            self._matrices[index] = matrix
        return matrix

    def means(self, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """Shaped (setting, part, draw)."""
        indices = range(len(self.settings))
        if any(map(self.is_simulated, indices)):
            return np.array([self._averaged(index, draws, rng) for index in indices])
        if draws.size * len(self.rows) * len(indices) < CELLS_WORTH_KEEPING:
            return self._once_for_each_move(draws, rng)
        key = hashlib.sha256(np.ascontiguousarray(draws.values).data).digest()
        key += repr(draws.names).encode()
        found = self._results.pop(key, None)
        if found is None:
            found = self._once_for_each_move(draws, rng)
        self._results = dict([*self._results.items(), (key, found)][-RESULTS_KEPT:])
        return found

    def means_of_one_record(self, index: int, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """In each draw, the mean of a row that is picked at random."""
        picks = rng.choice(len(self.rows), draws.size, p=self.shares[:, 0])
        beta = draws.select(self.sample.design.names).values
        eta = np.einsum("ij,ji->i", self.matrix(index)[picks], beta)
        if self.sample.groups:
            for block, effects in self._blocks(index, draws, rng):
                eta[block] += effects[np.arange(len(effects)), self._group_rows[0][picks[block]]]
        return self.sample.family.mean(eta)

    def _once_for_each_move(self, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """A Metropolis chain mostly repeats its last draw."""
        moved = np.r_[True, (draws.values[:, 1:] != draws.values[:, :-1]).any(axis=0)]
        moves = draws.taken(np.flatnonzero(moved))
        found = [self._averaged(index, moves, rng) for index in range(len(self.settings))]
        return np.array(found)[..., np.cumsum(moved) - 1]

    def _averaged(self, index: int, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        family, x = self.sample.family, self.matrix(index)
        beta = draws.select(self.sample.design.names).values
        if isinstance(family, Normal) and not self.sample.groups:
            return self.shares.T @ x @ beta  # a straight line's average is its value at the average
        found = np.zeros((draws.size, self.shares.shape[1]))
        for block, effects in self._blocks(index, draws, rng):
            for rows in _slices(len(x), BLOCK_CELLS // FEWEST_BLOCK_DRAWS):
                eta = beta[:, block].T @ x[rows].T
                if self.sample.groups:
                    eta += effects[:, self._group_rows[0][rows]]
                found[block] += _mean_in_place(family, eta) @ self.shares[rows]
        return found.T

    def _blocks(
        self, index: int, draws: Draws, rng: np.random.Generator
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Some draws at a time, with what groups add: shaped (draw, one of `_group_rows`)."""
        blocks = _slices(draws.size, max(FEWEST_BLOCK_DRAWS, BLOCK_CELLS // len(self.rows)))
        if not (groups := self.sample.groups):
            yield from ((block, np.empty(0)) for block in blocks)
            return
        rows, setting = self._group_rows[1], self.settings[index]
        frame = pd.DataFrame({name: column[rows] for name, column in groups.columns.items()})
        changed = setting.keys() & groups.columns.keys()
        for name in changed:
            frame[name] = setting[name]
        for block in blocks:
            some = draws.taken(np.arange(block.start, block.stop))
            yield block, groups.at(some, frame, rng) if changed else groups.of_rows(some, rows)

    @cached_property
    def _group_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pooled row's place among the few to which groups add different amounts, and those
        few as rows of the table. A new group is so drawn once for all of its rows.
        """
        columns = self.sample.groups.columns if self.sample.groups else {}
        unset = [column[self.rows] for name, column in columns.items() if name in self.unset]
        place, first = alike(unset, len(self.rows))
        return place, self.rows[first]


def _slices(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def _mean_in_place(family: Family, eta: np.ndarray) -> np.ndarray:
    """Nearly all the time goes here, and SciPy's expit takes three times as long."""
    if not isinstance(family, Binomial):
        return family.mean(eta)
    with np.errstate(over="ignore"):
        np.exp(np.negative(eta, out=eta), out=eta)
    eta += 1
    return np.reciprocal(eta, out=eta)
