"""The data beside data simulated from the fitted model."""

import numpy as np
import xarray as xr
from arviz_plots import plot_ppc_dist, plot_ppc_interval
from matplotlib.axes import Axes

from bayes_epi.report.figures.canvas import INK, for_arviz, hide, job
from bayes_epi.report.figures.figure import Figure, Panel
from bayes_epi.report.figures.thinning import bulk, spaced
from bayes_epi.report.figures.units import Unit, plain, unit_for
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
        "The dots are the data. The bars hold the middle 50% and 95% of what the fitted model "
        "predicts for each. About one dot in twenty should miss its bar; many more, or a pattern "
        "in the misses, means that the model does not fit."
    )
    if kept.size < rows.size:
        reading += f" Only {kept.size} evenly spaced observations are drawn."
    alt = f"Observed {check.label} by {check.position_label}, with predictive intervals."
    along = check.position[kept], plain(check.position_label)
    draw = job(_paint_intervals, unit(observed), unit(replicated), unit, *along)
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
    label: str,
) -> None:
    tree, width = _tree(observed, replicated), min(6.0, 130 / observed.size)
    plot_ppc_interval(
        tree,
        sample_dims=["draw"],
        ci_kind="eti",
        ci_probs=(0.5, 0.95),
        visuals={
            "trunk": {"color": SIMULATED, "width": width, "alpha": 0.45},
            "twig": {"color": SIMULATED, "width": width},
            "observed_markers": {"color": INK, "marker": "o", "size": max(4, 2.5 * width)},
            **hide("xlabel", "ylabel", "prediction_markers"),
        },
        **for_arviz(axes, tree["posterior_predictive"].to_dataset()),
    )
    for line in axes.lines:
        line.set_solid_capstyle("butt")  # or a thick bar overshoots its interval
    # ArviZ spaces the observations evenly, so the ticks say where each really is.
    ticks = np.arange(0, position.size, -(-position.size // 5))
    axes.set_xticks(ticks, [f"{value:.6g}" for value in position[ticks]])
    steps = np.diff(position)
    label += "" if np.allclose(steps, steps[:1], atol=0) else ", in order"
    axes.set(xlim=(-0.7, position.size - 0.3), xlabel=label, ylim=unit.limits, ylabel=unit.label)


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
            axes, tree["posterior_predictive"].to_dataset().stack(sample=["draw"]), "sample"
        ),
    )
    axes.set(xlim=unit.limits, xlabel=unit.label, ylim=(0, None))
    axes.set_ylabel("density" if smooth else "cumulative share")
