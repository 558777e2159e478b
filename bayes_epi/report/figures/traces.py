"""The path of each chain."""

import numpy as np
import xarray as xr
from arviz_plots import plot_trace
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from bayes_epi.report.figures.canvas import BAND, for_arviz, hide, job, posterior, shades
from bayes_epi.report.figures.figure import Figure, Panel
from bayes_epi.report.figures.thinning import chains_note, chains_of, holding, ordered
from bayes_epi.report.figures.units import Unit, unit_for
from bayes_epi.result import Fit, Result

POINTS = 200  # a chain
SHORTEST_OPENING = 100
LONGEST_OPENING = 50_000

type Paths = tuple[np.ndarray, np.ndarray]  # draw numbers, and values shaped (chain, draw)


def trace_figure(result: Result, names: list[str]) -> Figure:
    panels, skipped = [], []
    for name in names:
        paths = {fit.name: _paths(chains_of(fit.draws, name)) for fit in holding(result, name)}
        ranges = {sampler: found for sampler, p in paths.items() if (found := _range(p))}
        skipped += [
            f"{s} has no finite draws of {name} to trace." for s in paths if s not in ranges
        ]
        for sampler in ranges:
            draw = job(_paint, paths[sampler], unit_for(name, ranges.values()), sampler)
            panels.append(Panel(f"The chains of {name} from {sampler}, in order.", draw, sampler))
    reading = (
        f"Each shade is a chain, at up to {POINTS} evenly spaced draws. Healthy chains overlap in "
        "one level band, with no drift and no flat stretches."
    )
    reading += chains_note(list(result.fits.values()))
    return Figure("Traces", reading, panels, skipped=skipped, parameters=names)


def opening_panels(reference: Fit, fit: Fit, name: str) -> list[Panel]:
    """The first draws of both, over the reference's 99% band. Empty without finite draws."""
    values = ordered(reference.draws, name)
    if not values.size:
        return []
    band = values[(np.array([0.005, 0.995]) * values.size).astype(int)]
    arrival = max(_arrival(chain, band) for chain in chains_of(fit.draws, name))
    length = max(SHORTEST_OPENING, 3 * arrival)
    paths = {
        f.name: _paths([c[:length] for c in chains_of(f.draws, name)]) for f in (reference, fit)
    }
    ranges = {sampler: found for sampler, p in paths.items() if (found := _range(p))}
    unit = unit_for(name, [(band[0], band[1]), *ranges.values()])
    return [
        Panel(
            f"The first draws of {name} from {sampler}, over the reference's 99% interval.",
            job(_paint, paths[sampler], unit, sampler, unit(band)),
            sampler,
        )
        for sampler in ranges
    ]


def _arrival(chain: np.ndarray, band: np.ndarray) -> int:
    """The first draw inside the band, or 0 for a chain that never gets there."""
    opening = chain[:LONGEST_OPENING]
    return int(np.argmax((band[0] <= opening) & (opening <= band[1])))


def _paths(chains: list[np.ndarray]) -> Paths:
    longest = max(chain.size for chain in chains)
    steps = np.linspace(0, longest - 1, min(longest, POINTS)).astype(int)
    values = np.full((len(chains), steps.size), np.nan)
    for row, chain in zip(values, chains, strict=True):
        reached = steps < chain.size
        row[reached] = chain[steps[reached]]
    return steps + 1, values


def _range(paths: Paths) -> tuple[float, float] | None:
    finite = paths[1][np.isfinite(paths[1])]
    return (finite.min(), finite.max()) if finite.size else None


def _paint(
    axes: Axes, paths: Paths, unit: Unit, sampler: str, band: np.ndarray | None = None
) -> None:
    steps, values = paths
    data = xr.Dataset({"x": (("chain", "draw"), unit(values))}, {"draw": steps})
    count = len(values)
    # Each chain is thinner than the one beneath it, so that a copy cannot hide its original.
    widths = np.full(count, 0.6) if band is None else np.linspace(0.7, 2.2, count)[::-1]
    plot_trace(
        posterior(data),
        sample_dims=["chain", "draw"],
        visuals={
            "trace": {"marker": "." if steps.size < 20 else ""},
            **hide("title", "xlabel", "ticklabels", "divergence"),
        },
        **for_arviz(
            axes,
            data,
            aes={"color": ["chain"], "width": ["chain"]},
            color=shades(sampler, count),
            width=widths.tolist(),
        ),
    )
    if band is not None:
        axes.axhspan(band[0], band[1], color=BAND, linewidth=0, zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlim=(0, steps[-1] + 1), xlabel="draw", ylim=unit.limits, ylabel=unit.label)
