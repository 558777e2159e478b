"""A large Poisson regression: ours, cross-checked and reported, beside Bambi's default fit."""

import tempfile

import numpy as np
import pandas as pd

from analyses.benchmarks.timing import command, timed

ROWS, REPEATS = 100_000, 3
COVARIATES = [f"x{j}" for j in range(10)]
FORMULA = "y~" + "+".join(COVARIATES)
RUNS = {
    "Bambi": (
        "-c",
        "import bambi, pandas; "
        f"bambi.Model({FORMULA!r}, pandas.read_csv('data.csv'), family='poisson').fit()",
    ),
    "bayes-epi": command(
        f"run regression --data data.csv --formula {FORMULA} --family poisson --no-cache"
    ),
}

# Continuous covariates, so that no two rows can be pooled.
rng = np.random.default_rng(1)
x = rng.standard_normal((ROWS, 10)) + 0.5 * rng.standard_normal((ROWS, 1))
frame = pd.DataFrame(x, columns=COVARIATES).assign(
    y=rng.poisson(np.exp(x @ rng.normal(0, 0.1, 10)))
)

with tempfile.TemporaryDirectory() as folder:
    frame.to_csv(f"{folder}/data.csv", index=False)
    for turn in range(REPEATS + 1):
        theirs, ours = (timed(*run, folder=folder)[0] for run in RUNS.values())
        label = f"turn {turn}" if turn else "compiling"
        print(
            f"{label:<10} Bambi {theirs:5.1f} s  bayes-epi {ours:5.1f} s  ratio {ours / theirs:.2f}"
        )
