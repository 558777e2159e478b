"""An adjacency matrix, whose columns are headed with the areas' names."""

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.neighbours.areas import Areas, as_name
from bayes_epi.io.neighbours.graph import MOSTLY, Link, Listing
from bayes_epi.io.tables.cells import Grid

FEWEST_COLUMNS = 3  # two columns are a list of pairs
BINARY = {"0", "1", "0.0", "1.0"}


def read_matrix(grid: Grid, cells: pd.DataFrame, areas: Areas) -> Listing | None:
    """None unless the cells are a square of numbers with zeros down its diagonal."""
    if cells.shape[1] < FEWEST_COLUMNS or abs(cells.shape[0] - cells.shape[1]) > 1:
        return None
    if grid.headers is not None:
        names, body = [as_name(grid.headers[at]) for at in cells], cells
    elif set(cells.iloc[0]) <= BINARY:
        raise _unlabelled(grid.place)
    else:
        names, body = list(cells.iloc[0]), cells.iloc[1:]
    labels = names
    if body.shape[1] == len(body) + 1:
        # A DataFrame's index comes last among its cells, and a file's row names first.
        at = -1 if grid.headers is not None and set(body.iloc[:, -1]) == set(names[:-1]) else 0
        labels, body = list(body.iloc[:, at]), body.drop(columns=body.columns[at])
        names = names[:-1] if at else names[1:]
    if body.shape[0] != body.shape[1] or len(body) < FEWEST_COLUMNS:
        return None
    weights = body.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    if not (weights >= 0).all() or not (weights == 0).any(axis=1).all():
        return None
    if sum(name in areas for name in names) <= MOSTLY * len(names):
        if not all(label in areas for label in labels):
            raise _unlabelled(grid.place)
        names = labels  # R heads the columns V1, V2 and so on
    if (weights > 1).any():
        raise InputError(
            f"{grid.place} is a matrix with values over 1, which may be distances. Write 1 for "
            "neighbours and 0 for others."
        )
    rows = [int(row) for row in body.index]
    links = [Link(label, None, row) for label, row in zip(labels, rows, strict=True)]
    links += [Link(labels[i], names[j], rows[i]) for i, j in np.argwhere(weights)]
    note = f"{grid.place} was read as an adjacency matrix: any value over 0 marks neighbours."
    return Listing(grid.place, links, names_islands=True, notes=(note,))


def _unlabelled(place: str) -> InputError:
    return InputError(
        f"{place} looks like an adjacency matrix, but does not say which area each row is. "
        "Head its columns with the table's labels, or list the pairs of neighbours."
    )
