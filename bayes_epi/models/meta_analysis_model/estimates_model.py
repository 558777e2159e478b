"""Random-effects meta-analysis and meta-regression of estimates with known standard errors."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_epi.answers.narrative import At, FitEvidence, Quantity
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Reading, Table
from bayes_epi.models.data_model import DataModel
from bayes_epi.models.meta_analysis_model import pooled_rows, summaries
from bayes_epi.models.meta_analysis_model.columns import Offer, read_estimates
from bayes_epi.models.meta_analysis_model.estimates import Estimates, from_counts, from_published
from bayes_epi.models.meta_analysis_model.estimates_density import log_density, sweep
from bayes_epi.models.meta_analysis_model.measures import ODDS_RATIO, asked_for
from bayes_epi.models.meta_analysis_model.moderators import Moderators, formula_in
from bayes_epi.models.meta_analysis_model.studies import require_one_row_a_study, studies_in
from bayes_epi.models.meta_analysis_model.summaries import FEWEST_FOR_A_FIT, TAU, effect
from bayes_epi.models.meta_analysis_model.weighting import Weighting
from bayes_epi.models.phrases import interval
from bayes_epi.models.regression_model.cautions import near_collinearity
from bayes_epi.posterior.target import Target
from bayes_epi.priors import Flat, HalfNormal, HalfStudentT, Normal, Prior
from bayes_epi.result import Answer, Predictive
from bayes_epi.wording import listed

if TYPE_CHECKING:
    import pymc as pm

# The default priors' sds, in units of the estimates' size and of their spread.
EFFECT_WIDTH, TAU_WIDTH = 10.0, 2.0
STUDIES_A_TERM = 10  # the usual advice for a meta-regression
MOST_TERMS_IN_HEADLINE = 3
FLARE = "with so few studies d spreads out as tau grows, which one fixed shape cannot follow"


class EstimatesMetaAnalysis(DataModel):
    default_scaling = {
        "d": "scaled to the size of the estimates",
        "tau": "scaled to their spread",
    }

    @classmethod
    def read(
        cls, data: Any, columns: Mapping[str, str], options: Mapping[str, str], reading: Reading
    ) -> Table:
        if "likelihood" in options:
            raise InputError(
                "--likelihood is for odds ratios from counts, with no moderators. Leave it out."
            )
        table = read_estimates(data, Offer(data, columns, options), formula_in(options), reading)
        require_one_row_a_study(table)
        if not reading.keep_totals:
            pooled_rows.refuse_labelled(table)
        own = _estimates_in(table, options)
        if "estimate" in table and not reading.keep_totals:
            pooled_rows.refuse_unlabelled(table, own.values, own.se)
        return replace(table, notes=(*table.notes, own.origin))

    def take_data(self) -> None:
        self.own = _estimates_in(self.table, self.options)
        self.measure, self.x = self.own.measure, np.ones((len(self.table), 1))
        formula = formula_in(self.options)
        self.moderators = None
        if formula and (moderators := Moderators(formula, self.table)).names:
            self.moderators, self.x = moderators, np.c_[self.x, moderators.x]
        self.terms = self.moderators.names if self.moderators else ()
        self.coefficients = ("d", *self.terms)
        self.variables = (*self.coefficients, "tau")
        self.where = ", at average moderators" if self.terms else ""
        self.prior_families = {
            **dict.fromkeys(self.coefficients, (Normal, Flat)),
            "tau": (HalfNormal, HalfStudentT),
        }
        self.cost = 50.0 + (15.0 + 2 * len(self.variables)) * len(self.table)
        self.few = len(self.table) - len(self.terms) < FEWEST_FOR_A_FIT
        if self.few:
            self.unsuitable = dict.fromkeys(("grid", "metropolis", "independence"), FLARE)

    def default_priors(self) -> dict[str, Prior]:
        values, noise = self.own.values, np.median(self.own.se)
        size = float(np.hypot(np.sqrt(np.mean(values**2)), noise))
        priors: dict[str, Prior] = {"d": Normal(0, EFFECT_WIDTH * size)}
        for term, column in zip(self.terms, self.x.T[1:], strict=True):
            priors[term] = Normal(0, EFFECT_WIDTH * size / float(column.std()))
        return priors | {"tau": HalfNormal(TAU_WIDTH * float(np.hypot(values.std(ddof=1), noise)))}

    def require_proper(self) -> None:
        """A half-t of few degrees of freedom needs the data to thin its tail."""
        tau = self.priors["tau"]
        if isinstance(tau, HalfStudentT) and len(self.table) - len(self.coefficients) + tau.df <= 2:
            raise InputError(
                f"With {len(self.table)} studies, the prior {tau} leaves tau with next to no "
                "upper limit. Use half_normal(sd=...), or more degrees of freedom."
            )

    @cached_property
    def _weighting(self) -> Weighting:
        priors = [self.priors[name] for name in self.coefficients]
        normals = [(p.mean, p.sd**-2) if isinstance(p, Normal) else (0.0, 0.0) for p in priors]
        return Weighting(self.own.values, self.own.se**2, self.x, *np.array(normals).T.copy())

    def row_by_row_pymc_model(self) -> "pm.Model":
        from bayes_epi.models.meta_analysis_model.estimates_graph import pymc_model

        return pymc_model(self._weighting, self.priors)

    def target(self) -> Target:
        rough = self._weighting
        start = dict(zip(self.variables, [*rough.start, rough.tau], strict=True))
        priors = [self.priors[name].numbers for name in self.variables]
        studies = np.column_stack([self.own.values, self.own.se**2, self.x])
        data = np.r_[np.ravel(priors), rough.directions.ravel(), studies.ravel()]
        return Target(log_density, start, {"tau": (0, None)}, data, sweep=sweep)

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray:
        means = np.hstack([at[name] for name in self.coefficients]) @ self.x.T
        variances = self.own.se**2 + at["tau"] ** 2
        return -(np.log(variances) + (self.own.values - means) ** 2 / variances) / 2

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        scale, mean = self.measure.modelled, "d"
        meanings = {"d": f"the pooled {scale}{self.where}"}
        if moderators := self.moderators:
            for j, (term, centre) in enumerate(zip(self.terms, moderators.centres, strict=True)):
                mean += f" + {term} × (its value - {centre:.6g})"
                meanings[term] = f"the change in the {scale} {moderators.contrast(j)}"
        left = " that the moderators leave" if self.terms else ""
        meanings["tau"] = f"the sd of the {scale} between studies{left}"
        return [
            f"each study's estimated {scale} ~ Normal(mean=delta, sd=its standard error)",
            f"delta ~ Normal(mean={mean}, sd=tau), integrated out",
        ], meanings

    def in_prose(self) -> tuple[str, str]:
        kind = f"meta-analysis of {self.measure.modelled}s"
        if self.moderators:
            covariates = self.moderators.design.formula.covariates
            kind = f"meta-regression of {self.measure.modelled}s on {listed(covariates)}"
        likelihood = "normal likelihoods with known standard errors"
        return f"a Bayesian random-effects {kind}, with {likelihood},", self.counted("studies")

    def prior_words(self) -> str:
        words, defaults = f"{self.own.origin} {super().prior_words()}", self.default_priors()
        if any(self.priors[term] == defaults[term] for term in self.terms):
            words += " A moderator's default is that for d, for one sd of its term."
        return words

    def key_names(self) -> tuple[list[str], list[str]]:
        return list(self.coefficients), ["tau"]

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        d, tau, measure = draws.flat("d"), draws.flat("tau"), self.measure
        found = [
            effect(f"pooled {measure.name}{self.where}", d, measure),
            effect(f"{measure.name} in a new study{self.where}", rng.normal(d, tau), measure),
        ]
        if not measure.is_ratio:
            found.append(Quantity(f"P(pooled {measure.name} < 0)", d < 0, "probability"))
        found += [Quantity(label, draws.flat(term)) for label, term in self._changes().items()]
        return found + summaries.heterogeneity(tau, self.own.se**2, self.x)

    def _changes(self) -> dict[str, str]:
        """Each term, by the label of its answer."""
        if not (moderators := self.moderators):
            return {}
        return {
            f"change in the {self.measure.modelled} {moderators.contrast(j)}": term
            for j, term in enumerate(self.terms)
        }

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        if not self.moderators:
            return super().predictions(draws, at, rng)
        found, name = [], self.measure.name
        for label, terms in self.moderators.at(at).items():
            mean = np.r_[1, terms] @ draws.select(self.coefficients).values
            new = rng.normal(mean, np.abs(draws.flat("tau")))
            found += [
                effect(f"{name} at {label}", mean, self.measure),
                replace(
                    effect(f"new study's {name} at {label}", new, self.measure), simulated=True
                ),
            ]
        return found

    def forest(self, draws: Draws) -> list[Quantity]:
        """Given the parameters, each study's effect is exactly normal."""
        rng, between = np.random.default_rng(0), draws.flat("tau") ** 2
        coefficients, effects = draws.select(self.coefficients).values, []
        for terms, value, se in zip(self.x, self.own.values, self.own.se, strict=True):
            trust = between / (between + se**2)
            mean = trust * value + (1 - trust) * (terms @ coefficients)
            effects.append(rng.normal(mean, se * np.sqrt(trust)))
        return summaries.study_rows(self.table, self.own, effects)

    def headline(self, answers: Mapping[str, Answer]) -> str:
        measure, where = self.measure, self.where
        pooled = summaries.pooled_words(answers, measure, where)
        new = summaries.prediction_words(answers[f"{measure.name} in a new study{where}"], measure)
        labels = list(self._changes())[:MOST_TERMS_IN_HEADLINE]
        changes = "".join(f" The {label} is {interval(answers[label])}." for label in labels)
        differ = "Beyond that, the studies differ" if self.terms else "The studies differ"
        return (
            f"The pooled {measure.name}{where}{',' if where else ''} {pooled}.{changes} {differ} "
            f"by tau = {interval(answers[TAU])}, so {new}."
        )

    def caveats(self, draws: Draws) -> list[str]:
        found, studies = list(self.own.caveats), len(self.table)
        if self.few:
            found.append(
                f"With {studies} studies the data say little about tau, so its prior sets the "
                "widths of the intervals. Choose one that you can defend, as in "
                "--prior 'tau=half_normal(sd=0.5)' for log ratios."
            )
        elif studies < STUDIES_A_TERM * len(self.terms):
            found.append(
                f"There are fewer than {STUDIES_A_TERM} studies for each moderator's term, so "
                "take those effects as exploratory."
            )
        return found + near_collinearity(self.x[:, 1:], self.terms)

    def _simulate(self, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        """Estimates shaped (data set, study), from effects that are drawn afresh."""
        some = draws.thinned(2_000)
        means = some.select(self.coefficients).values.T @ self.x.T
        return rng.normal(means, np.hypot(self.own.se, some.flat("tau")[:, None]))

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        if self.few:
            beyond = f"{summaries.TOO_FEW.why_not}, and one more for each moderator's term"
            return FitEvidence([], beyond) if self.terms else summaries.TOO_FEW
        estimates = np.vstack([self.own.values, self._simulate(draws, rng)])
        variances = self.own.se**2 + np.median(draws.flat("tau")) ** 2
        return summaries.fit_evidence(estimates, variances[None], self.x, self.own.se)

    def predictive(self, draws: Draws, rng: np.random.Generator, private: bool) -> Predictive:
        """A study's estimate is no one's record."""
        position, replicated = np.arange(1.0, len(self.table) + 1), self._simulate(draws, rng)[::2]
        return Predictive(self.measure.modelled, self.own.values, replicated, position, "study")


def _estimates_in(table: Table, options: Mapping[str, str]) -> Estimates:
    measure = asked_for(options.get("measure"))
    if "estimate" in table:
        return from_published(table, measure)
    return from_counts(studies_in(table), measure or ODDS_RATIO)
