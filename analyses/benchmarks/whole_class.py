"""Sixty files of 10,000 draws, over one check of one of them. Whole processes, without pages."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd

import bayes_epi
from analyses.benchmarks.timing import command
from bayes_epi.samplers import metropolis

AUTHORS, DRAWS, REPEATS = 60, 10_000, 3
MODELS = ("airline-trend", "gamma-data")
WRONG = (0, 20, 60)  # authors whose draws are too wide, so that a cause is searched for
VERDICTS = (0, 1, 3)  # exit statuses


def hand_in(folder, model, wrong):
    target = bayes_epi.define(model).target()
    folder.mkdir()
    for author in range(AUTHORS):
        draws = metropolis.sample(target, draws=DRAWS // 4, seed=author)
        table = pd.DataFrame(draws.values.T, columns=draws.names)
        if author >= AUTHORS - wrong:
            column = table.iloc[:, 0]
            table.iloc[:, 0] = column.median() * (column / column.median()) ** 1.5
        table["chain"] = table.index // (DRAWS // 4)
        table.to_csv(folder / f"student-{author + 1:02}.csv", index=False)


def seconds(line, folder):
    """Wall and CPU. Unlike `timed`, this takes a disagree for work done."""
    before = os.times()
    done = subprocess.run(
        [sys.executable, *command(f"check {line} --no-report")],
        cwd=folder,
        env=os.environ | {"BAYES_EPI_CACHE": folder},
        capture_output=True,
        text=True,
    )
    after = os.times()
    if done.returncode not in VERDICTS or "not read" in done.stdout:
        raise SystemExit(done.stdout + done.stderr)
    cpu = after.children_user + after.children_system
    return after.elapsed - before.elapsed, cpu - before.children_user - before.children_system


with tempfile.TemporaryDirectory() as folder:
    print(f"{'':<26}{'one, s':>14}{'sixty, s':>14}{'ratio':>14}\n{'':<26}{'   wall    CPU' * 3}")
    for model in MODELS:
        for wrong in WRONG:
            hand_in(Path(folder, f"{model}-{wrong}"), model, wrong)
        # The one check is of right draws and finds its reference stored, so it is at its quickest.
        one = f"{model}-0/student-01.csv --model {model}"
        seconds(one, folder)
        for wrong in WRONG:
            sixty = f"--each {model}-{wrong} --model {model}"
            # In turns, so that a slow spell of the machine falls on both alike.
            turns = [(*seconds(one, folder), *seconds(sixty, folder)) for _ in range(REPEATS)]
            turns = [(*turn, turn[2] / turn[0], turn[3] / turn[1]) for turn in turns]
            figures = "".join(f"{median(column):7.1f}" for column in zip(*turns, strict=True))
            print(f"{f'{model}, {wrong} wrong':<26}{figures}", flush=True)
