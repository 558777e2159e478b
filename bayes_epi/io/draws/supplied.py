"""What every reader returns, and the limits on it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError

MAX_VALUES = 250_000_000
MAX_BYTES = 5_000_000_000
FORMS = "Give a path, an array, a dict of arrays, a DataFrame, a DataTree or a list of chains."


@dataclass(frozen=True)
class Cell:
    """A column's place in an array whose axes have names."""

    variable: str
    dims: tuple[str, ...]
    labels: tuple[str, ...]

    @property
    def column(self) -> str:
        return f"{self.variable}[{', '.join(self.labels)}]" if self.dims else self.variable

    def transposed(self, dims: Sequence[str]) -> "Cell":
        """With its axes where `dims` has them. Axes of other names fill the gaps, in order."""
        if len(dims) != len(self.dims) or len(set(dims)) < len(dims):
            return self
        others = (dim for dim in self.dims if dim not in dims)
        order = tuple(dim if dim in self.dims else next(others) for dim in dims)
        return Cell(self.variable, order, tuple(self.labels[self.dims.index(d)] for d in order))


@dataclass(frozen=True)
class Alternative:
    """Another way to read a dict of arrays. Only the model's shapes can say which is right."""

    shapes: Mapping[str, tuple[int, ...]]
    leading: int  # how many axes count draws in this reading: 1 in one chain, and 2 in several
    read: Callable[[], "Supplied"]


@dataclass(frozen=True)
class Supplied:
    """Draws as their source names them."""

    draws: Draws
    source: str
    base: int | None = None  # the first index of a vector, where the format fixes it
    labelled: bool = False  # indices are coordinates, so even numbers may be labels
    nameless: bool = False
    matrix: Literal["tall", "wide"] | None = None  # a lone 2-D array: its columns may be chains
    trimmed: bool = False  # by warmup or thin
    unreadable: Mapping[str, str] = field(default_factory=dict)  # the error, if a column is needed
    cells: Mapping[str, Cell] = field(default_factory=dict)  # by column, for matrices and up
    alternative: Alternative | None = None

    def changed(self, change: Callable[["Supplied"], "Supplied"]) -> "Supplied":
        """With a change made to this reading and, should it be needed, to the alternative."""
        if not (other := self.alternative):
            return change(self)
        later = replace(other, read=lambda: change(other.read()))
        return replace(change(self), alternative=later)

    def noting(self, *notes: str) -> "Supplied":
        return self.changed(lambda each: replace(each, draws=each.draws.noting(*notes)))

    def diverging(self, count: int) -> "Supplied":
        counted = replace(self, draws=replace(self.draws, divergences=count))
        return counted.noting(f"{self.source} records {count:,} divergences.") if count else counted


def floats(data: Any, place: str) -> np.ndarray:
    """A copy, since a sampler may fill the same buffer again for its next chain."""
    try:
        array = np.asanyarray(data)
    except ValueError:
        raise InputError(f"{place} has rows of unequal length. {FORMS}") from None
    check_size(array.size, place)
    if array.dtype.kind not in "biuf" or not array.ndim:
        what = f"{array.dtype.name} values" if array.ndim else f"a {type(data).__name__}"
        raise InputError(f"{place}: expected arrays of numbers, but found {what}. {FORMS}")
    if not array.size:
        raise InputError(f"{place} holds no draws. Check that the sampler ran.")
    return np.asarray(np.ma.filled(array.astype(float), np.nan))


def check_size(values: float, source: str) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"{source} holds more than {MAX_VALUES:,} values. Save fewer draws or parameters."
        )


def check_distinct(names: Sequence[str], source: str) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"{source}: two columns are named {repeated[0]!r}. Rename one.")


def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"column{position + 1}" for position in range(count))
