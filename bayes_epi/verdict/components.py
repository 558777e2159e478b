"""Verdicts on a sampler's parts: its density, its conditionals and its step."""

from collections.abc import Iterator, Mapping
from itertools import chain, combinations

import numpy as np

from bayes_epi.diagnostics import mean_error
from bayes_epi.draws import Draws, variables
from bayes_epi.posterior.parts import Terms
from bayes_epi.result import Cause, Finding
from bayes_epi.verdict.causes.wrong_density import LIKELIHOOD_FIX, PRIOR_FIX
from bayes_epi.verdict.defects import not_finite
from bayes_epi.verdict.differences import MISSED, critical_value
from bayes_epi.verdict.impossible import impossible
from bayes_epi.verdict.judge import FALSE_ALARM
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.verdict.reference import Reference
from bayes_epi.wording import listed

FIXES = {
    "missing-jacobian": "Give the density on the natural scale, with no Jacobian in it.",
    "wrong-prior": PRIOR_FIX,
    "wrong-likelihood": LIKELIHOOD_FIX,
}
MOST_SUSPECTS = 24

type Supports = Mapping[str, tuple[float, float]]


def compare_densities(
    theirs: np.ndarray, draws: Draws, terms: Terms, supports: Supports
) -> Finding:
    ours = terms.total
    if not np.isfinite(theirs).all():
        i = np.argmin(np.isfinite(theirs))
        place = listed(
            [f"{n}={v:.6g}" for n, v in zip(draws.names, draws.values[:, i], strict=True)]
        )
        return Finding(
            "disagree", f"The log density is {theirs[i]} at {place}, inside the posterior."
        )
    gap = theirs - ours - np.mean(theirs - ours)
    rounding = _rounding(max(np.abs(theirs).max(), np.abs(ours).max()))
    if np.ptp(gap) < rounding:
        return Finding("agree", f"At {draws.size} posterior draws the two differ by a constant.")

    # There is no Monte Carlo error here, so the right explanation leaves nothing over.
    suspects = [s for s in _suspects(draws, terms, supports) if np.ptp(s[3]) > 0][:MOST_SUSPECTS]
    reason = f"The gap from the model's log density varies by {np.ptp(gap):.3g} over the posterior."
    for size in (1, 2, 3):
        for chosen in combinations(suspects, size):
            columns = np.array([values - values.mean() for *_, values in chosen]).T
            scale = columns.std(axis=0)
            multiples = np.linalg.lstsq(columns / scale, gap)[0] / scale
            if np.ptp(gap - columns @ multiples) < min(rounding, 1e-6 * np.ptp(gap)):
                causes = [
                    Cause(
                        id,
                        f"It is the model's {'+' if multiple > 0 else '−'} "
                        f"{abs(multiple):.4g} × {what}.",
                        FIXES[id],
                        "likely",
                        [name] if name else [],
                    )
                    for (id, what, name, _), multiple in zip(chosen, multiples, strict=True)
                ]
                return Finding("disagree", reason, causes)
    return Finding("disagree", f"{reason} No mistake that we know of explains this.")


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


def _suspects(
    draws: Draws, terms: Terms, supports: Supports
) -> Iterator[tuple[str, str, str, np.ndarray]]:
    """(cause, words, variable, values) for each term that is often miscounted."""
    whole = variables(draws.names)
    yield "wrong-likelihood", "the log likelihood", "", terms.likelihood
    for variable, rows in whole.items():
        x, (low, high) = draws.values[rows], supports.get(draws.names[rows[0]], (-np.inf, np.inf))
        if np.isfinite(low) and (x > low).all():
            jacobian = np.log(x - low) + (np.log(high - x) if np.isfinite(high) else 0)
            yield (
                "missing-jacobian",
                f"the log Jacobian of {variable}",
                variable,
                jacobian.sum(axis=0),
            )
        yield "wrong-prior", f"the log prior of {variable}", variable, terms.priors[variable]
    for variable, rows in whole.items():
        yield "wrong-prior", variable, variable, draws.values[rows].sum(axis=0)
