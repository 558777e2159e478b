"""What a response can be. Each family has its likelihood twice: by hand, and in PyMC.

`size` is a binomial row's trials or a count's exposure, and 1 otherwise. `extra` is the family's
further parameter, if it has one.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit, logit

from bayes_epi.models.count_models import poisson_draws, softplus
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.posterior.target import helper
from bayes_epi.priors import Gamma, Prior

type Numbers = Any  # floats, or arrays that broadcast together


class Family(ABC):
    method: str  # as a paper names it
    written: str  # the distribution, with {size} for that column's header
    size_role = ""  # "trials", "exposure", or neither
    extra = ""
    extra_prior: Prior | None = None
    cost_per_row = 8.0  # nanoseconds
    # The words for a difference in eta, for eta itself and for the mean. If `ratios`, the first
    # two are reported after exp().
    effect: str
    level: str
    mean_word: str
    ratios = True

    @staticmethod
    @abstractmethod
    def log_likelihood(y: float, size: float, eta: float, extra: float) -> float:
        """Of one row, up to a constant. Numba compiles it."""

    @staticmethod
    @abstractmethod
    def slopes(y: float, size: float, eta: float, extra: float) -> tuple[float, float]:
        """Its slope in eta, and minus its second derivative. They only steer proposals, so a slip
        here would slow the block sampler but not bias it.
        """

    @abstractmethod
    def pymc(self, pm: Any, eta: Any, size: Any, extra: Any) -> Any:
        """The response's distribution, from `pm`, which is PyMC."""

    @abstractmethod
    def link(self, mean: Numbers) -> Numbers: ...

    @abstractmethod
    def mean(self, eta: Numbers) -> Numbers:
        """For a size of 1."""

    @abstractmethod
    def variance(self, mean: Numbers, size: Numbers, extra: Numbers) -> Numbers:
        """Of a row, where `mean` is for a size of 1."""

    @abstractmethod
    def simulate(
        self, mean: Numbers, size: Numbers, extra: Numbers, rng: np.random.Generator
    ) -> np.ndarray: ...

    def shortened(self, rows: Rows) -> Rows:
        """As few rows as have the same likelihood."""
        return rows.pooled()

    def rough_extra(self, rows: Rows, mean: np.ndarray, previous: float) -> float:
        """A step towards an estimate of `extra`."""
        return previous


class Normal(Family):
    method = "linear regression"
    written = "Normal(mean=eta, sd=sigma)"
    extra, extra_prior = "sigma", Gamma(0, 0)
    effect, level, mean_word, ratios = "difference", "mean", "mean", False

    @staticmethod
    @helper
    def log_likelihood(y: float, size: float, eta: float, extra: float) -> float:
        return -np.log(extra) - ((y - eta) / extra) ** 2 / 2

    @staticmethod
    @helper
    def slopes(y: float, size: float, eta: float, extra: float) -> tuple[float, float]:
        return (y - eta) / extra**2, 1 / extra**2

    def pymc(self, pm: Any, eta: Any, size: Any, extra: Any) -> Any:
        return pm.Normal.dist(eta, extra)

    def link(self, mean: Numbers) -> Numbers:
        return mean

    def mean(self, eta: Numbers) -> Numbers:
        return eta

    def variance(self, mean: Numbers, size: Numbers, extra: Numbers) -> Numbers:
        return np.broadcast_to(np.square(extra), np.shape(mean))

    def simulate(
        self, mean: Numbers, size: Numbers, extra: Numbers, rng: np.random.Generator
    ) -> np.ndarray:
        return np.asarray(rng.normal(mean, extra))

    def shortened(self, rows: Rows) -> Rows:
        return rows.rotated()

    def rough_extra(self, rows: Rows, mean: np.ndarray, previous: float) -> float:
        freedom = rows.weight.sum() - rows.x.shape[1]
        return float(np.sqrt(rows.weight @ (rows.y - mean) ** 2 / freedom))


class Binomial(Family):
    method = "logistic regression"
    written = "Binomial({size}, logit p = eta)"
    size_role = "trials"
    effect, level, mean_word = "odds ratio", "odds", "probability"

    @staticmethod
    @helper
    def log_likelihood(y: float, size: float, eta: float, extra: float) -> float:
        return y * eta - size * softplus(eta)

    @staticmethod
    @helper
    def slopes(y: float, size: float, eta: float, extra: float) -> tuple[float, float]:
        odds = np.exp(-abs(eta))  # of the rarer outcome, so that nothing overflows
        rarer = odds / (1 + odds)
        return y - size * (rarer if eta < 0 else 1 - rarer), size * rarer * (1 - rarer)

    def pymc(self, pm: Any, eta: Any, size: Any, extra: Any) -> Any:
        return pm.Binomial.dist(size.astype("int64"), logit_p=eta)

    def link(self, mean: Numbers) -> Numbers:
        return logit(mean)

    def mean(self, eta: Numbers) -> Numbers:
        return expit(eta)

    def variance(self, mean: Numbers, size: Numbers, extra: Numbers) -> Numbers:
        return size * mean * (1 - mean)

    def simulate(
        self, mean: Numbers, size: Numbers, extra: Numbers, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.binomial(np.asarray(size, dtype=np.int64), mean)


class Poisson(Family):
    method = "Poisson regression"
    written = "Poisson(exp(eta) × {size})"
    size_role = "exposure"
    effect, level, mean_word = "rate ratio", "rate", "rate"

    @staticmethod
    @helper
    def log_likelihood(y: float, size: float, eta: float, extra: float) -> float:
        return y * eta - size * np.exp(eta)

    @staticmethod
    @helper
    def slopes(y: float, size: float, eta: float, extra: float) -> tuple[float, float]:
        mean = size * np.exp(eta)
        return y - mean, mean

    def pymc(self, pm: Any, eta: Any, size: Any, extra: Any) -> Any:
        return pm.Poisson.dist(pm.math.exp(eta + pm.math.log(size)))

    def link(self, mean: Numbers) -> Numbers:
        return np.log(mean)

    def mean(self, eta: Numbers) -> Numbers:
        return np.exp(np.minimum(eta, 600))

    def variance(self, mean: Numbers, size: Numbers, extra: Numbers) -> Numbers:
        return size * mean

    def simulate(
        self, mean: Numbers, size: Numbers, extra: Numbers, rng: np.random.Generator
    ) -> np.ndarray:
        return poisson_draws(size * mean, rng)


class NegativeBinomial(Poisson):
    method = "negative binomial regression"
    written = "NegativeBinomial(mean m = exp(eta) × {size}, variance = m + dispersion × m²)"
    extra, extra_prior = "dispersion", Gamma(1, 0.2)
    cost_per_row = 38.0

    @staticmethod
    @helper
    def log_likelihood(y: float, size: float, eta: float, extra: float) -> float:
        shape, excess = 1 / extra, extra * size * np.exp(eta)
        total = -(y + shape) * np.log1p(excess)
        if y > 0:
            total += math.lgamma(y + shape) - math.lgamma(shape) + y * (eta + np.log(extra))
        return total

    @staticmethod
    @helper
    def slopes(y: float, size: float, eta: float, extra: float) -> tuple[float, float]:
        mean = size * np.exp(eta)
        spread = 1 + extra * mean
        return (y - mean) / spread, mean * (1 + extra * y) / spread**2

    def pymc(self, pm: Any, eta: Any, size: Any, extra: Any) -> Any:
        return pm.NegativeBinomial.dist(mu=pm.math.exp(eta + pm.math.log(size)), alpha=1 / extra)

    def variance(self, mean: Numbers, size: Numbers, extra: Numbers) -> Numbers:
        return size * mean * (1 + extra * size * mean)

    def simulate(
        self, mean: Numbers, size: Numbers, extra: Numbers, rng: np.random.Generator
    ) -> np.ndarray:
        expected = size * mean
        return poisson_draws(expected * rng.gamma(1 / extra, extra, np.shape(expected)), rng)

    def shortened(self, rows: Rows) -> Rows:
        return rows

    def rough_extra(self, rows: Rows, mean: np.ndarray, previous: float) -> float:
        expected = rows.size * mean
        weights = rows.weight / (1 + previous * expected) ** 2
        information = weights @ expected**2
        surplus = weights @ ((rows.y - expected) ** 2 - expected) / information
        return (previous + float(max(surplus, information**-0.5))) / 2


FAMILIES: dict[str, Family] = {
    "normal": Normal(),
    "binomial": Binomial(),
    "poisson": Poisson(),
    "negative-binomial": NegativeBinomial(),
}


def family_name(options: Mapping[str, str]) -> str:
    return options.get("family", "").lower().replace("_", "-").replace("gaussian", "normal")
