"""Draws in Python objects: arrays, mappings, lists, pandas, xarray and emcee."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.draws import PRIME, SLASH, Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws_in.bookkeeping import CHAIN, from_columns
from bayes_epi.io.draws_in.supplied import Supplied, check_size, combine, numbered
from bayes_epi.wording import listed

FORMS = "Give a path, an array, a dict of arrays, a DataFrame, a DataTree or a list of chains."


def from_memory(data: Any, source: str, first: int = 0) -> Supplied:
    """`first` is the index given to the first element of a vector."""
    if isinstance(data, Draws):
        return Supplied(data, source, base=0)
    if hasattr(type(data), "get_chain"):
        return _from_emcee(data, source)
    if type(data).__module__.startswith("xarray"):
        return _from_xarray(data, source)
    if isinstance(data, pd.Series | pd.DataFrame):
        return _from_frame(pd.DataFrame(data), source)
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, Mapping):
        return _from_mapping(data, source, first)
    if isinstance(data, list | tuple):
        return _from_list(data, source, first)
    return from_array(_floats(data, source), source)


def _floats(data: Any, place: str) -> np.ndarray:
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


def from_array(array: np.ndarray, source: str, walkers: bool = False) -> Supplied:
    shape, lone = array.shape, array.ndim == 2
    if array.ndim > 3:
        raise InputError(f"{source} is shaped {shape}. Give (chain, draw, parameter), or a dict.")
    wide = lone and shape[0] < shape[1]
    walkers = walkers or (array.ndim == 3 and shape[0] > shape[1])
    if walkers:
        axes, array = "emcee's (step, walker, parameter)", array.transpose(2, 1, 0)
    elif array.ndim == 3:
        axes, array = "(chain, draw, parameter)", array.transpose(2, 0, 1)
    else:
        axes = "one draw a column" if wide else "one draw a row"
        array = np.atleast_2d(array if wide else array.T)[:, None]
    columns, chains, length = array.shape
    values = np.ascontiguousarray(array.reshape(columns, -1))
    notes = (f"The {shape} array was read as {axes}.",) * (len(shape) > 1)
    draws = Draws(numbered(columns), values, (length,) * chains, ensemble=walkers, notes=notes)
    return Supplied(
        draws, source, nameless=True, matrix=("wide" if wide else "tall") if lone else None
    )


def _from_emcee(sampler: Any, source: str) -> Supplied:
    try:
        chain = sampler.get_chain()
    except AttributeError as error:  # how emcee says that it has not run
        raise InputError(f"{source}: {error}. Run the sampler first.") from error
    supplied = from_array(np.atleast_3d(_floats(chain, source)), source, walkers=True)
    given = getattr(sampler, "parameter_names", None) or {}
    names: dict[int, str] = {}
    for name, at in given.items():  # a position, or a list of them for a vector
        names |= {p: f"{name}[{i}]" for i, p in enumerate(at)} if np.ndim(at) else {at: name}
    if not names:
        return supplied
    named = tuple(names.get(at, name) for at, name in enumerate(supplied.draws.names))
    return Supplied(replace(supplied.draws, names=named), source)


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
        return from_array(_floats(items, source), source)
    if len(parts) == 1 < len(items):  # return draws, acceptance_rate
        return from_memory(parts[0], source, first).noting("Skipped the values beside the draws.")
    if len(parts) < len(items):
        raise InputError(f"{source} mixes arrays and single values. Give a dict of the draws.")
    head = items[0]
    if isinstance(head, dict) and len(items) > max(map(_length, head.values()), default=0):
        if not all(isinstance(row, Mapping) and row.keys() == head.keys() for row in items):
            raise InputError(f"{source}: every draw needs the keys {listed([*map(str, head)])}.")
        return _from_columns({key: [row[key] for row in items] for key in head}, source, first)
    if any(map(_is_table, items)):
        return _chains(items, source, first)
    lengths = {*map(_length, items)}
    depths = {_floats(item, source).ndim for item in items} if len(items) <= max(lengths) else set()
    if len(depths) > 1:
        raise InputError(f"{source} mixes arrays of different shapes. Give a dict that names them.")
    if depths and (len(lengths) > 1 or depths != {1}):
        return _chains(items, source, first)
    return from_array(_floats(items, source), source)


def _from_mapping(data: Mapping[Any, Any], source: str, first: int) -> Supplied:
    if _is_table(data.get("posterior")):
        return from_memory(data["posterior"], source, first)
    entries = {str(name): entry for name, entry in data.items() if not _is_single(entry)}
    skipped = [str(name) for name in data if str(name) not in entries]
    if not entries:
        raise InputError(f"{source} holds no draws. {FORMS}")
    if all(isinstance(entry, dict | pd.DataFrame) for entry in entries.values()):
        supplied = _chains([*entries.values()], source, first)
    elif all(map(_holds_chains, entries.values())):
        _check_lengths(entries, "chains", source)
        chains = [dict(zip(entries, c, strict=True)) for c in zip(*entries.values(), strict=True)]
        parts = [_from_columns(chain, source, first) for chain in chains]
        supplied = combine(parts, source)
    else:
        supplied = _from_columns(entries, source, first)
    return supplied.noting(f"Skipped {listed(skipped)}: not draws.") if skipped else supplied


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
        array = _floats(entry, f"{name!r} in {source}")
        names += _elements(str(name), [range(first, first + size) for size in array.shape[1:]])
        rows.append(array.reshape(len(array), -1).T)
    check_size(sum(row.size for row in rows), source)
    return from_columns(names, np.concatenate(rows), source, {})


def _elements(name: str, axes: Sequence[Sequence[Any]]) -> list[str]:
    indices = itertools.product(*axes)
    return [f"{name}[{', '.join(map(str, index))}]" for index in indices] if axes else [name]


def _from_xarray(data: Any, source: str) -> Supplied:
    import xarray as xr

    groups = data.children if isinstance(data, xr.DataTree) else {}
    posterior = groups.get("posterior", data)
    if isinstance(posterior, xr.DataTree):
        posterior = posterior.to_dataset()
    elif isinstance(posterior, xr.DataArray):
        posterior = posterior.to_dataset(name=posterior.name or "draws")
    if "sample" in posterior.dims and {"chain", "draw"} <= {*posterior.xindexes}:
        posterior = posterior.unstack("sample")  # as az.extract leaves it
    arrays = {name: array for name, array in posterior.data_vars.items() if "draw" in array.dims}
    if not arrays:
        raise InputError(f"{source} has no posterior group with a draw dimension. {FORMS}")
    check_size(sum(array.size for array in arrays.values()), source)
    chains, names, rows = posterior.sizes.get("chain", 1), [], []
    for stored, array in arrays.items():
        array = array if "chain" in array.dims else array.expand_dims(chain=chains)
        array = array.transpose(..., "chain", "draw")
        name = str(stored).replace(SLASH, "/").removesuffix(PRIME)
        # By label, since a selection or a sort moves elements from their positions.
        own = _elements(name, [list(array[axis].to_numpy()) for axis in array.dims[:-2]])
        rows.append(_floats(array.to_numpy(), f"{name!r} in {source}").reshape(len(own), -1))
        names += own
    ensemble = posterior.attrs.get("inference_library") == "emcee"
    lengths = (posterior.sizes["draw"],) * chains
    draws = Draws(tuple(names), np.concatenate(rows), lengths, ensemble=ensemble)
    supplied = Supplied(draws, source, labelled=True)
    if "diverging" in groups.get("sample_stats", {}):
        return supplied.diverging(int(groups["sample_stats"]["diverging"].sum()))
    return supplied
