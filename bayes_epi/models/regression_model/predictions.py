"""A regression's answers to --predict, averaged over whatever was not set."""

from itertools import product
from typing import Any

import numpy as np

from bayes_epi.answers.narrative import At, Quantity
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.models.columns.roles import SIZE
from bayes_epi.models.phrases import numbers_at
from bayes_epi.models.regression_model.effects import shown
from bayes_epi.models.regression_model.standardise import Sample, Standardised
from bayes_epi.wording import listed

MOST_NAMED = 3  # of the columns that are averaged over


class Predictions:
    def __init__(self, sample: Sample, at: At, per: int) -> None:
        self.sample, self.per, role = sample, per, sample.family.size_role
        self.size_header = header = sample.table.headers.get(SIZE, role)
        others = {name: values for name, values in at.items() if name not in sample.columns}
        if unknown := [name for name in others if not role or name not in (role, header)]:
            known = listed([*sample.columns, *filter(None, [header])], 20)
            raise InputError(f"Cannot predict at {unknown[0]!r}. The model has {known}.")
        self.sizes = [
            size
            for values in others.values()
            for size in numbers_at({header: values}, {"exposure": header})["exposure"]
        ]
        self.names = [name for name in sample.columns if name in at]
        self.points = list(product(*(at[name] for name in self.names)))
        settings = [
            {name: self._coded(name, value) for name, value in zip(self.names, point, strict=True)}
            for point in self.points
        ]
        self.standardised = Standardised(sample, settings)

    def _coded(self, name: str, value: Any) -> Any:
        """As the table holds it. The design and the groups refuse a level that they lack."""
        if name in self.sample.groupings or self.sample.columns[name].dtype != float:
            return shown(value)
        return numbers_at({name: [value]}, {"value": name})["value"][0]

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        family, standardised, found = self.sample.family, self.standardised, []
        # Without a size there is no count to predict, unless every row has size 1.
        unsized = [1.0] if SIZE not in self.sample.table and family.size_role != "trials" else []
        extra = draws.flat(family.extra) if family.extra else 0.0
        for index, (mean,) in enumerate(standardised.means(draws, rng)):
            label, simulated = (
                self._label(family.mean_word, index),
                standardised.is_simulated(index),
            )
            found.append(Quantity(label, mean, per=self.per, simulated=simulated))
            for size in self.sizes or unsized:
                # So many people, or so much time, are a mix like the sample's. A record is not.
                is_one_record = bool(family.extra) or not self.sizes
                expected = mean
                if is_one_record and standardised.unset:
                    expected = standardised.means_of_one_record(index, draws, rng)
                sized = [f"{self.size_header} {size:g}"] if self.sizes else []
                label = self._label(f"new {self.sample.design.formula.response}", index, *sized)
                new = family.simulate(expected, size, extra, rng)
                found.append(
                    Quantity(
                        label, new, "count" if family.size_role else "estimate", simulated=True
                    )
                )
        return found

    def _label(self, subject: str, index: int, *more: str) -> str:
        point = zip(self.names, self.points[index], strict=True)
        if where := ", ".join([*(f"{name} {shown(value)}" for name, value in point), *more]):
            subject += f" at {where}"
        if unset := self.standardised.unset:
            subject += f", averaged over {listed(unset, MOST_NAMED)}"
        return subject
