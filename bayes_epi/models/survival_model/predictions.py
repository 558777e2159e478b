"""What --predict asks of a survival model: the share alive at a time, with some covariates set."""

from itertools import product

import numpy as np

from bayes_epi.answers.narrative import At
from bayes_epi.errors import InputError
from bayes_epi.models.formulas.formula import Design
from bayes_epi.models.phrases import numbers_at
from bayes_epi.models.regression_model.effects import shown
from bayes_epi.wording import listed

MOST_NAMED = 3  # of the columns that are averaged over


class Scenarios:
    """`also_averaged` are the strata and the groups, which stay as they are in the data."""

    def __init__(self, design: Design, at: At, time: str, also_averaged: list[str]) -> None:
        covariates = design.formula.covariates
        given = {name: values for name, values in at.items() if name not in covariates}
        if unknown := [name for name in given if name not in ("time", time)]:
            known = listed([time, *covariates], 20)
            raise InputError(f"Cannot predict at {unknown[0]!r}. The model has {known}.")
        if not given:
            raise InputError(f"Survival is predicted at a time: add --predict {time}=T.")
        times = [value for values in given.values() for value in values]
        # Like an exposure, a time must be above 0.
        self.times = np.array(numbers_at({time: times}, {"exposure": time})["exposure"])

        names = [name for name in covariates if name in at]
        unset = list(dict.fromkeys(n for n in (*covariates, *also_averaged) if n not in names))
        averaged = f", averaged over {listed(unset, MOST_NAMED)}" if unset else ""
        self.design, self.labels = design, []
        self.settings = [
            dict(zip(names, point, strict=True)) for point in product(*(at[n] for n in names))
        ]
        for setting, when in product(self.settings, self.times):
            where = "".join(f", {name} {shown(value)}" for name, value in setting.items())
            self.labels.append(f"survival at {time} {when:g}{where}{averaged}")

    def matrix(self, setting: dict[str, object]) -> np.ndarray:
        """The whole table's design, had everyone these values."""
        frame = self.design.frame.copy()
        for name, value in setting.items():
            frame[name] = shown(value) if frame[name].dtype != float else value
        return self.design.rows_for(frame) if setting else self.design.matrix
