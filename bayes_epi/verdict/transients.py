"""Chains that were not yet, or are no longer, in the posterior.

These faults inflate a chain's own error bars so much that no difference of means looks large.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import chdtri

from bayes_epi.diagnostics import mean_error, rough_ess
from bayes_epi.draws import Draws
from bayes_epi.result import Cause
from bayes_epi.verdict.axes import Axes
from bayes_epi.verdict.probes import Yardstick

CHANCE = 1e-7  # that a stationary chain's opening looks like burn-in
HARMLESS = 0.02  # posterior sds
SHORTEST = 100
FAR = 10  # posterior sds


def far_away(draws: Draws, yardstick: Yardstick, axes: Axes) -> str | None:
    """A chain that ends far from every draw of the reference. However slowly a right chain
    mixes, it is hardly ever there, so this needs no error bar.
    """
    late = draws.sliced(min(draws.lengths) // 2).thinned(20_000)
    for along_axes in (False, True) if axes.count > 1 else (False,):
        scores: Callable = axes.scores if along_axes else partial(_standardised, yardstick)
        chains = np.split(np.abs(scores(late)), np.cumsum(late.lengths)[:-1], axis=1)
        distances = np.array([np.median(chain, axis=1) for chain in chains])
        if distances.max() < FAR:
            continue
        reach = np.maximum(FAR, np.abs(scores(yardstick.reference)).max(axis=1))
        if (beyond := distances > reach).any():
            chain, j = np.unravel_index(np.argmax(np.where(beyond, distances, 0)), beyond.shape)
            label = axes.words(np.eye(axes.count)[j])[0] if along_axes else draws.names[int(j)]
            others = int(beyond.any(axis=1).sum()) - 1
            also = f" {others} more of the {len(chains)} chains end far away too." if others else ""
            return (
                f"In the later half of chain {chain + 1}, {label} lies about "
                f"{distances[chain, j]:,.3g} posterior sds from the reference's mean.{also}"
            )
    return None


def _standardised(yardstick: Yardstick, draws: Draws) -> np.ndarray:
    return (draws.values - yardstick.centre[:, None]) / yardstick.sd[:, None]


def runaways(draws: Draws, yardstick: Yardstick) -> dict[str, str]:
    """The parameters that keep moving further off, the furthest first, with the evidence."""
    if min(draws.lengths) < SHORTEST:
        return {}
    length = min(draws.lengths)
    early, middle, late = (
        np.median(np.abs(part.values - yardstick.centre[:, None]), axis=1) / yardstick.sd
        for part in (
            draws.sliced(stop=length // 50),
            draws.sliced(length // 16, length // 8),
            draws.sliced(-length // 4),
        )
    )
    leaving = (late > FAR) & (late > 3 * early) & (late > 1.2 * middle)
    return {
        draws.names[j]: f"{draws.names[j]} drifts away: from {early[j]:.2g} posterior sds off at "
        f"the start to {late[j]:.2g} at the end."
        for j in np.argsort(-late)
        if leaving[j]
    }


def burn_in(draws: Draws, yardstick: Yardstick) -> Cause | None:
    """The opening is out of place, the rest has settled, and keeping it changes the answer."""
    if (length := min(draws.lengths)) < SHORTEST:
        return None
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
