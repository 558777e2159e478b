"""How often the check of fit faults a survival or matched model, when it is right and when not.

Run it as `python -m analyses.benchmarks.design_fit_study [DATA SETS]`. The posterior's mode stands
in for its mean, so nothing is sampled.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayes_epi import Draws, define
from bayes_epi.answers.criticism import fit_check


def cohort(rng, people=300, fault=None):
    """About two thirds have the event. The hazard ratio is 1.6, and the shape 1.5."""
    arm, age = rng.integers(2, size=people), rng.normal(size=people)
    time = rng.exponential(np.exp(-0.5 * arm - 0.3 * age)) ** (1 / 1.5)
    if fault == "crossing hazards":
        time **= np.where(arm, 1.6, 1.0)
    elif fault == "a bathtub hazard":
        time = np.minimum(time**0.3, rng.exponential(size=people) ** 2 * 4)
    end = rng.uniform(0.3, 2, people)
    return pd.DataFrame({"arm": arm, "age": age, "time": time.clip(max=end), "died": time < end})


def matched(rng, sets=100, size=4, cases=1, fault=None):
    exposed, dose = rng.integers(2, size=(sets, size)), rng.normal(size=(sets, size))
    eta = 0.7 * exposed + 0.4 * dose + (0.6 * dose**2 if fault else 0)
    case = np.zeros((sets, size), dtype=int)
    for row, chances in zip(case, softmax(eta, axis=1), strict=True):
        while row.sum() != cases:
            row[:] = rng.random(size) < chances / (chances + 1 / size)
    columns = {"case": case, "exposed": exposed, "dose": dose, "set": np.indices(case.shape)[0]}
    return pd.DataFrame({name: column.ravel() for name, column in columns.items()})


def checked(data, family, formula, rng):
    problem = define("regression", data, family=family, formula=formula)
    mode = Draws(problem.names, problem.natural_target().point[:, None], (1,))
    return fit_check(problem.fit_evidence(mode, rng))


SURVIVAL, MATCHED = "Surv(time, died) ~ arm + age", "case ~ exposed + dose + strata(set)"
CASES = (
    ("cox", SURVIVAL, cohort, {"people": 50}),
    ("cox", SURVIVAL, cohort, {}),
    ("weibull", SURVIVAL, cohort, {"people": 50}),
    ("weibull", SURVIVAL, cohort, {}),
    ("binomial", MATCHED, matched, {}),
    ("binomial", MATCHED, matched, {"sets": 10, "size": 20, "cases": 8}),
    ("cox", SURVIVAL, cohort, {"fault": "crossing hazards"}),
    ("weibull", SURVIVAL, cohort, {"fault": "a bathtub hazard"}),
    ("binomial", MATCHED, matched, {"fault": "a missing curve"}),
)


def main(data_sets=400):
    rng = np.random.default_rng(0)
    for family, formula, make, options in CASES:
        times = data_sets // 8 if "fault" in options else data_sets
        found = Counter(
            checked(make(rng, **options), family, formula, rng)[0] for _ in range(times)
        )
        print(family, options, dict(found), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
