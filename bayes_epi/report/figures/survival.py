"""Fitted survival over Kaplan-Meier's, with a panel for each group."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from bayes_epi.report.figures.canvas import INK, job
from bayes_epi.report.figures.figure import Figure, Panel
from bayes_epi.report.figures.predictive import SIMULATED
from bayes_epi.result import SurvivalCurve

LONGEST_LABEL = 28


def survival_figure(curves: Sequence[SurvivalCurve]) -> Figure:
    reading = (
        "The pale line and band are the model's survival for each group, with its 95% interval. "
    )
    if curves[0].is_coarse:
        reading += (
            "The dots are Kaplan-Meier estimates, at round times with at least five events "
            "between them. Add --include-data to see every step."
        )
    else:
        reading += "The dark steps are the Kaplan-Meier estimate."
    reading += " Each group keeps its own mix of the other covariates."
    span = min(curve.times[0] for curve in curves), max(curve.times[-1] for curve in curves)
    lowest = min(min(*curve.q025, *curve.observed) for curve in curves)
    panels = [
        Panel(f"Fitted and observed survival for {curve.label}.", job(_paint, curve, span, lowest))
        for curve in curves
    ]
    return Figure("Fitted survival over Kaplan-Meier curves", reading, panels)


def _paint(axes: Axes, curve: SurvivalCurve, span: tuple[float, float], lowest: float) -> None:
    times = curve.times
    axes.fill_between(times, curve.q025, curve.q975, color=SIMULATED, alpha=0.35, linewidth=0)
    axes.plot(times, curve.q50, color=SIMULATED)
    if curve.is_coarse:
        axes.vlines(times, curve.q025, curve.q975, color=SIMULATED)
        axes.plot(times, curve.observed, "o", color=INK, markersize=3.5)
    else:
        axes.step(times, curve.observed, where="post", color=INK, linewidth=1.2)
    label = curve.label
    if len(label) > LONGEST_LABEL:
        label = f"{label[: LONGEST_LABEL // 2]}…{label[-LONGEST_LABEL // 2 :]}"
    axes.text(0.98, 0.98, label, transform=axes.transAxes, ha="right", va="top", color=INK)
    axes.update_datalim([(time, share) for time in span for share in (lowest, 1)])
    axes.autoscale_view()
    axes.set(xlabel=curve.time_label, ylabel="survival")
