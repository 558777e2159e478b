"""Delimited text as a matrix of numbers, read a block at a time."""

import gzip
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bayes_epi.errors import InputError
from bayes_epi.io.draws.supplied import check_size

BLOCK = 2_000_000  # characters
DIGITS = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"
NUMBER = rf"{DIGITS}|[-+]?(?:inf|infinity|nan)"
MISSING = ("", "na", "<na>", "#n/a", "-nan(ind)")
PADDING = ' \t\n"\u00a0'
SHIELD = "\x1f"  # stands in for a separator inside a cell
RERUN = "The file may be cut short or damaged: save it again, or correct that line."


@dataclass(frozen=True)
class Layout:
    names: Sequence[str]
    separator: str  # a space stands for any run of white space
    start: int = 0  # lines to skip
    decimal_comma: bool = False
    labels: Sequence[int] = ()  # columns of words, which are read as codes


@dataclass
class Body:
    values: np.ndarray  # (column, row)
    unreadable: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    last_line: int = 0


def open_text(path: Path) -> TextIO:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", errors="replace")


def is_comment(line: str) -> bool:
    """A row that starts with a spreadsheet's #N/A or #DIV/0! is not one."""
    return line[0] == "#" and not re.match(r"#N/A|#[A-Z/0]+[!?]", line)


def split(line: str, separator: str) -> list[str]:
    """One line's cells. A separator inside quotes or brackets is part of the cell."""
    line = _shielded(line, separator, r'"[^"]*"|\[[^\[\]]*\]')
    cells = re.split(r"[ \t]+", line.strip()) if separator == " " else line.split(separator)
    return [cell.strip(PADDING).replace(SHIELD, separator) for cell in cells]


def _shielded(line: str, separator: str, pattern: str = r'"[^"]*"') -> str:
    return re.sub(pattern, lambda found: found[0].replace(separator, SHIELD), line)


def read_body(path: Path, layout: Layout) -> Body:
    body, blocks = Body(np.empty((len(layout.names), 0))), []
    codes: dict[str, int] = {}
    tail: list[str] = []
    done, size = layout.start, 0
    with open_text(path) as file:
        for _ in range(layout.start):
            file.readline()
        while lines := file.readlines(BLOCK):
            if (block := _clean(lines, layout)) is None:
                cells, numbers = _cells(lines, done, path, layout)
                block = _numbers(cells, numbers, path, layout, body, codes)
            blocks.append(block)
            done, size, tail = done + len(lines), size + block.size, [*tail, *lines[-100:]][-100:]
            check_size(size, str(path))
    _check_ending(dict(enumerate(tail, done - len(tail) + 1)), path, layout, body)
    if blocks:
        whole = np.empty((len(layout.names), size // len(layout.names)))
        body.values = np.concatenate(blocks, axis=1, out=whole)
    return body


def _clean(lines: list[str], layout: Layout) -> np.ndarray | None:
    """The quick way, for a block of nothing but whole rows of numbers."""
    if layout.labels or layout.decimal_comma or len(layout.names) > len(lines):
        return None
    names = [str(at) for at in range(len(layout.names))]
    try:
        table = csv.read_csv(
            pa.BufferReader("".join(lines).encode()),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * BLOCK),
            csv.ParseOptions(delimiter=layout.separator),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64()), null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    return np.stack([column.to_numpy() for column in table.columns])


def _cells(lines: list[str], done: int, path: Path, layout: Layout) -> tuple[pa.Array, np.ndarray]:
    """All the cells, row after row, and each row's line number."""

    def divided(text: pa.Array) -> pa.Array:
        if layout.separator == " ":
            return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
        return pc.split_pattern(text, layout.separator)

    used = [at for at, line in enumerate(lines) if not (line.isspace() or is_comment(line))]
    if len(used) < len(lines):
        lines = [lines[at] for at in used]
    numbers, width = np.array(used, dtype=int) + done + 1, len(layout.names)
    rows = divided(pa.array(lines, pa.string()))
    if (np.diff(rows.offsets) != width).any():
        rows = divided(pa.array([_shielded(line, layout.separator) for line in lines]))
    widths = np.diff(rows.offsets)
    if (wrong := widths != width).any():
        found = widths[wrong.argmax()]
        column = f", so column {layout.names[found]!r} is missing" if found < width else ""
        raise InputError(
            f"{path}, line {numbers[wrong.argmax()]}: {found} fields where {width} are "
            f"expected{column}. {RERUN}"
        )
    return pc.utf8_trim(rows.flatten(), PADDING), numbers


def _numbers(
    cells: pa.Array, lines: np.ndarray, path: Path, layout: Layout, body: Body, codes: dict
) -> np.ndarray:
    """A block shaped (column, row). What is not a number becomes NaN, and `body` says where."""
    width, text = len(layout.names), cells
    if layout.decimal_comma:  # a point is then a thousands separator or a mistake
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
        text = pc.replace_substring(text, SHIELD, ".") if layout.separator == "," else text
    try:
        return pc.cast(text, pa.float64()).to_numpy().reshape(-1, width).T
    except pa.ArrowInvalid:
        text = pc.replace_substring(pc.ascii_lower(text), "−", "-")
    readable = pc.match_substring_regex(text, f"^(?:{NUMBER})$")
    values = np.array(pc.cast(pc.if_else(readable, text, "nan"), pa.float64())).reshape(-1, width)
    bad = ~np.array(pc.or_(readable, pc.is_in(text, pa.array(MISSING)))).reshape(-1, width)
    empty = np.array(pc.equal(text, "")).reshape(-1, width)
    for at in layout.labels:
        words = cells[at::width].to_pylist()
        values[:, at] = [codes.setdefault(word, len(codes)) if word else np.nan for word in words]
        bad[:, at] = False
    for at in np.flatnonzero(bad.any(axis=0)).tolist():
        row = int(bad[:, at].argmax())
        cell = cells[row * width + at].as_py().replace(SHIELD, layout.separator)
        again = cell == layout.names[at]
        body.unreadable.setdefault(
            at,
            f"{path}, line {lines[row]}, column {layout.names[at] or at + 1!r}: {cell[:40]!r} is "
            f"not a number. {'Give each chain its own file.' if again else 'Correct that line.'}",
        )
    if not body.notes and (gaps := empty[:, ~empty.all(axis=0)].any(axis=1)).any():
        body.notes.append(f"{path}: empty cells, from line {lines[gaps.argmax()]}, count as NaN.")
    return values.T


def _check_ending(tail: dict[int, str], path: Path, layout: Layout, body: Body) -> None:
    rows = {n: line for n, line in tail.items() if not (line.isspace() or is_comment(line))}
    if not rows:
        return
    body.last_line = max(rows)
    place, line = f"{path}, line {body.last_line}", rows[body.last_line]
    if not line.strip(PADDING + layout.separator):  # a spreadsheet's leftovers, or NaN from pandas
        raise InputError(
            f"{place}: the last row has only empty cells. Delete the empty rows, or write NaN in "
            "them if the sampler gave that."
        )
    # A last line with no line break may be whole. Its last value's length gives a cut away.
    cells = (row.strip(" \n").rpartition(layout.separator)[2] for row in rows.values())
    *others, last = (len(cell.lstrip("-")) for cell in cells)
    shortest = min(others, default=0)
    cut = (shortest and not last) or (len(others) > 10 and last < 2 * shortest - max(others))
    if cut and not line.endswith("\n"):
        raise InputError(
            f"{place}, column {layout.names[-1]!r}: the file ends in the middle of a value. "
            "Delete that line or, if it is whole, end it with a line break."
        )
