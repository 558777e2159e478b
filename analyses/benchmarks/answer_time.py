"""Seconds from pressing Enter to having the report, beside the plain PyMC script."""

import tempfile
from pathlib import Path
from statistics import median

import pandas as pd

import bayes_epi
from analyses.benchmarks.timing import command, timed
from bayes_epi.samplers import metropolis

REPEATS = 3
RUNS = {
    "plain PyMC script": (Path(__file__).resolve().with_name("plain_pymc.py"),),
    "run airline-trend --no-cache": command("run airline-trend --no-cache"),
    "run airline-trend": command("run airline-trend"),
    "check draws.csv": command("check draws.csv --model airline-trend"),
    "the same run from Python": ("-c", "import bayes_epi; bayes_epi.run('airline-trend').report()"),
    "--help": command("--help"),
    "list": command("list"),
    "import numpy": ("-c", "import numpy"),
}

with tempfile.TemporaryDirectory() as folder:
    draws = metropolis.sample(bayes_epi.define("airline-trend").target(), draws=25_000, seed=7)
    pd.DataFrame(draws.values.T, columns=draws.names).to_csv(f"{folder}/draws.csv")
    # In turns, so that a slow spell of the machine falls on all alike. The first turn warms up.
    turns = [
        {name: timed(*run, folder=folder)[0] for name, run in RUNS.items()}
        for _ in range(REPEATS + 1)
    ][1:]
    for name in RUNS:
        ratios = [turn[name] / turn["plain PyMC script"] for turn in turns]
        seconds = median(turn[name] for turn in turns)
        spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"{name:<32}{seconds:6.2f} s  {median(ratios):.2f} {spread}")

    empty = {
        "NUMBA_CACHE_DIR": f"{folder}/numba",
        "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor",
    }
    plain = median(turn["plain PyMC script"] for turn in turns)
    first = timed(*RUNS["run airline-trend --no-cache"], folder=folder, **empty)[0]
    print(f"{'first run after installing':<32}{first:6.2f} s  {first / plain:.2f}")
