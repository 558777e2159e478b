"""How large a formula is, found without expanding it or building its matrix."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any, NamedTuple

from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode

MOST_PRODUCTS = 5_000


class Width(NamedTuple):
    columns: int  # of a factor on its own: for a category, its levels
    categorical: bool


def expands_too_far(text: str) -> bool:
    return _products(DefaultFormulaParser().get_ast(text)) > MOST_PRODUCTS


def _products(node: Any) -> int:
    """How many terms the parser would write out, repeats included."""
    if not isinstance(node, ASTNode):
        return 1
    sizes = [_products(argument) for argument in node.args]
    match node.operator.symbol:
        case "*":
            size = math.prod(sizes) + sum(sizes)
        case ":":
            size = math.prod(sizes)
        case "**" | "^":
            power = str(node.args[1])
            size = max(sizes[0], 2) ** min(int(power), 20) if power.isdigit() else MOST_PRODUCTS + 1
        case _:
            size = sum(sizes)
    return min(size, MOST_PRODUCTS + 1)


def count_columns(terms: Any, widths: Mapping[str, Width], most: int) -> int:
    """The columns of the model matrix. Counting stops at some number above `most`."""
    blocks: dict[frozenset[str], int] = {}
    for term in terms:
        factors = [factor.expr for factor in term.factors if factor.expr in widths]
        categories = [name for name in factors if widths[name].categorical]
        numeric = [name for name in factors if not widths[name].categorical]
        slopes = math.prod(widths[name].columns for name in numeric)
        cells = slopes * math.prod(max(widths[name].columns, 2) for name in categories)
        if cells > most:
            return cells
        # A term spans the contrasts of every subset of its categories, shared with other terms.
        for size in range(len(categories) + 1):
            for subset in combinations(categories, size):
                contrasts = math.prod(widths[name].columns - 1 for name in subset)
                blocks[frozenset([*numeric, *subset])] = slopes * contrasts
    return sum(blocks.values())
