"""Effective draws per CPU second on the clustered, spatial and Cox examples, beside the peers.

Each peer gets the model as its users write it. nutpie also gets the graph that our reference runs,
whose coordinates were chosen from a Laplace approximation. Tuning counts; compiling does not.
"""

import time
from statistics import median

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import bayes_epi
from bayes_epi.posterior.bugs import Program
from bayes_epi.samplers import block, grid, independence, jags

DRAWS, REPEATS = 10_000, 3

HERDS = """model {
  for (i in 1:length(y)) { y[i] ~ dbin(ilogit(inprod(x[i, ], b) + u[herd[i]]), size[i]) }
  for (j in 1:4) { b[j] ~ dnorm(0, 0.01) }
  for (j in 1:15) { u[j] ~ dnorm(0, 1 / s^2) }
  s ~ dnorm(0, 1 / 2.5^2) T(0, )
}"""
AREAS = """model {
  for (i in 1:56) {
    y[i] ~ dpois(expected[i] * exp(b[1] + b[2] * x[i] + u[i]))
    u[i] <- s * (sqrt(1 - share) * v[i] + sqrt(share) * inprod(waves[i, ], z))
    v[i] ~ dnorm(0, 1)
  }
  for (j in 1:55) { z[j] ~ dnorm(0, 1) }
  for (j in 1:2) { b[j] ~ dnorm(0, 0.01) }
  s ~ dnorm(0, 0.04) T(0, )
  share ~ dbeta(0.5, 0.5)
}"""
# Breslow's rule for ties, as counts in each arm at each time: the quickest form that JAGS has.
TRIAL = """model {
  for (j in 1:length(hazard_time)) { hazard[j] ~ dgamma(0.001, 0.001) }
  for (i in 1:length(y)) { y[i] ~ dpois(at_risk[i] * hazard[time[i]] * exp(b * x[i])) }
  b ~ dnorm(0, 0.01)
}"""


def herds(problem):
    table = pd.read_csv(bayes_epi.data_file("cbpp.csv"))
    x = np.c_[np.ones(len(table)), pd.get_dummies(table["period"], drop_first=True)]
    herd, y, size = (table[name].to_numpy() for name in ("herd", "incidence", "size"))
    with pm.Model() as model:
        u = pm.Deterministic("u", pm.HalfNormal("s", 2.5) * pm.Normal("z", shape=15))
        pm.Binomial("y", size, logit_p=x @ pm.Normal("b", 0, 10, shape=4) + u[herd - 1], observed=y)
    return model, Program(HERDS, {"y": y, "size": size, "x": x, "herd": herd}, ("b", "s", "u"))


def areas(problem):
    table, graph = (
        pd.read_csv(bayes_epi.data_file("scottish_lip_cancer.csv")),
        problem.groupings[0].areas,
    )
    x = (table["aff"] - table["aff"].mean()).to_numpy() / 10
    y, expected = table["observed"].to_numpy(), table["expected"].to_numpy()
    with pm.Model() as model:
        field, share = pm.ZeroSumNormal("field", 1e3, shape=56), pm.Beta("share", 0.5, 0.5)
        pm.Potential("car", -pt.sum((field[graph.edges[:, 0]] - field[graph.edges[:, 1]]) ** 2) / 2)
        mixed = pt.sqrt(1 - share) * pm.Normal("v", shape=56)
        mixed += pt.sqrt(share / graph.scaling[0]) * field
        u, b = pm.Deterministic("u", pm.HalfNormal("s", 5) * mixed), pm.Normal("b", 0, 10, shape=2)
        pm.Poisson("y", expected * pt.exp(b[0] + b[1] * x + u), observed=y)
    waves = (graph.waves * np.sqrt(graph.variances))[:, graph.variances > 0]
    data = {"y": y, "expected": expected, "x": x, "waves": waves}
    return model, Program(AREAS, data, ("b", "s", "share", "u"))


def trial(problem):
    table = pd.read_csv(bayes_epi.data_file("leukaemia.csv"))
    times = np.unique(table["weeks"][table["relapse"] == 1])
    cells = pd.DataFrame(
        {
            "y": arm["relapse"][arm["weeks"] == week].sum(),
            "at_risk": np.sum(arm["weeks"] >= week),
            "time": number,
            "x": placebo - 0.5,
        }
        for placebo, arm in table.groupby("placebo")
        for number, week in enumerate(times, 1)
    )
    data = {name: column.to_numpy() for name, column in cells.items()} | {"hazard_time": times}
    return problem.reference_model(), Program(TRIAL, data, ("b",))


def rate(draws):
    return min(float(az.ess(draws[name], method="bulk")) for name in draws.names) / draws.seconds


def with_nutpie(compiled, seed, adaptation):
    began = time.process_time()
    trace = nutpie.sample(
        compiled, draws=DRAWS, chains=4, seed=seed, adaptation=adaptation, progress_bar=False
    )
    seconds = time.process_time() - began
    names = [
        name for name in ("b", "s", "share", "u", "placebo", "reported") if name in trace.posterior
    ]
    ess = az.ess(trace, var_names=names, method="bulk")
    return min(float(ess[name].min()) for name in names) / seconds


def compare(example, peers):
    problem = bayes_epi.define(example)
    model, program = peers(problem)
    latent, compiled = problem.latent(), nutpie.compile_pymc_model(model)
    tuned = nutpie.compile_pymc_model(problem.reference_model()) if latent else None
    found = {}
    for seed in range(REPEATS):
        if latent:
            turn = {"ours: block": rate(block.sample(latent, draws=DRAWS, seed=seed))}
            turn["ours: nutpie on our graph"] = with_nutpie(tuned, seed, "diag")
        else:
            turn = {
                f"ours: {name}": rate(sampler.sample(problem.target(), draws=DRAWS, seed=seed))
                for name, sampler in {"independence": independence, "grid": grid}.items()
            }
        turn |= {f"nutpie, {how}": with_nutpie(compiled, seed, how) for how in ("diag", "low_rank")}
        turn["JAGS"] = rate(jags.sample(program, draws=DRAWS // 4, seed=seed))
        for name, value in turn.items():
            found.setdefault(name, []).append(value)
    rates = {name: median(values) for name, values in found.items()}
    best = max(value for name, value in rates.items() if not name.startswith("ours"))
    for name, value in rates.items():
        print(f"{example:<21}{name:<27}{value:>12,.0f}  {value / best:6.2f}", flush=True)


if __name__ == "__main__":
    for example, peers in {
        "cbpp-herds": herds,
        "scottish-lip-cancer": areas,
        "leukaemia": trial,
    }.items():
        compare(example, peers)
