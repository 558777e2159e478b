"""The exposure's effect on the whole sample: risks, rates or means, and how they compare."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_epi.answers.narrative import Quantity
from bayes_epi.draws import Draws
from bayes_epi.models.columns.roles import SIZE
from bayes_epi.models.count_models import readable_per
from bayes_epi.models.phrases import interval
from bayes_epi.models.regression_model import effects
from bayes_epi.models.regression_model.measures import Asked, EffectMeasure
from bayes_epi.models.regression_model.standardise import Sample, Standardised
from bayes_epi.result import Answer
from bayes_epi.wording import listed, percent

SMALLEST_PERCENTAGE = 0.01  # a rarer risk reads better per 1,000 or 100,000
MOST_IN_HEADLINE = 4


@dataclass(frozen=True, eq=False)
class Contrast:
    """A sum of standardised means on a measure's scale, each with a sign."""

    measure: EffectMeasure
    words: str  # "smoker yes against no where sex is f"
    signs: dict[tuple[int, int], int]  # by the exposure's level and the part of the sample
    where: str = ""  # the end of `words`, if it is for one stratum
    between_strata: bool = False

    @property
    def label(self) -> str:
        name = self.measure.words
        return f"{effects.between(name) if self.between_strata else name} for {self.words}"


class Marginal:
    def __init__(self, sample: Sample, asked: Asked, overall_mean: float, per: int) -> None:
        """`per` is the person-time in which a rate reads best."""
        self.sample, self.asked, design = sample, asked, sample.design
        self.exposure, self.of = design.formula.covariates[0], asked.measures[0].of
        self.per = per
        if sample.family.size_role == "trials":
            self.per = 100 if overall_mean >= SMALLEST_PERCENTAGE else readable_per(overall_mean)
        self.levels = effects.exposure_levels(design, sample.table.weights)
        self.strata = effects.levels_of(design, asked.by) if asked.by else []
        # The first part is the whole sample, and the others are the strata.
        self.wheres = ["", *(f" where {asked.by} is {level.words}" for level in self.strata)]
        parts = [np.ones(len(sample.table), dtype=bool)]
        parts += [np.asarray(design.frame[asked.by] == level.value) for level in self.strata]
        settings = [{self.exposure: level.value} for level in self.levels]
        self.standardised = Standardised(sample, settings, parts)
        self.contrasts = [each for measure in asked.measures for each in self._contrasts(measure)]

    def _contrasts(self, measure: EffectMeasure) -> Iterator[Contrast]:
        first, by = self.levels[0], self.asked.by
        changes = {i: level.against(first) for i, level in enumerate(self.levels) if i}
        for part, where in enumerate(self.wheres):
            for i, change in changes.items():
                yield Contrast(measure, change + where, {(i, part): 1, (0, part): -1}, where)
        family = self.sample.family
        on_models_scale = family.size_role != "trials" and measure.is_ratio == family.ratios
        if not by or (on_models_scale and not effects.interacts(self.sample.design, by)):
            return  # the formula has fixed the contrast
        for part, stratum in enumerate(self.strata[1:], start=2):
            for i, change in changes.items():
                words = f"{change}, {stratum.against(self.strata[0])}"
                signs = {(i, part): 1, (0, part): -1, (i, 1): -1, (0, 1): 1}
                yield Contrast(measure, words, signs, between_strata=True)

    def _mean_label(self, level: effects.Level, where: str = "") -> str:
        return f"{self.of} at {level.name} {level.words}{where}"

    def _means(self, draws: Draws) -> np.ndarray:
        return self.standardised.means(draws, np.random.default_rng(0))  # no group is new

    def _quantity(self, contrast: Contrast, means: np.ndarray) -> Quantity:
        scale = contrast.measure.scale
        change = np.sum([sign * scale(means[at]) for at, sign in contrast.signs.items()], axis=0)
        if contrast.measure.is_ratio:
            return Quantity(contrast.label, effects.as_ratio(change), "ratio")
        return Quantity(contrast.label, change, per=self.per)

    def comparisons(self, draws: Draws) -> list[Quantity]:
        means = self._means(draws)
        return [self._quantity(each, means) for each in self.contrasts if not each.between_strata]

    def quantities(self, draws: Draws) -> list[Quantity]:
        """The headline's comes first, where the check of the prior looks for it."""
        means = self._means(draws)
        found = [self._quantity(contrast, means) for contrast in self.contrasts]
        for part, where in enumerate(self.wheres):
            for i, level in enumerate(self.levels):
                found.append(Quantity(self._mean_label(level, where), means[i, part], per=self.per))
        return found

    def sentences(self, answers: Mapping[str, Answer], outcome: str) -> list[str]:
        measure, *further = self.asked.measures
        first, *rest = [each for each in self.contrasts if each.measure == measure]
        answer, unset = answers[first.label], self.standardised.unset
        over = f", standardised over {listed(unset, 5)}," if unset else ""
        found = [f"For {outcome}, the {first.label}{over} is {self._figure(answer)}."]
        if measure.is_ratio and not rest:
            found.append(f"The probability that it is above 1 is {percent(answer.above_one)}.")
        if len(self.levels) == 2:
            means = [answers[self._mean_label(level)] for level in self.levels]
            low, high = (
                f"{self._figure(mean, among=means)} at {level.name} {level.words}"
                for mean, level in zip(means, self.levels, strict=True)
            )
            found.append(f"The {self.of} is {high}, and {low}.")
        if self.asked.by and not effects.interacts(self.sample.design, self.asked.by):
            rest = [each for each in rest if not each.between_strata]
        rest[:0] = [next(each for each in self.contrasts if each.measure == m) for m in further]
        for contrast in rest[:MOST_IN_HEADLINE]:
            subject = f"The {contrast.label}"
            if contrast.where and len(self.levels) == 2:  # the comparison goes without saying
                subject = f"{contrast.where.replace(' where', 'Where', 1)}, the {measure.words}"
            found.append(f"{subject} is {self._figure(answers[contrast.label])}.")
        if len(rest) > MOST_IN_HEADLINE:
            found.append(f"The table has {len(rest) - MOST_IN_HEADLINE} more.")
        return found

    def _figure(self, answer: Answer, among: Sequence[Answer] = ()) -> str:
        """A level's own risk, rate or mean comes `among` those of all the levels."""
        if answer.kind == "ratio":
            return interval(answer)
        if self.sample.family.size_role != "trials":
            return interval(answer, self.sample.table.headers.get(SIZE, ""), among)
        if self.per != 100:
            return interval(answer, "at risk", among)
        if among:
            return interval(answer, beside=among)
        # "2%" could be read as a relative change.
        points = replace(answer, per=1, q025=100 * answer.q025, q975=100 * answer.q975)
        middle, _, ends = interval(replace(points, q50=100 * answer.q50)).partition(" ")
        return f"{middle} percentage points {ends}"

    def method(self) -> str:
        names = [f"{measure.words}s" for measure in self.asked.measures]
        words = f"We estimated {listed(names)} "
        if not (unset := self.standardised.unset):
            return words + f"from each posterior draw's {self.of} at each level of {self.exposure}."
        weighted = ""
        if SIZE in self.sample.table:
            weighted = f", weighted by {self.sample.table.headers[SIZE]}"
        within = f" and within each level of {self.asked.by}" if self.asked.by else ""
        levels = listed([level.words for level in self.levels], len(self.levels))
        words += (
            f"by standardisation (the g-formula): in each posterior draw, we set "
            f"{self.levels[0].name} to {levels} in turn for every record, and averaged the "
            f"predicted {self.of} over the sample{within}{weighted}. The other covariates were "
            "held as sampled, so the intervals leave out uncertainty about their distribution."
        )
        if groupings := [name for name in self.sample.groupings if name in unset]:
            words += f" Each record kept the effect of its own {listed(groupings)}."
        return words
