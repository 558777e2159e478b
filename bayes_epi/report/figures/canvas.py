"""One small set of axes in, SVG out, with the user's matplotlib left as it was."""

import io
import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Concatenate

import matplotlib.style
import numpy as np
import xarray as xr
from arviz_plots import PlotCollection
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayes_epi.report.colours import pen_for
from bayes_epi.report.figures.figure import Job

INK, GREY, BAND = "#222222", "#8a8f98", "#e4e7eb"
SIZE = (3.4, 2.3)  # inches: about a phone's width, so the lettering never shrinks
LEFT, BOTTOM, RIGHT, TOP = 0.66, 0.44, 0.15, 0.07  # inches around the axes, for labels of one line
LINE = 0.15  # inches for each further line of a label
STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "bayes-epi",  # the same result gives the same file
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.labelpad": 2.5,
    "axes.titley": 1.0,
    "axes.xmargin": 0.02,
    "axes.formatter.useoffset": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#4b5058",
    "ytick.labelcolor": "#4b5058",
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "ytick.major.pad": 2,
    "path.simplify_threshold": 0.2,
}

_in_use = threading.Lock()  # rcParams and warning filters are one to a process


def job[**P](paint: Callable[Concatenate[Axes, P], None], *args: P.args, **kwargs: P.kwargs) -> Job:
    return partial(_draw, paint, *args, **kwargs)


def _draw(paint: Callable[..., None], *args: Any, **kwargs: Any) -> str:
    with _in_use, matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz_plots")
        warnings.filterwarnings("ignore", "Variables .* look binary")  # advice on another plot
        figure = Figure(SIZE)  # not through pyplot, which would pick a backend and show it
        axes = figure.add_subplot()
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
        paint(axes, *args, **kwargs)
        _make_room(figure, axes)
        out = io.StringIO()
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()


def _make_room(figure: Figure, axes: Axes) -> None:
    """Set margins, unlike a layout engine's, keep the axes of neighbouring panels in line."""
    width, height = SIZE
    figure.subplots_adjust(
        left=(LEFT + LINE * axes.get_ylabel().count("\n")) / width,
        bottom=(BOTTOM + LINE * axes.get_xlabel().count("\n")) / height,
        right=1 - RIGHT / width,
        top=1 - TOP / height,
    )


def for_arviz(axes: Axes, data: xr.Dataset, **aesthetics: Any) -> dict[str, Any]:
    """The arguments that make an ArviZ plot use `axes`. The rest go to its PlotCollection."""
    targets = {"figure": np.array(axes.figure, dtype=object), "plot": np.array(axes, dtype=object)}
    collection = PlotCollection(
        data, xr.DataTree(xr.Dataset(targets)), backend="matplotlib", **aesthetics
    )
    return {"plot_collection": collection, "backend": "matplotlib"}


def posterior(data: xr.Dataset) -> xr.DataTree:
    return xr.DataTree.from_dict({"posterior": data})


def hide(*visuals: str) -> dict[Any, Any]:
    return dict.fromkeys(visuals, False)


def stroke(sampler: str, width: float = 1.4) -> dict[str, Any]:
    colour, dashes = pen_for(sampler)
    return {"color": colour, "linestyle": (0, dashes) if dashes else "-", "linewidth": width}


def shades(sampler: str, chains: int) -> list[str]:
    """The sampler's colour from light to dark, one shade a chain."""
    base = np.array(to_rgb(pen_for(sampler).colour))
    steps = np.linspace(0.5, -0.45 if base.max() > 0.3 else 0, chains) if chains > 1 else [0.0]
    return [to_hex(tuple(base + step * (1 - base if step > 0 else base))) for step in steps]
