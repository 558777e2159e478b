"""Maps of the areas, for a template to draw. All three use one copy of the outlines."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayes_epi.report.effects import SURE, Ranking
from bayes_epi.result import Effects

# Brewer's RdBu and PRGn, which colour-blind readers can tell apart.
BLUE_TO_RED = ("#2166ac", "#67a9cf", "#d1e5f0", "#f7f7f7", "#fddbc7", "#ef8a62", "#b2182b")
GREEN_TO_PURPLE = ("#1b7837", "#a6dba0", "#f7f7f7", "#c2a5cf", "#762a83")
NO_VALUE = "#9a9a9a"
PROBABILITY_BREAKS = (1 - SURE, 0.2, 0.8, SURE)
# The breaks above 1, from narrow to wide. Those below are their reciprocals.
RATIO_BREAKS = ((1.02, 1.05, 1.1), (1.05, 1.1, 1.25), (1.1, 1.25, 1.5), (1.1, 1.5, 2), (1.25, 2, 4))
DIFFERENCE_BREAKS = (0.2, 0.5, 1)  # times a round number
REACH_QUANTILE = 0.9  # about a tenth of the smoothed values take the darkest colours
WIDE = 1.5  # times the height
BORDER = 0.01  # of the width of a typical area


@dataclass(frozen=True)
class Scale:
    breaks: Sequence[float]
    colours: Sequence[str]
    labels: list[str]  # one for each break

    def colour(self, value: float) -> str:
        """A value on a break takes the paler colour, on either side of the centre."""
        if math.isnan(value):
            return NO_VALUE
        place = bisect_left if value >= self.breaks[len(self.breaks) // 2] else bisect_right
        return self.colours[place(self.breaks, value)]


@dataclass(frozen=True)
class Map:
    title: str
    scale: Scale
    colours: list[str]
    figures: list[str]


@dataclass(frozen=True)
class Atlas:
    view_box: str
    paths: list[str]
    border: float
    is_wide: bool  # side by side, the maps would be too small to read
    maps: list[Map]

    @property
    def has_gaps(self) -> bool:
        return any(NO_VALUE in each.colours for each in self.maps)


def atlas(ranking: Ranking) -> Atlas | None:
    effects, levels = ranking.effects, ranking.levels
    points = np.array([point for rings in effects.outlines for ring in rings for point in ring])
    if not points.size:
        return None
    (west, south), (east, north) = points.min(axis=0), points.max(axis=0)
    shared = _shared_scale(effects)
    chance = Scale(PROBABILITY_BREAKS, GREEN_TO_PURPLE, [f"{p:.0%}" for p in PROBABILITY_BREAKS])
    word = "ratio" if effects.is_ratio else "difference"
    layers = [
        (f"Raw {word}", shared, effects.raw, [each.raw_text for each in levels]),
        (f"Smoothed {word}", shared, effects.q50, [each.estimate for each in levels]),
        (f"P({word} > {ranking.no_effect})", chance, effects.above, [e.above for e in levels]),
    ]
    return Atlas(
        view_box=f"{west:g} {-north:g} {east - west:g} {north - south:g}",
        paths=["".join(map(_path, rings)) for rings in effects.outlines],
        border=round(BORDER * max(east - west, north - south) / math.sqrt(len(levels)), 3),
        is_wide=east - west > WIDE * (north - south),
        maps=[
            Map(title, scale, [scale.colour(value) for value in values], figures)
            for title, scale, values, figures in layers
            if values
        ],
    )


def _shared_scale(effects: Effects) -> Scale:
    """Fitted to the smoothed values, as the raw ones of small areas would flatten them."""
    with np.errstate(divide="ignore"):
        distances = np.abs(np.log(effects.q50) if effects.is_ratio else effects.q50)
    finite = distances[np.isfinite(distances)]
    reach = float(np.quantile(finite, REACH_QUANTILE)) if finite.any() else 1.0
    if effects.is_ratio:
        upper = min(RATIO_BREAKS, key=lambda breaks: abs(math.log(breaks[-1]) - reach))
        breaks = [*(1 / each for each in reversed(upper)), *upper]
        return Scale(breaks, BLUE_TO_RED, [f"{round(each, 2):g}" for each in breaks])
    steps = [float(f"{reach:.0e}") * share for share in DIFFERENCE_BREAKS]
    breaks = [*(-each for each in reversed(steps)), *steps]
    return Scale(breaks, BLUE_TO_RED, [f"{each:g}" for each in breaks])


def _path(ring: list[list[float]]) -> str:
    """Steps take fewer digits than positions. In SVG, y grows downwards."""
    steps = " ".join(f"{x - x0:g} {y0 - y:g}" for (x0, y0), (x, y) in pairwise(ring))
    return f"M{ring[0][0]:g} {-ring[0][1]:g}l{steps}z".replace(" -", "-")
