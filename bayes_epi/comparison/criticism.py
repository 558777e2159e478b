"""Whether the model suits the data, and whether the prior drives the answer.

Neither has a say in the verdict, which is about the samplers.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import bdtrc

from bayes_epi.comparison.diagnostics import power_scaling
from bayes_epi.draws import Draws
from bayes_epi.result import Predictive
from bayes_epi.wording import listed

SURPRISING = 0.005  # a posterior predictive p-value, on either side
ONLY_IF_HIGH = ("largest residual", "curve in the residuals")
SENSITIVE = 0.05  # ArviZ's threshold (Kallioinen et al. 2024)
MOST_PARAMETERS = 12


def fit_check(predictive: Predictive) -> str:
    observed, replicated = predictive.observed, predictive.replicated.astype(float)
    both, coverage, outside = np.vstack([observed, replicated]), "", 0
    if predictive.position is not None:
        measures = _scatter(both)
        low, high = np.quantile(replicated, [0.025, 0.975], axis=0)
        inside = np.sum((low <= observed) & (observed <= high))
        outside = len(observed) - inside
        coverage = (
            f" Of {len(observed)} values checked, {inside} lie in their 95% predictive intervals."
        )
    elif len(observed) >= 8 and np.ptp(observed):
        measures = _shape(both)
    else:
        return "There are too few distinct observations to check the fit."
    odd = []
    for name, values in measures.items():
        above, below = np.mean(values[1:] >= values[0]), np.mean(values[1:] <= values[0])
        if above < SURPRISING or (below < SURPRISING and name not in ONLY_IF_HIGH):
            odd.append(f"the {name} is {'higher' if above < below else 'lower'}")
    if odd:
        return f"The model fits poorly: {listed(odd)} than in 99% of simulated data sets.{coverage}"
    if bdtrc(outside - 1, len(observed), 0.05) < SURPRISING:
        return f"The fit is doubtful.{coverage}"
    return f"No misfit shows in the {listed(list(measures))}.{coverage}"


def _shape(sets: np.ndarray) -> dict[str, np.ndarray]:
    """A fitted model matches the mean and sd by construction, so look beyond them."""
    z = (sets - sets.mean(axis=1, keepdims=True)) / sets.std(axis=1, keepdims=True).clip(1e-300)
    return {
        "skew": np.mean(z * z * z, axis=1),
        "weight of the tails": np.mean(np.square(z * z), axis=1),
        "gap at the centre": np.quantile(np.abs(z), 0.25, axis=1),
    }


def _scatter(sets: np.ndarray) -> dict[str, np.ndarray]:
    fitted, spread = sets[1:].mean(axis=0), sets[1:].std(axis=0)
    residuals = (sets - fitted) / spread.clip(0.1 * np.median(spread) + 1e-100)
    measures = {"scatter about the fit": np.mean(residuals**2, axis=1)}
    if len(fitted) >= 8:
        # The part of a parabola through the ranked fit that no straight line can follow.
        parabola = np.linalg.qr(np.vander(fitted.argsort().argsort(), 3, increasing=True))[0][:, 2]
        measures["largest residual"] = abs(residuals).max(axis=1)
        measures["curve in the residuals"] = abs(residuals @ parabola)
    zeros = (sets == 0).sum(axis=1)
    return measures | ({"number of zeros": zeros} if zeros[0] or np.median(zeros) else {})


def prior_check(
    draws: Draws, log_priors: Mapping[str, np.ndarray], log_likelihood: np.ndarray
) -> tuple[str, dict[str, dict[str, float]]]:
    """In words, and as each parameter's sensitivity to the prior and to the likelihood."""
    # A hierarchy's many effects would bury the few parameters that answer the question.
    draws = draws.select(sorted(draws.names, key=lambda name: name.endswith("]"))[:MOST_PARAMETERS])
    log_prior = np.sum([np.zeros(draws.size), *log_priors.values()], axis=0)
    if np.ptp(log_prior) < 1e-9:
        return "The priors are flat where the posterior lies, so they do not drive the result.", {}
    found = {
        "prior": power_scaling(draws, log_prior),
        "likelihood": power_scaling(draws, log_likelihood),
    }
    table = {name: {part: values[name] for part, values in found.items()} for name in draws.names}
    moved = [name for name, row in table.items() if row["prior"] >= SENSITIVE]
    largest = max(row["prior"] for row in table.values())
    measured = f"(power-scaling sensitivity up to {largest:.2g}; {SENSITIVE} or more counts)"
    if not moved:
        return f"The prior does not drive the result {measured}.", table
    weak = [name for name in moved if table[name]["likelihood"] < SENSITIVE]
    why = (
        f"The data say little about {listed(weak)}." if weak else "Prior and data both pull on it."
    )
    return f"The prior influences {listed(moved)} {measured}. {why} Try other priors.", table
