"""Every data set: a bug that your own data cannot show.

Six wards count their infections over a month, and the counts are taken as Poisson with one rate.
With a gamma prior the posterior is a gamma too: add the total to its shape, and the number of
wards to its rate.

Our fit has a slip that is common with surveillance data. It keeps only the wards that reported a
case, so a ward with none drops out of the denominator as well. This month every ward had a case,
and `check` rightly finds nothing.

`calibrate` simulates other months from the model, among them telling ones, such as a month with a
zero. It runs the fit on each, and holds the draws against NUTS. It stops soon after the first
fault, and keeps the worst month, so that the fit can be run on it again.
"""

import numpy as np
import pymc as pm
from scipy import stats
from toolkit.lesson import Lesson

import bayes_epi

SHAPE, RATE = 6, 1
counts = np.array([5, 7, 4, 6, 9, 3])
with pm.Model() as model:
    pm.Poisson("cases", pm.Gamma("rate", SHAPE, RATE), observed=counts)


def posterior(cases):
    return stats.gamma(SHAPE + cases.sum(), scale=1 / (RATE + len(cases)))


def mended(data, rng, draws=3_000):
    return {"rate": posterior(data["cases"]).rvs(draws, random_state=rng)}


def faulty(data, rng, draws=3_000):
    return mended({"cases": data["cases"][data["cases"] > 0]}, rng, draws)


lesson = Lesson(__file__, __doc__)
results = lesson.results
results["the faulty fit, on this month alone"] = bayes_epi.check(
    lambda rng: faulty({"cases": counts}, rng, 10_000), model
)
caught = bayes_epi.calibrate(faulty, model)
results["the mended fit, on ten months"] = bayes_epi.calibrate(mended, model, datasets=10)

for each in caught.calibration.datasets:
    cells = {"made from": each.made, "verdict": each.verdict, "gap in sds": each.largest}
    lesson.record("The faulty fit", f"month {each.number}", cells)

worst = np.array(caught.calibration.dataset["data"]["cases"])
exact = posterior(worst)
lesson.known_from(f"the conjugate posterior of the worst month, {worst.tolist()}")
lesson.moments("nuts: rate", caught.fits["nuts"].draws["rate"], exact.mean(), exact.std())
lesson.note(caught.reason)

axes = lesson.figure(
    "The faulty fit's draws, against the exact posterior as a line. They match on this month's "
    "counts. On the worst month the rate is too high, because the wards with no case are missing.",
    columns=2,
)
for ax, cases in zip(axes, (counts, worst), strict=True):
    draws = faulty({"cases": cases}, np.random.default_rng(0))["rate"]
    rates = np.linspace(0, draws.max(), 300)
    ax.hist(draws, 40, density=True, alpha=0.6)
    ax.plot(rates, posterior(cases).pdf(rates), "k")
    ax.set(title=f"cases: {', '.join(map(str, cases))}", xlabel="cases a ward", ylabel="density")

lesson.finish()
