"""What a prior's log density gains when a library's function is misunderstood."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bayes_epi.draws import Draws, split_name
from bayes_epi.verdict.causes.tilts import Tilt


def misreadings(points: Draws, variable: str, term: np.ndarray) -> Iterator[tuple[str, Tilt]]:
    """Recognise a gamma, inverse gamma or normal prior by its shape, and misread its numbers."""
    names = [name for name in points.names if split_name(name)[0] == variable]

    def total(power: int, draws: Draws, multiple: float = 1.0) -> np.ndarray | None:
        if not set(names) <= set(draws.names):
            return None
        x = draws.select(names).values
        return multiple * (x**power if power else np.log(x)).sum(axis=0)

    def coefficients(*powers: int) -> np.ndarray | None:
        with np.errstate(all="ignore"):
            columns = np.array([total(power, points) for power in powers], dtype=float)[:, :500]
            columns = (columns.T - columns.mean(axis=1)) / (scale := columns.std(axis=1))
        if not np.isfinite(columns).all():
            return None
        values = term[:500] - term[:500].mean()
        slopes = np.linalg.lstsq(columns, values)[0]
        return (
            slopes / scale
            if np.abs(columns @ slopes - values).max() < 1e-7 * np.ptp(values)
            else None
        )

    for power in (1, -1):
        rate = 0.0 if (found := coefficients(0, power)) is None else -found[1]
        if rate > 1e-12 and not np.isclose(rate, 1):  # 1 is the same read either way
            slip = "a rate for a scale, or the reverse"
            yield slip, partial(total, power, multiple=rate - 1 / rate)
    found = coefficients(1, 2)
    if found is not None and (precision := -2 * found[1]) > 1e-18 and not np.isclose(precision, 1):
        linear, square = found

        def rescaled(factor: float, draws: Draws) -> np.ndarray | None:
            first, second = total(1, draws, linear), total(2, draws, square)
            return None if first is None or second is None else (factor - 1) * (first + second)

        misread = {
            "its precision for an sd": precision**-2,
            "its sd for a precision": precision**-0.5,
            "its variance for an sd": precision**2,
            "its sd for a variance": precision**0.5,
            "its variance for a precision, or the reverse": 1 / precision,
        }
        for slip, wrong in misread.items():
            yield slip, partial(rescaled, wrong / precision)
