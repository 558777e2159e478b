"""A BUGS program: the model's text, its data, and the nodes to record."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

NAME = r"[A-Za-z][\w.]*"
BOUNDED = re.compile(rf"({NAME})(\[[^~]*\])?\s*~[^;]*?\)\s*([IC])\s*\(([^,;]*),([^;}}]*)\)")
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


def is_gamma(text: str, node: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(node)}\s*~\s*dgamma\b", _code(text)))


def ported(line: str, data: Mapping[str, ArrayLike]) -> str:
    """How to write in JAGS a line that only WinBUGS and OpenBUGS take. Empty for any other."""
    line = _code(line).strip()
    if (vague := re.sub(r"\bdflat\s*\(\s*\)", "dunif(-1.0E6, 1.0E6)", line)) != line:
        return f"JAGS has no improper prior. Write `{vague}`, with limits far beyond the data."
    if not (bounded := BOUNDED.search(line)):
        return ""
    node, index, letter, low, high = (part.strip() for part in bounded.groups(""))
    before, after = line[: bounded.start(3)].rstrip(), line[bounded.end() :]
    if node not in data and letter == "I":
        return (
            f"For a truncated distribution, write `{before} T({low}, {high}){after}`. Unlike I(,), "
            "that renormalises the density."
        )
    limits = f"c({low}, {high})" if low and high else low or high
    return (
        f"For censoring, write `{before}; beyond{index} ~ dinterval({node}{index}, {limits})"
        f"{after}`, and give `beyond` in the data: how many of those limits each value exceeds."
    )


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
