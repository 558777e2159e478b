"""How far each probe lies from the reference, and how far chance alone would put it."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from bayes_epi.comparison.lattice import Lattice
from bayes_epi.comparison.probes import Probe, Yardstick
from bayes_epi.draws import Draws
from bayes_epi.result import Difference, Summary

MISSED = 0.005  # the chance that a true gap lies beyond its `bound`
SHARE_FOR_MEANS = 0.4  # of the false alarms; the many other probes split the rest

type LogDensity = Callable[[Draws], np.ndarray | None]


def differences(
    draws: Draws,
    ess: float,
    yardstick: Yardstick,
    lattice: Lattice,
    log_density: LogDensity,
    alarm: float,
) -> tuple[list[Difference], np.ndarray | None]:
    """Every probe's difference, and the log density at each draw.

    If the draws are right, any is `significant` with probability at most `alarm`.
    """
    draws = lattice.blur(draws)
    heights = log_density(draws)
    pairs = yardstick.pairs_for(draws, ess / (ess + yardstick.reference.size / 2))
    ours, theirs = yardstick.read_reference(pairs), yardstick.read(draws, heights, pairs)
    informative = ours.variance > 0
    unit = np.sqrt(np.where(informative, ours.variance, 1.0))
    size = (theirs.mean - ours.mean) / unit

    # A chain that has missed a tail understates its own variance, so take the larger one.
    their_part = np.maximum(theirs.variance / unit**2, 1.0) / theirs.ess
    our_part = 1 / ours.ess
    error = np.sqrt(their_part + our_part)
    freedom = error**4 / (their_part**2 / theirs.freedom + our_part**2 / ours.freedom)  # Welch

    # What the lattice does to the reference, it may have done to the draws.
    allowance = np.zeros_like(size)
    if lattice.rows:
        blurred = lattice.blur(yardstick.reference)
        moved = [s.mean() for _, s in yardstick.series(blurred, log_density(blurred), pairs)]
        steps = np.array([_coarsest(probe, lattice) for probe in ours.probes])
        allowance = 1.5 * np.abs(moved - ours.mean) / unit + steps**2 / 20

    is_mean = np.array([probe.kind == "mean" for probe in ours.probes])
    level = alarm * np.where(
        is_mean, SHARE_FOR_MEANS / is_mean.sum(), (1 - SHARE_FOR_MEANS) / (~is_mean).sum()
    )
    limit = allowance + error * critical_value(level, freedom)
    bound = allowance + np.abs(size) + error * critical_value(2 * MISSED, freedom)
    rows = np.array([size, error, limit, bound]).T.tolist()
    found = [
        Difference(probe.label, probe.kind, list(probe.parameters), *row)
        for probe, row, useful in zip(ours.probes, rows, informative, strict=True)
        if useful
    ]
    return found, heights


def critical_value(level: float | np.ndarray, freedom: float | np.ndarray) -> np.ndarray:
    """Student's t, two-sided: at low ESS the error bar is itself uncertain."""
    return -stdtrit(freedom, level / 2)


def with_gaps(summary: Summary, gaps: list[Difference]) -> Summary:
    """The summary, with each mean's difference beside it."""
    blank = dict.fromkeys(("difference_in_sd", "z_reference", "z_closed_form"), np.nan)
    rows = {name: row | blank for name, row in summary.items()}
    for gap in gaps:
        if gap.kind == "mean":
            z = gap.size / gap.error
            rows[gap.parameters[0]].update(difference_in_sd=gap.size, z_reference=z)
        elif gap.kind == "closed form":
            rows[gap.parameters[0]]["z_closed_form"] = gap.size / gap.error
    return rows


def _coarsest(probe: Probe, lattice: Lattice) -> float:
    return max(lattice.coarseness[name] for name in probe.parameters or lattice.coarseness)
