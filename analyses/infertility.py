"""Infertility: why matched sets are conditioned on, and not estimated.

Trichopoulos and others (1976) matched 83 women with secondary infertility to two controls each,
but for one who had one, and counted their earlier abortions. Each set has its own level of risk.

Estimating those 83 levels from three women apiece inflates the odds ratio, and more sets would
not help, because each brings a new parameter. Ignoring the sets shrinks it. Conditional logistic
regression asks only which woman in each set is the case, and the levels cancel.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp
from toolkit.lesson import Lesson
from toolkit.quadrature import mean_and_sd, midpoints, on_grid

import bayes_epi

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


def unconditional(levels):
    """Ordinary logistic regression, by Newton's method: an estimate and its 95% interval."""
    x = np.column_stack([women.spontaneous, women.induced, levels])
    beta = np.zeros(x.shape[1])
    for _ in range(20):
        risk = expit(x @ beta)
        covariance = np.linalg.inv((x.T * risk * (1 - risk)) @ x)
        beta += covariance @ x.T @ (women.case.values - risk)
    return beta[0] + 1.96 * covariance[0, 0] ** 0.5 * np.array([-1, 0, 1])


intervals = {
    "strata(stratum)": np.quantile(draws["spontaneous"], [0.025, 0.5, 0.975]),
    "C(stratum)": unconditional(pd.get_dummies(women.stratum, dtype=float)),
    "sets ignored": unconditional(np.ones(len(women))),
}
ax = lesson.figure(
    "The odds ratio for each spontaneous abortion, with its 95% interval, under three ways of "
    "treating the sets. The two that do not condition on them are fitted by maximum likelihood.",
    height=2.2,
)
for label, interval in intervals.items():
    low, middle, high = np.exp(interval)
    ax.errorbar([middle], [label], xerr=[[middle - low], [high - middle]], fmt="C0o")
    lesson.record("Odds ratios", label, {"estimate": f"{middle:.1f}"})
ax.set(xscale="log", xlabel="odds ratio", ymargin=0.3)

lesson.finish()
