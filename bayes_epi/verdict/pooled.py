"""Average the differences over data sets, to show a bias too small for any one of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayes_epi.result import Difference, Fit
from bayes_epi.verdict.differences import MISSED, critical_value, differences
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.verdict.reference import Reference

# Averaging shrinks chance, but not the slight bias of a finite reference. Less than this, in
# posterior sds, never convicts.
LEAST_BIAS = 0.01
FREEDOM = 50  # for each data set: fewer than the least ESS that is pooled would give
UNEVEN = ("variance", "quantile")  # their errors are too skewed to average


@dataclass(frozen=True)
class Bias:
    average: Difference
    clearest: int  # the data set that shows it best


def poolable(fit: Fit, reference: Reference) -> list[Difference]:
    """Measured afresh, because a fit keeps only its largest, whose average would be biased."""
    if not (np.isfinite(fit.ruled_out) and fit.draws.is_plain):
        return []
    names = tuple(name for name in fit.draws.names if name in reference.varying)
    draws, yardstick = fit.draws.select(names), reference.yardstick(names)
    if Lattice(draws, yardstick, reference.axes(names).leeway).rows:  # rounding is a bias too
        return []
    pairs = yardstick.pairs_for(draws, share=0.5)
    gaps = differences(draws, reference.log_density(draws), yardstick, pairs, None, MISSED)
    heavy = {name for name, is_heavy in zip(names, yardstick.heavy, strict=True) if is_heavy}
    return [
        gap
        for gap in gaps
        if gap.kind not in UNEVEN and not (gap.kind == "mean" and gap.parameters[0] in heavy)
    ]


def pooled(gaps: Mapping[int, list[Difference]], alarm: float) -> list[Bias]:
    """`gaps` are by data set. Any bias is `significant` by chance with probability `alarm`."""
    by_label: dict[str, dict[int, Difference]] = {}
    for number, found in gaps.items():
        for gap in found:
            by_label.setdefault(gap.label, {})[number] = gap
    return [_averaged(each, alarm / len(by_label)) for each in by_label.values() if len(each) > 1]


def _averaged(gaps: dict[int, Difference], level: float) -> Bias:
    sizes, errors = np.array([(gap.size, gap.error) for gap in gaps.values()]).T
    size, error = float(sizes.mean()), float(np.linalg.norm(errors) / len(gaps))
    freedom = FREEDOM * (errors**2).sum() ** 2 / (errors**4).sum()
    limit = max(LEAST_BIAS, float(error * critical_value(level, freedom)))
    bound = abs(size) + float(error * critical_value(2 * MISSED, freedom))
    first = next(iter(gaps.values()))
    average = Difference(first.label, first.kind, first.parameters, size, error, limit, bound)
    return Bias(average, list(gaps)[int(np.argmax(np.sign(size) * sizes / errors))])
