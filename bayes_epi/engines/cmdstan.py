"""Run CmdStan: compile a program once, sample it, and ask it for its log density.

cmdstanpy is optional, so only this file imports it, and only when a Stan program is named.
"""

import hashlib
import logging
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi import cores
from bayes_epi.engines.cache import folder as references_folder
from bayes_epi.errors import InputError
from bayes_epi.io.atomic import staging, writable

log = logging.getLogger(__name__)

HOW_TO_INSTALL = (
    "Install CmdStan with `conda install -c conda-forge cmdstan` and activate that environment, "
    "and add cmdstanpy with `pip install cmdstanpy`."
)
PROGRAMS_KEPT = 20  # of about 3 MB each
ALL_DIGITS = 17
MOST_ATTEMPTS = 200  # runs of log_prob for one set of points; each point that fails costs a few
SUFFIX = ".exe" if os.name == "nt" else ""


@cache
def _cmdstanpy() -> Any:
    try:
        import cmdstanpy

        cmdstanpy.cmdstan_path()
    except (ImportError, ValueError):
        raise InputError(
            f"A Stan model needs Stan, which was not found. {HOW_TO_INSTALL}"
        ) from None
    return cmdstanpy


def version() -> str:
    return ".".join(map(str, _cmdstanpy().cmdstan_version() or ("unknown",)))


def stanc(path: Path, *options: str) -> str:
    """What Stan's translator prints. It takes a moment, where compiling takes half a minute."""
    program = Path(_cmdstanpy().cmdstan_path()) / "bin" / f"stanc{SUFFIX}"
    whole = path.resolve()
    command = [str(program), f"--include-paths={whole.parent}", *options, str(whole)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise InputError(f"Stan cannot read {path}:\n{done.stderr.strip()}")
    return done.stdout


@dataclass(frozen=True, eq=False)
class Run:
    table: pd.DataFrame  # Stan's own columns, with the chains end to end
    seconds: float


class Program:
    def __init__(self, path: Path, text: str, whole_text: str, data: Mapping[str, Any]) -> None:
        """`whole_text` has any included files written out, so it changes when they do."""
        self.path, self.text, self.whole_text, self.data = path, text, whole_text, data

    @cached_property
    def _executable(self) -> Path:
        source = repr((self.text, self.whole_text, _cmdstanpy().cmdstan_path(), version()))
        name = hashlib.sha256(source.encode()).hexdigest()[:40]
        executable = _programs_folder() / f"{name}{SUFFIX}"
        if executable.exists():
            with suppress(OSError):
                executable.touch()
            return executable
        log.info("compiling %s (about half a minute, and only the first time)", self.path.name)
        with staging(executable.parent) as scratch, _quietly():
            (scratch / "model.stan").write_text(self.text, encoding="utf-8")
            options = {"include-paths": [str(self.path.resolve().parent)]}
            try:
                built = _cmdstanpy().compile_stan_file(
                    scratch / "model.stan", stanc_options=options
                )
            except ValueError as error:
                last = "\n".join(line[:200] for line in str(error).strip().splitlines()[-8:])
                raise InputError(
                    f"Stan read {self.path}, but its C++ compiler failed. If CmdStan came from "
                    f"conda, activate that environment first. It said:\n{last}"
                ) from None
            os.replace(built, executable)
        _evict(executable.parent)
        return executable

    def sample(self, chains: int, **options: Any) -> Run:
        """`options` are those of cmdstanpy's `sample`."""
        executable, before = self._executable, os.times()
        with tempfile.TemporaryDirectory() as scratch, _quietly():
            try:
                fit = (
                    _cmdstanpy()
                    .CmdStanModel(exe_file=executable)
                    .sample(
                        self._data_file(Path(scratch)),
                        chains=chains,
                        parallel_chains=min(chains, cores.available()),
                        output_dir=scratch,
                        sig_figs=ALL_DIGITS,
                        show_progress=False,
                        **options,
                    )
                )
            except (RuntimeError, ValueError) as error:
                raise self._failure(Path(scratch), error) from None
            table = pd.concat(map(_read, fit.csv_files), ignore_index=True)
        after = os.times()
        spent = after.children_user + after.children_system
        return Run(table, spent - before.children_user - before.children_system)

    def log_density(
        self, columns: Sequence[str], points: np.ndarray, jacobian: bool = False
    ) -> np.ndarray:
        """At each row: -inf where Stan refuses, and NaN where it was not asked.

        cmdstanpy takes one point a process, so this calls the program itself.
        """
        found, waiting = np.full(len(points), np.nan), [np.arange(len(points))]
        with tempfile.TemporaryDirectory() as scratch:
            data = self._data_file(Path(scratch))
            for _ in range(MOST_ATTEMPTS):
                if not waiting:
                    break
                rows = waiting.pop()
                done = self._log_prob(Path(scratch), data, columns, points[rows], jacobian)
                found[rows[: done.size]] = done
                # Stan stops at a point that it rejects, and does none if one breaks a constraint.
                if (rest := rows[done.size :]).size == 1:
                    found[rest] = -np.inf
                elif rest.size:
                    waiting += np.split(rest, [1 if done.size else rest.size // 2])[::-1]
        return found

    def _log_prob(
        self, scratch: Path, data: str, columns: Sequence[str], points: np.ndarray, jacobian: bool
    ) -> np.ndarray:
        given, out = scratch / "points.csv", scratch / "log_prob.csv"
        header = "# method = sample\n" + ",".join(columns)
        np.savetxt(given, points, f"%.{ALL_DIGITS}g", ",", header=header, comments="")
        out.unlink(missing_ok=True)
        command = [str(self._executable), "log_prob", f"constrained_params={given}"]
        command += [f"jacobian={jacobian:d}", "output", f"file={out}", f"sig_figs={ALL_DIGITS}"]
        command += ["data", f"file={data}"]
        subprocess.run(command, capture_output=True, check=False)
        try:
            return np.nan_to_num(_read(out, ["lp__"])["lp__"], nan=-np.inf, neginf=-np.inf)
        except (OSError, pd.errors.EmptyDataError):
            return np.empty(0)

    def _data_file(self, scratch: Path) -> str:
        """They go beside the output, so that they are deleted with it."""
        try:
            _cmdstanpy().write_stan_json(str(scratch / "data.json"), self.data)
        except (TypeError, ValueError) as error:
            raise InputError(f"Stan's data must be numbers and arrays of them: {error}") from None
        return str(scratch / "data.json")

    def _failure(self, scratch: Path, error: Exception) -> InputError:
        printed = "".join(file.read_text(errors="replace") for file in scratch.glob("*.txt"))
        faults = re.findall(r"(?m)^\s*(?:Exception: |Error in JSON|  Log probability ).*", printed)
        said = faults[-1].strip() if faults else str(error).strip().splitlines()[0]
        said = said.replace("Exception: ", "").replace("model.stan", self.path.name)
        return InputError(f"Stan cannot run {self.path}. Check it and its --data. It said: {said}")


def _read(file: str | Path, columns: list[str] | None = None) -> pd.DataFrame:
    return pd.read_csv(file, comment="#", usecols=columns, dtype=float)


def _programs_folder() -> Path:
    folder = references_folder().with_name("stan")
    return folder if writable(folder) else Path(_spare_folder().name)


@cache
def _spare_folder() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


def _evict(folder: Path) -> None:
    with suppress(OSError):
        programs = [path for path in folder.iterdir() if path.is_file()]
        for path in sorted(programs, key=lambda path: -path.stat().st_mtime)[PROGRAMS_KEPT:]:
            path.unlink()


@contextmanager
def _quietly() -> Iterator[None]:
    """cmdstanpy warns of divergences, which the ladder deals with."""
    logger = logging.getLogger("cmdstanpy")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
