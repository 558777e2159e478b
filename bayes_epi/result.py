"""What a run or a check found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.garbage import collected_seldom

if TYPE_CHECKING:
    import pandas as pd

# The last two are for a BUGS model run alone, where there is nothing to agree with.
type Verdict = Literal["agree", "disagree", "inconclusive", "converged", "unconverged"]
type AnswerKind = Literal["estimate", "ratio", "probability", "count"]
type Confidence = Literal["likely", "possible"]
# Format 1 kept a check's sentence but not its standing, which is then "unrecorded".
type Standing = Literal["fine", "concern", "unchecked", "unrecorded"]
type Summary = dict[str, dict[str, float]]  # parameter, then statistic


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """One disagreement settles it. Agreement needs every one, and at least one."""
    found = set(verdicts)
    return "disagree" if "disagree" in found else "agree" if found == {"agree"} else "inconclusive"


@dataclass(frozen=True)
class Description:
    """A problem written out for a reader."""

    title: str
    likelihood: list[str]
    priors: list[str]
    meanings: dict[str, str] = field(default_factory=dict)
    source: str = ""
    rows: int = 0
    first_rows: dict[str, list[str]] = field(default_factory=dict)  # a user's only if they asked
    notes: list[str] = field(default_factory=list)
    bugs: str = ""
    stan: str = ""
    own_data: bool = False  # the table is the user's, not an example's
    columns: dict[str, str] = field(default_factory=dict)  # the header that filled each role
    variables: dict[str, str] = field(default_factory=dict)  # each column, summed up in words
    labels: dict[str, str] = field(default_factory=dict)  # the coordinates of vector elements
    # The rest is prose for a paper: "We fitted {method} to {sample}. {prior_words}"
    method: str = ""
    sample: str = ""
    prior_words: str = ""


@dataclass(frozen=True)
class Answer:
    """A posterior quantity that the user came for."""

    label: str
    kind: AnswerKind
    mean: float
    sd: float
    q025: float
    q50: float
    q975: float
    mcse_mean: float
    above_one: float = np.nan  # for a ratio, the probability of that
    observed: float = np.nan  # its counterpart in the data, if it has one
    per: int = 1  # it reads best per so many: 100 for a percentage, or 1,000 or 100,000
    observed_low: float = np.nan  # the 95% interval of a study's own estimate
    observed_high: float = np.nan
    counts: str = ""  # a study's events and totals: "4/123 vs 11/139"


@dataclass(frozen=True, eq=False)
class Predictive:
    """The data beside data sets simulated from the posterior, in groups if they are private."""

    label: str
    observed: np.ndarray
    replicated: np.ndarray  # (replicate, observation)
    position: np.ndarray | None = None  # without it, only the distributions are compared
    position_label: str = "observation"
    groups: tuple[str, ...] = ()  # the name of each position, where those are categories
    reading: str = ""  # what one point stands for


@dataclass(frozen=True)
class Effects:
    """A shrunken estimate for each group or area. The lists have one entry for each."""

    term: str  # "herd", or "herd:time" for slopes
    quantity: str  # what the figures are: "odds ratio against the average herd"
    is_ratio: bool  # then `above` is P(above 1), and otherwise P(above 0)
    levels: list[str]
    q025: list[float]
    q50: list[float]
    q975: list[float]
    above: list[float]
    raw: list[float] = field(default_factory=list)  # for areas: each one's own data alone
    is_spatial: bool = False
    # For areas with boundaries: each one's rings, as lists of [x, y].
    outlines: list[list[list[list[float]]]] = field(default_factory=list)


@dataclass(frozen=True)
class SurvivalCurve:
    """One group's share still free of the event. The lists have one entry for each time."""

    label: str
    time_label: str
    times: list[float]
    observed: list[float]  # Kaplan-Meier's estimate
    q025: list[float]  # the model's
    q50: list[float]
    q975: list[float]
    is_coarse: bool = False  # the times are few and round, to hide those of single people


@dataclass(frozen=True)
class Difference:
    """One quantity's gap from the reference, in that quantity's posterior sds."""

    label: str
    kind: str
    parameters: list[str]
    size: float
    error: float  # the Monte Carlo error of `size`, from both sides
    limit: float  # the largest gap that chance, or digits lost in a file, would explain
    bound: float  # the largest true gap not ruled out

    @property
    def significant(self) -> bool:
        return abs(self.size) > self.limit


@dataclass(frozen=True)
class Cause:
    """A mistake that would explain a disagreement."""

    id: str
    message: str
    fix: str
    confidence: Confidence
    parameters: list[str]
    check: str = ""  # Python that would tell it from its rivals


@dataclass(frozen=True)
class Finding:
    """The verdict on one part of a sampler. True only if it is agree."""

    verdict: Verdict
    reason: str
    causes: list[Cause] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    def __str__(self) -> str:
        causes = [f"{cause.id}: {cause.message} {cause.fix}" for cause in self.causes]
        return "\n".join([f"{self.verdict.upper()}. {self.reason}", *causes])


@dataclass(frozen=True, eq=False)
class Fit:
    """One sampler's draws and what we make of them."""

    name: str
    verdict: Verdict
    reason: str
    resolution: float
    parameters: Summary = field(repr=False)
    draws: Draws = field(repr=False)
    differences: list[Difference] = field(default_factory=list, repr=False)
    causes: list[Cause] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # free parameters that were not compared
    # For converged draws that show no fault: the error, in any probe, that is ruled out. It is
    # under the tolerance if they agree, and over it if they are merely too few. NaN for others.
    ruled_out: float = np.nan

    @property
    def seconds(self) -> float | None:
        return self.draws.seconds


@dataclass(frozen=True)
class Outcome:
    """How a fit did on one data set."""

    number: int
    made: str  # where the data came from
    verdict: Verdict
    basis: Literal["reference", "ranks", "failure", "unchecked"]
    reason: str
    ess: float = np.nan
    largest: float = np.nan  # difference in any mean, in posterior sds
    ruled_out: float = np.nan  # as for a `Fit`


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` adds to the result of its worst data set."""

    datasets: list[Outcome]  # those that were fitted
    planned: int
    worst: int  # its number
    made: str  # how the data sets were made
    dataset: dict[str, Any]  # the worst, as it is saved. `calibrate(dataset=...)` repeats it
    command: str = ""  # so does this


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    name: str
    verdict: Verdict
    reason: str
    reference: str  # the name of the fit that the others are held against
    fits: dict[str, Fit]
    description: Description
    settings: dict[str, float | None]
    versions: dict[str, str]
    reference_cached: bool = False
    left_out: dict[str, str] = field(default_factory=dict)
    headline: str = ""
    answers: list[Answer] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    forest: list[Answer] = field(default_factory=list)
    effects: list[Effects] = field(default_factory=list)
    predictive: Predictive | None = None
    curves: list[SurvivalCurve] = field(default_factory=list)
    fit_check: str = ""
    prior_check: str = ""
    sensitivity: Summary = field(default_factory=dict)  # to the "prior" and the "likelihood"
    fit_standing: Standing = "unchecked"  # `fit_check` in a word
    prior_standing: Standing = "unchecked"
    leading: list[str] = field(default_factory=list)  # the parameters behind the headline
    command: str = ""  # repeats the run
    calibration: Calibration | None = None

    @property
    def compared(self) -> list[Fit]:
        return [fit for name, fit in self.fits.items() if name != self.reference]

    def summary(self) -> "pd.DataFrame":
        """One row for each sampler and parameter."""
        import pandas as pd

        rows = {
            (name, parameter): statistics
            for name, fit in self.fits.items()
            for parameter, statistics in fit.parameters.items()
        }
        index = pd.MultiIndex.from_tuples(rows, names=["sampler", "parameter"])
        return pd.DataFrame(list(rows.values()), index=index)

    def answer(self, label: str) -> Answer:
        """One of `answers`: the model's own, a derived quantity or a prediction."""
        by_label = {answer.label: answer for answer in self.answers}
        if label not in by_label:
            raise KeyError(f"{label!r} is not among {', '.join(map(repr, by_label))}")
        return by_label[label]

    # The rest hand over to the layers that render and store, which load only when called.

    def effects_table(self) -> "pd.DataFrame":
        """One row for each group or area, with the columns of effects.csv and areas.csv."""
        import pandas as pd

        from bayes_epi.report.spreadsheet import effect_rows

        return pd.DataFrame([row for effects in self.effects for row in effect_rows(effects)])

    def details(self) -> str:
        """What `print` shows, and the samplers' tables too."""
        from bayes_epi.report.text import as_text

        return as_text(self, details=True)

    def methods(self) -> str:
        """A paragraph for a paper."""
        from bayes_epi.report.methods import methods

        return methods(self)

    @collected_seldom()
    def report(self, path: str | Path = "report.html") -> Path:
        """Write the report, as one HTML file that needs nothing else."""
        from bayes_epi.io.atomic import write_text
        from bayes_epi.report.page import report_page

        return write_text(path, report_page(self))

    @collected_seldom()
    def save(self, directory: str | Path, *, report: bool = True) -> Path:
        """Write result.json, the draws and the report. `bayes_epi.load` reads them back."""
        from bayes_epi.io.results import save

        if not report:
            return save(self, Path(directory), {})
        from bayes_epi.report.page import documents

        return save(self, Path(directory), documents(self))

    def __repr__(self) -> str:
        from bayes_epi.report.text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from bayes_epi.report.page import notebook_view

        return notebook_view(self)
