"""Lays out the chart of differences. The template draws it, so that its labels can wrap."""

import math
from dataclasses import dataclass

from bayes_epi.report.text import telling_parameters
from bayes_epi.result import Difference, Fit, Result

MEANS_SHOWN = 6
OTHERS_SHOWN = 4


@dataclass(frozen=True)
class GapChart:
    fit: Fit
    gaps: list[Difference]
    reach: float  # the axis runs from minus this to plus this

    def at(self, size: float) -> str:
        """Where a difference falls across the chart."""
        return f"{50 + 48 * size / self.reach:.2f}%"


def gap_charts(result: Result) -> list[GapChart]:
    names = telling_parameters(result, MEANS_SHOWN)
    least = 1.5 * (result.settings.get("tolerance") or 0.1)
    charts = []
    for fit in result.compared:
        if gaps := _worth_showing(fit, names):
            furthest = max(abs(gap.size) + max(gap.limit, gap.error) for gap in gaps)
            charts.append(GapChart(fit, gaps, _round_up(max(least, furthest))))
    return charts


def _worth_showing(fit: Fit, names: list[str]) -> list[Difference]:
    """The means, then of each other kind the one that comes nearest its limit."""
    gaps = [gap for gap in fit.differences if math.isfinite(gap.size + gap.error + gap.limit)]
    means = [gap for gap in gaps if gap.kind == "mean" and gap.parameters[0] in names]
    others: dict[str, Difference] = {}
    for gap in sorted(gaps, key=lambda gap: -abs(gap.size) / (gap.limit or math.inf)):
        if gap.kind != "mean":
            others.setdefault(gap.kind, gap)
    return means + list(others.values())[:OTHERS_SHOWN]


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(s * power for s in (1, 1.5, 2, 3, 5, 7, 10) if s * power >= 0.999 * value)
