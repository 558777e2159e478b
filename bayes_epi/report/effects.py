"""The shrunken effects of groups or areas, laid out as a ranked plot, a table and a few lines."""

import math
from dataclasses import dataclass

import numpy as np

from bayes_epi.report.axis import Axis, linear_axis
from bayes_epi.result import Effects
from bayes_epi.wording import listed, number, percent, ratio

ALL_LABELLED = 60  # with more, the plot names only the extremes
EXTREMES = 10
MOST_UNLABELLED = 120  # more lines than this would run together
MOST_TABLE_ROWS = 500
ROWS_IN_A_GLANCE = 10  # in a notebook
NAMED_IN_TEXT = 3
SURE = 0.95
WIDEST_RATIOS = (1e-3, 1e3)
NARROWEST_RATIOS = (0.5, 2)


@dataclass(frozen=True)
class Level:
    label: str
    low: float
    middle: float
    high: float
    raw: float
    estimate: str
    interval: str
    raw_text: str
    above: str

    @property
    def drawable(self) -> bool:
        return all(map(math.isfinite, (self.low, self.middle, self.high)))


@dataclass(frozen=True)
class Ranking:
    effects: Effects
    levels: list[Level]  # in the order of `effects`
    ranked: list[Level]  # the highest first

    @property
    def no_effect(self) -> int:
        return 1 if self.effects.is_ratio else 0

    @property
    def noun(self) -> str:
        return "areas" if self.effects.is_spatial else "groups"

    @property
    def file(self) -> str:
        return file_for(self.effects)

    @property
    def highest(self) -> list[Level]:
        return self.ranked if len(self.ranked) <= ALL_LABELLED else self.ranked[:EXTREMES]

    @property
    def lowest(self) -> list[Level]:
        return [] if len(self.ranked) <= ALL_LABELLED else self.ranked[-EXTREMES:]

    @property
    def between(self) -> list[Level]:
        """Evenly spaced ranks between the labelled extremes."""
        rest = self.ranked[EXTREMES:-EXTREMES] if self.lowest else []
        picks = np.linspace(0, len(rest) - 1, min(len(rest), MOST_UNLABELLED))
        return [rest[round(at)] for at in picks if rest[round(at)].drawable]

    @property
    def tabled(self) -> list[Level]:
        return self.levels if len(self.levels) <= MOST_TABLE_ROWS else self._ends(MOST_TABLE_ROWS)

    @property
    def glance(self) -> list[Level]:
        return self._ends(ROWS_IN_A_GLANCE)

    @property
    def axis(self) -> Axis:
        ends = [end for each in self.levels if each.drawable for end in (each.low, each.high)]
        if not self.effects.is_ratio:
            return linear_axis([0, *ends])
        ends += NARROWEST_RATIOS
        low, high = max(WIDEST_RATIOS[0], min(ends)), min(WIDEST_RATIOS[1], max(ends))
        return Axis(low, high, logarithmic=True)

    @property
    def tally(self) -> str:
        above = np.array(self.effects.above)
        return (
            f"P(>{self.no_effect}) is over {SURE:.0%} in {np.sum(above > SURE):,} of the "
            f"{len(above):,} {self.noun}, and under {1 - SURE:.0%} in {np.sum(above < 1 - SURE):,}."
        )

    @property
    def sentences(self) -> list[str]:
        most = min(NAMED_IN_TEXT, len(self.ranked) // 2) or 1
        return [
            f"By {self.effects.term}: {self.effects.quantity} (median and 95% interval).",
            f"Highest: {_named(self.ranked[:most])}.",
            f"Lowest: {_named(self.ranked[::-1][:most])}.",
            self.tally,
        ]

    def _ends(self, most: int) -> list[Level]:
        if len(self.ranked) <= most:
            return self.ranked
        return self.ranked[: most // 2] + self.ranked[-most // 2 :]


def file_for(effects: Effects) -> str:
    return "areas.csv" if effects.is_spatial else "effects.csv"


def ranking(effects: Effects) -> Ranking:
    # One number of decimals for all differences, so that their digits line up.
    widths = [w for w in np.subtract(effects.q975, effects.q025) if math.isfinite(w)]
    spread = float(np.median(widths or [0]))

    def shown(value: float) -> str:
        return ratio(value) if effects.is_ratio else number(value, spread)

    raws = effects.raw or [math.nan] * len(effects.levels)
    columns = effects.levels, effects.q025, effects.q50, effects.q975, raws, effects.above
    levels = [
        Level(
            label=label,
            low=low,
            middle=middle,
            high=high,
            raw=raw,
            estimate=shown(middle),
            interval=f"{shown(low)} to {shown(high)}",
            raw_text=shown(raw),
            above=percent(above),
        )
        for label, low, middle, high, raw, above in zip(*columns, strict=True)
    ]
    order = np.argsort(np.negative(effects.q50), kind="stable")
    return Ranking(effects, levels, [levels[at] for at in order])


def _named(levels: list[Level]) -> str:
    return listed([f"{each.label} ({each.estimate}; {each.interval})" for each in levels])
