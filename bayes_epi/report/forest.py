"""The layout of forest plots: a regression's effects, or the studies of a meta-analysis."""

import math
from dataclasses import dataclass

from bayes_epi.report.axis import Axis, linear_axis
from bayes_epi.report.text import answer_label, answer_numbers
from bayes_epi.result import Answer, Result
from bayes_epi.wording import ratio

POOLED = "pooled odds ratio"
WIDEST_RATIOS = (1e-3, 1e3)


@dataclass(frozen=True)
class Row:
    label: str
    low: float
    middle: float
    high: float
    observed: float
    figures: str
    overall: bool

    @property
    def drawable(self) -> bool:
        return all(map(math.isfinite, (self.low, self.middle, self.high)))


@dataclass(frozen=True)
class Forest:
    rows: list[Row]
    axis: Axis
    of_studies: bool

    @property
    def no_effect(self) -> int:
        return 1 if self.axis.logarithmic else 0


def forests(result: Result) -> list[Forest]:
    """Ratios and differences cannot share an axis, so each kind has a plot."""
    of_studies = any(answer.label == POOLED for answer in result.answers)
    ratios = [_row(answer) for answer in result.forest if answer.kind == "ratio"]
    differences = [_row(answer) for answer in result.forest if answer.kind != "ratio"]
    if ratios and of_studies:
        ratios += [_row(each, overall=True) for each in result.answers if each.kind == "ratio"]
    plots = []
    if ends := _ends(ratios):
        low = max(WIDEST_RATIOS[0], min(*ends, 0.5))
        high = min(WIDEST_RATIOS[1], max(*ends, 2))
        plots.append(Forest(ratios, Axis(low, high, logarithmic=True), of_studies))
    if ends := _ends(differences):
        plots.append(Forest(differences, linear_axis([0, *ends]), of_studies=False))
    return plots


def _ends(rows: list[Row]) -> list[float]:
    return [end for row in rows if row.drawable for end in (row.low, row.high)]


def _row(answer: Answer, overall: bool = False) -> Row:
    if answer.kind == "ratio":
        median, interval = ratio(answer.q50), f"{ratio(answer.q025)} to {ratio(answer.q975)}"
    else:
        median, interval, _, _ = answer_numbers(answer)
    return Row(
        label=answer_label(answer),
        low=answer.q025 * answer.per,
        middle=answer.q50 * answer.per,
        high=answer.q975 * answer.per,
        observed=answer.observed * answer.per,
        figures=f"{median} ({interval})",
        overall=overall,
    )
