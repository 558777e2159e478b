"""The data of a Stan program, from JSON, R's dump format or a dict."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.bugs.data import read_text
from bayes_epi.io.bugs.r_data import is_r, parse_r
from bayes_epi.wording import listed


def read_stan_data(source: Any, inputs: Mapping[str, Any], model: Path) -> dict[str, Any]:
    """The values that the program declares. `inputs` is what `stanc --info` says of each."""
    if source is None:
        if inputs:
            raise InputError(f"{model} needs {listed(list(inputs))}: add --data FILE.json.")
        return {}
    values = _read(Path(source), inputs) if isinstance(source, str | Path) else source
    if not isinstance(values, Mapping):
        raise InputError(f"The data of {model} must give each variable by name, as a dict does.")
    return {name: values[name] for name in inputs if name in values}


def _read(path: Path, inputs: Mapping[str, Any]) -> Any:
    text = read_text(path)
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except ValueError as error:
            raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not is_r(text):
        raise InputError(f"{path} is neither JSON nor R's dump, which are the forms Stan takes.")
    values = parse_r(text, str(path))[0]
    return {name: _as_declared(values[name], inputs[name]) for name in inputs if name in values}


def _as_declared(value: np.ndarray, declaration: Mapping[str, Any]) -> np.ndarray:
    """R has neither scalars nor, as a rule, integers."""
    if not declaration["dimensions"] and value.size == 1:
        value = value.reshape(())
    if declaration["type"] == "int" and not np.any(value % 1):
        return value.astype(int)
    return value
