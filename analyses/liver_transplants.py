"""Liver transplants: pooling published estimates, when there are only six.

Crins et al. (2014) gathered six studies of interleukin-2 receptor antagonists in children with a
new liver. Each gives a log odds ratio of acute rejection and its standard error, which is all that
a reviewer usually has.

Each study's true effect is normal about d with sd tau, and its estimate is normal about that. Both
steps are normal, so the true effects can be integrated out: an estimate is normal about d, with
variance se² + tau². That leaves two parameters, and no funnel as tau nears 0.

Six studies say little about tau. The usual method fixes it at one estimate, and its interval is
too narrow for that. Here the uncertainty in tau is carried into d, so the prior on tau matters.
"""

import numpy as np
import pandas as pd
from scipy import special, stats
from toolkit.lesson import Lesson

import bayes_epi

lesson = Lesson(__file__, __doc__)
table = pd.read_csv(bayes_epi.data_file("liver_transplants.csv"))
draws = lesson.run("Liver transplants", "liver-transplants").fits["gibbs"].draws

# Given tau, d is normal and can be integrated out too, which leaves a sum over one grid.
taus = (np.arange(3_000) + 0.5) / 1_000
y, weights = table["log_or"].to_numpy(), 1 / (table["se"].to_numpy() ** 2 + taus[:, None] ** 2)
precision = weights.sum(axis=1) + 1 / 4**2
means = weights @ y / precision
log_evidence = np.log(weights).sum(axis=1) - np.log(precision) - weights @ y**2
log_evidence = (log_evidence + precision * means**2) / 2
mass = special.softmax(log_evidence + stats.halfnorm.logpdf(taus, scale=0.5))

lesson.known_from("a sum over a grid of tau; ours by gibbs")
d, tau = mass @ means, mass @ taus
lesson.moments("d", draws["d"], d, np.sqrt(mass @ (1 / precision + (means - d) ** 2)))
lesson.moments("tau", draws["tau"], tau, np.sqrt(mass @ (taus - tau) ** 2))

left, right = lesson.figure(
    "Left: tau's posterior, shaded, is close to its prior, dashed. Right: the pooled odds ratio "
    "and its 95% interval if tau were known. It widens as tau grows.",
    columns=2,
)
left.hist(draws.flat("tau"), 75, (0, 1.5), density=True, alpha=0.5)
left.plot(taus, stats.halfnorm.pdf(taus, scale=0.5), "k--", linewidth=1)
left.set(xlabel="tau", ylabel="density", xlim=(0, 1.5))
reach = 1.96 / np.sqrt(precision)
right.fill_between(taus, np.exp(means - reach), np.exp(means + reach), alpha=0.3)
right.plot(taus, np.exp(means))
right.set(xlabel="tau", ylabel="odds ratio", xlim=(0, 1.5), ylim=(0, 1))

lesson.finish()
