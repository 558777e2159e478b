"""Find the columns that a model needs in a table as its user saved it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.cells import Grid, read_grids
from bayes_epi.io.values import ANY_NUMBER, MISSING, Column, as_text, holds
from bayes_epi.table import Role, Table

MARGIN_ROWS = 100  # how far titles and footnotes may reach
UNNAMED = r"|Unnamed: \d+|\.\.\.\d+"  # row numbers, as R, pandas and readr head them
FOOTNOTE = r"(?i)(data )?(source|(foot)?note)s?\s*:"
TOTAL = r"(?:grand |sub[- ]?)?(?:totals?|totaal|totale|sum|summe|gesamt|insgesamt)"
SUMMARY = rf"{TOTAL}\b.*|(?:all|all ages|all years|overall|mean|average):?"

type Source = (
    str
    | os.PathLike[str]
    | pd.DataFrame
    | Mapping[str, Any]
    | pd.Series
    | np.ndarray
    | Sequence[Any]
)


@dataclass(frozen=True)
class _Match:
    grid: Grid  # the data rows only
    headers: list[str]
    positions: dict[str, int]
    notes: list[str]
    by_elimination: bool


def read_table(
    source: Source, roles: Sequence[Role], columns: Mapping[str, str] | None = None
) -> Table:
    """Read one complete column for each role. `columns` maps roles to headers."""
    columns = columns or {}
    names = [role.name for role in roles]
    if unknown := [name for name in columns if name not in names]:
        raise InputError(
            f"--column {unknown[0]}={columns[unknown[0]]}: there is no role {unknown[0]!r}. "
            f"The roles are {_listed(names)}."
        )
    required = [role.name for role in roles if role.required]
    lone_name = columns.get(required[0], required[0]) if len(required) == 1 else ""
    match = _choose_sheet(read_grids(source, lone_name), roles, columns)
    grid, notes = match.grid, match.notes
    headers = {name: match.headers[at] or name for name, at in match.positions.items()}
    values = {
        role.name: Column(grid, match.positions[role.name], headers[role.name], notes).read(role)
        for role in roles
        if role.name in headers
    }
    return Table(grid.source, values, headers, grid.cells.index.to_numpy(), tuple(notes))


def read_headers(source: Source) -> list[str]:
    """The likely column names, from the largest sheet, for when the roles are not yet known."""
    grid = max(read_grids(source, ""), key=lambda grid: grid.cells.size)
    return [header for header in _find_header(grid, [])[1] if not re.fullmatch(UNNAMED, header)]


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name[:60]) for name in names if name]
    return ", ".join(shown[:40] + ["..."] * (len(shown) > 40)) or "(none)"


def _key(header: str) -> str:
    return re.sub(r"[\s_-]+", "", header).strip('"').casefold()


def _choose_sheet(grids: list[Grid], roles: Sequence[Role], columns: Mapping[str, str]) -> _Match:
    matches, errors = [], []
    for grid in sorted(grids, key=lambda grid: -grid.cells.size):
        try:
            matches.append(_match(grid, roles, columns))
        except InputError as error:
            errors.append(error)
    if not matches:
        raise errors[0]
    matches = [match for match in matches if not match.by_elimination] or matches
    if len(matches) > 1:
        raise InputError(
            f"{grids[0].source}: sheets {_listed([match.grid.sheet for match in matches])} all "
            "fit the model. Save the one you want as a file of its own."
        )
    _check_rows(matches[0])
    return matches[0]


def _match(grid: Grid, roles: Sequence[Role], columns: Mapping[str, str]) -> _Match:
    wanted = [[columns[r.name]] if r.name in columns else [r.name, *r.aliases] for r in roles]
    notes = [f"Read sheet {grid.sheet!r}."] if grid.sheet else []
    row, headers = _find_header(grid, wanted)
    if grid.headers is None:
        grid = replace(grid, cells=_data_rows(grid.cells, row, headers, notes))
    if grid.cells.empty:
        raise InputError(f"{grid.place} has no rows of data.")
    positions = _by_name(grid, headers, roles, columns, notes)
    unfilled = [role for role in roles if role.required and role.name not in positions]
    if unfilled:
        _check_width(grid, headers)  # the likelier cause, if the rows and the header disagree
        at = positions[unfilled[0].name] = _left_over(grid, headers, unfilled, positions)
        if headers[at]:
            notes.append(f"Used column {headers[at]!r} for {unfilled[0].name}: no other fits.")
    return _Match(grid, headers, positions, notes, bool(unfilled))


def _filled(cells: pd.DataFrame) -> pd.DataFrame:
    """Without the empty rows."""
    empty = cells
    for position in cells.columns[:2]:  # these settle nearly every row, cheaply
        empty = empty.loc[as_text(empty[position]) == ""]
    rows = [row for row, line in _lines(empty).items() if not any(line)]
    return cells.drop(rows) if rows else cells


def _lines(cells: pd.DataFrame) -> dict[int, list[str]]:
    """A few rows as text, each with as many fields as it was written with."""
    block = cells.to_numpy(object)
    text = as_text(pd.Series(block.ravel(), dtype=object)).to_numpy().reshape(block.shape).tolist()
    widths = pd.notna(block).sum(axis=1)
    return {row: line[:width] for row, line, width in zip(cells.index, text, widths, strict=True)}


def _has_number(line: list[str]) -> bool:
    return any(re.fullmatch(ANY_NUMBER, cell) for cell in line)


def _is_value(cell: str) -> bool:
    """Whether a would-be header is really a datum, good or bad."""
    if re.fullmatch(rf"{MISSING}|[-+]?inf|{ANY_NUMBER}|\W*\d[\W\d]*", cell, re.I):
        return True
    return bool(re.search(r"\d", cell)) and holds(Role("", kind="time"), pd.Series([cell]))


def _find_header(grid: Grid, wanted: list[list[str]]) -> tuple[int, list[str]]:
    """The first row that names the most roles, and its cells. Blank if there is no header."""
    if grid.headers is not None:
        return 0, grid.headers
    lines = _lines(_filled(grid.cells.iloc[:MARGIN_ROWS]))
    if not lines:
        raise InputError(f"{grid.place} is empty, or its first {MARGIN_ROWS} rows are.")
    keys = [set(map(_key, names)) for names in wanted]

    def score(row: int) -> int:
        cells = set(map(_key, lines[row]))
        named = sum(bool(names & cells) for names in keys)
        # One name beside a number is more likely a label in a row of data.
        return 0 if named == 1 and _has_number(lines[row]) else named

    row = max(lines, key=score)
    if not score(row):
        row = _table_start(lines)
    cells = [cell for cell in lines[row] if cell]
    if len(cells) == 1 and not score(row) and not _indexed(lines, row) and _is_value(cells[0]):
        return row - 1, [""] * len(lines[row])
    return row, [cell.strip('"') for cell in lines[row]]


def _indexed(lines: dict[int, list[str]], row: int) -> bool:
    """Whether the rows below are wider, as under the ",0" that heads a saved Series."""
    return sum(map(bool, lines.get(row + 1, []))) > 1


def _table_start(lines: dict[int, list[str]]) -> int:
    """Where no row names a role: the first full-width row after the titles."""
    reach = {row: max(at for at, cell in enumerate(line) if cell) for row, line in lines.items()}
    usual = sorted(reach.values())[len(reach) // 2]
    full = [r for r in lines if reach[r] >= usual and not re.match("# |```|sep=", lines[r][0])]
    first_data = next((row for row in full if _has_number(lines[row])), 0)
    # A title as wide as the table is told from the header by the gap below it.
    starts = [
        row
        for row in full
        if row < first_data and row - 1 not in full and not all(map(_is_value, lines[row]))
    ]
    return starts[-1] if starts else min(full or lines)


def _data_rows(
    cells: pd.DataFrame, header: int, names: list[str], notes: list[str]
) -> pd.DataFrame:
    cells = _filled(cells)
    titles = _lines(cells.loc[: header - 1 if any(names) else header])
    cells = cells.loc[header + 1 :]
    footnotes = _footnotes(_lines(cells.iloc[-MARGIN_ROWS:]))
    cells = cells.iloc[: len(cells) - len(footnotes)]
    for side, lines in (("above", titles), ("below", footnotes)):
        for row, line in lines.items():
            notes.append(f"Skipped row {row}, {side} the table: {' '.join(line).strip()[:60]!r}.")
    if not any(names):
        notes.append(f"There is no header: row {header + 1} is the first value.")
    if len(names) == 1 and len(cells) and (gaps := cells.index[-1] - header - len(cells)):
        # In one column, an empty row may be a missing value.
        first = next(at for at, row in enumerate(cells.index, header + 1) if at != row)
        notes.append(f"Skipped {gaps} empty row(s) among the values, starting at row {first}.")
    return cells


def _footnotes(lines: dict[int, list[str]]) -> dict[int, list[str]]:
    """The closing lines of prose. A doubtful line stays, to be refused as data."""
    notes: dict[int, list[str]] = {}
    record = next(iter(lines.values()), [])
    for row, line in list(lines.items())[1:]:
        first, *rest = filter(None, line)
        # Below labels such as "Ohio", a lone "New York" is a record with its values missing.
        # Below a column of numbers, so is "not done".
        unlike_data = len(record) > 1 and _has_number(record[:1]) and first == line[0]
        set_off = bool(notes) or row - 1 not in lines or unlike_data
        words = len(first.split()) if re.search("[a-zA-Z]{4}", first) else 0
        prose = (words > 1 and set_off and not rest) or (words > 4 and _has_number(record[:1]))
        marked = re.match(r"[*†‡]\D|# |```", first)
        if re.match(FOOTNOTE, first) or ((prose or marked) and not _has_number(line)):
            notes[row] = line
        else:
            notes = {}
    return notes


def _by_name(
    grid: Grid,
    headers: list[str],
    roles: Sequence[Role],
    columns: Mapping[str, str],
    notes: list[str],
) -> dict[str, int]:
    positions: dict[str, int] = {}

    def find(*names: str) -> list[int]:
        keys = set(map(_key, names))
        free = [at for at in range(len(headers)) if at not in positions.values()]
        exact = [at for at in free if len(names) == 1 and headers[at] == names[0]]
        return exact or [at for at in free if _key(headers[at]) in keys]

    for role in sorted(roles, key=lambda role: role.name not in columns):
        found = find(header := columns.get(role.name, role.name))
        if len(found) > 1:
            raise InputError(
                f"{grid.place}: {len(found)} columns are headed {header!r}. Rename all but one."
            )
        if found:
            positions[role.name] = found[0]
        elif role.name in columns:
            taken = _key(header) in map(_key, headers)
            problem = "is given to two roles" if taken else "does not exist"
            raise InputError(
                f"{grid.place}: the column in --column {role.name}={header} {problem}. "
                f"The headers are {_listed(headers)}."
            )
    for role in roles:
        if role.name not in positions and (found := find(*role.aliases)):
            names = _listed([headers[at] for at in found])
            if len(found) == 1:
                positions[role.name] = found[0]
                notes.append(f"Used column {names} for {role.name}.")
            elif not role.required:
                notes.append(f"Used none of {names}. Choose with --column {role.name}=HEADER.")
    return positions


def _left_over(
    grid: Grid, headers: list[str], unfilled: list[Role], positions: dict[str, int]
) -> int:
    """The one column that can fill the one role left."""
    # A number for a header means that there is none, and the first value would be lost.
    headless = grid.headers is None and _has_number(headers) and headers != ["", "0"]
    spare = [
        at
        for at, header in enumerate(headers)
        if at not in positions.values()
        and not (any(headers) and re.fullmatch(UNNAMED, header))
        and (len(headers) == 1 or holds(unfilled[0], grid.cells[at]))
    ]
    if len(unfilled) == 1 and len(spare) == 1 and not headless:
        return spare[0]
    options = " ".join(f"--column {role.name}=HEADER" for role in unfilled)
    advice = " If those are data, add a row of names above them." if headless else ""
    raise InputError(
        f"{grid.place}: cannot tell which column is {_listed([role.name for role in unfilled])}. "
        f"The headers are {_listed(headers)}. Choose with {options}.{advice}"
    )


def _check_width(grid: Grid, headers: list[str]) -> None:
    extra = grid.cells.iloc[:, len(headers) :]
    if extra.empty:
        return
    wide = extra.notna().any(axis=1)
    if wide.all():  # a separator at the end of every row is harmless
        wide = extra.fillna("").ne("").any(axis=1)
    if wide.any():
        raise InputError(
            f"{grid.place}, row {wide.idxmax()}: more fields than the header's {len(headers)}. "
            "Name every column, and put quotes around values that contain the separator."
        )


def _check_rows(match: _Match) -> None:
    """Refuse rows that would be misread even though their cells are numbers."""
    _check_width(match.grid, match.headers)
    for at in range(len(match.headers)):
        cells = match.grid.cells[at]
        if cells.dtype.kind != "O" or (text := as_text(cells)).max() < "A":
            continue  # no cell begins with a letter
        total = text.str.fullmatch(f"{TOTAL}:?", case=False)
        # "Total hip replacement" or "All" marks a total only as the odd one out at the end.
        if re.fullmatch(SUMMARY, text.iloc[-1], re.I):
            summary = text.str.fullmatch(SUMMARY, case=False)
            total = total | (summary & (summary.sum() == 1))
        if total.any() and not total.all():  # "Total" throughout is a stratum, such as both sexes
            row, label = total.idxmax(), text[total].iloc[0]
            raise InputError(
                f"{match.grid.place}, row {row}: {label!r} marks a summary of other "
                "rows, not an observation. Delete the row."
            )
