"""Chains that leave the posterior, or have yet to reach it. No reweighting can follow them."""

from dataclasses import replace

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.result import Cause, Fit
from bayes_epi.verdict.causes.case import Lead
from bayes_epi.verdict.causes.mistakes import can_make
from bayes_epi.verdict.probes import Yardstick
from bayes_epi.verdict.reference import Reference
from bayes_epi.verdict.transients import runaways

MOVES = 2_000  # looked at
FEWEST_MOVES = 20
# A right chain goes down the density as often as up it, whatever its steps.
MOSTLY_DOWNHILL = 0.7
OVERFLOWING = 1e200
IMPROPER = "a prior or a Jacobian is missing, so that the density never falls off"


def leads(fit: Fit, reference: Reference, method: str | None) -> list[Lead]:
    names = tuple(name for name in fit.draws.names if name in reference.varying)
    if not names or reference.flaw or not fit.draws.is_plain:
        return []
    draws = fit.draws.select(names)
    found = []
    if can_make(method, "reversed-test") and (lead := _downhill(draws, reference)):
        found.append(lead)
    theirs, ours = (_unbounded(d, reference) for d in (draws, reference.draws.select(names)))
    drifting = runaways(theirs, Yardstick(ours.thinned(20_000))) | _overflowing(draws)
    if drifting:
        found.append(_without_bound(drifting, everything=len(drifting) == len(names)))
    return found


def _overflowing(draws: Draws) -> dict[str, str]:
    return {
        name: f"{name} drifts away without bound, until it overflows."
        for name, series in zip(draws.names, draws.values, strict=True)
        if np.abs(series[np.isfinite(series)]).max(initial=0) > OVERFLOWING
    }


@np.errstate(invalid="ignore")  # the draws may be infinite
def _unbounded(draws: Draws, reference: Reference) -> Draws:
    """On the log or logit scale, where a drift towards a bound shows as any other."""
    values, supports = draws.values.copy(), reference.supports()
    for row, name in zip(values, draws.names, strict=True):
        if name in supports:
            ends = [(row - end) * sign for end, sign in zip(supports[name], (1, -1), strict=True)]
            logs = [np.log(gap.clip(1e-300)) if np.isfinite(gap).any() else 0 for gap in ends]
            row[:] = logs[0] - logs[1]
    return replace(draws, values=np.nan_to_num(values).clip(-1e100, 1e100))


def _downhill(draws: Draws, reference: Reference) -> Lead | None:
    values = draws.values
    usable = np.isfinite(values).all(axis=0)
    moved = (values[:, 1:] != values[:, :-1]).any(axis=0) & usable[1:] & usable[:-1]
    moved[np.cumsum(draws.lengths)[:-1] - 1] = False  # from one chain to the next
    starts = np.flatnonzero(moved)
    starts = starts[:: 1 + starts.size // MOVES]
    if starts.size < FEWEST_MOVES:
        return None
    before, after = (reference.log_density(draws.taken(at)) for at in (starts, starts + 1))
    if before is None or after is None:
        return None
    changed = np.isfinite(before) & np.isfinite(after) & (before != after)
    if (count := changed.sum()) < FEWEST_MOVES:
        return None
    share = np.mean(after[changed] < before[changed])
    if share < max(MOSTLY_DOWNHILL, 0.5 + 2 / np.sqrt(count)):
        return None
    cause = Cause(
        "reversed-test",
        f"{share:.0%} of the moves lower the model's density, where a right chain's would in 50%.",
        "Accept when log(u) < new log density − old log density.",
        "possible",
        list(draws.names[:1]),
    )
    return Lead(cause, {"wrong-likelihood": "the log density, or its gradient, has the wrong sign"})


def _without_bound(drifting: dict[str, str], everything: bool) -> Lead:
    """A chain that accepts every step loses all its parameters. An improper density loses some."""
    name, evidence = next(iter(drifting.items()))
    if everything:
        fix = "Check that the test compares log(u) with the new log density less the old one."
        return Lead(Cause("stuck", evidence, fix, "possible", [name]), {"wrong-prior": IMPROPER})
    fix = "Check that the density, with its priors and Jacobians, falls off in every direction."
    rivals = {"stuck": "that parameter's steps are all accepted"}
    return Lead(Cause("wrong-prior", evidence, fix, "possible", [name]), rivals)
