"""Trusted draws, in place of a model and its engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_epi.diagnostics import FEWEST_PER_CHAIN
from bayes_epi.draws import Draws
from bayes_epi.engines.settings import Settings
from bayes_epi.io.draws import Supplied
from bayes_epi.io.draws.unmatched import under_own_names
from bayes_epi.models.problem import Problem
from bayes_epi.result import Description
from bayes_epi.verdict import health
from bayes_epi.verdict.defects import defects
from bayes_epi.verdict.dependence import recognised
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.verdict.probes import Yardstick

COARSEST = 0.1  # posterior sds; once blurred, a finer step moves a variance by under 0.2%


class TrustedEngine:
    name = "reference"

    def __init__(self, draws: Draws) -> None:
        self.draws = draws

    def versions(self) -> dict[str, str]:
        return {}

    def sample(self, settings: Settings, ess: float) -> Draws:
        return self.draws

    def restart(self, points: Draws, spread: dict[str, float], seed: int) -> None:
        """With no model, nothing can tell a mode that the reference missed from a mistake."""


class TrustedDraws(Problem):
    density = sampleable = checks = None

    def __init__(self, supplied: Supplied, names: Sequence[str] | None) -> None:
        self.name, self.source = "reference", supplied.source
        self.draws, self.distrust = _vetted(under_own_names(supplied, names))

    @property
    def engine(self) -> TrustedEngine:
        return TrustedEngine(self.draws)

    def fingerprint(self) -> None:
        """There is nothing to store."""

    def describe(self, include_data: bool) -> Description:
        return Description(f"Draws against those in {self.source}", [], [])

    @property
    def names(self) -> tuple[str, ...]:
        return self.draws.names

    @property
    def free_names(self) -> tuple[str, ...]:
        return self.draws.names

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


def _vetted(draws: Draws) -> tuple[Draws, str | None]:
    """As a yardstick needs them, and any flaw that our own engines could not have had."""
    varying = [name for name in draws.names if np.ptp(draws.flat(name)) > 0]
    usable = np.isfinite(draws.values).all() and min(draws.lengths) >= FEWEST_PER_CHAIN
    if not (varying and usable):
        return draws, None  # the usual test of health says so
    fractional = [name for name in varying if np.any(draws.flat(name) % 1)]
    draws = recognised(draws, fractional)
    if found := defects(draws, Yardstick(draws.select(varying)).continuous):
        return draws.equally_weighted(), found[0].message.removesuffix(".")
    if health.heavy_weights(draws, health.K_TO_CONVICT):
        return draws.equally_weighted(), "a few of its draws carry too much of the weight"
    draws = draws.equally_weighted()
    if not fractional:
        return draws, None

    rounded = draws.select(fractional)
    yardstick = Yardstick(rounded)
    lattice = Lattice(rounded, yardstick)
    for name in fractional:
        if name not in yardstick.continuous or lattice.coarseness[name] > COARSEST:
            return draws, f"its draws of {name} take too few values; keep more digits"
    if not lattice.rows:
        return draws, None
    values = draws.values.copy()
    values[[draws.names.index(name) for name in fractional]] = lattice.blur(rounded).values
    note = "Rounded values were spread evenly over their last digit."
    return replace(draws, values=values).noting(note), None
