"""How long each sampler remembers where it has been."""

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayes_epi.report.figures.canvas import GREY, job, stroke
from bayes_epi.report.figures.figure import Figure, Panel
from bayes_epi.report.figures.thinning import holding
from bayes_epi.report.figures.units import LONGEST_ACROSS, plain, unit_for
from bayes_epi.result import Fit, Result
from bayes_epi.wording import listed

FEWEST, MOST = 20, 10_000  # consecutive draws: thinning would change the answer
FEWEST_LAGS, MOST_LAGS = 20, 500


def autocorrelation_figure(result: Result, names: list[str]) -> Figure:
    panels, skipped = [], []
    for name in names:
        fits = holding(result, name)
        stretches = _stretches(fits, name)
        if stretches:
            lags = _lags([fit for fit in fits if fit.name in stretches], name)
            alt = f"The autocorrelation of {name} by lag, for {listed(list(stretches))}."
            panels.append(Panel(alt, job(_paint, stretches, lags, name)))
        if missing := [fit.name for fit in fits if fit.name not in stretches]:
            skipped.append(
                f"No autocorrelation of {name} for {listed(missing)}: it needs {FEWEST} or more "
                "finite draws in a row that vary."
            )
    return Figure(
        "Autocorrelation",
        "The correlation between draws that many steps apart, over the last stretch of one chain. "
        "The sooner it falls to zero, the more each draw is worth. A slow fall makes a sampler "
        "inefficient, not wrong.",
        panels,
        list(result.fits),
        skipped,
        names,
    )


def _stretches(fits: list[Fit], name: str) -> dict[str, np.ndarray]:
    """The end of each fit's longest chain, at one length, so that all are equally noisy."""
    chains = {
        fit.name: max(fit.draws.chains(), key=np.size)[fit.draws.names.index(name)]
        for fit in fits
        if max(fit.draws.lengths) >= FEWEST
    }
    length = min([MOST, *(chain.size for chain in chains.values())])
    ends = {sampler: chain[-length:] for sampler, chain in chains.items()}
    return {
        sampler: unit_for(name, [(end.min(), end.max())])(end)
        for sampler, end in ends.items()
        if np.isfinite(end).all() and end.min() < end.max()
    }


def _lags(fits: list[Fit], name: str) -> int:
    """Enough to see the slowest sampler's curve come down."""
    spans = np.nan_to_num([f.draws.size_drawn / f.parameters[name]["ess_bulk"] for f in fits])
    return int(np.clip(3 * spans.max(), FEWEST_LAGS, MOST_LAGS))


def _paint(axes: Axes, stretches: dict[str, np.ndarray], lags: int, name: str) -> None:
    lags = min(lags, *(stretch.size // 2 for stretch in stretches.values()))
    for sampler, stretch in stretches.items():
        axes.plot(array_stats.autocorr(stretch)[: lags + 1], **stroke(sampler))
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axes.set(
        xlim=(0, lags),
        xlabel=plain(f"lag, in draws of {name}", LONGEST_ACROSS),
        ylabel="autocorrelation",
    )
