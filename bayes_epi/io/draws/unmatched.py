"""Draws that no model names: their own columns, spelt as a model's parameters would be."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bayes_epi.draws import Draws, split_name
from bayes_epi.errors import InputError
from bayes_epi.io.draws import options, positions
from bayes_epi.io.draws.bookkeeping import is_bookkeeping
from bayes_epi.io.draws.indices import Model
from bayes_epi.io.draws.log_density import is_log_density
from bayes_epi.io.draws.supplied import Supplied, check_distinct
from bayes_epi.io.draws.weights import is_weight, unasked

DOTTED = re.compile(r"(.*?[^.\d].*?)((?:\.\d+)+)\.?")  # b.1 and M.1.2, as R and Stan write them


def under_own_names(supplied: Supplied, names: Sequence[str] | None) -> Draws:
    """`names` are used only if the columns have none. Elements count from 0."""
    if names and supplied.nameless:
        supplied = positions.with_names(supplied, options.items(names, ()), Model((), {}), {})
    weights = [column for column in supplied.draws.names if is_weight(column)]
    supplied = unasked(supplied, weights, absent=())
    columns = [
        column
        for column in supplied.draws.names
        if not (is_bookkeeping(column) or is_log_density(column) or column in weights)
    ]
    if not columns:
        raise InputError(f"{supplied.source} has no column that could be a parameter.")
    for column in supplied.unreadable.keys() & columns:
        raise InputError(supplied.unreadable[column])

    parts = [_split(column) for column in columns]
    numbers = {number for _, index in parts for number in index}
    base = 0 if 0 in numbers or supplied.base == 0 else 1
    spelt = [
        f"{variable}[{', '.join(str(number - base) for number in index)}]" if index else variable
        for variable, index in parts
    ]
    check_distinct(spelt, supplied.source)
    draws = replace(supplied.draws.select(columns), names=tuple(spelt))
    firsts = list(dict.fromkeys(variable for variable, _ in parts))
    draws = draws.select(sorted(spelt, key=lambda n: _place(n, firsts)))
    if base and numbers:
        return draws.noting("Elements are numbered from 0 here: x[0] is the file's x[1].")
    return draws


def _split(column: str) -> tuple[str, tuple[int, ...]]:
    if found := DOTTED.fullmatch(column):
        return found[1], tuple(map(int, found[2][1:].split(".")))
    return split_name(column)


def _place(name: str, variables: list[str]) -> tuple[int, tuple[int, ...]]:
    variable, index = split_name(name)
    return variables.index(variable), index
