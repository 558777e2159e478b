"""Draws over reference, slice by slice. It shows a shift that two densities would hide."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bayes_epi.report.colours import pen_for
from bayes_epi.report.figures.canvas import BAND, GREY, job
from bayes_epi.report.figures.figure import Panel
from bayes_epi.report.figures.thinning import ordered
from bayes_epi.report.figures.units import LONGEST_ACROSS, plain
from bayes_epi.result import Fit

LEVELS = np.arange(1, 10) / 10  # finer slices would drown a shift of 0.05 sd in noise
MOST_DRAWS = 400_000


def ratio_panel(reference: Fit, fit: Fit, name: str) -> Panel | None:
    """None if either side has no finite draw."""
    ours, theirs = (ordered(each.draws, name, MOST_DRAWS) for each in (reference, fit))
    if not (ours.size and theirs.size):
        return None
    cuts = np.unique(ours[(LEVELS * ours.size).astype(int)])
    cuts = cuts[cuts < ours[-1]]  # or the last slice would hold none of the reference
    edges, their_edges = (
        np.r_[0, np.searchsorted(values, cuts, "right") / values.size, 1]
        for values in (ours, theirs)
    )
    share = np.diff(edges)
    noise = 1 / _effective(reference, name, ours.size) + 1 / _effective(fit, name, theirs.size)
    chance = 1.96 * np.sqrt((1 - share) / share * noise)
    alt = f"The ratio of {fit.name} to the reference across the quantiles of {name}."
    return Panel(alt, job(_paint, edges, np.diff(their_edges) / share, chance, name, fit.name))


def _effective(fit: Fit, name: str, kept: int) -> float:
    return float(np.fmin(fit.parameters[name]["ess_bulk"], kept))


def _paint(
    axes: Axes, edges: np.ndarray, ratio: np.ndarray, chance: np.ndarray, name: str, sampler: str
) -> None:
    low = np.maximum(0, 1 - chance)
    axes.stairs(1 + chance, edges, baseline=low, fill=True, color=BAND, linewidth=0)
    axes.axhline(1, color=GREY, linewidth=0.8)
    middles = (edges[1:] + edges[:-1]) / 2
    axes.plot(middles, ratio, "o-", color=pen_for(sampler).colour, linewidth=1.4, markersize=4)
    reach = 1.15 * max(np.abs(ratio - 1).max(), 1.5 * chance.max(), 0.01)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(
        xlim=(0, 1),
        xticks=[0, 0.25, 0.5, 0.75, 1],
        xlabel=plain(f"quantile of {name}", LONGEST_ACROSS),
    )
    axes.set(ylim=(max(-0.08, 1 - reach), 1 + reach), ylabel=f"{plain(sampler)} ÷ reference")
