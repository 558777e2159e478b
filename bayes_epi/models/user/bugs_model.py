"""A user's BUGS model, which JAGS runs."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bayes_epi.answers.narrative import Quantity
from bayes_epi.draws import Draws, split_name, variables
from bayes_epi.engines.jags import JagsEngine
from bayes_epi.errors import InputError
from bayes_epi.io.bugs.data import read_data, read_inits, read_text
from bayes_epi.io.tables.table import Reading
from bayes_epi.models.problem import Problem
from bayes_epi.posterior import bugs
from bayes_epi.posterior.parts import MOST_DERIVED, MOST_PARAMETERS
from bayes_epi.result import Description
from bayes_epi.samplers import jags

SUFFIXES = (".bug", ".bugs", ".jags", ".jag")


def is_bugs_file(source: Any) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() in SUFFIXES


class BugsModel(Problem):
    # JAGS keeps its density to itself, and only JAGS can read the model.
    density = sampleable = checks = None

    def __init__(
        self,
        path: Path,
        data: Any,
        columns: Mapping[str, str] | None = None,
        monitor: str | Sequence[str] | None = None,
        inits: Any = None,
        reading: Reading | None = None,
    ) -> None:
        self.name, self.path = path.stem, path
        self.data_source = str(data) if isinstance(data, str | Path) else ""
        text = read_text(path)
        values, self.notes = read_data(data, text, columns, reading)
        self.nodes = bugs.defined(text)
        asked = monitor.split(",") if isinstance(monitor, str) else monitor or ()
        chosen = tuple(dict.fromkeys(name.strip() for name in asked))
        if unknown := [name for name in chosen if name not in (*self.nodes, "deviance")]:
            raise InputError(
                f"{path} has no node {unknown[0]!r} to monitor. It has {', '.join(self.nodes)}."
            )
        unobserved = tuple(
            name
            for name, stochastic in self.nodes.items()
            if name not in values or (stochastic and np.isnan(values[name]).any())
        )
        starts = {} if inits is None else read_inits(inits, text)
        self.program = bugs.Program(text, values, chosen or unobserved, starts, str(path))

        # A few draws bring out any error, and show how large each node is.
        trial = jags.sample(self.program, draws=2, chains=1, warm_up=2)
        sizes = {name: len(rows) for name, rows in variables(trial.names).items()}
        derived = sorted(
            (n for n in sizes if not chosen and not self.nodes[n]), key=sizes.__getitem__
        )
        while sum(sizes[name] for name in derived) > MOST_DERIVED:
            del sizes[derived.pop()]
        if sum(sizes.values()) > MOST_PARAMETERS:
            raise InputError(
                f"That is {sum(sizes.values()):,} quantities; the limit is {MOST_PARAMETERS:,}. "
                "Choose fewer with --monitor."
            )
        cost = bugs.NODE_COST * trial.tuning["nodes"]
        self.program = replace(self.program, monitor=tuple(sizes), cost=cost)
        self._names = tuple(name for name in trial.names if split_name(name)[0] in sizes)

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    @property
    def free_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if self.nodes.get(split_name(name)[0]))

    @cached_property
    def engine(self) -> JagsEngine:
        return JagsEngine(self.program, len(self.names))

    def labels(self) -> dict[str, str]:
        return {}

    def dims(self) -> dict[str, tuple[str, ...]]:
        return {}

    def supports(self) -> dict[str, tuple[float, float]]:
        return {}

    def closed_forms(self) -> dict[str, Any]:
        return {}

    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]:
        return {}

    def describe(self, include_data: bool) -> Description:
        notes = list(self.notes)
        if any(split_name(name)[1] for name in self.names):
            notes.append("Elements are numbered from 0 here: x[0] is the model's x[1].")
        return Description(
            self.path.name, [], [], source=self.data_source, notes=notes, bugs=self.program.text
        )

    def fingerprint(self) -> str:
        program = self.program
        content = (
            program.text,
            program.monitor,
            self.engine.versions(),
            *map(bugs.r_dump, (program.data, program.starts)),
        )
        return hashlib.sha256(repr(content).encode()).hexdigest()

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        """The mean of a node made with step() or equals() is a probability."""
        return [
            Quantity(f"P({name} = 1)", values, "probability")
            for name, values in zip(draws.names, draws.values, strict=True)
            if not split_name(name)[1] and np.isin(values, (0, 1)).all()
        ]
