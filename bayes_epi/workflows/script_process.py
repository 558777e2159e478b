"""The process in which one author's script runs, and the files through which it reports.

The draws come back as JSON and plain arrays: loading a pickle would run the author's code here.
"""

import json
import math
import os
import signal
import sys
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.posterior.parts import Parameters
from bayes_epi.workflows.sources import Reader

JOB, STARTED, ARRAYS, REPORT = "job.json", "started", "draws.npz", "report.json"
GRACE = 30  # seconds past the time limit, after which the process ends itself
LONGEST_ALARM = 1e8  # seconds; the system takes no more


@dataclass(frozen=True)
class Outline:
    """As much of a model as matching names needs, so that this process need not load PyMC."""

    names: tuple[str, ...]
    free_names: tuple[str, ...]
    known_labels: dict[str, Any]
    known_dims: dict[str, Any]

    def labels(self) -> dict[str, Any]:
        return self.known_labels

    def dims(self) -> dict[str, Any]:
        return self.known_dims


def write_job(
    folder: Path, script: Path, function: str, reader: Reader, model: Parameters, limit: float
) -> None:
    outline = Outline(model.names, model.free_names, dict(model.labels()), dict(model.dims()))
    job = {"script": os.path.abspath(script), "function": function, "limit": limit}
    _write(folder / JOB, job | {"reader": asdict(reader), "outline": asdict(outline)})


def collect(folder: Path) -> Draws | InputError | None:
    """What the process left. None if it ended before it had reported."""
    try:
        report = _read(folder / REPORT)
        if "error" in report:
            return InputError(str(report["error"]))
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            return Draws(**report, **arrays)
    except (OSError, ValueError, TypeError):
        return None


def _write(file: Path, content: dict[str, Any]) -> None:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else dict(value)

    file.write_text(json.dumps(content, default=plain))


def _read(file: Path) -> Any:
    def with_tuples(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: with_tuples(item) for key, item in value.items()}
        return tuple(map(with_tuples, value)) if isinstance(value, list) else value

    return with_tuples(json.loads(file.read_text()))


def _main(folder: Path) -> None:
    job = _read(folder / JOB)
    reader, script = Reader(**job["reader"]), Path(job["script"])
    model: Any = Outline(**job["outline"])
    # As its author would run it, so that it finds its own files.
    os.chdir(script.parent)
    sys.argv = [script.name]
    if sys.platform != "win32":  # should we be killed outright, an endless loop must still end
        signal.alarm(math.ceil(min(job["limit"] + GRACE, LONGEST_ALARM)))
    (folder / STARTED).touch()
    try:
        draws = reader.match(reader.read(f"{script.name}:{job['function']}"), model)
    except InputError as error:
        _write(folder / REPORT, {"error": str(error)})
        return
    parts = {each.name: getattr(draws, each.name) for each in fields(draws)}
    arrays: Any = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    np.savez(folder / ARRAYS, **arrays)
    _write(folder / REPORT, {name: part for name, part in parts.items() if name not in arrays})


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
    os._exit(0)  # without waiting for any thread that the script left running
