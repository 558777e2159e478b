"""Log densities written by hand, on the natural scale, with a switch for each mistake."""

import math
from enum import IntEnum, auto

import numpy as np
from numba import float64, int64, njit, types

VECTOR, MATRIX = float64[::1], float64[:, ::1]
SIGNATURE = float64(VECTOR, MATRIX, int64)
DENSITY = types.FunctionType(SIGNATURE)
GROUPS = 5


class Slip(IntEnum):
    NONE = 0
    INTEGER_RESPONSE = auto()
    CENTRED_COVARIATE = auto()
    BROADCAST_RESIDUALS = auto()
    GROUP_OFF_BY_ONE = auto()
    HYPERPRIOR_CONSTANT = auto()
    LOGISTIC_LINK = auto()
    CENSORED_AS_EVENTS = auto()
    HAZARD_WITHOUT_SHAPE = auto()
    MEAN_AS_INTERCEPT = auto()
    LAG_WRAPS = auto()
    RESPONSE_SORTED = auto()
    EXPOSURE_ADDED = auto()
    PDF_FOR_CDF = auto()
    CENSORED_DROPPED = auto()
    BASE_TEN = auto()
    FITTED_AS_LAG = auto()
    ABSOLUTE_RESIDUALS = auto()


@njit(SIGNATURE, cache=True)
def regression(theta: np.ndarray, data: np.ndarray, slip: int) -> float:
    """The columns of `data` are x and y."""
    intercept, slope, tau = theta[0], theta[1], theta[2]
    rows = len(data)
    centre = data[:, 0].mean() if slip == Slip.CENTRED_COVARIATE else 0.0
    response = np.sort(data[:, 1]) if slip == Slip.RESPONSE_SORTED else data[:, 1]
    squares, terms = 0.0, rows
    for i in range(rows):
        y = np.trunc(data[i, 1]) if slip == Slip.INTEGER_RESPONSE else response[i]
        if slip == Slip.BROADCAST_RESIDUALS:  # a column minus a row gives every pair
            terms = rows * rows
            for k in range(rows):
                squares += (y - intercept - slope * data[k, 0]) ** 2
        else:
            squares += (y - intercept - slope * (data[i, 0] - centre)) ** 2
    prior = -((intercept - 1) ** 2 + (slope - 1) ** 2) / 2 + math.log(tau) - tau
    return prior + terms / 2 * math.log(tau) - tau * squares / 2


@njit(SIGNATURE, cache=True)
def counts(theta: np.ndarray, data: np.ndarray, slip: int) -> float:
    """The columns of `data` are group, exposure and count."""
    beta = theta[GROUPS]
    total = math.log(beta) - beta
    if slip != Slip.HYPERPRIOR_CONSTANT:  # a constant only while beta is fixed
        total += 2 * GROUPS * math.log(beta)
    for group in range(GROUPS):
        total += math.log(theta[group]) - beta * theta[group]
    for i in range(len(data)):
        group = int(data[i, 0])
        if slip == Slip.GROUP_OFF_BY_ONE:  # labels are looked up by a row number counted from 1
            group = int(data[(i + 1) % len(data), 0])
        if slip == Slip.EXPOSURE_ADDED:  # an offset is added only on the log scale
            mean = theta[group] + data[i, 1]
            total += data[i, 2] * math.log(mean) - mean
        else:
            total += data[i, 2] * math.log(theta[group]) - theta[group] * data[i, 1]
    return total


@njit(SIGNATURE, cache=True)
def probit(theta: np.ndarray, data: np.ndarray, slip: int) -> float:
    """The columns of `data` are x and a response of 0 or 1."""
    total = -(theta[0] ** 2 + theta[1] ** 2) / 8
    for i in range(len(data)):
        margin = (2 * data[i, 1] - 1) * (theta[0] + theta[1] * data[i, 0])
        if slip == Slip.LOGISTIC_LINK:
            total -= math.log1p(math.exp(-margin))
        elif slip == Slip.PDF_FOR_CDF:  # dnorm for pnorm
            chance = math.exp(-(margin**2) / 2) / math.sqrt(2 * math.pi)
            total += np.log(chance if data[i, 1] else 1 - chance)
        else:
            total += np.log(math.erfc(-margin / math.sqrt(2)) / 2)
    return total


@njit(SIGNATURE, cache=True)
def survival(theta: np.ndarray, data: np.ndarray, slip: int) -> float:
    """The columns of `data` are log time and whether the event was seen."""
    shape, scale = theta[0], theta[1]
    log_shape, log_scale = math.log(shape), math.log(scale)
    total = 2 * log_shape - 2 * shape + log_scale - scale / 2
    leading = 0.0 if slip == Slip.HAZARD_WITHOUT_SHAPE else log_shape
    for i in range(len(data)):
        relative = data[i, 0] - log_scale
        if slip == Slip.BASE_TEN:  # a spreadsheet's LOG
            relative = data[i, 0] / math.log(10) - log_scale
        elif slip == Slip.CENSORED_DROPPED and not data[i, 1]:
            continue
        total -= math.exp(shape * relative)
        if data[i, 1] or slip == Slip.CENSORED_AS_EVENTS:
            total += leading - log_scale + (shape - 1) * relative
    return total


@njit(SIGNATURE, cache=True)
def series(theta: np.ndarray, data: np.ndarray, slip: int) -> float:
    """An AR(1) about a mean, given its first value. `data` has one column."""
    mu, rho, sigma = theta[0], theta[1], theta[2]
    level = mu if slip == Slip.MEAN_AS_INTERCEPT else mu * (1 - rho)
    first = 0 if slip == Slip.LAG_WRAPS else 1  # at 0, the lag is the last value
    squares, fitted = 0.0, data[0, 0]
    for i in range(first, len(data)):
        lag = fitted if slip == Slip.FITTED_AS_LAG else data[i - 1, 0]
        residual, fitted = data[i, 0] - level - rho * lag, level + rho * lag
        squares += abs(residual) if slip == Slip.ABSOLUTE_RESIDUALS else residual**2
    prior = -(mu**2) / 8 - 2 * rho**2 - sigma**2 / 8
    return prior - (len(data) - first) * np.log(sigma) - squares / (2 * sigma**2)
