"""A bounded store of reference draws on disk. Losing it loses only time."""

import hashlib
import json
import os
import zipfile
import zlib
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.atomic import staging
from bayes_epi.result import Summary

MOST_BYTES = 500_000_000
LIBRARIES = ("bayes-epi", "pymc", "pytensor", "nutpie", "arviz", "arviz-stats", "numba", "numpy")


def folder() -> Path:
    return Path(os.environ.get("BAYES_EPI_CACHE") or user_cache_path("bayes-epi")) / "references"


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def key(*determinants: object) -> str:
    """A name for what these determine, under this code and these libraries."""
    return hashlib.sha256(repr((determinants, versions(), _own_code())).encode()).hexdigest()[:40]


def fetch(name: str) -> tuple[Draws, Summary] | None:
    path = folder() / f"{name}.npz"
    # The archive's checksums turn any damage into one of these errors, and so into a miss.
    with suppress(
        OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error
    ):
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            record, values = json.loads(stored["record"].item()), stored["values"]
        path.touch()
        summary = record.pop("summary")
        record = {k: tuple(v) if isinstance(v, list) else v for k, v in record.items()}
        return Draws(values=values, **record), summary
    return None


def store(name: str, draws: Draws, summary: Summary) -> None:
    record = asdict(replace(draws, values=np.empty(0))) | {"summary": summary}
    del record["values"]
    with suppress(InputError), staging(folder()) as scratch:
        np.savez(scratch / "entry.npz", values=draws.values, record=json.dumps(record))
        os.replace(scratch / "entry.npz", folder() / f"{name}.npz")
        _evict()


def _evict() -> None:
    """Drop the entries used longest ago, with any that a killed run left half written."""
    entries = [(path.stat(), path) for path in folder().rglob("*.npz")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


@cache
def _own_code() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
