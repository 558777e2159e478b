"""Old Faithful: a mixture by Gibbs sampling with hidden labels.

The geyser's waits between eruptions come in two kinds, short and long, each roughly normal. If we
knew which kind each wait was, fitting would be easy. If we knew the two distributions, we could
say how likely each wait is to be of each kind. Gibbs sampling alternates between the two: draw a
label for every wait, then draw each group's mean, sd and share given the labels.

The EM algorithm alternates in the same way, but it splits each wait between the groups and takes
the best value where Gibbs takes a random one. It ends at one point, the maximum likelihood
estimate, with no measure of doubt. NUTS uses no labels at all, so it is an independent check.

Nothing in the model says which group is called 0. Chains that settle on opposite namings look as
though they disagree, and their pooled mean falls between the groups, where it describes neither.
This is label switching. The package's model avoids it by calling the lower mean mu[0]. The small
sampler here shows the problem, and the cure of sorting each draw.
"""

import arviz as az
import numpy as np
import pandas as pd
from scipy import optimize, special, stats
from toolkit.lesson import Lesson
from toolkit.quadrature import around_mode, mean_and_sd

import bayes_epi
from bayes_epi.models.mixture_model import expectation_maximisation

lesson = Lesson(__file__, __doc__)
rng = np.random.default_rng(0)
y = pd.read_csv(bayes_epi.data_file("old_faithful.csv"))["waiting"].to_numpy(float)
PRIOR = {"mu": "normal(70, sd=40)", "sigma2": "inverse_gamma(1, scale=2)", "weight": "beta(2, 2)"}
fits = lesson.run("Old Faithful", "old-faithful", prior=PRIOR).fits


def density(wait, mu0, mu1, sigma0, sigma1, weight):
    short, long = stats.norm.pdf(wait, mu0, sigma0), stats.norm.pdf(wait, mu1, sigma1)
    return weight * short + (1 - weight) * long


def log_likelihood(*theta):
    waits, copies = np.unique(y, return_counts=True)
    return np.log(density(waits, *(np.expand_dims(each, -1) for each in theta))) @ copies


def log_posterior(*theta):
    prior = stats.beta.logpdf(theta[4], 2, 2)
    for mu, sigma in zip(theta[:2], theta[2:4], strict=True):
        prior += stats.norm.logpdf(mu, 70, 40)
        prior += stats.invgamma.logpdf(sigma**2, 1, scale=2) + np.log(sigma)  # with its Jacobian
    return log_likelihood(*theta) + prior


def unsorted_gibbs(mu, sweeps=1_500):
    """The two means in each sweep, with no rule about which is which."""
    sigma2, weight, path = np.full(2, y.var()), 0.5, []
    for _ in range(sweeps):
        heights = np.log([weight, 1 - weight] / sigma2**0.5) - (y[:, None] - mu) ** 2 / sigma2 / 2
        label = (rng.random(len(y)) < special.expit(heights[:, 1] - heights[:, 0])).astype(int)
        n, total, squares = (np.bincount(label, w, 2) for w in (None, y, (y - mu[label]) ** 2))
        sigma2 = (2 + squares / 2) / rng.gamma(1 + n / 2)
        precision = 1 / 40**2 + n / sigma2
        mu = rng.normal((70 / 40**2 + total / sigma2) / precision, precision**-0.5)
        weight = rng.beta(*(2 + n))
        path.append(mu)
    return path[200:]


em = expectation_maximisation(y)
peak = optimize.minimize(lambda t: -log_likelihood(*t), [55, 80, 6, 6, 0.4], method="Nelder-Mead").x
points, weights = around_mode(log_posterior, peak, order=11)
for name, values, best in zip(em, points, peak, strict=True):
    for sampler in ("gibbs", "nuts"):
        lesson.known_from(f"quadrature; ours by {sampler}")
        chains = fits[sampler].draws[name]
        lesson.moments(f"{sampler}: {name}", chains, *mean_and_sd(values, weights))
    lesson.known_from("maximising the likelihood with SciPy; ours by EM")
    lesson.answer(f"EM: {name}", em[name], best)

as_drawn = np.array([unsorted_gibbs(np.array(start)) for start in ([50.0, 90.0], [90.0, 50.0])])
first_mean = {"as drawn": as_drawn[..., 0], "sorted": as_drawn.min(axis=-1)}
lesson.known_from("quadrature; ours by the small sampler here")
lesson.moments("sorted: mu[0]", first_mean["sorted"], *mean_and_sd(points[0], weights))

left, right = lesson.figure(
    "Left: the waits, with the fitted density from 40 Gibbs draws in blue and from EM dashed. "
    "Right: the lower mean. Gibbs and NUTS give the same spread; EM gives only the dashed line.",
    columns=2,
)
waits = np.linspace(38, 102, 200)
left.hist(y, np.arange(41.5, 100, 3), density=True, color="0.85")
left.plot(
    waits, density(waits[:, None], *fits["gibbs"].draws.thinned(40).values[:5]), "C0", alpha=0.2
)
left.plot(waits, density(waits, *em.values()), "k--")
left.set(xlabel="wait (minutes)", ylabel="density")
for sampler, style in (("gibbs", "-"), ("nuts", ":")):
    lower = fits[sampler].draws.flat("mu[0]")
    right.hist(
        lower, 40, (52, 57.5), density=True, histtype="step", ls=style, lw=1.5, label=sampler
    )
right.axvline(em["mu[0]"], color="k", linestyle="--", label="EM")
right.set(xlabel="mu[0] (minutes)", ylabel="posterior density")
right.legend()

axes = lesson.figure(
    "Two chains started with opposite names for the groups. As drawn, each one's mu[0] follows a "
    "different group. Sorted, they agree.",
    columns=2,
    sharey=True,
)
for ax, (name, chains) in zip(axes, first_mean.items(), strict=True):
    lesson.record(
        "Label switching in mu[0]", name, {"mean": chains.mean(), "R-hat": az.rhat(chains)}
    )
    ax.plot(chains.T, linewidth=0.5, alpha=0.8)
    ax.set(title=name, xlabel="sweep after burn-in")
axes[0].set(ylabel="mu[0] (minutes)")

lesson.finish()
