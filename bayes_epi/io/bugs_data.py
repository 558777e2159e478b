"""Data for a BUGS model: a table, JSON, or R's dump or list form. Parsed, never evaluated."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi import bugs
from bayes_epi.errors import InputError
from bayes_epi.io.tables import read_headers, read_table
from bayes_epi.table import Role

MOST_BYTES = 100_000_000
MOST_VALUES = 10_000_000
TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
TOKEN = re.compile(
    r"""\s+|\#.*|(?P<word>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?"""
    r"""|[A-Za-z.][\w.]*|"[^"]*"|'[^']*'|`[^`]*`|<-|\S)"""
)
CONSTANTS = {"NA": np.nan, "NA_real_": np.nan, "NA_integer_": np.nan, "TRUE": 1.0, "FALSE": 0.0}

type Data = dict[str, np.ndarray]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_BYTES // 10**6} MB.")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_data(
    source: Any, model_text: str, columns: Mapping[str, str] | None = None
) -> tuple[Data, list[str]]:
    """The values that the model mentions, and notes on how they were read."""
    used, notes = bugs.mentioned(model_text), list[str]()
    place = str(source) if isinstance(source, str | Path) else "the data"
    if source is None:
        return {}, notes
    if isinstance(source, str | Path) and Path(source).suffix.lower() not in TABLES:
        text = read_text(Path(source))
        opening = re.sub(r"#.*", "", text[:20_000]).lstrip()
        if opening.startswith("{") or place.lower().endswith(".json"):
            source = _from_json(text, place)
        elif re.match(r"""list\s*\(|["'`]?[\w.]+["'`]?\s*(<-|=)""", opening):
            source = _RParser(text, place, notes).everything()
    if not isinstance(source, Mapping) or isinstance(source, pd.DataFrame):
        return _from_table(source, model_text, columns or {})
    if columns:
        raise InputError(f"{place} is not a table, so it has no columns to name.")
    data = {name: _array(value, name, place) for name, value in source.items() if name in used}
    if unused := [str(name) for name in source if name not in used]:
        notes.append(f"The model does not use {', '.join(unused)}.")
    return data, notes


def _from_table(source: Any, model_text: str, chosen: Mapping[str, str]) -> tuple[Data, list[str]]:
    headers = read_headers(source)
    used, nodes = bugs.mentioned(model_text), bugs.defined(model_text)
    if unknown := set(chosen) - used:
        raise InputError(f"The model does not mention {min(unknown)}.")
    # BUGS tells n from N, so another case is accepted only where it cannot be a different name.
    columns = {name: name for name in headers if name in used} | dict(chosen)
    for header in headers:
        alike = [name for name in used - set(columns) if name.lower() == header.strip().lower()]
        if header not in columns.values() and len(alike) == 1:
            columns[alike[0]] = header
    if not columns:
        raise InputError(
            f"The model mentions none of the columns {', '.join(headers)}. "
            "Head each column with its name in the model, or add --column NAME=HEADER."
        )
    table = read_table(source, [Role(name) for name in columns], columns)
    data, notes = dict(table.columns), list(table.notes)
    for name in sorted({"N", "n"} & used - set(data) - set(nodes)):
        data[name] = np.array(float(len(table)))
        notes.append(f"{name} was set to the number of rows, {len(table):,}.")
    if unused := [header for header in headers if header not in columns.values()]:
        notes.append(f"The model does not use the columns {', '.join(unused)}.")
    return data, notes


def _from_json(text: str, place: str) -> dict[str, Any]:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{place}, line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None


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


class _RParser:
    """Assignments, or one list(...), of numbers, c(...), a:b and structure(..., .Dim = ...)."""

    def __init__(self, text: str, place: str, notes: list[str]) -> None:
        self.text, self.place, self.notes = text, place, notes
        self.tokens = (match for match in TOKEN.finditer(text) if match["word"])
        self.ahead = [next(self.tokens, None), next(self.tokens, None)]

    def everything(self) -> Data:
        data: Data = {}
        while self.peek():
            name = ""
            if self.peek() != "list":
                name = self.take().strip("\"'`")
                self.take("<-", "=")
            if self.peek() == "list":
                self.take()
                found = dict(self.arguments())
            else:
                found = {name: self.value()}
            if twice := data.keys() & found.keys():
                raise self.error(
                    f"{min(twice)} is given twice. Keep starting values out of this file"
                )
            data |= found
            if self.peek() == ";":
                self.take()
        return data

    def value(self) -> np.ndarray:
        if self.peek() == "c":
            self.take()
            return np.concatenate([[], *(value.ravel() for _, value in self.arguments())])
        if self.peek() in ("as.integer", "as.numeric"):
            self.take()
            return self.first(self.arguments())
        if self.peek() == "structure":
            self.take()
            return self.shaped(self.arguments())
        first = self.number()
        if self.peek() != ":":
            return np.array(first)
        self.take()
        last = self.number()
        if not abs(last - first) < MOST_VALUES:
            raise self.error(f"a range may hold at most {MOST_VALUES:,} values")
        return np.arange(first, last + 0.5) if last >= first else np.arange(first, last - 0.5, -1)

    def shaped(self, arguments: list[tuple[str, np.ndarray]]) -> np.ndarray:
        named, values = dict(arguments), self.first(arguments)
        shape = named.get(".Dim", named.get("dim", np.array(values.size))).ravel()
        if shape.prod() != values.size or (shape < 1).any() or (shape % 1).any():
            raise self.error(f"{values.size} values do not fill the dimensions {shape.tolist()}")
        # Only WinBUGS writes .Data, and it fills rows first, where R fills columns first.
        if ".Data" in named and shape.size > 1:
            note = "Arrays given with .Data were filled row by row, as WinBUGS does."
            self.notes += [note] * (note not in self.notes)
        return values.reshape(shape.astype(int), order="C" if ".Data" in named else "F")

    def first(self, arguments: list[tuple[str, np.ndarray]]) -> np.ndarray:
        if not arguments:
            raise self.error("the brackets are empty")
        return dict(arguments).get(".Data", arguments[0][1])

    def arguments(self) -> list[tuple[str, np.ndarray]]:
        self.take("(")
        found = []
        while self.peek() != ")":
            name = ""
            if self.peek(1) == "=":
                name = self.take().strip("\"'`")
                self.take()
            if name in (".Dimnames", "dimnames", ".Names", "names"):
                self.skip()
            else:
                found.append((name, self.value()))
            if self.peek() != ")":
                self.take(",")
        self.take()
        return found

    def skip(self) -> None:
        depth = 0
        while depth or self.peek() not in (",", ")"):
            depth += {"(": 1, ")": -1}.get(self.take(), 0)

    def number(self) -> float:
        word = self.peek()
        try:
            value = CONSTANTS[word] if word in CONSTANTS else float(word.removesuffix("L"))
        except ValueError:
            raise self.error(f"expected a number, and found {word or 'the end'!r}") from None
        self.take()
        return value

    def peek(self, distance: int = 0) -> str:
        token = self.ahead[distance]
        return token["word"] if token else ""

    def take(self, *expected: str) -> str:
        word = self.peek()
        if not word or (expected and word not in expected):
            wanted = " or ".join(map(repr, expected)) or "more"
            raise self.error(f"expected {wanted}, and found {word or 'the end'!r}")
        self.ahead = [self.ahead[1], next(self.tokens, None)]
        return word

    def error(self, problem: str) -> InputError:
        before = self.text[: self.ahead[0].start()] if self.ahead[0] else self.text.rstrip()
        line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
        return InputError(f"{self.place}, line {line}, column {column}: {problem}.")
