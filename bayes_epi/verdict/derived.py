"""Compare what is worked out from the draws: deterministics, derived quantities, predictions.

A curved function can be wrong where every parameter, pair and linear combination looks right.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.result import Difference
from bayes_epi.verdict.differences import Blurred, differences
from bayes_epi.verdict.probes import Yardstick
from bayes_epi.verdict.rare import unusual_too_often, usual_values

MOST_VALUES = 20_000_000

# Each quantity that these draws determine and do not hold, with one value a draw.
type Derive = Callable[[Draws], Mapping[str, np.ndarray]]


def derived_differences(
    draws: Draws,
    reference: Draws,
    rounded_reference: Draws | None,
    derive: Derive,
    ess: tuple[float, float],
    alarm: float,
) -> tuple[list[Difference], str | None]:
    """The differences, and in words any that no probe can measure."""
    if not (count := len(derive(reference.thinned(10)))):
        return [], None

    def worked_out(side: Draws) -> Draws:
        some = side.thinned(MOST_VALUES // count)
        found = derive(some)
        return replace(some, names=tuple(found), values=np.array([*found.values()], dtype=float))

    ours = worked_out(reference)
    defined = [n for n, row in zip(ours.names, ours.values, strict=True) if np.isfinite(row).all()]
    if not defined:
        return [], None
    ours, theirs = ours.select(defined), worked_out(draws).select(defined)
    # Rounding can put a draw where a quantity has no value. The parameters answer for the rest.
    finite = np.isfinite(theirs.values)
    middles = np.median(ours.values[:, :1_000], axis=1, keepdims=True)
    theirs = replace(theirs, values=np.where(finite, theirs.values, middles))
    usual = usual_values(ours)
    rare = None if rounded_reference else unusual_too_often(theirs, ours, usual, ess, alarm / 10)
    if not (names := [name for name in defined if name not in usual]):
        return [], rare

    yardstick, blurred = Yardstick(ours.select(names)), None
    if rounded_reference:
        moved = worked_out(rounded_reference).select(defined)
        moved = replace(moved, values=np.where(np.isfinite(moved.values), moved.values, middles))
        blurred = Blurred(moved.select(names), None, dict.fromkeys(names, 0.0))
    gaps = differences(theirs.select(names), None, yardstick, (), blurred, 0.9 * alarm)
    # A ratio's mean may not exist, so a heavy-tailed quantity answers by its quantiles alone.
    erratic = {name for name, heavy in zip(names, yardstick.heavy, strict=True) if heavy}
    return [
        replace(gap, kind=f"derived {gap.kind}", parameters=[])
        for gap in gaps
        if gap.kind != "mean" or gap.parameters[0] not in erratic
    ], rare
