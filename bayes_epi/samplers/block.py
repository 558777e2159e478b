"""Block Gibbs sampling for a latent Gaussian model: a regression with random or spatial effects.

Each block takes a Metropolis step from a Newton (IWLS) proposal (Gamerman 1997). Each sd is then
updated twice: once with the effects held still, and once with the effects stretched along with it.
The first mixes when the data are strong, and the second in a funnel (Yu and Meng 2011).
"""

import time
from collections.abc import Callable

import numpy as np
from numba import float64, int64, types

from bayes_epi.cores import in_parallel
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.posterior.latent import Block, Components, Field, LatentModel, Lines, Priors, Sparse
from bayes_epi.posterior.target import (
    DENSITY,
    MATRIX,
    OUTPUT,
    RNG,
    ROW_TERM,
    UPDATE,
    VECTOR,
    kernel,
)
from bayes_epi.samplers import block_effects as effects
from bayes_epi.samplers import block_scales as scales
from bayes_epi.samplers.block_field import split_afresh
from bayes_epi.samplers.block_state import State, refresh, state_near_the_mode
from bayes_epi.samplers.chains import random_streams


def sweep(
    row_terms: Callable,
    redraw_sizes: Callable,
    redraw_data: np.ndarray,
    log_prior_of_factor: Callable,
    priors: Priors,
    components: Components,
    lines: Lines,
    block: Block,
    field: Field,
    state: State,
    extra_step: float,
    kept: np.ndarray,
    rng: np.random.Generator,
    thin: int,
    out: np.ndarray,
) -> tuple[float, float, float]:
    """Keep every `thin`th state in `out`. Returns the acceptance of lines, block and extra."""
    along_lines = along_block = of_extra = 0.0
    refresh(row_terms, state)
    for draw in range(out.shape[1]):
        for _ in range(thin):
            if redraw_data.size:
                redraw_sizes(state.eta_and_size, redraw_data, rng)
                refresh(row_terms, state)
            scales.set_precisions(components, state)
            along_lines += effects.along_each_line(row_terms, lines, state, rng)
            along_block += effects.along_block(row_terms, block, priors, state, rng)
            if field.variances.size:
                split_afresh(log_prior_of_factor, priors, field, state, rng)
            scales.given_the_effects(log_prior_of_factor, priors, components, state, rng)
            scales.with_the_effects(row_terms, log_prior_of_factor, priors, components, state, rng)
            scales.stretch_slopes(row_terms, log_prior_of_factor, priors, components, state, rng)
            effects.recentre(components.zero_sums, state.x)
            if priors.on_extra.size:
                of_extra += scales.extra_parameter(row_terms, priors, extra_step, state, rng)
        for j in range(kept.size):
            out[j, draw] = state.x[kept[j]]
        for j in range(state.entries.size):
            out[kept.size + j, draw] = state.entries[j]
        out[-1, draw] = state.extra[0]
    sweeps = thin * out.shape[1]
    return along_lines / sweeps, along_block / sweeps, of_extra / sweeps


INDICES, CUBE = int64[::1], float64[:, :, ::1]
SPARSE = types.NamedTuple((INDICES, INDICES, VECTOR), Sparse)
_compiled_sweep = kernel(
    ROW_TERM,
    UPDATE,
    VECTOR,
    DENSITY,
    types.NamedTuple((MATRIX, VECTOR, VECTOR, VECTOR), Priors),
    types.NamedTuple(
        (INDICES, VECTOR, int64[:, ::1], MATRIX, VECTOR, int64[:, ::1], SPARSE, SPARSE), Components
    ),
    types.NamedTuple((SPARSE, SPARSE, SPARSE, MATRIX), Lines),
    types.NamedTuple((MATRIX, MATRIX, CUBE, CUBE, MATRIX, MATRIX), Block),
    types.NamedTuple((int64, int64, VECTOR, MATRIX, MATRIX), Field),
    types.NamedTuple((*[VECTOR] * 12, INDICES, *[MATRIX] * 5), State),
    float64,
    INDICES,
    RNG,
    int64,
    OUTPUT,
    lean=True,
)(sweep)

WARM_UP = (20, 20, 20, 40, 100, 200)  # sweeps between retunings of the extra parameter's step
BEST_ACCEPTANCE, TUNING_GAIN = 0.44, 2.5


def sample(
    model: LatentModel, *, draws: int = 10_000, chains: int = 4, seed: int = 0, thin: int = 1
) -> Draws:
    if draws < 1 or chains < 1 or seed < 0:
        raise InputError("Ask for at least one draw and one chain, with a seed of 0 or more.")
    recorded = model.kept.size + len(model.components.pairs) + 1

    def chain(rng: np.random.Generator, out: np.ndarray) -> tuple[float, float, float]:
        state, step = state_near_the_mode(model, rng), 2 / np.sqrt(np.abs(model.weight).sum())

        def advance(thin: int, out: np.ndarray) -> tuple[float, float, float]:
            return _compiled_sweep(
                model.row_terms,
                model.redraw_sizes,
                model.redraw_data,
                model.log_prior_of_factor,
                model.priors,
                model.components,
                model.lines,
                model.block,
                model.field,
                state,
                step,
                model.kept,
                rng,
                thin,
                out,
            )

        for sweeps in WARM_UP:
            *_, accepted = advance(sweeps, np.empty((recorded, 1)))
            step *= np.exp(TUNING_GAIN * (accepted - BEST_ACCEPTANCE))
        return advance(thin, out)

    began = time.process_time()
    values = np.empty((recorded, chains * draws))
    jobs = zip(random_streams("block", seed, chains), np.split(values, chains, axis=1), strict=True)
    of_effects, of_coefficients, _ = np.mean(in_parallel(lambda job: chain(*job), jobs), axis=0)
    reported = model.report(values)
    return Draws(
        tuple(reported),
        np.array(list(reported.values())),
        (draws,) * chains,
        acceptance={"effects": float(of_effects), "coefficients": float(of_coefficients)},
        seconds=time.process_time() - began,
    )
