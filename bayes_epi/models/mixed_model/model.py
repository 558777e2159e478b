"""A regression with random or spatial effects. Its fixed part is a `Regression` of any family."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_epi import priors
from bayes_epi.answers.narrative import At, FitEvidence, Quantity
from bayes_epi.draws import Draws, split_name
from bayes_epi.engines.nuts import NutsEngine
from bayes_epi.errors import InputError, NotApplicable
from bayes_epi.io.tables.table import Reading, Role, Table
from bayes_epi.models.data_model import DataModel
from bayes_epi.models.mixed_model import prose
from bayes_epi.models.mixed_model.density import log_hierarchy
from bayes_epi.models.mixed_model.effects import Groups, area_ratios, shape_of_effects, shrunken
from bayes_epi.models.mixed_model.formula import take_random_terms
from bayes_epi.models.mixed_model.groupings import SHARE, effects_formula
from bayes_epi.models.mixed_model.laplace import Laplace, approximate
from bayes_epi.models.mixed_model.latent import latent_model
from bayes_epi.models.mixed_model.structure import read_structure
from bayes_epi.models.regression_model.model import Regression
from bayes_epi.models.variants import fixed_effects_class
from bayes_epi.posterior.latent import LatentModel
from bayes_epi.posterior.parts import Terms
from bayes_epi.posterior.target import Target
from bayes_epi.priors import Beta, HalfNormal, Prior
from bayes_epi.result import Answer, Description, Effects, Predictive

if TYPE_CHECKING:
    import pymc as pm

    from bayes_epi.posterior.compiled import CompiledModel

WIDE_SD = 2.5  # the default prior's, on the link scale or in sds of the response
ROW_COST = 25.0  # nanoseconds
MOST_VALUES = 4_000_000  # of eta, at a time


def _fixed_options(options: Mapping[str, Any]) -> dict[str, Any]:
    rest = {name: value for name, value in options.items() if name != "neighbours"}
    return rest | {"formula": take_random_terms(options["formula"])[0]}


class MixedRegression(DataModel):
    option_names = Regression.option_names

    @classmethod
    def read(
        cls, data: Any, columns: Mapping[str, str], options: Mapping[str, str], reading: Reading
    ) -> Table:
        also: dict[str, Role] = {}
        for term in take_random_terms(options["formula"])[1]:
            also |= {name: Role(name, kind="any") for name in effects_formula(term).covariates}
            also |= {name: Role(name, kind="category") for name in term.columns}
        fixed = _fixed_options(options)
        return fixed_effects_class(fixed).read(data, columns, fixed, reading, [*also.values()])

    def take_data(self) -> None:
        options = _fixed_options(self.options)
        self.fixed = fixed = fixed_effects_class(options)(
            self.name, self.title, self.table, options
        )
        fixed.whole_formula = self.options["formula"]
        self.likelihood = fixed.likelihood
        terms = take_random_terms(self.options["formula"])[1]
        self.groupings, self.neighbours = read_structure(
            terms, fixed, self.options.get("neighbours")
        )
        fixed.groups = self.groups = Groups(self.groupings, self.table)

        self.scale_names = [name for each in self.groupings for name in each.scale_names]
        effects = [name for each in self.groupings for names in each.effect_names for name in names]
        self.variables = (*fixed.variables, *self.scale_names, *effects)
        self.prior_families = dict(fixed.prior_families)
        for grouping in self.groupings:
            self.prior_families |= dict.fromkeys(grouping.sd_names, priors.ON_POSITIVE_NUMBERS)
            if grouping.areas:
                self.prior_families[SHARE] = (Beta,)
        rows = self.likelihood.source.size * (ROW_COST + len(fixed.terms) + 5 * len(terms))
        self.gradient_cost = 4_000 + rows + 50 * len(effects)
        self.cost = 5_000 + rows + 10 * len(effects)
        self.cost += sum(len(each.levels) ** 2 / 5 for each in self.groupings if each.areas)

    @cached_property
    def _typical_sds(self) -> np.ndarray:
        unit = (
            1.0 if self.fixed.family.ratios else self.table_moments(self.fixed.formula.response)[1]
        )
        return unit / np.concatenate([each.scales for each in self.groupings])

    def default_priors(self) -> dict[str, Prior]:
        names = [name for each in self.groupings for name in each.sd_names]
        found = self.fixed.default_priors()
        found |= {
            n: HalfNormal(WIDE_SD * sd) for n, sd in zip(names, self._typical_sds, strict=True)
        }
        return found | ({SHARE: Beta(0.5, 0.5)} if self.neighbours else {})

    def presets(self, current: Mapping[str, Prior]) -> dict[str, Mapping[str, Prior]]:
        return self.fixed.presets(current)

    def require_proper(self) -> None:
        self.fixed.priors = {name: self.priors[name] for name in self.fixed.priors}
        self.fixed.derived, self.fixed.own_data = self.derived, self.own_data
        self.fixed.require_proper()
        for name in (name for each in self.groupings for name in each.sd_names):
            if not self.priors[name].is_proper:
                raise InputError(
                    f"An improper prior on {name} can leave no posterior. Give a proper one, such "
                    "as half_normal(sd=1)."
                )

    @cached_property
    def _on_coefficients(self) -> list[Prior]:
        """In standard units. The fixed part's were worked out before ours were chosen."""
        return [self.priors[term.prior_name].times(term.scale) for term in self.fixed.terms]

    @cached_property
    def _laplace(self) -> Laplace:
        fixed = self.fixed
        return approximate(
            self.likelihood,
            fixed.rows.x,
            self.groupings,
            self._on_coefficients,
            start=fixed._mode.coefficients,
            extra=fixed._mode.extra if fixed.extra else None,
            sds=self._typical_sds / 2,
            linear=not fixed.family.ratios,
        )

    def pymc_model(self) -> "pm.Model":
        from bayes_epi.models.mixed_model.graph import Graph

        return Graph(
            likelihood=self.likelihood,
            covariates=self.fixed.rows.x,
            to_beta=self.fixed.to_beta,
            on_coefficients=self._on_coefficients,
            extra=self.fixed.extra,
            priors=self.priors,
            groupings=self.groupings,
            laplace=self._laplace,
        ).model()

    @cached_property
    def engine(self) -> NutsEngine:
        return NutsEngine(self._compile, self.gradient_cost, standardised=True)

    def _compile(self) -> "CompiledModel":
        from bayes_epi.models.mixed_model.graph import REPORTED
        from bayes_epi.posterior.compiled import CompiledModel

        return CompiledModel(self.pymc_model(), [REPORTED], own_names=self.names)

    def target(self) -> Target:
        raise NotApplicable("a model with random effects is sampled by the block sampler")

    def latent(self) -> LatentModel:
        return latent_model(
            self.fixed,
            self._on_coefficients,
            self.groupings,
            self.priors,
            self._laplace,
            self._typical_sds,
        )

    @property
    def free_names(self) -> tuple[str, ...]:
        return self.variables

    def labels(self) -> dict[str, str]:
        """So that herd[3] is the herd called 3, and not the third or the fourth."""
        return {name: name for name in self.variables if split_name(name)[1]}

    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        return self.fixed.deterministics(draws)

    def supports(self) -> dict[str, tuple[float, float]]:
        found = {name: (0.0, np.inf) for name in self.fixed.variables if name == self.fixed.extra}
        for grouping in self.groupings:
            found |= dict.fromkeys(grouping.sd_names, (0.0, np.inf))
            found |= dict.fromkeys(grouping.correlation_names.values(), (-1.0, 1.0))
        return found | ({SHARE: (0.0, 1.0)} if self.neighbours else {})

    def log_priors(self, draws: Draws) -> dict[str, np.ndarray]:
        scales = [name for name in self.scale_names if name in self.priors]
        own = {name: self.priors[name].log_density(draws.flat(name)) for name in scales}
        return self.fixed.log_priors(draws) | own

    def log_density(self, draws: Draws) -> np.ndarray | None:
        terms = self.log_terms(draws)
        return terms.total if terms else None

    @np.errstate(all="ignore")
    def log_terms(self, draws: Draws) -> Terms | None:
        if not set(self.free_names) <= set(draws.names):
            return None
        possible = np.ones(draws.size, dtype=bool)
        for name, (low, high) in self.supports().items():
            possible &= (low <= draws.flat(name)) & (draws.flat(name) <= high)
        pieces = np.array_split(
            np.arange(draws.size), 1 + draws.size * len(self.table) // MOST_VALUES
        )
        likelihood = np.hstack(
            [self._log_likelihood(draws.taken(some)) for some in pieces if some.size]
        )
        terms = self.log_priors(draws)
        terms |= {"+".join(each.stems): log_hierarchy(each, draws) for each in self.groupings}

        def where_possible(values: np.ndarray) -> np.ndarray:
            return np.where(possible & ~np.isnan(values), values, -np.inf)

        return Terms(
            {n: where_possible(term) for n, term in terms.items()}, where_possible(likelihood)
        )

    def _log_likelihood(self, draws: Draws) -> np.ndarray:
        fixed = self.fixed
        standardised = np.linalg.solve(fixed.to_beta, draws.select(fixed.term_names).values)
        eta = standardised.T @ fixed.rows.x.T + self.groups.of_rows(
            draws, np.arange(len(self.table))
        )
        extra = draws.flat(fixed.extra) if fixed.extra else np.zeros(draws.size)
        return self.likelihood.log_likelihoods(eta, extra)

    def log_rows(self, draws: Draws) -> None:
        return None

    def prior_draws(self, name: str) -> np.ndarray | None:
        return super().prior_draws(name) if name in self.priors else None

    def fingerprint(self) -> str:
        edges = self.neighbours.edges.tobytes() if self.neighbours else b""
        return hashlib.sha256(super().fingerprint().encode() + edges).hexdigest()

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        lines, meanings = self.fixed.written_out()
        for grouping in self.groupings:
            lines.append(prose.written(grouping))
            meanings |= prose.meanings(grouping)
        return lines, meanings

    def roles_filled(self) -> dict[str, str]:
        return self.fixed.roles_filled() | {"groups": ", ".join(self.groups.groupings)}

    def in_prose(self) -> tuple[str, str]:
        method, sample = self.fixed.in_prose()
        return prose.method(method, self.groupings), prose.sample(sample, self.groupings)

    def prior_words(self) -> str:
        return f"{self.fixed.prior_words()} {prose.priors(self.groupings, self.priors)}"

    def describe(self, include_data: bool) -> Description:
        about = super().describe(include_data)
        notes = [*about.notes, *(self.neighbours.notes if self.neighbours else ())]
        if self.own_data:
            notes.append(prose.LABELS_SHOWN)
        # A count for each label would only repeat the table of effects.
        variables = about.variables | {
            self.table.headers[name]: f"{np.unique(self.groups.columns[name]).size:,} groups"
            for name in self.groups.groupings
        }
        return replace(about, notes=notes, variables=variables)

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        own = [Quantity(name, draws.flat(name)) for name in self.scale_names]
        return [*self.fixed.quantities(draws, rng), *own]

    def forest(self, draws: Draws) -> list[Quantity]:
        return self.fixed.forest(draws)

    def group_effects(self, draws: Draws) -> list[Effects]:
        found = []
        for grouping in self.groupings:
            if grouping.areas and self.fixed.family.size_role in ("exposure", "trials"):
                found.append(area_ratios(grouping, self.fixed, self.groups, draws))
            else:
                found += shrunken(grouping, self.fixed, draws)
            if grouping.areas and self.neighbours:
                found[-1] = replace(found[-1], outlines=self.neighbours.outlines)
        return found

    def headline(self, answers: Mapping[str, Answer]) -> str:
        self.fixed.derived = self.derived
        spread = prose.spread(self.groupings, self.fixed.family, answers)
        return f"{self.fixed.headline(answers)} {spread}"

    def key_names(self) -> tuple[list[str], list[str]]:
        leading, others = self.fixed.key_names()
        return leading, [*others, *self.scale_names]

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        return self.fixed.predictions(draws, at, rng)

    def caveats(self, draws: Draws) -> list[str]:
        return [*self.fixed.caveats(draws), *prose.few_groups(self.groupings)]

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        evidence = self.fixed.fit_evidence(draws, rng)
        if not evidence.measures:
            return evidence
        one = draws.taken(rng.integers(draws.size, size=1))
        sets = evidence.measures[0].values.size
        own = [m for each in self.groupings for m in shape_of_effects(each, one, sets, rng)]
        return replace(evidence, measures=[*evidence.measures, *own])

    def survival_curves(self, draws: Draws, rng: np.random.Generator, private: bool) -> Any:
        return self.fixed.survival_curves(draws, rng, private)

    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None:
        return self.fixed.predictive(draws, rng, private)
