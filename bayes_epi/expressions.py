"""Arithmetic that a user types, such as "1 / tau". It is parsed and walked, never executed."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from bayes_epi.errors import InputError
from bayes_epi.wording import listed

LONGEST = 1_000
FUNCTIONS: dict[str, Callable] = {
    "abs": np.abs,
    "exp": np.exp,
    "expit": special.expit,
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "logit": special.logit,
    "sqrt": np.sqrt,
}
_OPERATORS: dict[type, Callable] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def evaluate(text: str, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """The expression at each draw. A comparison gives booleans.

    Any key of `values` can be written as it stands, even "theta[2]" or "sigma.sq", or in backticks.
    """
    tree, names = _parse(text, values)
    with np.errstate(all="ignore"):
        return np.asarray(
            _walk(tree, {alias: values[n] for alias, n in names.items()}, text, values)
        )


def names_in(text: str, values: Mapping[str, Any]) -> list[str]:
    """The keys of `values` that the expression uses."""
    return list(_parse(text, values)[1].values())


def _parse(text: str, values: Mapping[str, Any]) -> tuple[ast.expr, dict[str, str]]:
    """Swap each name for a plain alias, longest first, so that Python's parser accepts it."""
    if len(text) > LONGEST:
        raise InputError(f"An expression may have at most {LONGEST:,} characters.")
    aliases: dict[str, str] = {}

    def alias(match: re.Match) -> str:
        return aliases.setdefault(match[1] or match[2], f"_{len(aliases)}_")

    present = sorted((name for name in values if name and name in text), key=len, reverse=True)
    options = "|".join(map(re.escape, present)) or "(?!)"
    plain = re.sub(rf"`({options})`|(?<![\w.])(?!\d)({options})(?![\w.\[]|\s*\()", alias, text)
    try:
        tree = ast.parse(plain.replace("^", "**").strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise _unreadable(text, values) from None
    return tree, {stand_in: name for name, stand_in in aliases.items()}


def _walk(node: ast.expr, known: Mapping[str, np.ndarray], text: str, values: Mapping) -> Any:
    def number(child: ast.expr) -> np.ndarray:
        return np.asarray(_walk(child, known, text, values), dtype=float)

    match node:
        case ast.Constant(value=int() | float() as value) if abs(value) < 1e308:
            return float(value)
        case ast.Name(id=name) if name in known:
            return known[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](number(operand))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](number(left), number(right))
        case ast.BoolOp(op=op, values=parts):
            return reduce(_OPERATORS[type(op)], map(number, parts))
        case ast.Compare(left=left, ops=ops, comparators=rest) if {*map(type, ops)} <= {
            *_OPERATORS
        }:
            sides = [number(side) for side in (left, *rest)]
            links = (_OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops))
            return reduce(np.logical_and, links)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in FUNCTIONS:
            return FUNCTIONS[name](number(argument))
    raise _unreadable(text, values)


def _unreadable(text: str, values: Mapping[str, Any]) -> InputError:
    return InputError(
        f"Cannot read the expression {text!r}. It may use numbers, + - * / ^, comparisons, "
        f"and/or, the functions {', '.join(FUNCTIONS)}, and the names {listed(list(values), 20)}."
    )
