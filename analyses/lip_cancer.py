"""Lip cancer in Scotland: smoothing a disease map.

A small district's ratio of observed to expected cases is mostly noise. BYM2 lets each district
borrow from its neighbours and from the whole country, and estimates how much of the variation is
spatial. The covariate is the share who work outdoors, in steps of 10 percentage points.

In the figure, the districts that expect few cases move furthest. Two saw no case at all, and yet
nobody believes that their risk is zero.
"""

import pandas as pd
from toolkit.lesson import BLUE, ORANGE, Lesson

import bayes_epi

lesson = Lesson(__file__, __doc__)
table = pd.read_csv(bayes_epi.data_file("scottish_lip_cancer.csv"))
result = lesson.run("lip cancer", "scottish-lip-cancer")
draws = result.fits["block"].draws

lesson.known_from("Stan's case study of BYM2, whose own error is up to 0.04 sd")
published = {
    "Intercept": (-0.217, 0.129),
    "I(aff / 10)": (0.365, 0.134),
    "sd_area": (0.514, 0.089),
    "spatial_share": (0.878, 0.144),
}
for name, (mean, sd) in published.items():
    lesson.moments(name, draws[name], mean, sd, known_error=0.04 * sd)

(areas,) = result.effects
axes = lesson.figure("Each line joins a district's raw ratio to its smoothed one.")
axes.vlines(table["expected"], areas.raw, areas.q50, color="grey", linewidth=0.6)
axes.plot(table["expected"], areas.raw, "x", color=ORANGE, label="raw")
axes.plot(table["expected"], areas.q50, "o", color=BLUE, markersize=4, label="smoothed")
axes.set(xlabel="expected cases", ylabel="ratio to expected", xscale="log")
axes.legend()
lesson.finish()
