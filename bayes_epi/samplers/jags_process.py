"""Run scripts in the JAGS program, and put its errors into words.

Every file that JAGS sees has a fixed name in a scratch folder, so no path or name of the user's
reaches its script or a shell.
"""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from bayes_epi import cores
from bayes_epi.errors import InputError
from bayes_epi.posterior.bugs import NAME, Program, ported, r_dump

HARMLESS = re.compile(r"Adaptation (skipped|incomplete)|WARNING|Warning|NOTE|Unused variable|^\s*$")

type State = Mapping[str, ArrayLike]  # a value for unobserved stochastic nodes, NaN where none


@dataclass(frozen=True)
class Job:
    start: State
    seed: int
    commands: Sequence[str]  # those that follow `initialize`


@dataclass(frozen=True)
class Outcome:
    log: str
    error: InputError | None


def executable() -> str:
    if found := shutil.which("jags"):
        return found
    raise InputError(
        "This needs JAGS, and no `jags` is on the PATH. Install it with `sudo apt install jags` "
        "(Debian, Ubuntu) or `brew install jags` (macOS), or from https://mcmc-jags.sourceforge.io."
    )


def version() -> str:
    """From the line with which JAGS greets."""
    done = subprocess.run([executable()], input="exit\n", capture_output=True, text=True)
    found = re.search(r"JAGS (\d+(?:\.\d+)+)", done.stdout)
    return found[1] if found else "unknown"


@contextmanager
def running(program: Program, jobs: Sequence[Job]) -> Iterator[tuple[Path, list[Outcome]]]:
    """Run each job in a process of its own. Gives the folder that holds what they wrote."""
    if odd := [n for n in (*program.monitor, *program.data) if not re.fullmatch(NAME, n, re.ASCII)]:
        raise InputError(f"{odd[0]!r} is not a BUGS name. Use letters, digits, '.' and '_'.")
    with tempfile.TemporaryDirectory(prefix="bayes-epi-") as scratch:
        folder = Path(scratch)
        # WinBUGS allows "Model", and JAGS does not.
        text = re.sub(r"(?im)^(\s*)model(?=\s*[{;])", r"\1model", program.text)
        (folder / "model.bug").write_text(text, encoding="ascii", errors="replace")
        (folder / "data.R").write_text(r_dump(program.data))
        for number, job in enumerate(jobs):
            generator = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {job.seed}\n'
            (folder / f"start{number}.R").write_text(generator + r_dump(job.start))
            (folder / f"run{number}").write_text(_script(program, number, job))
        outcomes = []
        for number, status in enumerate(_wait_for_all(folder, len(jobs))):
            log, errors = (
                (folder / f"{kind}{number}").read_text(errors="replace")
                for kind in ("log", "errors")
            )
            outcomes.append(Outcome(log, _error(program, errors, status)))
        yield folder, outcomes


def _script(program: Program, number: int, job: Job) -> str:
    lines = [
        "load dic" if "deviance" in program.monitor else "",
        'model in "model.bug"',
        'data in "data.R"' if program.data else "",
        "compile, nchains(1)",
        f'parameters in "start{number}.R"',
        "initialize",
        *job.commands,
        "exit",
    ]
    return "".join(f"{line}\n" for line in lines if line)


def _wait_for_all(folder: Path, count: int) -> list[int]:
    """Waits in this thread, which an interrupt reaches, and leaves no process behind."""
    jags, at_once = executable(), cores.available()
    processes: list[subprocess.Popen] = []
    try:
        for number in range(count):
            if number >= at_once:
                processes[number - at_once].wait()
            with (
                (folder / f"log{number}").open("w") as log,
                (folder / f"errors{number}").open("w") as errors,
            ):
                processes.append(
                    subprocess.Popen(
                        [jags, f"run{number}"],
                        cwd=folder,
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=errors,
                    )
                )
        return [process.wait() for process in processes]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _error(program: Program, errors: str, status: int) -> InputError | None:
    """JAGS reports most errors on standard error alone, and still exits with 0."""
    lines = errors.splitlines()
    if not status and not any(re.search(r"(?i)error|failed|not found", line) for line in lines):
        return None
    said = " ".join(line.strip() for line in lines if not HARMLESS.search(line))
    said = " ".join(said.replace("RUNTIME ERROR:", "").split())[:600] or f"status {status}"
    source = program.text.splitlines()
    number = int(match[1]) if (match := re.search(r"on line (\d+)", said)) else 0
    if not number and (node := re.search(rf"in node ({NAME})", said)):
        left_side = re.compile(rf"^[^#]*(?<![\w.]){re.escape(node[1])}\b[^~<#]*(~|<-)")
        number = next((i for i, line in enumerate(source, 1) if left_side.search(line)), 0)
    if not number and "I(,)" in said:
        number = next((i for i, line in enumerate(source, 1) if ported(line, program.data)), 0)
    if not 0 < number <= len(source):
        return InputError(f"{program.source}: JAGS says: {said}")
    line = source[number - 1].strip()
    if port := ported(line, program.data):
        said = f"{said.rstrip('.')}. {port}"
    return InputError(f"{program.source}, line {number}: `{line}`. JAGS says: {said}")
