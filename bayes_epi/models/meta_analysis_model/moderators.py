"""The terms of a meta-regression. Each is centred, so d is the effect at average moderators."""

import re
from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd

from bayes_epi.answers.narrative import At
from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.models.formulas.formula import Design, Formula
from bayes_epi.models.regression_model.cautions import dependent_columns
from bayes_epi.wording import listed

NOT_A_MODERATOR = r"\||\b(strata|spatial|offset)\("


def formula_in(options: Mapping[str, str]) -> Formula | None:
    if (text := options.get("formula")) is None:
        return None
    terms = text.rpartition("~")[2]  # the left, if any, chose the estimates' column
    if re.search(NOT_A_MODERATOR, terms):
        raise InputError(
            "A meta-analysis's formula takes only moderators, as in '~ latitude + design'. "
            "Each row already has a random effect of its own."
        )
    return Formula.parse(f"estimate ~ {terms.strip()}")


class Moderators:
    def __init__(self, formula: Formula, table: Table) -> None:
        self.design = design = Design(formula, table)
        if design.names[0] != "Intercept":
            raise InputError(
                "A meta-analysis always has its pooled effect, d. Take the 0 or - 1 out of the "
                "formula, and use --predict for the effect at each level."
            )
        for name in formula.covariates:
            if len(set(table[name])) == 1:
                raise InputError(
                    f"{table.source}, column {name!r} is the same in every study, so it can "
                    "explain nothing. Leave it out of the formula."
                )
        self.names, columns = design.names[1:], design.matrix[:, 1:]
        if len(table) <= len(design.names):
            raise InputError(
                f"{table.source}: {len(table)} studies are too few for d, tau and "
                f"{listed(self.names)}. Use at most {len(table) - 2} terms."
            )
        self.centres = columns.mean(axis=0)
        self.x = columns - self.centres
        if not self.names:
            return
        standardised = self.x / np.where(np.ptp(columns, axis=0) > 0, self.x.std(axis=0), np.inf)
        constant = np.flatnonzero(~standardised.any(axis=0)).tolist()
        if tangled := constant or dependent_columns(standardised):
            raise InputError(
                f"{table.source}: the effects of {listed([self.names[j] for j in tangled])} cannot "
                "be told apart from the other terms' (exact collinearity). Leave one out."
            )

    def is_indicator(self, term: int) -> bool:
        return bool(np.isin(self.design.matrix[:, 1 + term], (0, 1)).all())

    def contrast(self, term: int) -> str:
        """What a term's coefficient compares, to follow the name of an effect."""
        name = self.names[term]
        level = re.fullmatch(r"([^:]+?)\[T\.([^\]]*)\]", name)
        if level and (reference := self.design.reference_levels().get(level[1])):
            (covariate,) = self.design.factors()[1 + term][level[1]]
            return f"for {covariate} {level[2]} against {reference}"
        return f"for {name}" if self.is_indicator(term) else f"per unit of {name}"

    def at(self, values: At) -> dict[str, np.ndarray]:
        """Centred terms by label, for each combination of values."""
        covariates = self.design.formula.covariates
        if unknown := [name for name in values if name not in covariates]:
            raise InputError(f"Cannot predict at {unknown[0]!r}. Use {' or '.join(covariates)}.")
        held = {name: [self.design.usual(name)] for name in covariates if name not in values}
        every = {**values, **held}
        points = pd.DataFrame(product(*every.values()), columns=list(every), dtype=object)
        labels = [
            ", ".join(f"{name} {v:g}" if isinstance(v, float) else f"{name} {v}" for name, v in row)
            for row in (point.items() for point in points.to_dict("records"))
        ]
        return dict(zip(labels, self.design.rows_for(points)[:, 1:] - self.centres, strict=True))
