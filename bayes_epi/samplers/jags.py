"""JAGS, through its command line: one process for each chain."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayes_epi.draws import Draws, split_name
from bayes_epi.io.draws import read_coda
from bayes_epi.posterior.bugs import Program
from bayes_epi.samplers.chains import random_streams
from bayes_epi.samplers.jags_process import Job, State, running

LEAST_WARM_UP = 2_000  # half adapts and half burns in


def sample(
    program: Program,
    *,
    draws: int = 10_000,
    chains: int = 4,
    seed: int = 0,
    thin: int = 1,
    warm_up: int | None = None,
    starts: Sequence[State] = (),
) -> Draws:
    """Vector elements come back numbered from 0, as everywhere in this package.

    Chains take the `starts` in turn, or else the program's own.
    """
    warm_up, starts = warm_up or max(LEAST_WARM_UP, draws * thin // 10), starts or [program.starts]
    jobs = [
        Job(starts[n % len(starts)], chain_seed, commands(program, n, warm_up, draws, thin))
        for n, chain_seed in enumerate(seeds("jags", seed, chains))
    ]
    began = _child_seconds()
    with running(program, jobs) as (folder, outcomes):
        seconds = _child_seconds() - began
        for outcome in outcomes:
            if outcome.error:
                raise outcome.error
        found = recorded(program, folder, range(chains))
    nodes = re.search(r"Total graph size: (\d+)", outcomes[0].log)
    tuning: dict[str, float] = {"warm_up": warm_up, "nodes": int(nodes[1]) if nodes else 0}
    return replace(found, seconds=seconds, tuning=tuning)


def seeds(purpose: str, seed: int, count: int) -> list[int]:
    return [int(rng.integers(1, 2**31)) for rng in random_streams(purpose, seed, count)]


def commands(program: Program, job: int, warm_up: int, draws: int, thin: int = 1) -> list[str]:
    return [
        f"adapt {warm_up // 2}",
        f"update {warm_up // 2}",
        *(f"monitor {name}, thin({thin})" for name in program.monitor),
        f"update {draws * thin}",
        f'coda *, stem("out{job}")',
    ]


def recorded(program: Program, folder: Path, jobs: Sequence[int]) -> Draws:
    """What those jobs' `commands` wrote. Of a node that is partly data, only the missing part."""
    files = [folder / f"out{job}chain1.txt" for job in jobs]
    draws = _from_zero(read_coda(folder / f"out{jobs[0]}index.txt", files).draws)
    partly = {n: np.isnan(v) for n, v in program.data.items() if np.isnan(v).any()}
    parts = zip(draws.names, map(split_name, draws.names), strict=True)
    return draws.select([n for n, (v, index) in parts if v not in partly or partly[v][index].all()])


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
