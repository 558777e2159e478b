"""Where the block sampler is, and how it tries a change in the linear predictor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayes_epi.posterior.latent import LatentModel
from bayes_epi.posterior.target import helper

LOG_LIKELIHOOD, SLOPE, BEND = range(3)  # the columns of `terms`
DISPERSION = 0.7  # of a start's log sds about the mode's


class State(NamedTuple):
    x: np.ndarray
    entries: np.ndarray  # the factor's free ones
    precisions: np.ndarray  # for each pair of components
    extra: np.ndarray  # one number
    y: np.ndarray
    weight: np.ndarray
    eta_and_size: np.ndarray  # the next two are its halves
    eta: np.ndarray
    size: np.ndarray
    # The rest is room to work in, since the loops cannot allocate.
    direction: np.ndarray  # in eta
    standard: np.ndarray  # one component's effects, standardised
    products: np.ndarray  # x' structure x, for each pair
    every_row: np.ndarray
    terms: np.ndarray  # each row's, times its weight, at `eta`
    tried: np.ndarray  # the same, at a proposal
    inverse: np.ndarray  # of the factor
    root: np.ndarray  # a Cholesky factor for the block
    vectors: np.ndarray  # a few, as long as the block


def state_near_the_mode(model: LatentModel, rng: np.random.Generator) -> State:
    rows, pairs, width = model.y.size, model.components.pairs, model.block.in_x.shape[1]
    stretch = np.exp(DISPERSION * rng.standard_normal(len(model.factor)))
    shift = rng.standard_normal(width)  # the block's directions are about one sd long
    eta_and_size = np.r_[model.eta + model.block.in_eta @ shift, model.size]
    return State(
        x=model.x + model.block.in_x @ shift,
        entries=(model.factor * stretch)[pairs[:, 0], pairs[:, 1]],
        precisions=np.empty(len(pairs)),
        extra=np.array([model.extra], dtype=float),
        y=model.y,
        weight=model.weight,
        eta_and_size=eta_and_size,
        eta=eta_and_size[:rows],
        size=eta_and_size[rows:],
        direction=np.empty(rows),
        standard=np.empty(model.x.size),
        products=np.empty(len(pairs)),
        every_row=np.arange(rows),
        terms=np.empty((rows, 3)),
        tried=np.empty((rows, 3)),
        inverse=np.empty(model.factor.shape),
        root=np.empty((width, width)),
        vectors=np.empty((5, width)),
    )


@helper
def try_row(row_terms: Callable, state: State, i: int, eta: float, extra: float) -> float:
    """Note row i's terms there, and return its gain in log likelihood."""
    log_likelihood, slope, bend = row_terms(state.y[i], state.size[i], eta, extra)
    state.tried[i, LOG_LIKELIHOOD] = state.weight[i] * log_likelihood
    state.tried[i, SLOPE] = state.weight[i] * slope
    state.tried[i, BEND] = state.weight[i] * bend
    return state.tried[i, LOG_LIKELIHOOD] - state.terms[i, LOG_LIKELIHOOD]


@helper
def keep_row(state: State, i: int, change: float) -> None:
    state.eta[i] += change
    for column in range(3):
        state.terms[i, column] = state.tried[i, column]


@helper
def refresh(row_terms: Callable, state: State) -> None:
    for i in range(state.eta.size):
        try_row(row_terms, state, i, state.eta[i], state.extra[0])
        keep_row(state, i, 0.0)


@helper
def newton_step(
    row_terms: Callable,
    state: State,
    rows: np.ndarray,
    multiples: np.ndarray,
    prior_slope: float,
    prior_bend: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Propose a step that moves these rows' eta by these multiples of it. Returns the step, and
    the log of its likelihood ratio times its Hastings ratio.

    The proposal is a t with 4 degrees of freedom about Newton's step. A normal one would stick in
    the long tail of a group with no events.
    """
    slope, bend = prior_slope, prior_bend
    for j in range(rows.size):
        slope += multiples[j] * state.terms[rows[j], SLOPE]
        bend += multiples[j] ** 2 * state.terms[rows[j], BEND]
    t = rng.standard_normal() / np.sqrt(
        (rng.standard_exponential() + rng.standard_exponential()) / 2
    )
    step = slope / bend + t / np.sqrt(bend)

    gain, new_slope, new_bend = 0.0, prior_slope - prior_bend * step, prior_bend
    for j in range(rows.size):
        i = rows[j]
        gain += try_row(row_terms, state, i, state.eta[i] + step * multiples[j], state.extra[0])
        new_slope += multiples[j] * state.tried[i, SLOPE]
        new_bend += multiples[j] ** 2 * state.tried[i, BEND]
    back_squared = (step + new_slope / new_bend) ** 2 * new_bend  # the t that would undo the step
    return step, gain + np.log(new_bend / bend * ((4 + t * t) / (4 + back_squared)) ** 5) / 2


@helper
def accept(log_ratio: float, rng: np.random.Generator) -> bool:
    """Minus an exponential variate is the log of a uniform one, and is quicker to draw."""
    return -rng.standard_exponential() < log_ratio
