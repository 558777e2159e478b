"""Draws that sit on a lattice, from rounding in a file or from a grid sampler."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import minimum_filter1d

from bayes_epi.comparison.probes import Yardstick
from bayes_epi.draws import Draws, without_repeats

FINE_ENOUGH = 0.002  # a step below this many posterior sds moves no probe


class Lattice:
    """The step between neighbouring values, for each parameter that has one."""

    def __init__(self, draws: Draws, yardstick: Yardstick) -> None:
        self.rows: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.coarseness = dict.fromkeys(draws.names, 0.0)  # the usual step, in posterior sds
        for j, series in enumerate(draws.values):
            arrivals = without_repeats(series)
            points, visits = np.unique(arrivals, return_counts=True)
            # Only on a lattice does a chain come back to a value that it has left.
            returns = points.size < 0.9 * (arrivals.size - 1)
            # Where the density has a spike, as a variance's may at 0, even a fine step matters.
            spike = visits.max() > 5 + FINE_ENOUGH * arrivals.size / 2
            if yardstick.discrete[j] or points.size < 2 or not (returns or spike):
                continue
            # Gaps in a tail span several steps, and rounding to significant digits makes steps
            # vary with size, so take the smallest gap nearby.
            gaps = np.diff(points)
            steps = minimum_filter1d(np.append(gaps, gaps[-1]), size=11, mode="nearest")
            some = series[:: 1 + series.size // 9_973]
            coarseness = np.quantile(steps[np.searchsorted(points, some)], 0.75) / yardstick.sd[j]
            if coarseness > FINE_ENOUGH or spike:
                self.rows[j], self.coarseness[draws.names[j]] = (points, steps), coarseness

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
