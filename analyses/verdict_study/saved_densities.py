"""Mistakes planted in a saved log density, and innocent columns that must convict nobody.

Each density is written out here with SciPy. Its draws come from that very density, by resampling
the pool of a wide proposal, so they are what a right sampler of the wrong model would give.
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import pymc as pm
from scipy import stats
from scipy.special import expit, softmax

import bayes_epi

DRAWS, POOL = 200, 40_000
DIGITS = (17, 8, 6)  # full precision, CmdStan's today, and CmdStan's until 2.36

type Values = dict[str, np.ndarray]
type Part = Callable[[Values], np.ndarray]


@dataclass(frozen=True)
class Planted:
    name: str
    log_density: Part
    cause: str
    words: str  # that the message must hold, for the mistake to count as named exactly


@dataclass(frozen=True)
class Subject:
    name: str
    model: pm.Model
    log_density: Part
    positive: tuple[str, ...]
    planted: list[Planted]
    innocent: dict[str, Part]


def _usual_columns(total: Part, likelihood: Part, positive: str) -> dict[str, Part]:
    def plus(power: float) -> Part:
        return lambda v: total(v) + power * np.log(v[positive])

    return {
        "natural scale": total,
        "unbounded scale": plus(1),
        "energy": lambda v: -plus(1)(v),
        "likelihood": likelihood,
        "deviance": lambda v: -2 * likelihood(v),
        "variance as the parameter": plus(-1),
        "precision as the parameter": plus(3),
        "softplus scale": lambda v: total(v) + np.log(-np.expm1(-v[positive])),
        "base 10": lambda v: total(v) / np.log(10),
        "one step late": lambda v: np.roll(total(v), 1),
    }


def regression() -> Subject:
    rng = np.random.default_rng(1)
    x = rng.normal(1, 1, (40, 1))
    y = rng.normal(2 + 0.3 * x, 1.5)
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 10), pm.Normal("b", 0, 2.5)
        pm.Normal("y", a + b * x[:, 0], pm.HalfCauchy("sigma", 5), observed=y[:, 0])

    def rows(v: Values, slope: float = 1, power: float = 1) -> np.ndarray:
        return stats.norm.logpdf(y, v["a"] + slope * v["b"] * x, v["sigma"] ** power)

    priors: dict[str, Part] = {
        "a": lambda v: stats.norm.logpdf(v["a"], 0, 10),
        "b": lambda v: stats.norm.logpdf(v["b"], 0, 2.5),
        "sigma": lambda v: stats.halfcauchy.logpdf(v["sigma"], 0, 5),
    }
    changed, plant = _changer(priors | {"y": lambda v: rows(v).sum(axis=0)})
    planted = [
        plant("prior left out", "wrong-prior", "lacks the prior on b", b=lambda v: 0 * v["b"]),
        plant("prior twice", "wrong-prior", "a twice", a=lambda v: 2 * priors["a"](v)),
        plant("variance for sd", "wrong-prior", "on a", a=lambda v: -(v["a"] ** 2) / 20),
        plant("precision for sd", "wrong-prior", "on b", b=lambda v: -1.25 * v["b"] ** 2),
        plant("other centre", "wrong-prior", "on a", a=lambda v: -((v["a"] - 3) ** 2) / 200),
        plant("other sd", "wrong-prior", "b", b=lambda v: -(v["b"] ** 2) / 2),
        plant("Laplace prior", "wrong-prior", "on b", b=lambda v: -np.abs(v["b"])),
        plant("half-normal", "wrong-prior", "on sigma", sigma=lambda v: -(v["sigma"] ** 2) / 50),
        plant("other Cauchy", "wrong-prior", "scale 1", sigma=lambda v: -np.log1p(v["sigma"] ** 2)),
        plant("row 17 lost", "miscounted-row", "y[17]", y=lambda v: rows(v).sum(0) - rows(v)[17]),
        plant(
            "row 0 twice", "miscounted-row", "y[0] twice", y=lambda v: rows(v).sum(0) + rows(v)[0]
        ),
        plant("half the rows", "wrong-likelihood", "y[20]", y=lambda v: rows(v)[:20].sum(0)),
        plant("likelihood twice", "wrong-likelihood", "twice", y=lambda v: 2 * rows(v).sum(0)),
        plant("no covariate", "wrong-likelihood", "b out", y=lambda v: rows(v, slope=0).sum(0)),
        plant("sd for variance", "scale-mixup", "root", y=lambda v: rows(v, power=0.5).sum(0)),
    ]
    innocent = _usual_columns(changed(), lambda v: rows(v).sum(axis=0), "sigma")
    return Subject("regression", model, changed(), ("sigma",), planted, innocent)


def gamma() -> Subject:
    y = np.random.default_rng(2).gamma(3, 2, (30, 1))
    with pm.Model() as model:
        shape, scale = pm.Gamma("shape", 2, 0.25), pm.InverseGamma("scale", 3, 4)
        pm.Gamma("y", shape, 1 / scale, observed=y[:, 0])

    def rows(v: Values, power: float = 1) -> np.ndarray:
        return stats.gamma.logpdf(y, v["shape"], scale=v["scale"] ** power)

    def on_shape(a: float, rate: float) -> Part:
        return lambda v: stats.gamma.logpdf(v["shape"], a, scale=1 / rate)

    def on_scale(a: float, b: float) -> Part:
        return lambda v: stats.invgamma.logpdf(v["scale"], a, scale=b)

    parts = {"shape": on_shape(2, 0.25), "scale": on_scale(3, 4), "y": lambda v: rows(v).sum(0)}
    changed, plant = _changer(parts)
    planted = [
        plant("rate for scale", "wrong-prior", "a rate for a scale", shape=on_shape(2, 4)),
        plant("other rate", "wrong-prior", "on shape", shape=on_shape(2, 0.3)),
        plant("other gamma", "wrong-prior", "on shape", shape=on_shape(0.1, 0.1)),
        plant("other inverse gamma", "wrong-prior", "on scale", scale=on_scale(2.2, 1)),
        plant("prior left out", "wrong-prior", "on scale", scale=lambda v: 0 * v["scale"]),
        plant("last row lost", "miscounted-row", "y[29]", y=lambda v: rows(v)[:-1].sum(0)),
        plant("rate in likelihood", "scale-mixup", "reciprocal", y=lambda v: rows(v, -1).sum(0)),
    ]
    innocent = _usual_columns(changed(), parts["y"], "scale")
    innocent["mean as the parameter"] = lambda v: changed()(v) - np.log(v["shape"])
    return Subject("gamma", model, changed(), ("shape", "scale"), planted, innocent)


def hierarchy() -> Subject:
    trials = np.array([[60], [80], [50], [90]])
    events = np.array([[8], [36], [30], [12]])
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 1.5), pm.Gamma("tau", 6, 5)
        pm.Binomial(
            "y", trials[:, 0], logit_p=pm.Normal("u", mu, tau, shape=4), observed=events[:, 0]
        )

    def effects(v: Values) -> np.ndarray:
        return np.array([v[f"u[{i}]"] for i in range(4)])

    def rows(v: Values) -> np.ndarray:
        return stats.binom.logpmf(events, trials, expit(effects(v)))

    def spread(v: Values) -> np.ndarray:
        return stats.norm.logpdf(effects(v), v["mu"], v["tau"]).sum(axis=0)

    parts: dict[str, Part] = {
        "mu": lambda v: stats.norm.logpdf(v["mu"], 0, 1.5),
        "tau": lambda v: stats.gamma.logpdf(v["tau"], 6, scale=0.2),
        "u": spread,
        "y": lambda v: rows(v).sum(axis=0),
    }
    changed, plant = _changer(parts)
    planted = [
        plant("vague mean", "wrong-prior", "mu", mu=lambda v: -(v["mu"] ** 2) / 200),
        plant("exponential", "wrong-prior", "tau", tau=lambda v: -v["tau"]),
        plant("effects twice", "wrong-prior", "u twice", u=lambda v: 2 * spread(v)),
        plant("first group lost", "miscounted-row", "y[0]", y=lambda v: rows(v)[1:].sum(axis=0)),
    ]
    total = changed()
    innocent = _usual_columns(total, parts["y"], "tau") | {
        "non-centred": lambda v: total(v) + 5 * np.log(v["tau"]),
        "with the effects": lambda v: parts["y"](v) + spread(v),
        "risks as the parameters": lambda v: (
            total(v) - np.log(expit(effects(v)) * expit(-effects(v))).sum(axis=0)
        ),
    }
    return Subject("hierarchy", model, total, ("tau",), planted, innocent)


SUBJECTS = (regression, gamma, hierarchy)


def _changer(parts: dict[str, Part]) -> tuple[Callable[..., Part], Callable[..., Planted]]:
    def changed(**others: Part) -> Part:
        return lambda v: sum(part(v) for part in (parts | others).values())

    def plant(name: str, cause: str, words: str, **others: Part) -> Planted:
        return Planted(name, changed(**others), cause, words)

    return changed, plant


def sampled(subject: Subject, log_density: Part, rng: np.random.Generator) -> Values:
    """By a t proposal, refitted a few times to its own weighted draws."""
    names = bayes_epi.define(subject.model).free_names
    logged = np.isin(names, subject.positive)
    centre, shape = np.zeros(len(names)), 2 * np.eye(len(names))
    for size in (POOL // 10,) * 5 + (POOL,):
        proposal = stats.multivariate_t(centre, shape, df=6, seed=rng)
        free = proposal.rvs(size)
        values = dict(zip(names, np.where(logged, np.exp(free.clip(-20, 20)), free).T, strict=True))
        with np.errstate(all="ignore"):
            log_weights = log_density(values) + free[:, logged].sum(axis=1) - proposal.logpdf(free)
        weights = softmax(np.nan_to_num(log_weights, nan=-np.inf))
        centre = weights @ free
        shape = 0.9 * np.cov(free.T, aweights=weights, ddof=0) + 0.1 * shape
    chosen = rng.permutation(rng.choice(POOL, DRAWS, replace=False, p=weights))
    return {name: row[chosen] for name, row in values.items()}


def checked(subject: Subject, values: Values, column: np.ndarray, digits: int) -> bayes_epi.Result:
    table = pd.DataFrame(values | {"lp": column}).map(lambda value: float(f"{value:.{digits}g}"))
    return bayes_epi.check(table, subject.model)


def trials(subject: Subject, number: int, digits: tuple[int, ...] = DIGITS) -> Iterator[dict]:
    def stream(label: str) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(repr((subject.name, number, label)).encode()))

    def row(result: bayes_epi.Result, **labels: object) -> dict:
        causes = result.fits["draws"].causes
        found = {"verdict": result.verdict, "reason": result.reason}
        found["evidence"] = causes[0].message if causes else None
        return {"posterior": subject.name, "round": number, **labels, **found}

    for planted in subject.planted:
        values = sampled(subject, planted.log_density, stream(planted.name))
        jacobian = sum(np.log(values[name]) for name in subject.positive)
        for kept, unbounded in product(digits, (False, True)):
            result = checked(
                subject, values, planted.log_density(values) + unbounded * jacobian, kept
            )
            named = any(
                (cause.id, cause.confidence) == (planted.cause, "likely")
                and planted.words in cause.message
                for cause in result.fits["draws"].causes[:1]
            )
            yield row(result, trial="saved density", name=planted.name, digits=kept, named=named)
    for (name, column), kept in product(subject.innocent.items(), digits):
        values = sampled(subject, subject.log_density, stream(f"{name} {kept}"))
        result = checked(subject, values, column(values), kept)
        yield row(result, trial="innocent column", name=name, digits=kept)


def table(rows: pd.DataFrame) -> pd.DataFrame:
    lines = {}
    for digits, group in rows.groupby("digits", sort=False):
        mistakes, innocent = (
            group[group["trial"] == t] for t in ("saved density", "innocent column")
        )
        lines[f"{digits:.0f} digits"] = {
            "runs": len(group),
            "Mistakes named exactly": mistakes["named"].astype(bool).mean(),
            "Innocent columns blamed": innocent["reason"].str.contains("has another model").mean(),
        }
    return pd.DataFrame(lines).T
