"""Writes that either happen whole or leave the old file as it was."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayes_epi.errors import InputError


@contextmanager
def staging(directory: Path) -> Iterator[Path]:
    """A scratch folder inside `directory`, from which a file moves into place in one step."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=directory) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise cannot_write(directory, error) from None


def cannot_write(directory: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write to {directory}: {error.strerror or error}. Choose another folder."
    )


def writable(directory: Path) -> bool:
    """Whether it, or the nearest folder above it that exists, would take a new file."""
    nearest = next(each for each in (directory, *directory.parents) if os.path.exists(each))
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)


def write_text(path: str | Path, text: str) -> Path:
    path = Path(path)
    with staging(path.parent) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8")
        os.replace(scratch / path.name, path)
    return path
