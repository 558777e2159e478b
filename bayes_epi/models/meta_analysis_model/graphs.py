"""A meta-analysis as a PyMC model.

Each effect is standardised by its approximate conditional posterior. Centred effects suit large
studies and non-centred ones small studies; this suits both.
"""

from typing import Any

import numpy as np
import pymc as pm
from scipy.special import gammaln

from bayes_epi.models.meta_analysis_model.studies import Studies

# A conditional likelihood sums over the tables with a study's margins. Their terms form a bell, so
# those within this many sds, at steps of half an sd, give the sum to the last digit.
REACH, STEP, LEAST_REACH = 25, 0.5, 40


def pymc_model(studies: Studies, hyperparameters: np.ndarray, baselines: bool) -> pm.Model:
    """`hyperparameters` are d's mean and sd, tau's sd, and mu's mean and sd."""
    with pm.Model() as model:
        given = pm.Data("hyperparameters", hyperparameters)
        logits, weights = (
            pm.Data("logits", studies.logits),
            pm.Data("information", studies.information),
        )
        estimate, variance = logits[0] - logits[1], (1 / weights).sum(axis=0)
        tau = pm.HalfNormal("tau", given[2], initval=0.3)
        precision = 1 / (variance + tau**2)
        pooled_variance = 1 / (precision.sum() + given[1] ** -2)
        pooled = pooled_variance * ((precision * estimate).sum() + given[0] / given[1] ** 2)

        def standardised(name: str, mean: Any, sd: Any, centre: Any, scale: Any) -> Any:
            start = np.zeros(() if name == "d" else studies.count)
            shifted = (mean - centre) / scale
            z = pm.Normal(f"{name}_z", shifted, sd / scale, shape=start.shape, initval=start)
            return pm.Deterministic(name, centre + scale * z)

        d = standardised("d", given[0], given[1], pooled, pooled_variance**0.5)
        trust = tau**2 * precision
        delta = standardised("delta", d, tau, d + trust * (estimate - d), (trust * variance) ** 0.5)
        if not baselines:
            shifts, log_ways = _tables_with_the_same_margins(studies)
            terms = pm.Data("log_ways", log_ways) + pm.Data("shifts", shifts) * delta[:, None]
            pm.Potential("events", -pm.math.logsumexp(terms, axis=1))
            return model
        both = weights.sum(axis=0)
        baseline = (weights[0] * (logits[0] - delta) + weights[1] * logits[1]) / both
        mu = standardised("mu", given[3], given[4], baseline, both**-0.5)
        pm.Binomial(
            "events",
            n=pm.Data("sizes", studies.sizes).astype("int64"),
            logit_p=pm.math.stack([mu + delta, mu]),
            observed=pm.Data("events_data", studies.events),
        )
    return model


def _tables_with_the_same_margins(studies: Studies) -> tuple[np.ndarray, np.ndarray]:
    """By study: how many more treated events each has than the table seen, and the log of the
    number of ways to make it, over that table's. Rows are padded with tables that cannot occur.
    """
    cells = np.vstack([studies.events, studies.sizes - studies.events])  # a, c, b, d
    sds = (1 / (cells + 0.5)).sum(axis=0) ** -0.5
    rows = []
    for (a, c, b, d), sd in zip(cells.T, sds, strict=True):
        step = max(1, int(STEP * sd))
        reach = int(max(LEAST_REACH, REACH * sd) / step)
        shift = step * np.arange(-reach, reach + 1.0)
        shift = shift[(-min(a, d) <= shift) & (shift <= min(b, c))]
        moved = np.array([a + shift, c - shift, b - shift, d + shift])
        seen = gammaln(np.array([a, c, b, d]) + 1).sum()
        rows.append((shift, seen - gammaln(moved + 1).sum(axis=0) + np.log(step)))
    width = max(len(shift) for shift, _ in rows)
    shifts, log_ways = np.zeros((len(rows), width)), np.full((len(rows), width), -1e30)
    for i, (shift, ways) in enumerate(rows):
        shifts[i, : len(shift)], log_ways[i, : len(shift)] = shift, ways
    return shifts, log_ways
