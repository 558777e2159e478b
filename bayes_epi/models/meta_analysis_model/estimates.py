"""Each study's estimate and standard error on the scale of the model, from what was published."""

import re
from dataclasses import dataclass

import numpy as np
from scipy import stats

from bayes_epi.errors import InputError
from bayes_epi.io.tables.margins import header_key
from bayes_epi.io.tables.table import Table
from bayes_epi.models.meta_analysis_model.columns import ANALYSIS_SCALE, FROM_COUNTS
from bayes_epi.models.meta_analysis_model.measures import UNSTATED, EffectMeasure, named_by
from bayes_epi.models.meta_analysis_model.studies import Studies
from bayes_epi.wording import listed

Z = float(stats.norm.ppf(0.975))
# How far an estimate lies from its interval's middle, as a share of half the width. Intervals
# point to the other scale if on average they are SKEWED, and CLEARLY less so on that scale.
SKEWED, CLEARLY, LOPSIDED = 0.03, 2.5, 0.3
CONTRADICTS = 1.5  # the ratio between a row's se and the one that its interval implies
GENERAL = {"ratio", "difference"}  # measures that no header contradicts
FEW_EVENTS = 5  # in a cell, for a normal approximation


@dataclass(frozen=True, eq=False)
class Estimates:
    measure: EffectMeasure
    values: np.ndarray
    se: np.ndarray
    origin: str  # a sentence on how they were got
    caveats: tuple[str, ...] = ()
    published: tuple[np.ndarray, np.ndarray] | None = None  # the intervals, if they gave the se

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return self.published or (self.values - Z * self.se, self.values + Z * self.se)


def from_counts(studies: Studies, measure: EffectMeasure) -> Estimates:
    """The usual large-sample formulas, with a half added throughout a table with a zero cell."""
    if measure.name not in FROM_COUNTS:
        raise InputError(
            f"Events and totals give no {measure.name}. Use --measure odds-ratio, risk-ratio or "
            "risk-difference, or give each study's estimate with its se or interval."
        )
    cells = np.vstack([studies.events, studies.sizes - studies.events])
    half = 0.5 * (cells == 0).any(axis=0)
    events, sizes = studies.events + half, studies.sizes + 2 * half
    risks = events / sizes
    arms, variances = {
        "odds ratio": (np.log(risks / (1 - risks)), 1 / events + 1 / (sizes - events)),
        "risk ratio": (np.log(risks), 1 / events - 1 / sizes),
        "risk difference": (risks, risks * (1 - risks) / sizes),
    }[measure.name]
    origin = f"Each {measure.modelled} and its standard error came from the study's counts"
    if half.any():
        origin += ", with 0.5 added to every cell of a table that has a zero"
    caveats = []
    if sparse := int((cells < FEW_EVENTS).any(axis=0).sum()):
        caveats.append(
            f"In {sparse} of the {studies.count} studies a cell is under {FEW_EVENTS}, where a "
            "normal approximation is rough. Odds ratios with no moderators are fitted exactly."
        )
    se = np.sqrt(variances.sum(axis=0))
    return Estimates(measure, arms[0] - arms[1], se, f"{origin}.", tuple(caveats))


def from_published(table: Table, asked: EffectMeasure | None) -> Estimates:
    measure, caveats = _measure_of(table, asked), []
    if measure.needs_log:
        remedy = f"If these are logarithms, use {measure.as_logged().option}."
        table.require("estimate", table["estimate"] > 0, f"cannot be a ratio. {remedy}")
    scaled = np.log if measure.needs_log else np.asarray
    values, published = scaled(table["estimate"]), None
    if "lower" in table:
        _require_intervals(table, measure)
        caveats += _check_scale(table, measure)
    if "se" not in table and "variance" not in table:
        published = low, high = scaled(table["lower"]), scaled(table["upper"])
        se = (high - low) / (2 * Z)
        scale = " on the log scale" if measure.is_ratio else ""
        origin = f"Standard errors came from the widths{scale} of the intervals, taken as 95%."
        if (lopsided := _skew(values, low, high) > LOPSIDED).any():
            caveats.append(
                f"The interval is lopsided{scale} in row {_rows(table, lopsided)}, which a normal "
                "likelihood cannot follow. Look for a slip in copying."
            )
    else:
        role = "se" if "se" in table else "variance"
        complaint = f"is not above 0, which would make the study exact. Correct its {role}."
        table.require(role, table[role] > 0, complaint)
        se = table[role] if role == "se" else np.sqrt(table[role])
        kind = "standard error" if role == "se" else role
        origin = (
            f"Column {table.headers[role]!r} was taken as the {kind} of the {measure.modelled}."
        )
        if measure.needs_log:
            caveats.append(
                f"{origin} If it is that of the ratio itself, as Stata prints it, give the "
                "interval in its place."
            )
        if "lower" in table:
            caveats += _contradictions(table, se, measure)
    if measure == UNSTATED and (values > 0).all():
        caveats.append(
            "Every estimate is above 0, and they were pooled as they stand, with 0 as no effect. "
            "If they are ratios, add --measure odds-ratio, risk-ratio or hazard-ratio."
        )
    return Estimates(measure, values, se, origin, tuple(caveats), published)


def _measure_of(table: Table, asked: EffectMeasure | None) -> EffectMeasure:
    """The option and the estimates' header must not contradict each other."""
    header = table.headers["estimate"]
    headed, place = named_by(header), f"{table.source}, column {header!r}"
    if asked is None:
        if headed and headed.needs_log:
            raise InputError(
                f"{place} seems to hold ratios. Add {headed.option} to pool their logarithms, or "
                "--measure difference to pool them as they stand."
            )
        return headed or UNSTATED
    key = header_key(header)
    if asked.needs_log and (key in ANALYSIS_SCALE or key.startswith(("log", "ln"))):
        raise InputError(
            f"{place} is headed as logarithms are, and {asked.option} would log them again. Use "
            f"{asked.as_logged().option} or, if they are ratios, rename the column."
        )
    if headed and headed.needs_log and asked.logged:
        raise InputError(
            f"{place} is headed as ratios are, and {asked.option} is for their logarithms. Use "
            f"{EffectMeasure(asked.name).option} or, if they are logarithms, rename the column."
        )
    if headed and headed.name != asked.name and not {headed.name, asked.name} & GENERAL:
        raise InputError(
            f"{place} is headed as {headed.name}s are, but you gave {asked.option}. Use "
            f"{headed.option}, or rename the column."
        )
    return asked


def _require_intervals(table: Table, measure: EffectMeasure) -> None:
    """Beside an se, the limits may have gaps, which pass."""
    estimate, low, high = table["estimate"], table["lower"], table["upper"]
    for header in (table.headers["lower"], table.headers["upper"]):
        if level := re.search(r"(?<!\d)(80|90|99)(?!\d)", header):
            raise InputError(
                f"{table.source}, column {header!r} seems to be of a {level[1]}% interval. Give "
                "95% limits, or standard errors."
            )
    complaint = f"is not above {table.headers['lower']!r}. Correct the limits, or give more digits."
    table.require("upper", ~(high <= low), complaint)
    complaint = "lies outside its interval. Correct the row, or put all three on one scale."
    table.require("estimate", ~((estimate < low) | (high < estimate)), complaint)
    if measure.needs_log:
        complaint = (
            "cannot be the limit of a ratio. If it was rounded to 0, give more digits. If these "
            f"are logarithms, use {measure.as_logged().option}."
        )
        table.require("lower", ~(low <= 0), complaint)


def _skew(estimate: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.abs(low + high - 2 * estimate) / (high - low)


def _check_scale(table: Table, measure: EffectMeasure) -> list[str]:
    """A ratio's interval is symmetric on the log scale, and any other's as it stands."""
    figures = np.array([table[role] for role in ("estimate", "lower", "upper")])
    positive = figures[:, (figures > 0).all(axis=0)]
    if (figures < 0).any() or not positive.size:
        return []
    plain, logged = _skew(*positive).mean(), _skew(*np.log(positive)).mean()
    place = f"{table.source}, column {table.headers['estimate']!r}"
    if measure.needs_log and logged > max(SKEWED, CLEARLY * plain):
        raise InputError(
            f"{place}: the intervals are symmetric as they stand, and a ratio's are so only on "
            f"the log scale. For logarithms use {measure.as_logged().option}, and for differences "
            "--measure difference. If they are ratios, give the se of each one's logarithm, and "
            "add --column lower=none."
        )
    if measure.needs_log or plain <= max(SKEWED, CLEARLY * logged):
        return []
    finding = "the intervals are symmetric only on the log scale, as those of ratios are"
    if measure == UNSTATED or measure.logged:
        raise InputError(
            f"{place}: {finding}. Use --measure odds-ratio, risk-ratio or hazard-ratio to pool "
            "their logarithms, or --measure difference to pool them as they stand."
        )
    return [f"The estimates were pooled as they stand, though {finding}."]


def _contradictions(table: Table, se: np.ndarray, measure: EffectMeasure) -> list[str]:
    scaled = np.log if measure.needs_log else np.asarray
    implied = (scaled(table["upper"]) - scaled(table["lower"])) / (2 * Z)
    if not (apart := np.abs(np.log(implied / se)) > np.log(CONTRADICTS)).any():
        return []
    return [
        f"The standard error does not match the interval in row {_rows(table, apart)}. It was "
        "the standard error that was used."
    ]


def _rows(table: Table, marked: np.ndarray) -> str:
    return listed([str(row) for row in table.rows[marked]])
