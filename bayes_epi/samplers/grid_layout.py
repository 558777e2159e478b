"""Find a grid's limits and resolution, so that nobody has to by trial and error.

The axes are even in a coordinate w. The unbounded position is centre + factor @ sinh(w):
`factor` leans the grid along any correlation, and sinh widens the cells in the tails, so that
a few cells reach across heavy ones.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import int64

from bayes_epi.errors import NotApplicable
from bayes_epi.posterior.target import DENSITY, MATRIX, VECTOR, Target, helper, kernel, loop_for
from bayes_epi.samplers.starts import Guess, first_guess
from bayes_epi.samplers.unbounded import log_height

SEARCH_CELLS = {1: 512, 2: 64, 3: 32}  # per axis
MOST_CELLS = 17_000_000
NEGLIGIBLE = 1e-10  # a slice of cells with less of the mass than this may be left off
SETTLED = 0.025  # the share of the mass that may move when every cell is halved
FARTHEST = 60.0  # sinh(60) is 1e25 scales


@dataclass(frozen=True)
class Grid:
    guess: Guess
    low: np.ndarray
    width: np.ndarray  # of one cell, on each axis
    mass: np.ndarray  # of each cell; sums to 1
    log_total: float  # the log of the density's integral
    has_holes: bool  # the density is zero somewhere inside the limits

    def midpoints(self, axis: int) -> np.ndarray:
        return self.low[axis] + self.width[axis] * (np.arange(self.mass.shape[axis]) + 0.5)

    def marginal(self, *axes: int) -> np.ndarray:
        return self.mass.sum(axis=tuple(set(range(self.mass.ndim)) - set(axes)))


@helper
def locate(sinh_w: np.ndarray, centre: np.ndarray, factor: np.ndarray, free: np.ndarray) -> None:
    for j in range(free.size):
        free[j] = centre[j]
        for k in range(j + 1):
            free[j] += factor[j, k] * sinh_w[k]


@kernel(DENSITY, VECTOR, VECTOR, VECTOR, VECTOR, MATRIX, MATRIX, MATRIX, int64)
def _log_heights(
    log_density: Callable,
    data: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    centre: np.ndarray,
    factor: np.ndarray,
    sinh_axes: np.ndarray,
    log_cosh_axes: np.ndarray,
    cells: int,
) -> np.ndarray:
    size = centre.size
    sinh_w, free, theta = np.empty(size), np.empty(size), np.empty(size)
    heights = np.zeros(cells**size)
    for cell in range(heights.size):
        rest = cell
        for j in range(size - 1, -1, -1):
            rest, index = divmod(rest, cells)
            sinh_w[j] = sinh_axes[j, index]
            heights[cell] += log_cosh_axes[j, index]  # the Jacobian of sinh
        locate(sinh_w, centre, factor, free)
        heights[cell] += log_height(log_density, data, lower, upper, free, theta)
    return heights


def tabulate(target: Target, guess: Guess, low: np.ndarray, high: np.ndarray, cells: int) -> Grid:
    """Evaluate the density at the middle of every cell."""
    width = (high - low) / cells
    axes = low[:, None] + width[:, None] * (np.arange(cells) + 0.5)
    function = target.density_function
    with np.errstate(all="ignore"):
        heights = loop_for(_log_heights, function)(
            *(function, target.data, target.lower, target.upper, guess.centre, guess.factor),
            *(np.sinh(axes), np.log(np.cosh(axes)), cells),
        )
    heights[np.isnan(heights)] = -np.inf
    peak = heights.max()
    if not np.isfinite(peak):
        raise NotApplicable(f"the highest log density on the grid is {peak}")
    mass = np.exp(heights - peak).reshape((cells,) * low.size)
    total = mass.sum()
    log_total = peak + np.log(total) + np.log(width * np.diag(guess.factor)).sum()
    return Grid(guess, low, width, mass / total, log_total, bool(np.isinf(heights).any()))


def find_grid(target: Target) -> Grid:
    size = len(target.names)
    if size not in SEARCH_CELLS:
        raise NotApplicable(f"a grid serves 1 to 3 dimensions, and this posterior has {size}")
    cells = SEARCH_CELLS[size]
    reach = np.full(size, 5.0)

    # Centre and lean the grid on the posterior.
    guess = first_guess(target)
    for _ in range(30):
        grid = tabulate(target, guess, -reach, reach, cells)
        shift, stretch = _bulk(grid)
        if np.abs(shift).max() < 0.5 and np.abs(stretch - np.eye(size)).max() < 0.4:
            break
        guess = Guess(guess.centre + guess.factor @ shift, guess.factor @ stretch)

    # Push the limits out until the edges are empty, then halve the cells until nothing moves.
    # Each finer grid checks its edges again, because it may see what a coarser one stepped over.
    while True:
        low, high, closed = _limits(grid)
        if max(-low.min(), high.max()) > FARTHEST:
            raise NotApplicable("the density does not fall off: the posterior may be improper")
        if not closed:
            grid = tabulate(target, grid.guess, low, high, cells)
            continue
        grid = tabulate(target, grid.guess, low, high, 2 * cells)
        if _limits(grid)[2] and _roughness(grid) < SETTLED:
            return grid
        cells *= 2
        if (2 * cells) ** size > MOST_CELLS:
            raise NotApplicable(f"{cells**size:,} cells do not resolve this posterior's shape")


def _bulk(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The posterior's mean and Cholesky factor in the grid's own units."""
    size = grid.mass.ndim
    axes = np.meshgrid(*(np.sinh(grid.midpoints(j)) for j in range(size)), indexing="ij")
    points, mass = np.array([axis.ravel() for axis in axes]), grid.mass.ravel()
    # Heavy tails may have no moments, so the thinnest cells have no say.
    mass = np.where(mass > 1e-3 * mass.max(), mass, 0.0)
    mean = points @ mass / mass.sum()
    deviations = points - mean[:, None]
    covariance = (deviations * mass) @ deviations.T / mass.sum()
    cell = grid.width * np.hypot(1, mean)  # all the mass may sit in one
    return mean, np.linalg.cholesky(covariance + np.diag(cell**2 / 12))


def _limits(grid: Grid) -> tuple[np.ndarray, np.ndarray, bool]:
    """Limits that enclose the mass, and whether this grid's own did."""
    low, high, closed = [], [], True
    for axis, cells in enumerate(grid.mass.shape):
        occupied = np.flatnonzero(grid.marginal(axis) > NEGLIGIBLE)
        first, last = occupied[0], occupied[-1]
        closed &= first > 0 and last < cells - 1
        low.append(first - 1 if first > 0 else -cells // 4)
        high.append(last + 2 if last < cells - 1 else cells + cells // 4)
    return grid.low + grid.width * low, grid.low + grid.width * high, bool(closed)


def _roughness(grid: Grid) -> float:
    """The total variation distance from the same grid with cells twice as wide."""
    blocks = grid.mass.reshape([n for cells in grid.mass.shape for n in (cells // 2, 2)])
    coarse = blocks.mean(axis=tuple(range(1, blocks.ndim, 2)), keepdims=True)
    return float(np.abs(blocks - coarse).sum() / 2)
