"""Draw parameters from a PyMC model's prior, and data given parameters."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
from pytensor.tensor.random.type import RandomType

from bayes_epi.errors import InputError
from bayes_epi.posterior.jit import quietly
from bayes_epi.posterior.observed import Data

OUT_OF_RANGE = (ValueError, OverflowError, AssertionError)  # as NumPy and PyMC refuse a parameter


class Simulator:
    """A "point" holds the free variables' elements, end to end, on their natural scale."""

    def __init__(self, model: pm.Model, shapes: Sequence[tuple[int, ...]]) -> None:
        self._model, self._shapes = model, shapes

    @quietly()
    def prior(self, count: int, rng: np.random.Generator) -> np.ndarray | None:
        """A point in each column. None if the prior is improper, or a Potential has a say in it."""
        if self._model.potentials:
            return None
        try:
            draw = _seeded(self._prior, rng)
            points = [np.concatenate([*map(np.ravel, draw())]) for _ in range(count)]
            return np.array(points, dtype=float).T
        except (NotImplementedError, *OUT_OF_RANGE):
            return None

    @quietly()
    def data(self, points: np.ndarray, rng: np.random.Generator) -> list[Data | None]:
        """A data set for each column, or None where the likelihood refuses that point."""
        try:
            draw = _seeded(self._data, rng)
            return [self._at(draw, point) for point in points.T]
        except NotImplementedError:
            raise InputError(
                "No data can be simulated: the model's likelihood has a density but no way to "
                "draw from it. Write it in PyMC as a CustomDist with a random= or dist= function."
            ) from None

    def _at(self, draw: Callable, point: np.ndarray) -> Data | None:
        parts = np.split(point, np.cumsum([int(np.prod(shape)) for shape in self._shapes])[:-1])
        given = zip(parts, self._shapes, self._model.free_RVs, strict=True)
        try:
            values = draw(*(part.reshape(shape).astype(rv.dtype) for part, shape, rv in given))
        except OUT_OF_RANGE:
            return None
        return {
            rv.name: np.array(v) for rv, v in zip(self._model.observed_RVs, values, strict=True)
        }

    @cached_property
    def _prior(self) -> Any:
        return pm.compile([], self._model.free_RVs, mode="FAST_COMPILE")

    @cached_property
    def _data(self) -> Any:
        model = self._model
        return pm.compile(
            model.free_RVs, model.observed_RVs, mode="FAST_COMPILE", on_unused_input="ignore"
        )


def _seeded(function: Any, rng: np.random.Generator) -> Callable:
    for shared in function.get_shared():
        if isinstance(shared.type, RandomType):
            shared.set_value(np.random.default_rng(rng.integers(2**63)), borrow=True)
    return function
