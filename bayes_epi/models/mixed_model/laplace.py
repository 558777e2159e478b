"""Roughly where a mixed model's posterior lies. It only steers the samplers, and biases neither.

For this purpose all effects are independent, and an area has one effect and no field.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numba import float64
from scipy import optimize, sparse
from scipy.sparse.linalg import splu

from bayes_epi.models.mixed_model.groupings import Grouping
from bayes_epi.models.regression_model.likelihood import Likelihood
from bayes_epi.models.regression_model.mode import normal_precision
from bayes_epi.posterior.target import ROW_TERM, VECTOR, kernel
from bayes_epi.priors import Prior

ROUNDS = 25
LONGEST_STEP = 1.0  # in any row's eta, where the link is not the identity
SMALLEST_SD = 0.05  # as a share of the first guess
SIZES_AVERAGED = 20


@dataclass(frozen=True, eq=False)
class Laplace:
    """x holds the coefficients, and then the effects term by term."""

    first: np.ndarray  # where each term's effects begin in x, and where the last end
    x: np.ndarray
    eta: np.ndarray  # for each row of the table
    sds: np.ndarray
    extra: float
    size: np.ndarray  # of the likelihood's rows, as is the next
    bends: np.ndarray  # the log likelihood's, in eta, with the sign turned
    information: sparse.csr_array  # the likelihood's, in x
    precisions: np.ndarray  # of the coefficients' priors
    offsets: np.ndarray  # (effect, coefficient): how far it falls as the coefficient rises by 1
    covariance: np.ndarray  # of the coefficients


def indicators(grouping: Grouping) -> list[sparse.csr_array]:
    """For each term, the matrix that takes its effects to eta."""
    rows = np.arange(grouping.level_of_row.size)
    shape = rows.size, len(grouping.levels)
    return [sparse.csr_array((m, (rows, grouping.level_of_row)), shape) for m in grouping.multiples]


def approximate(
    likelihood: Likelihood,
    covariates: np.ndarray,
    groupings: Sequence[Grouping],
    priors: Sequence[Prior],
    start: np.ndarray,
    extra: float | None,
    sds: np.ndarray,
    linear: bool,
) -> Laplace:
    """Newton's method for x, in turn with Schall's (1991) fixed point for the sds."""
    blocks = [sparse.csr_array(covariates), *(m for each in groupings for m in indicators(each))]
    first = np.cumsum([block.shape[1] for block in blocks])
    to_eta = sparse.hstack(blocks, format="csr")
    design, rows, count = to_eta[likelihood.source], likelihood.rows, start.size
    x, floor = np.r_[start, np.zeros(first[-1] - count)], SMALLEST_SD * sds
    centres = np.r_[[prior.numbers[1] for prior in priors], np.zeros(x.size - count)]
    rng, value = np.random.default_rng(0), extra or 1.0
    for _ in range(ROUNDS):
        eta = design @ x
        size = _usual_sizes(likelihood, eta, rng)
        terms = rows.weight * _terms(likelihood.row_terms, rows.y * 1.0, size, eta, value)
        information = sparse.csr_array(design.T @ (design * terms[2][:, None]))
        on_coefficients = [normal_precision(*each) for each in zip(priors, x, strict=False)]
        precisions = np.r_[on_coefficients, np.repeat(sds**-2, np.diff(first))]
        curvature = sparse.csc_array(information + sparse.diags_array(precisions))
        of_effects = splu(curvature[count:, count:], permc_spec="MMD_AT_PLUS_A")
        across = curvature[count:, :count].toarray()
        offsets = of_effects.solve(across)
        covariance = np.linalg.inv(curvature[:count, :count].toarray() - across.T @ offsets)

        score = design.T @ terms[1] - precisions * (x - centres)
        shift = covariance @ (score[:count] - offsets.T @ score[count:])
        step = np.r_[shift, of_effects.solve(score[count:]) - offsets @ shift]
        if not linear:
            step /= max(1.0, np.abs(design @ step).max() / LONGEST_STEP)
        x += step

        unsure = 1 / curvature.diagonal()[count:]
        explained = np.add.reduceat(1 - precisions[count:] * unsure, first[:-1] - count)
        squares = np.add.reduceat(x[count:] ** 2, first[:-1] - count)
        used_sds, sds = sds, np.sqrt(squares / np.maximum(explained, 1e-9)).clip(floor, 1e3 * floor)
        if extra is not None:  # at the mode alone, the rows would seem to scatter too little
            noise = np.r_[np.zeros(count), np.sqrt(unsure) * rng.standard_normal(unsure.size)]
            value = _best_extra(likelihood, to_eta @ (x + noise), value)
    return Laplace(
        first=first,
        x=x,
        eta=to_eta @ x,
        sds=used_sds,
        extra=value,
        size=size,
        bends=terms[2],
        information=information,
        precisions=precisions[:count],
        offsets=offsets,
        covariance=covariance,
    )


def _usual_sizes(likelihood: Likelihood, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if not likelihood.redraw_data.size:
        return likelihood.rows.size * 1.0
    total, both = np.zeros(eta.size), np.r_[eta, likelihood.rows.size]
    for _ in range(SIZES_AVERAGED):
        likelihood.redraw_sizes(both, likelihood.redraw_data, rng)
        total += both[eta.size :]
    return total / SIZES_AVERAGED


def _best_extra(likelihood: Likelihood, eta: np.ndarray, near: float) -> float:
    """The Jacobian of the log scale keeps a dispersion off 0."""
    found = optimize.minimize_scalar(
        lambda log: -likelihood.log_likelihoods(eta[None], np.exp([log]))[0] - log,
        bounds=(np.log(near) - 1, np.log(near) + 1),
        options={"xatol": 0.01},
    )
    return float(np.exp(found.x))


@kernel(ROW_TERM, VECTOR, VECTOR, VECTOR, float64)
def _terms(
    row_terms: Callable, y: np.ndarray, size: np.ndarray, eta: np.ndarray, extra: float
) -> np.ndarray:
    found = np.empty((3, y.size))
    for i in range(y.size):
        found[0, i], found[1, i], found[2, i] = row_terms(y[i], size[i], eta[i], extra)
    return found
