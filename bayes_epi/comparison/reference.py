"""The draws that others are held against. They are judged first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayes_epi.comparison import health
from bayes_epi.comparison.differences import MISSED, LogDensity, critical_value, with_gaps
from bayes_epi.comparison.probes import Yardstick
from bayes_epi.draws import Draws
from bayes_epi.result import Difference, Fit, Summary, Verdict

FALSE_DOUBT = 1e-4  # the chance that a sound reference seems to miss a closed form


@dataclass(frozen=True, eq=False)
class Reference:
    name: str
    draws: Draws
    summary: Summary
    log_density: LogDensity = lambda draws: None
    closed_forms: Mapping[str, Any] = field(default_factory=dict)
    supports: Callable[[], Mapping[str, tuple[float, float]]] = dict
    doubt: str | None = None  # a reason for distrust that the draws themselves do not show
    _yardsticks: dict[tuple[str, ...], Yardstick] = field(default_factory=dict, init=False)

    @cached_property
    def varying(self) -> tuple[str, ...]:
        """Not the constants, such as the diagonal of a correlation matrix."""
        rows = self.summary.items()
        return tuple(name for name, row in rows if row["sd"] > 1e-14 * abs(row["mean"]))

    @cached_property
    def exact_gaps(self) -> list[Difference]:
        return health.from_closed_forms(self.summary, self.closed_forms, FALSE_DOUBT)

    @cached_property
    def flaw(self) -> str | None:
        if self.doubt:
            return self.doubt
        if wrong := [gap.label for gap in self.exact_gaps if gap.significant]:
            return f"its {wrong[0]} misses the closed form"
        rows = {n: r for n, r in self.summary.items() if n in self.varying or np.isnan(r["sd"])}
        return health.unfit_as_reference(self.draws, rows or self.summary)

    def yardstick(self, names: tuple[str, ...]) -> Yardstick:
        if names not in self._yardsticks:
            draws = self.draws.select(names)
            self._yardsticks.clear()
            self._yardsticks[names] = Yardstick(draws, self.log_density(draws))
        return self._yardsticks[names]

    def as_fit(self) -> Fit:
        errors = [self.summary[name]["mcse_over_sd"] for name in self.varying]
        resolution = float(np.max(errors or np.nan) * critical_value(2 * MISSED, np.inf))
        verdict: Verdict = "inconclusive" if self.flaw else "agree"
        reason = f"Unhealthy: {self.flaw}." if self.flaw else "The reference is healthy."
        summary = with_gaps(self.summary, self.exact_gaps)
        return Fit(self.name, verdict, reason, resolution, summary, self.draws, self.exact_gaps)
