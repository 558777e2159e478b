"""A class: six samplers against one reference.

Six simulated students were each asked for a Metropolis sampler of the yearly rate of a rare
disease, given 3 cases in 2 years, stepping on the log scale. Five hand in a CSV file of draws, and
one a script.

`check_each` samples one reference and holds each author against it. R-hat alone would pass the
author who forgot the Jacobian, and could not say how much a short run has shown.

A short run with nothing wrong is the usual case. It does not earn "agree", which needs every error
above 0.1 posterior sd to be ruled out. Its row says "no fault found", with the size of error that
is ruled out. Chains that have not converged show nothing either way, and are "undecided".
"""

import math
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from toolkit.lesson import BLUE, FOLDER, ORANGE, Lesson

import bayes_epi

lesson = Lesson(__file__, __doc__)
CASES, YEARS = 3, 2  # made up, and few, so that the Jacobian matters
PRIOR = "gamma(1, rate=0.1)"
known = stats.gamma(1 + CASES, scale=1 / (0.1 + YEARS))


def chain(seed, draws, step=1.2, jacobian=True):
    rng = np.random.default_rng(seed)

    def log_density(log_rate):
        return (CASES + jacobian) * log_rate - (0.1 + YEARS) * math.exp(log_rate)

    here, path = math.log(known.rvs(random_state=rng)), []
    for move, luck in zip(rng.normal(0, step, draws), np.log(rng.random(draws)), strict=True):
        if luck < log_density(here + move) - log_density(here):
            here += move
        path.append(here)
    return np.exp(path)


RUNS = {
    "right, and long": [chain([1, c], 20_000) for c in range(4)],
    "right, but short": [chain([2, c], 1_000) for c in range(4)],
    "right, with tiny steps": [chain([3, c], 1_000, step=0.1) for c in range(4)],
    "no Jacobian": [chain([4, c], 5_000, jacobian=False) for c in range(4)],
    "one seed for all chains": [chain(5, 5_000) for _ in range(4)],
}

with tempfile.TemporaryDirectory() as folder:
    for number, chains in enumerate(RUNS.values(), 1):
        table = pd.concat(pd.DataFrame({"chain": c, "mu": mu}) for c, mu in enumerate(chains))
        table.to_csv(Path(folder, f"student-{number:02}.csv"), index=False)
    Path(folder, "student-06.py").write_text("def sample(rng):\n    return rng.gama(4, 0.5, 999)\n")
    # bayes-epi check --each FOLDER --model poisson-rate --data cases.csv --prior 'mu=...'
    data = pd.DataFrame({"count": [CASES], "exposure": [YEARS]})
    roll = bayes_epi.check_each(folder, "poisson-rate", data, prior={"mu": PRIOR})

for (name, outcome), did in zip(roll.items(), [*RUNS, "a script that crashes"], strict=True):
    cells = {"what they did": did, "outcome": outcome.word}
    cells["ruled out, sd"] = f"{outcome.ruled_out:.2f}" if outcome.ruled_out > 0 else ""
    cells["cause"] = outcome.causes[0].id if outcome.causes else ""
    lesson.record("The class", name, cells)
lesson.note(f"The script's row says: {roll['student-06'].error}")
index = roll.save(FOLDER / "a_class-marked") / "index.html"
lesson.note(f"The teacher's index, with a page for each author, is {index}.")

lesson.known_from("the conjugate gamma posterior")
for did in ("right, and long", "right, but short"):
    lesson.moments(f"{did}: rate", np.array(RUNS[did]), known.mean(), known.std())

axes = lesson.figure(
    "Two authors' draws, under the true posterior's curve. The short run is ragged but in the "
    "right place. The run without the Jacobian is smooth, well mixed and too low.",
    columns=2,
    sharey=True,
)
rates = np.linspace(0, 7, 57)
for ax, did, colour in zip(axes, ("right, but short", "no Jacobian"), (BLUE, ORANGE), strict=True):
    ax.hist(np.ravel(RUNS[did]), rates, density=True, color=colour)
    ax.plot(rates, known.pdf(rates), "k")
    ax.set(title=did, xlabel="cases a year")

lesson.finish()
