"""Two proportions: Metropolis in two dimensions.

In the first of the BCG trials, 4 of 123 vaccinated people and 11 of 139 controls developed
tuberculosis. Each risk gets its own Beta(1, 9) prior, which expects about 10%.

Metropolis needs only the height of the posterior, prior times likelihood, at any pair of risks.
From the current pair it proposes a new one from a bivariate normal centred there. It accepts with
probability equal to the ratio of the new height to the old, or for certain if that exceeds 1. A
negative risk has height zero and is always refused. After a refusal, the old pair is recorded
again.

Beta priors are conjugate, so we know the answer and can check the sampler. The draws also answer
further questions at no cost, such as how likely it is that the vaccinated had the lower risk.
"""

import numpy as np
import pandas as pd
from matplotlib.patches import Circle
from numba import njit
from scipy import stats
from toolkit.lesson import BLUE, ORANGE, Lesson

import bayes_epi
from bayes_epi.samplers import metropolis

lesson = Lesson(__file__, __doc__)
trial = pd.read_csv(bayes_epi.data_file("bcg_trials.csv")).iloc[0]
cases = np.array([trial["events_treated"], trial["events_control"]])
well = np.array([trial["n_treated"], trial["n_control"]]) - cases
STEP, BURN_IN = 0.03, 500


@njit  # optional: plain Python works too, more slowly
def log_density(risk):
    total = 0.0
    for arm in range(2):
        if not 0 < risk[arm] < 1:
            return -np.inf
        total += cases[arm] * np.log(risk[arm]) + well[arm] * np.log(1 - risk[arm])
        total += (9 - 1) * np.log(1 - risk[arm])  # the prior
    return total


# Given bounds, the sampler would step on the logit scale. Without, it steps in the risks.
# The tiny covariance keeps the chains' starts at this poor guess, to show them finding their way.
start = {"vaccinated": 0.18, "control": 0.18}
target = bayes_epi.Target(log_density, start, covariance=1e-8 * np.eye(2))
walk = metropolis.sample(target, draws=20_000, proposal_sd=STEP)
draws = walk.sliced(BURN_IN)
lesson.note(f"The sampler accepted {walk.acceptance['joint']:.0%} of its proposals.")

known = {name: stats.beta(1 + cases[i], 9 + well[i]) for i, name in enumerate(target.names)}
lesson.known_from("the conjugate beta posteriors")
for name, posterior in known.items():
    lesson.moments(f"risk, {name}", draws[name], posterior.mean(), posterior.std())
lower = known["control"].expect(known["vaccinated"].cdf)
lesson.mean("P(vaccinated risk is lower)", draws["vaccinated"] < draws["control"], lower)

left, right = lesson.figure(
    "Left: one chain's first 100 steps, from the square down to the posterior's contours. The "
    "dashed circles are one and two sds of the proposal from there. Right: 2,000 draws after "
    "burn-in. Above the diagonal, the vaccinated have the lower risk.",
    columns=2,
    height=3.3,
)
path = walk.chains()[0][:, :100]
left.plot(*path, ".-", linewidth=0.7)
left.plot(*path[:, 0], "ks")
for radius in (STEP, 2 * STEP):
    left.add_patch(Circle(path[:, 0], radius, fill=False, color=ORANGE, linestyle="--"))
right.plot(*draws.thinned(2_000).values, ".", color=BLUE, markersize=2)
right.axline((0, 0), slope=1, color="k", linestyle=":")
risks = np.linspace(0, 0.17, 150)
height = np.outer(known["control"].pdf(risks), known["vaccinated"].pdf(risks))
for ax in (left, right):
    ax.contour(risks, risks, height / height.max(), [0.01, 0.1, 0.5], colors="k", linewidths=0.7)
    ax.set(xlabel="risk, vaccinated", ylabel="risk, control", xlim=(0, 0.28), ylim=(0, 0.28))

lesson.finish()
