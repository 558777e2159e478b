"""Find the log density that a sampler saved beside its draws."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.draws.options import option
from bayes_epi.io.draws.supplied import Supplied
from bayes_epi.wording import listed

# Without case or punctuation, and the most telling first.
USUAL_NAMES = ("lp", "logp", "logprob", "logpost", "logposterior", "logdensity")


def is_log_density(column: str) -> bool:
    return _key(column) in USUAL_NAMES


def as_told(supplied: Supplied, given: str | None) -> Supplied:
    """With the column that the user named taken out, as the log density."""
    if given is None or given == "none":
        return supplied
    names = supplied.draws.names
    column = given if given in names else f"{given}__"  # as sample_stats are named
    if column not in names or len(names) == 1:
        raise InputError(
            f"{option('--log-density', given)}: {supplied.source} has no such column beside the "
            f"draws. It has {listed(names, 20)}."
        )
    if column in supplied.unreadable:
        raise InputError(supplied.unreadable[column])
    draws = _with_column(supplied, column).draws.select([n for n in names if n != column])
    return replace(supplied, draws=draws, matrix=None)


def unasked(supplied: Supplied, spare: Sequence[str]) -> Supplied:
    """With one of the `spare` columns as the log density, if it has a usual name."""
    usable = [
        column
        for column in spare
        if is_log_density(column)
        and column not in supplied.unreadable
        and np.unique(supplied.draws.flat(column)[:10_000]).size > 1  # Stan's ADVI writes zeros
    ]
    if not usable:
        return supplied
    return _with_column(supplied, min(usable, key=lambda name: USUAL_NAMES.index(_key(name))))


def _with_column(supplied: Supplied, column: str) -> Supplied:
    saved = supplied.draws.flat(column).copy()  # a view would keep the whole table in memory
    draws = replace(supplied.draws, log_densities=saved)
    return replace(supplied, draws=draws.noting(f"Took {column} for the sampler's log density."))


def _key(column: str) -> str:
    return re.sub(r"[\s._-]", "", column.lower())
