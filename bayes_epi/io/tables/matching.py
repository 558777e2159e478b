"""Which column fills which role: by its name, by a sure synonym, or because the user said so."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bayes_epi.errors import InputError
from bayes_epi.io.numerals import ANY_NUMBER
from bayes_epi.io.tables.cells import Grid
from bayes_epi.io.tables.margins import has_number, header_key
from bayes_epi.io.tables.periods import WEEK_HEADER
from bayes_epi.io.tables.table import Role
from bayes_epi.io.tables.values import SAMPLE_ROWS, as_text, holds

UNNAMED = r"|Unnamed: \d+|\.\.\.\d+"  # row numbers, as R, pandas and readr head them


def quoted(names: Sequence[str]) -> str:
    shown = [repr(name[:60]) for name in names if name]
    if len(shown) > 40:
        shown[40:] = ["..."]
    return ", ".join(shown) or "(none)"


def column_option(role: Role, header: str) -> str:
    return "--column " + shlex.quote(f"{role.option or role.name}={header}")


def with_derived(
    grid: Grid, headers: list[str], columns: Mapping[str, str]
) -> tuple[Grid, list[str]]:
    """With the columns added that the user asked for as `year+month` or `grade.codes`."""
    derived = {}
    for name in columns.values():
        if name in headers:
            continue
        parts = name.split("+")
        if (labelled := name.removesuffix(".codes")) in grid.codes:
            derived[name] = grid.codes[labelled].to_numpy()
        elif len(parts) > 1 and set(parts) <= set(headers):
            year, *rest = (as_text(grid.cells[headers.index(part)]) for part in parts)
            mark = "-W" if re.search(WEEK_HEADER, parts[1]) else "-"
            derived[name] = year.str.cat([part.str.zfill(2) for part in rest], sep=mark)
    if not derived:
        return grid, headers
    cells = grid.cells.copy(deep=False)
    for at, values in enumerate(derived.values(), len(headers)):
        cells[at] = values
    return replace(grid, cells=cells), [*headers, *derived]


def by_name(
    grid: Grid, headers: list[str], roles: Sequence[Role], columns: Mapping[str, str]
) -> dict[str, int]:
    """The position of each role that has a column. What the user said is settled first."""
    positions: dict[str, int] = {}
    for role in sorted(roles, key=lambda role: role.name not in columns):
        free = {at: header for at, header in enumerate(headers) if at not in positions.values()}
        if role.name in columns:
            positions[role.name] = _chosen(grid, headers, free, role, columns[role.name])
        elif (at := _recognised(grid, free, role)) is not None:
            positions[role.name] = at
    return positions


def _chosen(grid: Grid, headers: list[str], free: dict[int, str], role: Role, name: str) -> int:
    found = [at for at, header in free.items() if header == name]
    found = found or [at for at, header in free.items() if header_key(header) == header_key(name)]
    if len(found) > 1:
        raise _repeated(grid, len(found), name)
    if not found:
        taken = header_key(name) in map(header_key, headers)
        problem = "is given to two roles" if taken else "does not exist"
        shown = repr(name) if name == role.name else f"in {column_option(role, name)}"
        raise InputError(
            f"{grid.place}: the column {shown} {problem}. The headers are {quoted(headers)}."
        )
    return found[0]


def _repeated(grid: Grid, times: int, header: str) -> InputError:
    return InputError(f"{grid.place}: {times} columns are headed {header!r}. Rename all but one.")


def _fits(pattern: str, header: str) -> bool:
    return bool(pattern and re.fullmatch(rf"(?:{pattern})(?:\(.*\))?", header_key(header)))


def _recognised(grid: Grid, free: dict[int, str], role: Role) -> int | None:
    keys = {header_key(name) for name in (role.name, *role.aliases)}
    sure = [at for at, h in free.items() if header_key(h) in keys or _fits(role.pattern, h)]
    if len(sure) == 1:
        return sure[0]
    names = [free[at] for at in sure]
    if len(set(names)) == 1:
        raise _repeated(grid, len(names), names[0])
    if not names:
        doubtful = [at for at, header in free.items() if _fits(role.doubtful, header)]
        names = [free[at] for at in doubtful if holds(role, grid.cells[at])]
    if not names:
        return None
    choices = " or ".join(column_option(role, name) for name in _joined_date(names) + names)
    ignore = "" if role.required else f", or {column_option(role, 'none')} to leave it out"
    raise InputError(
        f"{grid.place}: column {' or '.join(map(repr, names))} may hold "
        f"{role.meaning or 'the ' + role.name}. Add {choices} to use it{ignore}."
    )


def _joined_date(names: list[str]) -> list[str]:
    headers = {header_key(name): name for name in names}
    for parts in (("year", "month", "day"), ("year", "week"), ("year", "month")):
        if set(parts) <= set(headers):
            return ["+".join(headers[part] for part in parts)]
    return []


def spare_columns(headers: list[str], positions: Mapping[str, int]) -> list[int]:
    return [
        at
        for at, header in enumerate(headers)
        if at not in positions.values() and not (any(headers) and re.fullmatch(UNNAMED, header))
    ]


def only_column(
    grid: Grid, headers: list[str], unfilled: list[Role], positions: Mapping[str, int]
) -> int:
    """A table of one column fills a lone role. Anything more is asked about."""
    # A number for a header means that there is none, and the first value would be lost.
    headless = grid.headers is None and has_number(headers) and headers != ["", "0"]
    spare = spare_columns(headers, positions)
    if not any(headers):
        spare = [at for at in spare if as_text(grid.cells[at]).ne("").any()]
    if len(unfilled) == 1 and len(spare) == 1 and not positions and not headless:
        return spare[0]
    options = " ".join(column_option(role, "HEADER") for role in unfilled)
    advice = " If those are data, add a row of names above them." if headless else ""
    if any(role.kind == "number" for role in unfilled):
        advice += "".join([_spoilt_cell(grid, at, headers[at]) for at in spare[:40]])
    raise InputError(
        f"{grid.place}: cannot tell which column is {quoted([role.name for role in unfilled])}. "
        f"The headers are {quoted(headers)}. Choose with {options}.{advice}"
    )


def _spoilt_cell(grid: Grid, at: int, header: str) -> str:
    """A sentence on the first cell like "70 kg" or "<5", in a column that is meant as numbers."""
    text = as_text(grid.cells[at].iloc[:SAMPLE_ROWS])
    nearly = text.str.fullmatch(rf"[<>≤≥~=]* ?(?:{ANY_NUMBER}) ?[^0-9]*")
    spoilt = text[nearly & ~text.str.fullmatch(ANY_NUMBER)]
    if spoilt.empty or nearly.mean() < 0.5:
        return ""
    return f" In column {header!r}, row {spoilt.index[0]}, {spoilt.iloc[0]!r} is not a number."
