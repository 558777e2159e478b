"""The verdict by each kind of reference, on draws whose distribution is known exactly.

The posterior is that of a rate and a risk, gamma(9, 4) and beta(3, 9). For the discrete route, a
further count at that rate is missing.
"""

import math
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
from numba import njit

import bayes_epi
from bayes_epi import Target

PROGRAM = """
parameters { real<lower=0> rate; real<lower=0, upper=1> risk; }
model { rate ~ gamma(2, 1); {3, 0, 4} ~ poisson(rate); 2 ~ binomial(10, risk); }
"""
RIGHT_RUNS = (400, 2_000, 10_000) * 10
FAULTY_RUNS = 10
SD = 0.75  # of the rate

type Check = Callable[[dict], bayes_epi.Result]


def exact(rng: np.random.Generator, size: int, shape: float = 9, count: bool = False) -> dict:
    rate = rng.gamma(shape, 1 / 4, (4, size // 4))
    draws = {"rate": rate, "risk": rng.beta(3, 9, rate.shape)}
    return draws | ({"count": rng.poisson(rate)} if count else {})


def log_density(theta: np.ndarray) -> float:
    rate, risk = theta
    return 8 * math.log(rate) - 4 * rate + 2 * math.log(risk) + 8 * math.log1p(-risk)


def gradient(theta: np.ndarray) -> np.ndarray:
    return np.array([8 / theta[0] - 4, 2 / theta[1] - 8 / (1 - theta[1])])


def model(count: bool = False) -> pm.Model:
    with pm.Model() as built:
        rate = pm.Gamma("rate", 2, 1)
        pm.Poisson("cases", rate, observed=[3, 0, 4])
        pm.Binomial("events", 10, pm.Uniform("risk"), observed=2)
        if count:
            pm.Poisson("count", rate)
    return built


def routes(seed: int, folder: Path) -> dict[str, Check]:
    def against(standard: object) -> Check:
        problem = bayes_epi.define(standard)
        return lambda draws: bayes_epi.check(draws, problem, seed=seed)

    def in_a_class(draws: dict) -> bayes_epi.Result:
        return bayes_epi.check_each({"one": draws}, plain, seed=seed)["one"].result

    (folder / "rate.stan").write_text(PROGRAM)
    start, bounds = {"rate": 2.0, "risk": 0.3}, {"rate": (0, None), "risk": (0, 1)}
    trusted, plain = exact(np.random.default_rng([seed, 1]), 50_000), model()
    return {
        "Stan": against(folder / "rate.stan"),
        "A density with its gradient": against(
            Target(log_density, start, bounds, gradient=gradient)
        ),
        "A density alone": against(Target(njit(log_density), start, bounds)),
        "Discrete": against(model(count=True)),
        "Trusted draws": lambda draws: bayes_epi.check(draws, reference=trusted),
        "One of a class": in_a_class,
    }


def trials(number: int) -> Iterator[dict]:
    with tempfile.TemporaryDirectory() as folder:
        for route, check in routes(number, Path(folder)).items():
            rng = np.random.default_rng([number, zlib.crc32(route.encode())])
            count = route == "Discrete"
            runs = [("right", size, exact(rng, size, count=count)) for size in RIGHT_RUNS]
            for _ in range(FAULTY_RUNS):
                draws = exact(rng, 10_000, count=count)
                runs.append(("shift", 10_000, draws | {"rate": draws["rate"] + 0.1 * SD}))
                runs.append(("jacobian", 20_000, exact(rng, 20_000, shape=8, count=count)))
            for trial, size, draws in runs:
                fit = check(draws).fits["draws"]
                cause = fit.causes[0].id if fit.causes else None
                yield {
                    "route": route,
                    "trial": trial,
                    "ess": size,
                    "verdict": fit.verdict,
                    "cause": cause,
                }


def table(rows: pd.DataFrame) -> pd.DataFrame:
    lines = {}
    for route, group in rows.groupby("route", sort=False):
        right, shifted, faulty = (
            group[group["trial"] == t] for t in ("right", "shift", "jacobian")
        )
        lines[route] = {
            "runs": len(group),
            "Right, called wrong": (right["verdict"] == "disagree").mean(),
            "Right, passed at ESS 10,000": (
                right[right["ess"] == 10_000]["verdict"] == "agree"
            ).mean(),
            "Off by 0.1 sd, passed": (shifted["verdict"] == "agree").mean(),
            "No Jacobian, caught": (faulty["verdict"] == "disagree").mean(),
            "… and named first": (faulty["cause"] == "missing-jacobian").mean(),
        }
    return pd.DataFrame(lines).T
