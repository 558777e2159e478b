"""Every difference between some draws and the reference, within one budget for false alarms."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_epi.diagnostics import worst
from bayes_epi.draws import Draws
from bayes_epi.result import Difference, Summary
from bayes_epi.verdict import health
from bayes_epi.verdict.combinations import Side, combinations
from bayes_epi.verdict.derived import Derive, derived_differences
from bayes_epi.verdict.differences import Blurred, differences
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.verdict.reference import Reference

# Shares of the false alarms. What the others leave unused goes to the parameters' own probes.
FOR_CLOSED_FORMS, FOR_COMBINATIONS, FOR_DERIVED, FOR_RARE_EVENTS = 0.1, 0.25, 0.15, 0.05


@dataclass(frozen=True, eq=False)
class Measured:
    gaps: list[Difference]
    log_density: np.ndarray | None = None  # at each draw
    rare_event: str | None = None  # a derived one that happens too often or too seldom


def measure(
    draws: Draws,
    summary: Summary,
    reference: Reference,
    lattice: Lattice,
    derive: Derive | None,
    alarm: float,
) -> Measured:
    """`draws` and `summary` hold only parameters that vary in the reference."""
    yardstick, axes = reference.yardstick(draws.names), reference.axes(draws.names)
    ess = float(np.nan_to_num(worst(summary, "ess_bulk")[1]))
    draws, rounded, blurred = lattice.blur(draws), None, None
    if lattice.rows:
        rounded = lattice.blur(yardstick.reference)
        blurred = Blurred(rounded, reference.log_density(rounded), lattice.coarseness)
    gaps: list[Difference] = []
    left, rare_event = 1 - FOR_RARE_EVENTS, None

    if reference.closed_forms and not lattice.rows and draws.is_plain:
        gaps += health.from_closed_forms(summary, reference.closed_forms, alarm * FOR_CLOSED_FORMS)
        left -= FOR_CLOSED_FORMS
    if axes.count > 1:
        plain = reference.along_axes(draws.names)
        ours = Side(rounded, axes) if rounded else plain
        gaps += combinations(Side(draws, axes), ours, plain, axes, ess, alarm * FOR_COMBINATIONS)
        left -= FOR_COMBINATIONS
    if derive:
        both = ess, reference.ess
        found, rare_event = derived_differences(
            draws, yardstick.reference, rounded, derive, both, alarm * FOR_DERIVED
        )
        gaps += found
        if found:
            left -= FOR_DERIVED

    log_density = reference.log_density(draws)
    if blurred and (log_density is None or blurred.log_density is None):
        log_density, blurred = None, replace(blurred, log_density=None)
    pairs = yardstick.pairs_for(draws, ess / (ess + yardstick.reference.size / 2))
    own = differences(draws, log_density, yardstick, pairs, blurred, alarm * left)
    return Measured([*own, *gaps], log_density, rare_event)
