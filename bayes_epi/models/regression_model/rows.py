"""A regression's data, and shorter data with the same likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Rows:
    x: np.ndarray
    y: np.ndarray
    size: np.ndarray  # the trials of a binomial row, or the exposure of a count
    weight: np.ndarray  # how many times the row counts

    @cached_property
    def groups(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's group of like covariates, and each group's first row."""
        frame = pd.DataFrame(self.x)
        group = frame.groupby(list(frame), sort=False).ngroup().to_numpy()
        return group, np.unique(group, return_index=True)[1]

    def pooled(self) -> "Rows":
        """Binomial or Poisson rows with the same covariates act as one."""
        group, first = self.groups
        y, size = (np.bincount(group, self.weight * column) for column in (self.y, self.size))
        return Rows(self.x[first], y, size, np.ones(len(first)))

    def rotated(self) -> "Rows":
        """A few rows with the same sum of squared residuals, whatever the coefficients.

        A last row of zeros has no residual, and weighs as much as the rows that are gone.
        """
        table = np.column_stack([self.x, self.y]) * np.sqrt(self.weight)[:, None]
        triangle = np.vstack([np.linalg.qr(table, mode="r"), np.zeros(table.shape[1])])
        weight = np.ones(len(triangle))
        weight[-1] = self.weight.sum() - (len(triangle) - 1)
        return Rows(triangle[:, :-1], triangle[:, -1], np.ones(len(triangle)), weight)
