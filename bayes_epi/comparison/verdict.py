"""Agree, disagree or inconclusive. docs/verdict.md gives the reasoning."""

import numpy as np

from bayes_epi.comparison import health
from bayes_epi.comparison.defects import defects, long_stays, not_finite
from bayes_epi.comparison.diagnostics import FEWEST_PER_CHAIN, summarise, worst
from bayes_epi.comparison.differences import differences, with_gaps
from bayes_epi.comparison.impossible import impossible
from bayes_epi.comparison.lattice import Lattice
from bayes_epi.comparison.probes import JOINT
from bayes_epi.comparison.reference import Reference
from bayes_epi.comparison.transients import overflowed, transients
from bayes_epi.draws import Draws
from bayes_epi.result import Cause, Difference, Fit, Summary, Verdict
from bayes_epi.wording import listed, number

# The promise is 1% for a whole command. Half of that is kept in hand, because the Monte Carlo
# errors are themselves estimates.
FALSE_ALARM = 0.005
SHARE_FOR_CLOSED_FORMS = 0.1
MIXED_ENOUGH = 1.1  # above this R-hat the error bars are too unsure to convict on
GROSS = 0.5  # posterior sds
DIFFERENCES_KEPT = 30  # besides the means


def judge(
    name: str,
    draws: Draws,
    reference: Reference,
    tolerance: float,
    alarm: float = FALSE_ALARM,
    summary: Summary | None = None,
) -> Fit:
    """The verdict on `draws`, whose names must be among the reference's."""
    summary = summary or summarise(draws)
    gaps: list[Difference] = []

    def fit(verdict: Verdict, reason: str, causes: list[Cause] | None = None) -> Fit:
        bounds = [gap.bound for gap in gaps if gap.kind == "mean"]
        resolution = float(np.max(bounds)) if bounds and not reference.flaw else np.nan
        rows = with_gaps(summary, gaps)
        return Fit(name, verdict, reason, resolution, rows, draws, _keep(gaps), causes or [])

    if place := not_finite(draws):
        return fit("disagree", place, overflowed(draws))
    distrust = f"The reference cannot be trusted: {reference.flaw}."
    names = tuple(n for n in draws.names if n in reference.varying)
    if not reference.flaw and (moved := _constant_that_differs(draws, reference)):
        return fit("disagree", moved)
    if not names or min(reference.draws.lengths) < FEWEST_PER_CHAIN:
        return fit("inconclusive", distrust if reference.flaw else "No parameter varies.")

    compared, rows = draws.select(names), {n: summary[n] for n in names}
    yardstick = reference.yardstick(names)
    lattice, heights = Lattice(compared, yardstick), None
    if min(draws.lengths) >= FEWEST_PER_CHAIN:
        ess = float(np.nan_to_num(worst(rows, "ess_bulk")[1]))
        exact_share = SHARE_FOR_CLOSED_FORMS if reference.closed_forms else 0.0
        gaps, heights = differences(
            compared, ess, yardstick, lattice, reference.log_density, alarm * (1 - exact_share)
        )
        if not lattice.rows:
            gaps += health.from_closed_forms(rows, reference.closed_forms, alarm * exact_share)

    continuous = [n for n, atoms in zip(names, yardstick.discrete, strict=True) if not atoms]
    if causes := defects(compared, continuous):
        return fit("disagree", "The chains are not independent, moving samples.", causes)
    if reference.flaw:
        return fit("inconclusive", distrust)
    if causes := transients(compared, yardstick):
        return fit("disagree", "Part of the run lies outside the posterior.", causes)
    ruled_out = impossible(compared, reference, lattice, heights) or ""
    if convicting := [gap for gap in gaps if gap.significant and _mixed_enough(gap, rows)]:
        where = _where(convicting, summary, reference.summary)
        return fit("disagree", f"{where} {ruled_out}".strip())
    if ruled_out:
        return fit("disagree", ruled_out)
    if causes := long_stays(compared, continuous):
        return fit("disagree", "A chain stops moving.", causes)

    if trouble := health.unconverged(compared, rows):
        advice = _longer(draws, gaps, tolerance)
        return fit("inconclusive", f"{trouble[0].upper()}{trouble[1:]}. {advice}")
    loosest = max((gap for gap in gaps if gap.kind not in JOINT), key=lambda gap: gap.bound)
    if not loosest.bound < tolerance:
        advice = _longer(draws, gaps, tolerance)
        coarseness = max(lattice.coarseness.values())
        # What is left of the limit after the largest margin for chance is there for the rounding.
        if coarseness**2 > 2 * tolerance or (
            coarseness and loosest.limit - 6 * loosest.error > tolerance / 2
        ):
            advice = f"The draws come in steps of {coarseness:.2g} sd: keep more digits."
        elif worst(reference.summary, "ess_bulk")[1] < worst(rows, "ess_bulk")[1]:
            advice += " The reference needs more too: it has the fewer effective draws."
        return fit(
            "inconclusive",
            f"No difference is clear, but the {loosest.label} could still be off by "
            f"{loosest.bound:.2g} sd, more than the tolerance of {tolerance:g}. {advice}",
        )
    return fit(
        "agree",
        "No difference is larger than Monte Carlo error explains, and every mean, spread and "
        f"tail is within {tolerance:g} sd of the reference.",
    )


def _constant_that_differs(draws: Draws, reference: Reference) -> str | None:
    for name in draws.names:
        value = reference.summary[name]["mean"]
        if name not in reference.varying and not np.allclose(draws.flat(name), value, 1e-3, 1e-9):
            return f"{name} is always {value:.6g} in the model, but not in the draws."
    return None


def _mixed_enough(gap: Difference, summary: Summary) -> bool:
    """One slow parameter can drag the others, so it excuses all but a gross, settled gap."""
    if worst(summary, "r_hat")[1] <= MIXED_ENOUGH:
        return True
    settled = all(summary[name]["r_hat"] <= 1.01 for name in gap.parameters or summary)
    return settled and abs(gap.size) > GROSS


def _where(gaps: list[Difference], theirs: Summary, ours: Summary) -> str:
    """Say it with the plainest of the clear differences: a mean before a spread, and so on."""
    plainness = ["mean", "closed form", "variance", "spread", "quantile", "pair", "density"]
    clearest = max(abs(gap.size) / gap.error for gap in gaps)
    clear = [gap for gap in gaps if abs(gap.size) / gap.error > clearest / 2]
    gap = min(clear, key=lambda gap: (plainness.index(gap.kind), -abs(gap.size) / gap.error))
    how = f"is too {'high' if gap.size > 0 else 'low'}"
    if gap.kind in ("mean", "closed form"):
        how += f" by {number(abs(gap.size), 10 * gap.size)} posterior sd"
    elif gap.kind in ("variance", "spread"):
        name = gap.parameters[0]
        how += f" (its sd is {theirs[name]['sd'] / ours[name]['sd']:.3g} times the reference's)"
    others = dict.fromkeys(n for other in gaps for n in other.parameters if n not in gap.parameters)
    also = f" The draws also differ in {listed(list(others), 5)}." if others else ""
    return (
        f"The {gap.label} {how}: {abs(gap.size) / gap.error:,.1f} times the Monte Carlo error, "
        f"where chance explains {gap.limit / gap.error:.1f}.{also}"
    )


def _longer(draws: Draws, gaps: list[Difference], tolerance: float) -> str:
    error = max((gap.error for gap in gaps if gap.kind not in JOINT), default=1.0)
    # A bound is the gap that chance leaves plus a margin: about six errors in all.
    needed = max(2.0, (6 * min(error, 1.0) / min(tolerance, 0.2)) ** 2) * np.mean(draws.lengths)
    return f"About {float(f'{needed:.1e}'):,.0f} draws a chain should settle it."


def _keep(gaps: list[Difference]) -> list[Difference]:
    """Every mean, and the others that come nearest to their limits, in their own order."""
    others = [i for i, gap in enumerate(gaps) if gap.kind != "mean"]
    dropped = set(
        sorted(others, key=lambda i: -abs(gaps[i].size) / gaps[i].limit)[DIFFERENCES_KEPT:]
    )
    return [gap for i, gap in enumerate(gaps) if i not in dropped]
