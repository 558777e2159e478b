"""Find the columns that a model needs in a table as its user saved it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.tables.cells import Grid, read_grids
from bayes_epi.io.tables.margins import data_rows, find_header, header_key
from bayes_epi.io.tables.matching import (
    UNNAMED,
    by_name,
    column_option,
    only_column,
    quoted,
    spare_columns,
    with_derived,
)
from bayes_epi.io.tables.missing import ask_about_codes, missing_cells, refuse_missing
from bayes_epi.io.tables.table import Reading, Role, Table
from bayes_epi.io.tables.tallies import count_columns
from bayes_epi.io.tables.totals import refuse_labelled_totals, refuse_sums
from bayes_epi.io.tables.values import Column, as_text, holds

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
    named: bool  # false where a lone column filled a lone role


def read_table(
    source: Source,
    roles: Sequence[Role],
    columns: Mapping[str, str] | None = None,
    reading: Reading | None = None,
) -> Table:
    """Read one complete column for each role. `columns` maps roles to headers."""
    columns, reading = columns or {}, reading or Reading()
    names = [role.name for role in roles]
    if unknown := [name for name in columns if name not in names]:
        raise InputError(
            f"--column {unknown[0]}={columns[unknown[0]]}: there is no role {unknown[0]!r}. "
            f"The roles are {quoted([role.option or role.name for role in roles])}."
        )
    roles = [r for r in roles if r.required or columns.get(r.name, "").lower() != "none"]
    required = [role.name for role in roles if role.required]
    lone_name = columns.get(required[0], required[0]) if len(required) == 1 else ""
    match = _choose_sheet(read_grids(source, lone_name), roles, columns)
    if not reading.keep_totals:
        refuse_labelled_totals(match.grid)
    _mind_spare_columns(match, roles)
    return _complete_rows(match, [role for role in roles if role.name in match.positions], reading)


def read_headers(source: Source) -> list[str]:
    """The likely column names, from the largest sheet, for when the roles are not yet known."""
    grid = max(read_grids(source, ""), key=lambda grid: grid.cells.size)
    return [header for header in find_header(grid, [])[1] if not re.fullmatch(UNNAMED, header)]


def _choose_sheet(grids: list[Grid], roles: Sequence[Role], columns: Mapping[str, str]) -> _Match:
    matches, errors = [], []
    for grid in sorted(grids, key=lambda grid: -grid.cells.size):
        try:
            matches.append(_match(grid, roles, columns))
        except InputError as error:
            errors.append(error)
    if not matches:
        raise errors[0]
    matches = [match for match in matches if match.named] or matches
    if len(matches) > 1:
        raise InputError(
            f"{grids[0].source}: sheets {quoted([match.grid.sheet for match in matches])} all "
            "fit the model. Save the one you want as a file of its own."
        )
    return matches[0]


def _match(grid: Grid, roles: Sequence[Role], columns: Mapping[str, str]) -> _Match:
    wanted = [[columns[r.name]] if r.name in columns else [r.name, *r.aliases] for r in roles]
    notes = [f"Read sheet {grid.sheet!r}."] if grid.sheet else []
    row, headers = find_header(grid, wanted)
    if grid.headers is None:
        grid = replace(grid, cells=data_rows(grid.cells, row, headers, notes))
    if grid.cells.empty:
        raise InputError(f"{grid.place} has no rows of data.")
    _check_width(grid, headers)
    grid, headers = with_derived(grid, headers, columns)
    positions = by_name(grid, headers, roles, columns)
    unfilled = [role for role in roles if role.required and role.name not in positions]
    if unfilled:
        positions[unfilled[0].name] = only_column(grid, headers, unfilled, positions)
    for role in roles:
        if role.name in positions and role.name not in columns:
            header, name = headers[positions[role.name]], role.option or role.name
            if header and header_key(header) != header_key(name):
                notes.append(f"Used column {header!r} for {name}.")
    return _Match(grid, headers, positions, notes, named=not unfilled)


def _mind_spare_columns(match: _Match, roles: Sequence[Role]) -> None:
    """An optional column that goes unused can change the answer as much as a wrong one."""
    grid, headers = match.grid, match.headers
    spare = spare_columns(headers, match.positions)
    for role in roles:
        if role.name in match.positions or not role.meaning:
            continue
        if role.tally:
            counts = count_columns(grid.cells, list(match.positions.values()), spare)
            if names := [headers[at] for at in counts]:
                raise InputError(
                    f"{grid.place} looks like a table of counts: each combination of values comes "
                    f"once, and column {' or '.join(map(repr, names))} may hold {role.meaning}. "
                    f"Add {' or '.join(column_option(role, name) for name in names)} to use it, "
                    f"or {column_option(role, 'none')} if each row is one record."
                )
        elif names := [
            headers[at]
            for at in spare
            if header_key(headers[at]) not in ("id", "year", "date", "month", "week", "day")
            and holds(role, grid.cells[at])
        ]:
            match.notes.append(
                f"No column was used for {role.meaning}. If one of {quoted(names[:8])} holds "
                f"that, add {column_option(role, 'HEADER')}."
            )


def _complete_rows(match: _Match, roles: Sequence[Role], reading: Reading) -> Table:
    grid, notes = match.grid, match.notes
    columns: dict[Role, Column] = {}
    gaps: dict[str, pd.Series] = {}
    for role in roles:
        at = match.positions[role.name]
        header, present = match.headers[at] or role.name, grid
        if not role.may_be_missing:
            missing = missing_cells(grid.cells[at], reading.missing_codes)
            if missing.any():
                gaps[header] = grid.cells[at][missing]
                present = replace(grid, cells=grid.cells[~missing])
        columns[role] = Column(present, at, header, notes)
    if reading.missing != "drop":
        refuse_missing(grid.place, gaps)
    rows = grid.cells.index
    for cells in gaps.values():
        rows = rows.difference(cells.index)
    counted = ", ".join(f"{len(cells):,} in {header!r}" for header, cells in gaps.items())
    if rows.empty:
        raise InputError(f"{grid.place} has no complete row. Values are missing: {counted}.")

    values = {role: column.read(role) for role, column in columns.items()}
    if reading.na is None:
        usual = {code for cells in gaps.values() for code in as_text(cells).unique()}
        ask_about_codes([(columns[r], values[r]) for r in roles if not r.may_be_missing], usual)
    by_row = {r: pd.Series(values[r], columns[r].cells.index, values[r].dtype) for r in roles}
    if not reading.keep_totals:
        refuse_sums(grid, {columns[role].header: by_row[role] for role in roles})

    incomplete = left_out = len(grid.cells) - len(rows)
    for role in roles:
        if role.tally:  # a row whose own count is missing stands for an unknown number
            incomplete = int(by_row[role].drop(rows).clip(lower=0).sum())
    if gaps:
        notes.append(f"Left out {left_out:,} row(s) with missing values: {counted}.")
    levels = {role.name: columns[role].levels(values[role]) for role in roles}
    return Table(
        source=grid.source,
        columns={role.name: by_row[role].loc[rows].to_numpy(copy=True) for role in roles},
        headers={role.name: columns[role].header for role in roles},
        rows=rows.to_numpy(),
        notes=tuple(notes),
        levels={name: order for name, order in levels.items() if order},
        dated={role.name for role in roles if columns[role].kind(role) == "dates"},
        incomplete=incomplete,
    )


def _check_width(grid: Grid, headers: list[str]) -> None:
    if grid.headers is not None:
        return
    named = max((at + 1 for at, header in enumerate(headers) if header), default=1)
    short = grid.cells[named - 1].isna()
    if short.any():  # any of its cells may be the absent one
        raise InputError(
            f"{grid.place}, row {short.idxmax()}: fewer fields than the header's {named}, so its "
            "values may be under the wrong columns. Write NA for each value that is missing."
        )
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
