"""Beetles: effective doses and predictions from a dose-response curve.

Bliss (1935) exposed eight batches of flour beetles to carbon disulphide and counted the dead. In
a logistic regression, the log odds of death are alpha + beta × log dose.

The doses that kill 50% and 95%, ED50 and ED95, are ratios of the coefficients. Their intervals
need no approximation: work out the ratio in every draw, and summarise the results. The chance of
death at a new dose is found in the same way.

The MultiBUGS manual fits this model and reports a slope of 34.30, where a flat prior gives 34.6.
Its Monte Carlo error, 0.03, is too small to explain that. The cause is its prior, dnorm(0, 0.001),
which looks vague but has an sd of 31.6, less than the slope itself. Given the same prior, we get
the manual's figures. Whether a prior is vague depends on the units of the covariate.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from toolkit.lesson import Lesson
from toolkit.quadrature import mean_and_sd, midpoints, on_grid

import bayes_epi

lesson = Lesson(__file__, __doc__)
dose, exposed, killed = pd.read_csv(bayes_epi.data_file("beetles.csv")).to_numpy().T
NEW_DOSES = (1.70, 1.80, 1.85)
PRIOR_SDS = {"flat": 1e4, "BUGS": 0.001**-0.5}


def integrate(prior_sd):
    """Like the manual, put the priors on the slope and on the log odds at the mean dose."""

    def log_posterior(centre, slope):
        log_odds = centre[..., None] + slope[..., None] * (dose - dose.mean())
        likelihood = log_odds @ killed - np.logaddexp(0, log_odds) @ exposed
        return likelihood - (centre**2 + slope**2) / (2 * prior_sd**2)

    (centre, slope), weights = on_grid(log_posterior, midpoints(-0.2, 1.7), midpoints(18, 55))
    return centre - slope * dose.mean(), slope, weights


def effective_dose(share, alpha, beta):
    return (logit(share) - alpha) / beta


fits = {}
for name, sd in PRIOR_SDS.items():
    prior = dict.fromkeys(("centre", "log_dose"), f"normal(0, sd={sd})")
    result = lesson.run(f"{name} prior", "beetles", prior=prior, predict={"log_dose": NEW_DOSES})
    fits[name] = alpha, beta = [result.fits["nuts"].draws[n] for n in ("Intercept", "log_dose")]
    a, b, weights = integrate(sd)
    lesson.known_from(f"quadrature under the {name} prior; ours by NUTS")
    lesson.moments(f"{name} prior: alpha", alpha, *mean_and_sd(a, weights))
    lesson.moments(f"{name} prior: beta", beta, *mean_and_sd(b, weights))

lesson.known_from("the MultiBUGS manual's Beetles example, whose own MC error counts in the gap")
lesson.moments("published: alpha", fits["BUGS"][0], -60.78, 5.168, known_error=0.05287)
lesson.moments("published: beta", fits["BUGS"][1], 34.30, 2.904, known_error=0.02975)

(alpha, beta), (a, b, weights) = fits["flat"], integrate(PRIOR_SDS["flat"])
ax = lesson.figure(
    "The share killed in each batch, with the fitted curve and its 95% band under the flat prior. "
    "The horizontal bars are the 95% intervals of ED50 and ED95. The second is wider because the "
    "curve is flatter there."
)
lesson.known_from("quadrature under the flat prior, for derived quantities")
for share in (0.5, 0.95):
    name, ours, known = (
        f"ED{100 * share:.0f}",
        effective_dose(share, alpha, beta),
        effective_dose(share, a, b),
    )
    lesson.mean(f"{name} (log dose), mean", ours, np.sum(weights * known))
    for level in (0.025, 0.975):
        lesson.quantile(
            name, ours, level, np.quantile(known, level, weights=weights, method="inverted_cdf")
        )
    ends = np.quantile(ours, [0.025, 0.975])
    ax.plot(ends, [share] * 2, "C1|-", linewidth=2.5, markersize=10, zorder=3)
    ax.annotate(
        name, (ends[0], share), (-8, 0), textcoords="offset points", ha="right", va="center"
    )
for new in NEW_DOSES:
    known = mean_and_sd(expit(a + b * new), weights)
    lesson.moments(f"P(death) at log dose {new:.2f}", expit(alpha + beta * new), *known)

doses = np.linspace(1.68, 1.9, 60)
curves = expit(alpha[0, :, None] + beta[0, :, None] * doses)
ax.fill_between(doses, *np.quantile(curves, [0.025, 0.975], axis=0), alpha=0.25)
ax.plot(doses, curves.mean(axis=0), "C0")
ax.plot(dose, killed / exposed, "ko")
ax.set(xlabel="log10 dose", ylabel="share killed")

lesson.finish()
