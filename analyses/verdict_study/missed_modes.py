"""Right draws of a posterior whose second mode NUTS cannot reach. None may be convicted."""

from collections.abc import Iterator

import numpy as np
import pymc as pm

import bayes_epi
from analyses.verdict_study.trials import outcome

SHARES = (0.02, 0.3, 0.9)  # of the mode that the reference misses
GAP = 40


def trials(rounds: int) -> Iterator[dict]:
    for share in SHARES:
        with pm.Model() as model:
            x = pm.NormalMixture("x", w=[1 - share, share], mu=[0, GAP], sigma=1, initval=0)
            pm.Normal("y", x / 2, 1)
            pm.Deterministic("shifted", 2 * x + 1)
        for number in range(rounds):
            rng = np.random.default_rng([number, int(100 * share)])
            x = rng.normal(GAP * (rng.random((4, 2_500)) < share))
            columns = {"x": x, "y": rng.normal(x / 2), "shifted": 2 * x + 1}
            for names in (["x", "y"], ["x"], ["y"], ["shifted"]):
                result = bayes_epi.check({n: columns[n] for n in names}, model, seed=number)
                labels = {"posterior": "far modes", "round": number, "name": ", ".join(names)}
                yield labels | {"trial": "right", "form": "a missed mode"} | outcome(result)
