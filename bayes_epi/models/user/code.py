"""Find and call a function in a user's Python file."""

import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from bayes_epi.errors import InputError
from bayes_epi.models.user.neighbours import Neighbours


def names_a_function(text: str) -> bool:
    return text.endswith(".py") or text.rpartition(":")[0].endswith(".py")


def is_ready_model(value: Any) -> bool:
    """A Target or a pymc.Model, told without importing Numba or PyMC."""
    return type(value).__name__ == "Target" or hasattr(value, "free_RVs")


def load_function(text: str) -> Callable:
    """The function that "path/to/file.py:function" names. This runs the file, as importing does."""
    if not callable(found := load_model(text)):
        raise InputError(f"{text} is a {type(found).__name__}. Name a function.")
    return found


def load_model(text: str) -> Any:
    """As `load_function`, but the name may also be that of a ready Target or PyMC model."""
    file, _, name = text.rpartition(":") if not text.endswith(".py") else (text, "", "")
    if not Path(file).is_file():
        raise InputError(f"{file}: no such file.")
    # As for a script, the file may import its neighbours.
    neighbours = Neighbours(Path(file).resolve().parent)
    with blaming(file), neighbours.importable():
        defined = runpy.run_path(file, {"__builtins__": neighbours.builtins()}, Path(file).stem)
    if is_ready_model(defined.get(name)):
        return defined[name]
    if not callable(defined.get(name)):
        own = [n for n, v in defined.items() if getattr(v, "__module__", "") == Path(file).stem]
        raise InputError(
            f"{file} has no function {name!r}. Write {file}:FUNCTION; "
            f"it defines {', '.join(own) or 'none'}."
        )

    def call(*arguments: object, **named: object) -> object:
        with blaming(file), neighbours.importable():
            return defined[name](*arguments, **named)

    call.__wrapped__ = defined[name]  # type: ignore[attr-defined]
    return call


@contextmanager
def blaming(file: str) -> Iterator[None]:
    """Report a failure of the user's code at its line, and keep its prints out of our output."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        place = f"{file}, line {line}" if line else file
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error
