"""JAGS, through its command line: one process for each chain.

Every file that JAGS sees has a fixed name in a scratch folder, so no path or name of the user's
reaches its script or a shell.
"""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from bayes_epi.bugs import NAME, Program, r_dump
from bayes_epi.cores import in_parallel
from bayes_epi.draws import Draws, split_name
from bayes_epi.errors import InputError
from bayes_epi.io.draws_in import read_coda
from bayes_epi.samplers.chains import random_streams

LEAST_WARM_UP = 2_000  # half adapts and half burns in
HARMLESS = re.compile(r"Adaptation (skipped|incomplete)|WARNING|Warning|NOTE|Unused variable|^\s*$")


def executable() -> str:
    if found := shutil.which("jags"):
        return found
    raise InputError(
        "This needs JAGS, and no `jags` is on the PATH. Install it with `sudo apt install jags` "
        "(Debian, Ubuntu) or `brew install jags` (macOS), or from https://mcmc-jags.sourceforge.io."
    )


def sample(
    program: Program,
    *,
    draws: int = 10_000,
    chains: int = 4,
    seed: int = 0,
    thin: int = 1,
    warm_up: int | None = None,
) -> Draws:
    """Vector elements come back numbered from 0, as everywhere in this package."""
    jags, warm_up = executable(), warm_up or max(LEAST_WARM_UP, draws * thin // 10)
    if odd := [n for n in (*program.monitor, *program.data) if not re.fullmatch(NAME, n, re.ASCII)]:
        raise InputError(f"{odd[0]!r} is not a BUGS name. Use letters, digits, '.' and '_'.")
    seeds = [int(rng.integers(1, 2**31)) for rng in random_streams("jags", seed, chains)]
    with tempfile.TemporaryDirectory(prefix="bayes-epi-") as scratch:
        folder = Path(scratch)
        # WinBUGS allows "Model", and JAGS does not.
        text = re.sub(r"(?im)^(\s*)model(?=\s*[{;])", r"\1model", program.text)
        (folder / "model.bug").write_text(text, encoding="ascii", errors="replace")
        (folder / "data.R").write_text(r_dump(program.data))

        def chain(number: int) -> str:
            generator = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {seeds[number]}\n'
            (folder / f"start{number}.R").write_text(generator + r_dump(program.starts))
            (folder / f"run{number}").write_text(_script(program, number, draws, thin, warm_up))
            done = subprocess.run(
                [jags, f"run{number}"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
            _raise_any_error(program, done)
            return done.stdout

        began = _child_seconds()
        logs = in_parallel(chain, range(chains))
        seconds = _child_seconds() - began
        files = [folder / f"out{number}chain1.txt" for number in range(chains)]
        found = read_coda(folder / "out0index.txt", files).draws
    nodes = re.search(r"Total graph size: (\d+)", logs[0])
    version = re.search(r"JAGS \d+(\.\d+)+", logs[0])
    tuning: dict[str, float] = {"warm_up": warm_up, "nodes": int(nodes[1]) if nodes else 0}
    notes = (f"{version[0]}.",) if version else ()
    return replace(_from_zero(found), seconds=seconds, tuning=tuning, notes=notes)


def _script(program: Program, number: int, draws: int, thin: int, warm_up: int) -> str:
    lines = [
        "load dic" if "deviance" in program.monitor else "",
        'model in "model.bug"',
        'data in "data.R"' if program.data else "",
        "compile, nchains(1)",
        f'parameters in "start{number}.R"',
        "initialize",
        f"adapt {warm_up // 2}",
        f"update {warm_up // 2}",
        *(f"monitor {name}, thin({thin})" for name in program.monitor),
        f"update {draws * thin}",
        f'coda *, stem("out{number}")',
        "exit",
    ]
    return "".join(f"{line}\n" for line in lines if line)


def _raise_any_error(program: Program, done: subprocess.CompletedProcess) -> None:
    """JAGS reports most errors on standard error alone, and still exits with 0."""
    lines = done.stderr.splitlines()
    failed = any(re.search(r"(?i)error|failed|not found", line) for line in lines)
    if not failed and not done.returncode:
        return
    said = " ".join(line.strip() for line in lines if not HARMLESS.search(line))
    said = " ".join(said.replace("RUNTIME ERROR:", "").split())[:600] or f"status {done.returncode}"
    source = program.text.splitlines()
    number = int(match[1]) if (match := re.search(r"on line (\d+)", said)) else 0
    if not number and (node := re.search(rf"in node ({NAME})", said)):
        left_side = re.compile(rf"^[^#]*(?<![\w.]){re.escape(node[1])}\b[^~<#]*(~|<-)")
        number = next((i for i, line in enumerate(source, 1) if left_side.search(line)), 0)
    if 0 < number <= len(source):
        raise InputError(
            f"{program.source}, line {number}: `{source[number - 1].strip()}`. JAGS says: {said}"
        )
    raise InputError(f"{program.source}: JAGS says: {said}")


def _child_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _from_zero(draws: Draws) -> Draws:
    """JAGS counts from 1 and runs through the first index fastest; ArviZ does neither."""
    parts = [split_name(name) for name in draws.names]
    order = list(dict.fromkeys(variable for variable, _ in parts))
    rows = sorted(range(len(parts)), key=lambda i: (order.index(parts[i][0]), parts[i][1]))
    names = [
        f"{variable}[{', '.join(str(i - 1) for i in index)}]" if index else variable
        for variable, index in (parts[row] for row in rows)
    ]
    return replace(draws, names=tuple(names), values=draws.values[rows])
