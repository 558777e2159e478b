"""The axis of a chart that a template draws, so that the labels of its rows can wrap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

MOST_TICKS = 6


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    logarithmic: bool = False

    def at(self, value: float) -> str:
        """Where a value falls across the chart. One beyond the axis stops at its end."""
        shown = min(max(value, self.low), self.high)
        if self.logarithmic:
            share = math.log(shown / self.low, self.high / self.low)
        else:
            share = (shown - self.low) / (self.high - self.low)
        return f"{4 + 92 * share:.2f}%"

    @property
    def ticks(self) -> list[float]:
        if self.logarithmic:
            steps = (1, 2, 5) if self.high / self.low < 60 else (1,)
            ticks = [step * 10.0**power for power in range(-3, 4) for step in steps]
            return [tick for tick in ticks if self.low <= tick <= self.high]
        least = (self.high - self.low) / (MOST_TICKS - 1)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [step * index for index in range(first, last + 1)]


def linear_axis(values: Sequence[float]) -> Axis:
    low, high = min(values), max(values)
    return Axis(low, high) if high > low else Axis(low - 1, high + 1)
