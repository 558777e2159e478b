"""Draws in Python objects: arrays, mappings, lists, pandas and samplers."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws.axes import SHORTEST_CHAIN, steps_come_first
from bayes_epi.io.draws.bookkeeping import CHAIN, from_columns
from bayes_epi.io.draws.chains import combine
from bayes_epi.io.draws.ensemble import from_emcee, is_emcee
from bayes_epi.io.draws.labelled import from_xarray
from bayes_epi.io.draws.nested import from_dynesty, holds_results, is_dynesty
from bayes_epi.io.draws.supplied import FORMS, Alternative, Supplied, check_size, floats, numbered
from bayes_epi.io.draws.weights import may_be_weight
from bayes_epi.wording import listed


def from_memory(data: Any, source: str, first: int = 0) -> Supplied:
    """`first` is the index given to the first element of a vector."""
    if isinstance(data, Draws):
        return Supplied(data, source, base=0)
    if is_emcee(data):
        return from_emcee(data, source)
    if is_dynesty(data) or (isinstance(data, Mapping) and holds_results(data)):
        return from_dynesty(data, source)
    if type(data).__module__.startswith("xarray"):
        return from_xarray(data, source)
    if isinstance(data, pd.Series | pd.DataFrame):
        return _from_frame(pd.DataFrame(data), source)
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, Mapping):
        return _from_mapping(data, source, first)
    if isinstance(data, list | tuple):
        return _from_list(data, source, first)
    return from_array(floats(data, source), source)


def from_array(array: np.ndarray, source: str) -> Supplied:
    shape, lone = array.shape, array.ndim == 2
    if array.ndim > 3:
        raise InputError(f"{source} is shaped {shape}. Give (chain, draw, parameter), or a dict.")
    wide = lone and shape[0] < shape[1]
    walkers = array.ndim == 3 and steps_come_first([array], source)
    if walkers:
        axes, array = "emcee's (step, walker, parameter)", array.transpose(2, 1, 0)
    elif array.ndim == 3:
        axes, array = "(chain, draw, parameter)", array.transpose(2, 0, 1)
    else:
        axes = "one draw a column" if wide else "one draw a row"
        array = np.atleast_2d(array if wide else array.T)[:, None]
    columns, chains, length = array.shape
    values = np.ascontiguousarray(array.reshape(columns, -1))
    notes = (f"The {shape} array was read as {axes}.",) if len(shape) > 1 else ()
    draws = Draws(numbered(columns), values, (length,) * chains, ensemble=walkers, notes=notes)
    return Supplied(
        draws, source, nameless=True, matrix=("wide" if wide else "tall") if lone else None
    )


def _from_frame(frame: pd.DataFrame, source: str) -> Supplied:
    check_size(frame.size, source)
    nameless = list(frame.columns) == list(range(frame.shape[1]))
    names = numbered(frame.shape[1]) if nameless else [str(name).strip() for name in frame.columns]
    columns = [(name, frame.iloc[:, at]) for at, name in enumerate(names)]
    levels = ["" if name is None else str(name) for name in frame.index.names]
    if levels == ["", ""]:  # as pd.concat(chains, keys=...) leaves them
        levels[np.argmin([frame.index.unique(level).size for level in (0, 1)])] = "chain"
    for level, name in enumerate(levels):
        if name not in names:
            columns.append((name, pd.Series(frame.index.get_level_values(level))))
    values, unreadable = np.empty((len(columns), len(frame))), {}
    for at, (name, cells) in enumerate(columns):
        if cells.dtype.kind not in "biuf":
            text = cells.astype("str")
            cells = pd.to_numeric(text, errors="coerce")
            bad = (cells.isna() & text.notna() & ~text.isin(["NA", "NaN", "nan"])).to_numpy()
            if bad.any() and CHAIN.fullmatch(name):
                cells = text.rank(method="dense")
            elif bad.any():
                unreadable[at] = (
                    f"{source}, row {bad.argmax() + 1}, column {name!r}: "
                    f"{text.iloc[bad.argmax()][:40]!r} is not a number. Correct it."
                )
        values[at] = cells.to_numpy(float, na_value=np.nan)
    supplied = from_columns([name for name, _ in columns], values, source, unreadable)
    return replace(supplied, nameless=nameless)


def _is_scalar(item: Any) -> bool:
    return item is None or isinstance(item, Number | str) or getattr(item, "ndim", 1) == 0


def _is_table(item: Any) -> bool:
    if is_emcee(item) or is_dynesty(item):
        return True
    module = type(item).__module__
    return isinstance(item, Mapping | pd.DataFrame | Draws) or module.startswith("xarray")


def _length(item: Any) -> int:
    return len(item) if hasattr(item, "__len__") and not _is_scalar(item) else 0


def _chains(chains: Sequence[Any], source: str, first: int) -> Supplied:
    parts = [from_memory(c, f"chain {n} of {source}", first) for n, c in enumerate(chains, 1)]
    return combine(parts, source)


def _from_list(items: Sequence[Any], source: str, first: int) -> Supplied:
    parts = [item for item in items if not _is_scalar(item)]
    if not parts:
        return from_array(floats(items, source), source)
    if len(parts) == 1 < len(items):  # return draws, acceptance_rate
        return from_memory(parts[0], source, first).noting("Skipped the values beside the draws.")
    if len(parts) < len(items):
        raise InputError(f"{source} mixes arrays and single values. Give a dict of the draws.")
    head = items[0]
    if isinstance(head, dict) and holds_results(head):
        return _chains(items, source, first)
    if isinstance(head, dict) and len(items) > max(map(_length, head.values()), default=0):
        if not all(isinstance(row, Mapping) and row.keys() == head.keys() for row in items):
            raise InputError(f"{source}: every draw needs the keys {listed(list(map(str, head)))}.")
        return _from_columns({key: [row[key] for row in items] for key in head}, source, first)
    if any(map(_is_table, items)):
        return _chains(items, source, first)
    lengths = {*map(_length, items)}
    depths = {floats(item, source).ndim for item in items} if len(items) <= max(lengths) else set()
    if len(depths) > 1:
        raise InputError(f"{source} mixes arrays of different shapes. Give a dict that names them.")
    if depths and (len(lengths) > 1 or depths != {1}):
        return _chains(items, source, first)
    return from_array(floats(items, source), source)


def _from_mapping(data: Mapping[Any, Any], source: str, first: int) -> Supplied:
    if _is_table(data.get("posterior")):
        return from_memory(_with_weights(data, source), source, first)
    entries = {str(name): entry for name, entry in data.items() if not _is_single(entry)}
    skipped = [str(name) for name in data if str(name) not in entries]
    if not entries:
        raise InputError(f"{source} holds no draws. {FORMS}")
    if all(isinstance(entry, dict | pd.DataFrame) for entry in entries.values()):
        supplied = _chains(list(entries.values()), source, first)
    elif shapes := _two_axes(entries):
        supplied = _from_grids(entries, shapes, source, first)
    elif all(map(_holds_chains, entries.values())):
        supplied = _from_chains(entries, source, first)
    else:
        supplied = _from_columns(entries, source, first)
    return supplied.noting(f"Skipped {listed(skipped)}: not draws.") if skipped else supplied


def _with_weights(groups: Mapping[Any, Any], source: str) -> Any:
    """The posterior, with any weights that were saved beside it."""
    posterior, statistics = groups["posterior"], groups.get("sample_stats")
    beside = {**groups, **statistics} if isinstance(statistics, Mapping) else groups
    weights = {f"{name}__": entry for name, entry in beside.items() if may_be_weight(str(name))}
    if weights and not isinstance(posterior, dict):
        raise InputError(f"{source} has weights beside its posterior. Put them in it.")
    return posterior | weights if weights else posterior


def _two_axes(entries: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    """The shapes, if all begin with the same two axes and so could be read in several ways."""
    try:
        shapes = {name: tuple(np.shape(entry)) for name, entry in entries.items()}
    except ValueError:  # chains of unequal length
        return {}
    (rows, *columns), *others = {shape[:2] or (0,) for shape in shapes.values()}
    if others or not columns or (rows < SHORTEST_CHAIN and rows <= columns[0]):
        return {}
    return shapes


def _from_grids(
    entries: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]], source: str, first: int
) -> Supplied:
    """From (chain, draw, ...), (step, walker, ...) or one chain's (draw, element, ...)."""
    arrays = {name: floats(entry, f"{name!r} in {source}") for name, entry in entries.items()}
    rows, columns = next(iter(shapes.values()))[:2]

    def one() -> Supplied:
        return _from_columns(arrays, source, first)

    def several() -> Supplied:
        if not steps_come_first(list(arrays.values()), source):
            note = f"The arrays were read as {rows:,} chains of {columns:,} draws."
            return _from_chains(arrays, source, first).noting(note)
        walkers = _from_chains({n: a.swapaxes(0, 1) for n, a in arrays.items()}, source, first)
        note = f"The arrays were read as emcee's: {rows:,} steps of {columns:,} walkers."
        return replace(walkers, draws=replace(walkers.draws, ensemble=columns > 1)).noting(note)

    if rows > columns:
        return replace(one(), alternative=Alternative(shapes, 2, several))
    return replace(several(), alternative=Alternative(shapes, 1, one))


def _from_chains(entries: Mapping[str, Any], source: str, first: int) -> Supplied:
    """From arrays shaped (chain, draw, ...)."""
    _check_lengths(entries, "chains", source)
    chains = [dict(zip(entries, c, strict=True)) for c in zip(*entries.values(), strict=True)]
    return combine([_from_columns(chain, source, first) for chain in chains], source)


def _is_single(entry: Any) -> bool:
    """A setting or a summary saved beside the draws. R has no scalars, only vectors of one."""
    return _is_scalar(entry) or getattr(entry, "shape", None) == (1,)


def _holds_chains(entry: Any) -> bool:
    """(chain, draw, ...) and not (draw, element): there are fewer chains than draws."""
    return 0 < _length(entry) <= _length(next(iter(entry))) and not isinstance(entry, Mapping)


def _check_lengths(entries: Mapping[str, Any], unit: str, source: str) -> None:
    if len({*map(_length, entries.values())}) > 1:
        counts = [f"{name} has {_length(entry):,}" for name, entry in entries.items()]
        raise InputError(
            f"{source} has unequal numbers of {unit}: {listed(counts)}. Give only the draws, "
            "all shaped (chain, draw, ...) or all shaped (draw, ...)."
        )


def _from_columns(entries: Mapping[str, Any], source: str, first: int) -> Supplied:
    """From arrays shaped (draw, ...)."""
    _check_lengths(entries, "draws", source)
    names, rows = [], []
    for name, entry in entries.items():
        array = floats(entry, f"{name!r} in {source}")
        names += elements(str(name), [range(first, first + size) for size in array.shape[1:]])
        rows.append(array.reshape(len(array), -1).T)
    check_size(sum(row.size for row in rows), source)
    return from_columns(names, np.concatenate(rows), source, {})


def elements(name: str, axes: Sequence[Sequence[Any]]) -> list[str]:
    indices = itertools.product(*axes)
    return [f"{name}[{', '.join(map(str, index))}]" for index in indices] if axes else [name]
