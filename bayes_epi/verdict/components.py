"""Verdicts on a sampler's parts: its conditionals and its step."""

from collections.abc import Mapping
from itertools import chain

import numpy as np

from bayes_epi.diagnostics import mean_error
from bayes_epi.draws import Draws
from bayes_epi.result import Cause, Finding
from bayes_epi.verdict.defects import not_finite
from bayes_epi.verdict.differences import MISSED, critical_value
from bayes_epi.verdict.impossible import impossible
from bayes_epi.verdict.judge import FALSE_ALARM
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.verdict.reference import Reference
from bayes_epi.wording import listed


def compare_ratios(
    ratios: Mapping[str, tuple[np.ndarray, np.ndarray]],
    spilt: Mapping[str, float],
    magnitude: float,
) -> Finding:
    """Each conditional's log density ratios beside the joint's, and its mass out of bounds."""
    causes = []
    wrong = [
        f"the conditional of {name} needs truncating: {100 * mass:.2g}% of it is out of bounds"
        for name, mass in spilt.items()
        if mass > 1e-6
    ]
    for name, (theirs, ours) in ratios.items():
        possible = np.isfinite(ours)  # another draw's value may not suit this draw's others
        theirs, ours = theirs[possible], ours[possible]
        if not (error := np.abs(theirs - ours).max()) < _rounding(magnitude):
            wrong.append(f"the conditional of {name} is off by up to {error:.3g} in log density")
            factor = theirs @ ours / (ours @ ours)
            if factor > 0 and np.abs(theirs - factor * ours).max() < 0.3 * error:
                message = f"The conditional of {name} has about {factor**-0.5:.3g} times its sd."
                fix = "Check whether the distribution takes an sd, a variance or a precision."
                causes.append(Cause("scale-mixup", message, fix, "possible", [name]))
    if wrong:
        return Finding("disagree", f"Against the joint density, {listed(wrong)}.", causes)
    return Finding("agree", f"The conditionals of {listed(list(ratios))} match the joint density.")


def compare_step(before: Draws, after: Draws, reference: Reference, tolerance: float) -> Finding:
    """Pairing each draw with its own future cancels most of the Monte Carlo error."""
    if place := not_finite(after):
        return Finding("disagree", place)
    names = tuple(name for name in before.names if name in reference.varying)
    before, after, yardstick = before.select(names), after.select(names), reference.yardstick(names)
    for name, old, new in zip(names, before.values, after.values, strict=True):
        if np.array_equal(old, new):
            return Finding("inconclusive", f"The step never moves {name}. Pass a whole sweep.")
    log_densities = [reference.log_density(draws) for draws in (before, after)]
    if place := impossible(after, reference, Lattice(after, yardstick), log_densities[1]):
        return Finding("disagree", place)
    pairs = yardstick.pairs_for(before, 0.0)
    rows = []
    axes = reference.axes(names)
    for (probe, old), (_, new) in zip(
        chain(yardstick.series(before, log_densities[0], pairs), axes.series(before)),
        chain(yardstick.series(after, log_densities[1], pairs), axes.series(after)),
        strict=True,
    ):
        if (sd := old.std()) > 0:
            change = (new.astype(float) - old) / sd
            error, freedom = mean_error(before, change)
            # A step that goes part of the way to its own target shows that part of its bias.
            progress = np.clip(np.mean(change**2) / 2, 1e-12, 1)
            rows.append((probe, change.mean(), max(error, 1 / before.size / sd), freedom, progress))
    level = FALSE_ALARM / len(rows)
    probe, drift, error, freedom, _ = max(
        rows, key=lambda r: abs(r[1]) / r[2] / critical_value(level, r[3])
    )
    if abs(drift) > error * critical_value(level, freedom):
        return Finding(
            "disagree",
            f"The step does not keep the posterior: it {'raises' if drift > 0 else 'lowers'} the "
            f"{probe.label} by {abs(drift) / error:.1f} times the Monte Carlo error.",
        )
    margin = critical_value(2 * MISSED, np.inf)
    bias = max((abs(d) + margin * e) / p for _, d, e, _, p in rows)
    if bias > tolerance:
        reason = (
            f"No drift is clear, but a bias of {bias:.2g} sd could hide. Use more steps or points."
        )
        return Finding("inconclusive", reason)
    return Finding("agree", f"The step keeps the posterior, to within about {bias:.2g} sd.")


def _rounding(magnitude: float) -> float:
    return 1e-6 + 1e-11 * magnitude
