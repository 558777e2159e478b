"""Every sampler's posterior for one parameter, on the same axes."""

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes

from bayes_epi.report.figures.canvas import BAND, job, stroke
from bayes_epi.report.figures.figure import Figure, Panel
from bayes_epi.report.figures.thinning import bulk, holding, ordered
from bayes_epi.report.figures.units import Unit, unit_for
from bayes_epi.result import Fit, Result
from bayes_epi.wording import listed

QUANTILES = 3_000
FEW_VALUES = 25  # with no more distinct values than this, a smooth curve would mislead


def posterior_figure(result: Result, names: list[str]) -> Figure:
    panels, skipped = [], []
    for name in names:
        fits = holding(result, name)
        if panel := density_panel(fits, name, result.reference):
            panels.append(panel)
        if broken := [fit.name for fit in fits if not np.isfinite(fit.parameters[name]["mean"])]:
            skipped.append(f"Draws of {name} that are not finite are left out ({listed(broken)}).")
    return Figure(
        "Posterior distributions",
        "Each curve is a sampler, with the reference shaded. Samplers that agree lie on top of "
        "each other. Far tails are cut off, and draws with only a few values appear as spikes.",
        panels,
        list(result.fits),
        skipped,
        names,
    )


def density_panel(fits: list[Fit], name: str, reference: str) -> Panel | None:
    """None if no fit has a finite draw."""
    draws = {fit.name: values for fit in fits if (values := ordered(fit.draws, name)).size}
    if not draws:
        return None
    unit = unit_for(name, map(bulk, draws.values()))
    quantiles = {sampler: unit(_quantiles(values)) for sampler, values in draws.items()}
    alt = f"The posterior distribution of {name} according to {listed(list(draws))}."
    # The smoothing must suit the draws behind the quantiles, or a short run looks lumpy.
    smoothing = max(0.8, (QUANTILES / min(values.size for values in draws.values())) ** 0.2)
    return Panel(alt, job(_paint, quantiles, unit, reference, smoothing))


def _quantiles(values: np.ndarray) -> np.ndarray:
    """Quantiles carry less noise than as many draws."""
    low, high = bulk(values)
    inside = values[np.searchsorted(values, low) : np.searchsorted(values, high, "right")]
    return inside[((np.arange(QUANTILES) + 0.5) / QUANTILES * inside.size).astype(int)]


def _paint(
    axes: Axes, quantiles: dict[str, np.ndarray], unit: Unit, reference: str, smoothing: float
) -> None:
    smooth = {s: values for s, values in quantiles.items() if np.unique(values).size > FEW_VALUES}
    if smooth:
        _curves(axes, smooth, reference, smoothing)
    height = axes.get_ylim()[1] if smooth else 1.0
    for sampler, values in quantiles.items():
        if sampler not in smooth:
            places, counts = np.unique(values, return_counts=True)
            tops, line = height * counts / values.size, stroke(sampler)
            axes.vlines(places, 0, tops, **line)
            axes.plot(places, tops, "o", color=line["color"], fillstyle="none", markersize=5)
    axes.set(xlim=unit.limits, ylim=(0, None), xlabel=unit.label)
    if smooth:
        axes.set(yticks=[], ylabel="density")
    else:
        axes.set_ylabel("share of draws")


def _curves(axes: Axes, quantiles: dict[str, np.ndarray], reference: str, smoothing: float) -> None:
    for sampler, values in quantiles.items():
        x, y, _ = array_stats.kde(values, bw="silverman", bw_fct=smoothing, grid_len=256)
        # The curve comes down to zero at each end, which shows an edge.
        axes.plot(np.r_[x[0], x, x[-1]], np.r_[0, y, 0], **stroke(sampler))
        if sampler == reference:
            axes.fill_between(x, y, color=BAND, linewidth=0, zorder=0)
