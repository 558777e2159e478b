"""What the built-in models share: a table, priors, and the way both are written out."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bayes_epi import bugs, cores, priors
from bayes_epi.draws import Draws, split_name
from bayes_epi.errors import InputError, NotApplicable
from bayes_epi.io.values import numbers_or_years
from bayes_epi.models.roles import read_roles
from bayes_epi.priors import Prior, PriorChoice
from bayes_epi.problem import MOST_ROWS_TOLD_APART, At, Problem
from bayes_epi.result import Answer, Description
from bayes_epi.table import Reading, Role, Table
from bayes_epi.target import Target
from bayes_epi.wording import count, listed, number, ratio

if TYPE_CHECKING:
    import pymc as pm

ROWS_SHOWN = 100
ROWS_SIMULATED = 500
REPLICATES = 1_000
ROWS_BEFORE_SUMMARISING = 200
MOST_ROWS_FOR_JAGS = 20_000
PRIOR_DRAWS = 4_000


class DataModel(Problem):
    """A model's PyMC graph and its hand-written density share data, priors and names only.

    Written twice, a slip in either shows as a disagreement.
    """

    roles: ClassVar[tuple[Role, ...]]
    option_names: ClassVar[tuple[str, ...]] = ()
    fewest_rows: ClassVar[int] = 1
    prior_families: Mapping[str, tuple[type, ...]]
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
    ) -> None:
        self.name, self.title, self.table, self.options = name, title, table, dict(options)
        if len(table) < self.fewest_rows:
            raise InputError(
                f"{table.source}: this model needs at least {self.fewest_rows} rows of data, "
                f"and there {'is' if len(table) == 1 else 'are'} {len(table)}. Add more."
            )
        self.take_data()
        chosen = {**self.default_priors(), **(defaults or {})}
        sets = {**self.presets(chosen), **(presets or {})}
        self.priors: dict[str, Any] = priors.choose(
            prior, chosen, self.prior_families, sets, self.prior_aliases
        )
        self.require_proper()

    @classmethod
    def read(
        cls, data: Any, columns: Mapping[str, str], options: Mapping[str, str], reading: Reading
    ) -> Table:
        return read_roles(data, cls.roles, columns, reading)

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

    def summarised_pymc_model(self) -> "pm.Model":
        """The same posterior from sufficient statistics, if the model has any."""
        return self.pymc_model()

    def bugs_lines(self) -> tuple[list[str], dict[str, Any], dict[str, float]]:
        """The model's relations in BUGS, its data and its starts. Empty if it has none."""
        return [], {}, {}

    def bugs(self) -> bugs.Program:
        lines, data, starts = self.bugs_lines()
        if not lines:
            return super().bugs()
        if len(self.table) > MOST_ROWS_FOR_JAGS:
            raise NotApplicable(f"it visits every row, so the limit is {MOST_ROWS_FOR_JAGS:,} rows")
        cost = bugs.NODE_COST * (20 + 2 * len(self.table))
        data |= {"N": len(self.table)}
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

    def log_terms(self, draws: Draws) -> dict[str, np.ndarray]:
        if (total := self.log_density(draws)) is None:
            return {}
        with np.errstate(all="ignore"):
            terms = self.log_priors(draws)
            terms[""] = total - sum(terms.values())
        return {key: np.where(np.isfinite(total), term, -np.inf) for key, term in terms.items()}

    def row_log_likelihoods(self, at: Mapping[str, np.ndarray]) -> np.ndarray | None:
        """Shaped (draw, row), from a column of draws of each parameter. None where a row is more
        than one term of the likelihood.
        """
        return None

    def log_rows(self, draws: Draws) -> tuple[list[str], np.ndarray]:
        if len(self.table) <= MOST_ROWS_TOLD_APART and set(self.free_names) <= set(draws.names):
            at = dict(zip(draws.names, draws.values[:, :, None], strict=True))
            with np.errstate(all="ignore"):
                terms = self.row_log_likelihoods(at)
            if terms is not None:
                rows = enumerate(self.table.rows, 1)
                labels = [
                    f"row {r}" if r == n else f"observation {n} (row {r} of the file)"
                    for n, r in rows
                ]
                return labels, terms.T
        return super().log_rows(draws)

    def prior_draws(self, name: str) -> np.ndarray | None:
        draw = getattr(self._prior_on(name), "draw", None)
        return draw and draw(np.random.default_rng(0), PRIOR_DRAWS)

    def _prior_on(self, name: str) -> Any:
        return self.priors.get(name) or self.priors.get(split_name(name)[0])

    def supports(self) -> dict[str, tuple[float, float]]:
        target = self._natural
        ends = zip(target.names, target.lower, target.upper, strict=True)
        return {name: (low, high) for name, low, high in ends if name in target.bounds}

    def reference_model(self) -> "pm.Model":
        many = len(self.table) > ROWS_BEFORE_SUMMARISING
        return self.summarised_pymc_model() if many else self.pymc_model()

    def describe(self) -> Description:
        likelihood, meanings = self.written_out()
        table = self.table
        first_rows = {
            table.headers[role]: [v if isinstance(v, str) else f"{v:.10g}" for v in c[:ROWS_SHOWN]]
            for role, c in table.columns.items()
        }
        lines = [f"{name} ~ {prior}" for name, prior in self.priors.items()]
        return Description(
            *(self.title, likelihood, lines, meanings),
            *(table.source, len(table), first_rows, list(table.notes)),
            bugs=_model_block(self.bugs_lines()[0]),
        )

    def fingerprint(self) -> str:
        digest = hashlib.sha256(
            repr((type(self), self.priors, self.options, self.table.levels)).encode()
        )
        for role, column in self.table.columns.items():
            content = repr(column.tolist()).encode() if column.dtype == object else column.tobytes()
            digest.update(f"{role} {len(content)}".encode() + content)
        return digest.hexdigest()

    def for_simulation(
        self, draws: Draws, most_rows: int = ROWS_SIMULATED
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Some draws, as columns that broadcast over rows, and evenly spread rows to simulate."""
        some = draws.thinned(REPLICATES)
        size = min(len(self.table), most_rows)
        rows = ((np.arange(size) + 0.5) * len(self.table) / size).astype(int)
        return dict(zip(some.names, some.values[:, :, None], strict=True)), rows


def _model_block(lines: list[str]) -> str:
    return "".join(["model {\n", *(f"  {line}\n" for line in lines), "}\n"]) if lines else ""


def interval(answer: Answer, percent: bool = False) -> str:
    """The median and its interval: "51.2 (95% interval 50.8 to 51.5)"."""
    if answer.kind == "count":
        return f"{count(answer.q025)} to {count(answer.q975)}"
    width = min(answer.q975 - answer.q025, 10 * abs(answer.q50) or np.inf) * 2.5
    factor, sign = (100, "%") if percent else (1, "")
    figures = answer.q50, answer.q025, answer.q975
    middle, low, high = (number(factor * value, factor * width) + sign for value in figures)
    if answer.kind == "ratio" and width > 0.25:
        middle, low, high = map(ratio, figures)
    return f"{middle} (95% interval {low} to {high})"


def numbers_at(at: At, headers: Mapping[str, str]) -> dict[str, list[float]]:
    """The values to predict at, by role. Each may be given under its role or its header."""
    roles = {name.lower(): role for role, header in headers.items() for name in (role, header)}
    found = {}
    for name, values in at.items():
        if name.lower() not in roles:
            raise InputError(f"Cannot predict at {name!r}. Use {' or '.join(headers.values())}.")
        role = roles[name.lower()]
        numbers = numbers_or_years(values)
        if not np.isfinite(numbers).all() or (role == "exposure" and (numbers <= 0).any()):
            kind = "numbers above 0" if role == "exposure" else "numbers or YYYY-MM-DD dates"
            raise InputError(
                f"To predict, give {name} as {kind}, not {listed([*map(str, values)])}."
            )
        found[role] = numbers.tolist()
    return found
