"""Have these chains converged, and may they serve as a reference?"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_epi.diagnostics import DIVERGENCES_TOLERATED, FEWEST_PER_CHAIN, pareto_k, worst
from bayes_epi.draws import Draws
from bayes_epi.result import Difference, Summary
from bayes_epi.verdict.differences import MISSED, critical_value

LEAST_ESS = 400  # and R-hat up to 1.01: Vehtari et al. (2021)
# Above the first Pareto k, weights have no variance, so error bars can be too narrow to convict
# on. Above the second, the estimates themselves are unreliable (Vehtari et al. 2024).
K_TO_CONVICT, K_TO_PASS = 0.5, 0.7


def unconverged(draws: Draws, summary: Summary) -> str | None:
    if min(draws.lengths) < FEWEST_PER_CHAIN:
        return f"a chain has only {min(draws.lengths)} draws"
    # With dozens of chains each is short, and R-hat stays higher at the same total ESS.
    highest = 1.01 if len(draws.lengths) <= 16 else 1.05
    name, r_hat = worst(summary, "r_hat")
    if np.isnan(r_hat):
        return f"the draws of {name} do not vary or are not finite"
    if r_hat > highest:
        return f"the chains have not converged (R-hat of {name} is {r_hat:.3f}, above {highest})"
    name, ess = worst(summary, "ess_bulk")
    if not ess >= LEAST_ESS:
        return f"there are too few effective draws ({ess:,.0f} for {name}, under {LEAST_ESS})"
    return None


def heavy_weights(draws: Draws, limit: float) -> str | None:
    if not (k := pareto_k(draws)) > limit:
        return None
    return (
        f"A few draws carry too much of the weight (Pareto k is {k:.2f}, above {limit}). "
        "Use a proposal with wider tails."
    )


def unfit_as_reference(draws: Draws, summary: Summary) -> str | None:
    if (draws.divergences or 0) > DIVERGENCES_TOLERATED * draws.size:
        return (
            f"{draws.divergences:,} of its {draws.size:,} draws diverged; "
            "reparameterise the model, for example with non-centred effects"
        )
    return unconverged(draws, summary)


def from_closed_forms(summary: Summary, forms: Mapping[str, Any], alarm: float) -> list[Difference]:
    """Each mean against its exact value, where that and the sd exist."""
    found = []
    for name in summary.keys() & forms.keys():
        row, mean, sd = summary[name], forms[name].mean(), forms[name].std()
        if np.isfinite([sd, row["mcse_over_sd"]]).all():
            size, error = (row["mean"] - mean) / sd, row["mcse_over_sd"] * max(1, row["sd"] / sd)
            freedom = max(1.0, min(row["mcse_over_sd"] ** -2, 2_000) / 5)
            limit = error * critical_value(alarm / len(forms), freedom)
            bound = abs(size) + error * critical_value(2 * MISSED, freedom)
            figures = map(float, (size, error, limit, bound))
            found.append(Difference(f"mean of {name}", "closed form", [name], *figures))
    return sorted(found, key=lambda difference: difference.label)
