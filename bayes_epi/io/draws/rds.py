"""Draws in R's .rds files: matrices, data frames, and the classes of its MCMC packages."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.draws import metrop
from bayes_epi.io.draws.binary import reading
from bayes_epi.io.draws.memory import elements, from_memory
from bayes_epi.io.draws.r_stream import without_code
from bayes_epi.io.draws.supplied import Supplied

REMEDY = "In R, convert it first: saveRDS(posterior::as_draws_df(x), file)."


@dataclass(frozen=True)
class _Variable:
    """One whose class says which axis is which."""

    values: np.ndarray  # (chain, draw, ...)


def read_rds(path: Path) -> Supplied:
    import rdata

    classes: dict[Any, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "mcmc.list": _from_mcmc_list,
        "mcarray": _from_mcarray,
        "rvar": _from_rvar,
        **metrop.CLASSES,
    }
    with reading(path, "R data", REMEDY):
        parsed = rdata.parser.parse_data(without_code(path.read_bytes()), extension=".rds")
        _unname_dims(parsed.object, path)
        stored = rdata.conversion.convert(parsed, classes)
        if runs := metrop.from_runs(stored, str(path)):
            return runs
        stored = _plain(stored)
        return from_memory(stored, str(path), first=1).changed(lambda s: replace(s, base=1))


def _unname_dims(node: Any, path: Path) -> None:
    """rjags names the entries of dim, and rdata cannot convert such an array."""
    import rdata

    kinds = rdata.parser.RObjectType
    if node.info.type == kinds.VEC:
        for item in node.value:
            _unname_dims(item, path)
    pair = node.attributes
    while pair is not None and pair.info.type == kinds.LIST:
        symbol, (value, pair) = pair.tag.referenced_object or pair.tag, pair.value
        if symbol.value.value == b"dim" and value.attributes is not None:
            names = {name.value for name in value.attributes.value[0].value}
            if b"chain" in names and b"iteration" not in names:
                raise InputError(
                    f'{path} holds summaries, not draws. Call jags.samples with type = "trace".'
                )
            value.attributes = None


def _from_mcmc_list(chains: list[Any], attributes: Any) -> list[Any]:
    """A list of vectors could otherwise be parameters, not chains."""
    return [np.asarray(chain)[:, None] if np.ndim(chain) == 1 else chain for chain in chains]


def _from_mcarray(array: Any, attributes: Any) -> _Variable:
    """Its axes are (..., iteration, chain)."""
    return _Variable(np.moveaxis(_numbers(array), (-1, -2), (0, 1)))


def _from_rvar(empty: Any, attributes: Any) -> _Variable:
    """Its axes are (draw, ...), with the chains end to end."""
    draws = _numbers(attributes["draws"])
    return _Variable(draws.reshape(int(attributes["nchains"][0]), -1, *draws.shape[1:]))


def _numbers(array: Any) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(array, dtype=float), np.nan)


def _plain(stored: Any) -> Any:
    """R's matrices as tables, and its arrays of several chains as lists of them."""
    if isinstance(stored, _Variable):
        stored = {"x": stored}
    if isinstance(stored, dict):
        if stored and all(isinstance(entry, _Variable) for entry in stored.values()):
            return _tables(stored)
        return {name: _entry(entry) for name, entry in stored.items()}
    if isinstance(stored, list):
        return [_plain(item) for item in stored]
    if getattr(stored, "ndim", 0) == 3:
        return _chains(stored)
    if hasattr(stored, "coords") and not isinstance(stored, pd.DataFrame):
        if stored.ndim == 2 and (columns := _labels(stored, 1)):
            return pd.DataFrame(stored.to_numpy(), columns=columns)
        if stored.ndim == 2 and stored.shape[0] < stored.shape[1] and (rows := _labels(stored, 0)):
            return pd.DataFrame(stored.to_numpy().T, columns=rows)
        return stored.to_numpy()
    return stored


def _labels(array: Any, axis: int) -> list[str]:
    dim = array.dims[axis] if hasattr(array, "dims") else None
    return list(array.indexes[dim]) if dim and dim in array.indexes else []


def _chains(array: Any) -> list[Any]:
    """From (iteration, chain, variable), or from coda's (iter, var, chain)."""
    chain, variable = (2, 1) if getattr(array, "dims", ("",))[-1] == "chain" else (1, 2)
    matrices = np.asarray(array).transpose(chain, 0, variable)
    return [pd.DataFrame(matrix, columns=_labels(array, variable) or None) for matrix in matrices]


def _tables(variables: dict[str, _Variable]) -> list[pd.DataFrame]:
    names, blocks = [], []
    for name, variable in variables.items():
        chains, draws, *shape = variable.values.shape
        axes = [] if shape == [1] else [range(1, size + 1) for size in shape]  # R has no scalars
        names += elements(str(name), axes)
        blocks.append(variable.values.reshape(chains, draws, -1))
    return [pd.DataFrame(chain, columns=names) for chain in np.concatenate(blocks, axis=2)]


def _entry(stored: Any) -> Any:
    """Under a name, a 3-D array is the draws of a matrix."""
    return np.asarray(stored) if getattr(stored, "ndim", 0) > 2 else _plain(stored)
