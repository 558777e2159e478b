"""Three PyMC ports of temperatures.stan, of which one is faithful. This needs Stan.

Both programs give their log density, so the check says which side lacks which term.
"""

from pathlib import Path

import pandas as pd
import pymc as pm

import bayes_epi

PROGRAM = Path(__file__).with_name("temperatures.stan")
TABLE = pd.read_csv(bayes_epi.data_file("new_haven.csv"))
DATA = {
    "N": len(TABLE),
    "decade": ((TABLE["year"] - TABLE["year"].mean()) / 10).to_numpy(),
    "temperature": TABLE["temperature"].to_numpy(),
}


def faithful(data):
    with pm.Model() as model:
        mean = pm.Normal("level", 50, 10) + pm.Normal("trend", 0, 1) * data["decade"]
        pm.Normal("temperature", mean, pm.HalfFlat("sigma"), observed=data["temperature"])
    return model


def without_the_covariate(data):
    with pm.Model() as model:
        mean = pm.Normal("level", 50, 10)
        pm.Normal("trend", 0, 1)
        pm.Normal("temperature", mean, pm.HalfFlat("sigma"), observed=data["temperature"])
    return model


def flat_on_the_log_scale(data):
    with pm.Model() as model:
        mean = pm.Normal("level", 50, 10) + pm.Normal("trend", 0, 1) * data["decade"]
        sigma = pm.Deterministic("sigma", pm.math.exp(pm.Flat("log_sigma")))
        pm.Normal("temperature", mean, sigma, observed=data["temperature"])
    return model


def check_the_ports():
    ports = faithful, without_the_covariate, flat_on_the_log_scale
    return {port.__name__: bayes_epi.check(PROGRAM, port, DATA) for port in ports}


if __name__ == "__main__":
    for name, result in check_the_ports().items():
        print(f"{name}: {result.verdict}")
        for cause in result.fits["draws"].causes:
            print(f"    {cause.confidence} {cause.id}: {cause.message}")
