"""From a formula's random and spatial terms to the table's groupings, if they can be fitted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.neighbours import Neighbours, read_neighbours
from bayes_epi.models.mixed_model.areas import MOST_AREAS, AreaGraph
from bayes_epi.models.mixed_model.formula import RandomTerm
from bayes_epi.models.mixed_model.groupings import Grouping, groupings_of
from bayes_epi.models.regression_model.model import Regression

MOST_EFFECTS = 12_000


def read_structure(
    terms: Sequence[RandomTerm], fixed: Regression, source: Any
) -> tuple[list[Grouping], Neighbours | None]:
    """The groupings, from the fewest levels to the most, and any neighbours that `source` holds."""
    groupings, neighbours, place = [], None, fixed.table.source
    for term in terms:
        found = groupings_of(term, fixed.table)
        if term.spatial:
            neighbours = _neighbours_of(found[0], source, place)
            found = [replace(found[0], areas=AreaGraph(len(found[0].levels), neighbours.edges))]
        groupings += found
    if source is not None and neighbours is None:
        raise InputError("--neighbours needs a term such as spatial(area) in the formula.")

    names = Counter([*fixed.variables, *(name for each in groupings for name in each.scale_names)])
    for name in (name for name, times in names.items() if times > 1):
        raise InputError(
            f"The formula gives {name} twice. Drop the repeated term, or rename the column. "
            "spatial() has an intercept for each area already."
        )
    if (effects := sum(len(each.levels) * len(each.terms) for each in groupings)) > MOST_EFFECTS:
        raise InputError(f"{place}: that is {effects:,} effects; the limit is {MOST_EFFECTS:,}.")
    for grouping in groupings:
        _refuse_one_row_each(grouping, fixed)
    return sorted(groupings, key=lambda each: len(each.levels)), neighbours


def _neighbours_of(areas: Grouping, source: Any, place: str) -> Neighbours:
    if source is None:
        raise InputError(
            f"spatial({areas.name}) needs --neighbours FILE, to say which areas touch."
        )
    if len(areas.levels) > MOST_AREAS:
        raise InputError(f"{place} has {len(areas.levels):,} areas; the limit is {MOST_AREAS:,}.")
    neighbours = read_neighbours(source, areas.levels, areas.name, place)
    if not len(neighbours.edges):
        raise InputError(
            f"No area has a neighbour. Write (1 | {areas.name}) in place of spatial()."
        )
    return neighbours


def _refuse_one_row_each(grouping: Grouping, fixed: Regression) -> None:
    """A group's effect is then just more of the scatter that the family has already, or none."""
    rows, family = fixed.rows, fixed.family
    if np.bincount(grouping.level_of_row, fixed.table.weights).max() > 1:
        return
    yes_or_no = family.size_role == "trials" and rows.size.max() == 1
    if yes_or_no or not family.ratios:
        raise InputError(
            f"{fixed.table.source}: each {grouping.name} has one row, so its effect cannot be told "
            "from chance in that row. Drop the term, or give the rows within each group."
        )
