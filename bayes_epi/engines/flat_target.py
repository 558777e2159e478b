"""A user's Target on the unbounded scale, where the engines work."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numba.extending import is_jitted

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.posterior.target import Target
from bayes_epi.samplers.starts import first_guess
from bayes_epi.samplers.unbounded import (
    constrain,
    log_density_function,
    to_natural_scale,
    unconstrain,
)

PYTHON_COST = 20_000.0  # roughly the nanoseconds of a few NumPy calls
STEP = 1e-4  # for slopes by differences, in conditional sds
SLOPES_DIFFER = 0.01  # as a share of the slope, or of a typical one


class FlatTarget:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.start = unconstrain(target.point, target.lower, target.upper)
        self.is_discrete = np.zeros(self.start.size, dtype=bool)
        self.names = tuple(self.reported(target.point[:, None]))
        self.cost = 200.0 + 12.0 * (self.start.size + target.data.size)
        if not is_jitted(target.density_function):
            self.cost += PYTHON_COST
        self.without_gradient = None if target.gradient else "the Target has no gradient"

    def reported(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """The parameters, and whatever else the target works out from them."""
        own = dict(zip(self.target.names, values, strict=True))
        return own | (dict(self.target.report(values)) if self.target.report else {})

    def expand(self, positions: np.ndarray) -> np.ndarray:
        values = np.array(positions, dtype=float)
        to_natural_scale(self.target.lower, self.target.upper, values)
        return np.array(list(self.reported(values).values()))

    def positions(self, draws: Draws) -> np.ndarray | None:
        target = self.target
        if not set(target.names) <= set(draws.names):
            return None
        with np.errstate(all="ignore"):
            return unconstrain(draws.select(target.names).values.T, target.lower, target.upper).T

    @cached_property
    def log_density_and_gradient(self) -> tuple[Callable, tuple]:
        target = self.target
        lower, upper = target.lower, target.upper
        has_lower, has_upper = np.isfinite(lower), np.isfinite(upper)
        width = np.where(has_lower & has_upper, upper - lower, 1.0)

        def both(position: np.ndarray) -> tuple[float, np.ndarray]:
            theta = np.empty(position.size)
            log_jacobian = constrain(position, lower, upper, theta)
            if not ((lower < theta) & (theta < upper)).all():
                return -np.inf, np.zeros(position.size)
            log_density = target.density_function(theta, target.data)
            if not np.isfinite(log_density):
                return -np.inf, np.zeros(position.size)
            # The chain rule, through the log or the logit of `constrain`.
            above = np.where(has_lower, theta - lower, 1.0)
            below = np.where(has_upper, upper - theta, 1.0)
            stretch = above * below / width * np.where(has_upper & ~has_lower, -1, 1)
            jacobian_slope = np.where(
                has_lower & has_upper, (below - above) / width, has_lower | has_upper
            )
            slope = np.asarray(target.gradient_function(theta), dtype=float)
            if slope.shape != theta.shape:
                raise InputError(f"The gradient must be {theta.size} numbers, not {slope.shape}.")
            return log_density + log_jacobian, slope * stretch + jacobian_slope

        self._require_true_slopes(both)
        return both, ()

    def _require_true_slopes(self, both: Callable) -> None:
        """A wrong gradient would not bias NUTS, but it would stall it, and not say why."""
        log_density, guess = log_density_function(self.target), first_guess(self.target)
        scales = np.linalg.norm(guess.factor, axis=1)
        position = self.start + 0.1 * scales  # at a mode, every slope is 0 whatever its sign
        value, given = both(position)
        if not np.isfinite(value):
            return
        for name, slope, scale, axis in zip(
            self.target.names, given, scales, np.eye(scales.size), strict=True
        ):
            step = STEP * scale * axis
            found = (log_density(position + step) - log_density(position - step)) / (2 * STEP)
            if not abs(slope * scale - found) < SLOPES_DIFFER * max(1.0, abs(found)):
                raise InputError(
                    f"The Target's gradient for {name} is not the slope of its log density. Give "
                    "it on the natural scale and in the order of `start`, or leave it out."
                )
