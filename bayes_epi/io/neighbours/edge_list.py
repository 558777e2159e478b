"""A table with a pair of neighbours in each row."""

import re

import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.neighbours.areas import Areas, quoted
from bayes_epi.io.neighbours.graph import MOSTLY, Link, Listing
from bayes_epi.io.neighbours.matrix import read_matrix
from bayes_epi.io.tables.cells import Grid
from bayes_epi.io.tables.values import as_text

WEIGHT = re.compile(r"w|wt|w_?ij|weights?|adjacent|adjacency", re.IGNORECASE)
NO_NEIGHBOUR = ("", "NA")  # unless an area is called NA
NUMBER = r"[-+]?[0-9]+(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]+)?"


def read_edge_list(grid: Grid, areas: Areas) -> Listing:
    cells = pd.DataFrame({at: as_text(grid.cells[at]) for at in grid.cells})
    filled = cells.ne("")
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if cells.empty:
        raise InputError(f"{grid.place} is empty. List the pairs of areas that share a border.")
    if matrix := read_matrix(grid, cells, areas):
        return matrix
    if grid.headers is None:
        headers, cells = _split_header(cells, areas)
    else:
        headers = {at: grid.headers[at] for at in cells}
    cells = _without_row_numbers(cells, headers)
    start, end = _pair_columns(grid.place, cells, headers, areas)
    spare = [at for at in cells if at not in (start, end)]
    apart, notes = _weights(grid.place, cells[spare], headers)
    links = []
    for row, area, neighbour in cells[[start, end]].itertuples():
        if not area:
            raise InputError(f"{grid.place}, row {row}: the area is blank. Name it in every row.")
        if neighbour in NO_NEIGHBOUR and neighbour not in areas:
            links.append(Link(area, None, row))
        elif row in apart:
            links += [Link(area, None, row), Link(neighbour, None, row)]
        else:
            links.append(Link(area, neighbour, row))
    return Listing(grid.place, links, notes=notes)


def _split_header(cells: pd.DataFrame, areas: Areas) -> tuple[dict[int, str], pd.DataFrame]:
    """Titles, the header and footnotes are the rows at either end that name no area."""
    uses = cells.stack().value_counts()

    def is_data(row: pd.Series) -> bool:
        names = [name for name in row if name]
        if names == ["0", "1"] and "0" not in areas and uses["0"] == 1:
            # pandas's header for unnamed columns, unless the list may be counting from 0.
            return bool(areas.other_than(uses.index))
        if any(name in areas for name in names):
            return True
        # A pair that the table lacks must reach the error that names it.
        return len(names) > 1 and (
            any(uses[name] > 1 or re.fullmatch(NUMBER, name) for name in names)
            or all(areas.nearest(name, []) for name in names)
        )

    first = next((at for at in range(len(cells)) if is_data(cells.iloc[at])), None)
    if first is None:
        first = min(1, len(cells) - 1)
    last = len(cells)
    while last > first + 1 and _is_footnote(cells.iloc[last - 1], areas):
        last -= 1
    headers = cells.iloc[first - 1].to_dict() if first else dict.fromkeys(cells, "")
    return headers, cells.iloc[first:last]


def _is_footnote(row: pd.Series, areas: Areas) -> bool:
    words = [cell for cell in row if cell]
    is_prose = len(words) == 1 and " " in words[0]
    return is_prose and words[0] not in areas and not areas.nearest(words[0], [])


def _without_row_numbers(cells: pd.DataFrame, headers: dict[int, str]) -> pd.DataFrame:
    """R and pandas write them first, under no header. They may well look like areas."""
    first, *rest = cells.columns
    if len(rest) < 2 or headers[first] or not all(headers[at] for at in rest):
        return cells
    return cells[rest] if cells[first].str.isdigit().all() else cells


def _pair_columns(
    place: str, cells: pd.DataFrame, headers: dict[int, str], areas: Areas
) -> list[int]:
    columns = list(cells.columns)
    if len(columns) > 2:
        columns = [at for at in columns if not WEIGHT.fullmatch(headers[at])]
    if len(columns) > 2 and not any(headers.values()) and set(cells[columns[-1]]) == {"1"}:
        columns.pop()  # weights of 1 are no area, even where one is called that
    if len(columns) > 2:
        columns = [at for at in columns if _holds_areas(cells[at], areas)]
    if len(columns) != 2:
        raise InputError(
            f"{place} should have two columns of areas, but {len(columns)} could hold the labels "
            f"in {areas.place}, such as {quoted(areas.labels[:3])}. Give one pair of neighbours "
            "in each row, separated by a comma. Head any column of weights 'weight'."
        )
    return columns


def _holds_areas(cells: pd.Series, areas: Areas) -> bool:
    names = set(cells) - set(NO_NEIGHBOUR)
    return sum(name in areas for name in names) > MOSTLY * len(names)


def _weights(
    place: str, spare: pd.DataFrame, headers: dict[int, str]
) -> tuple[set[int], tuple[str, ...]]:
    """The rows whose weight is 0, and what was made of each further column."""
    apart: set[int] = set()
    notes = []
    for at in spare:
        column = f"column {headers[at]!r}" if headers[at] else f"column {at + 1}"
        values = pd.to_numeric(spare[at].str.replace(",", "."), errors="coerce")
        if WEIGHT.fullmatch(headers[at]):
            if not (valid := values >= 0).all():
                row = valid.idxmin()
                raise InputError(
                    f"{place}, row {row}, {column}: {spare[at][row]!r} is not a weight. "
                    "Write 1 for neighbours and 0 for others, or remove the column."
                )
            apart.update(values.index[values == 0])
            if values[values > 0].nunique() > 1:
                notes.append(f"The weights in {place} differ, but all neighbours count equally.")
        elif (values == 0).any() or spare[at].str.lower().eq("false").any():
            raise InputError(
                f"{place}, {column} may say that some pairs are not neighbours. If so, write 1 "
                "and 0 under the header 'weight'. If not, remove the column."
            )
        else:
            notes.append(f"In {place}, {column} was not used: every row is a pair of neighbours.")
    return apart, tuple(notes)
