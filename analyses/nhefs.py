"""NHEFS: a risk difference and a risk ratio by standardisation.

Of 1,566 smokers in this cohort, 403 quit. They died more often than those who went on smoking: the
crude risk ratio is 1.31. But they were also older, so that is no fair comparison.

Logistic regression adjusts for age and eight other covariates, but gives an odds ratio, which is
not a risk ratio when nearly a fifth die. Standardisation gets risks from the same model. Predict
each person's risk as if they had quit, and average; then do so as if none had. Done in every
posterior draw, this gives the posterior of both risks, and so of their difference and ratio.

The excess vanishes. That is the effect of quitting only if these covariates hold all the
confounding, which no check here can show.
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from toolkit.lesson import BLUE, ORANGE, Lesson

import bayes_epi

lesson = Lesson(__file__, __doc__)
cohort = pd.read_csv(bayes_epi.data_file("nhefs.csv"))
result = lesson.run("NHEFS", "nhefs")
answers = {answer.label: answer for answer in result.answers}

# The same by hand, on fewer draws.
design = bayes_epi.define("nhefs").design
draws = result.fits["nuts"].draws.thinned(4_000).select(design.names)
risks = {}
for quit in (0, 1):
    as_if = design.matrix.copy()
    as_if[:, design.names.index("qsmk")] = quit
    risks[quit] = draws.by_chain(expit(as_if @ draws.values).mean(axis=0))

difference = answers["risk difference for qsmk 1 against 0"]
ratio = answers["risk ratio for qsmk 1 against 0"]
lesson.known_from("the package's own answers, on all the draws; ours by hand")
lesson.mean("risk difference", risks[1] - risks[0], difference.mean, difference.mcse_mean)
lesson.mean("risk ratio", risks[1] / risks[0], ratio.mean, ratio.mcse_mean)

crude = cohort.groupby("qsmk")["death"].mean()
for name, figures in {
    "posterior median": (difference.q50, ratio.q50),
    "maximum likelihood, in R": (-0.0020, 0.989),
    "crude": (crude[1] - crude[0], crude[1] / crude[0]),
}.items():
    cells = dict(zip(("risk difference", "risk ratio"), figures, strict=True))
    lesson.record("Quitting against not", name, cells)

ax = lesson.figure(
    "The posterior of the cohort's risk of death if everyone had quit, and if nobody had. The "
    "dashed lines are the crude risks of those who did and did not, which lie much further apart."
)
for quit, name, colour in ((1, "quit", ORANGE), (0, "went on smoking", BLUE)):
    ax.hist(100 * np.ravel(risks[quit]), 50, density=True, alpha=0.6, color=colour, label=name)
    ax.axvline(100 * crude[quit], color=colour, linestyle="--")
ax.set(xlabel="risk of death, %", ylabel="posterior density")
ax.legend()

lesson.finish()
