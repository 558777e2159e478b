"""BCG trials: a random-effects meta-analysis.

Colditz and others (1994) gathered thirteen trials of BCG vaccine against tuberculosis. Their
results differ by more than chance allows, so each trial gets its own log odds ratio, drawn from a
normal distribution with mean d and sd tau. The counts enter as binomial, so arms with few cases
need no correction.

Each trial's estimate is pulled towards the rest, the small trials most. The pooled odds ratio,
exp(d), says that the vaccine protects on average. But tau is nearly as large as d, so the interval
for a new trial is far wider, and includes no benefit. That second interval is the one to use when
asking what will happen somewhere else.
"""

import numpy as np
import pandas as pd
from scipy import special, stats
from toolkit.lesson import BLUE, ORANGE, Lesson
from toolkit.quadrature import mean_and_sd, midpoints, on_grid

import bayes_epi

lesson = Lesson(__file__, __doc__)
trials = pd.read_csv(bayes_epi.data_file("bcg_trials.csv"), index_col="study")
draws = lesson.run("BCG trials", "bcg-trials").fits["nuts"].draws
d, tau = draws["d"], draws["tau"]
new_trial = np.random.default_rng(0).normal(d, tau)

# Each trial's likelihood of its own log odds ratio, with its control log odds integrated out.
effects, controls = midpoints(-6, 4, 500), midpoints(-10, 1, 550)[:, None]
likelihoods = np.array(
    [
        stats.norm.pdf(controls.T[0], 0, 100)
        * stats.binom.pmf(trial.events_control, trial.n_control, special.expit(controls.T[0]))
        @ stats.binom.pmf(trial.events_treated, trial.n_treated, special.expit(controls + effects))
        for trial in trials.itertuples()
    ]
)


def log_posterior(mean, sd):
    each_trial = stats.norm.pdf(effects, mean[..., None], sd[..., None]) @ likelihoods.T
    prior = stats.norm.logpdf(mean, 0, 100) + stats.halfnorm.logpdf(sd, scale=5)
    return np.log(each_trial).sum(axis=-1) + prior


(mean, sd), weights = on_grid(log_posterior, midpoints(-3, 1.5, 90), midpoints(0.1, 3.5, 85))
lesson.known_from("quadrature; ours by NUTS")
lesson.moments("d", d, *mean_and_sd(mean, weights))
lesson.moments("tau", tau, *mean_and_sd(sd, weights))
lesson.mean(
    "P(benefit in a new trial)", new_trial < 0, np.sum(weights * stats.norm.cdf(0, mean, sd))
)

# Those figures are rounded results of another MCMC run, so allow them the usual 5% of an sd.
lesson.known_from("the BCG vignette of the R package multinma, allowed an error of 5% of the sd")
lesson.moments("published: d", d, -0.77, 0.22, known_error=0.05 * 0.22)
lesson.moments("published: tau", tau, 0.68, 0.20, known_error=0.05 * 0.20)

ax = lesson.figure(
    "Posterior medians and 95% intervals. Crosses are the trials' raw odds ratios: the distance "
    "from cross to dot is how far the other trials have pulled each one. Left of the dashed line, "
    "the vaccine protects.",
    height=5,
)
rows = {name: draws[f"delta[{i}]"] for i, name in enumerate(trials.index)}
for name, values in (rows | {"pooled": d, "a new trial": new_trial}).items():
    low, middle, high = np.exp(np.quantile(values, [0.025, 0.5, 0.975]))
    style = {"color": BLUE, "marker": "o"} if name in rows else {"color": ORANGE, "marker": "D"}
    ax.plot([low, middle, high], [name] * 3, markevery=[1], **style)
    if name not in rows:
        lesson.record("Odds ratios", name, {"median": middle, "2.5%": low, "97.5%": high})
treated = trials.events_treated / (trials.n_treated - trials.events_treated)
control = trials.events_control / (trials.n_control - trials.events_control)
ax.plot(treated / control, trials.index, "kx")
ax.axvline(1, color="k", linestyle="--", linewidth=0.7)
ax.set(xscale="log", xlabel="odds ratio of tuberculosis, vaccinated against control")
ax.set_xticks([0.1, 0.2, 0.5, 1, 2], ["0.1", "0.2", "0.5", "1", "2"])
ax.invert_yaxis()

lesson.finish()
