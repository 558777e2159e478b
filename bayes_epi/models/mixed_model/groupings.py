"""A table's groups, the effects that each has, and what those are called."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.models.formulas.formula import Design, Formula
from bayes_epi.models.mixed_model.areas import AreaGraph
from bayes_epi.models.mixed_model.formula import RandomTerm
from bayes_epi.models.regression_model.terms import terms_of

MOST_EFFECTS_A_GROUP = 4
INTERCEPT = "Intercept"
SHARE = "spatial_share"


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each level has an effect on each of `terms`, and those effects are correlated."""

    columns: tuple[str, ...]
    levels: list[str]
    level_of_row: np.ndarray
    terms: tuple[str, ...]
    multiples: np.ndarray  # (term, row)
    origins: np.ndarray  # the value of each term's covariate at which its multiple is 0
    scales: np.ndarray  # a typical difference in each
    design: Design
    areas: AreaGraph | None = None

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @cached_property
    def stems(self) -> list[str]:
        return [self.name if term == INTERCEPT else f"{self.name}:{term}" for term in self.terms]

    @cached_property
    def sd_names(self) -> list[str]:
        return [f"sd_{stem}" for stem in self.stems]

    @cached_property
    def correlation_names(self) -> dict[tuple[int, int], str]:
        """By (later term, earlier term)."""
        return {
            (later, earlier): f"cor_{self.stems[earlier]}:{self.terms[later]}"
            for earlier, later in combinations(range(len(self.terms)), 2)
        }

    @property
    def scale_names(self) -> list[str]:
        share = [SHARE] if self.areas else []
        return [*self.sd_names, *self.correlation_names.values(), *share]

    @cached_property
    def effect_names(self) -> list[list[str]]:
        """For each term, and then each level."""
        return [[f"{stem}[{level}]" for level in self.levels] for stem in self.stems]

    def multiples_at(self, frame: pd.DataFrame) -> np.ndarray:
        if not (covariates := list(self.design.formula.covariates)):
            return np.ones((1, len(frame)))
        columns = [self.design.names.index(term) for term in self.terms]
        return (self.design.rows_for(frame[covariates].copy())[:, columns] - self.origins).T


def effects_formula(term: RandomTerm) -> Formula:
    return Formula.parse(f"response ~ {term.effects}")


def as_labels(column: np.ndarray) -> np.ndarray:
    """As text, with 3 for 3.0."""
    codes, distinct = pd.factorize(np.asarray(column))
    texts = [value if isinstance(value, str) else f"{value:.15g}" for value in distinct]
    return np.array(texts, dtype=object)[codes]


def joined_labels(columns: list[np.ndarray]) -> np.ndarray:
    labels = as_labels(columns[0])
    for column in columns[1:]:
        labels = labels + ":" + as_labels(column)
    return labels


def groupings_of(term: RandomTerm, table: Table) -> list[Grouping]:
    """One, or with || one for each effect."""
    for column in term.columns:
        _refuse_lookalikes(table, column)
    labels = joined_labels([table[column] for column in term.columns])
    order = np.lexsort([pd.factorize(table[c], sort=True)[0] for c in reversed(term.columns)])
    levels = list(pd.unique(labels[order]))
    if len(levels) < 2:
        raise InputError(f"{table.source}, column {term.name!r} has only one group. Drop its term.")
    design = Design(effects_formula(term), table)
    if len(design.names) > MOST_EFFECTS_A_GROUP:
        raise InputError(
            f"({term.effects} | {term.name}) gives each group {len(design.names)} effects; the "
            f"limit is {MOST_EFFECTS_A_GROUP}."
        )
    level_of_row = pd.Index(levels).get_indexer(labels)
    described = terms_of(design, table.weights)
    scales = np.array([each.scale for each in described])
    # The intercepts' sd and prior refer to where the covariates are 0. Far outside the data, as
    # for a calendar year, they would mean nothing.
    outside = np.maximum(design.matrix.min(axis=0), -design.matrix.max(axis=0)) > scales
    origins = np.where(outside, [each.centre for each in described], 0.0)
    for name, column in zip(design.names, design.matrix.T, strict=True):
        if name != INTERCEPT and not pd.Series(column).groupby(level_of_row).nunique().max() > 1:
            raise InputError(
                f"{table.source}: {name} does not vary within any {term.name}, so it can have no "
                f"slope there. Write (1 | {term.name}), and keep {name} among the other terms."
            )
    every = list(range(len(design.names)))
    return [
        Grouping(
            columns=term.columns,
            levels=levels,
            level_of_row=level_of_row,
            terms=tuple(design.names[j] for j in chosen),
            multiples=(design.matrix - origins).T[chosen],
            origins=origins[chosen],
            scales=scales[chosen],
            design=design,
        )
        for chosen in ([every] if term.correlated else [[j] for j in every])
    ]


def _refuse_lookalikes(table: Table, column: str) -> None:
    """ "North" beside "north" would silently become two groups."""
    if table[column].dtype != float:
        usual = pd.Series(table[column]).value_counts().index.to_series()
        odd = usual[usual.str.lower().duplicated()]
        complaint = "differs from another group only in letter case. Spell them alike, or apart."
        table.require(column, ~np.isin(table[column], odd), complaint)
