"""Data and starting values for a BUGS model, from a table, JSON, or WinBUGS's and R's forms."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.bugs.r_data import Data, is_r, parse_r
from bayes_epi.io.bugs.rectangles import take_rectangles
from bayes_epi.io.delimited import decode
from bayes_epi.io.tables import datasets
from bayes_epi.io.tables.reader import read_headers, read_table
from bayes_epi.io.tables.table import Reading, Role
from bayes_epi.posterior import bugs
from bayes_epi.wording import listed

MOST_BYTES = 100_000_000
TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", *datasets.SUFFIXES)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_BYTES // 10**6} MB.")
        return decode(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_data(
    source: Any,
    model_text: str,
    columns: Mapping[str, str] | None = None,
    reading: Reading | None = None,
) -> tuple[Data, list[str]]:
    """The values that the model mentions, and notes on how they were read."""
    if source is None:
        return {}, []
    place, used = _place(source, "the data"), _variables(model_text)
    values, columnar, notes = _named_values(source, place)
    if values is None:
        return _from_table(source, place, model_text, columns or {}, reading)
    if columns and not columnar:
        raise InputError(f"{place} is not a table, so it has no columns to name.")
    others = [name for name in values if name not in columnar]
    data = {name: _array(values[name], name, place) for name in others if name in used}
    if unused := [str(name) for name in others if name not in used]:
        notes.append(f"The model does not use {', '.join(unused)}.")
    if columnar:
        chosen = _choose(columnar, place, model_text, columns or {}, supplied=set(data))
        data |= {name: _array(values[header], name, place) for name, header in chosen.items()}
        notes += _finish(data, chosen, columnar, model_text)
    return data, notes


def read_inits(source: Any, model_text: str) -> Data:
    """Starting values. One that JAGS could not use is an error, as it is likely to be a slip."""
    if source is None:
        return {}
    place = _place(source, "the starting values")
    values = _named_values(source, place)[0]
    given = read_headers(source) if values is None else values
    names = [name for name in given if not str(name).startswith(".RNG.")]
    stochastic = [name for name, random in bugs.defined(model_text).items() if random]
    if unknown := [name for name in names if name not in stochastic]:
        raise InputError(
            f"{place}: {unknown[0]} is not a stochastic node of the model, so it takes no "
            f"starting value. Remove it, or rename it to one of {listed(stochastic, 20)}."
        )
    if values is None:
        roles = [Role(name, may_be_missing=True) for name in names]
        values = read_table(source, roles, {name: name for name in names}).columns
    return {name: _array(values[name], name, place) for name in names}


def _place(source: Any, otherwise: str) -> str:
    return str(source) if isinstance(source, str | Path) else otherwise


def _named_values(source: Any, place: str) -> tuple[Mapping | None, list[str], list[str]]:
    """The values (None for an ordinary table), the names that head columns, and notes."""
    if isinstance(source, Mapping) and not isinstance(source, pd.DataFrame):
        return source, [], []
    if not isinstance(source, str | Path) or Path(source).suffix.lower() in TABLES:
        return None, [], []
    text = read_text(Path(source))
    if text.lstrip().startswith("{") or place.lower().endswith(".json"):
        return _from_json(text, place), [], []
    rectangles, rest = take_rectangles(text, place)
    if not rectangles and not is_r(text):
        return None, [], []
    values, notes = parse_r(rest, place)
    if twice := values.keys() & rectangles.keys():
        raise InputError(f"{place}: {min(twice)} is given twice. Remove one.")
    return values | rectangles, list(rectangles), notes


def _variables(model_text: str) -> set[str]:
    """The names that could be data: not the language's own words, nor the loops' counters."""
    counters = set(re.findall(rf"\bfor\s*\(\s*({bugs.NAME})\s+in\b", _code(model_text)))
    return bugs.mentioned(model_text) - counters - {"model", "data", "var", "in"}


def _code(model_text: str) -> str:
    return re.sub(r"#.*", "", model_text)


def _sizes(model_text: str) -> set[str]:
    """The names that stand for the number of rows, unless the data say otherwise."""
    open_names = {"N", "n"} & _variables(model_text) - bugs.defined(model_text).keys()
    code = _code(model_text)
    return {name for name in open_names if not re.search(rf"(?<![\w.]){name}\s*\[", code)}


def _from_table(
    source: Any, place: str, model_text: str, columns: Mapping[str, str], reading: Reading | None
) -> tuple[Data, list[str]]:
    headers = read_headers(source)
    chosen = _choose(headers, place, model_text, columns, supplied=set())
    table = read_table(
        source, [Role(name, may_be_missing=True) for name in chosen], chosen, reading
    )
    data = dict(table.columns)
    return data, [*table.notes, *_finish(data, table.headers, headers, model_text)]


def _choose(
    headers: Sequence[str],
    place: str,
    model_text: str,
    columns: Mapping[str, str],
    supplied: set[str],
) -> dict[str, str]:
    """The header for each name that gets a column. BUGS tells or from OR, and so does this."""
    used, nodes = _variables(model_text), bugs.defined(model_text)
    if unknown := set(columns) - used:
        raise InputError(f"The model does not mention {min(unknown)}.")
    if absent := [header for header in columns.values() if header not in headers]:
        raise InputError(f"{place} has no column {absent[0]!r}. It has {listed(headers, 40)}.")
    chosen = {name: name for name in headers if name in used} | dict(columns)
    alike = _alike(used - supplied - _sizes(model_text), chosen, headers)
    if needed := {name: header for name, header in alike.items() if name not in nodes}:
        raise InputError(
            f"{place} has {listed(list(needed.values()))}, but the model needs "
            f"{listed(list(needed))}, and BUGS tells capitals from small letters. If they are "
            f"the same, add {_column_options(needed)}."
        )
    if not chosen and not supplied:
        random = {name: header for name, header in alike.items() if nodes[name]}
        raise InputError(
            f"The model mentions none of the columns {', '.join(headers)}. Head each column with "
            f"its name in the model, or add {_column_options(random) or '--column NAME=HEADER'}."
        )
    return chosen


def _alike(names: set[str], chosen: Mapping[str, str], headers: Sequence[str]) -> dict[str, str]:
    """The names with no column, each with a spare header that differs only in letter case."""
    spare = {header.lower(): header for header in headers if header not in chosen.values()}
    return {n: spare[n.lower()] for n in sorted(names - chosen.keys()) if n.lower() in spare}


def _column_options(columns: Mapping[str, str]) -> str:
    return " ".join(f"--column {shlex.quote(f'{n}={header}')}" for n, header in columns.items())


def _finish(
    data: Data, chosen: Mapping[str, str], headers: Sequence[str], model_text: str
) -> list[str]:
    """Add the number of rows to `data`, and say what became of each column."""
    notes = []
    if chosen:
        shown = [name if name == h else f"{h} (as {name})" for name, h in chosen.items()]
        notes.append(f"These columns became data: {', '.join(shown)}.")
    for name in chosen:
        if missing := int(np.isnan(data[name]).sum()):
            notes.append(f"{name} has {missing:,} missing value(s), which are left unobserved.")
    lengths = {len(data[name]) for name in chosen}
    if len(lengths) == 1:
        for name in sorted(_sizes(model_text) - data.keys()):
            data[name] = np.array(float(min(lengths)))
            notes.append(f"{name} was set to the number of rows, {min(lengths):,}.")
    unobserved = {name for name, random in bugs.defined(model_text).items() if random} - data.keys()
    for name, header in _alike(unobserved, chosen, headers).items():
        notes.append(
            f"The node {name} stays unobserved: BUGS tells it from the column {header}. "
            f"To observe it, add {_column_options({name: header})}."
        )
    if unused := [header for header in headers if header not in chosen.values()]:
        notes.append(f"The model does not use the columns {', '.join(unused)}.")
    return notes


def _from_json(text: str, place: str) -> dict[str, Any]:
    try:
        values = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{place}, line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    if not isinstance(values, dict):
        raise InputError(f'{place} must hold one object of named values, such as {{"N": 3}}.')
    return values


def _array(value: Any, name: str, place: str) -> np.ndarray:
    try:
        array = np.array(value, dtype=float)  # null becomes NaN, which JAGS takes as missing
    except (TypeError, ValueError):
        raise InputError(
            f"{place}: {name} must be a number or a rectangular array of them."
        ) from None
    if np.isinf(array).any() or not array.size:
        raise InputError(f"{place}: {name} is empty or holds an infinite value.")
    return array
