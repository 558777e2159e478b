"""Draws that sit on a lattice, from rounding in a file or from a grid sampler."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.ndimage import minimum_filter1d

from bayes_epi.draws import Draws, without_repeats
from bayes_epi.verdict.digits import rounding_steps
from bayes_epi.verdict.probes import Yardstick

FINE_ENOUGH = 0.002  # a step below this many posterior sds moves no probe
FINE_ACROSS = 0.02  # nor does one below this many widths of a ridge

type Steps = tuple[np.ndarray, np.ndarray]  # the distinct values, and the step at each


class Lattice:
    """The step between neighbouring values, for each parameter that has one."""

    def __init__(
        self, draws: Draws, yardstick: Yardstick, leeway: Mapping[str, float] | None = None
    ) -> None:
        """`leeway` is a parameter's sd given the others, which on a ridge is far below its sd."""
        self.rows: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.coarseness = dict.fromkeys(draws.names, 0.0)  # the usual step, in posterior sds
        self.hides_a_ridge = False
        for j, (name, series) in enumerate(zip(draws.names, draws.values, strict=True)):
            if yardstick.discrete[j]:
                continue
            if draws.particles is not None:  # copies come back to a value without any lattice
                series = series[np.sort(np.unique(draws.particles, return_index=True)[1])]
            sd = yardstick.sd[j]
            room = (leeway or {}).get(name, sd)
            if found := _revisited(series, sd) or _rounded(series, room):
                step = _usual_step(series, *found)
                self.rows[j], self.coarseness[name] = found, step / sd
                self.hides_a_ridge |= step > room / 2

    def blur(self, draws: Draws) -> Draws:
        """Round each value to the lattice, and then spread it evenly over its cell."""
        if not self.rows:
            return draws
        rng = np.random.default_rng(0)
        values = draws.values.copy()
        for j, (points, steps) in self.rows.items():
            nearest = np.searchsorted((points[1:] + points[:-1]) / 2, values[j])
            anchor, step = points[nearest], steps[nearest]
            cells = np.round((values[j] - anchor) / step) + rng.uniform(-0.5, 0.5, draws.size)
            values[j] = anchor + step * cells
        return replace(draws, values=values)


def _revisited(series: np.ndarray, sd: float) -> Steps | None:
    """Only on a lattice does a chain come back to a value that it has left."""
    arrivals = without_repeats(series)
    points, visits = np.unique(arrivals, return_counts=True)
    returns = points.size < 0.9 * (arrivals.size - 1)
    # Where the density has a spike, as a variance's may at 0, even a fine step matters.
    spike = visits.max() > 5 + FINE_ENOUGH * arrivals.size / 2
    if points.size < 2 or not (returns or spike):
        return None
    # Gaps in a tail span several steps, and rounding to significant digits makes steps vary with
    # size, so take the smallest gap nearby.
    gaps = np.diff(points)
    steps = minimum_filter1d(np.append(gaps, gaps[-1]), size=11, mode="nearest")
    matters = spike or _usual_step(series, points, steps) > FINE_ENOUGH * sd
    return (points, steps) if matters else None


def _rounded(series: np.ndarray, leeway: float) -> Steps | None:
    """Digits too many for a value to recur may still be too few for a narrow ridge."""
    if np.median(rounding_steps(series[:: 1 + series.size // 199])) < FINE_ACROSS * leeway:
        return None
    points = np.unique(series)
    return (points, rounding_steps(points)) if points.size > 1 else None


def _usual_step(series: np.ndarray, points: np.ndarray, steps: np.ndarray) -> float:
    some = series[:: 1 + series.size // 9_973]
    return float(np.quantile(steps[np.searchsorted(points, some)], 0.75))
