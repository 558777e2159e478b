"""Grid sampling in one to three dimensions: a marginal first, then each conditional."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numba import boolean, int64

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError, NotApplicable
from bayes_epi.posterior.target import (
    DENSITY,
    MATRIX,
    OUTPUT,
    RNG,
    VECTOR,
    Bounds,
    Target,
    kernel,
    loop_for,
)
from bayes_epi.samplers.chains import Chain, run_chains
from bayes_epi.samplers.grid_layout import Grid, find_grid, locate
from bayes_epi.samplers.unbounded import constrain, log_height
from bayes_epi.wording import count


@kernel(DENSITY, *[VECTOR] * 4, MATRIX, *[VECTOR] * 3, int64, boolean, RNG, OUTPUT)
def pick(
    log_density: Callable,
    data: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    centre: np.ndarray,
    factor: np.ndarray,
    low: np.ndarray,
    width: np.ndarray,
    cumulative: np.ndarray,
    cells: int,
    has_holes: bool,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    """Fill `out`. `cumulative[i]` is the mass of the first i cells, counted row by row."""
    size, draws = out.shape
    sinh_w, free, theta = np.empty(size), np.empty(size), np.empty(size)
    draw = 0
    while draw < draws:
        first, span = 0, cells**size
        for j in range(size):
            # The running totals of this axis, given the cells chosen on the earlier ones.
            stride = span // cells
            totals = cumulative[first : first + span + 1 : stride]
            mark = rng.uniform(totals[0], totals[cells])
            index, above = 0, cells
            while above - index > 1:
                middle = (index + above) // 2
                index, above = (middle, above) if totals[middle] <= mark else (index, middle)
            first, span = first + index * stride, stride

            # Land anywhere in the cell, so that the draws show no lattice.
            sinh_w[j] = np.sinh(low[j] + width[j] * (index + rng.random()))
        locate(sinh_w, centre, factor, free)

        # A cell can straddle the edge of the support.
        if has_holes and not log_height(log_density, data, lower, upper, free, theta) > -np.inf:
            continue
        constrain(free, lower, upper, theta)
        for j in range(size):
            out[j, draw] = theta[j]
        draw += 1


def sample(
    target: Target,
    *,
    draws: int = 10_000,
    chains: int = 4,
    seed: int = 0,
    limits: Bounds | None = None,
) -> Draws:
    """Sample from a grid that finds its own limits, unless `limits` sets some by hand."""
    function = target.density_function
    inner = within(target, limits) if limits else target

    @cache
    def layout() -> Grid:
        return find_grid(inner)

    def prepare() -> Chain:
        grid = layout()
        cumulative = np.concatenate([[0.0], np.cumsum(grid.mass)])

        def chain(rng: np.random.Generator, out: np.ndarray) -> dict[str, float]:
            loop_for(pick, function)(
                *(function, inner.data, inner.lower, inner.upper),
                *(grid.guess.centre, grid.guess.factor, grid.low, grid.width),
                *(cumulative, len(grid.mass), grid.has_holes, rng, out),
            )
            return {}

        return chain

    result = run_chains("grid", inner, prepare, draws, chains, seed)
    result = result.noting(f"The grid has {' × '.join(map(count, layout().mass.shape))} cells.")
    if not limits:
        return result
    try:
        share = f"{100 * _share_outside(layout(), target):.2g}%"
    except NotApplicable as reason:
        return result.noting(f"The mass outside the hand-set limits is unknown: {reason}.")
    return result.noting(f"The hand-set limits cut off {share} of the posterior.")


def mass_cut_off(target: Target, limits: Bounds) -> float:
    """The share of the posterior that lies outside `limits`."""
    return _share_outside(find_grid(within(target, limits)), target)


def within(target: Target, limits: Bounds) -> Target:
    """The target truncated to `limits`."""
    if unknown := [name for name in limits if name not in target.names]:
        raise InputError(f"No grid axis is called {unknown[0]}. Use {', '.join(target.names)}.")
    bounds, start = dict(target.bounds), dict(target.start)
    for name, (low, high) in limits.items():
        j = target.names.index(name)
        low = max(target.lower[j], -np.inf if low is None else low)
        high = min(target.upper[j], np.inf if high is None else high)
        if not low < high:
            raise InputError(
                f"The grid limits for {name} leave it no room. Give lower, then upper."
            )
        bounds[name] = low, high
        if not low < start[name] < high:
            edge = low if start[name] <= low else high
            inset = min((high - low) / 10, abs(start[name] - edge) / 10 or 1.0)
            start[name] = edge + inset if edge == low else edge - inset
    return replace(target, bounds=bounds, start=start, covariance=None)


def _share_outside(inner: Grid, target: Target) -> float:
    return max(0.0, round(-float(np.expm1(inner.log_total - find_grid(target).log_total)), 6))
