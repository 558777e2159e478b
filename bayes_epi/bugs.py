"""A BUGS program: the model's text, its data, and the nodes to record."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

NAME = r"[A-Za-z][\w.]*"
NODE_COST = 100.0  # roughly the nanoseconds that JAGS spends on a node in one sweep


@dataclass(frozen=True, eq=False)
class Program:
    text: str
    data: Mapping[str, ArrayLike]
    monitor: tuple[str, ...]
    starts: Mapping[str, ArrayLike] = field(default_factory=dict)
    source: str = "the BUGS model"
    cost: float = 0.0  # roughly the nanoseconds of one sweep


def mentioned(text: str) -> set[str]:
    """Every name in the text that is not a function's."""
    return set(re.findall(rf"(?<![\w.])({NAME})(?![\w.]|\s*\()", _code(text)))


def defined(text: str) -> dict[str, bool]:
    """Each node on the left of a relation, and whether it is stochastic.

    This only chooses what to monitor and which data to pass. JAGS alone reads the model.
    """
    code = _code(text)
    while (bare := re.sub(r"\[[^\[\]]*\]", "", code)) != code:
        code = bare
    nodes: dict[str, bool] = {}
    for name, relation in re.findall(rf"({NAME})\s*\)?\s*(~|<-|=(?!=))", code):
        nodes[name] = nodes.get(name, False) or relation == "~"
    return nodes


def r_dump(values: Mapping[str, ArrayLike]) -> str:
    """The format in which JAGS takes data and starts."""
    lines = []
    for name, value in values.items():
        array = np.asarray(value, dtype=float)
        cells = ("NA" if cell != cell else repr(cell) for cell in array.ravel("F").tolist())
        vector = f"c({', '.join(cells)})"
        if array.ndim > 1:
            vector = f"structure({vector}, .Dim = c({', '.join(map(str, array.shape))}))"
        lines.append(f'"{name}" <- {vector}\n')
    return "".join(lines)


def _code(text: str) -> str:
    return re.sub(r"(?s)#[^\n]*|/\*.*?\*/", "", text)
