"""A user's Stan program, which CmdStan runs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from bayes_epi.draws import Draws, split_name, variables
from bayes_epi.engines import cmdstan
from bayes_epi.engines.stan import StanEngine, StanNuts
from bayes_epi.errors import InputError
from bayes_epi.io.bugs.data import read_text
from bayes_epi.io.stan_data import read_stan_data
from bayes_epi.models.problem import Problem
from bayes_epi.posterior import stan
from bayes_epi.posterior.parts import MOST_DERIVED, MOST_PARAMETERS
from bayes_epi.result import Description

TEXT_COST = 1_000.0  # roughly the nanoseconds of writing and reading one number


def is_stan_file(source: Any) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() == ".stan"


class StanModel(Problem):
    sampleable = checks = None  # only Stan can read the model

    def __init__(self, path: Path, data: Any) -> None:
        self.name, self.path, self.text = path.stem, path, read_text(path)
        self.data_source = str(data) if isinstance(data, str | Path) else ""
        self.blocks = json.loads(cmdstan.stanc(path, "--info"))
        if not self.blocks["parameters"]:
            raise InputError(f"{path} has no parameters, so there is nothing to sample.")
        self.data = read_stan_data(data, self.blocks["inputs"], path)
        formatted = cmdstan.stanc(
            path,
            "--auto-format",
            "--canonicalize=includes,strip-comments",
            "--max-line-length=9999",
        )
        self.declared = stan.declared(formatted, self.data)
        self._has_density = not stan.EXACT_CONSTRAINT.search(stan.parameters_block(formatted))

        self.notes = []
        self.program = cmdstan.Program(path, self.text, formatted, self.data)
        columns = self._trial()
        if len(self._in("generated quantities", columns)) > MOST_DERIVED:
            shorter = stan.without_generated_quantities(formatted)
            self.program = cmdstan.Program(path, shorter, shorter, self.data)
            self.notes.append(f"The generated quantities number over {MOST_DERIVED:,}: left out.")
            columns = self._trial()
        self._free_columns = self._in("parameters", columns)
        if (count := len(self._free_columns)) > MOST_PARAMETERS:
            raise InputError(f"{path} has {count:,} parameters; the limit is {MOST_PARAMETERS:,}.")
        self._free_names = stan.in_our_order([stan.our_name(c) for c in self._free_columns])
        others = [stan.our_name(c) for c in columns[count:]]
        self._names = self._free_names + _worth_reporting(stan.in_our_order(others))
        size = sum(np.size(value) for value in self.data.values())
        self._gradient_cost = 2_000.0 + 100.0 * (len(columns) + size)
        self.cost = self._gradient_cost + 2 * TEXT_COST * count

    def _trial(self) -> list[str]:
        """Stan's columns. One step brings out any error in the data."""
        run = self.program.sample(
            1, seed=0, iter_warmup=0, iter_sampling=1, adapt_engaged=False, max_treedepth=1
        )
        return [column for column in run.table.columns if not column.endswith("__")]

    def _in(self, block: str, columns: list[str]) -> list[str]:
        return [c for c in columns if c.replace(":", ".").split(".")[0] in self.blocks[block]]

    @cached_property
    def engine(self) -> StanEngine:
        nuts = StanNuts(self.program, self.names)
        return StanEngine(nuts, self.free_names, self._gradient_cost, self._tidied)

    @property
    def density(self) -> Self | None:
        return self if self._has_density else None

    def fingerprint(self) -> str:
        data = {name: np.asarray(value, dtype=object).tolist() for name, value in self.data.items()}
        content = self.program.whole_text, data, self.engine.versions()
        return hashlib.sha256(repr(content).encode()).hexdigest()

    def describe(self, include_data: bool) -> Description:
        notes = list(self.notes)
        if any(split_name(name)[1] for name in self.names):
            notes.append("Elements are numbered from 0 here: x[0] is the model's x[1].")
        return Description(
            self.path.name, [], [], source=self.data_source, notes=notes, stan=self.text
        )

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    @property
    def free_names(self) -> tuple[str, ...]:
        return self._free_names

    def labels(self) -> dict[str, str]:
        return {}

    def dims(self) -> dict[str, tuple[str, ...]]:
        return {}

    def supports(self) -> dict[str, tuple[float, float]]:
        known = {name: self.declared.get(split_name(name)[0]) for name in self.free_names}
        return {
            n: each.bounds for n, each in known.items() if each and np.isfinite(each.bounds).any()
        }

    def closed_forms(self) -> dict[str, Any]:
        return {}

    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        return {}

    def log_density(self, draws: Draws) -> np.ndarray | None:
        """None too if Stan refuses so many of the draws that it cannot be asked about them all."""
        if not set(self.free_names) <= set(draws.names):
            return None
        free = self._tidied(draws.select([stan.our_name(c) for c in self._free_columns]))
        inside = np.isfinite(free.values).all(axis=0)
        for name, (low, high) in self.supports().items():
            inside &= (low <= free.flat(name)) & (free.flat(name) <= high)
        found = np.full(draws.size, -np.inf)
        if inside.any():
            found[inside] = self.program.log_density(self._free_columns, free.values.T[inside])
        return None if np.isnan(found).any() else found

    def log_terms(self, draws: Draws) -> None:
        """Stan gives only the sum."""

    def log_jacobian(self, draws: Draws) -> np.ndarray | None:
        if (natural := self.log_density(draws)) is None or not np.isfinite(natural).all():
            return None
        points = self._tidied(draws.select([stan.our_name(c) for c in self._free_columns]))
        unbounded = self.program.log_density(self._free_columns, points.values.T, jacobian=True)
        return unbounded - natural

    def log_rows(self, draws: Draws) -> None:
        return None

    def prior_draws(self, name: str) -> None:
        return None

    def _tidied(self, draws: Draws) -> Draws:
        """Stan wants a simplex to add up more closely than its own files keep it."""
        simplexes: dict[tuple, list[int]] = {}
        for row, (variable, index) in enumerate(map(split_name, draws.names)):
            if variable in self.declared and self.declared[variable].is_simplex:
                simplexes.setdefault((variable, index[:-1]), []).append(row)
        values = draws.values.copy()
        with np.errstate(all="ignore"):
            for rows in simplexes.values():
                values[rows] /= values[rows].sum(axis=0)
        return replace(draws, values=values)


def _worth_reporting(derived: tuple[str, ...]) -> tuple[str, ...]:
    """Without the largest variables, which may have an element for every row of data."""
    kept: Mapping[str, list[int]] = variables(derived)
    by_size = sorted(kept, key=lambda variable: len(kept[variable]))
    while sum(len(kept[variable]) for variable in by_size) > MOST_DERIVED:
        by_size.pop()
    return tuple(name for name in derived if split_name(name)[0] in by_size)
