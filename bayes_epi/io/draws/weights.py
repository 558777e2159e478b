"""Tell the draws' weights from their parameters. Ignoring weights would change the verdict."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.draws.options import in_expression, map_options, option
from bayes_epi.io.draws.supplied import Supplied
from bayes_epi.wording import listed

KIND = r"(importance|imp|is|psis|smc|particle|sample|posterior|(un)?norm(ali[sz]ed)?)*"
LOGGED = re.compile(rf"{KIND}((log|ln){KIND}(weights?|wg?ts?|ws?)|lwt?s?|weights?log){KIND}")
PLAIN = re.compile(rf"{KIND}(weights?|wg?ts?){KIND}")
DOUBTFUL = re.compile(r"w|.*weights?")  # as likely to be a quantity of the sampler's own


def _key(column: str) -> str:
    return re.sub(r"[\s._()-]", "", column.lower())


def _is_logged(column: str) -> bool:
    return bool(LOGGED.fullmatch(_key(column)))


def is_weight(column: str) -> bool:
    return _is_logged(column) or bool(PLAIN.fullmatch(_key(column)))


def may_be_weight(column: str) -> bool:
    return is_weight(column) or bool(DOUBTFUL.fullmatch(_key(column)))


def as_told(supplied: Supplied, weights: str | None, log_weights: str | None) -> Supplied:
    """With the column that the user named turned into the weights."""
    if weights is not None and log_weights is not None:
        raise InputError("Give --weights or --log-weights, not both.")
    given = weights if log_weights is None else log_weights
    if given is None or weights == "none":
        return supplied
    names = supplied.draws.names
    column = given if given in names else f"{given}__"  # as sample_stats are named
    if column not in names:
        flag = "--weights" if log_weights is None else "--log-weights"
        raise InputError(
            f"{option(flag, given)}: {supplied.source} has no such column. "
            f"It has {listed(names, 20)}."
        )
    if len(names) == 1:
        raise InputError(f"{supplied.source} has only the weights. Save the draws beside them.")
    weighted = _weighted(supplied, column, logged=log_weights is not None)
    draws = weighted.draws.select([name for name in names if name != column])
    return replace(weighted, draws=draws, matrix=None)


def unasked(supplied: Supplied, spare: Sequence[str], absent: Sequence[str]) -> Supplied:
    """Weighted by one of the `spare` columns, if its name leaves no doubt.

    `absent` are the parameters that no column was found for.
    """
    found = [column for column in spare if is_weight(column)]
    if not found:
        doubtful = [column for column in spare if may_be_weight(column)]
        if doubtful and supplied.draws.log_weights is None:
            raise _may_be(supplied, doubtful[0], absent)
        return supplied
    found.sort(key=lambda column: not _is_logged(column))  # logarithms do not underflow
    if absent and re.fullmatch(r"weights?|wg?ts?", found[0], re.I):  # a mixture has those too
        raise _may_be(supplied, found[0], absent)
    own = supplied.draws.log_weights
    versions = [_logarithms(supplied, column, _is_logged(column)) for column in found]
    if not all(_same(versions[0] if own is None else own, version) for version in versions):
        choices = [_option(column) for column in found]
        rest = "" if own is None else "the draws' own weights and "
        raise InputError(
            f"{supplied.source}: {rest}{listed(found)} look like weights, but they differ. Choose "
            f"with {' or '.join(choices)}, or add --weights none if no column is a weight."
        )
    if own is not None:
        return supplied
    return _weighted(supplied, found[0], _is_logged(found[0]), " If not, add --weights none.")


def _option(column: str) -> str:
    return option("--log-weights" if _is_logged(column) else "--weights", column)


def _may_be(supplied: Supplied, column: str, absent: Sequence[str]) -> InputError:
    values = supplied.draws.flat(column)
    use = option("--log-weights" if (values < 0).any() else "--weights", column)
    other = "--weights none if it does not"
    if absent:
        other = f"{map_options({absent[0]: in_expression(column)})} if it is a parameter, or "
        other += "--weights none if it is neither"
    return InputError(
        f"{supplied.source}: column {column!r} may hold the draws' weights. Add {use} if it "
        f"does, {other}."
    )


def _weighted(supplied: Supplied, column: str, logged: bool, remedy: str = "") -> Supplied:
    logarithms = _logarithms(supplied, column, logged)
    if np.isneginf(logarithms).all():
        raise InputError(
            f"{supplied.source}, column {column!r}: every weight is 0. If they underflowed, save "
            "their logarithms instead, in a column named log_weight."
        )
    kind = "log weights" if logged else "weights"
    draws = replace(supplied.draws, log_weights=logarithms)
    return replace(supplied, draws=draws.noting(f"Took {column} for the draws' {kind}.{remedy}"))


def _logarithms(supplied: Supplied, column: str, logged: bool) -> np.ndarray:
    if column in supplied.unreadable:
        raise InputError(supplied.unreadable[column])
    values = supplied.draws.flat(column)
    if logged:
        return values.copy()  # a view would keep the whole table in memory
    if (negative := values < 0).any():
        row = supplied.draws.place(int(negative.argmax())).replace("draw", "row")
        kept = " after --warmup and --thin" if supplied.trimmed else ""
        raise InputError(
            f"{supplied.source}, {row}{kept}, column {column!r}: a weight cannot be "
            f"{values[negative][0]:g}. Add {option('--log-weights', column)} if these are "
            "logarithms, or --weights none if they are not weights."
        )
    with np.errstate(divide="ignore"):
        return np.log(values)


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two sets of log weights differ only by a constant, and by rounding."""
    if np.array_equal(first, second, equal_nan=True):
        return True
    with np.errstate(invalid="ignore"):
        one, other = (np.exp(each - each.max()) for each in (first, second))
    return bool(np.abs(one / one.sum() - other / other.sum()).sum() < 1e-3)
