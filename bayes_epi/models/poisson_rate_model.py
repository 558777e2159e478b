"""count ~ Poisson(mu × exposure), with a conjugate gamma prior."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from bayes_epi.answers.narrative import At, FitEvidence, Quantity
from bayes_epi.answers.predictive import Simulated
from bayes_epi.answers.residuals import ROWS_CHECKED, in_file_order
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.models import bugs_priors
from bayes_epi.models.columns import roles
from bayes_epi.models.columns.counts import exposures, whole_counts
from bayes_epi.models.count_models import (
    count_residuals,
    overdispersion,
    poisson_draws,
    rate_label,
    readable_per,
)
from bayes_epi.models.data_model import DataModel
from bayes_epi.models.phrases import interval, numbers_at
from bayes_epi.posterior.target import Target, density, update
from bayes_epi.priors import Gamma, Prior
from bayes_epi.result import Answer, Predictive

if TYPE_CHECKING:
    import pymc as pm

SHAPE, RATE = range(2)  # the layout of `data`: the posterior is Gamma(SHAPE, RATE)


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    ratio = theta[0] * data[RATE] / data[SHAPE]  # near 1, so that huge counts lose no digits
    return (data[SHAPE] - 1) * np.log(ratio) - data[SHAPE] * (ratio - 1)


@update
def draw_rate(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    theta[0] = rng.standard_gamma(data[SHAPE]) / data[RATE]


class PoissonRate(DataModel):
    roles = roles.RATE
    variables = ("mu",)
    prior_families = {"mu": (Gamma,)}

    def take_data(self) -> None:
        self.counts, self.exposure = whole_counts(self.table, "count"), exposures(self.table)
        weights = self.table.weights
        self.events, self.time = weights @ self.counts, weights @ self.exposure
        self.per = readable_per((self.events + 0.5) / self.time) if "exposure" in self.table else 1

    def default_priors(self) -> dict[str, Prior]:
        return {"mu": Gamma(0.5, 0)}  # Jeffreys' prior, the same in any unit of exposure

    def require_proper(self) -> None:
        if self._posterior()[SHAPE] == 0:
            raise InputError(
                f"{self.table.source}, column {self.table.headers['count']!r}: every count is 0 "
                "and the prior's shape is 0, so the posterior is improper. Use a shape above 0."
            )

    def row_by_row_pymc_model(self) -> "pm.Model":
        return self._pymc_model(self.counts, self.exposure)

    def summarised_pymc_model(self) -> "pm.Model":
        return self._pymc_model(np.array([self.events]), np.array([self.time]))

    def _pymc_model(self, counts: np.ndarray, exposure: np.ndarray) -> "pm.Model":
        import pymc as pm

        from bayes_epi.models import pymc_priors

        with pm.Model() as model:
            mu = pymc_priors.positive("mu", self.priors["mu"], self.target().start["mu"])
            expected = mu * pm.Data("exposure", exposure)
            pm.Poisson("count", expected, observed=pm.Data("count_data", counts))
        return model

    def bugs_lines(self) -> tuple[list[str], dict[str, Any], dict[str, float]]:
        start = self.target().start["mu"]
        lines = [
            "for (i in 1:N) { count[i] ~ dpois(mu * exposure[i]) }",
            bugs_priors.positive("mu", self.priors["mu"], start),
        ]
        return lines, {"count": self.counts, "exposure": self.exposure}, {"mu": start}

    def _posterior(self) -> np.ndarray:
        prior = self.priors["mu"]
        return np.array([prior.shape + self.events, prior.rate + self.time])

    def target(self) -> Target:
        data = self._posterior()
        # With one parameter, the full conditional is the posterior itself.
        return Target(
            log_density,
            start={"mu": data[SHAPE] / data[RATE]},
            bounds={"mu": (0, None)},
            data=data,
            sweep=draw_rate,
            draw=draw_rate,
        )

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray:
        return stats.poisson.logpmf(self.counts, at["mu"] * self.exposure)

    def closed_forms(self) -> dict[str, Any]:
        shape, rate = self._posterior()
        return {"mu": stats.gamma(shape, scale=1 / rate)}

    def _per(self) -> str:
        headers = self.table.headers
        return f"per unit of {headers['exposure']}" if "exposure" in headers else "per period"

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        headers = self.table.headers
        mean = f"mu × {headers['exposure']}" if "exposure" in headers else "mu"
        return [f"{headers['count']} ~ Poisson({mean})"], {"mu": f"the rate {self._per()}"}

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        mu = draws.flat("mu")
        if "exposure" in self.table:
            return [Quantity("rate", mu, per=self.per)]
        return [Quantity("rate", mu), Quantity("count in a new period", rng.poisson(mu), "count")]

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        header = self.table.headers.get("exposure", "exposure")
        sizes = numbers_at(at, {"exposure": header})["exposure"]
        means = [size * draws.flat("mu") for size in sizes]
        return [
            Quantity(
                f"count in {header} {size:.10g}", poisson_draws(mean, rng), "count", simulated=True
            )
            for size, mean in zip(sizes, means, strict=True)
        ]

    def headline(self, answers: Mapping[str, Answer]) -> str:
        counted = self.table.headers["count"]
        if unit := self.table.headers.get("exposure"):
            return f"The rate of {counted} is {interval(answers['rate'], unit)}."
        return f"The rate of {counted} per period is {interval(answers['rate'])}."

    def caveats(self, draws: Draws) -> list[str]:
        means = draws.flat("mu").mean() * self.exposure
        return overdispersion(self.counts, means, means, self.table.weights, parameters=1)

    def in_prose(self) -> tuple[str, str]:
        headers = self.table.headers
        time = f" in {self.time:,.6g} {headers['exposure']}" if "exposure" in headers else ""
        sample = f"{self.counted('counts')} ({self.events:,.0f} events{time})"
        return f"a Bayesian Poisson model for the rate of {headers['count']}", sample

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        if self.counts.max() <= 1:
            return FitEvidence(
                [], "events that happen at most once cannot show a misfit to one rate"
            )
        rows = self.some_records(ROWS_CHECKED)
        rates, exposure = np.full(len(rows), draws.flat("mu").mean()), self.exposure[rows]
        residuals = count_residuals(
            self.counts[rows], rates, exposure, np.ones((len(rows), 1)), rng
        )
        if not residuals.freedom:
            return FitEvidence([], "one count fits any rate")
        measures = residuals.scatter(counts=True)
        if len(rows) == len(self.table) == self.table.records and in_file_order(self.counts):
            measures += residuals.serial(rows, "neighbouring rows")
        return self.scoped(FitEvidence(measures), len(rows))

    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None:
        some, rows = self.for_simulation(draws)
        headers, exposure = self.table.headers, self.exposure[rows]
        label = rate_label(headers["count"], self.per, headers.get("exposure"))
        replicated = poisson_draws(some["mu"] * exposure, rng)
        simulated = Simulated(
            label, self.counts[rows], replicated, exposure / self.per, np.ones(len(rows)), private
        )
        return simulated.along(rows + 1.0, "row")
