"""Which of a table's columns a meta-analysis rests on, and reading those of estimates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from bayes_epi.errors import InputError
from bayes_epi.io.tables.margins import header_key
from bayes_epi.io.tables.matching import column_option, quoted
from bayes_epi.io.tables.reader import read_headers
from bayes_epi.io.tables.table import Reading, Role, Table
from bayes_epi.models.columns.roles import STUDIES, read_roles
from bayes_epi.models.formulas.formula import Formula
from bayes_epi.models.meta_analysis_model.measures import SPELLINGS, asked_for, named_by

*COUNTS, STUDY = STUDIES
FROM_COUNTS = ("odds ratio", "risk ratio", "risk difference")
ANALYSIS_SCALE = ("yi", "te")  # metafor and meta keep a ratio's logarithm under these
_EFFECT = "|".join(["estimate|est|effect|effectsize|es|beta", *ANALYSIS_SCALE, *SPELLINGS])
_CI = r"\(?(95%?)?(ci|cl|limit|bound)?(95%?)?\)?"
ESTIMATE = Role("estimate", pattern=rf"(log|ln)?\(?({_EFFECT})\)?")
SE = Role("se", pattern=rf"(se|sei|stderr(or)?|standarderror)((log|ln)?({_EFFECT}))?|(log|ln)\w+se")
VARIANCE = Role("variance", pattern="variance|var|vi")
LOWER = Role("lower", pattern=rf"{_CI}(lower|low|lo|lb|ll){_CI}|lc[il](95)?|conflow")
UPPER = Role("upper", pattern=rf"{_CI}(upper|high|hi|ub|ul){_CI}|uc[il](95)?|confhigh")
PUBLISHED = (ESTIMATE, SE, VARIANCE, LOWER, UPPER)
NAMING_ESTIMATES = (
    "For published estimates, add --column estimate=HEADER, and --column se=HEADER, --column "
    "variance=HEADER, or --column lower=HEADER --column upper=HEADER (a column for each limit)."
)


class Offer:
    """What a table's headers and the user's --column offer, before any row is read."""

    def __init__(self, data: Any, columns: Mapping[str, str], options: Mapping[str, str]) -> None:
        self.place = data if isinstance(data, str | PathLike) else "the data"
        self.headers, self.columns, self.options = read_headers(data), columns, options
        self.measure = asked_for(options.get("measure"))
        if left := options.get("formula", "").rpartition("~")[0].strip().strip("`"):
            self._take_as_estimate(left)

    def _take_as_estimate(self, header: str) -> None:
        """As metafor reads yi ~ x."""
        if header not in self.headers:
            raise InputError(
                f"{self.place} has no column {header!r}. Put the estimates' header on the left of "
                f"the formula, or leave the left empty. The headers are {quoted(self.headers)}."
            )
        if (given := self.columns.get(ESTIMATE.name, header)) != header:
            raise InputError(
                f"The formula takes the estimates from {header!r}, but --column says {given!r}. "
                "Leave one out."
            )
        self.columns = {**self.columns, ESTIMATE.name: header}

    def candidates(self, role: Role) -> list[str]:
        if (given := self.columns.get(role.name)) is not None:
            return [] if given.lower() == "none" else [given]
        keys = {header_key(name) for name in (role.name, *role.aliases)}
        free = [header for header in self.headers if header not in self.columns.values()]
        return [
            header
            for header in free
            if header_key(header) in keys
            or (role.pattern and re.fullmatch(role.pattern, header_key(header)))
        ]

    def header(self, role: Role) -> str:
        """Empty if the table has none."""
        if len(found := self.candidates(role)) > 1:
            choices = " or ".join(column_option(role, header) for header in found)
            raise InputError(
                f"{self.place}: any of {quoted(found)} may be the {role.name}. Add {choices}."
            )
        return found[0] if found else ""

    def _named(self, roles: Sequence[Role]) -> bool:
        return any(role.name in self.columns and self.candidates(role) for role in roles)

    @property
    def has_counts(self) -> bool:
        return all(map(self.candidates, COUNTS))

    @property
    def has_estimates(self) -> bool:
        estimate, se, variance, lower, upper = map(self.candidates, PUBLISHED)
        return bool(estimate and (se or variance or (lower and upper)))

    def uses_counts(self) -> bool:
        if self._named(PUBLISHED):
            return False
        if not self.has_counts:  # then the kind that is nearer to whole reports what it lacks
            found = [sum(bool(self.candidates(r)) for r in kind) for kind in (COUNTS, PUBLISHED)]
            if not any(found):  # the counts may be on another sheet, where the reader will look
                return "measure" not in self.options and "formula" not in self.options
            return not self.has_estimates and found[0] >= found[1]
        if not self.has_estimates or self._named(COUNTS) or "likelihood" in self.options:
            return True
        if self.measure and self.measure.name not in FROM_COUNTS:
            return False
        if self.options:
            estimate = column_option(ESTIMATE, self.candidates(ESTIMATE)[0])
            raise InputError(
                f"{self.place} has both counts and estimates, which may be adjusted ones. Add "
                f"{estimate} to pool the estimates, or --column estimate=none to use the counts."
            )
        return True

    def is_exact(self) -> bool:
        """The exact likelihoods are of odds ratios, with no moderators."""
        odds = self.measure is None or self.measure.name == "odds ratio"
        return self.uses_counts() and odds and "formula" not in self.options

    def estimate_roles(self) -> dict[Role, str]:
        """The estimate and one source of its precision, and whatever else is there to show or to
        check them by, which may have gaps.
        """
        if not self.has_estimates:
            raise InputError(
                f"{self.place}: cannot tell which columns to pool. The headers are "
                f"{quoted(self.headers)}. {NAMING_ESTIMATES} For counts, the roles are "
                f"{quoted([role.name for role in COUNTS])}."
            )
        estimate, interval = self.header(ESTIMATE), (LOWER, UPPER)
        measure = self.measure or named_by(estimate)
        sources: list[tuple[Role, ...]] = [(SE,), (VARIANCE,), interval]
        if measure and measure.needs_log:  # an se beside a ratio can mean two things
            sources = [interval, (SE,), (VARIANCE,)]
        sources = [roles for roles in sources if all(map(self.candidates, roles))]
        used = max(sources, key=self._named)
        shown = [*COUNTS] if self.has_counts else []
        if interval in sources and used != interval:
            shown += interval
        optional = [replace(role, may_be_missing=True) for role in shown]
        return {role: self.header(role) for role in (ESTIMATE, *used, *optional)}


def count_columns(columns: Mapping[str, str]) -> dict[str, str]:
    """Without the estimate=none that chose the counts."""
    published = [role.name for role in PUBLISHED]
    return {role: header for role, header in columns.items() if role not in published}


def read_estimates(data: Any, offer: Offer, formula: Formula | None, reading: Reading) -> Table:
    """Moderators come back under their headers."""
    if offer.uses_counts():
        found = {role: offer.header(role) for role in COUNTS}
    else:
        found = offer.estimate_roles()
    if offer.candidates(STUDY):
        found[STUDY] = offer.header(STUDY)
    # A column can be in the formula and fill a role too, as the se does in Egger's regression.
    filled = {header: role.name for role, header in found.items()}
    known = [role.name for role in (*PUBLISHED, *STUDIES)]
    for name in formula.covariates if formula else ():
        if name in ("d", "tau") or (name in known and filled.get(name) != name):
            raise InputError(f"{offer.place}: the model uses the name {name}. Rename that column.")
        if formula and name not in filled:
            found[Role(name, kind="category" if name in formula.categorical else "any")] = name
    columns = {role.name: header for role, header in found.items() if header}
    unknown = {role: header for role, header in offer.columns.items() if role not in known}
    table = read_roles(data, list(found), {"frequency": "none"} | unknown | columns, reading)
    notes = [
        f"Used column {header!r} for {role}."
        for role, header in columns.items()
        if role not in offer.columns and header_key(header) != header_key(role)
    ]
    twice = {h: role for h, role in filled.items() if formula and h in formula.covariates}
    return replace(
        table,
        columns=table.columns | {header: table[role] for header, role in twice.items()},
        headers=table.headers | {header: header for header in twice},
        notes=(*table.notes, *notes),
    )
