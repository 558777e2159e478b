"""Leukaemia: a hazard ratio with and without a shape for the hazard.

Freireich and others (1963) followed 42 patients in remission, on 6-mercaptopurine or a placebo.
Twelve had not relapsed when last seen, so their times are censored.

Cox's model asks, at each relapse, why it was this patient among those still at risk. It needs no
baseline hazard. The Weibull model says that the hazard is a power of time, which gives smooth
curves and can reach beyond the data. Here the two tell the same story.

Times are in whole weeks, so many are tied. Efron's rule lets the tied patients leave the risk set
gradually. Breslow's, which keeps them all in, pulls the log hazard ratio from 1.57 to 1.51.
"""

import numpy as np
import pandas as pd
from scipy import stats
from toolkit.lesson import Lesson
from toolkit.quadrature import mean_and_sd, midpoints, on_grid

import bayes_epi

lesson = Lesson(__file__, __doc__)
weeks, relapse, placebo = pd.read_csv(bayes_epi.data_file("leukaemia.csv")).to_numpy().T


def log_partial_likelihood(beta):
    risk, total = np.exp(np.outer(beta, placebo)), beta * (placebo @ relapse)
    for week in np.unique(weeks[relapse == 1]):
        tied = (weeks == week) & (relapse == 1)
        for gone in np.arange(tied.sum()) / tied.sum():
            total -= np.log(risk @ ((weeks >= week) - gone * tied))
    return total


def weibull_log_posterior(level, beta, shape):
    """Flat in the log cumulative hazard, at whatever time, and Gamma(1, rate 0.1) for the shape."""
    total = -0.1 * shape
    for time, relapsed, arm in zip(weeks, relapse, placebo, strict=True):
        lasts = stats.weibull_min(shape, scale=15 * np.exp(-(level + beta * (arm - 0.5)) / shape))
        total += lasts.logpdf(time) if relapsed else lasts.logsf(time)
    return total


cox = lesson.run("Cox", "leukaemia", prior={"placebo": "flat"})
flat = {"placebo": "flat", "centre": "flat"}
weibull = lesson.run("Weibull", "leukaemia", family="weibull", prior=flat)

lesson.known_from("quadrature under flat priors on the coefficients; ours by NUTS")
(beta,), weights = on_grid(log_partial_likelihood, midpoints(-1, 5))
ours = cox.fits["nuts"].draws
lesson.moments("Cox: log hazard ratio", ours["placebo"], *mean_and_sd(beta, weights))
axes = midpoints(-1.6, 1.2, 40), midpoints(-0.6, 4.4, 40), midpoints(0.4, 2.8, 40)
(_, beta, shape), weights = on_grid(weibull_log_posterior, *axes)
ours = weibull.fits["nuts"].draws
lesson.moments("Weibull: log hazard ratio", ours["placebo"], *mean_and_sd(beta, weights))
lesson.moments("Weibull: shape", ours["shape"], *mean_and_sd(shape, weights))

ax = lesson.figure(
    "The share still in remission in each arm. The steps are Kaplan-Meier estimates, and the "
    "curves are the Weibull model's, with their 95% bands."
)
for curve, arm, colour in zip(weibull.curves, ("6-MP", "placebo"), ("C0", "C1"), strict=True):
    ax.fill_between(curve.times, curve.q025, curve.q975, color=colour, alpha=0.2)
    ax.plot(curve.times, curve.q50, colour, label=arm)
    ax.step(curve.times, curve.observed, colour, where="post", linewidth=1)
ax.set(xlabel="weeks", ylabel="share in remission")
ax.legend()

lesson.finish()
