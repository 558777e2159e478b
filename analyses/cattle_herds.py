"""Cattle herds: a random intercept for clusters.

Lesnoff and colleagues counted new cases of pleuropneumonia in 15 Ethiopian herds, over four
periods. Animals in one herd share their risk, so each herd gets an intercept of its own, drawn
from a normal distribution whose sd is estimated too.

Each herd's estimate is pulled towards the average, and the more so the fewer animals it has. The
posterior mean of the sd lies above lme4's maximum likelihood estimate, because with 15 herds its
posterior has a long right tail.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, roots_hermitenorm
from toolkit.lesson import BLUE, Lesson
from toolkit.quadrature import around_mode, mean_and_sd

import bayes_epi

lesson = Lesson(__file__, __doc__)
table = pd.read_csv(bayes_epi.data_file("cbpp.csv"))
result = lesson.run("cattle herds", "cbpp-herds")
draws = result.fits["block"].draws

nodes, node_weights = roots_hermitenorm(20)
later = pd.get_dummies(table["period"], drop_first=True).to_numpy(float)


def log_posterior(intercept, second, third, fourth, log_sd):
    """Each herd's intercept is integrated out. The coefficients' priors count as flat."""
    effects = np.exp(log_sd)[..., None] * nodes
    total = log_sd - np.exp(2 * log_sd) / (2 * 2.5**2)
    for _, herd in table.groupby("herd"):
        given_effect = 0
        for row in herd.itertuples():
            fixed = intercept + np.stack([second, third, fourth], axis=-1) @ later[row.Index]
            risk = expit(fixed[..., None] + effects)
            given_effect += row.incidence * np.log(risk) + (row.size - row.incidence) * np.log1p(
                -risk
            )
        total = total + logsumexp(given_effect, b=node_weights, axis=-1)
    return total


points, weights = around_mode(log_posterior, np.array([-1.4, -1.0, -1.1, -1.6, -0.3]))
lesson.known_from("quadrature; ours by the block sampler")
lesson.moments(
    "log odds ratio, period 2", draws["C(period)[T.2]"], *mean_and_sd(points[1], weights)
)

for name, estimate in {"Intercept": -1.398, "C(period)[T.2]": -0.992, "sd_herd": 0.642}.items():
    cells = {"lme4": estimate, "posterior median": np.median(draws[name])}
    lesson.record("Beside maximum likelihood", name, cells)

(herds,) = result.effects
order = np.argsort(herds.q50)
low, middle, high = (np.array(each)[order] for each in (herds.q025, herds.q50, herds.q975))
axes = lesson.figure("Each herd's odds against the average herd's, with its 95% interval.")
axes.errorbar(
    np.array(herds.levels)[order], middle, (middle - low, high - middle), fmt="o", color=BLUE
)
axes.axhline(1, color="grey", linewidth=0.8)
axes.set(xlabel="herd", ylabel="odds ratio", yscale="log")
lesson.finish()
