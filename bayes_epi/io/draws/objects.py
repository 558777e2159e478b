"""Draws in any Python object. cmdstanpy's fits keep theirs in CmdStan's files."""

from pathlib import Path
from typing import Any

from bayes_epi.errors import InputError
from bayes_epi.io.draws.chains import combine
from bayes_epi.io.draws.memory import from_memory
from bayes_epi.io.draws.supplied import Supplied
from bayes_epi.io.draws.table import read_delimited


def from_object(data: Any, source: str) -> Supplied:
    items = data if isinstance(data, list | tuple) else [data]
    if not items or not all(hasattr(type(item), "stan_variable") for item in items):
        return from_memory(data, source)
    paths = [path for fit in items for path in _files(fit, source)]
    if len(set(paths)) < len(paths):  # a copy of a chain would pass for more evidence
        raise InputError(f"{source} holds the same fit twice. Give each once.")
    return combine([read_delimited(path) for path in paths], source)


def _files(fit: Any, source: str) -> list[Path]:
    # Before cmdstanpy 2, a runset held them. Its fits take any unknown name for a Stan variable's.
    own = vars(fit)
    holder = vars(own.get("runset") or own.get("_runset") or fit)
    names = holder.get("csv_files") or holder.get("_csv_files") or [holder.get("csv_file")]
    if not all(names):
        raise InputError(f"{source} names no CSV files. Give the files that Stan wrote.")
    paths = [Path(name) for name in names]
    if gone := [path for path in paths if not path.is_file()]:
        raise InputError(
            f"{source} keeps its draws in {gone[0]}, which is gone. Give the fit's "
            "stan_variables(), or run Stan again with output_dir set."
        )
    return paths
