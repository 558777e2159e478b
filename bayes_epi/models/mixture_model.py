"""A mixture of two normal distributions.

Swapping the two labels changes nothing, so the posterior has two mirror-image modes. Both
components get the same priors, and we keep the mode in which mu[0] < mu[1].
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import stats
from scipy.special import softmax

from bayes_epi.answers.narrative import Quantity
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.models.phrases import interval
from bayes_epi.models.sample_model import SampleModel
from bayes_epi.posterior.target import Target, density, helper, update
from bayes_epi.priors import Beta, InverseGamma, Normal, Prior
from bayes_epi.result import Answer

if TYPE_CHECKING:
    import pymc as pm

# The layout of `data`. From PAIRS on come each distinct value and how often it occurs.
MU_MEAN, MU_SD, SIGMA2_SHAPE, SIGMA2_SCALE, WEIGHT_SHAPE, PAIRS = range(6)
NAMES = ("mu[0]", "mu[1]", "sigma[0]", "sigma[1]", "weight[0]")


@helper
def log_shares(y: float, theta: np.ndarray, first: float, second: float) -> tuple[float, float]:
    """Each component's log density at y. `first` and `second` are log(weight / sigma)."""
    gap0, gap1 = (y - theta[0]) / theta[2], (y - theta[1]) / theta[3]
    return first - gap0**2 / 2, second - gap1**2 / 2


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    if theta[0] >= theta[1]:
        return -np.inf
    weight = theta[4]
    total = (data[WEIGHT_SHAPE] - 1) * np.log(weight * (1 - weight))
    for k in range(2):
        total -= ((theta[k] - data[MU_MEAN]) / data[MU_SD]) ** 2 / 2
        sigma = theta[2 + k]  # the prior is on its square, hence the Jacobian's one power
        total -= (2 * data[SIGMA2_SHAPE] + 1) * np.log(sigma) + data[SIGMA2_SCALE] / sigma**2
    first, second = np.log(weight / theta[2]), np.log((1 - weight) / theta[3])
    for i in range(PAIRS, data.size, 2):
        a, b = log_shares(data[i], theta, first, second)
        total += data[i + 1] * (max(a, b) + np.log1p(np.exp(-abs(a - b))))
    return total


@helper
def draw_component(
    k: int,
    n: float,
    total: float,
    squares: float,
    theta: np.ndarray,
    data: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """The normal model's two conditionals. The sums are of deviations from the current mean."""
    sigma2 = (data[SIGMA2_SCALE] + squares / 2) / rng.standard_gamma(data[SIGMA2_SHAPE] + n / 2)
    prior_precision = data[MU_SD] ** -2
    precision = prior_precision + n / sigma2
    pull = prior_precision * (data[MU_MEAN] - theta[k]) + total / sigma2
    theta[k] += rng.normal(pull / precision, precision**-0.5)
    theta[2 + k] = np.sqrt(sigma2)


@update
def sweep(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    # Give each observation a label. Only each component's count and sums are needed afterwards.
    first, second = np.log(theta[4] / theta[2]), np.log((1 - theta[4]) / theta[3])
    n0 = n1 = total0 = total1 = squares0 = squares1 = 0.0
    for i in range(PAIRS, data.size, 2):
        y, copies = data[i], data[i + 1]
        a, b = log_shares(y, theta, first, second)
        chance = 1 / (1 + np.exp(b - a))
        in0 = int(rng.random() < chance) if copies == 1 else rng.binomial(int(copies), chance)
        in1, gap0, gap1 = copies - in0, y - theta[0], y - theta[1]
        n0, total0, squares0 = n0 + in0, total0 + in0 * gap0, squares0 + in0 * gap0**2
        n1, total1, squares1 = n1 + in1, total1 + in1 * gap1, squares1 + in1 * gap1**2

    draw_component(0, n0, total0, squares0, theta, data, rng)
    draw_component(1, n1, total1, squares1, theta, data, rng)
    theta[4] = rng.beta(data[WEIGHT_SHAPE] + n0, data[WEIGHT_SHAPE] + n1)
    if theta[0] > theta[1]:  # the labels have switched: switch them back
        theta[0], theta[1], theta[2], theta[3] = theta[1], theta[0], theta[3], theta[2]
        theta[4] = 1 - theta[4]


def expectation_maximisation(
    y: np.ndarray, steps: int = 200, floor: float = 0.0
) -> dict[str, float]:
    """The maximum likelihood estimate. `floor`, added to the squares, keeps sigma above 0."""
    mu, sigma, weight = np.quantile(y, [0.1, 0.9]), np.full(2, y.std()), np.full(2, 0.5)
    for _ in range(steps):
        # Where Gibbs gives an observation to one component, EM shares it between both.
        shares = softmax(np.log(weight / sigma) - ((y[:, None] - mu) / sigma) ** 2 / 2, axis=1)
        n = shares.sum(axis=0)
        mu, weight = y @ shares / n, n / len(y)
        sigma = np.sqrt((floor + ((y[:, None] - mu) ** 2 * shares).sum(axis=0)) / n)
    order = np.argsort(mu)
    return dict(zip(NAMES, map(float, (*mu[order], *sigma[order], weight[order[0]])), strict=True))


class Mixture(SampleModel):
    variables = ("mu", "sigma", "weight")
    fewest_rows = 10
    prior_families = {"mu": (Normal,), "sigma2": (InverseGamma,), "weight": (Beta,)}
    default_scaling = {
        "mu": "centred on the sample mean, with 3 times the sample's standard deviation",
        "sigma2": "scaled to 0.01 times the sample's variance",
    }

    def take_data(self) -> None:
        self.y = self.table["y"]
        self.values, which = np.unique(self.y, return_inverse=True)
        self.copies = np.bincount(which, self.table.weights)
        self.mean, self.sd = self.table_moments("y")
        if len(self.values) < 4:
            raise InputError(
                f"{self.table.source}, column {self.table.headers['y']!r}: a mixture needs at "
                f"least 4 different values, and there are {len(self.values)}."
            )
        self.cost = 100.0 + 25.0 * len(self.values)
        some = self.y[self.some_records(20_000)]
        self.start = expectation_maximisation(some, floor=0.02 * self.sd**2)
        self.start["mu[1]"] = max(self.start["mu[1]"], self.start["mu[0]"] + self.sd / 100)

    def default_priors(self) -> dict[str, Prior]:
        # These must be proper: a component can be left with no observations.
        return {
            "mu": Normal(self.mean, 3 * self.sd),
            "sigma2": InverseGamma(1, 0.01 * self.sd**2),
            "weight": Beta(2, 2),
        }

    def require_proper(self) -> None:
        if not (self.priors["sigma2"].shape > 0 and self.priors["sigma2"].scale > 0):
            raise InputError(
                "A mixture's posterior is improper unless the prior on sigma2 is proper."
            )
        if self.priors["weight"].a != self.priors["weight"].b:
            raise InputError("The labels are interchangeable, so give weight a prior beta(a, a).")

    def row_by_row_pymc_model(self) -> "pm.Model":
        return self._pymc_model(summarised=False)

    def summarised_pymc_model(self) -> "pm.Model":
        return self._pymc_model(summarised=True)

    def _pymc_model(self, summarised: bool) -> "pm.Model":
        import pymc as pm

        on_mu, on_sigma2, on_weight = (self.priors[name] for name in self.prior_families)
        start = np.array(list(self.start.values()))
        with pm.Model() as model:
            numbers = [on_mu.mean, on_mu.sd, on_sigma2.shape, on_sigma2.scale, on_weight.a]
            given = pm.Data("hyperparameters", np.array(numbers, dtype=float))
            ordered = pm.distributions.transforms.ordered
            mu = pm.Normal("mu", given[0], given[1], shape=2, transform=ordered, initval=start[:2])
            sigma2 = pm.InverseGamma("sigma2", given[2], given[3], shape=2, initval=start[2:4] ** 2)
            sigma = pm.Deterministic("sigma", sigma2**0.5)
            first = pm.Beta("first_weight", given[4], given[4], initval=start[4])
            weight = pm.Deterministic("weight", pm.math.stack([first, 1 - first]))
            if summarised:
                each = pm.logp(
                    pm.NormalMixture.dist(weight, mu, sigma), pm.Data("values", self.values)
                )
                pm.Potential("y", each * pm.Data("copies", self.copies.astype(float)))
            else:
                pm.NormalMixture("y", weight, mu, sigma, observed=pm.Data("y_data", self.y))
        return model

    @property
    def names(self) -> tuple[str, ...]:
        return (*NAMES, "weight[1]")

    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        return {"weight[1]": 1 - draws.flat("weight[0]")}

    def natural_target(self) -> Target:
        on_mu, on_sigma2, on_weight = (self.priors[name] for name in self.prior_families)
        numbers = on_mu.mean, on_mu.sd, on_sigma2.shape, on_sigma2.scale, on_weight.a
        data = np.r_[numbers, np.column_stack([self.values, self.copies]).ravel()]
        bounds = {"sigma[0]": (0, None), "sigma[1]": (0, None), "weight[0]": (0, 1)}
        return Target(log_density, self.start, bounds, data, sweep=sweep)

    def target(self) -> Target:
        return replace(
            self.natural_target(),
            report=lambda theta: dict(zip(self.names, (*theta, 1 - theta[4]), strict=True)),
        )

    def log_priors(self, draws: Draws) -> dict[str, np.ndarray]:
        mu, sigma = draws.select(NAMES[:2]).values, draws.select(NAMES[2:4]).values
        return {
            "mu": self.priors["mu"].log_density(mu).sum(axis=0),
            "sigma": (self.priors["sigma2"].log_density(sigma**2) + np.log(sigma)).sum(axis=0),
            "weight": self.priors["weight"].log_density(draws.flat("weight[0]")),
        }

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray:
        shares = at["weight[0]"], 1 - at["weight[0]"]
        parts = [
            np.log(share) + stats.norm.logpdf(self.y, at[f"mu[{k}]"], at[f"sigma[{k}]"])
            for k, share in enumerate(shares)
        ]
        return np.logaddexp(*parts)

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        y = self.table.headers["y"]
        parts = (f"weight[{k}] × Normal(mean=mu[{k}], sd=sigma[{k}])" for k in range(2))
        meanings = {"mu": "the two means", "sigma": "the two sds", "weight": "the two shares"}
        return [f"{y} ~ {' + '.join(parts)}", "mu[0] < mu[1]"], meanings

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        labels = ("lower mean", "upper mean", "lower sd", "upper sd", "lower share")
        return [
            Quantity(label, draws.flat(name)) for label, name in zip(labels, NAMES, strict=True)
        ]

    def headline(self, answers: Mapping[str, Answer]) -> str:
        return (
            f"The two groups of {self.table.headers['y']} have means "
            f"{interval(answers['lower mean'])} and {interval(answers['upper mean'])}. "
            f"The lower group's share is {interval(answers['lower share'])}."
        )

    def caveats(self, draws: Draws) -> list[str]:
        low, high, *sigmas = draws.select(NAMES[:4]).values
        if np.mean(high - low < np.minimum(*sigmas)) < 0.05:
            return []
        return [
            "The two means may well be within one sd of each other, so these data do not show a "
            "lower and an upper group. Try the model normal."
        ]

    def in_prose(self) -> tuple[str, str]:
        method = f"a Bayesian mixture of two normal distributions for {self.table.headers['y']}"
        return method, self.counted("observations")

    def simulate(
        self, at: Mapping[str, np.ndarray], rows: int, rng: np.random.Generator
    ) -> np.ndarray:
        lower = rng.random((len(at["mu[0]"]), rows)) < at["weight[0]"]
        mu, sigma = (np.where(lower, at[f"{n}[0]"], at[f"{n}[1]"]) for n in ("mu", "sigma"))
        return rng.normal(mu, sigma)
