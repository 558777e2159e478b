"""Santa Clara: a rare condition, and a test whose false positives could explain it all.

In April 2020, 50 of 3,330 volunteers tested positive for antibodies to SARS-CoV-2 (Bendavid et al.
2020). In validation the test had found 103 of 122 known positives, and cleared 399 of 401 known
negatives. Those counts go in as they were reported: --prior 'specificity=399 of 401'.

Two false positives in 401 is 0.5%, but the true rate could well be 1.5%, which is all that the
survey saw. Treating the specificity as known hides this. With its uncertainty carried through, the
prevalence's posterior reaches down to 0. The figures are for the volunteers, with no weighting to
the county.
"""

import numpy as np
from scipy import stats
from toolkit.lesson import Lesson

lesson = Lesson(__file__, __doc__)
draws = lesson.run("Santa Clara", "santa-clara").fits["gibbs"].draws
grid = (np.arange(400) + 0.5) / 10_000


def mass_on_grid(sensitivity, specificity):
    """The prevalence's posterior, over equally likely values of the test's accuracy."""
    chances = (p * sensitivity + (1 - p) * (1 - specificity) for p in grid)
    likelihood = np.array([stats.binom.pmf(50, 3330, chance).mean() for chance in chances])
    return likelihood / likelihood.sum()


def quantiles(correct, tested, points):
    return stats.beta.ppf((np.arange(points) + 0.5) / points, correct + 1, tested - correct + 1)


mass = mass_on_grid(quantiles(103, 122, 40)[:, None], quantiles(399, 401, 400))
mean = mass @ grid
lesson.known_from("a sum over a grid of all three unknowns; ours by gibbs")
lesson.moments("prevalence", draws["prevalence"], mean, np.sqrt(mass @ (grid - mean) ** 2))
lesson.mean("P(prevalence < 0.5%)", draws["prevalence"] < 0.005, mass[grid < 0.005].sum())

ax = lesson.figure(
    "The prevalence's posterior, shaded. Dashed, what it would be if the test's accuracy were "
    "known to equal the validation's shares: that rules out 0, and the data do not."
)
ax.hist(100 * draws.flat("prevalence"), 80, (0, 4), density=True, alpha=0.5)
ax.plot(100 * grid, 100 * mass_on_grid(103 / 122, 399 / 401), "k--", linewidth=1)
ax.set(xlabel="prevalence, %", ylabel="density", xlim=(0, 3))

lesson.finish()
