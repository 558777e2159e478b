"""Call a user's function that builds a model, with their data if it takes any."""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.tables.reader import read_headers, read_table
from bayes_epi.io.tables.table import Reading, Role


def built(build: Callable, title: str, data: Any, reading: Reading) -> Any:
    arguments = [] if data is None else [data]
    try:
        inspect.signature(build).bind(*arguments)
    except TypeError:
        if data is None:
            raise InputError(f"{title} takes an argument: give it with --data FILE.") from None
        raise InputError(f"To use --data, {title} must take it as its one argument.") from None
    if isinstance(data, str | Path):
        return build(_read(Path(data), reading))
    return build(*arguments)


def _read(path: Path, reading: Reading) -> Any:
    """JSON as it is. A table as a DataFrame, with NaN where a number is missing."""
    if path.suffix.lower() == ".json":
        try:
            return json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path}: {error}.") from None
    headers = read_headers(path)
    roles = [Role(header, kind="any", may_be_missing=not reading.missing) for header in headers]
    table = read_table(path, roles, {header: header for header in headers}, reading)
    return pd.DataFrame(table.columns)
