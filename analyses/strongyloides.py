"""Strongyloides: prevalence when neither test can be trusted.

Joseph, Gyorkos and Coupal (1995) studied 162 refugees, each tested for Strongyloides infection by
stool examination and by serology. The first test found 25% positive and the second 77%. Stool
examination misses many infections, and serology raises false alarms.

There are five unknowns: the prevalence, and each test's sensitivity and specificity. A two-by-two
table supplies only three numbers, so no amount of data could settle all five. The study's beta
priors on the tests make up the difference, and the answer leans on them. The model also assumes
that the tests err independently.

If we knew how many people in each cell of the table were infected, every posterior would be a
beta distribution. Gibbs sampling draws those hidden counts and the five unknowns in turn. The
table is small enough to sum over every possible set of counts too, which gives the exact answer.
"""

import numpy as np
import pandas as pd
from scipy import special, stats
from toolkit.lesson import Lesson

import bayes_epi

lesson = Lesson(__file__, __doc__)
table = pd.read_csv(bayes_epi.data_file("strongyloides.csv"))
counts = table["count"].to_numpy()
draws = lesson.run("Strongyloides", "strongyloides").fits["gibbs"].draws

# Every way to split the four cells into infected and well: one row for each.
infected = np.indices(counts + 1).reshape(4, -1).T
well = counts - infected
stool, serology = ((table[test] == "positive").to_numpy() for test in ("stool", "serology"))

# For each unknown: its name in the draws, its beta prior, and its successes and failures.
unknowns = {
    "prevalence": ("prevalence", (1, 1), infected.sum(axis=1), well.sum(axis=1)),
    "stool sensitivity": ("sensitivity[0]", (4.44, 13.31), infected @ stool, infected @ ~stool),
    "stool specificity": ("specificity[0]", (71.25, 3.75), well @ ~stool, well @ stool),
    "serology sensitivity": (
        "sensitivity[1]",
        (21.96, 5.49),
        infected @ serology,
        infected @ ~serology,
    ),
    "serology specificity": ("specificity[1]", (4.1, 1.76), well @ ~serology, well @ serology),
}
log_ways = np.log(special.binom(counts, infected)).sum(axis=1)
weights = special.softmax(
    log_ways + sum(special.betaln(a + yes, b + no) for _, (a, b), yes, no in unknowns.values())
)

# The replication's figures come from MCMC too, so allow them the usual 5% of an sd.
REPLICATED = (0.759, 0.310, 0.957, 0.884, 0.688)
axes = lesson.figure(
    "Each posterior, shaded, with its prior dashed. Where the two nearly coincide, as for the "
    "specificities, the data have added little and the answer is the prior's.",
    rows=3,
    columns=2,
    height=6,
)
axes[0, 1].remove()
shares = np.linspace(0, 1, 300)
for ax, label, replicated in zip(np.delete(axes, 1), unknowns, REPLICATED, strict=True):
    name, (a, b), yes, no = unknowns[label]
    total = a + b + yes + no
    mean = weights @ ((a + yes) / total)
    sd = np.sqrt(weights @ ((a + yes) * (a + yes + 1) / (total * (total + 1))) - mean**2)
    lesson.known_from("the exact sum over the hidden counts; ours by gibbs")
    lesson.moments(label, draws[name], mean, sd)
    lesson.known_from("a public JAGS replication of the study, allowed an error of 5% of the sd")
    lesson.mean(f"replicated: {label}", draws[name], replicated, known_error=0.05 * sd)

    ax.hist(draws.flat(name), 100, (0, 1), density=True, alpha=0.5)
    ax.plot(shares, stats.beta.pdf(shares, a, b), "k--", linewidth=1)
    ax.set(xlabel=label, ylabel="density")

lesson.finish()
