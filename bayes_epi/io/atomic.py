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
        raise InputError(
            f"Cannot write to {directory}: {error.strerror or error}. Choose another folder."
        ) from None


def write_text(path: str | Path, text: str) -> Path:
    path = Path(path)
    with staging(path.parent) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8")
        os.replace(scratch / path.name, path)
    return path
