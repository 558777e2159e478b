"""Random-effects meta-analysis, with exact likelihoods: nothing is added to zero cells."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats
from scipy.special import expit

from bayes_epi.answers.narrative import FitEvidence, Quantity
from bayes_epi.draws import Draws, element_names
from bayes_epi.errors import InputError
from bayes_epi.io.tables.matching import column_option
from bayes_epi.io.tables.table import Reading, Table
from bayes_epi.models.columns import roles
from bayes_epi.models.data_model import DataModel
from bayes_epi.models.meta_analysis_model import pooled_rows, summaries
from bayes_epi.models.meta_analysis_model.columns import (
    COUNTS,
    ESTIMATE,
    NAMING_ESTIMATES,
    Offer,
    count_columns,
)
from bayes_epi.models.meta_analysis_model.density import log_density, sweep
from bayes_epi.models.meta_analysis_model.estimates import from_counts
from bayes_epi.models.meta_analysis_model.estimates_model import EstimatesMetaAnalysis
from bayes_epi.models.meta_analysis_model.measures import ODDS_RATIO
from bayes_epi.models.meta_analysis_model.studies import (
    Studies,
    require_one_row_a_study,
    studies_in,
)
from bayes_epi.models.phrases import interval
from bayes_epi.posterior.target import Target
from bayes_epi.priors import HalfNormal, Normal, Prior
from bayes_epi.result import Answer, Predictive
from bayes_epi.wording import count

if TYPE_CHECKING:
    import pymc as pm

LIKELIHOODS = ("conditional", "control-baseline")
FUNNEL = "the posterior narrows as tau nears 0, where one fixed proposal cannot follow"


def class_for(data: Any, columns: Mapping[str, str], options: Mapping[str, str]) -> type[DataModel]:
    return MetaAnalysis if Offer(data, columns, options).is_exact() else EstimatesMetaAnalysis


class MetaAnalysis(DataModel):
    roles = roles.STUDIES
    option_names = ("likelihood", "measure", "formula")
    unsuitable = {"metropolis": FUNNEL, "independence": FUNNEL}

    @classmethod
    def read(
        cls, data: Any, columns: Mapping[str, str], options: Mapping[str, str], reading: Reading
    ) -> Table:
        offer = Offer(data, columns, options)
        try:
            table = super().read(data, count_columns(columns), options, reading)
        except InputError as error:
            if any(map(offer.candidates, COUNTS)):
                raise
            raise InputError(f"{error} {NAMING_ESTIMATES}") from None
        require_one_row_a_study(table)
        if not reading.keep_totals:
            pooled_rows.refuse_labelled(table)
        if offer.has_estimates:
            option = column_option(ESTIMATE, offer.candidates(ESTIMATE)[0])
            note = f"Used the counts, not the estimates beside them. To pool those, add {option}."
            return replace(table, notes=(*table.notes, note))
        return table

    def take_data(self) -> None:
        likelihood = self.options.get("likelihood", LIKELIHOODS[0]).lower().replace("_", "-")
        if likelihood not in LIKELIHOODS:
            raise InputError(f"--likelihood is {' or '.join(LIKELIHOODS)}, not {likelihood!r}.")
        self.baselines, self.studies = likelihood == "control-baseline", studies_in(self.table)
        self.variables = ("d", "tau", "delta", "mu") if self.baselines else ("d", "tau", "delta")
        self.prior_families = {"d": (Normal,), "tau": (HalfNormal,)}
        self.cost = 400.0 * self.studies.count
        if self.baselines:
            self.prior_families |= {"mu": (Normal,)}
        else:
            self.prior_advice = " Only --likelihood control-baseline has baselines, mu."
            self.cost += 100 * float(np.sqrt(self.studies.information.min(axis=0)).sum())

    def default_priors(self) -> dict[str, Prior]:
        # An sd of 10 on the logit scale spans any risk, yet pins down a study with no events.
        priors: dict[str, Prior] = {"d": Normal(0, 10), "tau": HalfNormal(1), "mu": Normal(0, 10)}
        return {name: priors[name] for name in self.prior_families}

    def _hyperparameters(self) -> np.ndarray:
        d, tau, mu = self.priors["d"], self.priors["tau"], self.priors.get("mu", Normal(0, 1))
        return np.array([d.mean, d.sd, tau.sd, mu.mean, mu.sd], dtype=float)

    def row_by_row_pymc_model(self) -> "pm.Model":
        from bayes_epi.models.meta_analysis_model.graphs import pymc_model

        return pymc_model(self.studies, self._hyperparameters(), self.baselines)

    def target(self) -> Target:
        studies = self.studies
        treated, control = studies.logits
        start = {"d": float(np.mean(treated - control)), "tau": 0.5}
        start |= zip(element_names("delta", control.shape), treated - control, strict=True)
        if self.baselines:
            start |= zip(element_names("mu", control.shape), control, strict=True)
        counts = [studies.events[0], studies.sizes[0], studies.events[1], studies.sizes[1]]
        rows = np.column_stack([*counts, *studies.information])
        data = np.r_[studies.count, self.baselines, self._hyperparameters(), rows.ravel()]
        return Target(log_density, start, {"tau": (0, None)}, data, sweep=sweep)

    def log_hierarchy(self, draws: Draws) -> dict[str, np.ndarray]:
        d, tau, *delta = draws.select(self.free_names[: 2 + self.studies.count]).values
        return {"delta": stats.norm.logpdf(delta, d, tau).sum(axis=0)}

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        headers = self.table.headers
        treated, control = headers["events_treated"], headers["events_control"]
        meanings = {
            "d": "the pooled log odds ratio",
            "tau": "the sd of the log odds ratio between studies",
            "delta": "each study's log odds ratio",
        }
        lines = [f"{treated} given {treated} + {control} ~ Hypergeometric(log odds ratio = delta)"]
        if self.baselines:
            meanings["mu"] = "each study's log odds in the control arm"
            lines = [
                f"{control} ~ Binomial({headers['n_control']}, logit p = mu)",
                f"{treated} ~ Binomial({headers['n_treated']}, logit p = mu + delta)",
            ]
        return [*lines, "delta ~ Normal(mean=d, sd=tau)"], meanings

    def in_prose(self) -> tuple[str, str]:
        likelihood = "the exact conditional (hypergeometric) likelihood"
        if self.baselines:
            likelihood = "binomial arms and a baseline for each control arm"
        people, events = count(self.studies.sizes.sum()), count(self.studies.events.sum())
        return (
            f"a Bayesian random-effects meta-analysis of odds ratios, with {likelihood},",
            f"{self.counted('studies')} ({people} people, {events} events)",
        )

    def key_names(self) -> tuple[list[str], list[str]]:
        return ["d"], ["tau"]

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        d, tau = draws.flat("d"), draws.flat("tau")
        variances = (1 / self.studies.information).sum(axis=0)
        return [
            summaries.effect("pooled odds ratio", d, ODDS_RATIO),
            summaries.effect("odds ratio in a new study", rng.normal(d, tau), ODDS_RATIO),
            *summaries.heterogeneity(tau, variances, np.ones((self.studies.count, 1))),
        ]

    def forest(self, draws: Draws) -> list[Quantity]:
        studies, own = self.studies, from_counts(self.studies, ODDS_RATIO)
        # Where everyone or no one had the event, a study has no odds ratio of its own.
        mixed = studies.events.any(axis=0) & (studies.events < studies.sizes).any(axis=0)
        own = replace(own, values=np.where(mixed, own.values, np.nan))
        effects = [draws.flat(f"delta[{i}]") for i in range(studies.count)]
        return summaries.study_rows(self.table, own, effects)

    def headline(self, answers: Mapping[str, Answer]) -> str:
        pooled = summaries.pooled_words(answers, ODDS_RATIO)
        new = summaries.prediction_words(answers["odds ratio in a new study"], ODDS_RATIO)
        return (
            f"The pooled odds ratio, treated against control, {pooled}. The studies differ by "
            f"tau = {interval(answers[summaries.TAU])}, so {new}."
        )

    def _simulate(self, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """Events shaped (arm, data set, study). Each study's own effect would fit it by
        construction, so the effects are drawn afresh. Its expected total of events is as seen.
        """
        some, studies = draws.thinned(2_000), self.studies
        delta = rng.normal(some.flat("d"), some.flat("tau"), (studies.count, some.size)).T
        sizes, total = studies.sizes[:, None], studies.events.sum(axis=0)
        low, high = np.full(delta.shape, -60.0), np.full(delta.shape, 60.0)
        for _ in range(30):  # bisection for the log odds midway between the arms
            middle = (low + high) / 2
            risks = expit(np.array([middle + delta / 2, middle - delta / 2]))
            too_many = (sizes * risks).sum(axis=0) > total
            low, high = np.where(too_many, low, middle), np.where(too_many, middle, high)
        return stats.binom.rvs(sizes.astype(np.int64), risks, random_state=rng)

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        if self.studies.count < summaries.FEWEST_FOR_A_FIT:
            return summaries.TOO_FEW
        events = np.concatenate([self.studies.events[:, None], self._simulate(draws, rng)], axis=1)
        sets = Studies(events, self.studies.sizes[:, None])
        estimates = sets.logits[0] - sets.logits[1]
        variances = (1 / sets.information).sum(axis=0) + np.median(draws.flat("tau")) ** 2
        se = np.sqrt((1 / self.studies.information).sum(axis=0))
        return summaries.fit_evidence(estimates, variances, np.ones((se.size, 1)), se)

    def predictive(self, draws: Draws, rng: np.random.Generator, private: bool) -> Predictive:
        """A study's totals are no one's record."""
        sizes, position = self.studies.sizes[0], np.arange(1.0, self.studies.count + 1)
        replicated = self._simulate(draws, rng)[0, ::2] / sizes
        return Predictive(
            "risk if treated", self.studies.events[0] / sizes, replicated, position, "study"
        )
