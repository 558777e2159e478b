"""A posterior as functions of one unbounded vector, a "position". Engines sample this."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from bayes_epi.draws import Draws


class Flat(Protocol):
    names: tuple[str, ...]  # of the reported quantities
    start: np.ndarray
    is_discrete: np.ndarray  # for each coordinate

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds that one density takes."""

    @property
    def without_gradient(self) -> str | None:
        """Why NUTS cannot sample it, if it cannot."""

    @property
    def log_density_and_gradient(self) -> tuple[Callable, tuple]:
        """f(position, *data), jitted or plain Python, and that data."""

    def expand(self, positions: np.ndarray) -> np.ndarray:
        """The reported quantities, one row for each of `names`, at each column of `positions`."""

    def positions(self, draws: Draws) -> np.ndarray | None:
        """The inverse of `expand`. None if the draws lack a free variable."""
