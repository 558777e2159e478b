"""New Haven temperatures: a normal model under three priors.

Sixty yearly mean temperatures are taken as normal, with unknown mean mu and variance sigma2. Two
unknowns can be drawn one after the other: first sigma2 from its marginal posterior, then mu from
a normal distribution given that sigma2. The sampler called exact does this.

Under the non-informative prior, 1 / sigma2, the marginal of sigma2 is inverse gamma with shape
(n − 1) / 2: estimating mu uses up one observation. The conjugate prior, in which the spread of mu
is tied to sigma2, also gives an inverse gamma. The semi-conjugate prior treats the two as
independent. That is easier to believe, but the marginal is then no standard distribution, so here
a grid samples it. With sixty observations the three answers barely differ.

Because each draw of mu uses a different sigma2, mu is a blend of narrow and wide normals. Under
the first two priors that blend is exactly Student's t. Its heavy tails are plain to see once the
data are cut to six years.
"""

import numpy as np
import pandas as pd
from scipy import stats
from toolkit.lesson import Lesson
from toolkit.quadrature import mean_and_sd, midpoints, on_grid

import bayes_epi
from bayes_epi.samplers import exact

lesson = Lesson(__file__, __doc__)
y = pd.read_csv(bayes_epi.data_file("new_haven.csv"))["temperature"].to_numpy()
n, squares = len(y), np.sum((y - y.mean()) ** 2)


def closed_form(centre, observations, shape, scale):
    """The mean and sd of mu, which is Student's t, and of sigma2, which is inverse gamma."""
    mu = stats.t(2 * shape, centre, np.sqrt(scale / shape / observations))
    sigma2 = stats.invgamma(shape, scale=scale)
    return {"mu": (mu.mean(), mu.std()), "sigma2": (sigma2.mean(), sigma2.std())}


def semi_conjugate(mu, sigma2):
    likelihood = -(n * np.log(sigma2) + (squares + n * (y.mean() - mu) ** 2) / sigma2) / 2
    return likelihood + stats.norm.logpdf(mu, 50, 10) + stats.invgamma.logpdf(sigma2, 0.01, 0, 0.01)


# The conjugate prior counts as 0.01 of an observation at 50 °F.
total = n + 0.01
scale = 0.01 + (squares + 0.01 * n / total * (y.mean() - 50) ** 2) / 2
(mu, sigma2), weights = on_grid(semi_conjugate, midpoints(49, 53), midpoints(0.4, 7))
known = {
    "non-informative": closed_form(y.mean(), n, (n - 1) / 2, squares / 2),
    "conjugate": closed_form((0.01 * 50 + y.sum()) / total, total, 0.01 + n / 2, scale),
    "semi-conjugate": {"mu": mean_and_sd(mu, weights), "sigma2": mean_and_sd(sigma2, weights)},
}

axes = lesson.figure("The posterior under each prior. The three barely differ.", columns=2)
for prior, style in zip(known, ("-", "--", ":"), strict=True):
    sampler, source = ("grid", "quadrature") if "semi" in prior else ("exact", "the closed form")
    draws = lesson.run(f"{prior} prior", "new-haven", prior=prior).fits[sampler].draws
    lesson.known_from(f"{source}; ours by the {sampler} sampler")
    for ax, name, limits in zip(axes, known[prior], ((50.5, 51.8), (0.8, 3.2)), strict=True):
        lesson.moments(f"{prior}: {name}", draws[name], *known[prior][name])
        ax.hist(draws.flat(name), 40, limits, density=True, histtype="step", ls=style, label=prior)
axes[0].set(xlabel="mu (°F)", ylabel="posterior density")
axes[1].set(xlabel="sigma2 (°F squared)", ylabel="posterior density")
axes[1].legend()

axes = lesson.figure(
    "Draws of mu under the non-informative prior. The log scale shows the tails: the draws follow "
    "Student's t, and a normal curve of the same scale falls away too soon.",
    columns=2,
    sharey=True,
)
lesson.known_from("Student's t with n − 1 degrees of freedom")
for ax, years in zip(axes, (60, 6), strict=True):
    target = bayes_epi.define("normal", y[:years], prior="non-informative").target()
    t = (exact.sample(target, draws=50_000)["mu"] - y[:years].mean()) / stats.sem(y[:years])
    lesson.mean(f"{years} years: P(mu beyond 2 SE)", abs(t) > 2, 2 * stats.t.sf(2, years - 1))
    at = np.linspace(-6, 6, 61)
    ax.hist(t.ravel(), at, weights=np.full(t.size, 5 / t.size), log=True, alpha=0.4, label="draws")
    ax.plot(at, stats.t.pdf(at, years - 1), "k", label="Student's t")
    ax.plot(at, stats.norm.pdf(at), "--", label="normal")
    ax.set(title=f"{years} years", xlabel="(mu − sample mean) / SE", ylim=(1e-4, 3))
axes[0].set(ylabel="posterior density")
axes[0].legend(loc="upper left")

lesson.finish()
