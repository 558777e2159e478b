"""Where a grid's cells lie.

The axes are even in a coordinate w. The unbounded position is centre + factor @ sinh(w):
`factor` leans the grid along any correlation, and sinh widens the cells in the tails, so that
a few cells reach across heavy ones. Cells are numbered row by row.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import int64, types

from bayes_epi.posterior.target import MATRIX, VECTOR, helper
from bayes_epi.samplers.moves import scale_and_shift
from bayes_epi.samplers.starts import Guess


class Layout(NamedTuple):
    centre: np.ndarray
    factor: np.ndarray
    low: np.ndarray  # where each axis begins
    width: np.ndarray  # of one cell, on each axis
    cells: int  # on each axis
    sinh_midpoints: np.ndarray  # shaped (axis, cell)
    log_cosh_midpoints: np.ndarray  # the log Jacobian of sinh, in the same shape


LAYOUT = types.NamedTuple((VECTOR, MATRIX, VECTOR, VECTOR, int64, MATRIX, MATRIX), Layout)


@dataclass(frozen=True)
class Grid:
    layout: Layout
    mass: np.ndarray  # of each cell; sums to 1
    log_total: float  # the log of the density's integral
    has_holes: bool  # the density is zero somewhere inside the limits

    def marginal(self, axis: int) -> np.ndarray:
        others = tuple(other for other in range(self.mass.ndim) if other != axis)
        return self.mass.sum(axis=others)


def lay_out(guess: Guess, low: np.ndarray, high: np.ndarray, cells: int) -> Layout:
    width = (high - low) / cells
    midpoints = low[:, None] + width[:, None] * (np.arange(cells) + 0.5)
    return Layout(
        centre=guess.centre,
        factor=guess.factor,
        low=low,
        width=width,
        cells=cells,
        sinh_midpoints=np.sinh(midpoints),
        log_cosh_midpoints=np.log(np.cosh(midpoints)),
    )


@helper
def locate_midpoint(layout: Layout, cell: int, position: np.ndarray) -> float:
    """Write the middle of `cell` into `position`, and return the log Jacobian there."""
    log_jacobian, rest = 0.0, cell
    for axis in range(position.size - 1, -1, -1):
        rest, index = divmod(rest, layout.cells)
        position[axis] = layout.sinh_midpoints[axis, index]
        log_jacobian += layout.log_cosh_midpoints[axis, index]
    scale_and_shift(position, layout.factor, layout.centre)
    return log_jacobian
