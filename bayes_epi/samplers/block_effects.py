"""The block sampler's moves of the coefficients and effects, with the sds held still."""

from collections.abc import Callable

import numpy as np

from bayes_epi.posterior.latent import Block, Lines, Priors, Sparse
from bayes_epi.posterior.target import helper
from bayes_epi.priors import log_prior
from bayes_epi.samplers.block_state import (
    BEND,
    SLOPE,
    State,
    accept,
    keep_row,
    newton_step,
    try_row,
)

FREEDOM = 12.0  # of the block's t proposal, to which each direction adds 2


@helper
def along_each_line(
    row_terms: Callable, lines: Lines, state: State, rng: np.random.Generator
) -> float:
    """Returns the share that were accepted."""
    count, accepted, size = len(lines.bends), 0, state.x.size
    for line in range(count):
        # Along a line, the effects' log prior is a parabola.
        slope = bend = 0.0
        for j in range(lines.pulls.starts[line], lines.pulls.starts[line + 1]):
            pair, entry = 0, lines.pulls.columns[j]
            while entry >= size:
                pair, entry = pair + 1, entry - size
            slope -= state.precisions[pair] * lines.pulls.values[j] * state.x[entry]
        for pair in range(state.precisions.size):
            bend += state.precisions[pair] * lines.bends[line, pair]

        first, last = lines.in_eta.starts[line], lines.in_eta.starts[line + 1]
        rows, multiples = lines.in_eta.columns[first:last], lines.in_eta.values[first:last]
        if rows.size:
            step, log_ratio = newton_step(row_terms, state, rows, multiples, slope, bend, rng)
            if not accept(log_ratio + step * (slope - bend * step / 2), rng):
                continue
        else:  # one effect gains what another loses, so the conditional is exactly normal
            step = slope / bend + rng.standard_normal() / np.sqrt(bend)
        accepted += 1
        for j in range(rows.size):
            keep_row(state, rows[j], step * multiples[j])
        for j in range(lines.in_x.starts[line], lines.in_x.starts[line + 1]):
            state.x[lines.in_x.columns[j]] += step * lines.in_x.values[j]
    return accepted / count


@helper
def along_block(
    row_terms: Callable, block: Block, priors: Priors, state: State, rng: np.random.Generator
) -> bool:
    """As `newton_step` does along one line, but along all the block's directions at once."""
    width, x = block.in_x.shape[1], state.x
    pull, new_pull, newton, step = (
        state.vectors[0],
        state.vectors[1],
        state.vectors[2],
        state.vectors[3],
    )
    freedom = FREEDOM + 2 * width

    pull[:] = 0.0  # the slope of the effects' log prior
    for pair in range(state.precisions.size):
        for entry in range(priors.precisions.size, x.size):
            for k in range(width):
                pull[k] -= state.precisions[pair] * x[entry] * block.pulls[pair, entry, k]
    step[:] = 0.0
    log_forward = _fit_proposal(block, priors, state, state.terms, pull, step, newton)
    stretch, squared = np.sqrt(freedom / rng.chisquare(freedom)), 0.0
    for k in range(width):
        t = stretch * rng.standard_normal()
        step[k], squared = newton[k] + t, squared + t * t
    log_forward -= (freedom + width) / 2 * np.log1p(squared / freedom)
    for k in range(width - 1, -1, -1):  # out of the proposal's units: solve root' step = that
        for j in range(k + 1, width):
            step[k] -= state.root[j, k] * step[j]
        step[k] /= state.root[k, k]

    gain = 0.0
    for i in range(state.eta.size):
        state.direction[i] = _dot(block.in_eta[i], step)
        gain += try_row(row_terms, state, i, state.eta[i] + state.direction[i], state.extra[0])
    for k in range(width):
        new_pull[k] = pull[k]
        for pair in range(state.precisions.size):
            new_pull[k] -= state.precisions[pair] * _dot(block.bends[pair, k], step)
        gain += step[k] * (pull[k] + new_pull[k]) / 2  # exact for a parabola
    for j in range(priors.precisions.size):
        numbers = priors.on_coefficients[j]
        gain += log_prior(x[j] + _dot(block.in_x[j], step), numbers) - log_prior(x[j], numbers)

    log_backward = _fit_proposal(block, priors, state, state.tried, new_pull, step, newton)
    squared = 0.0
    for k in range(width):
        back = -newton[k]
        for j in range(k, width):
            back -= state.root[j, k] * step[j]
        squared += back * back
    log_backward -= (freedom + width) / 2 * np.log1p(squared / freedom)

    if not accept(gain + log_backward - log_forward, rng):
        return False
    for i in range(state.eta.size):
        keep_row(state, i, state.direction[i])
    for entry in range(x.size):
        x[entry] += _dot(block.in_x[entry], step)
    return True


@helper
def recentre(zero_sums: Sparse, x: np.ndarray) -> None:
    """No move changes these sums, but stretching the effects would let rounding errors grow."""
    for row in range(zero_sums.starts.size - 1):
        entries = zero_sums.columns[zero_sums.starts[row] : zero_sums.starts[row + 1]]
        total = 0.0
        for j in range(entries.size):
            total += x[entries[j]]
        for j in range(entries.size):
            x[entries[j]] -= total / entries.size


@helper
def _fit_proposal(
    block: Block,
    priors: Priors,
    state: State,
    terms: np.ndarray,
    pull: np.ndarray,
    step: np.ndarray,
    newton: np.ndarray,
) -> float:
    """At `step` from x, where the rows have these terms: factor the curvature into `state.root`,
    and put Newton's step, in that factor's units, in `newton`. Returns the log determinant.
    """
    width, root, total_bend = newton.size, state.root, 0.0
    for k in range(width):
        newton[k] = pull[k]
    for i in range(len(terms)):
        total_bend += terms[i, BEND]
        for k in range(width):
            newton[k] += terms[i, SLOPE] * block.in_eta[i, k]
    for j in range(priors.precisions.size):
        off_centre = state.x[j] + _dot(block.in_x[j], step) - priors.on_coefficients[j, 1]
        for k in range(width):
            newton[k] -= priors.precisions[j] * off_centre * block.in_x[j, k]

    log_determinant = 0.0
    for k in range(width):  # Cholesky's method, with the forward substitution on the way
        for j in range(k + 1):
            value = total_bend * block.information[k, j] + block.prior_information[k, j]
            for pair in range(state.precisions.size):
                value += state.precisions[pair] * block.bends[pair, k, j]
            value -= _dot(root[k, :j], root[j, :j])
            root[k, j] = np.sqrt(value) if j == k else value / root[j, j]
        newton[k] = (newton[k] - _dot(root[k, :k], newton[:k])) / root[k, k]
        log_determinant += np.log(root[k, k])
    return log_determinant


@helper
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for j in range(first.size):
        total += first[j] * second[j]
    return total
