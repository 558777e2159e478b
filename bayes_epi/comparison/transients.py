"""Chains that were not yet, or are no longer, in the posterior.

Both faults inflate a chain's own error bars so much that no difference of means looks large.
"""

import numpy as np
from scipy.special import chdtri

from bayes_epi.comparison.diagnostics import mean_error, rough_ess
from bayes_epi.comparison.probes import Yardstick
from bayes_epi.draws import Draws
from bayes_epi.result import Cause

CHANCE = 1e-7  # that a stationary chain's opening looks like burn-in
HARMLESS = 0.02  # posterior sds
SHORTEST = 100
RUNAWAY_FIX = (
    "Check the acceptance test (compare log(u) with new minus old log density), and that the "
    "density, with any Jacobian, falls off in every direction."
)


def transients(draws: Draws, yardstick: Yardstick) -> list[Cause]:
    if min(draws.lengths) < SHORTEST:
        return []
    found = _runaway(draws, yardstick) or _burn_in(draws, yardstick)
    return [found] if found else []


def overflowed(draws: Draws) -> list[Cause]:
    """The cause of infinite draws, if the chain climbed to them."""
    for name, series in zip(draws.names, draws.values, strict=True):
        if np.abs(series[np.isfinite(series)]).max(initial=0) > 1e200:
            message = f"{name} drifts away without bound, until it overflows."
            return [Cause("stuck", message, RUNAWAY_FIX, "likely", [name])]
    return []


def _runaway(draws: Draws, yardstick: Yardstick) -> Cause | None:
    length = min(draws.lengths)
    early, middle, late = (
        np.median(np.abs(part.values - yardstick.centre[:, None]), axis=1) / yardstick.sd
        for part in (
            draws.sliced(stop=length // 50),
            draws.sliced(length // 16, length // 8),
            draws.sliced(-length // 4),
        )
    )
    leaving = (late > 10) & (late > 3 * early) & (late > 1.2 * middle)
    if not leaving.any():
        return None
    j = int(np.argmax(np.where(leaving, late, 0)))
    return Cause(
        "stuck",
        f"{draws.names[j]} drifts away without bound: from {early[j]:.2g} posterior sds off at the "
        f"start to {late[j]:.2g} at the end.",
        RUNAWAY_FIX,
        "likely",
        [draws.names[j]],
    )


def _burn_in(draws: Draws, yardstick: Yardstick) -> Cause | None:
    """The opening is out of place, the rest has settled, and keeping it changes the answer."""
    length = min(draws.lengths)
    opening, settled = draws.sliced(stop=length // 2), draws.sliced(length // 2)
    # Errors are judged from the second half, which the opening cannot inflate.
    ess = rough_ess(settled)
    if ess < 100:
        return None
    squares = opening.by_chain(yardstick.scores(opening)) ** 2
    usual = np.maximum((yardstick.scores(settled.thinned(20_000)) ** 2).mean(axis=1), 1)
    edges = np.unique(np.geomspace(1, length // 2, 24).astype(int))
    drop, ever_since_start = 0, np.ones(len(usual), dtype=bool)
    for start, stop in zip([0, *edges], edges, strict=False):
        excess = squares[:, :, start:stop].mean(axis=(1, 2)) / usual
        ever_since_start &= excess > 1.5  # a later excursion is no burn-in
        freedom = (
            max(len(draws.lengths) / 2, squares[0, :, start:stop].size * ess / settled.size) / 2
        )
        if (excess[ever_since_start] > chdtri(freedom, CHANCE / len(usual)) / freedom).any():
            drop = stop
    drop = max(drop, _far_opening(opening, settled, yardstick))
    if not drop:
        return None

    drop = min(2 * drop, length // 2)
    rest = draws.sliced(drop)
    for j, name in enumerate(draws.names):
        whole, kept = ((d.values[j] - yardstick.centre[j]) / yardstick.sd[j] for d in (draws, rest))
        for power, what in ((1, "mean"), (2, "variance")):
            change = abs(np.mean(whole**power) - np.mean(kept**power)) / power
            if change > max(HARMLESS, 3 * mean_error(rest, kept**power)[0] / power):
                return Cause(
                    "burn-in-kept",
                    f"The chains start outside the posterior, and their first {drop:,} draws "
                    f"move the {what} of {name} by more than Monte Carlo error explains.",
                    f"Discard the opening: --warmup {drop}.",
                    "likely",
                    [name],
                )
    return None


def _far_opening(opening: Draws, settled: Draws, yardstick: Yardstick) -> int:
    """How long any chain takes to come near the range that both sides cover later."""
    low = np.minimum(yardstick.reference.values.min(axis=1), settled.values.min(axis=1))
    high = np.maximum(yardstick.reference.values.max(axis=1), settled.values.max(axis=1))
    margin = (high - low) / 8
    longest = 0
    for chain in opening.chains():
        near = ((low - margin < chain.T) & (high + margin > chain.T)).all(axis=1)
        longest = max(longest, int(np.argmax(near)) if near.any() else near.size)
    return longest
