"""A figure as the page sees it: small panels that flow to fit the screen, and words."""

from collections.abc import Callable
from dataclasses import dataclass, field

type Job = Callable[[], str]  # returns SVG


@dataclass(frozen=True, eq=False)
class Panel:
    alt: str
    draw: Job
    sampler: str | None = None  # heads a panel that shows only that sampler


@dataclass(frozen=True)
class Figure:
    title: str
    reading: str  # how to read it
    panels: list[Panel] = field(default_factory=list)
    legend: list[str] = field(default_factory=list)  # samplers
    skipped: list[str] = field(default_factory=list)  # what is not drawn, and why
    parameters: list[str] = field(default_factory=list)
