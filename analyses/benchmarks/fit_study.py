"""How often does the check of fit fault a right model, and see a wrong one?

Run with `python -m analyses.benchmarks.fit_study`. Every data set is seeded.
"""

import argparse
import zlib
from functools import partial

import numpy as np
import pandas as pd
from scipy import signal
from scipy.special import expit

import bayes_epi
from bayes_epi.answers.criticism import fit_check
from bayes_epi.samplers import gibbs, metropolis

FAMILIES = ("normal", "binomial", "poisson", "negative-binomial")
ACCURACY = {"sensitivity": "beta(40, 10)", "specificity": "beta(95, 5)"}
define = partial(bayes_epi.define, na="")  # here, a 99 is never a code


def regression(family, misfit=None, grouped=False):
    def make(rng, rows):
        t, x = np.arange(rows), rng.normal(size=rows)
        exposed, stage = rng.permutation(t % 2), rng.permutation(t % 3)
        eta = 0.5 * exposed + 0.3 * x + 0.2 * stage + 0.5 * t / rows - 0.5
        if misfit == "an interaction":
            eta += 0.6 * exposed * x
        elif misfit == "a curve":
            eta += 0.4 * np.minimum(x * x, 4)
        elif misfit == "serial correlation":
            eta += signal.lfilter([0.45], [1, -0.8], rng.normal(size=rows))
        data = pd.DataFrame({"exposed": exposed, "x": x, "stage": stage, "t": t})
        size = rng.integers(2, 12, rows)
        if family == "normal":
            data["y"] = rng.normal(eta)
        elif family == "binomial" and grouped:
            data["y"], data["trials"] = rng.binomial(size, expit(eta)), size
        elif family == "binomial":
            data["y"] = rng.binomial(1, expit(eta))
        else:
            frailty = rng.gamma(3, 1 / 3, rows) if family == "negative-binomial" else 1
            data["y"], data["person_years"] = rng.poisson(size / 2 * np.exp(eta) * frailty), size
        formula = "y ~ exposed + x + C(stage) + t"
        return define("regression", data, formula=formula, family=family)

    return make


def normal(rng, rows):
    return define("normal", rng.normal(50, 3, rows))


def gamma(rng, rows):
    return define("gamma", rng.gamma(2, 3, rows))


def mixture(rng, rows):
    return define("mixture", rng.normal(6 * rng.permutation(np.arange(rows) % 3 == 0), 1))


def rate(rng, rows):
    years = rng.uniform(1, 5, rows)
    return define("poisson-rate", {"count": rng.poisson(years), "exposure": years})


def trend(rng, rows):
    t = np.arange(rows)
    return define("poisson-trend", {"count": rng.poisson(8 + 6 * t / rows), "time": t})


def meta_analysis(rng, rows):
    studies = 4 + rows // 15
    sizes, baseline = rng.integers(30, 600, studies), rng.normal(-2.5, 0.7, studies)
    treated = rng.binomial(sizes, expit(baseline + rng.normal(-0.4, 0.3, studies)))
    control = rng.binomial(sizes, expit(baseline))
    arms = {"events_treated": treated, "n_treated": sizes, "events_control": control}
    return define("meta-analysis", arms | {"n_control": sizes})


def prevalence(rng, rows):
    share = rng.random()
    chance = share * rng.beta(40, 10) + (1 - share) * rng.beta(5, 95)
    return define("prevalence", {"test1": rng.binomial(1, chance, rows)}, prior=ACCURACY)


RIGHT = {
    "normal": normal,
    "gamma": gamma,
    "mixture": mixture,
    "poisson-rate": rate,
    "poisson-trend": trend,
    "meta-analysis": meta_analysis,
    "prevalence": prevalence,
    **{f"{family} regression": regression(family) for family in FAMILIES},
    "binomial regression, with trials": regression("binomial", grouped=True),
}
MISFITS = ("an interaction", "a curve", "serial correlation")


def faulted(name, make, data_sets, sizes=(45, 300)):
    """The share of data sets of which the check says that the model fits poorly."""
    count = 0
    for number in range(data_sets):
        rng = np.random.default_rng([zlib.crc32(name.encode()), number])
        problem = make(rng, sizes[number % len(sizes)])
        target = problem.target()
        sampler = gibbs if target.sweep else metropolis
        draws = sampler.sample(target, draws=4_000, chains=1, seed=number)
        count += fit_check(problem.fit_evidence(draws, rng))[0] == "concern"
    return count / data_sets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=200)
    data_sets = parser.parse_args().data_sets
    for name, make in RIGHT.items():
        print(f"Right, and faulted: {name}: {faulted(name, make, data_sets):.1%}", flush=True)
    for misfit in MISFITS:
        for family in FAMILIES:
            share = faulted(misfit + family, regression(family, misfit), data_sets // 10, [300])
            print(f"Lacks {misfit}, and faulted: {family} regression: {share:.0%}", flush=True)
