"""What the built-in models share: a table, priors, and the way both are written out."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayes_epi import cores, priors
from bayes_epi.answers.narrative import FitEvidence
from bayes_epi.answers.predictive import FEWEST_PEOPLE
from bayes_epi.draws import Draws, split_name
from bayes_epi.engines.nuts import NutsEngine
from bayes_epi.errors import InputError, NotApplicable
from bayes_epi.io.tables.table import Reading, Role, Table
from bayes_epi.models.columns.counts import FREQUENCY
from bayes_epi.models.columns.roles import read_roles
from bayes_epi.models.problem import Problem
from bayes_epi.posterior import bugs
from bayes_epi.posterior.latent import LatentModel
from bayes_epi.posterior.parts import MOST_ROWS_TOLD_APART, RowTerms, Terms
from bayes_epi.posterior.target import Target
from bayes_epi.priors import Prior, PriorChoice
from bayes_epi.result import Description, Predictive
from bayes_epi.wording import count, listed, number

if TYPE_CHECKING:
    import pymc as pm

    from bayes_epi.posterior.compiled import CompiledModel

ROWS_SHOWN = 100
ROWS_SIMULATED = 500
MOST_LEVELS_SHOWN = 8
REPLICATES = 1_000
ROWS_BEFORE_SUMMARISING = 200
MOST_ROWS_FOR_JAGS = 20_000
PRIOR_DRAWS = 4_000


class DataModel(Problem):
    """A model's PyMC graph and its hand-written density share data, priors and names only.

    Written twice, a slip in either shows as a disagreement.
    """

    variables: tuple[str, ...]  # of the PyMC model, to report
    cost = 50.0
    gradient_cost: float | None = None  # if known better than the size of the graph tells
    unsuitable: Mapping[str, str] = {}
    roles: ClassVar[tuple[Role, ...]]
    option_names: ClassVar[tuple[str, ...]] = ()
    fewest_rows: ClassVar[int] = 1
    prior_families: Mapping[str, tuple[type, ...]]
    default_scaling: ClassVar[Mapping[str, str]] = {}  # how a default prior follows the data
    prior_advice = ""  # for someone who sets a prior on a parameter that is not there
    prior_aliases: dict[str, Sequence[str]] = {}

    def __init__(
        self,
        name: str,
        title: str,
        table: Table,
        options: Mapping[str, str],
        prior: PriorChoice = None,
        defaults: Mapping[str, Prior] | None = None,
        presets: Mapping[str, Mapping[str, Prior]] | None = None,
        preset: str | None = None,
    ) -> None:
        """An example brings `defaults` of its own, further `presets`, or one `preset` to use."""
        self.name, self.title, self.table, self.options = name, title, table, dict(options)
        if table.records < self.fewest_rows:
            raise InputError(
                f"{table.source}: this model needs at least {self.fewest_rows} rows of data, "
                f"and there {'is' if table.records == 1 else 'are'} {table.records}. Add more."
            )
        self.take_data()
        chosen = self.default_priors()
        chosen |= {name: prior for name, prior in (defaults or {}).items() if name in chosen}
        sets = {**self.presets(chosen), **(presets or {})}
        if preset:
            chosen |= sets[preset]
        self.priors: dict[str, Any] = priors.choose(
            prior, chosen, self.prior_families, sets, self.prior_aliases, self.prior_advice
        )
        self.require_proper()

    @classmethod
    def read(
        cls, data: Any, columns: Mapping[str, str], options: Mapping[str, str], reading: Reading
    ) -> Table:
        return read_roles(data, cls.roles, columns, reading)

    @cached_property
    def engine(self) -> NutsEngine:
        return NutsEngine(self._compile, self.gradient_cost)

    def _compile(self) -> "CompiledModel":
        from bayes_epi.posterior.compiled import CompiledModel  # loads PyMC

        return CompiledModel(self.reference_model(), self.variables)

    # A built-in model has every part, and is each of them itself.

    @property
    def density(self) -> Self:
        return self

    @property
    def sampleable(self) -> Self:
        return self

    @property
    def checks(self) -> Self:
        return self

    @abstractmethod
    def target(self) -> Target: ...

    def natural_target(self) -> Target:
        return self.target()

    @abstractmethod
    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence: ...

    @abstractmethod
    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None: ...

    def key_names(self) -> tuple[list[str], list[str]]:
        return list(self.free_names), []

    def labels(self) -> dict[str, str]:
        return {}

    def dims(self) -> dict[str, tuple[str, ...]]:
        return {}

    def closed_forms(self) -> dict[str, Any]:
        return {}

    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        return {}

    @abstractmethod
    def take_data(self) -> None:
        """Check the table, and keep what the model needs of it."""

    @abstractmethod
    def default_priors(self) -> dict[str, Prior]:
        """Priors that stay weak whatever the data's units."""

    @abstractmethod
    def written_out(self) -> tuple[list[str], dict[str, str]]:
        """The likelihood's lines, and what each parameter means."""

    def presets(self, current: Mapping[str, Prior]) -> dict[str, Mapping[str, Prior]]:
        return {}

    def require_proper(self) -> None:
        """Refuse priors and data that give no posterior."""

    @abstractmethod
    def in_prose(self) -> tuple[str, str]:
        """The model and the sample, to complete "We fitted ... to ..."."""

    def prior_words(self) -> str:
        stated = [f"{prior} for {name}" for name, prior in self.priors.items()]
        words = (
            f"The prior{' was' if len(stated) == 1 else 's were'} {listed(stated, len(stated))}."
        )
        defaults = self.default_priors()
        if self.own_data and (kept := [n for n, p in self.priors.items() if p == defaults[n]]):
            scaled = [f"{n} was {how}" for n, how in self.default_scaling.items() if n in kept]
            if scaled:
                words += f" The default for {'; that for '.join(scaled)}."
        return words

    def counted(self, noun: str) -> str:
        """The number of records, out of all that were read if some were incomplete."""
        used, lost = self.table.records, self.table.incomplete
        return f"{used:,} of {used + lost:,} {noun}" if lost else f"{used:,} {noun}"

    def completeness(self) -> str:
        if not self.table.incomplete:
            return ""
        return f"This rests on {self.counted('records')}; the others have a missing value."

    def roles_filled(self) -> dict[str, str]:
        return self.table.headers | self.frequency_column()

    def frequency_column(self) -> dict[str, str]:
        header = self.table.headers.get(FREQUENCY.name)
        return {"frequency": header} if header else {}

    def table_moments(self, role: str) -> tuple[float, float]:
        """A column's mean and sd over the records."""
        column, weights = self.table[role], self.table.weights
        mean = float(np.average(column, weights=weights))
        if not np.ptp(column):
            return float(column[0]), 0.0
        return mean, float(np.average((column - mean) ** 2, weights=weights) ** 0.5)

    def some_records(self, most: int) -> np.ndarray:
        """The rows of up to `most` evenly spread records. A row comes once for each of its own."""
        size = min(self.table.records, most)
        places = (np.arange(size) + 0.5) * self.table.records / size
        return np.searchsorted(np.cumsum(self.table.weights), places)

    def scoped(self, evidence: FitEvidence, used: int, whole: int | None = None) -> FitEvidence:
        whole = whole or self.table.records
        return (
            replace(evidence, scope=f" (on {used:,} of the {whole:,} rows)")
            if used < whole
            else evidence
        )

    def pymc_model(self) -> "pm.Model":
        plain = self.table.frequencies is None
        return self.row_by_row_pymc_model() if plain else self.summarised_pymc_model()

    def row_by_row_pymc_model(self) -> "pm.Model":
        raise NotImplementedError("A model defines this, or else `pymc_model`.")

    def summarised_pymc_model(self) -> "pm.Model":
        """The same posterior from sufficient statistics, if the model has any."""
        return self.row_by_row_pymc_model()

    def bugs_lines(self) -> tuple[list[str], dict[str, Any], dict[str, float]]:
        """The model's relations in BUGS, its data and its starts. Empty if it has none."""
        return [], {}, {}

    def latent(self) -> LatentModel | None:
        return None

    def bugs(self) -> bugs.Program:
        lines, data, starts = self.bugs_lines()
        if not lines:
            raise NotApplicable("this model has no BUGS text")
        if (records := self.table.records) > MOST_ROWS_FOR_JAGS:
            raise NotApplicable(f"it visits every row, so the limit is {MOST_ROWS_FOR_JAGS:,} rows")
        cost, rows = bugs.NODE_COST * (20 + 2 * records), self.some_records(records)
        data = {name: value[rows] if np.ndim(value) else value for name, value in data.items()}
        data |= {"N": records}
        return bugs.Program(_model_block(lines), data, self.names, starts, cost=cost)

    @cached_property
    def _natural(self) -> Target:
        return self.natural_target()

    @property
    def names(self) -> tuple[str, ...]:
        return self.free_names

    @property
    def free_names(self) -> tuple[str, ...]:
        return self._natural.names

    def log_density(self, draws: Draws) -> np.ndarray | None:
        if not set(self.free_names) <= set(draws.names):
            return None
        parts = np.array_split(draws.select(self.free_names).values, cores.available(), axis=1)
        return np.concatenate(cores.in_parallel(self._natural.log_density_at, parts))

    def log_priors(self, draws: Draws) -> dict[str, np.ndarray]:
        terms: dict[str, Any] = {}
        for name in self.free_names:
            variable = split_name(name)[0]
            if prior := self._prior_on(name):
                terms[variable] = terms.get(variable, 0) + prior.log_density(draws.flat(name))
        return terms

    def log_terms(self, draws: Draws) -> Terms | None:
        if (total := self.log_density(draws)) is None:
            return None
        possible = np.isfinite(total)
        with np.errstate(all="ignore"):
            terms = self.log_priors(draws) | self.log_hierarchy(draws)
            likelihood = np.where(possible, total - sum(terms.values()), -np.inf)
        return Terms(
            {n: np.where(possible, term, -np.inf) for n, term in terms.items()}, likelihood
        )

    def log_hierarchy(self, draws: Draws) -> dict[str, np.ndarray]:
        """The priors that come from other parameters, and were not chosen."""
        return {}

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray | None:
        """Shaped (draw, row), from a column of draws of each parameter. None where a row is more
        than one term of the likelihood.
        """
        return None

    def log_jacobian(self, draws: Draws) -> None:
        return None

    def log_rows(self, draws: Draws) -> RowTerms | None:
        if len(self.table) > MOST_ROWS_TOLD_APART or not set(self.free_names) <= set(draws.names):
            return None
        at = dict(zip(draws.names, draws.values[:, :, None], strict=True))
        with np.errstate(all="ignore"):
            terms = self.row_log_likelihoods(at)
        labels = [
            f"row {row}" if row == n else f"observation {n} (row {row} of the file)"
            for n, row in enumerate(self.table.rows, 1)
        ]
        return None if terms is None else RowTerms(labels, terms.T)

    def prior_draws(self, name: str) -> np.ndarray | None:
        prior = self._prior_on(name)
        return prior and prior.draw(np.random.default_rng(0), PRIOR_DRAWS)

    def _prior_on(self, name: str) -> Any:
        return self.priors.get(name) or self.priors.get(split_name(name)[0])

    def supports(self) -> dict[str, tuple[float, float]]:
        target = self._natural
        ends = zip(target.names, target.lower, target.upper, strict=True)
        return {name: (low, high) for name, low, high in ends if name in target.bounds}

    def reference_model(self) -> "pm.Model":
        many = len(self.table) > ROWS_BEFORE_SUMMARISING
        return self.summarised_pymc_model() if many else self.pymc_model()

    def describe(self, include_data: bool) -> Description:
        table, first_rows = self.table, {}
        if include_data or not self.own_data:
            for role, column in table.columns.items():
                cells = [v if isinstance(v, str) else f"{v:.10g}" for v in column[:ROWS_SHOWN]]
                first_rows[table.headers[role]] = cells
            if table.frequencies is not None:
                cells = [count(times) for times in table.frequencies[:ROWS_SHOWN]]
                first_rows[table.headers[FREQUENCY.name]] = cells
        (likelihood, meanings), (method, sample) = self.written_out(), self.in_prose()
        columns = self.roles_filled()
        columns.pop(FREQUENCY.name, None)
        if table.incomplete:
            sample += f", after leaving out {table.incomplete:,} with a missing value"
        return Description(
            title=self.title,
            likelihood=likelihood,
            priors=[f"{name} ~ {prior}" for name, prior in self.priors.items()],
            meanings=meanings,
            source=table.source,
            rows=len(table),
            first_rows=first_rows,
            notes=list(table.notes),
            bugs=_model_block(self.bugs_lines()[0]),
            own_data=self.own_data,
            columns=columns,
            variables={table.headers[role]: self._summed_up(role) for role in table.columns},
            method=method,
            sample=sample,
            prior_words=self.prior_words(),
        )

    def _summed_up(self, role: str) -> str:
        """With no minimum, median or other figure that is some record's own value."""
        column, table = self.table[role], self.table
        if column.dtype == float and not np.isin(column, (0, 1)).all():
            if table.records < FEWEST_PEOPLE:
                return "numbers"
            mean, sd = self.table_moments(role)
            return f"mean {number(mean, 10 * sd)}, sd {number(sd, 10 * sd)}"
        totals = pd.Series(table.weights).groupby(column).sum()
        if len(totals) > MOST_LEVELS_SHOWN or totals.max() < FEWEST_PEOPLE:
            return f"{len(totals):,} categories"
        return ", ".join(
            f"{v if isinstance(v, str) else int(v)}: {count(n)}" for v, n in totals.items()
        )

    def fingerprint(self) -> str:
        digest = hashlib.sha256(
            repr(
                (type(self), self.priors, self.options, self.table.levels, self.table.event)
            ).encode()
        )
        digest.update(self.table.weights.tobytes())
        for role, column in self.table.columns.items():
            content = repr(column.tolist()).encode() if column.dtype == object else column.tobytes()
            digest.update(f"{role} {len(content)}".encode() + content)
        return digest.hexdigest()

    def for_simulation(
        self, draws: Draws, most_rows: int = ROWS_SIMULATED, replicates: int = REPLICATES
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Some draws, as columns that broadcast over rows, and the rows to simulate."""
        some = draws.thinned(replicates)
        return dict(zip(some.names, some.values[:, :, None], strict=True)), self.some_records(
            most_rows
        )


def _model_block(lines: list[str]) -> str:
    return "".join(["model {\n", *(f"  {line}\n" for line in lines), "}\n"]) if lines else ""
