"""Find a grid's limits and resolution, so that nobody has to by trial and error."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bayes_epi.errors import NotApplicable
from bayes_epi.posterior.target import Target
from bayes_epi.samplers.grid_layout import Grid, Layout, lay_out
from bayes_epi.samplers.starts import Guess, first_guess

SEARCH_CELLS = {1: 512, 2: 64, 3: 32}  # per axis
SEARCH_REACH = 5.0  # sinh(5) is 74 scales
MOST_SEARCHES = 30
CENTRED, ALIGNED = 0.5, 0.4  # the shift and the stretch, in scales, that are too small to chase
THIN_CELL = 1e-3  # of the fullest cell's mass
MOST_CELLS = 17_000_000
NEGLIGIBLE = 1e-10  # a slice of cells with less of the mass than this may be left off
SETTLED = 0.025  # the share of the mass that may move when every cell is halved
FARTHEST = 60.0  # sinh(60) is 1e25 scales


class Limits(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    closed: bool  # the grid that suggested them already enclosed the mass


def find_grid(target: Target, tabulate: Callable[[Target, Layout], Grid]) -> Grid:
    """Try layouts with `tabulate` until one encloses and resolves the posterior."""
    size = len(target.names)
    if size not in SEARCH_CELLS:
        raise NotApplicable(f"a grid serves 1 to 3 dimensions, and this posterior has {size}")
    grid_on = partial(tabulate, target)
    return _refined(_centred(first_guess(target), grid_on), grid_on)


def _centred(guess: Guess, grid_on: Callable[[Layout], Grid]) -> Grid:
    """A coarse grid that is centred on the posterior, and leans with it."""
    size = guess.centre.size
    reach = np.full(size, SEARCH_REACH)
    for _ in range(MOST_SEARCHES):
        grid = grid_on(lay_out(guess, -reach, reach, SEARCH_CELLS[size]))
        shift, stretch = _bulk(grid)
        if np.abs(shift).max() < CENTRED and np.abs(stretch - np.eye(size)).max() < ALIGNED:
            break
        guess = Guess(guess.centre + guess.factor @ shift, guess.factor @ stretch)
    return grid


def _refined(grid: Grid, grid_on: Callable[[Layout], Grid]) -> Grid:
    """Push the limits out until the edges are empty, then halve the cells until nothing moves.

    Each finer grid checks its edges again, because it may see what a coarser one stepped over.
    """
    guess = Guess(grid.layout.centre, grid.layout.factor)
    size, cells = grid.mass.ndim, grid.layout.cells
    while True:
        low, high, closed = _limits(grid)
        if max(-low.min(), high.max()) > FARTHEST:
            raise NotApplicable("the density does not fall off: the posterior may be improper")
        if not closed:
            grid = grid_on(lay_out(guess, low, high, cells))
            continue
        cells *= 2
        grid = grid_on(lay_out(guess, low, high, cells))
        if _limits(grid).closed and _roughness(grid) < SETTLED:
            return grid
        if (2 * cells) ** size > MOST_CELLS:
            raise NotApplicable(f"{cells**size:,} cells do not resolve this posterior's shape")


def _bulk(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The posterior's mean and Cholesky factor in the grid's own units."""
    axes = np.meshgrid(*grid.layout.sinh_midpoints, indexing="ij")
    points, mass = np.array([axis.ravel() for axis in axes]), grid.mass.ravel()
    # Heavy tails may have no moments, so the thinnest cells have no say.
    mass = np.where(mass > THIN_CELL * mass.max(), mass, 0.0)
    mean = points @ mass / mass.sum()
    deviations = points - mean[:, None]
    covariance = (deviations * mass) @ deviations.T / mass.sum()
    cell = grid.layout.width * np.hypot(1, mean)  # all the mass may sit in one
    return mean, np.linalg.cholesky(covariance + np.diag(cell**2 / 12))


def _limits(grid: Grid) -> Limits:
    """Limits that enclose the mass, and whether this grid's own did."""
    low, high, closed = [], [], True
    for axis, cells in enumerate(grid.mass.shape):
        occupied = np.flatnonzero(grid.marginal(axis) > NEGLIGIBLE)
        first, last = occupied[0], occupied[-1]
        closed &= first > 0 and last < cells - 1
        low.append(first - 1 if first > 0 else -cells // 4)
        high.append(last + 2 if last < cells - 1 else cells + cells // 4)
    origin, width = grid.layout.low, grid.layout.width
    return Limits(origin + width * low, origin + width * high, bool(closed))


def _roughness(grid: Grid) -> float:
    """The total variation distance from the same grid with cells twice as wide."""
    blocks = grid.mass.reshape([n for cells in grid.mass.shape for n in (cells // 2, 2)])
    coarse = blocks.mean(axis=tuple(range(1, blocks.ndim, 2)), keepdims=True)
    return float(np.abs(blocks - coarse).sum() / 2)
