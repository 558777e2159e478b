"""Grid sampling in one to three dimensions: evaluate, normalise, draw.

`grid_layout` says where the cells lie, and `grid_sizing` chooses their limits and number.
"""

from functools import cache

import numpy as np
from numba import boolean

from bayes_epi.draws import Draws
from bayes_epi.errors import NotApplicable
from bayes_epi.posterior.target import (
    BOUNDED_DENSITY,
    OUTPUT,
    RNG,
    VECTOR,
    BoundedDensity,
    Bounds,
    Target,
    helper,
    kernel,
    loop_for,
)
from bayes_epi.samplers.chains import Chain, run_chains
from bayes_epi.samplers.grid_layout import LAYOUT, Grid, Layout, locate_midpoint
from bayes_epi.samplers.grid_limits import within
from bayes_epi.samplers.grid_sizing import find_grid
from bayes_epi.samplers.moves import record, scale_and_shift
from bayes_epi.samplers.unbounded import constrain, unbounded_log_density
from bayes_epi.wording import count


def evaluate(target: BoundedDensity, layout: Layout) -> np.ndarray:
    """The log density at the middle of every cell."""
    size = layout.centre.size
    position, theta = np.empty(size), np.empty(size)
    log_densities = np.empty(layout.cells**size)
    for cell in range(log_densities.size):
        log_jacobian = locate_midpoint(layout, cell, position)
        log_densities[cell] = log_jacobian + unbounded_log_density(target, position, theta)
    return log_densities


def normalise(log_densities: np.ndarray, layout: Layout) -> Grid:
    """Turn the log densities into masses that sum to 1."""
    peak = log_densities.max()
    if not np.isfinite(peak):
        raise NotApplicable(f"the highest log density on the grid is {peak}")
    mass = np.exp(log_densities - peak).reshape((layout.cells,) * layout.centre.size)
    total = mass.sum()
    log_cell_volume = np.log(layout.width * np.diag(layout.factor)).sum()
    log_total = peak + np.log(total) + log_cell_volume
    return Grid(layout, mass / total, log_total, has_holes=bool(np.isinf(log_densities).any()))


def draw(
    target: BoundedDensity,
    layout: Layout,
    cumulative: np.ndarray,
    has_holes: bool,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    """Fill `out`. `cumulative[i]` is the mass of the first i cells."""
    size, draws = out.shape
    lower, upper = target.lower, target.upper
    position, theta = np.empty(size), np.empty(size)
    for i in range(draws):
        pick_point(layout, cumulative, rng, position)
        # A cell can straddle the edge of the support.
        while has_holes and not unbounded_log_density(target, position, theta) > -np.inf:
            pick_point(layout, cumulative, rng, position)
        constrain(position, lower, upper, theta)
        record(theta, out, i)


@helper
def pick_point(
    layout: Layout, cumulative: np.ndarray, rng: np.random.Generator, position: np.ndarray
) -> None:
    """Draw the first axis from its marginal, then each other axis given those before it."""
    first, span = 0, layout.cells**position.size  # the run of cells that is still in play
    for axis in range(position.size):
        stride = span // layout.cells
        index = pick_index(cumulative[first : first + span + 1 : stride], rng)
        first, span = first + index * stride, stride
        # Land anywhere in the cell, so that the draws show no lattice.
        position[axis] = np.sinh(layout.low[axis] + layout.width[axis] * (index + rng.random()))
    scale_and_shift(position, layout.factor, layout.centre)


@helper
def pick_index(totals: np.ndarray, rng: np.random.Generator) -> int:
    """Choose i with probability in proportion to totals[i + 1] - totals[i], by bisection."""
    below, above = 0, totals.size - 1
    chosen_total = rng.uniform(totals[below], totals[above])
    while above - below > 1:
        middle = (below + above) // 2
        if totals[middle] <= chosen_total:
            below = middle
        else:
            above = middle
    return below


_compiled_evaluate = kernel(BOUNDED_DENSITY, LAYOUT)(evaluate)
_compiled_draw = kernel(BOUNDED_DENSITY, LAYOUT, VECTOR, boolean, RNG, OUTPUT)(draw)


def tabulate(target: Target, layout: Layout) -> Grid:
    loop = loop_for(_compiled_evaluate, target.density_function)
    with np.errstate(all="ignore"):
        log_densities = loop(target.bounded_density, layout)
    log_densities[np.isnan(log_densities)] = -np.inf
    return normalise(log_densities, layout)


def sample(
    target: Target,
    *,
    draws: int = 10_000,
    chains: int = 4,
    seed: int = 0,
    limits: Bounds | None = None,
) -> Draws:
    """Sample from a grid that finds its own limits, unless `limits` sets some by hand."""
    loop = loop_for(_compiled_draw, target.density_function)
    inner = within(target, limits) if limits else target

    @cache
    def sized_grid() -> Grid:
        return find_grid(inner, tabulate)

    def prepare() -> Chain:
        grid = sized_grid()
        cumulative = np.concatenate([[0.0], np.cumsum(grid.mass)])

        def chain(rng: np.random.Generator, out: np.ndarray) -> dict[str, float]:
            loop(inner.bounded_density, grid.layout, cumulative, grid.has_holes, rng, out)
            return {}

        return chain

    result = run_chains("grid", inner, prepare, draws, chains, seed)
    result = result.noting(f"The grid has {' × '.join(map(count, sized_grid().mass.shape))} cells.")
    if not limits:
        return result
    try:
        share = f"{100 * _share_outside(sized_grid(), target):.2g}%"
    except NotApplicable as reason:
        return result.noting(f"The mass outside the hand-set limits is unknown: {reason}.")
    return result.noting(f"The hand-set limits cut off {share} of the posterior.")


def mass_cut_off(target: Target, limits: Bounds) -> float:
    """The share of the posterior that lies outside `limits`."""
    return _share_outside(find_grid(within(target, limits), tabulate), target)


def _share_outside(inner: Grid, target: Target) -> float:
    log_share_inside = inner.log_total - find_grid(target, tabulate).log_total
    return max(0.0, round(-float(np.expm1(log_share_inside)), 6))
