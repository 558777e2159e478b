"""Agree, disagree or inconclusive. docs/verdict.md gives the reasoning."""

from dataclasses import replace

import numpy as np

from bayes_epi.diagnostics import FEWEST_PER_CHAIN, rough_ess, summarise, worst
from bayes_epi.draws import Draws
from bayes_epi.result import Cause, Difference, Fit, Summary, Verdict
from bayes_epi.verdict import health, reasons
from bayes_epi.verdict.defects import defects, long_stays, not_finite
from bayes_epi.verdict.dependence import recognised
from bayes_epi.verdict.derived import Derive
from bayes_epi.verdict.differences import with_gaps
from bayes_epi.verdict.each_chain import odd_chain
from bayes_epi.verdict.impossible import impossible
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.verdict.measure import FOR_RARE_EVENTS, Measured, measure
from bayes_epi.verdict.rare import unusual_too_often
from bayes_epi.verdict.reference import Reference
from bayes_epi.verdict.transients import burn_in, far_away, runaways

# The promise is 1% for a whole command. Half of that is kept in hand, because the Monte Carlo
# errors are themselves estimates.
FALSE_ALARM = 0.005
MIXED_ENOUGH = 1.1  # above this R-hat the error bars are too unsure to convict on
GROSS = 0.5  # posterior sds
DIFFERENCES_KEPT = 30  # besides the means and the combinations
NOT_SAMPLES = "The chains are not independent, moving samples."
ALWAYS_KEPT = ("mean", "combination", "width")


def judge(
    name: str,
    given: Draws,
    reference: Reference,
    tolerance: float,
    alarm: float = FALSE_ALARM,
    derive: Derive | None = None,
) -> Fit:
    """The verdict on `given`, whose names must be among the reference's."""
    names = tuple(n for n in given.names if n in reference.varying)
    comparable = bool(names) and reference.is_usable
    continuous = reference.yardstick(names).continuous if comparable else []
    draws = recognised(given, continuous)
    summary, measured = summarise(draws), Measured([])

    def fit(verdict: Verdict, reason: str, causes: list[Cause] | None = None) -> Fit:
        gaps = measured.gaps
        bounds = [gap.bound for gap in gaps if gap.kind == "mean"]
        resolution = float(np.max(bounds)) if bounds and not reference.flaw else np.nan
        rows = with_gaps(summary, gaps)
        return Fit(name, verdict, reason, resolution, rows, draws, _keep(gaps), causes or [])

    if place := not_finite(draws):
        return fit("disagree", place)
    distrust = f"The reference cannot be trusted: {reference.flaw}."
    if not reference.flaw and (rare := _rare_events(draws, names, reference, alarm)):
        return fit("disagree", rare)
    if not comparable:
        return fit("inconclusive", distrust if reference.flaw else "No parameter varies.")

    compared, rows = draws.select(names), {n: summary[n] for n in names}
    yardstick, axes = reference.yardstick(names), reference.axes(names)
    lattice = Lattice(compared, yardstick, axes.leeway)
    if min(draws.lengths) >= FEWEST_PER_CHAIN:
        measured = measure(compared, rows, reference, lattice, derive, alarm)
    gaps = measured.gaps

    if causes := defects(compared, continuous):
        return fit("disagree", NOT_SAMPLES, causes)
    if reference.flaw:
        return fit("inconclusive", distrust)
    heavy = health.heavy_weights(draws, health.K_TO_CONVICT)
    if not heavy and (outside := _outside(compared, reference)):
        return fit("disagree", *outside)
    ruled_out = impossible(compared, reference, lattice, measured.log_density) or ""
    clear = [gap for gap in gaps if gap.significant]
    if convicting := [gap for gap in clear if not heavy and _mixed_enough(gap, rows)]:
        where = reasons.where(convicting, summary, reference.summary)
        return fit("disagree", f"{where} {ruled_out}".strip())
    if proof := ruled_out or measured.rare_event:
        return fit("disagree", proof)
    if draws.is_plain and (causes := long_stays(compared, yardstick)):
        return fit("disagree", "A chain stops moving.", causes)

    if too_heavy := health.heavy_weights(draws, health.K_TO_PASS):
        return fit("inconclusive", too_heavy)
    if heavy and clear:
        where = reasons.where(clear, summary, reference.summary)
        return fit("inconclusive", f"{where} But that error may be understated. {heavy}")
    odd = odd_chain(compared, yardstick, axes, lattice, tolerance)
    if trouble := health.unconverged(compared, rows):
        advice = odd or reasons.longer(draws, gaps, tolerance)
        return fit("inconclusive", f"{trouble[0].upper()}{trouble[1:]}. {advice}")
    if odd:
        return fit("inconclusive", odd)
    widest = float(np.max([gap.bound for gap in gaps]))
    if widest < tolerance:
        faultless = fit("agree", reasons.covered(gaps, axes, len(names), tolerance))
    else:
        ours_fewer = reference.ess < worst(rows, "ess_bulk")[1]
        reason = reasons.too_loose(gaps, draws, lattice, ours_fewer, tolerance)
        faultless = fit("inconclusive", reason)
    return replace(faultless, ruled_out=widest)


def _rare_events(
    draws: Draws, varying: tuple[str, ...], reference: Reference, alarm: float
) -> str | None:
    if len(varying) == len(draws.names):
        return None
    ess = rough_ess(draws.select(varying) if varying else draws), reference.ess
    return unusual_too_often(draws, reference.draws, reference.usual, ess, alarm * FOR_RARE_EVENTS)


def _outside(draws: Draws, reference: Reference) -> tuple[str, list[Cause]] | None:
    """Chains that were not yet, or are no longer, in the posterior."""
    yardstick, even = reference.yardstick(draws.names), draws.equally_weighted()
    if far := far_away(even, yardstick, reference.axes(draws.names)):
        return far, []
    for evidence in runaways(even, yardstick).values():
        return evidence, []
    if draws.is_plain and (opening := burn_in(draws, yardstick)):
        return "Part of the run lies outside the posterior.", [opening]
    return None


def _mixed_enough(gap: Difference, summary: Summary) -> bool:
    """One slow parameter can drag the others, so it excuses all but a gross, settled gap."""
    if worst(summary, "r_hat")[1] <= MIXED_ENOUGH:
        return True
    settled = all(summary[name]["r_hat"] <= 1.01 for name in gap.parameters or summary)
    return settled and abs(gap.size) > GROSS


def _keep(gaps: list[Difference]) -> list[Difference]:
    """In their own order, with only those of the minor kinds that come nearest to their limits."""
    others = [i for i, gap in enumerate(gaps) if gap.kind not in ALWAYS_KEPT]
    dropped = set(
        sorted(others, key=lambda i: -abs(gaps[i].size) / gaps[i].limit)[DIFFERENCES_KEPT:]
    )
    return [gap for i, gap in enumerate(gaps) if i not in dropped]
