"""When each row came under observation, when it left, and whether by the event."""

from dataclasses import dataclass

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.models.columns.counts import yes_or_no
from bayes_epi.models.formulas.formula import Formula
from bayes_epi.models.regression_model.conditional import strata_of

SAME_TIME = 1e-9  # times that differ by less than this share of themselves are tied


@dataclass(frozen=True, eq=False)
class FollowUp:
    """A row is at risk after `start`, up to and including `stop`."""

    start: np.ndarray  # -inf without late entry, so that an event at time 0 has a risk set
    stop: np.ndarray
    event: np.ndarray
    weight: np.ndarray
    stratum: np.ndarray

    @property
    def events(self) -> float:
        return float(self.weight @ self.event)

    @property
    def time_at_risk(self) -> float:
        return float(self.weight @ (self.stop - self.start.clip(0)))


def follow_up_of(formula: Formula, table: Table) -> FollowUp:
    assert formula.surv
    surv = formula.surv
    for name in filter(None, (surv.start, surv.stop)):
        complaint = "is negative. Time counts from the start of follow-up; correct the cell."
        table.require(name, table[name] >= 0, complaint)
    if surv.start:
        start, stop = _tied(np.array([table[surv.start], table[surv.stop]]))
        complaint = f"is not after {surv.start!r}. Correct one, or leave the row out."
        table.require(surv.stop, stop > start, complaint)
    else:
        start, stop = np.full(len(table), -np.inf), _tied(table[surv.stop])
    hint = f"Or write {formula.response} == VALUE inside Surv()."
    event = yes_or_no(table, formula.response, hint)
    if not event.any():
        raise InputError(
            f"{table.source}, column {formula.response!r} has no event, so there is no hazard to "
            "estimate. Check which value marks the event."
        )
    return FollowUp(start, stop, event, table.weights, strata_of(formula, table))


def _tied(times: np.ndarray) -> np.ndarray:
    """0.1 + 0.2 and 0.3 are one time."""
    distinct, place = np.unique(times, return_inverse=True)
    is_new = np.r_[True, np.diff(distinct) > SAME_TIME * distinct[1:]]
    return distinct[is_new][np.cumsum(is_new) - 1][place]
