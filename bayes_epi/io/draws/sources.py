"""Choose the reader for a source."""

import csv
import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from bayes_epi.errors import InputError
from bayes_epi.io.draws import binary, coda, rds
from bayes_epi.io.draws.callables import from_callable
from bayes_epi.io.draws.chains import combine
from bayes_epi.io.draws.nested import SAVE_RESULTS
from bayes_epi.io.draws.objects import from_object
from bayes_epi.io.draws.supplied import MAX_BYTES, Supplied, check_size
from bayes_epi.io.draws.table import read_delimited
from bayes_epi.wording import listed

OPENING = 1_000  # bytes: enough for a pickle to name the library of its first object
SAVE_PICKLE = "Loading one can run any code. Save the draws with np.savez, to_csv or to_netcdf."
SAVE_DYNESTY = (
    f"Loading one can run any code. In the script that ran the sampler, add {SAVE_RESULTS}; "
    "dynesty.NestedSampler.restore(file) gives back the sampler from your own checkpoint."
)
SAVE_WORKSPACE = "Save the draws alone, with saveRDS."
REFUSED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), f"is a pickle. {SAVE_PICKLE}"),
    **dict.fromkeys((".rdata", ".rda"), f"is an R workspace. {SAVE_WORKSPACE}"),
}


def read_draws(
    source: Any,
    *,
    warmup: int = 0,
    thin: int = 1,
    chains: int = 4,
    seed: int = 0,
    length: int | None = None,
) -> Supplied:
    """Draws from files, from Python objects, or from a function that returns one chain.

    `chains`, `seed` and `length` are for a function only.
    """
    require_whole_numbers(warmup, thin, chains, seed, length)
    items = source if isinstance(source, list | tuple) else [source]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        supplied = _from_paths([Path(item) for item in items])
    elif callable(source):
        check_size(chains * (length or 1), "The run")
        supplied = from_callable(source, chains, seed, length)
    else:
        supplied = from_object(source, "the input")
    return supplied.changed(lambda reading: _trimmed(reading, warmup, thin))


def require_whole_numbers(
    warmup: int, thin: int, chains: int, seed: int, length: int | None
) -> None:
    options = {"warmup": (warmup, 0), "thin": (thin, 1), "chains": (chains, 1), "seed": (seed, 0)}
    options["draws"] = (1 if length is None else length, 1)
    for name, (value, least) in options.items():
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"--{name} must be a whole number from {least} up, not {value!r}.")


def _trimmed(supplied: Supplied, warmup: int, thin: int) -> Supplied:
    shortest = min(supplied.draws.lengths, default=0)
    if not shortest:
        raise InputError(f"{supplied.source} has a chain with no draws. Run the sampler again.")
    if warmup >= shortest:
        raise InputError(
            f"--warmup {warmup} leaves nothing of a chain of {shortest:,} draws in "
            f"{supplied.source}. Lower it."
        )
    if not warmup and thin == 1:
        return supplied
    notes = []
    if warmup:
        notes.append(f"Dropped the first {warmup:,} draws of each chain.")
    if thin > 1:
        notes.append(f"Kept one draw in {thin:,}.")
    draws = supplied.draws.sliced(warmup, step=thin).noting(*notes)
    return replace(supplied, draws=draws, trimmed=True)


def _from_paths(paths: Sequence[Path]) -> Supplied:
    source = listed([str(path) for path in paths], 4)
    try:
        files = _with_indexes([_checked(path) for path in paths])
        real = [path.resolve() for path, _ in files]
        if len(set(real)) < len(real):  # a copy of a chain would pass for more evidence
            raise InputError(f"{max(real, key=real.count)} is given twice. Give each chain once.")
        return combine([_read(_checked(path), index) for path, index in files], source)
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or source}: {error.strerror or error}. Check the path."
        ) from error


def _checked(path: Path) -> Path:
    """The file itself or, for a folder, the CODA index in it."""
    if path.is_dir():
        indexes = [file for file in path.iterdir() if file.is_file() and coda.is_index(file)]
        if len(indexes) != 1:
            raise InputError(f"{path} is a folder, and not one of CODA output. Name the files.")
        return indexes[0]
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES / 1e9:g} GB. Save fewer draws or parameters.")
    if not path.is_file():  # a pipe could not be read twice
        raise InputError(f"{path} is not a regular file. Save the draws to one first.")
    return path


def _with_indexes(paths: Sequence[Path]) -> list[tuple[Path, Path | None]]:
    """Each file of draws, with its index if it is a CODA chain."""
    indexes = [path for path in paths if coda.is_index(path)]
    others = [path for path in paths if path not in indexes]
    lone = indexes[0] if len(indexes) == 1 else None
    files = [(path, coda.index_of(path, lone)) for path in others]
    claimed = {index.resolve() for _, index in files if index}
    alone = [index for index in indexes if index.resolve() not in claimed]
    for index in alone:
        files += [(chain, index) for chain in coda.chains_of(index)]
    return files


def _read(path: Path, index: Path | None) -> Supplied:
    with path.open("rb") as file:
        signature = file.read(OPENING)
    suffix = ".pkl" if signature.startswith(b"\x80") else path.suffix.lower()
    if suffix == ".pkl" and b"dynesty" in signature:
        raise InputError(f"{path} is a pickle from dynesty. {SAVE_DYNESTY}")
    if suffix in REFUSED:
        raise InputError(f"{path} {REFUSED[suffix]}")
    if signature.startswith(b"\x89HDF"):
        return binary.read_hdf5(path)
    if signature.startswith((b"CDF\x01", b"CDF\x02")):
        return binary.read_netcdf(path)
    if signature.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        return binary.read_numpy(path)
    if suffix == ".rds":
        return rds.read_rds(path)
    try:
        return coda.read_coda(index, [path]) if index else read_delimited(path)
    except (EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"{path} is cut short or damaged ({error}). Save it again.") from error
