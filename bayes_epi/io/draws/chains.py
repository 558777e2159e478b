"""Put the chains of several files, objects or runs together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws.supplied import Alternative, Supplied, check_size
from bayes_epi.io.draws.weights import may_be_weight
from bayes_epi.wording import listed


def combine(parts: Sequence[Supplied], source: str) -> Supplied:
    """The chains of all the parts, whose columns and named axes may come in different orders."""
    first = parts[0]
    if len(parts) == 1:
        return first
    check_size(sum(part.draws.values.size for part in parts), source)
    each = [_with_axes_of(first, part) for part in parts]
    shared = set(first.draws.names).intersection(*(draws.names for draws in each))
    for part, draws in zip(parts, each, strict=True):
        unshared = {*draws.names} ^ {*first.draws.names}
        # Runs may record different statistics.
        if any(not name.endswith("__") or may_be_weight(name) for name in unshared):
            raise InputError(
                f"{part.source} has {listed(draws.names)}, but {first.source} has "
                f"{listed(first.draws.names)}. Every chain needs the same columns."
            )
        if (draws.log_weights is None) != (first.draws.log_weights is None):
            raise InputError(
                f"Only one of {first.source} and {part.source} has weights. Give them for every "
                "chain, or for none."
            )
    names = tuple(name for name in first.draws.names if name in shared)
    divergences = [draws.divergences for draws in each if draws.divergences is not None]
    log_weights = [draws.log_weights for draws in each if draws.log_weights is not None]
    draws = Draws(
        names,
        np.concatenate([draws.select(names).values for draws in each], axis=1),
        tuple(length for draws in each for length in draws.lengths),
        divergences=sum(divergences) if divergences else None,
        ensemble=any(draws.ensemble for draws in each),
        notes=tuple(dict.fromkeys(note for draws in each for note in draws.notes)),
        log_weights=np.concatenate(log_weights) if log_weights else None,
    )
    return replace(
        first,
        draws=draws,
        source=source,
        matrix=None,
        unreadable={name: e for part in parts[::-1] for name, e in part.unreadable.items()},
        alternative=_alternative(parts, source),
    )


def _with_axes_of(first: Supplied, part: Supplied) -> Draws:
    if not part.cells:
        return part.draws
    dims = {cell.variable: cell.dims for cell in first.cells.values()}
    new = {
        column: cell.transposed(dims.get(cell.variable, ())).column
        for column, cell in part.cells.items()
    }
    return replace(part.draws, names=tuple(new.get(name, name) for name in part.draws.names))


def _alternative(parts: Sequence[Supplied], source: str) -> Alternative | None:
    others = [part.alternative for part in parts if part.alternative]
    if len(others) < len(parts) or len({other.leading for other in others}) > 1:
        return None
    return replace(others[0], read=lambda: combine([other.read() for other in others], source))
