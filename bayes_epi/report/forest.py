"""The layout of a forest plot: where each ratio falls on a shared logarithmic axis."""

import math
from dataclasses import dataclass

from bayes_epi.result import Answer, Result


@dataclass(frozen=True)
class Forest:
    studies: list[Answer]
    overall: list[Answer]
    low: float
    high: float

    def at(self, ratio: float) -> str:
        shown = min(max(ratio, self.low), self.high)
        share = math.log(shown / self.low, self.high / self.low)
        return f"{4 + 92 * share:.2f}%"

    @property
    def ticks(self) -> list[float]:
        steps = (1, 2, 5) if self.high / self.low < 60 else (1,)
        ticks = [step * 10.0**power for power in range(-3, 4) for step in steps]
        return [tick for tick in ticks if self.low <= tick <= self.high]


def forest(result: Result) -> Forest | None:
    overall = [answer for answer in result.answers if answer.kind == "ratio"]
    rows = [row for row in (*result.forest, *overall) if row.q025 > 0]
    if not result.forest or not rows:
        return None
    low, high = min(row.q025 for row in rows), max(row.q975 for row in rows)
    return Forest(result.forest, overall, max(1e-3, min(low, 0.5)), min(1e3, max(high, 2)))
