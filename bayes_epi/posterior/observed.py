"""A PyMC model whose observed data can be replaced without compiling it again."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.traversal import walk
from pytensor.tensor.shape import Shape, Shape_i

from bayes_epi.errors import InputError
from bayes_epi.posterior.fingerprint import leaf_value
from bayes_epi.posterior.jit import live, quietly

type Data = Mapping[str, np.ndarray]  # by observed variable, each in its own shape and type

LAGS = range(1, 13)
FEWEST_STEPS = 3  # distinct ones, for a copy of a series to be no coincidence
SHORTEST_SERIES = 8


class Observed:
    @quietly()
    def __init__(self, model: pm.Model) -> None:
        if not model.observed_RVs:
            raise InputError(
                "The model has no observed variable, so no data can be simulated from it. Write "
                "the likelihood as a distribution with observed=, not as a Potential."
            )
        values = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        self.own: Data = {
            rv.name: np.array(value.eval(mode="FAST_COMPILE")) for rv, value in values.items()
        }
        _refuse_data_used_twice(model, self.own)
        vector, self._current = live(flattened(self.own))
        first = 0
        for rv, value in values.items():
            own = self.own[rv.name]
            piece = vector[first : first + own.size].reshape(own.shape).astype(value.dtype)
            values[rv] = piece.copy(name=rv.name)
            first += own.size
        self.model = _observing(model, values)

    def load(self, data: Data) -> None:
        """From now on, all that was compiled from `model` is about these data."""
        self._current[:] = flattened({name: data[name] for name in self.own})


def flattened(data: Data) -> np.ndarray:
    return np.concatenate([np.ravel(values) for values in data.values()], dtype=float)


def _observing(model: pm.Model, values: dict[Any, Any]) -> pm.Model:
    """A shallow copy. PyMC's own copy would drop or refuse the initial values."""
    twin = object.__new__(type(model))
    vars(twin).update(vars(model))
    twin.rvs_to_values = {**model.rvs_to_values, **values}
    twin.values_to_rvs = {value: rv for rv, value in twin.rvs_to_values.items()}
    return twin


def _refuse_data_used_twice(model: pm.Model, own: Data) -> None:
    """A second copy would stay as it is while the first changed, and convict a right sampler."""
    users = [*model.basic_RVs, *model.potentials, *model.deterministics]
    for rv in model.observed_RVs:
        sources = [
            leaf for leaf in _leaves(model.rvs_to_values[rv]) if _is_like(leaf, own[rv.name])
        ]
        for user in users:
            for leaf in _leaves(user):
                if leaf in sources or _repeats(leaf_value(leaf), own[rv.name]):
                    raise InputError(
                        f"The data of {rv.name} also enter {user.name} as constants, which would "
                        "not follow simulated data. Use the observed variable itself there, or "
                        "pm.AR for an autoregression."
                    )


def _is_like(leaf: Any, data: np.ndarray) -> bool:
    array = leaf_value(leaf)
    return array is not None and array.size >= data.size


def _leaves(variable: Any) -> Iterator[Any]:
    """The arrays whose values reach it. A shape or a multinomial's total never changes."""

    def inputs(each: Any) -> list[Any]:
        node = each.owner
        if node is None or isinstance(node.op, Shape | Shape_i):
            return []
        if isinstance(node.op, (pm.Multinomial, pm.DirichletMultinomial)):
            return list(node.op.dist_params(node)[1:])
        return list(node.inputs)

    return (each for each in walk([variable], inputs) if leaf_value(each) is not None)


def _repeats(array: Any, data: np.ndarray) -> bool:
    """Whether `array`, or a column of it, is the series `data` as it is or a few steps earlier."""
    if data.ndim != 1 or array.ndim not in (1, 2) or len(array) != len(data):
        return False
    if len(data) < SHORTEST_SERIES or np.unique(np.diff(data)).size < FEWEST_STEPS:
        return False
    columns = array.reshape(len(data), -1).T
    # Counts may equal their numbers of trials by chance, so only measurements are held unshifted.
    lags = [*LAGS] if data.dtype.kind in "iub" else [0, *LAGS]
    return any(
        (columns[:, lag:] == data[: len(data) - lag]).all(axis=1).any()
        for lag in lags
        if len(data) - lag >= SHORTEST_SERIES - 1 and np.ptp(data[: len(data) - lag]) > 0
    )
