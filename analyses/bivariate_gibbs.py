"""Gibbs sampling: a bivariate normal from two distant starts.

Gibbs sampling updates one parameter at a time, drawing it from its distribution given the current
values of the rest. Nothing is refused and there is no step to tune. For two standard normals with
correlation rho, x given y is normal with mean rho × y and variance 1 − rho², and likewise y given
x. Each move is parallel to an axis, so the path is a staircase.

The early draws still reflect the start. Running chains from far apart shows when that has worn
off: we discard, as burn-in, everything until well after they meet.

The stronger the correlation, the shorter the stairs. Draws k sweeps apart have correlation rho to
the power 2k. Keeping only every twentieth draw, called thinning, removes nearly all of that and
saves storage. It adds no information, though: the thinned chain has the lower ESS.
"""

import arviz as az
import numpy as np
from scipy import stats
from toolkit.lesson import BLUE, ORANGE, Lesson

import bayes_epi
from bayes_epi.samplers import gibbs

lesson = Lesson(__file__, __doc__)
RHO, BURN_IN, THIN = 0.9, 100, 20
SD = np.sqrt(1 - RHO**2)

conditionals = {
    "x": lambda theta, rng: rng.normal(RHO * theta[1], SD),
    "y": lambda theta, rng: rng.normal(RHO * theta[0], SD),
}
chains = []
for seed, start in enumerate((-12, 12)):
    target = bayes_epi.Target(None, {"x": start, "y": start}, conditionals=conditionals)
    chains.append(gibbs.sample(target, draws=30_000, chains=1, seed=seed, warm_up=False).values)
whole_x, whole_y = np.stack(chains, axis=1)
x, y = whole_x[:, BURN_IN:], whole_y[:, BURN_IN:]
thinned = x[:, ::THIN]

lesson.known_from("the target, and its autocorrelation rho to the power 2k")
lesson.moments("x", x, 0, 1)
lesson.moments("y", y, 0, 1)
# With means of 0 and sds of 1, a correlation is the mean of a product.
lesson.mean("correlation of x and y", x * y, RHO)
for lag in (1, 5, THIN):
    lesson.mean(f"autocorrelation at lag {lag}", x[:, lag:] * x[:, :-lag], RHO ** (2 * lag))

stretches = {"first 20 draws": whole_x[:, :20], "after burn-in": x, "thinned": thinned}
for name, part in stretches.items():
    cells = {"draws": str(part.size), "R-hat": az.rhat(part), "ESS": az.ess(part)}
    lesson.record("Burn-in and thinning, for x", name, cells)

left, right = lesson.figure(
    "Left: 30 sweeps of each chain, from its square to the target's contours. Right: their "
    "traces. The shaded burn-in runs well past the point where the chains meet.",
    columns=2,
)
for one_x, one_y, colour in zip(whole_x, whole_y, (BLUE, ORANGE), strict=True):
    left.plot(one_x[:30], one_y[:30], drawstyle="steps-post", color=colour, linewidth=1)
    left.plot(one_x[0], one_y[0], "s", color=colour)
    right.plot(one_x[:250], color=colour, linewidth=1)
plane = np.meshgrid(*[np.linspace(-4, 4, 100)] * 2)
height = stats.multivariate_normal(cov=[[1, RHO], [RHO, 1]]).pdf(np.dstack(plane))
left.contour(*plane, height / height.max(), [0.01, 0.3], colors="k", linewidths=0.7)
left.set(xlabel="x", ylabel="y")
right.axvspan(0, BURN_IN, color="0.92")
right.set(xlabel="sweep", ylabel="x")

axes = lesson.figure(
    "The autocorrelation of x as bars, and its exact value as dots. Unthinned, it takes about 15 "
    "sweeps to fade. Thinned, neighbouring draws are almost independent.",
    columns=2,
    sharey=True,
)
lags = np.arange(26)
for ax, part, every in zip(axes, (x, thinned), (1, THIN), strict=True):
    ax.bar(lags, [np.corrcoef(part[0, k:], part[0, : -k or None])[0, 1] for k in lags], alpha=0.6)
    ax.plot(lags, RHO ** (2 * every * lags), "k.")
    ax.set(title="every draw" if every == 1 else f"every {every}th", xlabel="lag, in kept draws")
axes[0].set(ylabel="autocorrelation")

lesson.finish()
