"""The layout of forest plots: a regression's effects, or the studies of a meta-analysis."""

import math
from dataclasses import dataclass

from bayes_epi.report.axis import Axis, linear_axis
from bayes_epi.report.text import answer_label, answer_numbers
from bayes_epi.result import Answer, Result
from bayes_epi.wording import number, ratio

POOLED, NEW_STUDY = "pooled ", " in a new study"  # in the labels of a meta-analysis's answers
WIDEST_RATIOS = (1e-3, 1e3)
NARROW = 0.1  # of its lower end: a shorter interval needs more digits than journals give a ratio


@dataclass(frozen=True)
class Mark:
    """An estimate with its interval."""

    low: float
    middle: float
    high: float
    figures: str

    @property
    def drawable(self) -> bool:
        return all(map(math.isfinite, (self.low, self.middle, self.high)))


@dataclass(frozen=True)
class Row:
    label: str
    posterior: Mark
    own: Mark  # a study's estimate before pooling
    counts: str
    overall: bool


@dataclass(frozen=True)
class Forest:
    rows: list[Row]
    axis: Axis
    measure: str = ""  # of a meta-analysis, such as "odds ratio"

    @property
    def of_studies(self) -> bool:
        return bool(self.measure)

    @property
    def has_counts(self) -> bool:
        return any(row.counts for row in self.rows)

    @property
    def no_effect(self) -> int:
        return 1 if self.axis.logarithmic else 0


def forests(result: Result) -> list[Forest]:
    """Ratios and differences cannot share an axis, so each kind has a plot."""
    pooled, plots = _pooled(result), []
    measure = pooled[0].label.removeprefix(POOLED).partition(",")[0] if pooled else ""
    for of_ratios in (True, False):
        rows = [
            _row(each, bool(pooled))
            for each in result.forest
            if (each.kind == "ratio") == of_ratios
        ]
        if rows:
            rows += [_row(each, of_studies=True, overall=True) for each in pooled]
        if not (ends := _ends(rows)):
            continue
        if of_ratios:
            low = max(WIDEST_RATIOS[0], min(*ends, 0.5))
            high = min(WIDEST_RATIOS[1], max(*ends, 2))
            plots.append(Forest(rows, Axis(low, high, logarithmic=True), measure))
        else:
            plots.append(Forest(rows, linear_axis([0, *ends]), measure))
    return plots


def _pooled(result: Result) -> list[Answer]:
    """A meta-analysis's answers begin with the pooled effect and a new study's."""
    first = result.answers[:2]
    if not (first and first[0].label.startswith(POOLED)):
        return []
    return [first[0], *(answer for answer in first[1:] if NEW_STUDY in answer.label)]


def _ends(rows: list[Row]) -> list[float]:
    marks = [mark for row in rows for mark in (row.posterior, row.own) if mark.drawable]
    return [end for mark in marks for end in (mark.low, mark.high)]


def _row(answer: Answer, of_studies: bool, overall: bool = False) -> Row:
    if answer.kind == "ratio" or of_studies:
        median, *ends = _shown(answer, answer.q50, answer.q025, answer.q975)
        interval = " to ".join(ends)
    else:
        median, interval, _, _ = answer_numbers(answer)
    low, middle, high = (answer.per * q for q in (answer.q025, answer.q50, answer.q975))
    posterior = Mark(low, middle, high, f"{median} ({interval})")
    return Row(answer_label(answer), posterior, _own(answer), answer.counts, overall)


def _shown(answer: Answer, middle: float, low: float, high: float) -> list[str]:
    values = middle, low, high
    if answer.kind != "ratio":
        return [number(value, 10 * answer.sd) for value in values]
    if 0 < high - low < NARROW * low:
        return [number(value, 10 * (high - low)) for value in values]
    return [ratio(value) for value in values]


def _own(answer: Answer) -> Mark:
    """A result saved before intervals were kept has the estimate alone."""
    values = answer.observed_low, answer.observed, answer.observed_high
    middle, low, high = _shown(answer, answer.observed, answer.observed_low, answer.observed_high)
    has_interval = all(map(math.isfinite, values))
    return Mark(*values, f"{middle} ({low} to {high})" if has_interval else middle)
