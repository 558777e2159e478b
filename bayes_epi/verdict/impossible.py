"""Draws that the model rules out. A few move no mean, but one is enough to prove a mistake."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from bayes_epi.draws import Draws, split_name
from bayes_epi.verdict.lattice import FINE_ENOUGH, Lattice
from bayes_epi.verdict.reference import Reference
from bayes_epi.wording import listed

SUSPECTS = 100  # draws looked at closely, for each rule
FIX = "Truncate the update, or reject a proposal that leaves the model's range."


def impossible(
    draws: Draws, reference: Reference, lattice: Lattice, log_densities: np.ndarray | None
) -> str | None:
    """Where one is, if rounding cannot explain it. `log_densities` has one a draw."""
    yardstick = reference.yardstick(draws.names)
    steps = yardstick.sd * np.maximum(FINE_ENOUGH, list(lattice.coarseness.values()))

    def rounding(rows: list[int], suspects: np.ndarray) -> np.ndarray:
        return np.maximum(_half_last_digit(draws.values[np.ix_(rows, suspects)]), steps[rows, None])

    supports = reference.supports()
    for j, name in enumerate(draws.names):
        if name not in supports:
            continue
        (low, high), series, ours = supports[name], draws.values[j], yardstick.reference.values[j]
        if low <= ours.min() and ours.max() <= high:
            beyond = np.maximum(low - series, series - high)
            suspects = _worst(beyond)
            for i in suspects[beyond[suspects] > rounding([j], suspects)[0]]:
                side = f"above {low:.6g}" if series[i] < low else f"below {high:.6g}"
                return (
                    f"{name} is {series[i]:.6g} at {draws.place(i)}, but the model keeps it "
                    f"{side}. {FIX}"
                )

    for rows, total in _fixed_sums(yardstick.reference):
        sums = draws.values[rows].sum(axis=0)
        suspects = _worst(np.abs(sums - total))
        for i in suspects[np.abs(sums[suspects] - total) > rounding(rows, suspects).sum(axis=0)]:
            return (
                f"{listed([draws.names[j] for j in rows], 4)} add up to {sums[i]:.6g} at "
                f"{draws.place(i)}, but always to {total:.6g} in the model. Update them together."
            )

    if log_densities is None or yardstick.log_density is None or -np.inf in yardstick.log_density:
        return None
    # Any other constraint: is the density still 0 a few rounding errors nearer the centre?
    suspects = _worst(1.0 * np.isneginf(log_densities))
    errors = rounding(list(range(len(draws.names))), suspects) / yardstick.sd[:, None]
    shares = np.minimum(1, 5 * errors.max(axis=0))
    points = draws.values[:, suspects] * (1 - shares) + yardstick.centre[:, None] * shares
    if (usable := shares < 0.5).any():
        nudged = Draws(draws.names, points[:, usable], (int(usable.sum()),))
        if (there := reference.log_density(nudged)) is None:
            return None
        for i in suspects[usable][np.isneginf(there)]:
            values = [f"{n}={v:.6g}" for n, v in zip(draws.names, draws.values[:, i], strict=True)]
            return f"The model's density is 0 at {draws.place(i)} ({listed(values, 5)}). {FIX}"
    return None


def _worst(excess: np.ndarray) -> np.ndarray:
    over = np.flatnonzero(excess > 0)
    return over[np.argsort(-excess[over], kind="stable")[:SUSPECTS]]


def _half_last_digit(values: np.ndarray) -> np.ndarray:
    """0.0005 for 0.123: how far a file's rounding may have moved it."""
    places = [Decimal(str(value)).normalize().as_tuple().exponent for value in values.flat]
    return 0.5 * 10 ** np.array(places, dtype=float).reshape(values.shape) + 1e-6 * np.abs(values)


def _fixed_sums(reference: Draws) -> Iterator[tuple[list[int], float]]:
    """The vectors whose elements always have one sum, as a simplex's do."""
    vectors: dict[tuple, list[int]] = {}
    for j, (variable, index) in enumerate(map(split_name, reference.names)):
        vectors.setdefault((variable, index[:-1]), []).append(j)
    for rows in vectors.values():
        some = reference.values[rows, :: 1 + reference.size // 9_973]
        if len(rows) > 1 and np.ptp(sums := some.sum(axis=0)) < 1e-9 * np.ptp(some, axis=1).max():
            yield rows, round(float(sums.mean()), 12)
