"""y ~ Gamma(shape, scale), with a gamma prior on each.

The data fix the mean, shape × scale, far better than either factor, so the posterior is a narrow
curved ridge. The samplers work with the shape and the mean, which are nearly independent.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from bayes_epi.answers.narrative import Quantity
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.models import bugs_priors
from bayes_epi.models.phrases import interval
from bayes_epi.models.sample_model import SampleModel
from bayes_epi.posterior.target import Target, density, helper
from bayes_epi.priors import Gamma, Prior
from bayes_epi.result import Answer

if TYPE_CHECKING:
    import pymc as pm

# The layout of `data`: three sufficient statistics, then each prior's shape and rate.
N, SUM, SUM_OF_LOGS, SHAPE_A, SHAPE_B, SCALE_A, SCALE_B = range(7)
LARGEST_SHAPE = 1e8  # beyond this, rounding swamps differences in the log likelihood


@helper
def log_posterior(shape: float, scale: float, data: np.ndarray) -> float:
    log_scale = np.log(scale)
    likelihood = (shape - 1) * data[SUM_OF_LOGS] - data[SUM] / scale
    likelihood -= data[N] * (shape * log_scale + math.lgamma(shape))
    prior_on_shape = (data[SHAPE_A] - 1) * np.log(shape) - data[SHAPE_B] * shape
    prior_on_scale = (data[SCALE_A] - 1) * log_scale - data[SCALE_B] * scale
    return likelihood + prior_on_shape + prior_on_scale


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    return log_posterior(theta[0], theta[1], data)


@density
def log_density_of_shape_and_mean(theta: np.ndarray, data: np.ndarray) -> float:
    shape, mean = theta[0], theta[1]
    return log_posterior(shape, mean / shape, data) - np.log(shape)  # d scale / d mean


class GammaModel(SampleModel):
    variables = ("shape", "scale")
    fewest_rows = 3
    prior_families = {"shape": (Gamma,), "scale": (Gamma,)}
    default_scaling = dict.fromkeys(variables, "centred on a rough estimate from the data")

    def take_data(self) -> None:
        self.y = self.table["y"]
        self.table.require(
            "y",
            self.y > 0,
            "is not above 0, and the gamma model allows only positive values. "
            "Correct it, or use a model that allows it.",
        )
        # Thom's (1958) approximation to the maximum likelihood estimate.
        self.mean = self.table_moments("y")[0]
        spread = -np.average(np.log(self.y / self.mean), weights=self.table.weights)
        self.mean_log = float(np.log(self.mean) - spread)
        if not spread > 1 / (2 * LARGEST_SHAPE):
            raise InputError(
                f"{self.table.source}, column {self.table.headers['y']!r}: the values are all "
                "(nearly) the same, so the likelihood has no peak in the shape and the posterior "
                "is improper or set by the prior. Check the column, or use the model normal."
            )
        self.rough_shape = float((1 + np.sqrt(1 + 4 * spread / 3)) / (4 * spread))
        self.rough_scale = self.mean / self.rough_shape

    def default_priors(self) -> dict[str, Prior]:
        # Nearly flat in the logarithm, fading out at 100 times the rough estimate.
        return {
            "shape": Gamma(0.01, 0.01 / self.rough_shape),
            "scale": Gamma(0.01, 0.01 / self.rough_scale),
        }

    def require_proper(self) -> None:
        if self.priors["scale"].rate == 0:
            raise InputError(
                "With a rate of 0 in its prior, the posterior of scale is improper or has no "
                "mean. Give a rate above 0, or leave the default."
            )

    def row_by_row_pymc_model(self) -> "pm.Model":
        import pymc as pm

        with pm.Model() as model:
            shape, scale = self._pymc_parameters()
            pm.Gamma("y", alpha=shape, beta=1 / scale, observed=pm.Data("y_data", self.y))
        return model

    def summarised_pymc_model(self) -> "pm.Model":
        import pymc as pm

        with pm.Model() as model:
            shape, scale = self._pymc_parameters()
            # The density of one value at the geometric mean, corrected for the arithmetic one.
            geometric = pm.Data("geometric_mean", np.exp(self.mean_log))
            one = pm.logp(pm.Gamma.dist(alpha=shape, beta=1 / scale), geometric)
            one -= (pm.Data("mean", self.mean) - geometric) / scale
            pm.Potential("y", pm.Data("n", float(self.table.records)) * one)
        return model

    def _pymc_parameters(self) -> list[Any]:
        from bayes_epi.models.pymc_priors import positive

        start = self.natural_target().start
        return [positive(name, self.priors[name], start[name]) for name in ("shape", "scale")]

    def bugs_lines(self) -> tuple[list[str], dict[str, Any], dict[str, float]]:
        start = dict(self.natural_target().start)
        lines = ["for (i in 1:N) { y[i] ~ dgamma(shape, 1 / scale) }  # a rate, not a scale"]
        lines += [bugs_priors.positive(name, self.priors[name], start[name]) for name in start]
        return lines, {"y": self.y}, start

    def _data(self) -> np.ndarray:
        on_shape, on_scale = self.priors["shape"], self.priors["scale"]
        statistics = self.table.records * np.array([1, self.mean, self.mean_log])
        return np.array([*statistics, on_shape.shape, on_shape.rate, on_scale.shape, on_scale.rate])

    def target(self) -> Target:
        return Target(
            log_density_of_shape_and_mean,
            start={"shape": self.rough_shape, "mean": self.mean},
            bounds={"shape": (0, None), "mean": (0, None)},
            data=self._data(),
            report=lambda theta: {"shape": theta[0], "scale": theta[1] / theta[0]},
        )

    def natural_target(self) -> Target:
        start = {"shape": self.rough_shape, "scale": self.rough_scale}
        return Target(log_density, start, {"shape": (0, None), "scale": (0, None)}, self._data())

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray:
        return stats.gamma.logpdf(self.y, at["shape"], scale=at["scale"])

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        y = self.table.headers["y"]
        meanings = {
            "shape": "1 is exponential; larger is more symmetric",
            "scale": f"in {y}'s units",
        }
        return [f"{y} ~ Gamma(shape=shape, scale=scale)"], meanings

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        shape, scale = draws.flat("shape"), draws.flat("scale")
        return [
            Quantity("mean", shape * scale),
            Quantity("shape", shape),
            Quantity("scale", scale),
            Quantity("a new observation", rng.gamma(shape, scale)),
        ]

    def headline(self, answers: Mapping[str, Answer]) -> str:
        return (
            f"The mean of {self.table.headers['y']} is {interval(answers['mean'])}, with shape "
            f"{interval(answers['shape'])} and scale {interval(answers['scale'])}."
        )

    def in_prose(self) -> tuple[str, str]:
        return f"a Bayesian gamma model for {self.table.headers['y']}", self.counted("observations")

    def simulate(
        self, at: Mapping[str, np.ndarray], rows: int, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.gamma(at["shape"], at["scale"], (len(at["shape"]), rows))
