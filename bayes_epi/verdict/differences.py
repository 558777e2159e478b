"""How far each probe lies from the reference, and how far chance alone would put it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from bayes_epi.draws import Draws
from bayes_epi.result import Difference, Summary
from bayes_epi.verdict.probes import Pairs, Probe, Yardstick

MISSED = 0.005  # the chance that a true gap lies beyond its `bound`
SHARE_FOR_MEANS = 0.4  # of the false alarms; the many other probes split the rest

type LogDensity = Callable[[Draws], np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Blurred:
    """The reference on the draws' lattice. What that does to it, it may have done to them."""

    draws: Draws
    log_density: np.ndarray | None
    coarseness: Mapping[str, float]  # each parameter's step, in its sds


def differences(
    draws: Draws,
    log_density: np.ndarray | None,
    yardstick: Yardstick,
    pairs: Pairs,
    blurred: Blurred | None,
    alarm: float,
) -> list[Difference]:
    """If the draws are right, any of these is `significant` with probability at most `alarm`."""
    ours = yardstick.read_reference(pairs, with_density=log_density is not None)
    theirs = yardstick.read(draws, log_density, pairs)
    informative = ours.variance > 0
    unit = np.sqrt(np.where(informative, ours.variance, 1.0))
    size = (theirs.mean - ours.mean) / unit

    # A chain that has missed a tail understates its own variance, so take the larger one.
    their_part = np.maximum(theirs.variance / unit**2, 1.0) / theirs.ess
    error, freedom = combined(np.sqrt(their_part), theirs.freedom, ours.ess**-0.5, ours.freedom)

    allowance = np.zeros_like(size)
    if blurred:
        moved = [s.mean() for _, s in yardstick.series(blurred.draws, blurred.log_density, pairs)]
        steps = np.array([_coarsest(probe, blurred.coarseness) for probe in ours.probes])
        allowance = 1.5 * np.abs(moved - ours.mean) / unit + steps**2 / 20

    is_mean = np.array([probe.kind == "mean" for probe in ours.probes])
    level = alarm * np.where(
        is_mean, SHARE_FOR_MEANS / is_mean.sum(), (1 - SHARE_FOR_MEANS) / (~is_mean).sum()
    )
    limit = allowance + error * critical_value(level, freedom)
    bound = allowance + np.abs(size) + error * critical_value(2 * MISSED, freedom)
    rows = np.array([size, error, limit, bound]).T.tolist()
    return [
        Difference(probe.label, probe.kind, list(probe.parameters), *row)
        for probe, row, useful in zip(ours.probes, rows, informative, strict=True)
        if useful
    ]


def combined(first: Any, first_freedom: Any, second: Any, second_freedom: Any) -> tuple[Any, Any]:
    """The error of a difference, and Welch's degrees of freedom."""
    error = np.hypot(first, second)
    return error, error**4 / (first**4 / first_freedom + second**4 / second_freedom)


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


def _coarsest(probe: Probe, coarseness: Mapping[str, float]) -> float:
    return max(coarseness[name] for name in probe.parameters or coarseness)
