"""What a regression tells its user: effects, a headline and predictions."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from bayes_epi.answers.narrative import At, Quantity
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.models.columns.roles import SIZE
from bayes_epi.models.count_models import readable_per
from bayes_epi.models.formulas.formula import Design
from bayes_epi.models.phrases import interval, numbers_at
from bayes_epi.models.regression_model.effects import Effect, effects
from bayes_epi.models.regression_model.families import Family
from bayes_epi.result import Answer
from bayes_epi.wording import listed, percent

MOST_IN_HEADLINE = 4


class Answers:
    def __init__(self, family: Family, design: Design, table: Table, overall_mean: float) -> None:
        self.family, self.design, self.table = family, design, table
        self.formula, self.terms = design.formula, design.names
        self.per = (
            readable_per(overall_mean) if family.size_role == "exposure" and SIZE in table else 1
        )

    @cached_property
    def effects(self) -> list[Effect]:
        return effects(self.design, self.table.weights)

    @property
    def outcome(self) -> str:
        """With the value that counted as the event, unless that goes without saying."""
        response = self.formula.response
        event = self.table.event.get(response, "1")
        return response if event.lower() in ("1", "yes", "true") else f"{response} = {event}"

    @property
    def _overall(self) -> str:
        word = "risk" if self.family.size_role == "trials" else self.family.mean_word
        return f"overall {word}"

    def _label(self, effect: Effect) -> str:
        return f"{self.family.effect if effect.compares else self.family.level} for {effect.words}"

    def _quantity(self, effect: Effect, draws: Draws) -> Quantity:
        used = np.flatnonzero(effect.multiples)
        change = effect.multiples[used] @ draws.select([self.terms[j] for j in used]).values
        if not self.family.ratios:
            return Quantity(self._label(effect), change)
        values = np.exp(change.clip(-300, 300))
        if effect.compares:
            return Quantity(self._label(effect), values, "ratio")
        return Quantity(self._label(effect), values, per=self.per)

    def comparisons(self, draws: Draws) -> list[Quantity]:
        return [self._quantity(effect, draws) for effect in self.effects if effect.compares]

    def quantities(self, draws: Draws) -> list[Quantity]:
        found = [self._quantity(effect, draws) for effect in self.effects]
        if not found:
            mean = self.family.mean(self.design.matrix[0] @ draws.select(self.terms).values)
            found.append(Quantity(self._overall, mean, per=self.per))
        if self.family.extra:
            found.append(Quantity(self.family.extra, draws.flat(self.family.extra)))
        return found

    @cached_property
    def _headed(self) -> list[Effect]:
        """The first covariate is taken to be the question, and the others to be adjustments."""
        return [effect for effect in self.effects if effect.subject == self.effects[0].subject]

    def leading(self) -> list[str]:
        used = [
            j for effect in self._headed for j in np.flatnonzero(effect.multiples).tolist()
        ] or [0]
        return list(dict.fromkeys(self.terms[j] for j in used))

    def headline(self, answers: Mapping[str, Answer], derived: Iterable[str]) -> str:
        sentences = [f"The {label} is {interval(answers[label])}." for label in derived]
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
        family, covariates, role = self.family, self.formula.covariates, self.family.size_role
        others = {name: values for name, values in at.items() if name not in covariates}
        header = self.table.headers.get(SIZE, role)
        if unknown := [name for name in others if not role or name not in (role, header)]:
            known = listed([*covariates, *filter(None, [header])], 20)
            raise InputError(f"Cannot predict at {unknown[0]!r}. The model has {known}.")
        sizes = [
            size
            for values in others.values()
            for size in numbers_at({header: values}, {"exposure": header})["exposure"]
        ]
        # Without a size there is no count to predict, unless every row has size 1.
        unsized = [1.0] if SIZE not in self.table and role != "trials" else []
        points = list(product(*(at.get(name, [self.design.usual(name)]) for name in covariates)))
        rows = self.design.rows_for(pd.DataFrame(points, columns=list(covariates)))
        extra, found = draws.flat(family.extra) if family.extra else 0.0, []
        for point, eta in zip(points, rows @ draws.select(self.terms).values, strict=True):
            where = ", ".join(
                f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
                for name, value in zip(covariates, point, strict=True)
            )
            mean = family.mean(eta)
            found.append(Quantity(f"{family.mean_word} at {where}", mean, per=self.per))
            for size in sizes or unsized:
                sized = f", {header} {size:g}" if sizes else ""
                label = f"new {self.formula.response} at {where}{sized}"
                new = family.simulate(mean, size, extra, rng)
                found.append(Quantity(label, new, "count" if role else "estimate", simulated=True))
        return found
