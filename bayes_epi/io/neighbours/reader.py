"""Tell which kind of source the neighbours come from, and hand it to its reader."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io import delimited
from bayes_epi.io.neighbours import boundaries
from bayes_epi.io.neighbours.areas import Areas, as_name, quoted
from bayes_epi.io.neighbours.edge_list import read_edge_list
from bayes_epi.io.neighbours.gal import read_gal
from bayes_epi.io.neighbours.graph import Link, Listing, Neighbours, to_graph
from bayes_epi.io.tables.cells import Grid, read_grids

IN_MEMORY = "the neighbours argument"
KINDS = "an edge list, a GAL file, or boundaries as GeoJSON, a shapefile or a GeoPackage"
OTHER_FORMATS = (".adj", ".graph", ".gwt", ".kwt", ".kml", ".kmz", ".topojson", ".dbf", ".shx")


def read_neighbours(
    source: Any, areas: Sequence[str], column: str, table_source: str
) -> Neighbours:
    """The graph of `areas`, which are the distinct labels in `column` of `table_source`."""
    known = Areas(areas, column, table_source)
    if isinstance(source, str | os.PathLike):
        return _from_file(os.fspath(source), known)
    if isinstance(source, pd.DataFrame) and any(kind.name == "geometry" for kind in source.dtypes):
        return boundaries.from_frame(source, IN_MEMORY, known)
    return to_graph(_from_memory(source, known), known)


def _from_file(name: str, areas: Areas) -> Neighbours:
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", name):
        raise InputError(f"{name} is not a local file. Download it, and give its path.")
    path = Path(name)
    if path.is_dir():
        raise InputError(f"{name} is a folder. Name one file: {KINDS}.")
    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"{name}: a {path.suffix} file is not read. Give {KINDS}.")
    try:
        if path.suffix.lower() in boundaries.SUFFIXES:
            path.stat()  # GDAL would take some paths that are no file for addresses
            return boundaries.from_file(name, areas)
        if path.suffix.lower() == ".gal":
            return to_graph(read_gal(delimited.decode(path.read_bytes(), name), name), areas)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    return _from_sheets(read_grids(name, ""), areas)


def _from_sheets(grids: list[Grid], areas: Areas) -> Neighbours:
    found, errors = {}, []
    for grid in sorted(grids, key=lambda grid: -grid.cells.size):
        try:
            found[grid.sheet] = to_graph(read_edge_list(grid, areas), areas)
        except InputError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    if len(found) > 1:
        raise InputError(
            f"{grids[0].source}: sheets {quoted(found)} all list neighbours. "
            "Save the one you want as a file of its own."
        )
    return next(iter(found.values()))


def _from_memory(source: Any, areas: Areas) -> Listing:
    if isinstance(getattr(source, "neighbors", None), Mapping):  # libpysal's W and Graph
        return Listing(IN_MEMORY, _links(source.neighbors), names_islands=True, both_ways=True)
    if isinstance(source, Mapping):
        is_two_columns = len(source) == 2 and not any(as_name(key) in areas for key in source)
        if not is_two_columns:
            return Listing(IN_MEMORY, _links(source), names_islands=True)
    elif not isinstance(source, pd.DataFrame):
        source = _pairs(source)
    grid = read_grids(source, "")[0]
    return read_edge_list(Grid(IN_MEMORY, grid.cells.astype(object), grid.headers), areas)


def _links(neighbours: Mapping[Any, Any]) -> list[Link]:
    links = []
    for area, others in neighbours.items():
        if not _is_list(others):
            raise InputError(f"{IN_MEMORY}: give {area!r} a list of neighbours, not {others!r}.")
        links.append(Link(as_name(area), None))
        links += [Link(as_name(area), as_name(other)) for other in others]
    return links


def _pairs(source: Any) -> pd.DataFrame:
    rows = [list(row) if _is_list(row) else [] for row in source] if _is_list(source) else [[]]
    if any(len(row) != 2 for row in rows):
        raise InputError(
            f"{IN_MEMORY} must be a path, a DataFrame or list of pairs, a dict of lists, a "
            "GeoDataFrame or a libpysal W. Give a matrix as a DataFrame with the areas' names."
        )
    return pd.DataFrame(rows, columns=["area", "neighbour"], dtype=object)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)
