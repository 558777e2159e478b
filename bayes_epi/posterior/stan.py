"""What a Stan program declares, read from the text that Stan's own formatter prints."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_epi.draws import split_name

# Rounded draws break these, and Stan then gives no density at all.
EXACT_CONSTRAINT = re.compile(
    r"\b(unit_vector|cholesky_factor_corr|corr_matrix|sum_to_zero_\w+|\w+_stochastic_matrix"
    r"|complex\w*|tuple)\b"
)
IMPLIED_BOUNDS = {"simplex": (0.0, 1.0), "positive_ordered": (0.0, np.inf)}


@dataclass(frozen=True)
class Parameter:
    bounds: tuple[float, float]  # open where a bound is an expression
    is_simplex: bool


def parameters_block(formatted: str) -> str:
    found = re.search(r"(?ms)^parameters \{\n(.*?)^\}", formatted)
    return found[1] if found else ""


def without_generated_quantities(formatted: str) -> str:
    return re.split(r"(?m)^generated quantities \{", formatted)[0]


def declared(formatted: str, data: Mapping[str, Any]) -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    for line in parameters_block(formatted).split(";"):
        if not (names := re.search(r"(\w+(?:, \w+)*)$", line.strip())):
            continue
        bounds = _bound(line, "lower", data, -np.inf), _bound(line, "upper", data, np.inf)
        kinds = [kind for kind in IMPLIED_BOUNDS if re.search(rf"\b{kind}\[", line)]
        parameter = Parameter(IMPLIED_BOUNDS[kinds[0]] if kinds else bounds, kinds == ["simplex"])
        found |= dict.fromkeys(names[1].split(", "), parameter)
    return found


def _bound(line: str, side: str, data: Mapping[str, Any], open_end: float) -> float:
    if not (found := re.search(rf"\b{side}=([\w.+-]+)[,>]", line)):
        return open_end
    try:
        return float(data.get(found[1], found[1]))
    except (TypeError, ValueError):  # another parameter, or a vector
        return open_end


def our_name(column: str) -> str:
    """M.2.1 is M[1, 0]."""
    variable, *index = column.split(".")
    if not index or not all(map(str.isdecimal, index)):
        return column
    return f"{variable}[{', '.join(str(int(i) - 1) for i in index)}]"


def in_our_order(names: list[str]) -> tuple[str, ...]:
    """Stan runs through a matrix column by column, and ArviZ row by row."""
    order = {v: i for i, v in enumerate(dict.fromkeys(split_name(name)[0] for name in names))}
    return tuple(sorted(names, key=lambda name: (order[split_name(name)[0]], split_name(name)[1])))
