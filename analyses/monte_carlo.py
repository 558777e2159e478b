"""Monte Carlo: coins and darts.

To find a probability without algebra, simulate the experiment many times and count. How often do
ten fair coins show eight or more heads? And how often does a dart thrown blindly at a unit square
land within distance 1 of a given corner? That quarter circle has area pi / 4, so counting darts
measures pi.

A count is itself random. With n independent draws, its Monte Carlo standard error (MCSE) is the
sd of one draw divided by the square root of n. One more correct digit therefore costs a hundred
times the draws.

The coins are also tossed by JAGS, from the BUGS model in coins.bug.
"""

import shutil
from pathlib import Path

import numpy as np
from scipy import stats
from toolkit.lesson import BLUE, ORANGE, Lesson

lesson = Lesson(__file__, __doc__)
rng = np.random.default_rng(0)
SIZES = 10 ** np.arange(2, 7)

heads = rng.binomial(10, 0.5, SIZES[-1])
x, y = rng.random((2, SIZES[-1]))
inside = x**2 + y**2 < 1

# Each answer is the mean of one score for each draw.
eight_or_more = stats.binom.sf(7, 10, 0.5)
experiments = {
    "P(8 or more heads)": (heads >= 8, eight_or_more, "the binomial distribution: 56 / 1024"),
    "pi": (4.0 * inside, np.pi, "the area of a circle"),
}
for name, (scores, known, source) in experiments.items():
    lesson.known_from(source)
    for n in SIZES:
        lesson.answer(f"{name}, {n:,} draws", scores[:n].mean(), known, scores[:n].std() / n**0.5)

if shutil.which("jags"):
    result = lesson.run("coins.bug in JAGS", Path(__file__).with_name("coins.bug"))
    lesson.known_from(experiments["P(8 or more heads)"][2])
    indicator = result.fits["jags"].draws["eight.or.more"]
    lesson.mean("P(8 or more heads), JAGS", indicator, eight_or_more)
else:
    lesson.note("JAGS is not installed, so coins.bug was skipped.")

left, right = lesson.figure(
    "Left: the share of throws with each number of heads; the orange bars add up to the answer. "
    "Right: the first 1,000 darts; four times the share of blue dots estimates pi.",
    columns=2,
)
left.bar(range(11), np.bincount(heads) / heads.size, color=[BLUE] * 8 + [ORANGE] * 3)
left.set(xlabel="heads in 10 tosses", ylabel="share of throws", xticks=range(11))
for chosen, marker in ((inside[:1000], "."), (~inside[:1000], "x")):
    right.plot(x[:1000][chosen], y[:1000][chosen], marker, markersize=3)
right.set(xlabel="across", ylabel="up", aspect="equal")

axes = lesson.figure(
    "The actual error as the draws grow, beside the MCSE. Both axes are logarithmic. The error "
    "dips whenever the estimate crosses the truth, but it seldom rises far above the dashed line.",
    columns=2,
)
n = np.geomspace(100, SIZES[-1], 200).astype(int)
for ax, (name, (scores, known, _)) in zip(axes, experiments.items(), strict=True):
    ax.loglog(n, abs(np.cumsum(scores)[n - 1] / n - known), linewidth=1, label="actual error")
    ax.loglog(n, scores.std() / n**0.5, "k--", label="MCSE")
    ax.set(title=name, xlabel="draws", ylabel="size of the error")
axes[0].legend()

lesson.finish()
