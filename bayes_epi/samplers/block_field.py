"""The block sampler's move of BYM2's two sds, given only each area's total effect.

Along the map's waves the totals are independent normals, so the split of each into a spatial and an
independent part can be integrated out, and then drawn afresh. No eta changes.
"""

from collections.abc import Callable

import numpy as np

from bayes_epi.posterior.latent import Field, Priors
from bayes_epi.posterior.target import helper
from bayes_epi.samplers.block_state import State, accept

STEPS = 12
WIDEST_STEP = 2.0  # of a log sd; the smaller part's is poorly known, and the larger's well


@helper
def split_afresh(
    log_prior_of_factor: Callable,
    priors: Priors,
    field: Field,
    state: State,
    rng: np.random.Generator,
) -> None:
    areas, entries = field.variances.size, state.entries
    independent = state.x[field.first : field.first + areas]
    spatial = state.x[field.first + areas : field.first + 2 * areas]
    totals = state.standard[:areas]  # along each wave
    totals[:] = 0.0
    for i in range(areas):
        independent[i] += spatial[i]
        spatial[i] = 0.0
        for wave in range(areas):
            totals[wave] += field.waves[i, wave] * independent[i]

    log_density = _log_density(log_prior_of_factor, priors, field, entries, totals)
    for turn in range(STEPS):
        entry, step = (
            field.entry + turn % 2,
            WIDEST_STEP * rng.random() ** 2 * rng.standard_normal(),
        )
        before = entries[entry]
        entries[entry] *= np.exp(step)
        proposed = _log_density(log_prior_of_factor, priors, field, entries, totals)
        if accept(proposed - log_density + step, rng):
            log_density = proposed
        else:
            entries[entry] = before

    for wave in range(areas):
        noise, signal = (
            entries[field.entry] ** 2,
            entries[field.entry + 1] ** 2 * field.variances[wave],
        )
        share = signal / (signal + noise)
        drawn = share * totals[wave] + np.sqrt(share * noise) * rng.standard_normal()
        for i in range(areas):
            spatial[i] += field.waves_by_row[wave, i] * drawn
    for i in range(areas):
        independent[i] -= spatial[i]


@helper
def _log_density(
    log_prior_of_factor: Callable,
    priors: Priors,
    field: Field,
    entries: np.ndarray,
    totals: np.ndarray,
) -> float:
    noise, signal = entries[field.entry] ** 2, entries[field.entry + 1] ** 2
    total, product = 0.0, 1.0
    for wave in range(totals.size):
        variance = noise + signal * field.variances[wave]
        total += totals[wave] ** 2 / variance
        product *= variance
        if not 1e-100 < product < 1e100:  # one logarithm serves many variances
            total, product = total + np.log(product), 1.0
    return log_prior_of_factor(entries, priors.factor_data) - (total + np.log(product)) / 2
