"""Name columns by their positions: as the user says, or else in the model's order."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.expressions import names_in
from bayes_epi.io.draws.bookkeeping import (
    CHAIN,
    ITERATION,
    LOG_LIKELIHOOD,
    LOG_PROB,
    counts,
    from_columns,
    is_bookkeeping,
)
from bayes_epi.io.draws.chains import combine
from bayes_epi.io.draws.indices import Model
from bayes_epi.io.draws.options import option
from bayes_epi.io.draws.supplied import Supplied, check_distinct, numbered
from bayes_epi.io.draws.weights import is_weight, may_be_weight
from bayes_epi.wording import listed

MOST_UNUSED = 10  # beyond this, an example of --names is no help


def names_option(
    supplied: Supplied, model: Model, free: Sequence[str], counter: int | None = None
) -> str:
    """An example with one name for each column. `counter` is the column that counts the rows."""
    columns = [c for c in supplied.draws.names if not (is_bookkeeping(c) or is_weight(c))]
    width = len(columns) if counter is None else len(columns) - 1
    if len(free) == 1 and supplied.matrix and counter is None:  # the columns may be chains
        width = 1
    if width > len(free) + MOST_UNUSED:
        return "--names"
    names = [*free[:width], *(f"unused{at + 1}" for at in range(len(free), width))]
    if counter is None:
        return option("--names", ",".join(model.briefly(names)))
    parts = [*model.briefly(names[:counter]), "iter", *model.briefly(names[counter:])]
    return option("--names", ",".join(parts))


def in_model_order(supplied: Supplied, model: Model, free: Sequence[str]) -> Supplied:
    draws = supplied.draws
    width = len(_own_columns(supplied))
    fitting = [names for names in (free, model.names) if len(names) == width]
    chains = len(free) == 1 < width and supplied.matrix == "wide"
    remedy = f"Name the columns in their order with {names_option(supplied, model, free)}."
    if chains and not fitting:
        return with_names(supplied, free, model, {})
    if chains:
        raise InputError(
            f"{supplied.source}: its {width} rows may be chains or parameters. {remedy}"
        )
    if not fitting and supplied.matrix and not supplied.trimmed and draws.size == len(free) > 1:
        draws = replace(draws, names=numbered(len(free)), values=draws.values.T, lengths=(width,))
        turned = replace(draws, notes=("The array's shorter axis was read as the draws.",))
        return in_model_order(replace(supplied, draws=turned), model, free)
    if not fitting:
        raise InputError(
            f"{supplied.source} has {width:,} unnamed columns, but the model has {len(free):,} "
            f"free parameters: {listed(free)}. {remedy}"
        )
    if counters := [at for at in range(min(width, 3)) if counts(draws.values[at, :1000])]:
        raise InputError(
            f"{supplied.source}: column {counters[0] + 1} counts the rows. Name the columns in "
            f"their order with {names_option(supplied, model, free, counters[0])}."
        )
    note = f"The columns have no names, and were taken in the model's order: {listed(fitting[0])}."
    names = [*fitting[0], *draws.names[width:]]
    return replace(_renamed(supplied, names), base=0).noting(note)


def _own_columns(supplied: Supplied) -> tuple[str, ...]:
    """Without a log density that a reader added at the end."""
    names = supplied.draws.names
    return names[:-1] if names[-1] in (LOG_PROB, LOG_LIKELIHOOD) else names


def with_names(
    supplied: Supplied,
    given: Sequence[str],
    model: Model,
    mapping: Mapping[str, str],
    weights: Collection[str | None] = (),
) -> Supplied:
    """Statistics and weights need no new names. `weights` are the columns that the user chose."""
    vectors = dict(model.elements)
    unknown = dict.fromkeys(name for name in given if name not in vectors)
    for target, text in mapping.items():  # in theta=exp(log_theta), log_theta is shaped as theta
        if target in vectors and len(used := names_in(text, unknown)) == 1:
            vectors[used[0]] = [used[0] + name[len(target) :] for name in vectors[target]]
    names = [element for name in given for element in vectors.get(name, [name])]
    draws = supplied.draws
    width = len(_own_columns(supplied))
    kept = list(draws.names[width:])
    if len(names) == 1 < width and supplied.matrix and not any(weights):
        draws = replace(draws, values=draws.values.reshape(1, -1), lengths=draws.lengths * width)
        note = f"The array was read as {width} chains of {names[0]}."
        supplied = replace(supplied, draws=replace(draws, names=numbered(1))).noting(note)
    elif len(names) != width:
        chosen = {name for weight in weights if weight for name in (weight, f"{weight}__")}
        kept = [name for name in draws.names if name in chosen or may_be_weight(name)]
        parameters = [name for name in draws.names if not (is_bookkeeping(name) or name in kept)]
        if len(names) != len(parameters):  # then a column such as w is being named too
            kept = [n for n in kept if n in chosen or is_weight(n) or is_bookkeeping(n)]
            parameters = [n for n in draws.names if not (is_bookkeeping(n) or n in kept)]
        if len(names) != len(parameters):
            raise InputError(
                f"--names stands for {len(names):,} columns ({listed(names)}), but "
                f"{supplied.source} has {len(parameters):,}: {listed(parameters)}. Name each one."
            )
        kept += [n for n in draws.names if n.endswith("__") and n not in (*parameters, *kept)]
        supplied = replace(supplied, draws=draws.select([*parameters, *kept]))
    check_distinct([*names, *kept], "--names")
    note = f"The columns were named {listed(names)}."
    supplied = _renamed(supplied, [*names, *kept]).noting(note)
    marked = any(re.fullmatch(kind, name) for name in unknown for kind in (CHAIN, ITERATION))
    return _regrouped(supplied) if marked else supplied


def _renamed(supplied: Supplied, names: Sequence[str]) -> Supplied:
    new = dict(zip(supplied.draws.names, names, strict=False))
    errors = {new[old]: error for old, error in supplied.unreadable.items() if old in new}
    return Supplied(
        replace(supplied.draws, names=tuple(names)),
        supplied.source,
        trimmed=supplied.trimmed,
        unreadable=errors,
    )


def _regrouped(supplied: Supplied) -> Supplied:
    """The new names may show that some columns mark chains."""
    draws = supplied.draws
    # The rows may be put in a new order, so each takes its position along.
    values = np.vstack([draws.values, np.arange(draws.size)])
    tracked = replace(draws, names=(*draws.names, "position__"), values=values)
    parts = [from_columns(tracked.names, chain, supplied.source, {}) for chain in tracked.chains()]
    found = combine(parts, supplied.source).draws
    if supplied.trimmed and len(found.lengths) > len(draws.lengths):
        raise InputError(
            f"{supplied.source}: --warmup and --thin need the chains to be known when it is "
            "read. Put the names in a header row, not in --names."
        )
    draws = draws.taken(found.values[-1].astype(int), found.lengths).select(found.names[:-1])
    return replace(supplied, draws=draws.noting(*found.notes))
