"""A digest of a PyTensor graph and its data, by which a stored reference is found again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import Constant
from pytensor.graph.traversal import ancestors, graph_inputs


def leaf_value(leaf: Any) -> np.ndarray | None:
    if isinstance(leaf, SharedVariable | Constant) and isinstance(leaf.type, pt.TensorType):
        return np.asarray(leaf.get_value() if isinstance(leaf, SharedVariable) else leaf.data)
    return None


def arrays_in(outputs: Sequence[Any]) -> list[np.ndarray]:
    return [array for leaf in graph_inputs(outputs) if (array := leaf_value(leaf)) is not None]


def digest_graph(outputs: Sequence[Any], digest: Any) -> bool:
    """Adds to `digest`. False if the graph calls code that we cannot see into."""
    variables = list(ancestors(outputs))
    order = {variable: i for i, variable in enumerate(variables)}
    digest.update(repr([order[output] for output in outputs]).encode())
    for variable in variables:
        digest.update(repr(variable.type).encode())
        if (node := variable.owner) is None:
            if (array := leaf_value(variable)) is not None:
                digest.update(repr(array.shape).encode() + array.tobytes())
            elif isinstance(variable, Constant):
                digest.update(repr(variable.data).encode())
            elif isinstance(variable, SharedVariable):
                return False
            continue
        op = getattr(node.op, "core_op", None) or getattr(node.op, "scalar_op", node.op)
        ours = type(op).__module__.split(".")[0] in ("pytensor", "pymc")
        if not ours or type(op).__name__ == "FromFunctionOp":
            return False
        settings = [getattr(op, name) for name in getattr(op, "__props__", ())]
        wiring = [order[source] for source in node.inputs], variable.index
        digest.update(repr((type(op), str(node.op), settings, wiring)).encode())
        inner = getattr(op, "fgraph", None)
        if inner is not None and not digest_graph([*inner.outputs, *inner.inputs], digest):
            return False
    return True
