"""How finely a column of numbers was stored."""

from decimal import Decimal

import numpy as np

SAMPLE = 199


def rounding_steps(values: np.ndarray) -> np.ndarray:
    """The gap to the next number that the same storage could hold, at each value.

    The storage may keep so many decimals, so many significant digits, or 32 or 64 bits.
    """
    some = values[:: 1 + values.size // SAMPLE]
    written = [Decimal(repr(value)).normalize().as_tuple() for value in some.tolist()]
    digits = max(len(number.digits) for number in written)
    last_place = min(int(number.exponent) for number in written)
    first_places = np.floor(np.log10(np.maximum(np.abs(values), 1e-300)))
    steps = 10.0 ** np.maximum(last_place, first_places - digits + 1)
    with np.errstate(over="ignore"):
        kind = np.float32 if (some.astype(np.float32) == some).all() else np.float64
        return np.fmax(steps, np.spacing(np.abs(values).astype(kind)))
