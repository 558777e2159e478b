"""count ~ Poisson((alpha + beta × t) × exposure), where t counts from the earliest time.

Every rate is positive exactly when the first and the last are. The samplers therefore work with
those two rates, which turns a slanting constraint into two plain bounds. The map is linear, so
it needs no Jacobian.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from bayes_epi.answers.narrative import At, FitEvidence, Quantity
from bayes_epi.answers.predictive import Simulated
from bayes_epi.answers.residuals import ROWS_CHECKED
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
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
from bayes_epi.posterior.target import Target, density, helper
from bayes_epi.priors import Flat, Normal, Prior
from bayes_epi.result import Answer, Predictive
from bayes_epi.wording import percent

if TYPE_CHECKING:
    import pymc as pm

# The layout of `data`. From PAIRS on come (t, count) for each time with any events.
SPAN, EXPOSURE_SUM, EXPOSURE_TIME_SUM = range(3)
ALPHA_MEAN, ALPHA_PRECISION, BETA_MEAN, BETA_PRECISION, PAIRS = range(3, 8)


@helper
def log_posterior(alpha: float, beta: float, data: np.ndarray) -> float:
    if alpha <= 0 or alpha + beta * data[SPAN] <= 0:
        return -np.inf
    total = -alpha * data[EXPOSURE_SUM] - beta * data[EXPOSURE_TIME_SUM]
    for i in range(PAIRS, data.size, 2):
        total += data[i + 1] * np.log(alpha + beta * data[i])
    total -= data[ALPHA_PRECISION] * (alpha - data[ALPHA_MEAN]) ** 2 / 2
    return total - data[BETA_PRECISION] * (beta - data[BETA_MEAN]) ** 2 / 2


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    return log_posterior(theta[0], theta[1], data)


@density
def log_density_of_ends(ends: np.ndarray, data: np.ndarray) -> float:
    return log_posterior(ends[0], (ends[1] - ends[0]) / data[SPAN], data)


class PoissonTrend(DataModel):
    roles = roles.TREND
    variables = ("alpha", "beta")
    fewest_rows = 3
    prior_families = {"alpha": (Flat, Normal), "beta": (Flat, Normal)}

    def take_data(self) -> None:
        self.counts, self.exposure = whole_counts(self.table, "count"), exposures(self.table)
        self.origin = float(self.table["time"].min())
        self.t = self.table["time"] - self.origin
        self.span = float(self.t.max())
        if self.span == 0:
            raise InputError(
                f"{self.table.source}, column {self.table.headers['time']!r}: every row has the "
                "same time, so the slope's posterior is improper. Use the model poisson-rate."
            )
        # Rows that share a time act as one row with their summed count and exposure.
        times, group = np.unique(self.t, return_inverse=True)
        events, time = (
            np.bincount(group, self.table.weights * c) for c in (self.counts, self.exposure)
        )
        self.pooled = times, events, time
        self.per = (
            readable_per((events.sum() + 0.5) / time.sum()) if "exposure" in self.table else 1
        )
        self.cost = 50.0 + 6.0 * len(times)

    def default_priors(self) -> dict[str, Prior]:
        return {"alpha": Flat(), "beta": Flat()}

    def row_by_row_pymc_model(self) -> "pm.Model":
        import pymc as pm

        with pm.Model() as model:
            expected = self._pymc_expected(self.t, self.exposure)
            pm.Poisson("count", expected, observed=pm.Data("count_data", self.counts))
        return model

    def summarised_pymc_model(self) -> "pm.Model":
        """On the pooled rows, and without the factorials, which cost more than all the rest."""
        import pymc as pm

        t, counts, exposure = self.pooled
        with pm.Model() as model:
            expected = self._pymc_expected(t, exposure)
            pm.Potential("count", pm.Data("count_data", counts) * pm.math.log(expected) - expected)
        return model

    def _pymc_expected(self, t: np.ndarray, exposure: np.ndarray) -> Any:
        import pymc as pm

        from bayes_epi.models.pymc_priors import above

        start = self.natural_target().start
        alpha = above("alpha", self.priors["alpha"], 0.0, start["alpha"])
        steepest_fall = -alpha / pm.Data("span", self.span)
        beta = above("beta", self.priors["beta"], steepest_fall, start["beta"])
        return (alpha + beta * pm.Data("t", t)) * pm.Data("exposure", exposure)

    def bugs_lines(self) -> tuple[list[str], dict[str, Any], dict[str, float]]:
        first, last = self._rough_ends()
        far = float(f"{1e3 * max(first, last):.0e}")
        lines = [
            "for (i in 1:N) { count[i] ~ dpois((alpha + beta * t[i]) * exposure[i]) }",
            f"alpha ~ dunif(0, {far:g})  # flat, wherever the first and last rates are positive",
            f"last ~ dunif(0, {far:g})",
            "beta <- (last - alpha) / max(t)",
        ]
        data: dict[str, Any] = {"count": self.counts, "t": self.t, "exposure": self.exposure}
        for name, prior in self.priors.items():
            if isinstance(prior, Normal):  # a normal prior acts like one more observation
                lines.append(f"{name}.prior ~ dnorm({name}, {prior.sd**-2:.12g})")
                data[f"{name}.prior"] = prior.mean
        return lines, data, {"alpha": first, "last": last}

    def _data(self) -> np.ndarray:
        t, counts, exposure = self.pooled
        priors = [
            (prior.mean, prior.sd**-2) if isinstance(prior, Normal) else (0, 0)
            for prior in (self.priors["alpha"], self.priors["beta"])
        ]
        pairs = np.column_stack([t, counts])[counts > 0]
        return np.r_[self.span, exposure.sum(), exposure @ t, np.ravel(priors), pairs.ravel()]

    def _rough_ends(self) -> np.ndarray:
        """Start values, by sharing each count between the two ends (the EM algorithm)."""
        t, counts, exposure = self.pooled
        nearness = np.array([1 - t / self.span, t / self.span])
        ends = np.ones(2)
        for _ in range(100):
            shares = ends * (nearness @ (counts / (ends @ nearness)))
            ends = (shares + 1) / (nearness @ exposure)
        return ends

    def target(self) -> Target:
        first, last = self._rough_ends()
        return Target(
            log_density_of_ends,
            start={"first rate": first, "last rate": last},
            bounds={"first rate": (0, None), "last rate": (0, None)},
            data=self._data(),
            report=lambda ends: {"alpha": ends[0], "beta": (ends[1] - ends[0]) / self.span},
        )

    def natural_target(self) -> Target:
        first, last = self._rough_ends()
        start = {"alpha": first, "beta": (last - first) / self.span}
        return Target(log_density, start, {"alpha": (0, None)}, self._data())

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray:
        rates = at["alpha"] + at["beta"] * self.t
        return stats.poisson.logpmf(self.counts, rates * self.exposure)

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        headers = self.table.headers
        rate = "alpha + beta × t"
        mean = f"({rate}) × {headers['exposure']}" if "exposure" in headers else rate
        lines = [
            f"{headers['count']} ~ Poisson({mean})",
            f"t = {headers['time']} − {self.origin:.10g}",
            f"{rate} > 0 at every observed time",
        ]
        return lines, {
            "alpha": f"the rate at {headers['time']} {self.origin:.10g}",
            "beta": f"the change in the rate {self._each()}",
        }

    def _each(self) -> str:
        header = self.table.headers["time"]
        in_years = "time" in self.table.dated or header.lower() == "year"
        return "each year" if in_years else f"for each unit of {header}"

    def _when(self, t: float) -> str:
        return f"{self.table.headers['time']} {self.origin + t:.10g}"

    def _next(self) -> tuple[float, str]:
        """One usual step after the last time."""
        t = self.span + float(np.median(np.diff(self.pooled[0])))
        return t, self._when(t)

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        beta = draws.flat("beta")
        return [
            Quantity("change in the rate", beta, per=self.per),
            Quantity("P(beta < 0)", beta < 0, "probability"),
            *self.predictions(draws, {}, rng),
        ]

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        headers = {"exposure": "exposure"} | self.table.headers
        given = numbers_at(at, {role: headers[role] for role in ("time", "exposure")})
        found = []
        for t in [time - self.origin for time in given.get("time", ())] or [self._next()[0]]:
            # A falling line may pass zero beyond the data.
            rate = np.maximum(draws.flat("alpha") + draws.flat("beta") * t, 0)
            found.append(Quantity(f"rate at {self._when(t)}", rate, per=self.per))
            for size in given.get("exposure", self.pooled[2][-1:]):
                where = self._when(t)
                if "exposure" in given:
                    where += f", {headers['exposure']} {size:.10g}"
                found.append(
                    Quantity(
                        f"count at {where}",
                        poisson_draws(rate * size, rng),
                        "count",
                        simulated=True,
                    )
                )
        return found

    def headline(self, answers: Mapping[str, Answer]) -> str:
        headers, when = self.table.headers, self._next()[1]
        same = ", at the latest exposure," if "exposure" in headers else ""
        change = interval(answers["change in the rate"], headers.get("exposure", ""))
        return (
            f"The rate of {headers['count']} changes by {change} "
            f"{self._each()}. The probability that it is falling is "
            f"{percent(answers['P(beta < 0)'].mean)}. The 95% predictive interval for the count "
            f"at {when}{same} is {interval(answers[f'count at {when}'])}."
        )

    def caveats(self, draws: Draws) -> list[str]:
        alpha, beta = draws.flat("alpha"), draws.flat("beta")
        means = (alpha.mean() + beta.mean() * self.t) * self.exposure
        caveats = overdispersion(self.counts, means, means, self.table.weights, parameters=2)
        t, when = self._next()
        if (share := np.mean(alpha + beta * t < 0)) > 0.01:
            caveats.append(
                f"In {share:.0%} of draws the line is below zero by {when}; "
                "the prediction takes the rate as 0 there."
            )
        return caveats

    def in_prose(self) -> tuple[str, str]:
        headers = self.table.headers
        method = f"a Bayesian Poisson model of {headers['count']}, linear in {headers['time']},"
        return method, f"{self.counted('counts')} ({self.pooled[1].sum():,.0f} events)"

    def key_names(self) -> tuple[list[str], list[str]]:
        return ["beta"], ["alpha"]

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        rows, header = self.some_records(ROWS_CHECKED), self.table.headers["time"]
        t, design = self.t[rows], np.column_stack([np.ones(len(rows)), self.t[rows]])
        rates = design @ draws.select(("alpha", "beta")).values.mean(axis=1)
        residuals = count_residuals(self.counts[rows], rates, self.exposure[rows], design, rng)
        measures = residuals.curve(t, header) + residuals.serial(
            t, f"neighbouring values of {header}"
        )
        if self.counts.max() > 1:
            measures += residuals.scatter(counts=True)
        return self.scoped(FitEvidence(measures), len(rows))

    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None:
        some, rows = self.for_simulation(draws)
        headers, exposure = self.table.headers, self.exposure[rows]
        label = rate_label(headers["count"], self.per, headers.get("exposure"))
        rates = np.maximum(some["alpha"] + some["beta"] * self.t[rows], 0)
        replicated = poisson_draws(rates * exposure, rng)
        simulated = Simulated(
            label, self.counts[rows], replicated, exposure / self.per, np.ones(len(rows)), private
        )
        return simulated.along(self.table["time"][rows], headers["time"])
