"""Tables of draws as R, pandas, NumPy and CmdStan write them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.delimited import (
    ENCLOSED,
    SAMPLE_LINES,
    SPACES,
    find_separator,
    open_text,
    split_line,
)
from bayes_epi.io.draws.bookkeeping import CHAIN, from_columns
from bayes_epi.io.draws.cmdstan import is_stan, read_settings, stan_draws
from bayes_epi.io.draws.memory import from_array
from bayes_epi.io.draws.supplied import Supplied, check_size, numbered
from bayes_epi.io.draws.text import BLOCK, MISSING, PADDING, Layout, is_comment, read_body
from bayes_epi.io.numerals import INFINITY, number_pattern

FINITE = re.compile("|".join(number_pattern(mark, thousands=False) for mark in ".,"))
SHIELD = "\x1f"  # stands in for a separator inside a name
SIZE_MARGIN = 4  # how far the first rows may overstate the number of values in a file


def read_delimited(path: Path) -> Supplied:
    lines, comments = _head(path)
    settings = read_settings(path, comments)
    if not lines:
        raise InputError(f"{path} holds no draws. Check that the sampler finished writing it.")
    layout, header, notes = _layout(path, lines, comments)
    body = read_body(path, layout)
    names, values = list(layout.names), body.values
    if not names[-1] and np.isnan(values[-1]).all() and len(names) - 1 not in body.unreadable:
        names, values = names[:-1], values[:-1]  # every line ends with a separator
    if not header:
        if body.unreadable:
            raise InputError(next(iter(body.unreadable.values())))
        return from_array(values.T, str(path)).noting(*notes, *body.notes)
    supplied = from_columns(names, values, str(path), body.unreadable).noting(*notes, *body.notes)
    if is_stan(names):
        return stan_draws(supplied, settings, body.last_line)
    from_r = next(iter(lines.values())).startswith('""') or ".chain" in names
    nameless = supplied.draws.names == numbered(len(supplied.draws.names))
    return replace(supplied, base=1 if from_r else None, nameless=nameless)


def _head(path: Path) -> tuple[dict[int, str], list[str]]:
    """The first rows by their line numbers, and the comments above them."""
    lines: dict[int, str] = {}
    comments, size = [], 0
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if is_comment(line):
                if not lines:
                    comments.append(line[1:].strip())
            elif not line.isspace():
                lines[number] = line.rstrip("\n")
                size += len(line)
            if len(lines) == SAMPLE_LINES or (size > BLOCK and len(lines) > 2):
                break
    return lines, comments


def _split(line: str, separator: str) -> list[str]:
    """One line's cells. A name such as M[1,2] is one cell, even without quotes."""
    shielded = re.sub(ENCLOSED, lambda found: found[0].replace(separator, SHIELD), line)
    cells = split_line(shielded, separator) or [""]
    return [cell.replace(SHIELD, separator).strip(PADDING) for cell in cells]


def _is_data(cells: list[str]) -> bool:
    if any(map(FINITE.fullmatch, cells)):
        return True
    return any(cells) and all(re.fullmatch(INFINITY, c) or c.lower() in MISSING for c in cells)


def _layout(
    path: Path, lines: dict[int, str], comments: list[str]
) -> tuple[Layout, bool, list[str]]:
    """The layout, whether there is a header, and notes."""
    separator = find_separator(list(lines.values()), allow_spaces=True)
    rows = {number: _split(line, separator) for number, line in lines.items()}
    start, header, notes = _header(rows)
    data = [cells for number, cells in rows.items() if number > start]
    if not any(map(_is_data, data)):
        raise InputError(f"{path} has no rows of numbers. Save one row a draw, as CSV.")
    width = sorted(map(len, data))[len(data) // 2]
    trailing = width > 1 and not any(cells[-1] for cells in data)
    if not header and comments:  # np.savetxt writes its header as a comment
        options = (_split(comments[-1], mark) for mark in (separator, ",", SPACES))
        header = next((cells for cells in options if len(cells) == width), [])
    names = header or list(numbered(width - 1 if trailing else width))
    if len(names) == width - 1 and trailing:
        names = [*names, ""]
    elif len(names) == width - 1 and _has_row_names(data, lines[max(lines)]):
        names = ["", *names]
    mark = _decimal_mark(data if names[0] else [cells[1:] for cells in data])
    if mark == ",":
        notes.append("Numbers were read with a decimal comma.")
    labels = [
        at
        for at, (name, cell) in enumerate(zip(names, data[0], strict=False))
        if CHAIN.fullmatch(name) and not _is_data([cell])
    ]
    if path.suffix.lower() != ".gz":  # spares a long read of a file that is far too large
        sampled = sum(len(line) + 1 for line in lines.values())
        check_size(path.stat().st_size / sampled * len(data) * width / SIZE_MARGIN, str(path))
    return (
        Layout(names, separator, start=start, decimal_mark=mark, labels=labels),
        bool(header),
        notes,
    )


def _decimal_mark(rows: list[list[str]]) -> str:
    numbers = "".join(cell for cells in rows for cell in cells if FINITE.fullmatch(cell))
    return "," if "," in numbers and "." not in numbers else "."


def _header(rows: dict[int, list[str]]) -> tuple[int, list[str], list[str]]:
    """The header's line number, its cells, and notes. Titles above it are narrower."""
    number, cells = next(iter(rows.items()))
    index = [] if cells[0] else [""]
    counted = cells[len(index) :]
    if counted and counted == [str(at) for at in range(len(counted))]:  # pandas, without names
        note = f"Line {number} was taken for column numbers, not for a draw."
        return number, index + list(numbered(len(counted))), [note]
    first_data = next((number for number, cells in rows.items() if _is_data(cells)), 0)
    above = [number for number in rows if number < first_data]
    if not above:
        return 0, [], []
    number = max(above, key=lambda number: sum(map(bool, rows[number])))
    notes = [f"Skipped line {title}, above the header." for title in above if title < number]
    return number, rows[number], notes


def _has_row_names(data: list[list[str]], line: str) -> bool:
    """R's write.table leaves them out of the header. Otherwise a short header is a mistake."""
    first = [cells[0] for cells in data]
    if len(set(first)) == len(first) and all(cell.isdecimal() for cell in first):
        return True
    return bool(re.match(r'"[^"]*"[^"]+$', line))
