"""British doctors: a rate ratio adjusted for age.

Doll and Hill followed British doctors and counted coronary deaths among smokers and non-smokers
in five age groups. Poisson regression, with person-years as the exposure, turns the counts into
rates. The exponential of the smoking coefficient is a rate ratio.

The smokers were older, and age raises the rate steeply, so the crude ratio overstates the effect
of smoking. Putting age group in the model compares like with like. With 731 deaths and wide
priors, the posterior is close to the maximum likelihood estimate and its standard error. It is
not identical, because the posterior is slightly skewed.

The model assumes one ratio at every age. The figure shows that the data do not bear this out: the
ratio is largest among the young. Samplers that agree cannot tell you that the model is right.
"""

import numpy as np
import pandas as pd
from scipy import optimize
from toolkit.lesson import BLUE, ORANGE, Lesson
from toolkit.quadrature import around_mode, mean_and_sd

import bayes_epi

lesson = Lesson(__file__, __doc__)
table = pd.read_csv(bayes_epi.data_file("british_doctors.csv"))
deaths, years = table["deaths"].to_numpy(), table["person_years"].to_numpy()
smokes = (table["smoker"] == "yes").to_numpy()
design = np.column_stack(
    [np.ones(len(table)), smokes, pd.get_dummies(table["age"], drop_first=True)]
)

draws = lesson.run("British doctors", "british-doctors").fits["nuts"].draws
log_ratio = draws["smoker[T.yes]"]


def log_likelihood(*coefficients):
    log_rate = np.stack(coefficients, axis=-1) @ design.T
    return log_rate @ deaths - np.exp(log_rate) @ years


# The package's priors are wide enough to count as flat for the smoking coefficient.
best = optimize.minimize(lambda b: -log_likelihood(*b), [-8, 0, 1, 2, 3, 4]).x
points, weights = around_mode(log_likelihood, best)
lesson.known_from("quadrature with flat priors; ours by NUTS")
lesson.moments("log rate ratio", log_ratio, *mean_and_sd(points[1], weights))
lesson.moments("rate ratio", np.exp(log_ratio), *mean_and_sd(np.exp(points[1]), weights))

information = design.T @ (design * (years * np.exp(design @ best))[:, None])
crude = deaths[smokes].sum() / years[smokes].sum() / (deaths[~smokes].sum() / years[~smokes].sum())
estimates = {
    "posterior": (log_ratio.mean(), log_ratio.std()),
    "maximum likelihood": (best[1], np.linalg.inv(information)[1, 1] ** 0.5),
    "crude, ignoring age": (
        np.log(crude),
        np.hypot(deaths[smokes].sum() ** -0.5, deaths[~smokes].sum() ** -0.5),
    ),
}
for name, (estimate, error) in estimates.items():
    cells = {"log ratio": estimate, "sd or SE": error, "ratio": np.exp(estimate)}
    lesson.record("Smokers against non-smokers", name, cells)

left, right = lesson.figure(
    "Left: observed rates as markers and fitted rates as lines. On this log scale one ratio means "
    "parallel lines, which miss the youngest and oldest non-smokers. Right: the adjusted ratio. "
    "Nearly all of it is above 1, and most is below the crude ratio.",
    columns=2,
    width_ratios=(4, 3),
)
fitted = np.exp(design @ draws.values).mean(axis=1)
for rows, name, colour, marker in (
    (smokes, "smokers", ORANGE, "s"),
    (~smokes, "non-smokers", BLUE, "o"),
):
    left.semilogy(
        table["age"][rows], 1e3 * (deaths / years)[rows], marker, color=colour, label=name
    )
    left.semilogy(table["age"][rows], 1e3 * fitted[rows], color=colour)
left.set(xlabel="age", ylabel="deaths per 1,000 person-years")
left.yaxis.set_major_formatter("{x:g}")
left.legend()
right.hist(np.exp(log_ratio).ravel(), 60, density=True, alpha=0.6)
right.axvline(crude, color="k", linestyle="--", label="crude")
right.set(xlabel="rate ratio for smoking", ylabel="posterior density")
right.legend()

lesson.finish()
