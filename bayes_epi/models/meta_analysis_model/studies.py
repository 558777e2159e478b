"""The studies' 2×2 tables. The usual half is added only to choose starts and to measure misfit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.models.columns.counts import whole_counts

MOST_STUDIES = 500
ARMS = ("treated", "control")


@dataclass(frozen=True, eq=False)
class Studies:
    """Arrays shaped (arm, study), the treated arm first. `events` may have data sets between."""

    events: np.ndarray
    sizes: np.ndarray

    @property
    def count(self) -> int:
        return self.events.shape[-1]

    @cached_property
    def risks(self) -> np.ndarray:
        return (self.events + 0.5) / (self.sizes + 1)

    @property
    def logits(self) -> np.ndarray:
        return np.log(self.risks / (1 - self.risks))

    @property
    def information(self) -> np.ndarray:
        """The precision of each of `logits`."""
        return (self.sizes + 1) * self.risks * (1 - self.risks)


def require_one_row_a_study(table: Table) -> None:
    if len(table) > MOST_STUDIES:
        raise InputError(f"{table.source} has {len(table):,} studies; the limit is {MOST_STUDIES}.")
    if table.frequencies is not None:
        raise InputError(
            f"{table.source}: a meta-analysis takes one row a study, with no frequency."
        )
    if len(table) < 2:
        raise InputError(
            f"{table.source} has one study, and a meta-analysis needs at least 2 rows. Add more, "
            "or report that study's own estimate."
        )


def studies_in(table: Table) -> Studies:
    events = np.array([whole_counts(table, f"events_{arm}") for arm in ARMS])
    sizes = np.array([whole_counts(table, f"n_{arm}") for arm in ARMS])
    for arm, some, size in zip(ARMS, events, sizes, strict=True):
        table.require(
            f"n_{arm}", size > 0, "leaves the arm empty, so the study compares nothing. Correct it."
        )
        complaint = f"is more than {table.headers[f'n_{arm}']!r}, the size of the arm. Correct one."
        table.require(f"events_{arm}", some <= size, complaint)
    if not (events.any() and (events < sizes).any()):
        raise InputError(
            f"{table.source}: every person has the same outcome, so there is no ratio."
        )
    return Studies(events, sizes)
