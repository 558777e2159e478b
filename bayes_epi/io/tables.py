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
from bayes_epi.io.margins import data_rows, find_header, has_number, header_key
from bayes_epi.io.totals import refuse_labelled_totals, refuse_sums
from bayes_epi.io.values import Column, holds
from bayes_epi.table import Role, Table

UNNAMED = r"|Unnamed: \d+|\.\.\.\d+"  # row numbers, as R, pandas and readr head them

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
            f"The roles are {_listed([role.option or role.name for role in roles])}."
        )
    roles = [r for r in roles if r.required or columns.get(r.name, "").lower() != "none"]
    required = [role.name for role in roles if role.required]
    lone_name = columns.get(required[0], required[0]) if len(required) == 1 else ""
    match = _choose_sheet(read_grids(source, lone_name), roles, columns)
    grid, notes = match.grid, match.notes
    headers = {name: match.headers[at] or name for name, at in match.positions.items()}
    _mind_spare_columns(match, roles)
    found = {
        role: Column(grid, match.positions[role.name], headers[role.name], notes)
        for role in roles
        if role.name in headers
    }
    values = {role.name: column.read(role) for role, column in found.items()}
    table = Table(
        *(grid.source, values, headers, grid.cells.index.to_numpy(), tuple(notes)),
        levels={role.name: column.levels for role, column in found.items() if column.levels},
        dated={role.name for role, column in found.items() if column.kind(role) == "dates"},
    )
    refuse_sums(table)
    return table


def read_headers(source: Source) -> list[str]:
    """The likely column names, from the largest sheet, for when the roles are not yet known."""
    grid = max(read_grids(source, ""), key=lambda grid: grid.cells.size)
    return [header for header in find_header(grid, [])[1] if not re.fullmatch(UNNAMED, header)]


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name[:60]) for name in names if name]
    return ", ".join(shown[:40] + ["..."] * (len(shown) > 40)) or "(none)"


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
    _check_width(matches[0].grid, matches[0].headers)
    refuse_labelled_totals(matches[0].grid, len(matches[0].headers))
    return matches[0]


def _match(grid: Grid, roles: Sequence[Role], columns: Mapping[str, str]) -> _Match:
    wanted = [[columns[r.name]] if r.name in columns else [r.name, *r.aliases] for r in roles]
    notes = [f"Read sheet {grid.sheet!r}."] if grid.sheet else []
    row, headers = find_header(grid, wanted)
    if grid.headers is None:
        grid = replace(grid, cells=data_rows(grid.cells, row, headers, notes))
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


def _by_name(
    grid: Grid,
    headers: list[str],
    roles: Sequence[Role],
    columns: Mapping[str, str],
    notes: list[str],
) -> dict[str, int]:
    positions: dict[str, int] = {}

    def find(*names: str) -> list[int]:
        keys = set(map(header_key, names))
        free = [at for at in range(len(headers)) if at not in positions.values()]
        exact = [at for at in free if len(names) == 1 and headers[at] == names[0]]
        return exact or [at for at in free if header_key(headers[at]) in keys]

    roles = [role for role in roles if role.name in columns or not role.only_if_named]
    for role in sorted(roles, key=lambda role: role.name not in columns):
        found = find(header := columns.get(role.name, role.name))
        if len(found) > 1:
            raise InputError(
                f"{grid.place}: {len(found)} columns are headed {header!r}. Rename all but one."
            )
        if found:
            positions[role.name] = found[0]
        elif role.name in columns:
            taken = header_key(header) in map(header_key, headers)
            problem = "is given to two roles" if taken else "does not exist"
            option = f"in --column {role.option or role.name}={header}"
            raise InputError(
                f"{grid.place}: the column {repr(header) if header == role.name else option} "
                f"{problem}. The headers are {_listed(headers)}."
            )
    for role in roles:
        if role.name not in positions:
            found = find(*role.aliases) or _resembling(grid, headers, role, positions)
            if len(found) == 1:
                positions[role.name] = found[0]
                notes.append(f"Used column {headers[found[0]]!r} for {role.option or role.name}.")
            elif found and not (role.required or role.meaning):  # those are asked about later
                names = _listed([headers[at] for at in found])
                notes.append(f"Used none of {names}. Choose with --column {role.name}=HEADER.")
    return positions


def _resembling(grid: Grid, headers: list[str], role: Role, taken: dict[str, int]) -> list[int]:
    return [
        at
        for at, header in enumerate(headers[: grid.cells.shape[1]])
        if role.pattern
        and at not in taken.values()
        and re.fullmatch(rf"(?:{role.pattern})(?:\(.*\))?", header_key(header).replace(".", ""))
        and holds(role, grid.cells[at])
    ]


def _mind_spare_columns(match: _Match, roles: Sequence[Role]) -> None:
    """An optional column that goes unused can change the answer as much as a wrong one."""
    grid, headers = match.grid, match.headers
    for role in roles:
        if role.name in match.positions or not role.meaning:
            continue
        option = role.option or role.name
        if names := [headers[at] for at in _resembling(grid, headers, role, match.positions)]:
            raise InputError(
                f"{grid.place}: column {' or '.join(map(repr, names))} may hold {role.meaning}. "
                f"Add --column '{option}={names[0]}' to use it, or --column {option}=none to "
                "leave it out."
            )
        anything = replace(role, pattern=rf"(?!(?:{UNNAMED}|id|year|date|month|week|day)$).+")
        if not role.only_if_named and (
            found := _resembling(grid, headers, anything, match.positions)
        ):
            match.notes.append(
                f"No column was used for {role.meaning}. If one of "
                f"{_listed([headers[at] for at in found[:8]])} holds that, add "
                f"--column {option}=HEADER."
            )


def _left_over(
    grid: Grid, headers: list[str], unfilled: list[Role], positions: dict[str, int]
) -> int:
    """The one column that can fill the one role left."""
    # A number for a header means that there is none, and the first value would be lost.
    headless = grid.headers is None and has_number(headers) and headers != ["", "0"]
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
