"""A gamma model: is 0.1 a rate or a scale?

Thirty positive values are fitted with a gamma distribution of unknown shape and scale. Both get
the prior "Gamma(0.1, 0.1)", and that can be read in two ways. If the second number is a rate, as
in BUGS, the prior has mean 1 and is very wide. If it is a scale, the prior has mean 0.01 and all
but rules out values above 1.

The second reading drags the scale down, and the fitted mean, shape × scale, ends far below the
mean of the data. Every sampler agrees on this, and every diagnostic is content: they check that
the stated posterior was sampled, and cannot know that you meant another. Comparing the fit with
the data does show it. That is also why this package makes you write rate= or scale=.

Neither parameter has a standard conditional under this prior, so our Gibbs sampler updates each in
turn by a Metropolis-Hastings step. Its proposals are kept positive by truncation, which calls for
Hastings's correction. tutorial_sampler.py shows what happens without it.
"""

import numpy as np
import pandas as pd
from scipy import special, stats
from toolkit.lesson import BLUE, ORANGE, Lesson
from toolkit.quadrature import mean_and_sd, midpoints, on_grid

import bayes_epi

lesson = Lesson(__file__, __doc__)
y = pd.read_csv(bayes_epi.data_file("gamma_sample.csv"))["x"].to_numpy()
READINGS = {"rate": stats.gamma(0.1, scale=1 / 0.1), "scale": stats.gamma(0.1, scale=0.1)}


def integrate(prior):
    """On the log scale, where the long right tail of the scale is short."""

    def log_posterior(log_shape, log_scale):
        shape, scale = np.exp(log_shape), np.exp(log_scale)
        likelihood = (shape - 1) * np.log(y).sum() - y.sum() / scale
        likelihood -= len(y) * (shape * log_scale + special.gammaln(shape))
        return likelihood + prior.logpdf(shape) + prior.logpdf(scale) + log_shape + log_scale

    points, weights = on_grid(log_posterior, midpoints(-2.5, 1.5), midpoints(-1, 4.5))
    return *np.exp(points), weights


left, right = lesson.figure(
    "Left: 1,000 draws under each reading. Along the dashed curve the fitted mean equals the "
    "data's, and the scale reading lies well below it. Right: the share of values above each "
    "size, with 30 fitted curves for each reading. The scale reading expects too few large values.",
    columns=2,
    height=3.8,
)
sizes = np.linspace(0, y.max(), 100)[:, None]
for (reading, prior), colour, marker in zip(READINGS.items(), (BLUE, ORANGE), ".x", strict=True):
    text = f"gamma(0.1, {reading}=0.1)"
    result = lesson.run(f"0.1 as a {reading}", "gamma-data", prior={"shape": text, "scale": text})
    draws = result.fits["gibbs"].draws
    shape, scale, weights = integrate(prior)
    lesson.known_from(f"quadrature, with 0.1 as a {reading}; ours by gibbs")
    lesson.moments(f"as a {reading}: shape", draws["shape"], *mean_and_sd(shape, weights))
    lesson.moments(f"as a {reading}: scale", draws["scale"], *mean_and_sd(scale, weights))
    fitted = draws["shape"] * draws["scale"]
    lesson.mean(f"as a {reading}: shape × scale", fitted, np.sum(weights * shape * scale))
    cells = {"prior mean": prior.mean(), "P(fitted mean > data's)": np.mean(fitted > y.mean())}
    lesson.record(f"Against the data's mean of {y.mean():.2f}", f"as a {reading}", cells)

    left.plot(
        *draws.thinned(1_000).values, marker, color=colour, markersize=3, label=f"as a {reading}"
    )
    some = draws.thinned(30)
    above = stats.gamma.sf(sizes, some.flat("shape"), scale=some.flat("scale"))
    curves = right.plot(sizes, above, color=colour, alpha=0.5, linewidth=0.8)
    curves[0].set_label(f"as a {reading}")

shapes = np.linspace(0.3, 1.5, 100)
left.plot(shapes, y.mean() / shapes, "k--", linewidth=1)
left.set(xlabel="shape", ylabel="scale")
left.legend(markerscale=2)
right.ecdf(y, complementary=True, color="k", label="the data")
right.set(xlabel="size", ylabel="share of values above")
right.legend()

lesson.finish()
