"""What the groups add to each row's eta, and each group's own estimate."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.answers.narrative import Measure
from bayes_epi.answers.residuals import FEWEST_FOR_A_SHAPE, sample_measures
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.models.columns.roles import SIZE
from bayes_epi.models.mixed_model.density import correlation_matrices
from bayes_epi.models.mixed_model.groupings import INTERCEPT, Grouping, as_labels, joined_labels
from bayes_epi.models.regression_model.model import Regression
from bayes_epi.result import Effects
from bayes_epi.wording import listed

NEW = "new"
DRAWS_SUMMED_UP = 8_000
MOST_IN_A_SHAPE = 2_000
MOST_VALUES = 20_000_000
EXPECTED = re.compile(r"e|exp|.*expected.*", re.IGNORECASE)


class Groups:
    """A `GroupEffects`."""

    def __init__(self, groupings: Sequence[Grouping], table: Table) -> None:
        self.all = groupings
        self.groupings = tuple(dict.fromkeys(c for each in groupings for c in each.columns))
        self.columns = {name: as_labels(table[name]) for name in self.groupings}
        for grouping in groupings:
            slopes = grouping.design.frame.items()
            self.columns = {str(name): values.to_numpy() for name, values in slopes} | self.columns

    def of_rows(self, draws: Draws, rows: np.ndarray) -> np.ndarray:
        total = np.zeros((draws.size, len(rows)))
        for grouping in self.all:
            levels = grouping.level_of_row[rows]
            for names, multiples in zip(grouping.effect_names, grouping.multiples, strict=True):
                total += draws.select(names).values.T[:, levels] * multiples[rows]
        return total

    def at(self, draws: Draws, frame: Any, rng: np.random.Generator) -> np.ndarray:
        total = np.zeros((draws.size, len(frame)))
        for grouping in self.all:
            levels = self._levels(grouping, frame)
            fresh = _drawn_afresh(grouping, draws, rng) if (levels < 0).any() else None
            for j, multiples in enumerate(grouping.multiples_at(frame)):
                effects = draws.select(grouping.effect_names[j]).values
                if fresh is not None:
                    effects = np.vstack([effects, fresh[j]])
                total += effects.T[:, levels] * multiples
        return total

    def _levels(self, grouping: Grouping, frame: pd.DataFrame) -> np.ndarray:
        """Each row's, or −1 for one that the data do not have."""
        columns = [as_labels(frame[name].to_numpy()) for name in grouping.columns]
        for name, labels in zip(grouping.columns, columns, strict=True):
            known = set(self.columns[name])
            for label in set(labels) - known - {NEW}:
                some = listed(sorted(known), 6)
                raise InputError(f"{name} has no level {label!r}. Give {NEW}, or one of {some}.")
        levels = pd.Index(grouping.levels).get_indexer(joined_labels(columns))
        if grouping.areas and (levels < 0).any():
            raise InputError(f"A new {grouping.name} has no neighbours. Name one of the table's.")
        return levels


def _drawn_afresh(grouping: Grouping, draws: Draws, rng: np.random.Generator) -> np.ndarray:
    """One new group's effects for each draw, shaped (term, draw)."""
    values, vectors = np.linalg.eigh(correlation_matrices(grouping, draws))
    noise = np.sqrt(values.clip(0)) * rng.standard_normal(values.shape)
    return np.einsum("djk,dk->jd", vectors, noise) * draws.select(grouping.sd_names).values


def shrunken(grouping: Grouping, fixed: Regression, draws: Draws) -> list[Effects]:
    family, found = fixed.family, []
    draws = draws.thinned(DRAWS_SUMMED_UP)
    for term, stem, names in zip(
        grouping.terms, grouping.stems, grouping.effect_names, strict=True
    ):
        values = draws.select(names).values
        unit = "" if term == INTERCEPT else f" for one unit of {term},"
        quantity = f"{family.effect}{unit} against the average {grouping.name}"
        values = np.exp(values) if family.ratios else values
        found.append(_summed_up(grouping, stem, quantity, values, family.ratios))
    return found


def area_ratios(grouping: Grouping, fixed: Regression, groups: Groups, draws: Draws) -> Effects:
    """Each area's fitted and observed events, over those expected of it."""
    rows, family, table = fixed.rows, fixed.family, fixed.table
    draws = draws.thinned(int(np.clip(MOST_VALUES / len(table), 1_000, DRAWS_SUMMED_UP)))
    beta, size = draws.select(fixed.term_names).values, rows.weight * rows.size
    fitted = np.zeros((len(grouping.levels), draws.size))
    for some in np.array_split(np.arange(len(table)), 1 + len(table) * draws.size // MOST_VALUES):
        eta = fixed.design.matrix[some] @ beta + groups.of_rows(draws, some).T
        np.add.at(fitted, grouping.level_of_row[some], size[some, None] * family.mean(eta))

    if family.size_role == "exposure" and EXPECTED.fullmatch(table.headers.get(SIZE, "")):
        expected, quantity = size, "ratio of events to those expected"
    elif len(table) == len(grouping.levels):
        expected = size * (rows.weight @ rows.y) / size.sum()
        quantity = f"ratio of the {family.mean_word} to that of all areas together"
    else:  # rows within an area are strata, such as age groups
        expected = size * family.mean(fixed.design.matrix @ beta.mean(axis=1))
        expected *= (rows.weight @ rows.y) / expected.sum()
        quantity = "ratio of events to those expected from the covariates"
    expected = np.bincount(grouping.level_of_row, expected)
    raw = np.bincount(grouping.level_of_row, rows.weight * rows.y) / expected
    ratios = _summed_up(grouping, grouping.name, quantity, fitted / expected[:, None], True)
    return replace(ratios, raw=raw.tolist())


def _summed_up(
    grouping: Grouping, term: str, quantity: str, values: np.ndarray, is_ratio: bool
) -> Effects:
    low, middle, high = np.quantile(values, [0.025, 0.5, 0.975], axis=1).tolist()
    return Effects(
        term=term,
        quantity=quantity,
        is_ratio=is_ratio,
        levels=list(grouping.levels),
        q025=low,
        q50=middle,
        q975=high,
        above=np.mean(values > float(is_ratio), axis=1).tolist(),
        is_spatial=grouping.areas is not None,
    )


def shape_of_effects(
    grouping: Grouping, one: Draws, sets: int, rng: np.random.Generator
) -> list[Measure]:
    """If the model is right, one posterior draw of the effects is a normal sample."""
    if grouping.areas or len(grouping.levels) < FEWEST_FOR_A_SHAPE:
        return []
    found = []
    for stem, names in zip(grouping.stems, grouping.effect_names, strict=True):
        effects = one.select(names).values[:MOST_IN_A_SHAPE, 0]
        samples = np.vstack([effects, rng.standard_normal((sets - 1, effects.size))])
        misfit = f"the effects of {stem} are not normal"
        for measure in sample_measures(samples, ordered=False):
            found.append(
                Measure(f"the shape of the effects of {stem}", measure.values, misfit, misfit)
            )
    return found
