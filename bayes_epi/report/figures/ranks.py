"""Whether the chains of one sampler cover the same ground."""

import numpy as np
from matplotlib.axes import Axes

from bayes_epi.report.figures.canvas import BAND, job, shades
from bayes_epi.report.figures.figure import Figure, Panel
from bayes_epi.report.figures.thinning import chains_note, chains_of, holding, spaced
from bayes_epi.report.figures.units import LONGEST_ACROSS, plain
from bayes_epi.result import Fit, Result

FEWEST, MOST = 20, 200  # draws a chain
BAND_ERRORS = 3.8  # by simulation, four sound chains stay wholly inside about 19 times in 20


def rank_figure(result: Result, names: list[str]) -> Figure:
    panels, skipped = [], []
    for name in names:
        for fit in holding(result, name):
            chains = _nearly_independent(fit, name)
            if chains.shape[1] < FEWEST:
                skipped.append(f"No ranks of {name} for {fit.name}: the chains are too short.")
            elif not np.isfinite(chains).all():
                skipped.append(f"No ranks of {name} for {fit.name}: some draws are not finite.")
            elif chains.min() == chains.max():
                skipped.append(f"No ranks of {name} for {fit.name}: it does not vary.")
            else:
                alt = f"How far each chain's ranks of {name} are from uniform, for {fit.name}."
                panels.append(Panel(alt, job(_paint, _ranks(chains), name, fit.name), fit.name))
    reading = (
        "A sampler's draws are thinned until nearly independent, then ranked together. Each line "
        "shows how far one chain's ranks are from an even spread. Chains that cover the same "
        "ground seldom leave the grey band."
    )
    if any(len(fit.draws.lengths) == 1 for fit in result.fits.values()):
        reading += " A lone chain is cut into two halves."
    reading += chains_note(list(result.fits.values()))
    return Figure("Ranks", reading, panels, skipped=skipped, parameters=names)


def _nearly_independent(fit: Fit, name: str) -> np.ndarray:
    chains = chains_of(fit.draws, name)
    if len(chains) == 1:
        chains = np.array_split(chains[0], 2)
    share_kept = fit.draws.size / fit.draws.size_drawn
    ess = np.nan_to_num(share_kept * fit.parameters[name]["ess_bulk"], nan=fit.draws.size)
    wanted = int(np.clip(ess / max(2, len(fit.draws.lengths)) / 2, FEWEST, MOST))
    kept = min(wanted, *(chain.size for chain in chains))
    return np.array([spaced(chain, kept) for chain in chains])


def _ranks(chains: np.ndarray) -> np.ndarray:
    """Ties are broken at random: shared ranks would bend the lines of a discrete parameter."""
    shuffled = np.random.default_rng(0).permutation(chains.size)
    return np.lexsort((shuffled, chains.ravel())).argsort().reshape(chains.shape).astype(float)


def _paint(axes: Axes, ranks: np.ndarray, name: str, sampler: str) -> None:
    chains, draws = ranks.shape
    # ArviZ's plot adds its own test: a second, uncorrected verdict that would only confuse.
    even = np.linspace(0, 1, draws + 1)
    for chain, shade in zip(ranks, shades(sampler, chains), strict=True):
        below = np.searchsorted(np.sort(chain + 0.5), even * ranks.size) / draws
        axes.plot(even, below - even, color=shade, linewidth=1)
    share = (1 - np.cos(np.linspace(0, np.pi, 41))) / 2
    width = BAND_ERRORS * np.sqrt(share * (1 - share) * (1 - 1 / chains) / draws)
    axes.fill_between(share, -width, width, color=BAND, linewidth=0, zorder=0)
    reach = 1.1 * max(width.max(), *(np.abs(line.get_ydata()).max() for line in axes.lines))
    axes.set(
        xlim=(0, 1), xticks=[0, 0.5, 1], xlabel=plain(f"fractional rank of {name}", LONGEST_ACROSS)
    )
    axes.set(ylim=(-reach, reach), ylabel="ECDF − uniform")
