"""A regression of any family.

Three sets of coefficients appear. Users see `beta`, in their own units. The priors are on those
of the centred and scaled covariates. The samplers move those, whitened by the curvature at the
mode, so that they are nearly independent standard normals. Each map is linear.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import vectorize

from bayes_epi import priors
from bayes_epi.answers.narrative import At, FitEvidence, Quantity
from bayes_epi.answers.residuals import ROWS_CHECKED
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Reading, Role, Table
from bayes_epi.models.columns.counts import exposures, whole_counts, yes_or_no
from bayes_epi.models.columns.roles import SIZE, read_regression
from bayes_epi.models.count_models import overdispersion, rate_label
from bayes_epi.models.data_model import DataModel
from bayes_epi.models.formulas.formula import Design, Formula
from bayes_epi.models.regression_model import cautions, fit, measures, prose
from bayes_epi.models.regression_model.answers import Answers
from bayes_epi.models.regression_model.density import density_of, packed
from bayes_epi.models.regression_model.families import FAMILIES, Family, family_name
from bayes_epi.models.regression_model.likelihood import GroupEffects, Likelihood
from bayes_epi.models.regression_model.mode import Mode, find_mode
from bayes_epi.models.regression_model.row_by_row import RowByRow
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.regression_model.terms import (
    CENTRE,
    Intercept,
    standardised,
    terms_of,
    to_users_units,
)
from bayes_epi.posterior.target import Target
from bayes_epi.priors import Flat, Prior
from bayes_epi.result import Answer, Predictive
from bayes_epi.wording import listed

if TYPE_CHECKING:
    import pymc as pm

    from bayes_epi.models.regression_model.graphs import Graphs

EXPENSIVE = 20_000  # nanoseconds a density; above this, warm-up trusts the curvature at the mode
REPLICATES = 500


class Regression(DataModel):
    option_names = ("formula", "family", "measure", "by", "neighbours")
    groups: GroupEffects | None = None  # set if this is the fixed part of a mixed model
    whole_formula = ""  # with the random terms, if so
    asked = measures.Asked()
    absorbs_intercept = False  # as matched sets do, or a baseline hazard

    @classmethod
    def family_for(cls, options: Mapping[str, str]) -> Family:
        if "formula" not in options or family_name(options) not in FAMILIES:
            raise InputError(
                f"A regression needs --formula 'y ~ x' and --family, one of {', '.join(FAMILIES)}, "
                "cox, weibull."
            )
        return FAMILIES[family_name(options)]

    @classmethod
    def read(
        cls,
        data: Any,
        columns: Mapping[str, str],
        options: Mapping[str, str],
        reading: Reading,
        also: Sequence[Role] = (),
    ) -> Table:
        size_role, formula = cls.family_for(options).size_role, Formula.parse(options["formula"])
        return read_regression(data, formula, size_role, columns, reading, also)

    @cached_property
    def likelihood(self) -> Likelihood:
        return RowByRow(self.family, self.rows)

    def take_data(self) -> None:
        table, self.family = self.table, self.family_for(self.options)
        self.formula = Formula.parse(self.options["formula"])
        self.design = Design(self.formula, table, self.absorbs_intercept)
        self.terms = terms_of(self.design, table.weights, self.absorbs_intercept)
        self.term_names, self.extra = self.design.names, self.family.extra
        self.variables = (*self.term_names, self.extra) if self.extra else self.term_names
        for reserved in {CENTRE, self.extra} & set(self.term_names):
            raise InputError(f"The model uses the name {reserved}: rename that column.")
        spare_rows = 0 if self.family.size_role else 3  # for sigma to have a mean
        if table.records < len(self.term_names) + spare_rows:
            raise InputError(
                f"{table.source}: {table.records} rows are too few for {len(self.terms)} terms."
            )
        self.has_intercept = isinstance(self.terms[0], Intercept)
        self.to_beta = to_users_units(self.terms)
        x = standardised(self.design.matrix, self.terms)
        self.rows = Rows(x, *self._response(), table.weights)
        if dependent := cautions.dependent_columns(self.rows.x):
            raise InputError(
                f"{table.source}: collinearity. The data cannot tell "
                f"{listed([self.term_names[j] for j in dependent])} apart, because one is "
                "constant or a combination of the others. Drop a term."
            )
        self.fewer_rows = self._shortened()
        row_cost = self.family.cost_per_row + len(self.term_names)
        self.cost = 60.0 + 15 * len(self.term_names) + len(self.fewer_rows.y) * row_cost
        self.gradient_cost = 1_000 + self.cost  # matrix products beat the general guess
        self.prior_names = [term.prior_name for term in self.terms]
        self.prior_families = dict.fromkeys(self.prior_names, priors.ON_ANY_NUMBER)
        if self.extra:
            self.prior_families |= {self.extra: priors.ON_POSITIVE_NUMBERS}
        self.asked = measures.Asked.read(
            self.options, self.family, self.design, table, has_baseline=not self.absorbs_intercept
        )

    def _shortened(self) -> Rows:
        """The rows that the hand-written density visits."""
        return self.family.shortened(self.rows)

    def _response(self) -> tuple[np.ndarray, np.ndarray]:
        table, response = self.table, self.formula.response
        if not self.family.size_role:
            return table[response], np.ones(len(table))
        if self.family.size_role == "exposure":
            return whole_counts(table, response), exposures(table, SIZE)
        if SIZE not in table:
            hint = "For counts, add --column trials=HEADER."
            return yes_or_no(table, response, hint), np.ones(len(table))
        y, trials = whole_counts(table, response), whole_counts(table, SIZE)
        table.require(SIZE, trials > 0, "is no trials at all. Correct it.")
        table.require(response, y <= trials, f"is more than {table.headers[SIZE]!r}. Correct one.")
        return y, trials

    @cached_property
    def _level(self) -> float:
        """The whole sample's mean, on the link scale. Half an event keeps it finite."""
        events, size = self.rows.weight @ self.rows.y, self.rows.weight @ self.rows.size
        if self.family.size_role:
            events += 0.5
        if self.family.size_role == "trials":
            size += 1
        return float(self.family.link(events / size))

    def _wide_priors(self) -> dict[str, Prior]:
        unit = 1.0
        if not self.family.size_role:
            unit = self.table_moments(self.formula.response)[1] or 1.0
        if not self.has_intercept and not self.absorbs_intercept:  # the terms carry the level too
            unit += abs(self._level)
        return {term.prior_name: term.wide_prior(unit, self._level) for term in self.terms}

    def default_priors(self) -> dict[str, Prior]:
        found = self._wide_priors()
        if self.family.size_role and (self.has_intercept or self.absorbs_intercept):
            for term in self.terms:
                if prior := term.sparse_data_prior():
                    found[term.prior_name] = prior
        if self.family.extra_prior:
            found[self.extra] = self.family.extra_prior
        return found

    def presets(self, current: Mapping[str, Prior]) -> dict[str, Mapping[str, Prior]]:
        return {"wide": self._wide_priors()}

    def require_proper(self) -> None:
        if self.extra == "sigma":
            solved = np.linalg.lstsq(self.fewer_rows.x, self.fewer_rows.y)[0]
            residual = np.linalg.norm(self.fewer_rows.y - self.fewer_rows.x @ solved)
            if residual <= 1e-12 * np.linalg.norm(self.fewer_rows.y):
                raise InputError(
                    f"{self.table.source}, column {self.formula.response!r}: the terms fit it "
                    "exactly, so the posterior of sigma is improper."
                )
        elif self.extra and not self.priors[self.extra].is_proper:
            raise InputError(
                f"The posterior is improper unless the prior on {self.extra} is proper."
            )
        flat = [j for j, name in enumerate(self.prior_names) if self.priors[name] == Flat()]
        if flat and (columns := self._separating(flat)):
            unlimited = listed([self.prior_names[flat[j]] for j in columns])
            raise InputError(
                f"The data give no limit to {unlimited}, so a flat prior leaves the posterior "
                "improper. Use the default prior."
            )

    def _separating(self, columns: list[int]) -> list[int]:
        """The places among `columns` of those along which the likelihood rises for ever."""
        loose = replace(self.fewer_rows, x=self.fewer_rows.x[:, columns])
        return cautions.separating_columns(self.family, loose)

    @cached_property
    def _unlimited(self) -> list[int]:
        return self._separating(list(range(len(self.terms))))

    @cached_property
    def _standardised_priors(self) -> list[Prior]:
        return [self.priors[term.prior_name].times(term.scale) for term in self.terms]

    @cached_property
    def _mode(self) -> Mode:
        rows = self.fewer_rows if self.family.size_role else self.rows
        return find_mode(self.family, rows, self._standardised_priors, self._level)

    def _graphs(self) -> "Graphs":
        from bayes_epi.models.regression_model.graphs import Graphs

        on_extra = self.priors.get(self.extra)
        return Graphs(
            self.family,
            self.term_names,
            self.to_beta,
            self._standardised_priors,
            on_extra,
            self._mode,
        )

    def pymc_model(self) -> "pm.Model":
        return self._graphs().plain(self.rows)

    def reference_model(self) -> "pm.Model":
        return self._graphs().quick(self.fewer_rows)

    def _target(self, names: tuple[str, ...], shift: np.ndarray, matrix: np.ndarray) -> Target:
        """In coordinates v, where the standardised coefficients are shift + matrix @ v."""
        on_extra = self.priors.get(self.extra, Flat())
        data = packed(self.fewer_rows, self._standardised_priors, on_extra, shift, matrix)
        start = dict(
            zip(names, np.linalg.solve(matrix, self._mode.coefficients - shift), strict=True)
        )
        extras = {self.extra: self._mode.extra} if self.extra else {}
        return Target(self._log_density(), start | extras, dict.fromkeys(extras, (0, None)), data)

    def _log_density(self) -> Callable:
        return density_of(self.family)

    def _trusts_curvature(self) -> bool:
        return self.cost > EXPENSIVE

    def natural_target(self) -> Target:
        return self._target(
            self.term_names, np.zeros(len(self.term_names)), np.linalg.inv(self.to_beta)
        )

    def target(self) -> Target:
        size, mode = len(self.term_names), self._mode

        def report(values: np.ndarray) -> dict[str, np.ndarray]:
            beta = self.to_beta @ (mode.coefficients[:, None] + mode.factor @ values[:size])
            return dict(zip(self.names, (*beta, *values[size:]), strict=True))

        directions = tuple(f"direction {j + 1}" for j in range(size))
        target = self._target(directions, mode.coefficients, mode.factor)
        covariance = None
        if self._trusts_curvature():
            covariance = np.eye(len(target.names))
            if self.extra:  # the curvature in its logarithm
                points = np.repeat(target.point[:, None], 3, axis=1)
                points[-1] *= np.exp([-0.01, 0, 0.01])
                curvature = -1e4 * (target.log_density_at(points) @ [1, -2, 1])
                covariance[-1, -1] = 1 / max(1.0, curvature)
        return replace(target, covariance=covariance, report=report)

    @property
    def free_names(self) -> tuple[str, ...]:
        return self.variables

    def log_priors(self, draws: Draws) -> dict[str, np.ndarray]:
        values = dict(zip(draws.names, draws.values, strict=True))
        beta = draws.select(self.term_names).values
        values[CENTRE] = beta[0] + [term.centre for term in self.terms] @ beta
        return {name: prior.log_density(values[name]) for name, prior in self.priors.items()}

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray | None:
        eta = np.hstack([at[term] for term in self.term_names]) @ self.design.matrix.T
        return self._each_row(self.rows.y, self.rows.size, eta, at.get(self.extra, 0.0))

    @cached_property
    def _each_row(self) -> Any:
        return vectorize(self.family.log_likelihood)

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        distribution = self.family.written.format(size=self.table.headers.get(SIZE, 1))
        lines = [
            f"{self.formula.response} ~ {distribution.replace(' × 1)', ')').replace(' × 1,', ',')}",
            f"eta, in formula notation: {self.formula.text.partition('~')[2].strip()}",
        ]
        meanings = {CENTRE: "eta at the average of every term"} if self.has_intercept else {}
        for factor, level in self.design.reference_levels().items():
            meanings[factor] = f"reference level: {level}"
        return lines, meanings

    def roles_filled(self) -> dict[str, str]:
        headers = self.table.headers
        found = {"outcome": self.formula.response}
        if event := self._answers.event:
            found["outcome"] += f" ({event} is the event)"
        if self.formula.covariates:
            found["covariates"] = ", ".join(headers[name] for name in self.formula.covariates)
        if SIZE in self.table:
            found[self.family.size_role] = headers[SIZE]
        return found | self.frequency_column()

    def in_prose(self) -> tuple[str, str]:
        method = prose.method(self.family, self.formula, self._answers.outcome, self.whole_formula)
        return method, prose.sample(self.family, self.table, self.rows, self.counted, self.row_noun)

    @property
    def row_noun(self) -> str:
        """The rows of one group may be one person's visits."""
        return "observations" if self.groups else "individuals"

    def prior_words(self) -> str:
        wide = self._wide_priors()
        words = prose.priors(self.family, self.terms, self.priors, wide, self.absorbs_intercept)
        # A paper says what was worked out from the posterior straight after its priors.
        return f"{words} {marginal.method()}" if (marginal := self._answers.marginal) else words

    @cached_property
    def _answers(self) -> Answers:
        overall = float(self.family.mean(self._level))
        return Answers(self.family, self.design, self.table, overall, self.asked, self.groups)

    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        return {each.label: each.values for each in self._answers.standardised(draws)}

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        return self._answers.quantities(draws)

    def forest(self, draws: Draws) -> list[Quantity]:
        return self._answers.comparisons(draws)

    def headline(self, answers: Mapping[str, Answer]) -> str:
        return self._answers.headline(answers, self.derived)

    def key_names(self) -> tuple[list[str], list[str]]:
        leading = self._answers.leading()
        return leading, [name for name in self.names if name not in leading]

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        return self._answers.predictions(draws, at, rng)

    def caveats(self, draws: Draws) -> list[str]:
        found, family, first = [], self.family, int(self.has_intercept)
        if family.size_role == "trials" or self.formula.surv:
            found += cautions.many_levels(self.design, self.rows.weight @ self.rows.size)
        if self._unlimited:
            terms = [self.term_names[j] for j in self._unlimited if j >= first]
            found.append(cautions.separation(terms or ["Intercept"]))
        if self.has_intercept or self.absorbs_intercept:
            found += cautions.near_collinearity(self.rows.x[:, first:], self.term_names[first:])
        if not self.extra and not self.absorbs_intercept:
            rows, eta = self.rows, self.design.matrix @ self._middle(draws)[0]
            mean = family.mean(eta + fit.mean_effects(self.groups, draws, len(eta)))
            variance = family.variance(mean, rows.size, 0.0).clip(1e-6)
            other = ", or use --family negative-binomial" if family.size_role == "exposure" else ""
            for caveat in overdispersion(
                rows.y, rows.size * mean, variance, rows.weight, len(self.term_names)
            ):
                found.append(f"{caveat} Add a missing term{other}.")
        return found + measures.caveats(self.asked, family, self.design, self.table)

    def _middle(self, draws: Draws) -> tuple[np.ndarray, float]:
        """The coefficients' means, which keep to a ridge as medians need not, and the extra."""
        extra = float(np.median(draws.flat(self.extra))) if self.extra else 0.0
        return draws.select(self.term_names).values.mean(axis=1), extra

    @cached_property
    def _checked(self) -> fit.Checked:
        records = self.some_records(ROWS_CHECKED)
        return fit.checked(self.family, self.design, self.rows, records, self.groups)

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        checked = self._checked
        if self.groups:
            evidence = checked.evidence_at_one_draw(draws, rng)
        else:
            evidence = checked.evidence(*self._middle(draws), rng)
        return self.scoped(evidence, len(checked.y), whole=checked.pools)

    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None:
        checked, some = self._checked, draws.thinned(REPLICATES)
        mean = self.family.mean(checked.eta(some))
        extra = some.flat(self.extra)[:, None] if self.extra else 0.0
        replicated = self.family.simulate(mean, checked.size, extra, rng)
        label, per = self.formula.response, self._answers.per
        if self.family.size_role == "trials":
            label = f"share with {self._answers.outcome}"
        elif SIZE in self.table:
            label = rate_label(label, per, self.table.headers[SIZE])
        return replace(checked, size=checked.size / per).plot(label, replicated, private)
