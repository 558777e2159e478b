"""Two parameters at once, where a fault that spares each one alone can show."""

from itertools import combinations

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter

from bayes_epi.report.colours import pen_for
from bayes_epi.report.figures.canvas import GREY, job, stroke
from bayes_epi.report.figures.figure import Figure, Panel
from bayes_epi.report.figures.thinning import bulk, holding, spaced
from bayes_epi.report.figures.units import Unit, unit_for
from bayes_epi.result import Fit, Result
from bayes_epi.wording import listed

MOST_PAIRS = 3
MOST_DRAWS = 20_000
FEWEST_FOR_CONTOURS = 100
SHARES = (0.5, 0.9)
CELLS = 64

type Pair = tuple[str, str]
type Points = dict[str, np.ndarray]  # by sampler, shaped (2, draw)


def joint_figure(result: Result, names: list[str]) -> Figure:
    title, reference = "Joint posterior", result.fits[result.reference]
    varying = [name for name in names if reference.parameters[name]["sd"] > 0]
    pairs = sorted(combinations(varying, 2), key=lambda pair: -_dependence(reference, pair))
    panels, skipped = [], []
    for pair in pairs[:MOST_PAIRS]:
        points, units = _points(holding(result, *pair), pair)
        if not points:
            continue
        outlined = {sampler: xy for sampler, xy in points.items() if _has_contours(xy)}
        dots = spaced(next(iter(points.values())), 500)
        alt = f"The joint posterior of {listed(pair)} according to {listed(list(points))}."
        panels.append(Panel(alt, job(_paint, dots, GREY, outlined, units)))
        if bare := [fit.name for fit in holding(result, *pair) if fit.name not in outlined]:
            skipped.append(
                f"No contours of {listed(pair)} for {listed(bare)}: the draws are too few, take "
                "too few values or lie on a line."
            )
    if not panels:
        return Figure(title, "", skipped=["A joint plot needs two parameters that vary."])
    reading = (
        "The dots are draws from the reference. Each sampler's contours enclose about 50% and 90% "
        "of its draws, and should match in tilt and width as well as in position."
    )
    if len(pairs) > MOST_PAIRS:
        reading += f" These are the {MOST_PAIRS} most correlated pairs of the plotted parameters."
    return Figure(title, reading, panels, list(result.fits), skipped)


def scatter_panels(fits: list[Fit], pair: Pair) -> list[Panel]:
    """A scatter for each fit with finite draws, all on the same axes."""
    points, units = _points(fits, pair)
    return [
        Panel(
            f"Draws of {pair[1]} against {pair[0]} from {sampler}.",
            job(_paint, spaced(xy, 1_200), pen_for(sampler).colour, {}, units),
            sampler,
        )
        for sampler, xy in points.items()
    ]


def _finite(fit: Fit, pair: Pair, most: int) -> np.ndarray:
    xy = np.array([spaced(fit.draws.flat(name), most) for name in pair])
    return xy[:, np.isfinite(xy).all(axis=0)]


def _dependence(fit: Fit, pair: Pair) -> float:
    ranks = _finite(fit, pair, 1_000).argsort(kind="stable").argsort()
    return abs(np.corrcoef(ranks[0], ranks[1])[0, 1]) if ranks.shape[1] > 2 else 0.0


def _points(fits: list[Fit], pair: Pair) -> tuple[Points, list[Unit]]:
    raw = {fit.name: xy for fit in fits if (xy := _finite(fit, pair, MOST_DRAWS)).size}
    if not raw:
        return {}, []
    x, y = (unit_for(pair[i], (bulk(np.sort(xy[i])) for xy in raw.values())) for i in (0, 1))
    return {sampler: np.array([x(xy[0]), y(xy[1])]) for sampler, xy in raw.items()}, [x, y]


def _core(xy: np.ndarray) -> np.ndarray:
    """The draws without far outliers, which would swamp a covariance."""
    low, high = np.array([bulk(np.sort(row)) for row in xy]).T[..., None]
    return xy[:, ((low <= xy) & (xy <= high)).all(axis=0)]


def _has_contours(xy: np.ndarray) -> bool:
    if xy.shape[1] < FEWEST_FOR_CONTOURS:
        return False
    core = _core(spaced(xy, 2_000))
    if min(np.unique(row).size for row in core) < 20:
        return False
    return bool(abs(np.corrcoef(core)[0, 1]) < 1 - 1e-9)


def _paint(axes: Axes, dots: np.ndarray, colour: str, outlined: Points, units: list[Unit]) -> None:
    axes.plot(dots[0], dots[1], "o", color=colour, markersize=2.5, markeredgewidth=0, alpha=0.4)
    for sampler, xy in outlined.items():
        axes.plot(*_contours(xy), **stroke(sampler, 1.1))
    x, y = units
    axes.set(xlim=x.limits, xlabel=x.label, ylim=y.limits, ylabel=y.label)


def _contours(xy: np.ndarray) -> np.ndarray:
    """One line with gaps. The draws are smoothed without their correlation, to keep ridges thin."""
    core = _core(spaced(xy, 2_000))
    centre, root = core.mean(axis=1, keepdims=True), np.linalg.cholesky(np.cov(core))
    edges = np.linspace(-5, 5, CELLS + 1)
    across, up = np.linalg.solve(root, xy - centre)
    counts = np.histogram2d(up, across, [edges, edges])[0]
    density = gaussian_filter(counts, xy.shape[1] ** (-1 / 6) / (edges[1] - edges[0]))
    highest = np.argsort(-density, axis=None)
    enclosed = np.cumsum(counts.flat[highest]) / xy.shape[1]
    # Under a very heavy tail the outer contour lies beyond the cells, and is left out.
    shares = [share for share in SHARES if share < enclosed[-1] - 0.01]
    levels = np.interp(shares, enclosed, density.flat[highest])
    middles = (edges[1:] + edges[:-1]) / 2
    tracer = contour_generator(middles, middles, density, line_type="Separate")
    gap = np.full((1, 2), np.nan)
    pieces = [piece for level in levels for line in tracer.lines(level) for piece in (line, gap)]
    return centre + root @ np.vstack([gap, *map(np.asarray, pieces)]).T
