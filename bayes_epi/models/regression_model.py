"""Normal, logistic, Poisson and negative binomial regression.

Three sets of coefficients appear. Users see `beta`, in their own units. The priors are on those
of the centred and scaled covariates. The samplers move those, whitened by the curvature at the
mode, so that they are nearly independent standard normals. Each map is linear.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayes_epi.draws import SLASH, Draws
from bayes_epi.errors import InputError
from bayes_epi.io.tables import read_table
from bayes_epi.models import glm
from bayes_epi.models.counts import (
    EXPOSURE,
    exposures,
    overdispersion,
    poisson_draws,
    whole_counts,
    yes_or_no,
)
from bayes_epi.models.data_model import DataModel, interval, numbers_at
from bayes_epi.models.formula import Design, Formula
from bayes_epi.priors import Gamma, Normal, Prior
from bayes_epi.problem import At, Quantity
from bayes_epi.result import Answer, Predictive
from bayes_epi.table import Role, Table
from bayes_epi.target import Target
from bayes_epi.wording import listed, percent

if TYPE_CHECKING:
    import pymc as pm

WEAK = 10.0  # prior sds on the link scale, for one sd of a covariate or from 0 to 1
CENTRE = "centre"  # the intercept at average covariates, which is what has a prior
SIZE = "person-time or trials"  # a role that no covariate's name can clash with
EXTRA = {glm.NORMAL: "sigma", glm.NEGATIVE_BINOMIAL: "dispersion"}
EFFECT = ("difference", "odds ratio", "rate ratio", "rate ratio")
SIZE_ROLE = ("", "trials", "exposure", "exposure")
MEAN = ("mean", "probability", "rate", "rate")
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
    def read(cls, data: Any, columns: Mapping[str, str], options: Mapping[str, str]) -> Table:
        family, formula = _family(options), Formula.parse(options["formula"])
        used = (formula.response, *formula.covariates)
        kinds: dict[str, Any] = {formula.response: "any" if family == glm.BINOMIAL else "number"}
        roles = [Role(name, kind=kinds.get(name, "any")) for name in dict.fromkeys(used)]
        given, headers = dict(columns), {name: name for name in used}
        if family != glm.NORMAL:
            size = Role("trials", required=False) if family == glm.BINOMIAL else EXPOSURE
            aliases = tuple(name for name in (size.name, *size.aliases) if name not in used)
            roles.append(Role(SIZE, required=False, aliases=aliases))
            headers |= {SIZE: given.pop(size.name)} if size.name in given else {}
        if unknown := set(given) - set(used):
            raise InputError(f"The {options['family']} family has no role {min(unknown)!r}.")
        return read_table(data, roles, headers | given)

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
        self.scale = np.where(
            binary | (np.ptp(x, axis=0) == 0) & self.has_intercept | (spread == 0), 1.0, spread
        )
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
            return yes_or_no(table, response, "For counts, add --column trials=HEADER."), np.ones(
                len(table)
            )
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
        return priors | (
            {self.extra: Gamma(0, 0) if self.extra == "sigma" else Gamma(1, 0.2)}
            if self.extra
            else {}
        )

    def require_proper(self) -> None:
        place = f"{self.table.source}, column {self.formula.response!r}"
        if self.family == glm.NORMAL and abs(self.fewer_rows.y[-1]) <= 1e-12 * np.linalg.norm(
            self.rows.y
        ):
            raise InputError(
                f"{place}: the terms fit it exactly, so the posterior of sigma is improper."
            )
        if self.extra == "dispersion" and not (
            self.priors[self.extra].shape and self.priors[self.extra].rate
        ):
            raise InputError("The posterior is improper unless the prior on dispersion is proper.")
        self.prior_mean = self.scale * [self.priors[name].mean for name in self.prior_names]
        self.prior_sd = self.scale * [self.priors[name].sd for name in self.prior_names]
        rows = self.rows if self.family == glm.NORMAL else self.fewer_rows
        start = np.linalg.lstsq(rows.x, np.full(len(rows.y), self._level()))[0]
        self.mode, self.factor, self.rough_extra = glm.mode(
            self.family, rows, self.prior_mean, self.prior_sd**-2, start
        )

    def pymc_model(self) -> "pm.Model":
        import pymc as pm

        with pm.Model() as model:
            prior = pm.Data("prior", np.array([self.prior_mean, self.prior_sd]))
            standardised = pm.Normal(
                "standardised", prior[0], prior[1], shape=len(self.terms), initval=self.mode
            )
            extra = self._pymc_outputs(standardised)
            eta, y = pm.Data("x_data", self.rows.x) @ standardised, pm.Data("y_data", self.rows.y)
            size = pm.Data("size_data", self.rows.size)
            if self.family == glm.NORMAL:
                pm.Normal("response", eta, extra, observed=y)
            elif self.family == glm.BINOMIAL:
                pm.Binomial("response", size.astype("int64"), logit_p=eta, observed=y)
            elif self.family == glm.POISSON:
                pm.Poisson("response", size * pm.math.exp(eta), observed=y)
            else:
                pm.NegativeBinomial(
                    "response", mu=size * pm.math.exp(eta), alpha=1 / extra, observed=y
                )
        return model

    def reference_model(self) -> "pm.Model":
        """Whitened, on the pooled rows, and without the likelihood's constants."""
        import pymc as pm
        from pytensor.tensor import gammaln

        rows = self.fewer_rows
        with pm.Model() as model:
            prior = pm.Data("prior", np.array([self.prior_mean, self.prior_sd]))
            white = pm.Flat("whitened", shape=len(self.terms))
            standardised = (
                pm.Data("mode_data", self.mode) + pm.Data("factor_data", self.factor) @ white
            )
            pm.Potential("prior_density", pm.logp(pm.Normal.dist(prior[0], prior[1]), standardised))
            extra = self._pymc_outputs(standardised)
            eta, y = pm.Data("x_data", rows.x) @ standardised, pm.Data("y_data", rows.y)
            size, n = pm.Data("size_data", rows.size), pm.Data("rows_data", float(len(self.table)))
            if self.family == glm.NORMAL:
                total = -n * pm.math.log(extra) - (((y - eta) / extra) ** 2).sum() / 2
            elif self.family == glm.BINOMIAL:
                total = y * eta - size * pm.math.log1pexp(eta)
            elif self.family == glm.POISSON:
                total = y * eta - size * pm.math.exp(eta)
            else:
                odds, alpha = eta + pm.math.log(size * extra), 1 / extra
                total = (
                    gammaln(y + alpha)
                    - gammaln(alpha)
                    + y * odds
                    - (y + alpha) * pm.math.log1pexp(odds)
                )
            pm.Potential("response", total)
        return model

    def _pymc_outputs(self, standardised: Any) -> Any:
        """Name each coefficient in the user's units, and return sigma or the dispersion."""
        import pymc as pm

        from bayes_epi.models.pymc_priors import positive

        extra = self.extra and positive(self.extra, self.priors[self.extra], self.rough_extra)
        beta = pm.Data("to_beta", self.to_beta) @ standardised
        for j, term in enumerate(self.terms):
            try:
                pm.Deterministic(term.replace("/", SLASH), beta[j])
            except (KeyError, ValueError):
                raise InputError(f"Rename the column {term!r}: the model uses that name.") from None
        return extra

    def _target(self, names: tuple[str, ...], shift: np.ndarray, matrix: np.ndarray) -> Target:
        """In coordinates v, where the standardised coefficients are shift + matrix @ v."""
        rows, extra = self.fewer_rows, self.priors.get(self.extra or "", Gamma(0, 0))
        data = np.r_[
            *(self.family, len(self.terms), len(self.table), extra.shape, extra.rate),
            np.column_stack([self.prior_mean - shift, self.prior_sd**-2, matrix]).ravel(),
            np.column_stack([rows.y, rows.size, rows.x @ shift, rows.x @ matrix]).ravel(),
        ]
        start = dict(zip(names, np.linalg.solve(matrix, self.mode - shift), strict=True))
        if self.extra:
            return Target(
                glm.log_density,
                start | {self.extra: self.rough_extra},
                {self.extra: (0, None)},
                data,
            )
        return Target(glm.log_density, start, data=data)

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

    def _effects(self) -> dict[str, str]:
        """Each term's label, which says what is compared with what."""
        levels, labels = self.design.reference_levels(), {}
        for term in self.terms[self.has_intercept :]:
            factor, _, level = term.partition("[T.")
            plain = factor in levels and "]:" not in level
            what = (
                f"{factor} {level[:-1]} against {levels[factor]}"
                if plain
                else f"one unit of {term}"
            )
            labels[term] = f"{EFFECT[self.family]} for {what}"
        return labels

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        found = []
        for term, label in self._effects().items():
            beta = draws.flat(term)
            ratio = Quantity(label, np.exp(beta.clip(-300, 300)), "ratio")
            found.append(Quantity(label, beta) if self.family == glm.NORMAL else ratio)
        return found + [Quantity(name, draws.flat(name)) for name in self.names[len(self.terms) :]]

    def headline(self, answers: Mapping[str, Answer]) -> str:
        effects = self._effects()
        if not effects:
            return ""
        first = answers[next(iter(effects.values()))]
        others = [name for name in self.formula.covariates if name not in next(iter(effects))]
        adjusted = f", adjusted for {listed(others, 5)}," if others else ""
        sentence = f"For {self.formula.response}, the {first.label}{adjusted} is {interval(first)}."
        if first.kind == "ratio":
            sentence += f" The probability that it is above 1 is {percent(first.above_one)}."
        if any(":" in term for term in self.terms):
            sentence += (
                " With interactions, this holds where the other terms are 0 or at their reference."
            )
        return sentence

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
                label = f"new {self.formula.response} at {where}" + f", {header} {size:g}" * bool(
                    sizes
                )
                new = self._simulate(eta, np.array(size), extra, rng)
                found.append(Quantity(label, new, "count" if role else "estimate"))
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
                f"Separation: {listed(terms)} predicts some outcomes perfectly, so the data give "
                "no limit on one side, and the size of that effect comes from the prior. Merge "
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
            remedy = " Add a missing term, or use --family negative-binomial." * (
                self.family == glm.POISSON
            )
            found += [
                c + remedy
                for c in overdispersion(self.rows.y, mean, variance.clip(1e-6), len(self.terms))
            ]
        return found

    def predictive(self, draws: Draws, rng: np.random.Generator) -> Predictive:
        some, rows = self.for_simulation(draws)
        beta = np.hstack([some[term] for term in self.terms])
        eta, extra = beta @ self.design.matrix[rows].T, some.get(self.extra or "", 0.0)
        replicated = self._simulate(eta, self.rows.size[rows], extra, rng)
        position = self.table.rows[rows].astype(float)
        return Predictive(self.formula.response, self.rows.y[rows], replicated, position, "row")
