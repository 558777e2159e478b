"""Normal, logistic, Poisson and negative binomial regression.

Three sets of coefficients appear. Users see `beta`, in their own units. The priors are on those
of the centred and scaled covariates. The samplers move those, whitened by the curvature at the
mode, so that they are nearly independent standard normals. Each map is linear.
"""

from collections.abc import Mapping
from dataclasses import astuple, replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.models import glm
from bayes_epi.models.count_models import overdispersion, poisson_draws
from bayes_epi.models.counts import (
    exposures,
    whole_counts,
    yes_or_no,
)
from bayes_epi.models.data_model import ROWS_SIMULATED, DataModel, interval, numbers_at
from bayes_epi.models.effects import Effect, effects
from bayes_epi.models.formula import Design, Formula
from bayes_epi.models.roles import SIZE, read_regression
from bayes_epi.priors import Gamma, Normal, Prior
from bayes_epi.problem import At, Quantity
from bayes_epi.result import Answer, Predictive
from bayes_epi.table import Reading, Table
from bayes_epi.target import Target
from bayes_epi.wording import listed, percent

if TYPE_CHECKING:
    import pymc as pm

WEAK = 10.0  # prior sds on the link scale, for one sd of a covariate or from 0 to 1
CENTRE = "centre"  # the intercept at average covariates, which is what has a prior
EXTRA = {glm.NORMAL: "sigma", glm.NEGATIVE_BINOMIAL: "dispersion"}
EXTRA_PRIOR = {"sigma": Gamma(0, 0), "dispersion": Gamma(1, 0.2)}
EFFECT = ("difference", "odds ratio", "rate ratio", "rate ratio")
LEVEL = ("mean", "odds", "rate", "rate")
SIZE_ROLE = ("", "trials", "exposure", "exposure")
MEAN = ("mean", "probability", "rate", "rate")
ROWS_CALIBRATED, RISK_GROUPS = 5_000, 10
EXPENSIVE = 20_000  # nanoseconds a density; above this, warm-up trusts the curvature at the mode


def _family(options: Mapping[str, str]) -> int:
    name = options.get("family", "").lower().replace("_", "-").replace("gaussian", "normal")
    if "formula" not in options or name not in glm.FAMILIES:
        raise InputError(
            f"A regression needs --formula 'y ~ x' and --family, one of {', '.join(glm.FAMILIES)}."
        )
    return glm.FAMILIES.index(name)


class Regression(DataModel):
    option_names = ("formula", "family")

    @classmethod
    def read(
        cls, data: Any, columns: Mapping[str, str], options: Mapping[str, str], reading: Reading
    ) -> Table:
        size_role = SIZE_ROLE[_family(options)]
        return read_regression(data, Formula.parse(options["formula"]), size_role, columns, reading)

    def take_data(self) -> None:
        table, self.family = self.table, _family(self.options)
        self.formula = Formula.parse(self.options["formula"])
        self.design = Design(self.formula, table)
        self.terms, x = self.design.names, self.design.matrix
        self.extra = EXTRA.get(self.family)
        self.variables = (*self.terms, *filter(None, [self.extra]))
        if set(reserved := [CENTRE, self.extra]) & set(self.terms):
            clash = max(self.terms, key=reserved.count)
            raise InputError(f"The model uses the name {clash}: rename that column.")
        if len(table) < len(self.terms) + 3 * (self.family == glm.NORMAL):
            raise InputError(
                f"{table.source}: {len(table)} rows are too few for {len(self.terms)} terms."
            )

        # standardised x = x @ to_beta, and beta = to_beta @ (the standardised coefficients).
        self.has_intercept = self.terms[0] == "Intercept"
        binary = np.isin(x, (0, 1)).all(axis=0)
        spread = x.std(axis=0) if self.has_intercept else np.sqrt((x**2).mean(axis=0))
        constant = (np.ptp(x, axis=0) == 0) & self.has_intercept | (spread == 0)
        self.scale = np.where(binary | constant, 1.0, spread)
        self.centre = x.mean(axis=0) * self.has_intercept * (np.arange(len(self.terms)) > 0)
        self.to_beta = np.diag(1 / self.scale)
        self.to_beta[0] -= self.centre / self.scale
        self.rows = glm.Rows((x - self.centre) / self.scale, *self._response())
        if dependent := glm.dependent_columns(self.rows.x):
            raise InputError(
                f"{table.source}: collinearity. The data cannot tell "
                f"{listed([self.terms[j] for j in dependent])} apart, because one is constant or "
                "a combination of the others. Drop a term."
            )
        shorten = {glm.NORMAL: self.rows.rotated, glm.NEGATIVE_BINOMIAL: lambda: self.rows}
        self.fewer_rows = shorten.get(self.family, self.rows.pooled)()
        self.cost = 60.0 + len(self.fewer_rows.y) * (8 + len(self.terms) + 30 * (self.family == 3))
        self.prior_names = (CENTRE, *self.terms[1:]) if self.has_intercept else self.terms
        self.prior_families = dict.fromkeys(self.prior_names, (Normal,))
        self.prior_families |= {self.extra: (Gamma,)} if self.extra else {}

    def _response(self) -> tuple[np.ndarray, np.ndarray]:
        table, response = self.table, self.formula.response
        if self.family == glm.NORMAL:
            return table[response], np.ones(len(table))
        if self.family != glm.BINOMIAL:
            return whole_counts(table, response), exposures(table, SIZE)
        if SIZE not in table:
            hint = "For counts, add --column trials=HEADER."
            return yes_or_no(table, response, hint), np.ones(len(table))
        y, trials = whole_counts(table, response), whole_counts(table, SIZE)
        table.require(SIZE, trials > 0, "is no trials at all. Remove the row.")
        table.require(response, y <= trials, f"is more than {table.headers[SIZE]!r}. Correct one.")
        return y, trials

    def _level(self) -> float:
        """The whole sample's mean, on the link scale."""
        events, size = self.rows.y.sum(), self.rows.size.sum()
        if self.family == glm.NORMAL:
            return float(events / size)
        return float(
            np.log((events + 0.5) / (size - events + 0.5 if self.family == glm.BINOMIAL else size))
        )

    def default_priors(self) -> dict[str, Prior]:
        y = self.rows.y
        unit = float(y.std() or 1) if self.family == glm.NORMAL else 1.0
        if not self.has_intercept:  # the terms then carry the level too
            unit += abs(self._level())
        priors: dict[str, Prior] = {
            name: Normal(0, WEAK * unit / float(scale))
            for name, scale in zip(self.prior_names, self.scale, strict=True)
        }
        priors |= {CENTRE: Normal(self._level(), WEAK * unit)} if self.has_intercept else {}
        return priors | ({self.extra: EXTRA_PRIOR[self.extra]} if self.extra else {})

    def require_proper(self) -> None:
        place = f"{self.table.source}, column {self.formula.response!r}"
        residual = abs(self.fewer_rows.y[-1])  # in the normal family's rotated rows
        if self.family == glm.NORMAL and residual <= 1e-12 * np.linalg.norm(self.rows.y):
            raise InputError(
                f"{place}: the terms fit it exactly, so the posterior of sigma is improper."
            )
        if self.extra == "dispersion" and 0 in astuple(self.priors["dispersion"]):
            raise InputError("The posterior is improper unless the prior on dispersion is proper.")
        self.prior_mean = self.scale * [self.priors[name].mean for name in self.prior_names]
        self.prior_sd = self.scale * [self.priors[name].sd for name in self.prior_names]
        rows = self.rows if self.family == glm.NORMAL else self.fewer_rows
        start = np.linalg.lstsq(rows.x, np.full(len(rows.y), self._level()))[0]
        self.mode, self.factor, self.rough_extra = glm.mode(
            self.family, rows, self.prior_mean, self.prior_sd**-2, start
        )

    def pymc_model(self) -> "pm.Model":
        from bayes_epi.models import regression_graphs

        return regression_graphs.plain(self)

    def reference_model(self) -> "pm.Model":
        from bayes_epi.models import regression_graphs

        return regression_graphs.quick(self)

    @property
    def gradient_cost(self) -> float:
        return 1_000 + self.cost  # matrix products are far quicker than the general guess

    def _target(self, names: tuple[str, ...], shift: np.ndarray, matrix: np.ndarray) -> Target:
        """In coordinates v, where the standardised coefficients are shift + matrix @ v."""
        rows, extra = self.fewer_rows, self.priors.get(self.extra or "", Gamma(0, 0))
        data = np.r_[
            *(self.family, len(self.terms), len(self.table), extra.shape, extra.rate),
            np.column_stack([self.prior_mean - shift, self.prior_sd**-2, matrix]).ravel(),
            np.column_stack([rows.y, rows.size, rows.x @ shift, rows.x @ matrix]).ravel(),
        ]
        start = dict(zip(names, np.linalg.solve(matrix, self.mode - shift), strict=True))
        extras = {self.extra: self.rough_extra} if self.extra else {}
        return Target(glm.log_density, start | extras, dict.fromkeys(extras, (0, None)), data)

    def natural_target(self) -> Target:
        return self._target(self.terms, np.zeros(len(self.terms)), np.linalg.inv(self.to_beta))

    def target(self) -> Target:
        size = len(self.terms)

        def report(values: np.ndarray) -> dict[str, np.ndarray]:
            beta = self.to_beta @ (self.mode[:, None] + self.factor @ values[:size])
            return dict(zip(self.names, (*beta, *values[size:]), strict=True))

        target = self._target(
            tuple(f"direction {j + 1}" for j in range(size)), self.mode, self.factor
        )
        covariance = None
        if self.cost > EXPENSIVE:
            covariance = np.eye(len(target.names))
            if self.extra:  # the curvature in its logarithm
                points = np.repeat(target.point[:, None], 3, axis=1)
                points[-1] *= np.exp([-0.01, 0, 0.01])
                covariance[-1, -1] = 1 / max(
                    1.0, -1e4 * (target.log_density_at(points) @ [1, -2, 1])
                )
        return replace(target, covariance=covariance, report=report)

    @property
    def free_names(self) -> tuple[str, ...]:
        return self.variables or ()

    def log_priors(self, draws: Draws) -> dict[str, np.ndarray]:
        values = dict(zip(draws.names, draws.values, strict=True))
        values[CENTRE] = values[self.terms[0]] + self.centre @ draws.select(self.terms).values
        return {name: prior.log_density(values[name]) for name, prior in self.priors.items()}

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray:
        eta = np.hstack([at[term] for term in self.terms]) @ self.design.matrix.T
        return glm.log_likelihoods(self.family, self.rows, eta, at.get(self.extra or "", 0.0))

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        response, size = self.formula.response, self.table.headers.get(SIZE)
        mean = f"exp(eta) × {size}" if size else "exp(eta)"
        distribution = (
            "Normal(mean=eta, sd=sigma)",
            f"Binomial({size or 1}, logit p = eta)",
            f"Poisson({mean})",
            f"NegativeBinomial(mean m = {mean}, variance = m + dispersion × m²)",
        )[self.family]
        lines = [
            f"{response} ~ {distribution}",
            f"eta: {self.formula.text.partition('~')[2].strip()}",
        ]
        meanings = {CENTRE: "eta at the average of every term"} if self.has_intercept else {}
        levels = self.design.reference_levels()
        return lines, meanings | {
            factor: f"reference level: {level}" for factor, level in levels.items()
        }

    def _label(self, effect: Effect) -> str:
        return f"{(EFFECT if effect.compares else LEVEL)[self.family]} for {effect.words}"

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        found = []
        for effect in effects(self.design):
            label, change = self._label(effect), effect.step * draws.flat(effect.term)
            if self.family == glm.NORMAL:
                found.append(Quantity(label, change))
            else:
                ratio = np.exp(change.clip(-300, 300))
                found.append(Quantity(label, ratio, "ratio" if effect.compares else "estimate"))
        return found + [Quantity(name, draws.flat(name)) for name in self.names[len(self.terms) :]]

    def headline(self, answers: Mapping[str, Answer]) -> str:
        """The first term is taken to be the question, and the others to be adjustments."""
        sentences = [f"The {label} is {interval(answers[label])}." for label in self.derived]
        described = effects(self.design)
        for effect in described[:1]:
            answer = answers[self._label(effect)]
            others = [name for name in self.formula.covariates if name not in effect.covariates]
            adjusted = f", adjusted for {listed(others, 5)}," if others else ""
            sentences.append(
                f"For {self.formula.response}, the {answer.label}{adjusted} is {interval(answer)}."
            )
            if answer.kind == "ratio":
                sentences.append(
                    f"The probability that it is above 1 is {percent(answer.above_one)}."
                )
        if len(described) < len(self.terms) - self.has_intercept:
            sentences.append("To read a curve, ask for predictions along it with --predict.")
        return " ".join(sentences)

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        covariates, role = self.formula.covariates, SIZE_ROLE[self.family]
        others = {name: values for name, values in at.items() if name not in covariates}
        header = self.table.headers.get(SIZE, role)
        if unknown := [name for name in others if not role or name not in (role, header)]:
            known = listed([*covariates, *filter(None, [header])], 20)
            raise InputError(f"Cannot predict at {unknown[0]!r}. The model has {known}.")
        sizes = [
            size
            for values in others.values()
            for size in numbers_at({header: values}, {"exposure": header})["exposure"]
        ]
        points = list(product(*(at.get(name, [self.design.usual(name)]) for name in covariates)))
        rows = self.design.rows_for(pd.DataFrame(points, columns=list(covariates)))
        extra, found = draws.flat(self.extra) if self.extra else 0.0, []
        for point, eta in zip(points, rows @ draws.select(self.terms).values, strict=True):
            where = ", ".join(
                f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
                for name, value in zip(covariates, point, strict=True)
            )
            mean = glm.moments(self.family, eta, 1.0, 0.0)[0]
            found.append(Quantity(f"{MEAN[self.family]} at {where}", mean))
            # Without a size there is no count to predict, unless every row has size 1.
            for size in sizes or [1.0] * (SIZE not in self.table and self.family != glm.BINOMIAL):
                sized = f", {header} {size:g}" if sizes else ""
                label = f"new {self.formula.response} at {where}{sized}"
                new = self._simulate(eta, np.array(size), extra, rng)
                found.append(Quantity(label, new, "count" if role else "estimate", simulated=True))
        return found

    def _simulate(
        self, eta: np.ndarray, size: np.ndarray, extra: Any, rng: np.random.Generator
    ) -> np.ndarray:
        mean = glm.moments(self.family, eta, size, extra)[0]
        if self.family == glm.NORMAL:
            return rng.normal(mean, extra)
        if self.family == glm.BINOMIAL:
            return rng.binomial(size.astype(int), np.minimum(mean / size, 1))
        return poisson_draws(
            mean * (rng.gamma(1 / extra, extra, mean.shape) if self.extra else 1), rng
        )

    def caveats(self, draws: Draws) -> list[str]:
        found = []
        if columns := glm.separating_columns(self.family, self.fewer_rows, self.mode):
            terms = [self.terms[j] for j in columns if j or not self.has_intercept] or ["Intercept"]
            found.append(
                f"Separation: some outcomes follow perfectly from {listed(terms)}, so the data "
                "give no limit on one side, and the effect's size comes from the prior. Merge "
                "categories, or set a prior that you can defend."
            )
        x = self.rows.x[:, self.has_intercept :]
        if x.shape[1] > 1 and self.has_intercept:
            inflation = np.diag(np.linalg.inv(np.corrcoef(x.T)))
            if tangled := [t for t, v in zip(self.terms[1:], inflation, strict=True) if v > 30]:
                found.append(
                    f"Near collinearity: {listed(tangled)} carry almost the same information "
                    f"(variance inflation up to {inflation.max():,.0f}), so their separate "
                    "effects are poorly known."
                )
        if self.family == glm.POISSON or (self.family == glm.BINOMIAL and self.rows.size.max() > 1):
            eta = self.design.matrix @ np.median(draws.select(self.terms).values, axis=1)
            mean, variance = glm.moments(self.family, eta, self.rows.size, 0.0)
            other = ", or use --family negative-binomial" if self.family == glm.POISSON else ""
            for caveat in overdispersion(self.rows.y, mean, variance.clip(1e-6), len(self.terms)):
                found.append(f"{caveat} Add a missing term{other}.")
        return found

    def predictive(self, draws: Draws, rng: np.random.Generator) -> Predictive | None:
        if self.family != glm.BINOMIAL and SIZE in self.table and self.rows.y.max() == 1:
            return None  # follow-up ends at the event, so simulated counts would prove nothing
        # One yes or no can never surprise, so such rows are checked in groups of like risk.
        grouped = self.family == glm.BINOMIAL and self.rows.size.max() == 1
        some, rows = self.for_simulation(draws, ROWS_CALIBRATED if grouped else ROWS_SIMULATED)
        beta = np.hstack([some[term] for term in self.terms])
        eta, extra = beta @ self.design.matrix[rows].T, some.get(self.extra or "", 0.0)
        observed, label = self.rows.y[rows], self.formula.response
        replicated = self._simulate(eta, self.rows.size[rows], extra, rng)
        if not grouped:
            return Predictive(label, observed, replicated, 1.0 * self.table.rows[rows], "row")
        # Ties are broken at random, because a file is often sorted by its outcome.
        order = np.lexsort([rng.random(len(rows)), eta.mean(axis=0)])
        groups = np.array_split(order, min(RISK_GROUPS, len(rows)))
        observed, replicated = (
            np.stack([y[..., group].mean(axis=-1) for group in groups], axis=-1)
            for y in (observed, replicated)
        )
        position = np.arange(1.0, len(groups) + 1)
        return Predictive(f"share with {label}", observed, replicated, position, "risk group")
