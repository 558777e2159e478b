"""What every reader returns, and the limits on it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.wording import listed

MAX_VALUES = 250_000_000
MAX_BYTES = 5_000_000_000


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

    def noting(self, *notes: str) -> Self:
        return replace(self, draws=self.draws.noting(*notes))

    def diverging(self, count: int) -> Self:
        counted = replace(self, draws=replace(self.draws, divergences=count))
        return counted.noting(f"{self.source} records {count:,} divergences.") if count else counted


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


def combine(parts: Sequence[Supplied], source: str) -> Supplied:
    """The chains of all the parts, whose columns may come in different orders."""
    first = parts[0]
    if len(parts) == 1:
        return first
    check_size(sum(part.draws.values.size for part in parts), source)
    for part in parts:
        if set(part.draws.names) != set(first.draws.names):
            raise InputError(
                f"{part.source} has {listed(part.draws.names)}, but {first.source} has "
                f"{listed(first.draws.names)}. Every chain needs the same columns."
            )
    each = [part.draws.select(first.draws.names) for part in parts]
    divergences = [draws.divergences for draws in each if draws.divergences is not None]
    draws = Draws(
        first.draws.names,
        np.concatenate([draws.values for draws in each], axis=1),
        tuple(length for draws in each for length in draws.lengths),
        divergences=sum(divergences) if divergences else None,
        ensemble=any(draws.ensemble for draws in each),
        notes=tuple(dict.fromkeys(note for draws in each for note in draws.notes)),
    )
    return replace(
        first,
        draws=draws,
        source=source,
        matrix=None,
        unreadable={name: e for part in parts[::-1] for name, e in part.unreadable.items()},
    )
