"""Cox's partial likelihood as a PyMC graph, whose cost is in proportion to the rows."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_epi.models.survival_model.risk_sets import RiskSets


def log_partial_likelihood(sets: RiskSets, eta: Any) -> Any:
    """Sets are counted from the last here, so that a cumulative sum gathers those at risk."""
    last = len(sets)
    risk = pm.Data("weight_data", sets.weight) * pt.exp(eta)
    empty = pt.zeros(pm.Data("sets_data", np.array(last + 1)).astype("int64"))
    changes = empty[pm.Data("end_data", last - sets.end)].inc(risk)
    if sets.first.any():
        changes = changes[pm.Data("first_data", last - sets.first)].inc(-risk)
    of_death = pm.Data("death_set_data", last - 1 - sets.death_sets)
    at_risk = pt.cumsum(changes)[of_death]
    event = pm.Data("event_data", sets.event.astype(float))
    if sets.deaths.max() > 1:
        tied = empty[pm.Data("tie_data", last - sets.end)].inc(event * risk)
        at_risk -= pm.Data("gone_data", 1 - sets.shares) * tied[of_death]
    return pm.Data("deaths_data", sets.weight * sets.event) @ eta - pt.log(at_risk).sum()
