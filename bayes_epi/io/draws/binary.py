"""Draws in HDF5, netCDF and NumPy files."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.draws.ensemble import read_backend
from bayes_epi.io.draws.memory import from_memory
from bayes_epi.io.draws.nested import from_dynesty, holds_results
from bayes_epi.io.draws.supplied import Supplied, check_size


@contextmanager
def reading(path: Path, kind: str, remedy: str) -> Iterator[None]:
    """These libraries raise nearly any exception on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        detail = str(error).partition("\n")[0][:100]
        raise InputError(f"{path} cannot be read as {kind} ({detail}). {remedy}") from error


def read_hdf5(path: Path) -> Supplied:
    with reading(path, "netCDF or emcee's HDF5", "Let the sampler finish, or save it again."):
        supplied = read_backend(path)
    return supplied or read_netcdf(path)


def read_netcdf(path: Path) -> Supplied:
    import xarray as xr

    with (
        reading(path, "netCDF", "Save it again with the DataTree's to_netcdf."),
        xr.open_datatree(path, engine="h5netcdf") as tree,
    ):
        return from_memory(tree, str(path))


def read_numpy(path: Path) -> Supplied:
    with reading(path, "NumPy arrays", "Save plain numbers: np.savez(file, mu=mu, ...)."):
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return from_memory(stored, str(path))
        with stored:
            check_size(sum(member.file_size for member in stored.zip.infolist()) // 8, str(path))
            if holds_results(stored.files):
                return from_dynesty(stored, str(path))
            arrays = dict(stored)
        if not all(isinstance(array, np.ndarray) for array in arrays.values()):
            raise InputError(f"{path} is a workbook or an archive. Save the draws as CSV.")
    if arrays and all(re.fullmatch(r"arr_\d+", name) for name in arrays):  # saved without names
        unnamed = list(arrays.values())
        return from_memory(unnamed if len(unnamed) > 1 else unnamed[0], str(path))
    return from_memory(arrays, str(path))
