"""Neighbours from a map: two areas are neighbours if they share a point (queen contiguity)."""

import json
import warnings
import zipfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io import delimited
from bayes_epi.io.neighbours.areas import Areas, quoted
from bayes_epi.io.neighbours.attribute import naming_attribute
from bayes_epi.io.neighbours.graph import MOSTLY, Link, Listing, Neighbours, to_graph

GEOJSON = (".geojson", ".json")
# GDAL goes by content, and some of its formats fetch from the network, so the start is checked.
SIGNATURES = {".shp": b"\x00\x00\x27\x0a", ".gpkg": b"SQLite format 3"}
SUFFIXES = (*GEOJSON, *SIGNATURES, ".zip")


def from_file(name: str, areas: Areas) -> Neighbours:
    _require_extra(name)
    from pyogrio.errors import DataLayerError, DataSourceError
    from shapely.errors import ShapelyError

    unreadable = (DataSourceError, DataLayerError, ShapelyError, zipfile.BadZipFile)
    try:
        frame = _geojson(name) if Path(name).suffix.lower() in GEOJSON else _layer(name)
    except InputError:
        raise
    except (*unreadable, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{name} cannot be read as boundaries ({error}). Export it again as a GeoJSON "
            "FeatureCollection, a GeoPackage, or a shapefile with its .shx and .dbf beside it."
        ) from error
    return from_frame(frame, name, areas)


def from_frame(frame: Any, place: str, areas: Areas) -> Neighbours:
    _require_extra(place)
    import geopandas
    from libpysal.graph import Graph

    from bayes_epi.io.neighbours.outlines import outlines

    if frame.empty:
        raise InputError(f"{place} holds no shapes. Export the areas' boundaries again.")
    attributes = pd.DataFrame(frame.drop(columns=frame.geometry.name))
    if frame.index.name or frame.index.dtype.kind not in "iu":  # else they are row numbers
        attributes = attributes.reset_index(allow_duplicates=True)
    header, names = naming_attribute(attributes, place, areas)
    notes = [
        f"Neighbours are areas whose boundaries in {place} share a point. They were matched to "
        f"the table by attribute {header!r}."
    ]
    shapes = _polygons(frame.geometry.set_axis(names), place, notes)
    if shapes.index.has_duplicates:
        repeated = list(shapes.index[shapes.index.duplicated()].unique())
        notes.append(f"Several shapes are labelled {quoted(repeated)}. Each label is one area.")
        shapes = geopandas.GeoDataFrame(geometry=shapes).dissolve(level=0).geometry
    # Not by shared corners, which misses a corner on another's side, and borders that overlap.
    touching = Graph.build_fuzzy_contiguity(shapes).neighbors
    links = [Link(name, None) for name in shapes.index]
    links += [Link(name, other) for name, others in touching.items() for other in others]
    where = f"{place}, attribute {header!r}"
    graph = to_graph(Listing(where, links, names_islands=True, notes=tuple(notes)), areas)
    if len(np.unique(graph.edges)) < MOSTLY * len(areas):
        raise InputError(
            f"Most shapes in {place} touch no other, as happens when each is simplified alone. "
            "Use boundaries that meet, or list the pairs of neighbours."
        )
    in_order = shapes.groupby([areas.position(name) for name in shapes.index])
    return replace(graph, outlines=outlines([list(group) for _, group in in_order], shapes.crs))


def _require_extra(place: str) -> None:
    if not (find_spec("geopandas") and find_spec("libpysal")):
        raise InputError(
            f"Reading boundaries from {place} needs geopandas and libpysal: "
            "pip install geopandas libpysal. An edge list or a GAL file needs neither."
        )


def _geojson(name: str) -> Any:
    import geopandas

    features = json.loads(delimited.decode(Path(name).read_bytes(), name))["features"]
    features = [feature | {"properties": feature.get("properties")} for feature in features]
    frame = geopandas.GeoDataFrame.from_features(features)
    if any("id" in feature for feature in features):
        header = "feature id" if "id" in frame else "id"
        frame[header] = pd.Series([feature.get("id") for feature in features], dtype=object)
    return frame


def _layer(name: str) -> Any:
    import geopandas

    path = Path(name).resolve()
    address, suffix = str(path), path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            member = _only([m for m in archive.namelist() if _is_map(Path(m))], name)
            address, suffix = f"/vsizip/{{{path}}}/{member}", Path(member).suffix.lower()
            with archive.open(member) as inner:
                start = inner.read(len(SIGNATURES[suffix]))
    else:
        with path.open("rb") as file:
            start = file.read(len(SIGNATURES[suffix]))
    if start != SIGNATURES[suffix]:
        raise ValueError(f"it is not a {suffix} file")
    with warnings.catch_warnings(action="ignore"):  # GDAL's remarks on what it repaired
        layers = geopandas.list_layers(address).dropna(subset="geometry_type")
        of_areas = layers[~layers["geometry_type"].str.contains("Point|Line")]
        return geopandas.read_file(address, layer=_only(list(of_areas["name"]), name))


def _is_map(member: Path) -> bool:
    return member.suffix.lower() in SIGNATURES and not member.name.startswith("._")  # macOS's


def _only(maps: list[str], name: str) -> str:
    if len(maps) != 1:
        held = f"several maps, {quoted(maps)}" if maps else "no shapefile or layer of polygons"
        raise InputError(f"{name} holds {held}. Save the areas' boundaries as a file of their own.")
    return maps[0]


def _polygons(shapes: Any, place: str, notes: list[str]) -> Any:
    if "" in shapes.index:
        raise InputError(
            f"{place}: shape {list(shapes.index).index('') + 1} has no label. Name it or remove it."
        )
    invalid = list(shapes.index[~shapes.is_valid])
    shapes = shapes.make_valid(method="structure", keep_collapsed=False)
    with warnings.catch_warnings(action="ignore"):  # in degrees, but only its sign is needed
        flat = list(shapes.index[~(shapes.area > 0)])
    if flat:
        raise InputError(
            f"{place} has no polygon for {quoted(flat)}. Points and lines have no borders: give "
            "the areas' boundaries, or list the pairs of neighbours."
        )
    if invalid:
        notes.append(f"The boundaries of {quoted(invalid)} were not valid, and were repaired.")
    return shapes
