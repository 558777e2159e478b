"""y ~ Normal(mu, variance sigma2), under a non-informative, conjugate or semi-conjugate prior."""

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
from bayes_epi.posterior.target import Target, density, helper, update
from bayes_epi.priors import ConjugateNormal, Flat, InverseGamma, Normal, Prior
from bayes_epi.result import Answer

if TYPE_CHECKING:
    import pymc as pm

# The layout of `data`. The prior on mu has precision PRECISION + OBSERVATIONS / sigma2, of which
# at most one part is not 0. The prior on sigma2 is InverseGamma(SHAPE, SCALE).
N, MEAN, SQUARES, PRIOR_MEAN, PRECISION, OBSERVATIONS, SHAPE, SCALE = range(8)


@helper
def sigma2_given_mu(mu: float, data: np.ndarray) -> tuple[float, float]:
    """The shape and scale of this inverse gamma conditional."""
    squares = data[SQUARES] + data[N] * (data[MEAN] - mu) ** 2
    squares += data[OBSERVATIONS] * (mu - data[PRIOR_MEAN]) ** 2
    terms = data[N] + (data[OBSERVATIONS] > 0)
    return data[SHAPE] + terms / 2, data[SCALE] + squares / 2


@helper
def mu_given_sigma2(sigma2: float, data: np.ndarray) -> tuple[float, float]:
    """The mean and sd of this normal conditional."""
    prior_weight = data[PRECISION] * sigma2 + data[OBSERVATIONS]  # in observations
    share = 1 / (prior_weight + data[N])
    mean = data[MEAN] + (data[PRIOR_MEAN] - data[MEAN]) * prior_weight * share
    return mean, np.sqrt(sigma2 * share)


@helper
def sigma2_marginal(data: np.ndarray) -> tuple[float, float]:
    """The shape and scale of sigma2 with mu integrated out, but for `semi_conjugate_factor`."""
    weight = data[OBSERVATIONS] * data[N] / (data[OBSERVATIONS] + data[N])
    squares = data[SQUARES] + weight * (data[MEAN] - data[PRIOR_MEAN]) ** 2
    return data[SHAPE] + (data[N] - (data[OBSERVATIONS] == 0)) / 2, data[SCALE] + squares / 2


@helper
def semi_conjugate_factor(sigma2: float, data: np.ndarray) -> float:
    """The normal density of the sample mean given sigma2, over its largest possible value."""
    variance = 1 + data[PRECISION] * sigma2 / data[N]  # in units of the prior's variance
    gap = data[PRECISION] * (data[MEAN] - data[PRIOR_MEAN]) ** 2
    best = max(1.0, gap)
    return np.sqrt(best / variance) * np.exp((gap / best - gap / variance) / 2)


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    mu, sigma2 = theta[0], theta[1]
    shape, scale = sigma2_given_mu(mu, data)
    prior_on_mu = -data[PRECISION] * (mu - data[PRIOR_MEAN]) ** 2 / 2
    return prior_on_mu - (shape + 1) * np.log(sigma2) - scale / sigma2


@update
def sweep(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    mean, sd = mu_given_sigma2(theta[1], data)
    theta[0] = rng.normal(mean, sd)
    shape, scale = sigma2_given_mu(theta[0], data)
    theta[1] = scale / rng.standard_gamma(shape)


@update
def two_step_draw(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    """sigma2 from its marginal, by rejection if that is not standard, and then mu given it."""
    shape, scale = sigma2_marginal(data)
    theta[1] = scale / rng.standard_gamma(shape)
    while rng.random() > semi_conjugate_factor(theta[1], data):
        theta[1] = scale / rng.standard_gamma(shape)
    mean, sd = mu_given_sigma2(theta[1], data)
    theta[0] = rng.normal(mean, sd)


class NormalModel(SampleModel):
    variables = ("mu", "sigma2")
    fewest_rows = 2
    prior_families = {"mu": (Flat, Normal, ConjugateNormal), "sigma2": (InverseGamma,)}

    def take_data(self) -> None:
        self.y = self.table["y"]
        self.table.require("y", abs(self.y) < 1e100, "is too large to square. Use larger units.")
        self.n, (self.mean, sd) = self.table.records, self.table_moments("y")
        self.squares = self.n * sd**2

    def default_priors(self) -> dict[str, Prior]:
        return {"mu": Flat(), "sigma2": InverseGamma(0, 0)}

    def presets(self, current: Mapping[str, Prior]) -> dict[str, Mapping[str, Prior]]:
        variance = self.squares / self.n or 1.0
        weak: dict[str, Prior] = {
            "mu": Normal(self.mean, 10 * variance**0.5),
            "sigma2": InverseGamma(0.01, 0.01 * variance),
        }
        return {
            "non-informative": self.default_priors(),
            "conjugate": {**weak, "mu": ConjugateNormal(self.mean, 0.01)},
            "semi-conjugate": current if isinstance(current["mu"], Normal) else weak,
        }

    def require_proper(self) -> None:
        shape, scale = sigma2_marginal(self._data())
        place = f"{self.table.source}, column {self.table.headers['y']!r}"
        remedy = "set a proper prior, such as --prior 'sigma2=inverse_gamma(3, scale=2)'."
        if scale == 0:
            raise InputError(
                f"{place}: every value is the same, so the posterior is improper. "
                f"Check the column, or {remedy}"
            )
        if shape <= 1:
            raise InputError(
                f"{place}: {self.n} rows are too few for sigma2 to have a posterior mean. "
                f"Give at least 4, or {remedy}"
            )

    def row_by_row_pymc_model(self) -> "pm.Model":
        import pymc as pm

        with pm.Model() as model:
            mu, sigma2 = self._pymc_parameters()
            pm.Normal("y", mu=mu, sigma=sigma2**0.5, observed=pm.Data("y_data", self.y))
        return model

    def summarised_pymc_model(self) -> "pm.Model":
        import pymc as pm

        with pm.Model() as model:
            mu, sigma2 = self._pymc_parameters()
            n, mean = pm.Data("n", float(self.n)), pm.Data("mean_data", self.mean)
            variance = pm.Data("variance", self.squares / self.n)
            pm.Normal("mean", mu=mu, sigma=(sigma2 / n) ** 0.5, observed=mean)
            pm.Potential("spread", -((n - 1) * pm.math.log(sigma2) + n * variance / sigma2) / 2)
        return model

    def _pymc_parameters(self) -> tuple[Any, Any]:
        import pymc as pm

        from bayes_epi.models import pymc_priors

        start, prior = self.target().start, self.priors["mu"]
        sigma2 = pymc_priors.positive("sigma2", self.priors["sigma2"], start["sigma2"])
        if isinstance(prior, ConjugateNormal):
            sd = (sigma2 / prior.observations) ** 0.5
            return pm.Normal("mu", mu=prior.mean, sigma=sd, initval=start["mu"]), sigma2
        return pymc_priors.real("mu", prior, start["mu"]), sigma2

    def bugs_lines(self) -> tuple[list[str], dict[str, Any], dict[str, float]]:
        (mu, sigma2), prior = self.target().point, self.priors["mu"]
        if isinstance(prior, ConjugateNormal):
            on_mu = f"mu ~ dnorm({prior.mean:.12g}, {prior.observations:.12g} * tau)"
        else:
            on_mu = bugs_priors.real("mu", prior, mu, sigma2**0.5)
        lines = [
            "for (i in 1:N) { y[i] ~ dnorm(mu, tau) }",
            on_mu,
            bugs_priors.positive("tau", self.priors["sigma2"], 1 / sigma2),
            "sigma2 <- 1 / tau",
        ]
        return lines, {"y": self.y}, {"mu": mu, "tau": 1 / sigma2}

    def log_priors(self, draws: Draws) -> dict[str, np.ndarray]:
        if not isinstance(prior := self.priors["mu"], ConjugateNormal):
            return super().log_priors(draws)
        mu, sigma2 = draws.flat("mu"), draws.flat("sigma2")
        on_mu = -(prior.observations * (mu - prior.mean) ** 2 / sigma2 + np.log(sigma2)) / 2
        return {"mu": on_mu, "sigma2": self.priors["sigma2"].log_density(sigma2)}

    def _data(self) -> np.ndarray:
        on_mu, on_sigma2 = self.priors["mu"], self.priors["sigma2"]
        return np.array(
            [
                self.n,
                self.mean,
                self.squares,
                self.mean if isinstance(on_mu, Flat) else on_mu.mean,
                on_mu.sd**-2 if isinstance(on_mu, Normal) else 0,
                on_mu.observations if isinstance(on_mu, ConjugateNormal) else 0,
                on_sigma2.shape,
                on_sigma2.scale,
            ],
            dtype=float,
        )

    def target(self) -> Target:
        data = self._data()
        shape, scale = sigma2_marginal(data)
        # A prior on mu that fights the data makes the rejection step hopeless.
        drawable = semi_conjugate_factor(scale / shape, data) > 0.05
        return Target(
            log_density,
            start={"mu": mu_given_sigma2(scale / shape, data)[0], "sigma2": scale / shape},
            bounds={"sigma2": (0, None)},
            data=data,
            sweep=sweep,
            draw=two_step_draw if drawable else None,
        )

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray:
        return stats.norm.logpdf(self.y, at["mu"], np.sqrt(at["sigma2"]))

    def closed_forms(self) -> dict[str, Any]:
        data = self._data()
        if data[PRECISION]:
            return {}
        shape, scale = sigma2_marginal(data)
        centre, width = mu_given_sigma2(scale / shape, data)
        return {"mu": stats.t(2 * shape, centre, width), "sigma2": stats.invgamma(shape, 0, scale)}

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        y = self.table.headers["y"]
        meanings = {"mu": f"the mean of {y}", "sigma2": f"the variance of {y}"}
        return [f"{y} ~ Normal(mean=mu, variance=sigma2)"], meanings

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        mu, sd = draws.flat("mu"), np.sqrt(draws.flat("sigma2"))
        new = rng.normal(mu, sd)
        return [Quantity("mean", mu), Quantity("sd", sd), Quantity("a new observation", new)]

    def headline(self, answers: Mapping[str, Answer]) -> str:
        return (
            f"The mean of {self.table.headers['y']} is {interval(answers['mean'])}, "
            f"and its standard deviation is {interval(answers['sd'])}."
        )

    def caveats(self, draws: Draws) -> list[str]:
        if sigma2_marginal(self._data())[0] > 2:
            return []
        return ["With so few rows the posterior sd of sigma2 is infinite: use its interval."]

    def in_prose(self) -> tuple[str, str]:
        return f"a Bayesian normal model for {self.table.headers['y']}", self.counted(
            "observations"
        )

    def simulate(
        self, at: Mapping[str, np.ndarray], rows: int, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.normal(at["mu"], np.sqrt(at["sigma2"]), (len(at["mu"]), rows))
