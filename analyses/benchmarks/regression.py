"""Three regressions: ours, cross-checked and reported, beside Bambi's default fit alone.

Name some of logistic, clustered and poisson to run only those.
"""

import sys
import tempfile
from statistics import median

import numpy as np
import pandas as pd
from scipy.special import expit

import bayes_epi
from analyses.benchmarks.timing import command, timed

REPEATS = 3


def logistic(rng):
    """NHEFS: 1,566 rows and 16 terms."""
    terms = "qsmk+sex+race+C(education)+C(exercise)+C(active)+age+smokeintensity+smokeyrs+wt71"
    return pd.read_csv(bayes_epi.data_file("nhefs.csv")), f"death~{terms}", "binomial"


def clustered(rng):
    """2,000 rows in 60 groups of unequal size."""
    group = rng.choice(60, 2_000, p=rng.dirichlet(np.full(60, 5)))
    frame = pd.DataFrame(
        {"g": group, "x": rng.normal(size=2_000), "z": rng.integers(2, size=2_000)}
    )
    risk = expit(-0.5 + 0.4 * frame["x"] + 0.6 * frame["z"] + rng.normal(0, 0.5, 60)[group])
    return frame.assign(y=rng.binomial(1, risk)), "y~x+z+(1|g)", "binomial"


def poisson(rng):
    """100,000 rows of 10 continuous covariates, so that no two rows can be pooled."""
    x = rng.standard_normal((100_000, 10)) + 0.5 * rng.standard_normal((100_000, 1))
    frame = pd.DataFrame(x).add_prefix("x")
    formula = "y~" + "+".join(frame)
    return frame.assign(y=rng.poisson(np.exp(x @ rng.normal(0, 0.1, 10)))), formula, "poisson"


def compare(job, folder):
    frame, formula, family = job(np.random.default_rng(1))
    frame.to_csv(f"{folder}/data.csv", index=False)
    theirs = family.replace("binomial", "bernoulli")
    bambi = f"bambi.Model({formula!r}, pandas.read_csv('data.csv'), family={theirs!r}).fit()"
    ours = f"'regression', 'data.csv', formula={formula!r}, family={family!r}, cache=False"
    runs = {
        "Bambi": ("-c", f"import bambi, pandas; {bambi}"),
        "command line": command(
            f"run regression --data data.csv --formula {formula} --family {family} --no-cache"
        ),
        "Python": ("-c", f"import bayes_epi; bayes_epi.run({ours}).report()"),
    }
    # The first turn compiles.
    turns = [
        {name: timed(*run, folder=folder, must_agree=True)[0] for name, run in runs.items()}
        for _ in range(REPEATS + 1)
    ][1:]
    for name in runs:
        ratios = [turn[name] / turn["Bambi"] for turn in turns]
        print(
            f"{job.__name__:<10} {name:<13} {median(turn[name] for turn in turns):5.1f} s  "
            f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
            flush=True,
        )


if __name__ == "__main__":
    for job in (logistic, clustered, poisson):
        if job.__name__ in (sys.argv[1:] or [job.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                compare(job, scratch)
