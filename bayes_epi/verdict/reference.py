"""The draws that others are held against. They are judged first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayes_epi.diagnostics import FEWEST_PER_CHAIN, worst
from bayes_epi.draws import Draws
from bayes_epi.result import Difference, Fit, Summary, Verdict
from bayes_epi.verdict import health
from bayes_epi.verdict.axes import Axes
from bayes_epi.verdict.combinations import Side
from bayes_epi.verdict.differences import MISSED, LogDensity, critical_value, with_gaps
from bayes_epi.verdict.probes import Yardstick
from bayes_epi.verdict.rare import usual_values

FALSE_DOUBT = 1e-4  # the chance that a sound reference seems to miss a closed form


@dataclass(frozen=True, eq=False)
class Reference:
    name: str
    draws: Draws
    summary: Summary
    log_density: LogDensity = lambda draws: None
    closed_forms: Mapping[str, Any] = field(default_factory=dict)
    supports: Callable[[], Mapping[str, tuple[float, float]]] = dict
    free_names: tuple[str, ...] = ()  # the others are worked out from these
    distrust: str | None = None  # a flaw that is known beforehand
    # What the latest set of names needed, which the next check is likely to need again.
    _prepared: dict[tuple[str, ...], dict[str, Any]] = field(default_factory=dict, init=False)

    @cached_property
    def usual(self) -> dict[str, float]:
        """The value of each constant, and of each quantity that seldom has any other."""
        return usual_values(self.draws)

    @cached_property
    def varying(self) -> tuple[str, ...]:
        return tuple(name for name in self.summary if name not in self.usual)

    @property
    def ess(self) -> float:
        rows = {name: self.summary[name] for name in self.varying}
        return worst(rows, "ess_bulk")[1] if rows else float(self.draws.size)

    @cached_property
    def is_usable(self) -> bool:
        """Whether anything can be measured against it, healthy or not."""
        long_enough = min(self.draws.lengths) >= FEWEST_PER_CHAIN
        return long_enough and bool(np.isfinite(self.draws.values).all())

    @cached_property
    def exact_gaps(self) -> list[Difference]:
        return health.from_closed_forms(self.summary, self.closed_forms, FALSE_DOUBT)

    @cached_property
    def flaw(self) -> str | None:
        if self.distrust:
            return self.distrust
        if wrong := [gap.label for gap in self.exact_gaps if gap.significant]:
            return f"its {wrong[0]} misses the closed form"
        rows = {n: r for n, r in self.summary.items() if n not in self.usual}
        return health.unfit_as_reference(self.draws, rows or self.summary)

    def yardstick(self, names: tuple[str, ...]) -> Yardstick:
        def make() -> Yardstick:
            draws = self.draws.select(names)
            return Yardstick(draws, self.log_density(draws))

        return self._once(names, "yardstick", make)

    def axes(self, names: tuple[str, ...]) -> Axes:
        return self._once(names, "axes", lambda: Axes(self.yardstick(names), self.free_names))

    def along_axes(self, names: tuple[str, ...]) -> Side:
        return self._once(names, "side", lambda: Side(self.draws, self.axes(names)))

    def _once[T](self, names: tuple[str, ...], part: str, make: Callable[[], T]) -> T:
        if names not in self._prepared:
            self._prepared.clear()
        parts = self._prepared.setdefault(names, {})
        if part not in parts:
            parts[part] = make()
        return parts[part]

    def as_fit(self) -> Fit:
        errors = [self.summary[name]["mcse_over_sd"] for name in self.varying]
        resolution = float(np.max(errors or np.nan) * critical_value(2 * MISSED, np.inf))
        verdict: Verdict = "inconclusive" if self.flaw else "agree"
        reason = f"Unhealthy: {self.flaw}." if self.flaw else "The reference is healthy."
        summary = with_gaps(self.summary, self.exact_gaps)
        return Fit(self.name, verdict, reason, resolution, summary, self.draws, self.exact_gaps)
