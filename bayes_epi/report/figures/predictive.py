"""The data beside data simulated from the fitted model."""

import numpy as np
import xarray as xr
from arviz_plots import plot_ppc_dist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayes_epi.report.figures.canvas import INK, for_arviz, hide, job
from bayes_epi.report.figures.figure import Figure, Panel
from bayes_epi.report.figures.thinning import bulk, spaced
from bayes_epi.report.figures.units import Unit, unit_for
from bayes_epi.result import Predictive, Result

TITLE = "Posterior predictive check"
SIMULATED = "#8fa3b8"  # no sampler's colour
MOST_INTERVALS = 60
MOST_OBSERVATIONS = 2_000
CURVES = 20


def predictive_figure(result: Result) -> Figure:
    check = result.predictive
    if check is None:
        return Figure(TITLE, "", skipped=["No data were simulated from this model."])
    finite = np.isfinite(check.observed)
    if check.position is not None:
        finite &= np.isfinite(check.position)
    rows = np.flatnonzero(finite)
    if check.position is not None:
        rows = rows[np.argsort(check.position[rows], kind="stable")]
    kept = spaced(rows, MOST_OBSERVATIONS if check.position is None else MOST_INTERVALS)
    replicated = check.replicated[:1_000, kept]
    replicated = replicated[np.isfinite(replicated).all(axis=1)]
    if not kept.size or len(replicated) < 2:
        return Figure(TITLE, "", skipped=["Too few of the simulated data sets are finite to plot."])
    observed = check.observed[kept]
    ranges = [(observed.min(), observed.max()), bulk(np.sort(spaced(replicated.ravel(), 20_000)))]
    if check.position is not None:
        low, high = np.quantile(replicated, [0.025, 0.975], axis=0)
        ranges.append((low.min(), high.max()))
    unit = unit_for(check.label, ranges)
    if check.position is None:
        return _distributions(check, unit(observed), unit(spaced(replicated.T, CURVES).T), unit)
    reading = (
        f"{check.reading} The dots are the data. The bars hold the middle 50% and 95% of "
        "what the fitted model predicts for each. About one dot in twenty should miss its bar; "
        "many more, or a pattern in the misses, means that the model does not fit."
    )
    if kept.size < rows.size:
        reading += f" Only {kept.size} evenly spaced points are drawn."
    alt = f"Observed {check.label} by {check.position_label}, with predictive intervals."
    position = check.position[kept]
    along = unit_for(check.position_label, [(position.min(), position.max())])
    draw = job(_paint_intervals, unit(observed), unit(replicated), unit, along(position), along)
    return Figure(TITLE, reading, [Panel(alt, draw)])


def _distributions(
    check: Predictive, observed: np.ndarray, replicated: np.ndarray, unit: Unit
) -> Figure:
    reading = (
        f"The dark curve is the data. Each of the {len(replicated)} pale ones is a data set "
        "simulated from the fitted model. If the model fits, the data could pass for one of them."
    )
    alt = f"The distribution of observed {check.label} among those of simulated data sets."
    return Figure(TITLE, reading, [Panel(alt, job(_paint_curves, observed, replicated, unit))])


def _tree(observed: np.ndarray, replicated: np.ndarray) -> xr.DataTree:
    simulated = xr.Dataset({"y": (("draw", "row"), replicated)}, {"draw": range(len(replicated))})
    groups = {
        "posterior_predictive": simulated,
        "observed_data": xr.Dataset({"y": ("row", observed)}),
    }
    return xr.DataTree.from_dict(groups)


def _paint_intervals(
    axes: Axes,
    observed: np.ndarray,
    replicated: np.ndarray,
    unit: Unit,
    position: np.ndarray,
    along: Unit,
) -> None:
    # ArviZ's plot would space the points evenly, whatever their positions.
    lowest, low, high, highest = np.quantile(replicated, [0.025, 0.25, 0.75, 0.975], axis=0)
    width = min(6.0, 130 / observed.size)
    axes.vlines(position, lowest, highest, color=SIMULATED, linewidth=width, alpha=0.45)
    axes.vlines(position, low, high, color=SIMULATED, linewidth=width)
    axes.plot(position, observed, "o", color=INK, markersize=max(2, 0.65 * width))
    whole = bool(np.all(position == np.round(position)))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole))
    axes.set(xlim=along.limits, xlabel=along.label, ylim=unit.limits, ylabel=unit.label)


def _paint_curves(axes: Axes, observed: np.ndarray, replicated: np.ndarray, unit: Unit) -> None:
    tree = _tree(observed, replicated)
    smooth = min(np.unique(row).size for row in (observed, *replicated)) >= 15
    settings = {"bw": "silverman", "grid_len": 128} if smooth else {}
    plot_ppc_dist(
        tree,
        sample_dims=["draw"],
        kind="kde" if smooth else "ecdf",
        num_samples=len(replicated),
        stats={"predictive_dist": settings, "observed_dist": settings},
        visuals={
            "predictive_dist": {"color": SIMULATED, "width": 0.8, "alpha": 0.6},
            "observed_dist": {"color": INK, "width": 1.8},
            **hide("title", "remove_axis"),
        },
        **for_arviz(
            axes,
            tree["posterior_predictive"].to_dataset().stack(sample=["draw"]),
            aes={"overlay": ["sample"]},
        ),
    )
    axes.set(xlim=unit.limits, xlabel=unit.label, ylim=(0, None))
    axes.set_ylabel("density" if smooth else "cumulative share")
