"""Random-effects meta-analysis of 2×2 tables, with exact binomial arms.

Nothing is added to zero cells. The usual half is used only to choose starts and step sizes.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from bayes_epi.draws import Draws, element_names
from bayes_epi.errors import InputError
from bayes_epi.models import roles
from bayes_epi.models.count_models import softplus
from bayes_epi.models.counts import whole_counts
from bayes_epi.models.data_model import DataModel, interval
from bayes_epi.priors import HalfNormal, Normal, Prior
from bayes_epi.problem import Quantity
from bayes_epi.result import Answer, Predictive
from bayes_epi.target import Target, density, helper, update
from bayes_epi.wording import percent, ratio

if TYPE_CHECKING:
    import pymc as pm

# theta is d, tau, each study's log odds ratio delta, and each study's control log odds mu.
# `data` holds the priors, and from STUDIES on, WIDTH numbers for each study.
D_MEAN, D_SD, TAU_SD, MU_MEAN, MU_SD, STUDIES = range(6)
TREATED, N_TREATED, CONTROL, N_CONTROL, TREATED_INFORMATION, CONTROL_INFORMATION, WIDTH = range(7)
MOST_STUDIES = 500
FUNNEL = "the posterior narrows as tau nears 0, where one fixed proposal cannot follow"


@helper
def study_density(i: int, delta: float, mu: float, data: np.ndarray) -> float:
    """The log likelihood of study i's two arms, with the prior on its baseline."""
    row = STUDIES + WIDTH * i
    control = data[row + CONTROL] * mu - data[row + N_CONTROL] * softplus(mu)
    treated = data[row + TREATED] * (mu + delta) - data[row + N_TREATED] * softplus(mu + delta)
    return control + treated - ((mu - data[MU_MEAN]) / data[MU_SD]) ** 2 / 2


@helper
def hyperprior(d: float, tau: float, data: np.ndarray) -> float:
    return -(((d - data[D_MEAN]) / data[D_SD]) ** 2 + (tau / data[TAU_SD]) ** 2) / 2


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    d, tau, studies = theta[0], theta[1], theta.size // 2 - 1
    total = hyperprior(d, tau, data) - studies * np.log(tau)
    for i in range(studies):
        delta, mu = theta[2 + i], theta[2 + studies + i]
        total += study_density(i, delta, mu, data) - ((delta - d) / tau) ** 2 / 2
    return total


@helper
def shape_of(i: int, data: np.ndarray) -> tuple[float, float, float]:
    """Roughly: mu's precision given delta, how far mu falls as delta rises, delta's precision."""
    treated = data[STUDIES + WIDTH * i + TREATED_INFORMATION]
    both = treated + data[STUDIES + WIDTH * i + CONTROL_INFORMATION]
    return both, treated / both, treated * (1 - treated / both)


@helper
def step_study(i: int, theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    """A Metropolis step for one study's pair, shaped like its posterior."""
    d, tau, at = theta[0], theta[1], 1 + theta.size // 2 + i
    mu_precision, slope, precision = shape_of(i, data)
    rise = rng.normal(0, 1.7 * (precision + tau**-2) ** -0.5)
    delta = theta[2 + i] + rise
    mu = theta[at] - slope * rise + rng.normal(0, 1.7 * mu_precision**-0.5)
    gain = study_density(i, delta, mu, data) - study_density(i, theta[2 + i], theta[at], data)
    gain -= ((delta - d) ** 2 - (theta[2 + i] - d) ** 2) / (2 * tau**2)
    if np.log(rng.random()) < gain:
        theta[2 + i], theta[at] = delta, mu


@helper
def step_together(
    shift: float, stretch: float, theta: np.ndarray, data: np.ndarray, rng: np.random.Generator
) -> None:
    """Move d and tau and carry every study along, which keeps the chain going at small tau."""
    d, tau, studies = theta[0], theta[1], theta.size // 2 - 1
    # The effects' own prior cancels against all but one power of the Jacobian.
    gain = hyperprior(d + shift, tau * stretch, data) - hyperprior(d, tau, data) + np.log(stretch)
    for i in range(studies):
        delta, mu = theta[2 + i], theta[2 + studies + i]
        rise = shift + (stretch - 1) * (delta - d)
        gain += study_density(i, delta + rise, mu - shape_of(i, data)[1] * rise, data)
        gain -= study_density(i, delta, mu, data)
    if np.log(rng.random()) < gain:
        for i in range(studies):
            rise = shift + (stretch - 1) * (theta[2 + i] - d)
            theta[2 + i] += rise
            theta[2 + studies + i] -= shape_of(i, data)[1] * rise
        theta[0], theta[1] = d + shift, tau * stretch


@update
def sweep(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    studies, information, total = theta.size // 2 - 1, 0.0, 0.0
    for i in range(studies):
        step_study(i, theta, data, rng)
        information += shape_of(i, data)[2]
        total += theta[2 + i]

    # d has a normal conditional.
    precision = data[D_SD] ** -2 + studies / theta[1] ** 2
    mean = (data[D_MEAN] / data[D_SD] ** 2 + total / theta[1] ** 2) / precision
    theta[0] = rng.normal(mean, precision**-0.5)

    # tau would have a standard conditional under a flat prior. Propose that; correct for ours.
    squares = 0.0
    for i in range(studies):
        squares += (theta[2 + i] - theta[0]) ** 2
    tau = np.sqrt(squares / rng.chisquare(studies - 1))
    if np.log(rng.random()) < (theta[1] ** 2 - tau**2) / (2 * data[TAU_SD] ** 2):
        theta[1] = tau

    step_together(rng.normal(0, 2.4 * information**-0.5), 1.0, theta, data, rng)
    step_together(0.0, np.exp(rng.normal(0, rng.uniform(0.1, 1.5))), theta, data, rng)


class MetaAnalysis(DataModel):
    roles = roles.STUDIES
    variables = ("d", "tau", "delta", "mu")
    fewest_rows = 2
    prior_families = {"d": (Normal,), "tau": (HalfNormal,), "mu": (Normal,)}
    unsuitable = {"metropolis": FUNNEL, "independence": FUNNEL}

    def take_data(self) -> None:
        table, self.studies = self.table, len(self.table)
        if self.studies > MOST_STUDIES:
            raise InputError(
                f"{table.source} has {self.studies:,} studies; the limit is {MOST_STUDIES}."
            )
        self.events = np.array(
            [whole_counts(table, f"events_{arm}") for arm in ("treated", "control")]
        )
        self.sizes = np.array([whole_counts(table, f"n_{arm}") for arm in ("treated", "control")])
        for arm, events, size in zip(("treated", "control"), self.events, self.sizes, strict=True):
            table.require(f"n_{arm}", size > 0, "leaves the arm empty. Remove the study.")
            complaint = (
                f"is more than {table.headers[f'n_{arm}']!r}, the size of the arm. Correct one."
            )
            table.require(f"events_{arm}", events <= size, complaint)
        if not (self.events.any() and (self.events < self.sizes).any()):
            raise InputError(
                f"{table.source}: every person has the same outcome, so there is no ratio."
            )
        risk = (self.events + 0.5) / (self.sizes + 1)
        self.logits = np.log(risk / (1 - risk))
        self.information = (self.sizes + 1) * risk * (1 - risk)
        self.cost = 400.0 * self.studies

    def default_priors(self) -> dict[str, Prior]:
        # An sd of 10 on the logit scale spans any risk, yet pins down a study with no events.
        return {"d": Normal(0, 10), "tau": HalfNormal(1), "mu": Normal(0, 10)}

    def _hyperparameters(self) -> np.ndarray:
        d, tau, mu = (self.priors[name] for name in self.prior_families)
        return np.array([d.mean, d.sd, tau.sd, mu.mean, mu.sd], dtype=float)

    def pymc_model(self) -> "pm.Model":
        """Each effect is standardised by its approximate conditional posterior.

        Centred effects suit large studies and non-centred ones small studies; this suits both.
        """
        import pymc as pm

        with pm.Model() as model:
            given = pm.Data("hyperparameters", self._hyperparameters())
            logits = pm.Data("logits", self.logits)
            weights = pm.Data("information", self.information)
            estimate, variance = logits[0] - logits[1], (1 / weights).sum(axis=0)
            tau = pm.HalfNormal("tau", given[2], initval=0.3)
            precision = 1 / (variance + tau**2)
            pooled_variance = 1 / (precision.sum() + given[1] ** -2)
            pooled = pooled_variance * ((precision * estimate).sum() + given[0] / given[1] ** 2)

            def standardised(name: str, mean: Any, sd: Any, centre: Any, scale: Any) -> Any:
                start = np.zeros(() if name == "d" else self.studies)
                shifted = (mean - centre) / scale
                z = pm.Normal(f"{name}_z", shifted, sd / scale, shape=start.shape, initval=start)
                return pm.Deterministic(name, centre + scale * z)

            d = standardised("d", given[0], given[1], pooled, pooled_variance**0.5)
            trust = tau**2 * precision
            shrunk = d + trust * (estimate - d)
            delta = standardised("delta", d, tau, shrunk, (trust * variance) ** 0.5)
            both = weights.sum(axis=0)
            baseline = (weights[0] * (logits[0] - delta) + weights[1] * logits[1]) / both
            mu = standardised("mu", given[3], given[4], baseline, both**-0.5)
            pm.Binomial(
                "events",
                n=pm.Data("sizes", self.sizes).astype("int64"),
                logit_p=pm.math.stack([mu + delta, mu]),
                observed=pm.Data("events_data", self.events),
            )
        return model

    def target(self) -> Target:
        rows = [self.events[0], self.sizes[0], self.events[1], self.sizes[1], *self.information]
        delta = self.logits[0] - self.logits[1]
        names = ["d", "tau", *(n for v in ("delta", "mu") for n in element_names(v, delta.shape))]
        start = dict(zip(names, np.r_[delta.mean(), 0.5, delta, self.logits[1]], strict=True))
        data = np.r_[self._hyperparameters(), np.column_stack(rows).ravel()]
        return Target(log_density, start, {"tau": (0, None)}, data, sweep=sweep)

    def log_terms(self, draws: Draws) -> dict[str, np.ndarray]:
        if terms := super().log_terms(draws):
            d, tau, *delta = draws.select(self.free_names[: 2 + self.studies]).values
            with np.errstate(all="ignore"):
                terms["delta"] = (-(((delta - d) / tau) ** 2) / 2 - np.log(tau)).sum(axis=0)
                terms[""] = terms[""] - terms["delta"]
        return terms

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        headers = self.table.headers
        return [
            f"{headers['events_control']} ~ Binomial({headers['n_control']}, logit p = mu)",
            f"{headers['events_treated']} ~ Binomial({headers['n_treated']}, logit p = mu + delta)",
            "delta ~ Normal(mean=d, sd=tau)",
        ], {
            "d": "the pooled log odds ratio",
            "tau": "the sd of the log odds ratio between studies",
            "delta": "each study's log odds ratio",
            "mu": "each study's log odds in the control arm",
        }

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        d, tau = draws.flat("d"), draws.flat("tau")
        # The typical variance within a study, after Higgins and Thompson (2002).
        w = 1 / (1 / self.information).sum(axis=0)
        within = (self.studies - 1) * w.sum() / (w.sum() ** 2 - w @ w)
        return [
            Quantity("pooled odds ratio", np.exp(d), "ratio"),
            Quantity("odds ratio in a new study", np.exp(rng.normal(d, tau)), "ratio"),
            Quantity("heterogeneity, tau", tau),
            Quantity("heterogeneity, I²", tau**2 / (tau**2 + within)),
        ]

    def forest(self, draws: Draws) -> list[Quantity]:
        given = self.table["study"] if "study" in self.table else range(1, self.studies + 1)
        labels = [label if isinstance(label, str) else f"Study {label:g}" for label in given]
        with np.errstate(all="ignore"):
            odds = self.events / (self.sizes - self.events)
            crude = odds[0] / odds[1]
        return [
            Quantity(label, np.exp(draws.flat(f"delta[{i}]")), "ratio", observed=float(crude[i]))
            for i, label in enumerate(labels)
        ]

    def headline(self, answers: Mapping[str, Answer]) -> str:
        pooled, new = answers["pooled odds ratio"], answers["odds ratio in a new study"]
        return (
            f"The pooled odds ratio, treated against control, is {interval(pooled)}. The "
            f"probability that it is below 1 is {percent(1 - pooled.above_one)}. The studies "
            f"differ by tau = {interval(answers['heterogeneity, tau'])}, so a new study's odds "
            f"ratio has the 95% prediction interval {ratio(new.q025)} to {ratio(new.q975)}."
        )

    def predictive(self, draws: Draws, rng: np.random.Generator) -> Predictive:
        some, rows = self.for_simulation(draws)
        # Each study's own effect would fit it by construction, so draw the effects afresh.
        baselines = np.hstack([some[f"mu[{i}]"] for i in rows])
        logits = rng.normal(baselines + some["d"], some["tau"])
        sizes = self.sizes[0, rows]
        replicated = rng.binomial(sizes.astype(int), expit(logits)) / sizes
        return Predictive(
            "risk if treated", self.events[0, rows] / sizes, replicated, rows + 1.0, "study"
        )
