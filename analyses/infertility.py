"""Infertility: why matched sets are conditioned on, and not estimated.

Trichopoulos and others (1976) matched 83 women with secondary infertility to two controls each,
but for one who had one, and counted their earlier abortions. Each set has its own level of risk.

Estimating those 83 levels from three women apiece inflates the odds ratio, and more sets would
not help, because each brings a new parameter. Ignoring the sets shrinks it. Conditional logistic
regression asks only which woman in each set is the case, and the levels cancel.
"""

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from toolkit.lesson import Lesson
from toolkit.quadrature import mean_and_sd, midpoints, on_grid

import bayes_epi
from bayes_epi.samplers import independence, metropolis

lesson = Lesson(__file__, __doc__)
women = pd.read_csv(bayes_epi.data_file("infertility.csv"))
TERMS = ("spontaneous", "induced")


def log_likelihood(spontaneous, induced):
    total = 0
    for _, one in women.groupby("stratum"):
        eta = (
            spontaneous[..., None] * one.spontaneous.values
            + induced[..., None] * one.induced.values
        )
        total += eta @ one.case.values - logsumexp(eta, axis=-1)
    return total


result = lesson.run("matched sets", "infertility", prior=dict.fromkeys(TERMS, "flat"))
draws = result.fits["nuts"].draws
points, weights = on_grid(log_likelihood, midpoints(0, 5, 100), midpoints(-1, 4.5, 100))
lesson.known_from("quadrature under flat priors; ours by NUTS")
for name, values in zip(TERMS, points, strict=True):
    lesson.moments(f"log odds ratio, {name}", draws[name], *mean_and_sd(values, weights))
lesson.note("R's clogit puts the maxima at 1.986 and 1.409, a little below these skewed means.")

log_ratios = {"strata(stratum)": draws["spontaneous"]}
for label, sets, sampler in (
    ("C(stratum)", "+ C(stratum)", metropolis),
    ("no sets", "", independence),
):
    formula = f"case ~ spontaneous + induced {sets}"
    problem = bayes_epi.define("infertility", formula=formula, prior="wide")
    log_ratios[label] = sampler.sample(problem.target(), draws=10_000)["spontaneous"]

ax = lesson.figure(
    "The odds ratio for each spontaneous abortion, as a median and 95% interval, under three ways "
    "of treating the sets. Only the conditional one is free of bias.",
    height=2.2,
)
for label, values in log_ratios.items():
    low, middle, high = np.exp(np.quantile(values, [0.025, 0.5, 0.975]))
    ax.errorbar([middle], [label], xerr=[[middle - low], [high - middle]], fmt="C0o")
ax.set(xscale="log", xlabel="odds ratio", ymargin=0.3)

lesson.finish()
