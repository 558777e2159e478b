"""PyTensor graphs as Numba functions that other Numba code can call.

This file alone uses `vm.jit_fn`, which PyTensor keeps private. The public route costs 14
microseconds a call, fifty times a small density. pyproject.toml pins the version.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numba import njit

from bayes_epi.posterior.target import MATRIX


@contextmanager
def quietly() -> Iterator[None]:
    """Without a C compiler, which would take minutes over graphs that run only once.

    Without fast-math too: under it, fresh and cached code round differently, and draws then part.
    """
    with pytensor.config.change_flags(cxx="", numba__fastmath=False), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@quietly()
def jitted(vector: Any, outputs: list[Any]) -> tuple[Callable, tuple]:
    """f(vector, *data), and that data."""
    function = pm.compile([vector], outputs, mode="NUMBA", on_unused_input="ignore")
    return function.vm.jit_fn, tuple(shared.get_value() for shared in function.get_shared())


def over_columns(vector: Any, graphs: Sequence[Any], rows: int) -> Callable:
    """A function that gives the graphs' elements at each column of a matrix."""
    joined = pt.concatenate([pt.as_tensor(g).astype("float64").ravel() for g in graphs])
    function, data = jitted(vector, [joined])

    @njit((MATRIX, MATRIX))
    def fill(columns: np.ndarray, out: np.ndarray) -> None:
        for i in range(columns.shape[1]):
            row = function(columns[:, i].copy(), *data)[0]
            for j in range(rows):
                out[j, i] = row[j]

    def apply(columns: np.ndarray) -> np.ndarray:
        out = np.empty((rows, columns.shape[1]))
        fill(columns, out)
        return out

    return apply
