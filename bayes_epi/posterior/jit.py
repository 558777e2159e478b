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
from numba import carray, njit, types
from numba.extending import intrinsic
from pytensor.graph import graph_replace
from pytensor.graph.traversal import graph_inputs

WORTH_COMPILING = 150_000  # calls; from Python each takes 3 microseconds, and compiling 0.5 s


@contextmanager
def quietly() -> Iterator[None]:
    """Without a C compiler, which would take minutes over graphs that run only once.

    Without fast-math too: under it, fresh and cached code round differently, and draws then part.
    """
    with pytensor.config.change_flags(cxx="", numba__fastmath=False), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def live(values: np.ndarray) -> tuple[Any, np.ndarray]:
    """A vector for a graph, and an array to write in. Compiled code sees what was last written.

    Numba freezes any other array at the values that it had when the code was compiled.
    """
    vector = pytensor.shared(np.array(values, dtype=float), "live", shape=values.shape)
    vector.tag.live = True
    return vector, vector.get_value(borrow=True)


@quietly()
def jitted(vector: Any, outputs: list[Any]) -> tuple[Callable, tuple]:
    """f(vector, *data), and that data. The graphs may hold one `live` vector."""
    changing: list[Any] = [leaf for leaf in graph_inputs(outputs) if hasattr(leaf.tag, "live")]
    inputs = [vector]
    if changing:
        inputs.append(changing[0].type())
        outputs = graph_replace(outputs, dict.fromkeys(changing, inputs[1]))
    function = pm.compile(inputs, outputs, mode="NUMBA", on_unused_input="ignore")
    compiled = function.vm.jit_fn
    if changing:
        compiled = _reading(compiled, changing[0].get_value(borrow=True))
    return compiled, tuple(shared.get_value() for shared in function.get_shared())


def _reading(function: Callable, array: np.ndarray) -> Callable:
    """Hand `function` the array by its address, which is all that Numba then freezes."""
    address, size = array.ctypes.data, array.size

    @njit
    def with_array(vector: np.ndarray, *data: Any) -> Any:
        return function(vector, carray(_pointer(address), size), *data)  # type: ignore[call-arg]

    with_array.array = array  # type: ignore[attr-defined]  # the memory must outlast the code
    return with_array


@intrinsic
def _pointer(_: Any, address: Any) -> tuple[Any, Callable]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.float64)(address), generate


def over_columns(vector: Any, graphs: Sequence[Any], rows: int) -> Callable:
    """A function that gives the graphs' elements at each column of a matrix."""
    joined = pt.concatenate([pt.as_tensor(g).astype("float64").ravel() for g in graphs])
    function, data = jitted(vector, [joined])

    def fill(points: np.ndarray, out: np.ndarray) -> None:
        for i in range(len(points)):
            out[i] = function(points[i], *data)[0]

    compiled_fill = njit(fill)  # compiles when it is first called

    def apply(columns: np.ndarray) -> np.ndarray:
        points, out = columns.T.copy(), np.empty((columns.shape[1], rows))
        (compiled_fill if len(points) > WORTH_COMPILING else fill)(points, out)
        return np.ascontiguousarray(out.T)

    return apply
