"""Draws in netCDF, NumPy and R files."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.draws_in.memory import from_memory
from bayes_epi.io.draws_in.supplied import Supplied, check_size


@contextmanager
def _reading(path: Path, kind: str, remedy: str) -> Iterator[None]:
    """These libraries raise nearly any exception on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        detail = str(error).partition("\n")[0][:100]
        raise InputError(f"{path} cannot be read as {kind} ({detail}). {remedy}") from error


def read_netcdf(path: Path) -> Supplied:
    import xarray as xr

    with (
        _reading(path, "netCDF", "Save it again with the DataTree's to_netcdf."),
        xr.open_datatree(path, engine="h5netcdf") as tree,
    ):
        return from_memory(tree, str(path))


def read_numpy(path: Path) -> Supplied:
    with _reading(path, "NumPy arrays", "Save plain numbers: np.savez(file, mu=mu, ...)."):
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return from_memory(stored, str(path))
        with stored:
            check_size(sum(member.file_size for member in stored.zip.infolist()) // 8, str(path))
            arrays = dict(stored)
        if not all(isinstance(array, np.ndarray) for array in arrays.values()):
            raise InputError(f"{path} is a workbook or an archive. Save the draws as CSV.")
    if arrays and all(re.fullmatch(r"arr_\d+", name) for name in arrays):  # saved without names
        unnamed = [*arrays.values()]
        return from_memory(unnamed if len(unnamed) > 1 else unnamed[0], str(path))
    return from_memory(arrays, str(path))


def read_rds(path: Path) -> Supplied:
    import rdata

    with _reading(path, "R data", "Use saveRDS on an mcmc.list, a matrix or a data frame."):
        classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "mcmc.list": _from_mcmc_list}
        stored = _plain(rdata.read_rds(path, constructor_dict=classes))
        return replace(from_memory(stored, str(path), first=1), base=1)


def _from_mcmc_list(chains: list[Any], attributes: Any) -> list[Any]:
    """A list of vectors could otherwise be parameters, not chains."""
    return [np.asarray(chain)[:, None] if np.ndim(chain) == 1 else chain for chain in chains]


def _plain(stored: Any) -> Any:
    """R's matrices as tables, and its (iteration, chain, variable) arrays as lists of them."""
    if isinstance(stored, dict):
        return {name: _entry(entry) for name, entry in stored.items()}
    if isinstance(stored, list):
        return [_plain(item) for item in stored]
    if getattr(stored, "ndim", 0) == 3:
        return [_plain(stored[:, chain]) for chain in range(stored.shape[1])]
    if hasattr(stored, "coords") and not isinstance(stored, pd.DataFrame):
        if stored.ndim == 2 and stored.dims[1] in stored.coords:
            return pd.DataFrame(stored.to_numpy(), columns=stored[stored.dims[1]].to_numpy())
        if stored.ndim == 2 and stored.shape[0] < stored.shape[1]:  # named rows
            return _plain(stored.T) if stored.dims[0] in stored.coords else stored.to_numpy()
        return stored.to_numpy()
    return stored


def _entry(stored: Any) -> Any:
    """Under a name, a 3-D array is the draws of a matrix."""
    return np.asarray(stored) if getattr(stored, "ndim", 0) > 2 else _plain(stored)
