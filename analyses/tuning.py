"""Tuning: steps too narrow, too wide and right.

Metropolis reaches the right distribution with any step size, given time. The step decides how
much time. Tiny steps are nearly all accepted, but the chain only crawls. Huge steps nearly all
land where the density is negligible and are refused, so the chain stands still. Either way,
successive draws are much alike.

The effective sample size (ESS) measures the damage: it is the number of independent draws that
would be as precise. For one normal parameter the best step is about 2.4 sds, which accepts 44% of
proposals (Gelman, Roberts and Gilks 1996). The peak is broad, so anything from about 20% to 60%
does well. A very high acceptance rate is a warning.

The target here is the standard normal, for which the acceptance rate is known exactly. Left to
itself, our sampler finds the step during warm-up.
"""

import arviz as az
import numpy as np
from numba import njit
from toolkit.lesson import Lesson

import bayes_epi
from bayes_epi.samplers import metropolis

lesson = Lesson(__file__, __doc__)
STEPS = {"too narrow": 0.1, "right": 2.4, "too wide": 50.0}
DRAWS, BURN_IN = 50_000, 2_000


@njit
def log_density(theta):
    return -(theta[0] ** 2) / 2


target = bayes_epi.Target(log_density, start={"x": 0.0})


def sample(step):
    draws = metropolis.sample(target, draws=BURN_IN + DRAWS, proposal_sd=step)
    return draws.sliced(BURN_IN)["x"]


def moved(chains):
    return np.diff(chains) != 0


runs = {name: sample(step) for name, step in STEPS.items()}
lesson.known_from("the closed form, (2 / pi) × arctan(2 / step)")
for name, step in STEPS.items():
    lesson.mean(f"{name}: acceptance", moved(runs[name]), 2 / np.pi * np.arctan(2 / step))

# All are right in the end: the price of a bad step is a larger MCSE.
lesson.known_from("the standard normal")
for name, x in {**runs, "self-tuned": sample(None)}.items():
    lesson.moments(f"{name}: x", x, 0, 1)
    cells = {"acceptance": moved(x).mean(), "ESS": az.ess(x), "draws": x.size}
    lesson.record("What each step is worth", name, cells)

axes = lesson.figure(
    "1,000 draws with each step. The narrow step wanders slowly, the wide one sticks for long "
    "spells, and the right one crosses the whole distribution again and again.",
    rows=3,
    height=5,
    sharex=True,
    sharey=True,
)
for ax, (name, x) in zip(axes, runs.items(), strict=True):
    ax.plot(x[0, :1000], linewidth=0.7)
    ax.set(title=f"{name}: step {STEPS[name]:g}, accepts {moved(x).mean():.0%}", ylabel="x")
axes[-1].set(xlabel="draw")

ax = lesson.figure(
    "Efficiency against acceptance rate, for steps from 0.1 (far right) to 50 (far left). The "
    "shaded band is 20% to 60%."
)
sweep = [sample(step) for step in np.geomspace(0.1, 50, 15)]
ax.plot([100 * moved(x).mean() for x in sweep], [100 * az.ess(x) / x.size for x in sweep], "o-")
ax.axvspan(20, 60, color="0.92")
ax.set(xlabel="proposals accepted (%)", ylabel="ESS for each 100 draws", xlim=(0, 100))

lesson.finish()
