"""Tables of draws as R, pandas, NumPy and CmdStan write them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.draws.bookkeeping import CHAIN, from_columns
from bayes_epi.io.draws.cmdstan import is_stan, read_settings, stan_draws
from bayes_epi.io.draws.memory import from_array
from bayes_epi.io.draws.supplied import Supplied, check_size, numbered
from bayes_epi.io.draws.text import (
    BLOCK,
    DIGITS,
    MISSING,
    NUMBER,
    Layout,
    is_comment,
    open_text,
    read_body,
    split,
)

SAMPLE_ROWS = 200
SEPARATORS = ";\t|"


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
            if "\0" in line:
                raise InputError(
                    f"{path} is not UTF-8 text. Save the draws as UTF-8 CSV, .nc, .npz or .rds."
                )
            if is_comment(line):
                comments += [line[1:].strip()] * (not lines)
            elif not line.isspace():
                lines[number], size = line.rstrip("\n"), size + len(line)
            if len(lines) == SAMPLE_ROWS or (size > BLOCK and len(lines) > 2):
                break
    return lines, comments


def _separator(lines: list[str]) -> str:
    """Judged by the rows of numbers, since names such as M[1,2] have commas of their own."""
    rows = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in lines[len(lines) // 2 :]]
    row = sorted(rows, key=lambda row: len(re.findall(r"[,;\t| ]+", row)))[len(rows) // 2]
    for mark in SEPARATORS:
        if mark in row and not (mark == "\t" and re.search(r",\t|\d +[-\d]", row)):
            return mark
    # Under a lone name, 3,21 is one number.
    lone = len(split(lines[0], ",")) == 1 and re.match(r'"?[^\W\d]', lines[0])
    if lone and re.fullmatch(r"-?\d+,\d+(e[-+]\d+)?", row) and " " not in lines[0].strip():
        return ";"
    if "," in row and not re.fullmatch(r"[-+\w,]+(\s+[-+\w,]+)+", row.replace(", ", "?")):
        return ","
    if re.search(r"\s", row):
        return " "
    return "," if len(split(lines[0], ",")) > 1 else ";"


def _is_number(cell: str, pattern: str = NUMBER) -> bool:
    return bool(re.fullmatch(pattern, cell.lower().replace(",", ".").replace("−", "-")))


def _is_data(cells: list[str]) -> bool:
    if any(_is_number(cell, DIGITS) for cell in cells):
        return True
    return any(cells) and all(_is_number(cell) or cell.lower() in MISSING for cell in cells)


def _layout(
    path: Path, lines: dict[int, str], comments: list[str]
) -> tuple[Layout, bool, list[str]]:
    """The layout, whether there is a header, and notes."""
    separator = _separator([*lines.values()])
    rows = {number: split(line, separator) for number, line in lines.items()}
    start, header, notes = _header(rows)
    data = [cells for number, cells in rows.items() if number > start]
    if not any(map(_is_data, data)):
        raise InputError(f"{path} has no rows of numbers. Save one row a draw, as CSV.")
    width = sorted(map(len, data))[len(data) // 2]
    trailing = width > 1 and not any(cells[-1] for cells in data)
    if not header and comments:  # np.savetxt writes its header as a comment
        options = (split(comments[-1], mark) for mark in (separator, ",", " "))
        header = next((cells for cells in options if len(cells) == width), [])
    names = header or [*numbered(width - trailing)]
    if len(names) == width - 1 and trailing:
        names = [*names, ""]
    elif len(names) == width - 1 and _has_row_names(data, [*lines.values()][-1]):
        names = ["", *names]
    cells = [cell for row in data for cell in row[not names[0] :] if _is_number(cell, DIGITS)]
    comma = any("," in cell for cell in cells) and not any("." in cell for cell in cells)
    notes += ["Numbers were read with a decimal comma."] * comma
    labels = [
        at
        for at, (name, cell) in enumerate(zip(names, data[0], strict=False))
        if CHAIN.fullmatch(name) and not _is_data([cell])
    ]
    if path.suffix.lower() != ".gz":  # spares a long read of a file that is far too large
        sampled = sum(len(line) + 1 for line in lines.values())
        check_size(path.stat().st_size / sampled * len(data) * width / 4, str(path))
    return Layout(names, separator, start, comma, labels), bool(header), notes


def _header(rows: dict[int, list[str]]) -> tuple[int, list[str], list[str]]:
    """The header's line number, its cells, and notes. Titles above it are narrower."""
    number, cells = next(iter(rows.items()))
    counted = cells[not cells[0] :]
    if counted and counted == [str(at) for at in range(len(counted))]:  # pandas, without names
        note = f"Line {number} was taken for column numbers, not for a draw."
        return number, [""] * (not cells[0]) + [*numbered(len(counted))], [note]
    first_data = next((number for number, cells in rows.items() if _is_data(cells)), 0)
    above = [number for number in rows if number < first_data]
    if not above:
        return 0, [], []
    number = max(above, key=lambda number: sum(map(bool, rows[number])))
    return (
        number,
        rows[number],
        [f"Skipped line {n}, above the header." for n in above if n < number],
    )


def _has_row_names(data: list[list[str]], line: str) -> bool:
    """R's write.table leaves them out of the header. Otherwise a short header is a mistake."""
    first = [cells[0] for cells in data]
    if len(set(first)) == len(first) and all(cell.isdecimal() for cell in first):
        return True
    return bool(re.match(r'"[^"]*"[^"]+$', line))
