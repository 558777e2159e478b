"""Boundaries made small enough to save and to draw. Importing this needs the maps extra."""

from typing import Any

import numpy as np
import shapely

from bayes_epi.io.neighbours.graph import Outlines

SPAN = 4_000  # whole units along the map's longer side, some four to a pixel
MOST_POINTS = 80_000  # under 1 MB, in the report and in result.json
TOLERANCES = (1, 2, 4, 8, 16, 32)  # in those units: the first that gives few enough points
FULL_TURN = 360


def outlines(areas: list[list[Any]], crs: Any) -> Outlines:
    """Each area's rings, holes among them, with north up and the same scale on both axes."""
    shapes = np.array([shapely.union_all(pieces) for pieces in areas])
    west, south, east, north = shapely.total_bounds(shapes)
    could_be_degrees = west >= -180 and east <= FULL_TURN and south >= -90 and north <= 90
    if crs.is_geographic if crs else could_be_degrees:
        shapes = _flattened(shapes, latitude=(south + north) / 2)
        west, south, east, north = shapely.total_bounds(shapes)
    scale = SPAN / max(east - west, north - south)
    shapes = shapely.transform(shapes, lambda points: (points - [west, south]) * scale)
    for tolerance in TOLERANCES:
        simple = [_rings(shape, tolerance) for shape in shapes]
        if sum(len(ring) for rings in simple for ring in rings) <= MOST_POINTS:
            break
    return simple


def _flattened(shapes: np.ndarray, latitude: float) -> np.ndarray:
    """A degree of longitude shrinks towards the poles, and Alaska and Fiji straddle 180°."""
    longitudes = shapely.get_coordinates(shapes)[:, 0]
    wraps = np.ptp(longitudes % FULL_TURN) < np.ptp(longitudes) / 2

    def flatten(points: np.ndarray) -> np.ndarray:
        x = points[:, 0] % FULL_TURN if wraps else points[:, 0]
        return np.column_stack([x * np.cos(np.radians(latitude)), points[:, 1]])

    return shapely.transform(shapes, flatten)


def _rings(shape: Any, tolerance: float) -> list[list[list[float]]]:
    """Specks are dropped, but no area loses its largest piece."""
    pieces = shapely.get_parts(shape)
    sizes = shapely.area(pieces)
    kept = pieces[sizes >= min(sizes.max(), tolerance**2)]
    rings = shapely.get_rings(shapely.simplify(kept, tolerance))
    # A ring's last point repeats its first.
    return [np.rint(shapely.get_coordinates(ring)[:-1]).astype(int).tolist() for ring in rings]
