"""What a check of a whole class found: an outcome for each author."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from bayes_epi.result import Cause, Fit, Result, Verdict, worst_verdict

# All but agree and disagree have the verdict inconclusive, but call for different work.
type Word = Literal["agree", "no fault found", "undecided", "disagree", "not read"]
WORDS: tuple[Word, ...] = ("agree", "no fault found", "undecided", "disagree", "not read")


@dataclass(frozen=True, eq=False)
class Entry:
    """One author's outcome: a result, or the error that stood in its way."""

    sources: tuple[str, ...]  # as `check` would take them. Empty for draws held in memory
    result: Result | None = field(default=None, repr=False)
    error: str = ""

    @property
    def fit(self) -> Fit | None:
        return self.result.fits["draws"] if self.result else None

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict if self.result else "inconclusive"

    @property
    def reason(self) -> str:
        return self.result.reason if self.result else self.error

    @property
    def causes(self) -> list[Cause]:
        return self.fit.causes if self.fit else []

    @property
    def ruled_out(self) -> float:
        """In posterior sds. NaN unless the draws have converged and show no fault."""
        return self.fit.ruled_out if self.fit and self.verdict != "disagree" else np.nan

    @property
    def word(self) -> Word:
        if self.result is None:
            return "not read"
        if self.verdict == "agree":
            return "agree"
        if self.verdict == "disagree":
            return "disagree"
        return "no fault found" if np.isfinite(self.ruled_out) else "undecided"

    def __repr__(self) -> str:
        return repr(self.result) if self.result else f"NOT READ. {self.error}"


@dataclass(frozen=True, eq=False, repr=False)
class Roll(Mapping[str, Entry]):
    """Outcomes by author. Each name can also be that of a folder."""

    title: str
    outcomes: dict[str, Entry]
    false_alarm: float  # the chance of a disagree that one right author is allowed
    left_out: dict[str, str] = field(default_factory=dict)  # files that are nobody's work, and why
    command: str = ""  # repeats the run

    def __getitem__(self, name: str) -> Entry:
        return self.outcomes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.outcomes)

    def __len__(self) -> int:
        return len(self.outcomes)

    @property
    def verdict(self) -> Verdict:
        return worst_verdict(outcome.verdict for outcome in self.values())

    @property
    def reason(self) -> str:
        words = [outcome.word for outcome in self.values()]
        tally = ", ".join(f"{words.count(word)} {word}" for word in WORDS if word in words)
        return f"Of {len(self)} author{'s' * (len(self) != 1)}: {tally}."

    # As for a Result, the layers that render and store load only when called.

    def save(self, directory: str | Path, *, report: bool = True) -> Path:
        """Write the index, verdicts.csv, result.json and a folder for each author."""
        from bayes_epi.io.results import save_roll
        from bayes_epi.report.roll import authors_documents, class_documents

        own = authors_documents(self) if report else {}
        return save_roll(self, Path(directory), class_documents(self, report), own)

    def __repr__(self) -> str:
        from bayes_epi.report.roll import roll_text

        return roll_text(self)
