"""What both kinds of meta-analysis report: the pool, the studies, and the measures of fit."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayes_epi.answers.narrative import FitEvidence, Measure, Quantity
from bayes_epi.io.tables.table import Table
from bayes_epi.models.meta_analysis_model.estimates import Estimates
from bayes_epi.models.meta_analysis_model.measures import EffectMeasure
from bayes_epi.models.meta_analysis_model.studies import ARMS
from bayes_epi.models.phrases import interval
from bayes_epi.result import Answer
from bayes_epi.wording import count, number, percent, ratio

FEWEST_FOR_A_FIT = 5  # studies, and one more for each moderator's term
TOO_FEW = FitEvidence([], f"tau absorbs any difference among fewer than {FEWEST_FOR_A_FIT} studies")
TAU, I_SQUARED = "heterogeneity, tau", "heterogeneity, I²"


def effect(label: str, values: np.ndarray, measure: EffectMeasure) -> Quantity:
    """`values` are on the scale of the model."""
    return Quantity(label, measure.reported(values), "ratio" if measure.is_ratio else "estimate")


def heterogeneity(tau: np.ndarray, variances: np.ndarray, x: np.ndarray) -> list[Quantity]:
    # The typical variance within a study, after Higgins and Thompson (2002).
    w = 1 / variances
    leverage = (np.linalg.qr(x * np.sqrt(w)[:, None])[0] ** 2).sum(axis=1)
    within = (len(x) - x.shape[1]) / (w @ (1 - leverage))
    return [Quantity(TAU, tau), Quantity(I_SQUARED, tau**2 / (tau**2 + within), per=100)]


def pooled_words(answers: Mapping[str, Answer], measure: EffectMeasure, where: str = "") -> str:
    """To complete "The pooled odds ratio ..."."""
    pooled = answers[f"pooled {measure.name}{where}"]
    if measure.is_ratio:
        null, below = 1, 1 - pooled.above_one
    else:
        null, below = 0, answers[f"P(pooled {measure.name} < 0)"].mean
    return f"is {interval(pooled)}. The probability that it is below {null} is {percent(below)}"


def prediction_words(new: Answer, measure: EffectMeasure) -> str:
    ends, width = (new.q025, new.q975), 2.5 * (new.q975 - new.q025)
    low, high = (ratio(end) if measure.is_ratio else number(end, width) for end in ends)
    return f"a new study's {measure.name} has the 95% prediction interval {low} to {high}"


def study_rows(table: Table, own: Estimates, effects: Sequence[np.ndarray]) -> list[Quantity]:
    """Each study's shrunken effect, with its own estimate and its counts."""
    given = table["study"] if "study" in table else range(1, len(table) + 1)
    labels = [label if isinstance(label, str) else f"Study {label:.10g}" for label in given]
    figures = own.measure.reported(np.array([own.values, *own.interval])).T.tolist()
    return [
        Quantity(
            label,
            own.measure.reported(values),
            "ratio" if own.measure.is_ratio else "estimate",
            observed=middle,
            observed_low=low,
            observed_high=high,
            counts=_counts(table, i),
        )
        for i, (label, values, (middle, low, high)) in enumerate(
            zip(labels, effects, figures, strict=True)
        )
    ]


def _counts(table: Table, study: int) -> str:
    if "n_treated" not in table:
        return ""
    arms = [(table[f"events_{arm}"][study], table[f"n_{arm}"][study]) for arm in ARMS]
    if np.isnan(arms).any():
        return ""
    return " vs ".join(f"{count(events)}/{count(size)}" for events, size in arms)


def fit_evidence(
    estimates: np.ndarray, variances: np.ndarray, x: np.ndarray, se: np.ndarray
) -> FitEvidence:
    """`estimates` and their whole `variances` are shaped (data set, study), the data first."""
    root = variances**-0.5
    basis = np.linalg.qr(root[:, :, None] * x)[0]
    scaled = (root * estimates)[:, :, None]
    residuals = (scaled - basis @ (basis.mT @ scaled))[:, :, 0]
    # With the se as a moderator, nothing but rounding error is left of a trend with it.
    trend = np.abs((residuals * root) @ (se - se.mean())).round(9)
    return FitEvidence(
        [
            Measure("outlying studies", np.abs(residuals).max(axis=1), "one study stands apart"),
            Measure("a trend with study size", trend, "small studies differ from large ones"),
        ]
    )
