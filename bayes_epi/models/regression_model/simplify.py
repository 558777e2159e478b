"""Trim PyMC's log likelihood for many rows. Untrimmed, a gradient costs up to twice as much."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_remove_check_parameter
from pytensor.graph import FunctionGraph, graph_replace, rewrite_graph
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.traversal import toposort


def simplified(log_likelihoods: Any, at_the_mode: Mapping[Any, Any]) -> Any:
    """`at_the_mode` has a value for each unknown of the graph."""
    graph = FunctionGraph(outputs=[log_likelihoods], clone=False)
    in2out(local_remove_check_parameter).rewrite(graph)  # a link gives only valid parameters
    _drop_guards(graph, at_the_mode)
    rewrite_graph(graph, include=("canonicalize", "stabilize"))
    _share_softplus(graph)
    return _with_data_worked_out(graph.outputs[0], list(at_the_mode))


def _drop_guards(graph: FunctionGraph, at_the_mode: Mapping[Any, Any]) -> None:
    """A special case that no row meets at the mode, such as a negative count or a mean of 0."""
    switches = [node for node in graph.toposort() if node.op == pt.switch]
    conditions = [node.inputs[0] for node in switches]
    evaluate = pytensor.function(
        list(at_the_mode), conditions, mode="FAST_COMPILE", on_unused_input="ignore"
    )
    for node, met in zip(switches, evaluate(*at_the_mode.values()), strict=True):
        result, usual = node.outputs[0], node.inputs[2]
        if not met.any() and usual.type == result.type:
            graph.replace(result, usual)


def _share_softplus(graph: FunctionGraph) -> None:
    """softplus(x) and softplus(-x) are both a straight part plus softplus(-|x|)."""
    for node in graph.toposort():
        if node.op == pt.softplus:
            x = node.inputs[0]
            size = pt.abs(_without_sign(x))
            graph.replace(node.outputs[0], (x + size) / 2 + pt.softplus(-size))


def _without_sign(x: Any) -> Any:
    if x.owner is not None and x.owner.op == pt.mul and len(x.owner.inputs) == 2:
        factor, rest = x.owner.inputs
        if isinstance(factor, pt.TensorConstant) and np.all(factor.data == -1):
            return rest
    if x.owner is not None and x.owner.op == pt.neg:
        return x.owner.inputs[0]
    return x


def _with_data_worked_out(graph: Any, unknowns: Sequence[Any]) -> Any:
    """Factorials of the counts would otherwise cost more than all the rest of a gradient."""
    varying, used = set(unknowns), []
    for node in toposort([graph]):
        if varying.intersection(node.inputs):
            varying.update(node.outputs)
            used += [part for part in node.inputs if part not in varying]
    parts = [p for p in dict.fromkeys(used) if p.owner and not all(p.type.broadcastable)]
    values = pytensor.function([], parts, mode="FAST_COMPILE")()
    stored = {
        part: pytensor.shared(np.array(value), shape=part.type.shape)
        for part, value in zip(parts, values, strict=True)
    }
    return graph_replace(graph, stored)
