"""What a regression tells its user: effects, a headline and predictions."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from bayes_epi.answers.narrative import At, Quantity
from bayes_epi.draws import Draws
from bayes_epi.io.tables.table import Table
from bayes_epi.models.columns.roles import SIZE
from bayes_epi.models.count_models import readable_per
from bayes_epi.models.formulas.formula import Design
from bayes_epi.models.phrases import interval
from bayes_epi.models.regression_model.effects import Effect, as_ratio, between, by_stratum, effects
from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.likelihood import GroupEffects
from bayes_epi.models.regression_model.marginal import MOST_IN_HEADLINE, Marginal
from bayes_epi.models.regression_model.measures import Asked
from bayes_epi.models.regression_model.predictions import Predictions
from bayes_epi.models.regression_model.standardise import Sample
from bayes_epi.result import Answer
from bayes_epi.wording import listed, percent

PLAINLY_AN_EVENT = ("1", "yes", "y", "true", "t")


class Answers:
    def __init__(
        self,
        family: Family,
        design: Design,
        table: Table,
        overall_mean: float,
        asked: Asked | None = None,
        groups: GroupEffects | None = None,
    ) -> None:
        self.family, self.design, self.table = family, design, table
        self.formula, self.terms = design.formula, design.names
        self.per = (
            readable_per(overall_mean) if family.size_role == "exposure" and SIZE in table else 1
        )
        self.asked, self.sample = asked or Asked(), Sample(family, design, table, groups)
        self.marginal = None
        if self.asked.measures:
            self.marginal = Marginal(self.sample, self.asked, overall_mean, self.per)
        self._predictions: dict[str, Predictions] = {}

    @cached_property
    def effects(self) -> list[Effect]:
        own = effects(self.design, self.table.weights)
        return list({effect.words: effect for effect in (*self._by_stratum, *own)}.values())

    @cached_property
    def _by_stratum(self) -> list[Effect]:
        if self.marginal or not self.asked.by:
            return []
        return by_stratum(self.design, self.table.weights, self.asked.by)

    @property
    def event(self) -> str:
        """The value that counted as the event. Empty if that goes without saying."""
        value = self.table.event.get(self.formula.response, "1")
        return "" if value.lower() in PLAINLY_AN_EVENT else value

    @property
    def outcome(self) -> str:
        return f"{self.formula.response} = {self.event}" if self.event else self.formula.response

    @property
    def _overall(self) -> str:
        word = "risk" if self.family.size_role == "trials" else self.family.mean_word
        return f"overall {word}"

    def _label(self, effect: Effect) -> str:
        if effect.between_strata:
            return f"{between(self.family.effect)} for {effect.words}"
        return f"{self.family.effect if effect.compares else self.family.level} for {effect.words}"

    def _quantity(self, effect: Effect, draws: Draws) -> Quantity:
        used = np.flatnonzero(effect.multiples)
        change = effect.multiples[used] @ draws.select([self.terms[j] for j in used]).values
        if not self.family.ratios:
            return Quantity(self._label(effect), change)
        values = as_ratio(change)
        if effect.compares:
            return Quantity(self._label(effect), values, "ratio")
        return Quantity(self._label(effect), values, per=self.per)

    def comparisons(self, draws: Draws) -> list[Quantity]:
        if self.marginal:  # odds ratios beside risk ratios would be read as more of them
            return self.marginal.comparisons(draws)
        return [self._quantity(effect, draws) for effect in self.effects if effect.compares]

    def standardised(self, draws: Draws) -> list[Quantity]:
        return self.marginal.quantities(draws) if self.marginal else []

    def quantities(self, draws: Draws) -> list[Quantity]:
        found = self.standardised(draws)
        given = {each.label for each in found}  # a rate ratio can be both
        found += [self._quantity(e, draws) for e in self.effects if self._label(e) not in given]
        if not found:
            mean = self.family.mean(self.design.matrix[0] @ draws.select(self.terms).values)
            found.append(Quantity(self._overall, mean, per=self.per))
        if self.family.extra:
            found.append(Quantity(self.family.extra, draws.flat(self.family.extra)))
        return found

    @cached_property
    def _headed(self) -> list[Effect]:
        """The first covariate is taken to be the question, and the others to be adjustments."""
        first = [effect for effect in self.effects if effect.subject == self.effects[0].subject]
        return self._by_stratum or first

    def leading(self) -> list[str]:
        used = [
            j for effect in self._headed for j in np.flatnonzero(effect.multiples).tolist()
        ] or [0]
        if self.marginal:  # it rests on the overall level too
            used.append(0)
        return list(dict.fromkeys(self.terms[j] for j in used))

    def headline(self, answers: Mapping[str, Answer], derived: Iterable[str]) -> str:
        sentences = [f"The {label} is {interval(answers[label])}." for label in derived]
        if self.marginal:
            return " ".join([*sentences, *self.marginal.sentences(answers, self.outcome)])
        if not self.effects:
            figure = self._figure(answers[self._overall])
            return " ".join([*sentences, f"The {self._overall} of {self.outcome} is {figure}."])
        first, *rest = self._headed[:MOST_IN_HEADLINE]
        answer = answers[self._label(first)]
        others = [n for n in self.formula.covariates if n not in first.subject | first.held]
        adjusted = f", adjusted for {listed(others, 5)}," if others else ""
        sentences.append(
            f"For {self.outcome}, the {answer.label}{adjusted} is {self._figure(answer)}."
        )
        if answer.kind == "ratio" and not rest:
            sentences.append(f"The probability that it is above 1 is {percent(answer.above_one)}.")
        for effect in rest:
            figure = self._figure(answers[self._label(effect)])
            if effect.between_strata:
                sentences.append(f"The {self._label(effect)} is {figure}.")
            else:
                sentences.append(f"For {effect.words}, it is {figure}.")
        if len(self._headed) > MOST_IN_HEADLINE:
            sentences.append(f"The table has {len(self._headed) - MOST_IN_HEADLINE} more.")
        if first.is_curved:
            sentences.append(
                "To read the whole curve, ask for predictions along it with --predict."
            )
        return " ".join(sentences)

    def _figure(self, answer: Answer) -> str:
        if answer.kind == "ratio" or self.family.size_role != "exposure" or SIZE not in self.table:
            return interval(answer)
        return interval(answer, unit=self.table.headers[SIZE])

    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]:
        if (key := repr(at)) not in self._predictions:  # every sampler is asked the same
            self._predictions = {key: Predictions(self.sample, at, self.per)}
        return self._predictions[key].quantities(draws, rng)
