"""The priors of a mixed model's effects and scales, by hand."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.models.mixed_model.groupings import SHARE, Grouping
from bayes_epi.posterior.target import density
from bayes_epi.priors import NUMBERS, Prior, log_prior

LKJ = 2.0  # the prior on a correlation matrix is its determinant to this power less 1
SPATIAL = 0  # in the factor's data, where another grouping has its number of terms


def log_hierarchy(grouping: Grouping, draws: Draws) -> np.ndarray:
    """Of the grouping's effects given its scales, and of any correlations."""
    effects = np.array([draws.select(names).values for names in grouping.effect_names])
    sds = draws.select(grouping.sd_names).values
    if areas := grouping.areas:
        share = draws.flat(SHARE)
        variances = sds[0] ** 2 * (1 - share + share * areas.variances[:, None])
        return -np.sum(np.log(variances) + (areas.waves.T @ effects[0]) ** 2 / variances, 0) / 2

    correlation = correlation_matrices(grouping, draws)
    valid = np.linalg.eigvalsh(np.nan_to_num(correlation, nan=1.0))[:, 0] > 0
    correlation[~valid] = np.eye(len(sds))
    standard = effects / sds[:, None]
    squares = np.einsum("jld,djk,kld->d", standard, np.linalg.inv(correlation), standard)
    log_determinant, levels = np.linalg.slogdet(correlation)[1], len(grouping.levels)
    total = (
        (LKJ - 1 - levels / 2) * log_determinant - levels * np.log(sds).sum(axis=0) - squares / 2
    )
    return np.where(valid, total, -np.inf)


def correlation_matrices(grouping: Grouping, draws: Draws) -> np.ndarray:
    matrices = np.tile(np.eye(len(grouping.terms)), (draws.size, 1, 1))
    for (later, earlier), name in grouping.correlation_names.items():
        matrices[:, later, earlier] = matrices[:, earlier, later] = draws.flat(name)
    return matrices


def factor_data(groupings: Sequence[Grouping], priors: Mapping[str, Prior]) -> np.ndarray:
    """For each grouping, its number of terms and then the prior on each sd, and on any share."""
    numbers: list[float] = []
    for grouping in groupings:
        numbers.append(SPATIAL if grouping.areas else len(grouping.terms))
        for name in grouping.sd_names + [SHARE] * bool(grouping.areas):
            numbers += priors[name].numbers
    return np.array(numbers, dtype=float)


@density
def log_prior_of_factor(entries: np.ndarray, data: np.ndarray) -> float:
    """The same priors, on the entries of the covariance's Cholesky factor, row by row."""
    total, at, entry = 0.0, 0, 0
    while at < data.size:
        terms = int(data[at])
        at += 1
        if terms == SPATIAL:  # the sds of the independent and the spatial part, in polar form
            sd = np.hypot(entries[entry], entries[entry + 1])
            share = (entries[entry + 1] / sd) ** 2
            total += log_prior(sd, data[at:]) + log_prior(share, data[at + NUMBERS :])
            total += np.log(abs(entries[entry] * entries[entry + 1]) / sd**3)
            at, entry = at + 2 * NUMBERS, entry + 2
        for row in range(terms):  # a row's length is an sd, and its direction the correlations
            squares = 0.0
            for _ in range(row + 1):
                squares += entries[entry] ** 2
                entry += 1
            sd = np.sqrt(squares)
            total += log_prior(sd, data[at:])
            if row:
                total += (terms - row + 2 * LKJ - 2) * np.log(abs(entries[entry - 1]) / sd)
                total -= row * np.log(sd)
            at += NUMBERS
    return total
