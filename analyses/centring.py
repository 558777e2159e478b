"""Centring a covariate, and what it does to mixing.

Fit a straight line to New Haven's temperatures. With the calendar year as the covariate, the
intercept is the temperature in the year 0, so the slightest change of slope swings it a long way.
The posterior is a thin slanting ridge. A sampler that moves one parameter at a time can only take
tiny steps across that ridge, and hardly travels along it.

Subtracting the mean year makes the intercept the temperature in the middle of the record, which
is unrelated to the slope. The lines that fit are the same as before, and the slope means the
same, but now every Gibbs sweep is an independent draw. Counting from the first year goes part of
the way. The package's regression model centres its covariates for you.

To keep the theory exact, the priors are flat and the residual sd is fixed at its estimate. If rho
is the correlation of intercept and slope, each draw is then worth (1 − rho²) / (1 + rho²) of an
independent one.
"""

import arviz as az
import numpy as np
import pandas as pd
from scipy import stats
from toolkit.lesson import Lesson

import bayes_epi
from bayes_epi.samplers import gibbs

lesson = Lesson(__file__, __doc__)
year, y = pd.read_csv(bayes_epi.data_file("new_haven.csv")).to_numpy().T
line, n = stats.linregress(year, y), len(y)
sigma = np.std(y - line.intercept - line.slope * year, ddof=2)
ORIGINS = {"calendar year": 0, "years from 1912": 1912, "centred": year.mean()}


def sample(origin):
    x = year - origin
    x_total, y_total, xx, xy = x.sum(), y.sum(), x @ x, x @ y

    def log_density(theta):  # used only to spread the starts
        return -np.sum((y - theta[0] - theta[1] * x) ** 2) / (2 * sigma**2)

    conditionals = {
        "intercept": lambda t, rng: rng.normal((y_total - t[1] * x_total) / n, sigma / n**0.5),
        "slope": lambda t, rng: rng.normal((xy - t[0] * x_total) / xx, sigma / xx**0.5),
    }
    # Even a start at the least-squares line does not rescue the calendar year.
    start = {"intercept": line.intercept + line.slope * origin, "slope": line.slope}
    target = bayes_epi.Target(log_density, start, conditionals=conditionals)
    return gibbs.sample(target, draws=5_000)


axes = lesson.figure(
    "One row for each way to count the years. Left: 500 draws of one chain, inside the contour "
    "that holds 95% of the posterior; in the top row it is too thin to see into. Right: the slope "
    "in two chains, which should sweep the whole range between the dashed lines.",
    rows=3,
    columns=2,
    height=6.5,
    sharey=True,
)
angle = np.linspace(0, 2 * np.pi, 200)
circle = stats.chi(2).ppf(0.95) * np.array([np.cos(angle), np.sin(angle)])
lesson.known_from("least squares")
for (left, right), (name, origin) in zip(axes, ORIGINS.items(), strict=True):
    draws, x = sample(origin), year - origin
    slope, rho = draws["slope"], -x.mean() / np.sqrt(np.mean(x**2))
    cells = {"rho": f"{rho:z.5f}", "R-hat": az.rhat(slope), "ESS": az.ess(slope)}
    cells["ESS in theory"] = slope.size * (1 - rho**2) / (1 + rho**2)
    lesson.record(f"The slope, from {slope.size:,} draws", name, cells)
    if cells["R-hat"] < 1.01:
        lesson.moments(f"{name}: slope", slope, line.slope, line.stderr)
    else:  # an MCSE from such chains cannot be trusted either
        lesson.note(f"With the {name} the chains have not converged, so they give no answer.")

    design = np.column_stack([np.ones(n), x])
    contour = sigma * np.linalg.cholesky(np.linalg.inv(design.T @ design)) @ circle
    left.plot(
        line.intercept + line.slope * origin + contour[0], line.slope + contour[1], "k", lw=0.7
    )
    left.plot(draws["intercept"][0, :500], slope[0, :500], ".", markersize=3)
    left.set(title=name, xlabel="intercept (°F)", ylabel="slope (°F a year)")
    right.plot(slope[:2, :500].T, linewidth=0.6)
    right.hlines(line.slope + np.array([-2, 2]) * line.stderr, 0, 500, "k", "--", linewidth=0.7)
    right.set(xlabel="sweep")

lesson.finish()
