"""Constants, and quantities that seldom leave one value, such as the indicator of a rare event.

A reference that never saw an event has not shown it to be impossible, so both are compared by
counting the times that each side leaves the usual value.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import betainc

from bayes_epi.draws import Draws

RARE = 0.002  # a share of the draws
TAIL_ESS = 0.25  # of the bulk's: a chain takes longer to reach a far tail, and to leave it


def usual_values(reference: Draws) -> dict[str, float]:
    found = {}
    for name, series in zip(reference.names, reference.values, strict=True):
        value = np.median(series[:: 1 + series.size // 101])
        if np.mean(np.abs(series - value) <= 1e-14 * abs(value)) > 1 - RARE:
            found[name] = float(value)
    return found


def unusual_too_often(
    draws: Draws,
    reference: Draws,
    usual: Mapping[str, float],
    ess: tuple[float, float],
    alarm: float,
) -> str | None:
    """Or too seldom. `ess` is that of the draws and that of the reference."""
    names = [name for name in draws.names if name in usual]
    for name in names:
        shares, events, visits = [], [], []
        for side, effective in zip((draws, reference), ess, strict=True):
            away = ~np.isclose(side.flat(name), usual[name], rtol=1e-3, atol=1e-9)
            shares.append(float(side.mean(away)))
            events.append(shares[-1] * effective * TAIL_ESS)
            visits.append(int(away[0]) + np.count_nonzero(away[1:] & ~away[:-1]))
        more = int(shares[1] > shares[0])
        # If both sides have one rate, each event falls to a side in proportion to its ESS.
        count = min(events[more], visits[more])
        chance = betainc(count, events[1 - more] + 1, ess[more] / sum(ess)) if count else 1.0
        if shares[0] > 0.5 or chance < alarm / (2 * len(names)):
            ours = f"{shares[1]:.2g}" if shares[1] else "none"
            return (
                f"{name} differs from {usual[name]:.6g} in a share {shares[0]:.2g} of the draws, "
                f"but in {ours} of the reference's {reference.size:,}."
            )
    return None
