"""Columns that are not parameters, and the chains that some of them mark."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws.supplied import Supplied, check_distinct

CHAIN = re.compile(r"\.?(chain|walker)s?([ ._]?(id|no|num|number|index))?_*", re.I)
ITERATION = re.compile(r"\.?(iter|iteration|draw|step|sample)s?([ ._]?(id|no|num))?_*", re.I)
# Row numbers, as R, pandas and readr head them, and as loops do.
ROW = re.compile(r"|Unnamed: \d+|\.\.\.\d+|X|index|level_\d|row|id|i|it|t")
STATISTIC = re.compile(
    r"(?!.*_(log|logodds|interval|simplex)__).*__"  # PyMC's sigma_log__ is a parameter
    r"|deviance|lp|log[ ._]?(p|prob|post|posterior|lik|likelihood)([\[.][\d.,\] ]+)?"
    r"|accept(ed|ance)?([ ._]?(rate|prob))?|diverging",
    re.I,
)
# Readers add these columns after the parameters, where the source saved them.
LOG_PROB, LOG_LIKELIHOOD = "log_prob__", "loglik__"


def is_bookkeeping(name: str) -> bool:
    return bool(STATISTIC.fullmatch(name))


def from_columns(
    names: Sequence[str], values: np.ndarray, source: str, unreadable: Mapping[int, str]
) -> Supplied:
    """Split a table, shaped (column, row), into chains, and drop the columns that number it."""

    def markers(kind: re.Pattern) -> list[int]:
        # With fractions in it, or nothing but NaN, a column called "step" is a parameter.
        named = (at for at, name in enumerate(names) if kind.fullmatch(name))
        whole = (at for at in named if not np.modf(values[at])[0][finite(at)].any())
        return [at for at in whole if finite(at).any() or at in unreadable or not names[at]]

    def finite(at: int) -> np.ndarray:
        return np.isfinite(values[at])

    chains, iterations = markers(CHAIN), markers(ITERATION)
    rows = [at for at in markers(ROW) if not names[at] or counts(values[at][finite(at)])]
    for at in chains + iterations + rows:
        if not finite(at).all() and (at in chains or finite(at).any()):
            raise InputError(
                unreadable.get(at)
                or f"{source}: column {names[at] or at + 1!r} has no number for draw "
                f"{finite(at).argmin() + 1:,}. Fill it in."
            )
    kept = sorted({*range(len(names))} - {*chains, *iterations, *rows})
    if not kept or not values.size:
        raise InputError(f"{source} holds no draws. Save a column a parameter, and a row a draw.")
    order, lengths, notes = _arrange(
        {names[at]: values[at] for at in chains},
        {names[at]: values[at] for at in iterations if finite(at).all()},
        [values[at] for at in rows if finite(at).all()],
        values.shape[1],
        source,
    )
    if order is not None:
        values = values[np.ix_(kept, order)]
    else:  # a slice spares a copy of a large table
        adjacent = kept[-1] - kept[0] < len(kept)
        values = values[kept[0] : kept[-1] + 1] if adjacent else values[kept]
    final = {at: names[at] or f"column{at + 1}" for at in kept}
    check_distinct(list(final.values()), source)
    ensemble = any("walker" in names[at].lower() for at in chains)
    draws = Draws(tuple(final.values()), values, lengths, ensemble=ensemble, notes=notes)
    errors = {final[at]: error for at, error in unreadable.items() if at in final}
    return Supplied(draws, source, unreadable=errors)


def counts(column: np.ndarray) -> bool:
    """Whether these are whole numbers that nearly always rise, as no parameter's do."""
    whole = len(column) > 2 and np.isfinite(column).all() and not np.modf(column)[0].any()
    return bool(whole and np.mean(np.diff(column) > 0) > 0.75)


def _arrange(
    chains: Mapping[str, np.ndarray],
    iterations: Mapping[str, np.ndarray],
    rows: Sequence[np.ndarray],
    size: int,
    source: str,
) -> tuple[np.ndarray | None, tuple[int, ...], tuple[str, ...]]:
    """The order of the rows if it must change, the lengths of the chains, and notes."""
    if not chains:
        for counter in (*iterations.values(), *rows):
            runs = np.diff([0, *(np.flatnonzero(np.diff(counter) <= 0) + 1), size])
            if len(runs) > 1 and runs.min() > 1 and not pd.Index(counter).is_unique:
                note = f"The numbering of the rows restarts, which marks {len(runs)} chains."
                return None, tuple(runs.tolist()), (note,)
    chain = np.zeros(size, dtype=int)
    for column in chains.values():
        codes, distinct = pd.factorize(column)
        chain = pd.factorize(chain * len(distinct) + codes)[0]
    lengths = tuple(np.bincount(chain).tolist())
    name, counter = next(iter(iterations.items()), ("", np.arange(size)))
    if ((np.diff(chain) > 0) | ((np.diff(chain) == 0) & (np.diff(counter) > 0))).all():
        return None, lengths, ()
    # Rows out of order would hide the autocorrelation, and so overstate the evidence.
    order = np.lexsort((counter, chain))
    twice = (np.diff(chain[order]) == 0) & (np.diff(counter[order]) == 0)
    if twice.any():
        raise InputError(
            f"{source}: {name} {counter[order[twice.argmax()]]:.0f} comes twice in one chain. "
            "Save one row a draw and one column a parameter, and tell chains apart in a "
            "column named chain."
        )
    return order, lengths, (f"Rows were put in order of {' and '.join([*chains, *iterations])}.",)
