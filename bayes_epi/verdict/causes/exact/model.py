"""The model's side of an exact comparison. Each part is worked out once for a set of points."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from bayes_epi.draws import Draws, variables
from bayes_epi.posterior.parts import Density

type Series = Callable[[Draws], np.ndarray]  # one value for each point

OPEN = (-np.inf, np.inf)


class Model:
    def __init__(
        self,
        density: Density,
        free_names: tuple[str, ...],
        supports: Mapping[str, tuple[float, float]],
    ) -> None:
        self.density, self.free_names, self.supports = density, free_names, supports
        self.variables = {
            variable: [free_names[row] for row in rows]
            for variable, rows in variables(free_names).items()
        }
        self.terms, self.rows = cache(density.log_terms), cache(density.log_rows)
        self.total, self.own_jacobian = cache(self._total), cache(density.log_jacobian)

    def _total(self, points: Draws) -> np.ndarray:
        if terms := self.terms(points):
            return terms.total
        return or_nan(self.density.log_density(points), points)

    def likelihood(self, points: Draws) -> np.ndarray:
        terms = self.terms(points)
        return or_nan(terms.likelihood if terms else None, points)

    def prior(self, variable: str, points: Draws) -> np.ndarray:
        terms = self.terms(points)
        return or_nan(terms.priors[variable] if terms else None, points)

    def bounds(self, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """As columns, with a row for each name."""
        low, high = np.array([self.supports.get(name, OPEN) for name in names]).T
        return low[:, None], high[:, None]

    def log_above(self, names: list[str], points: Draws) -> np.ndarray:
        """The sum of log(x − lower bound), over those of `names` that have one."""
        low, x = self.bounds(names)[0], points.select(names).values
        return np.log(np.where(np.isfinite(low), x - low, 1.0)).sum(axis=0)

    def log_below(self, names: list[str], points: Draws) -> np.ndarray:
        high, x = self.bounds(names)[1], points.select(names).values
        return np.log(np.where(np.isfinite(high), high - x, 1.0)).sum(axis=0)

    def log_jacobian(self, names: list[str], points: Draws) -> np.ndarray:
        """Of the log or logit that frees each from its bounds."""
        return self.log_above(names, points) + self.log_below(names, points)


def or_nan(values: np.ndarray | None, points: Draws) -> np.ndarray:
    return np.full(points.size, np.nan) if values is None else values


def summed(function: Callable, names: list[str], points: Draws) -> np.ndarray:
    return function(points.select(names).values).sum(axis=0)


def altered(points: Draws, names: list[str], change: Callable) -> Draws:
    values, rows = points.values.copy(), [points.names.index(name) for name in names]
    values[rows] = change(values[rows])
    return replace(points, values=values)
