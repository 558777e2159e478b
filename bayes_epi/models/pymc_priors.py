"""Our priors as PyMC variables. Call these inside a model's `with` block.

Hyperparameters go in as data, so that new priors reuse the compiled code of old ones.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_epi.priors import (
    Flat,
    Gamma,
    HalfNormal,
    HalfStudentT,
    InverseGamma,
    LogF,
    Normal,
    Prior,
    StudentT,
)


def real(name: str, prior: Flat | Normal, start: Any) -> Any:
    if isinstance(prior, Flat):
        return pm.Flat(name, initval=start)
    mean, sd = _hyperparameters(name, prior.mean, prior.sd)
    return pm.Normal(name, mu=mean, sigma=sd, initval=start)


def real_distribution(priors: Sequence[Prior], name: str) -> Any:
    """An unnamed vector with these priors, which are all of one family on the whole line."""
    numbers = pm.Data(f"{name}_priors", np.array([prior.numbers for prior in priors], dtype=float))
    centre, scale, df = numbers[:, 1], numbers[:, 2], numbers[:, 3]
    if isinstance(priors[0], Normal):
        return pm.Normal.dist(centre, scale, shape=len(priors))
    if isinstance(priors[0], StudentT):
        return pm.StudentT.dist(df, mu=centre, sigma=scale, shape=len(priors))
    if isinstance(priors[0], LogF):
        return pm.CustomDist.dist(df, scale, logp=_log_f, random=_log_f_draws, shape=len(priors))
    return pm.Flat.dist(shape=len(priors))


def _log_f(x: Any, df: Any, scale: Any) -> Any:
    constant = pt.gammaln(df) - 2 * pt.gammaln(df / 2) - pt.log(scale)
    return constant + df / 2 * x / scale - df * pt.softplus(x / scale)


def _log_f_draws(df: Any, scale: Any, rng: np.random.Generator, size: Any) -> np.ndarray:
    return scale * np.log(rng.f(df, df, size))


def positive(name: str, prior: Prior, start: float) -> Any:
    if isinstance(prior, Flat):
        return pm.HalfFlat(name, initval=start)
    if isinstance(prior, HalfNormal):
        return pm.HalfNormal(name, _hyperparameters(name, prior.sd, 0)[0], initval=start)
    if isinstance(prior, HalfStudentT):
        df, scale = _hyperparameters(name, prior.df, prior.scale)
        return pm.HalfStudentT(name, nu=df, sigma=scale, initval=start)
    assert isinstance(prior, Gamma | InverseGamma)
    second = prior.rate if isinstance(prior, Gamma) else prior.scale
    alpha, beta = _hyperparameters(name, prior.shape, second)
    if prior.shape > 0 and second > 0:
        family = pm.Gamma if isinstance(prior, Gamma) else pm.InverseGamma
        return family(name, alpha=alpha, beta=beta, initval=start)
    sign = 1 if isinstance(prior, Gamma) else -1

    def improper(x: Any, alpha: Any, beta: Any) -> Any:
        return pt.switch(x > 0, (sign * alpha - 1) * pt.log(x) - beta * x**sign, -np.inf)

    log = pm.distributions.transforms.log
    return pm.CustomDist(name, alpha, beta, logp=improper, default_transform=log, initval=start)


def above(name: str, prior: Flat | Normal, lower: Any, start: float) -> Any:
    """The prior cut off below `lower`, which may depend on other variables. Not renormalised."""
    mean, precision = (prior.mean, prior.sd**-2) if isinstance(prior, Normal) else (0.0, 0.0)

    def cut_off(x: Any, mean: Any, precision: Any, lower: Any) -> Any:
        return pt.switch(x > lower, -precision * (x - mean) ** 2 / 2, -np.inf)

    transform = pm.distributions.transforms.Interval(bounds_fn=lambda *inputs: (inputs[-1], None))
    arguments = *_hyperparameters(name, mean, precision), lower
    return pm.CustomDist(name, *arguments, logp=cut_off, default_transform=transform, initval=start)


def _hyperparameters(name: str, first: float, second: float) -> tuple[Any, Any]:
    both = pm.Data(f"{name}_prior", np.array([first, second], dtype=float))
    return both[0], both[1]
