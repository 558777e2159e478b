"""Airline accidents: a trend on a grid.

Were fatal airline accidents becoming rarer from 1976 to 1985? Each year's count is Poisson with
rate alpha + beta × t, where t counts years from 1976. The prior is flat wherever every rate is
positive. No standard distribution has this posterior's shape, but with two parameters we can
work out its height at every point of a grid.

Summing the grid over beta gives the marginal of alpha. To sample, pick alpha from that marginal,
and then beta from the slice of the grid at that alpha. Each pair is one possible trend line. The
share that slope down is the probability of a decline, and a Poisson count drawn from each line
predicts 1986, allowing both for doubt about the line and for chance in that year.

A grid knows nothing of what lies beyond its edges. The limits 20 to 40 for alpha and −3 to 3 for
beta look generous, yet they trim the tails and so understate the sd. Our grid finds its own
limits unless it is given some.
"""

import numpy as np
import pandas as pd
from scipy import special, stats
from toolkit.lesson import BLUE, ORANGE, Lesson
from toolkit.quadrature import mean_and_sd, midpoints, on_grid

import bayes_epi
from bayes_epi.samplers import grid

lesson = Lesson(__file__, __doc__)
counts = pd.read_csv(bayes_epi.data_file("airline_accidents.csv"))["accidents"][:10].to_numpy()
draws = lesson.run("the airline trend", "airline-trend").fits["grid"].draws
alpha, beta = draws["alpha"], draws["beta"]
count_1986 = np.random.default_rng(0).poisson(np.maximum(alpha + 10 * beta, 0))


def log_posterior(a, b):
    rates = np.maximum(a[..., None] + b[..., None] * np.arange(10), 0)
    return np.sum(special.xlogy(counts, rates) - rates, axis=-1)


(a, b), weights = on_grid(log_posterior, midpoints(10, 50), midpoints(-5, 3))
predictive = np.array([np.sum(weights * stats.poisson.pmf(k, abs(a + 10 * b))) for k in range(45)])
lesson.known_from("quadrature; ours by the grid sampler")
lesson.moments("alpha", alpha, *mean_and_sd(a, weights))
lesson.moments("beta", beta, *mean_and_sd(b, weights))
lesson.mean("P(beta < 0)", beta < 0, weights[b < 0].sum())
lesson.moments("rate in 1986", alpha + 10 * beta, *mean_and_sd(a + 10 * b, weights))
lesson.moments("count in 1986", count_1986, *mean_and_sd(np.arange(45), predictive))
for level in (0.025, 0.975):
    ours = np.quantile(count_1986, level, method="inverted_cdf")
    known = np.searchsorted(predictive.cumsum(), level)
    lesson.record(
        "95% prediction for 1986", f"{level:.1%} point", {"ours": str(ours), "known": str(known)}
    )

# The hand-picked limits apply to alpha and beta, so take the target in those coordinates.
target = bayes_epi.define("airline-trend").natural_target()
limits = {"alpha": (20, 40), "beta": (-3, 3)}
kept = weights * ((a > 20) & (a < 40) & (abs(b) < 3))
lesson.known_from("quadrature inside the hand-picked limits")
lesson.answer("share cut off", grid.mass_cut_off(target, limits), 1 - kept.sum())
trimmed = grid.sample(target, draws=100_000, limits=limits)["alpha"]
lesson.moments("alpha within the limits", trimmed, *mean_and_sd(a, kept / kept.sum()))

ax = lesson.figure(
    "Contours at 50%, 10%, 1% and 0.1% of the posterior's peak height, with 1,000 draws. The tilt "
    "means that a high start goes with a steep fall. The dashed box is the hand-picked grid."
)
ax.plot(alpha[0, :1000], beta[0, :1000], ".", markersize=2)
ax.contour(a, b, weights / weights.max(), [0.001, 0.01, 0.1, 0.5], colors="k", linewidths=0.7)
ax.plot([20, 40, 40, 20, 20], [-3, -3, 3, 3, -3], "--")
ax.set(
    xlabel="alpha (accidents in 1976)",
    ylabel="beta (change a year)",
    xlim=(15, 43),
    ylim=(-3.5, 3.3),
)

left, right = lesson.figure(
    "The two steps of sampling. Left: the marginal of alpha, with the draws shaded. Right: beta "
    "given three values of alpha. Each slice is narrower than beta's marginal.",
    columns=2,
)
left.hist(alpha.ravel(), 50, density=True, alpha=0.4)
left.plot(a[:, 0], weights.sum(axis=1) / np.diff(a[:2, 0]), "k")
left.set(xlabel="alpha", ylabel="posterior density", xlim=(16, 42))
for value, style in ((24, "-"), (28, "--"), (32, "-.")):
    row = weights[np.searchsorted(a[:, 0], value)]
    right.plot(b[0], row / np.trapezoid(row, b[0]), style, label=f"alpha = {value}")
right.plot(b[0], weights.sum(axis=0) / np.diff(b[0, :2]), "k:", label="marginal")
right.set(xlabel="beta", ylabel="posterior density", xlim=(-3, 1.5), ylim=(0, 2.1))
right.legend(ncols=2, columnspacing=1)

left, right = lesson.figure(
    "Left: the data and 150 sampled trend lines; the few that rise are dashed and orange. Right: "
    "simulated counts for 1986 as bars, and their known probabilities as dots.",
    columns=2,
)
for start, slope in zip(alpha[0, :150], beta[0, :150], strict=True):
    pen = (
        {"color": ORANGE, "ls": "--"} if slope > 0 else {"color": BLUE, "alpha": 0.12, "zorder": 1}
    )
    left.plot([1976, 1986], [start, start + 10 * slope], **pen)
left.plot(1976 + np.arange(10), counts, "ko")
left.set(xlabel="year", ylabel="fatal accidents")
right.hist(count_1986.ravel(), np.arange(46) - 0.5, density=True, alpha=0.4)
right.plot(predictive, "k.")
right.set(xlabel="fatal accidents in 1986", ylabel="probability")

lesson.finish()
