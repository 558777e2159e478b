"""Delimited text as a matrix of numbers, read a block at a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_epi.errors import InputError
from bayes_epi.io.delimited import SPACES, open_text, split_line, split_rows
from bayes_epi.io.draws.supplied import check_size
from bayes_epi.io.numerals import to_floats

BLOCK = 2_000_000  # characters
TAIL_LINES = 100  # kept, to see whether the file was cut short
ENOUGH_TO_COMPARE = 10  # rows, for the usual length of a value to be known
MISSING = ("", "na", "<na>", "#n/a", "nan", "+nan", "-nan", "-nan(ind)")
PADDING = ' \t\n"\u00a0'
RERUN = "The file may be cut short or damaged: save it again, or correct that line."


@dataclass(frozen=True)
class Layout:
    names: Sequence[str]
    separator: str
    start: int = 0  # lines to skip
    decimal_mark: str = "."
    labels: Sequence[int] = ()  # columns of words, which are read as codes


@dataclass
class Body:
    values: np.ndarray  # (column, row)
    unreadable: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    last_line: int = 0


def is_comment(line: str) -> bool:
    """A row that starts with a spreadsheet's #N/A or #DIV/0! is not one."""
    return line[0] == "#" and not re.match(r"#N/A|#[A-Z/0]+[!?]", line)


def read_body(path: Path, layout: Layout) -> Body:
    body, blocks = Body(np.empty((len(layout.names), 0))), []
    codes: dict[str, int] = {}
    tail: list[str] = []
    done, size = layout.start, 0
    with open_text(path) as file:
        for _ in range(layout.start):
            file.readline()
        while lines := file.readlines(BLOCK):
            if (block := _plain_block(lines, layout)) is None:
                cells, numbers = _cells(lines, done, path, layout)
                block = _numbers(cells, numbers, path, layout, body, codes)
            blocks.append(block)
            done += len(lines)
            size += block.size
            tail = (tail + lines[-TAIL_LINES:])[-TAIL_LINES:]
            check_size(size, str(path))
    _check_ending(dict(enumerate(tail, done - len(tail) + 1)), path, layout, body)
    if blocks:
        whole = np.empty((len(layout.names), size // len(layout.names)))
        body.values = np.concatenate(blocks, axis=1, out=whole)
    return body


def _plain_block(lines: list[str], layout: Layout) -> np.ndarray | None:
    """The quick way, for a block of nothing but whole rows of numbers."""
    width = len(layout.names)
    # Arrow's reader is slow when there are more columns than rows.
    if layout.labels or layout.decimal_mark != "." or width > len(lines):
        return None
    try:
        table = split_rows("".join(lines), layout.separator, width, pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.stack([column.to_numpy() for column in table.columns])


def _cells(lines: list[str], done: int, path: Path, layout: Layout) -> tuple[pa.Array, np.ndarray]:
    """All the cells, row after row, and each row's line number."""
    used = [at for at, line in enumerate(lines) if not (line.isspace() or is_comment(line))]
    if len(used) < len(lines):
        lines = [lines[at] for at in used]
    numbers, width = np.array(used, dtype=int) + done + 1, len(layout.names)
    text = pa.array(lines, pa.string())
    if layout.separator == SPACES:
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
    else:
        rows = pc.split_pattern(text, layout.separator)
    if (np.diff(rows.offsets) != width).any():  # a quoted cell may hold the separator
        rows = pa.array([split_line(line, layout.separator) for line in lines])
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
    cells: pa.Array,
    lines: np.ndarray,
    path: Path,
    layout: Layout,
    body: Body,
    codes: dict[str, int],
) -> np.ndarray:
    """A block shaped (column, row). What is not a number becomes NaN, and `body` says where."""
    width = len(layout.names)
    # No sampler groups thousands, so 1,234 among decimal points is a mistake.
    values = to_floats(cells, layout.decimal_mark, thousands=False).reshape(-1, width)
    bad = np.isnan(values)
    if not bad.any() and not layout.labels:
        return values.T
    bad &= ~np.array(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING))).reshape(-1, width)
    empty = np.array(pc.equal(cells, "")).reshape(-1, width)
    for at in layout.labels:
        words = cells[at::width].to_pylist()
        values[:, at] = [codes.setdefault(word, len(codes)) if word else np.nan for word in words]
        bad[:, at] = False
    for at in np.flatnonzero(bad.any(axis=0)).tolist():
        row = int(bad[:, at].argmax())
        cell = cells[row * width + at].as_py()
        repeats_header = cell == layout.names[at]
        remedy = "Give each chain its own file." if repeats_header else "Correct that line."
        body.unreadable.setdefault(
            at,
            f"{path}, line {lines[row]}, column {layout.names[at] or at + 1!r}: {cell[:40]!r} is "
            f"not a number. {remedy}",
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
    absent = shortest > 0 and last == 0
    stunted = len(others) > ENOUGH_TO_COMPARE and shortest - last > max(others) - shortest
    if (absent or stunted) and not line.endswith("\n"):
        raise InputError(
            f"{place}, column {layout.names[-1]!r}: the file ends in the middle of a value. "
            "Delete that line or, if it is whole, end it with a line break."
        )
