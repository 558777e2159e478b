"""The block sampler's moves of the effects' sds and correlations, and of the extra parameter."""

from collections.abc import Callable

import numpy as np

from bayes_epi.posterior.latent import Components, Priors
from bayes_epi.posterior.target import helper
from bayes_epi.priors import log_prior
from bayes_epi.samplers.block_state import State, accept, keep_row, newton_step, try_row

BEST_STEP = 2.4  # of a random walk, in sds
CHEAP_STEPS = 4  # those that need no likelihood


@helper
def given_the_effects(
    log_prior_of_factor: Callable,
    priors: Priors,
    components: Components,
    state: State,
    rng: np.random.Generator,
) -> None:
    """The centred update: a random walk on the factor, which sees only the sums of squares."""
    pairs, entries, matrices, size = (
        components.pairs,
        state.entries,
        components.structures,
        state.x.size,
    )
    for pair in range(len(pairs)):
        state.products[pair] = 0.0
        for entry in range(components.first[0], size):
            row = pair * size + entry
            for j in range(matrices.starts[row], matrices.starts[row + 1]):
                product = state.x[entry] * matrices.values[j] * state.x[matrices.columns[j]]
                state.products[pair] += product

    log_density = _log_density_of_factor(log_prior_of_factor, priors, components, state)
    for turn in range(CHEAP_STEPS * len(pairs)):
        pair = turn % len(pairs)
        row, column = pairs[pair, 0], pairs[pair, 1]
        step = BEST_STEP * rng.standard_normal() / np.sqrt(components.rank[row])
        saved = state.standard[: entries.size]
        for j in range(entries.size):
            saved[j] = entries[j]
        log_jacobian = 0.0
        if row == column:  # an sd walks on the log scale, and takes its column along
            for j in range(entries.size):
                if pairs[j, 1] == column:
                    entries[j] *= np.exp(step / np.sqrt(2))
                    log_jacobian += step / np.sqrt(2)
        else:
            entries[pair] += step * entries[_diagonal(pairs, row)]
        proposed = _log_density_of_factor(log_prior_of_factor, priors, components, state)
        if accept(proposed - log_density + log_jacobian, rng):
            log_density = proposed
        else:
            for j in range(entries.size):
                entries[j] = saved[j]


@helper
def with_the_effects(
    row_terms: Callable,
    log_prior_of_factor: Callable,
    priors: Priors,
    components: Components,
    state: State,
    rng: np.random.Generator,
) -> None:
    """The non-centred update. With the standardised effects held still, each entry of the factor
    is one more coefficient of eta.
    """
    pairs, entries, first = components.pairs, state.entries, components.first
    for pair in range(len(pairs)):
        row, column = pairs[pair, 0], pairs[pair, 1]
        levels = first[row + 1] - first[row]
        _invert(components, state)
        state.standard[:levels] = 0.0
        for k in range(column + 1):
            if state.inverse[column, k]:
                for level in range(levels):
                    state.standard[level] += state.inverse[column, k] * state.x[first[k] + level]
        for i in range(state.eta.size):
            standard = state.standard[components.level[row, i]]
            state.direction[i] = components.multiple[row, i] * standard

        wide = components.typical_sd[row] ** -2  # a stand-in for the prior, in the proposal only
        step, log_ratio = newton_step(
            row_terms, state, state.every_row, state.direction, -wide * entries[pair], wide, rng
        )
        log_ratio -= log_prior_of_factor(entries, priors.factor_data)
        before = entries[pair]
        entries[pair] += step
        if not accept(log_ratio + log_prior_of_factor(entries, priors.factor_data), rng):
            entries[pair] = before
            continue
        for i in range(state.eta.size):
            keep_row(state, i, step * state.direction[i])
        for level in range(levels):
            state.x[first[row] + level] += step * state.standard[level]
        if row == column and entries[pair] < 0:  # a column's sign means nothing, so turn it back
            for j in range(entries.size):
                if pairs[j, 1] == column:
                    entries[j] = -entries[j]


@helper
def stretch_slopes(
    row_terms: Callable,
    log_prior_of_factor: Callable,
    priors: Priors,
    components: Components,
    state: State,
    rng: np.random.Generator,
) -> None:
    """Multiply a row of the factor, and its effects, by one number. Near an sd of 0 a slope's
    entries are too tightly bound together to move one at a time.
    """
    pairs, entries, first = components.pairs, state.entries, components.first
    for row in range(1, len(state.inverse)):
        last = _diagonal(pairs, row)
        start = _diagonal(pairs, row - 1) + 1
        if start == last:
            continue
        log_stretch = BEST_STEP * rng.random() * rng.standard_normal()
        stretch = np.exp(log_stretch)
        log_ratio = (last + 1 - start) * log_stretch  # the Jacobian
        log_ratio -= log_prior_of_factor(entries, priors.factor_data)
        proposed = state.standard[: entries.size]
        for j in range(entries.size):
            proposed[j] = entries[j] * (stretch if start <= j <= last else 1.0)
        log_ratio += log_prior_of_factor(proposed, priors.factor_data)
        for i in range(state.eta.size):
            effect = state.x[first[row] + components.level[row, i]]
            state.direction[i] = (stretch - 1) * effect * components.multiple[row, i]
            eta = state.eta[i] + state.direction[i]
            log_ratio += try_row(row_terms, state, i, eta, state.extra[0])
        if accept(log_ratio, rng):
            for j in range(entries.size):
                entries[j] = proposed[j]
            for i in range(state.eta.size):
                keep_row(state, i, state.direction[i])
            for entry in range(first[row], first[row + 1]):
                state.x[entry] *= stretch


@helper
def extra_parameter(
    row_terms: Callable, priors: Priors, step_sd: float, state: State, rng: np.random.Generator
) -> float:
    """Two steps of a random walk on its logarithm. Returns the share that were accepted."""
    accepted = 0.0
    for _ in range(2):
        step = step_sd * rng.standard_normal()
        extra, proposed = state.extra[0], state.extra[0] * np.exp(step)
        log_ratio = log_prior(proposed, priors.on_extra) - log_prior(extra, priors.on_extra) + step
        for i in range(state.eta.size):
            log_ratio += try_row(row_terms, state, i, state.eta[i], proposed)
        if accept(log_ratio, rng):
            state.extra[0] = proposed
            accepted += 0.5
            for i in range(state.eta.size):
                keep_row(state, i, 0.0)
    return accepted


@helper
def set_precisions(components: Components, state: State) -> None:
    """The entries of inverse' inverse that the pairs need."""
    _invert(components, state)
    for pair in range(len(components.pairs)):
        row, column = components.pairs[pair, 0], components.pairs[pair, 1]
        state.precisions[pair] = 0.0
        for k in range(row, len(state.inverse)):
            state.precisions[pair] += state.inverse[k, row] * state.inverse[k, column]


@helper
def _log_density_of_factor(
    log_prior_of_factor: Callable, priors: Priors, components: Components, state: State
) -> float:
    set_precisions(components, state)
    total = log_prior_of_factor(state.entries, priors.factor_data)
    for pair in range(state.entries.size):
        total -= state.precisions[pair] * state.products[pair] / 2
    for k in range(len(state.inverse)):
        total += components.rank[k] * np.log(state.inverse[k, k])
    return total


@helper
def _invert(components: Components, state: State) -> None:
    """By forward substitution. The pairs run row by row, so each row's diagonal comes last."""
    inverse = state.inverse
    inverse[:, :] = 0.0
    for pair in range(len(components.pairs)):
        row, column = components.pairs[pair, 0], components.pairs[pair, 1]
        if column < row:
            for k in range(column + 1):
                inverse[row, k] -= state.entries[pair] * inverse[column, k]
        else:
            inverse[row, row] = 1.0
            for k in range(row + 1):
                inverse[row, k] /= state.entries[pair]


@helper
def _diagonal(pairs: np.ndarray, row: int) -> int:
    pair = 0
    while pairs[pair, 0] != row or pairs[pair, 1] != row:
        pair += 1
    return pair
