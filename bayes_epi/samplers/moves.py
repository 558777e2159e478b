"""The small steps that the sampling loops share.

They write into arrays that they are given, one element at a time. On a handful of parameters,
making a new array would cost more than the density does.
"""

import numpy as np

from bayes_epi.posterior.target import helper


@helper
def accept(log_ratio: float, rng: np.random.Generator) -> bool:
    """Always go uphill, and go downhill with probability equal to the ratio."""
    return np.log(rng.random()) < log_ratio


@helper
def move(position: np.ndarray, proposal: np.ndarray) -> None:
    for j in range(position.size):
        position[j] = proposal[j]


@helper
def record(state: np.ndarray, out: np.ndarray, draw: int) -> None:
    for j in range(state.size):
        out[j, draw] = state[j]


@helper
def scale_and_shift(z: np.ndarray, factor: np.ndarray, centre: np.ndarray) -> None:
    """Replace `z` with centre + factor @ z, for a lower triangular `factor`."""
    for j in range(z.size - 1, -1, -1):  # last row first, because no earlier row needs it
        total = centre[j]
        for k in range(j + 1):
            total += factor[j, k] * z[k]
        z[j] = total
