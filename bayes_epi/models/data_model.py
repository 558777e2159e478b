"""What the built-in models share: a table, priors, and the way both are written out."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bayes_epi import priors
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.priors import Prior, PriorChoice
from bayes_epi.problem import Problem
from bayes_epi.result import Answer, Description
from bayes_epi.table import Role, Table
from bayes_epi.wording import count, number

if TYPE_CHECKING:
    import pymc as pm

ROWS_SHOWN = 100
ROWS_SIMULATED = 500
REPLICATES = 1_000
ROWS_BEFORE_SUMMARISING = 200


class DataModel(Problem):
    """A model's PyMC graph and its hand-written density share data, priors and names only.

    Written twice, a slip in either shows as a disagreement.
    """

    roles: ClassVar[tuple[Role, ...]]
    option_names: ClassVar[tuple[str, ...]] = ()
    fewest_rows: ClassVar[int] = 1
    prior_families: Mapping[str, tuple[type, ...]]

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
        self.priors: dict[str, Any] = priors.choose(prior, chosen, self.prior_families, sets)
        self.require_proper()

    @classmethod
    def roles_for(cls, options: Mapping[str, str]) -> tuple[Role, ...]:
        return cls.roles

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

    @property
    def names(self) -> tuple[str, ...]:
        return self.natural_target().names

    @property
    def free_names(self) -> tuple[str, ...]:
        return self.names

    def supports(self) -> dict[str, tuple[float, float]]:
        target = self.natural_target()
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
        )

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((type(self), self.priors, self.options)).encode())
        for role, column in self.table.columns.items():
            content = repr(column.tolist()).encode() if column.dtype == object else column.tobytes()
            digest.update(f"{role} {len(content)}".encode() + content)
        return digest.hexdigest()

    def for_simulation(self, draws: Draws) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Some draws, as columns that broadcast over rows, and evenly spread rows to simulate."""
        some = draws.thinned(REPLICATES)
        rows = np.linspace(0, len(self.table) - 1, min(len(self.table), ROWS_SIMULATED))
        return dict(zip(some.names, some.values[:, :, None], strict=True)), rows.round().astype(int)


def interval(answer: Answer) -> str:
    """The median and its interval: "51.2 (median; 95% interval 50.8 to 51.5)"."""
    if answer.kind == "count":
        return f"{count(answer.q025)} to {count(answer.q975)}"
    width = min(answer.q975 - answer.q025, 10 * abs(answer.q50) or np.inf) * 2.5
    middle, low, high = (number(v, width) for v in (answer.q50, answer.q025, answer.q975))
    return f"{middle} (median; 95% interval {low} to {high})"
