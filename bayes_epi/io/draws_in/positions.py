"""Name columns by their positions: as the user says, or else in the model's order."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bayes_epi.draws import variables
from bayes_epi.errors import InputError
from bayes_epi.expressions import names_in
from bayes_epi.io.draws_in.bookkeeping import CHAIN, ITERATION, counts, from_columns, is_bookkeeping
from bayes_epi.io.draws_in.supplied import Supplied, check_distinct, combine, numbered
from bayes_epi.wording import listed


def names_option(free: Sequence[str]) -> str:
    return f"--names {','.join(variables(free))}"


def in_model_order(supplied: Supplied, model: Sequence[str], free: Sequence[str]) -> Supplied:
    draws = supplied.draws
    width = len(draws.names)
    fitting = [names for names in (free, model) if len(names) == width]
    chains = len(free) == 1 < width and supplied.matrix == "wide"
    remedy = f"Name the columns in their order, as in {names_option(free)}."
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
        raise InputError(f"{supplied.source}: column {counters[0] + 1} counts the rows. {remedy}")
    note = f"The columns have no names, and were taken in the model's order: {listed(fitting[0])}."
    return replace(_renamed(supplied, fitting[0]), base=0).noting(note)


def with_names(
    supplied: Supplied, given: Sequence[str], model: Sequence[str], mapping: Mapping[str, str]
) -> Supplied:
    vectors = {name: [model[at] for at in rows] for name, rows in variables(model).items()}
    unknown = dict.fromkeys(name for name in given if name not in vectors)
    for target, text in mapping.items():  # in theta=exp(log_theta), log_theta is shaped as theta
        if len(used := names_in(text, unknown)) == 1 and target in vectors:
            vectors[used[0]] = [used[0] + name[len(target) :] for name in vectors[target]]
    names = [element for name in given for element in vectors.get(name, [name])]
    draws = supplied.draws
    width = len(draws.names)
    if len(names) == 1 < width and supplied.matrix:
        draws = replace(draws, values=draws.values.reshape(1, -1), lengths=draws.lengths * width)
        note = f"The array was read as {width} chains of {names[0]}."
        supplied = replace(supplied, draws=replace(draws, names=numbered(1))).noting(note)
    elif len(names) != width:
        parameters = [name for name in draws.names if not is_bookkeeping(name)]
        if len(names) != len(parameters):
            raise InputError(
                f"--names stands for {len(names):,} columns ({listed(names)}), but "
                f"{supplied.source} has {len(parameters):,}: {listed(parameters)}. Name each one."
            )
        supplied = replace(supplied, draws=draws.select(parameters))
    check_distinct(names, "--names")
    supplied = _renamed(supplied, names).noting(f"The columns were named {listed(names)}.")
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
    parts = [from_columns(draws.names, chain, supplied.source, {}) for chain in draws.chains()]
    found = combine(parts, supplied.source).draws
    if supplied.trimmed and len(found.lengths) > len(draws.lengths):
        raise InputError(
            f"{supplied.source}: --warmup and --thin need the chains to be known when it is "
            "read. Put the names in a header row, not in --names."
        )
    draws = replace(draws, names=found.names, values=found.values, lengths=found.lengths)
    return replace(supplied, draws=draws.noting(*found.notes))
