"""What --measure and --by ask of a regression, and whether its data can give that."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.models.columns.roles import SIZE
from bayes_epi.models.formulas.formula import Design
from bayes_epi.models.regression_model import effects
from bayes_epi.models.regression_model.families import (
    Binomial,
    Family,
    NegativeBinomial,
    Normal,
    Poisson,
)
from bayes_epi.wording import listed

MOST_COMPARISONS = 100
TINY = 1e-300
FOR_RISKS = "use --family binomial with --measure risk-ratio or risk-difference"


def _log(means: np.ndarray) -> np.ndarray:
    return np.log(means.clip(TINY))


def _log_odds(risks: np.ndarray) -> np.ndarray:
    return logit(risks.clip(TINY, np.nextafter(1, 0)))


@dataclass(frozen=True)
class EffectMeasure:
    words: str  # "risk ratio"
    of: str  # what is standardised: "risk"
    scale: Callable[[np.ndarray], np.ndarray] = np.asarray  # on which it is a difference

    @property
    def is_ratio(self) -> bool:
        return self.words.endswith("ratio")


def _ratio_and_difference(of: str) -> list[EffectMeasure]:
    return [EffectMeasure(f"{of} ratio", of, _log), EffectMeasure(f"{of} difference", of)]


def _on_offer(family: Family, table: Table) -> list[EffectMeasure]:
    """By exact class: a survival model built on one of these has no mean to average."""
    if type(family) is Binomial:
        marginal = EffectMeasure("marginal odds ratio", "risk", _log_odds)
        return [*_ratio_and_difference("risk"), *_ratio_and_difference("prevalence"), marginal]
    if type(family) in (Poisson, NegativeBinomial):
        of_counts = [] if SIZE in table else _ratio_and_difference("mean")
        return [*_ratio_and_difference("rate"), *of_counts]
    return [EffectMeasure("mean difference", "mean")] if type(family) is Normal else []


@dataclass(frozen=True)
class Asked:
    measures: tuple[EffectMeasure, ...] = ()  # to standardise; the first is the headline's
    by: str = ""

    @classmethod
    def read(
        cls,
        options: Mapping[str, str],
        family: Family,
        design: Design,
        table: Table,
        has_baseline: bool = True,
    ) -> "Asked":
        """A model that conditions its intercept away has no baseline, and so no risks."""
        given = [option for option in ("measure", "by") if option in options]
        if not given:
            return cls()
        if not design.formula.covariates:
            raise InputError(
                f"--{given[0]} needs an exposure. Put it first in the formula, as in "
                f"'{design.formula.response} ~ exposed'."
            )
        on_offer = _on_offer(family, table) if has_baseline else []
        measures = _measures(options["measure"], family, on_offer) if "measure" in options else ()
        by = _stratifier(options["by"], design) if "by" in options else ""
        if measures or by:
            _require_few(design, table, by)
            effects.require_a_change(design, table.weights)
        return cls(measures, by)


def _measures(
    text: str, family: Family, on_offer: list[EffectMeasure]
) -> tuple[EffectMeasure, ...]:
    offered = {measure.words: measure for measure in on_offer}
    names = [" ".join(re.split(r"[-_\s]+", name.strip().lower())) for name in str(text).split(",")]
    for name in names:
        # The family's own effect needs no standardising, so case-control data may ask for it.
        if name not in (*offered, family.effect):
            known = dict.fromkeys(words.replace(" ", "-") for words in (*offered, family.effect))
            wants_risks = name.startswith(("risk", "prevalence")) and family.effect != "odds ratio"
            hint = f" For the risk of a yes-or-no outcome, {FOR_RISKS}." if wants_risks else ""
            raise InputError(
                f"This {family.method} cannot give --measure {name.replace(' ', '-')!r}. "
                f"It offers {listed(list(known))}.{hint}"
            )
    return tuple(offered[name] for name in dict.fromkeys(names) if name in offered)


def _stratifier(by: str, design: Design) -> str:
    exposure, *others = design.formula.covariates
    if by == exposure:
        raise InputError(
            f"--by {by} names the exposure, which is the formula's first covariate. Name another "
            "column, or put the exposure first."
        )
    if by not in others:
        has = f", which has {listed(others, 20)}" if others else ""
        raise InputError(
            f"--by {by} must be a covariate in the formula{has}. To let the effect differ "
            f"between its levels, write {exposure} * C({by})."
        )
    if not effects.is_categorical(design, by):
        raise InputError(
            f"--by {by} needs levels, and the formula takes {by} as a number. If the numbers are "
            f"categories, write C({by}). Otherwise add a column of its bands, and use that."
        )
    return by


def _require_few(design: Design, table: Table, by: str) -> None:
    exposure = design.formula.covariates[0]
    changes = len(effects.exposure_levels(design, table.weights)) - 1
    comparisons = changes * (design.frame[by].nunique() if by else 1)
    if comparisons > MOST_COMPARISONS:
        raise InputError(
            f"The levels of {listed([exposure, by] if by else [exposure])} make {comparisons:,} "
            f"comparisons; the limit is {MOST_COMPARISONS}. Group them."
        )


def caveats(asked: Asked, family: Family, design: Design, table: Table) -> list[str]:
    found, response = [], design.formula.response
    if type(family) is Poisson and SIZE not in table and table[response].max() <= 1:
        found.append(
            f"{response} is yes or no and there is no person-time, so the rate ratios are risk "
            f"ratios whose intervals are too wide. For a cohort or a trial, {FOR_RISKS}."
        )
    names_cases = "case" in (response.lower(), table.event.get(response, "").lower())
    if asked.measures and family.size_role == "trials" and names_cases:
        found.append(
            "If cases and controls were sampled separately, these risks reflect only how many of "
            "each were chosen. Leave out --measure, and report the odds ratio."
        )
    if asked.by and not effects.interacts(design, asked.by):
        exposure = design.formula.covariates[0]
        rests = ", and the figures for each level rest on it" if asked.measures else ""
        found.append(
            f"The formula has no interaction of {exposure} with {asked.by}, so an equal "
            f"{family.effect} at each level of {asked.by} is an assumption, not a finding"
            f"{rests}. To let the data say, add {effects.interaction_term(design, asked.by)} to "
            "the formula."
        )
    return found
