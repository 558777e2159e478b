"""Seven districts: the Metropolis rule at its simplest.

Seven districts lie in a row, and district k has k thousand voters. A candidate wants to share her
days among them in proportion to their voters, but she never learns the total. Each morning she
tosses a coin to pick a neighbouring district. If it is larger she goes. If it is smaller she goes
with probability equal to its size over that of her own. Otherwise, or if the coin points off the
map, she stays, and the day counts again for where she is.

This works because, once her position has the desired distribution, the traffic across each border
is equal in both directions, so the distribution stays as it is. Only ratios are needed, which is
why the same rule can sample a posterior whose normalising constant is unknown.

With only seven places, the chance of being in each on any day can be worked out exactly. It shows
how long her start in district 4 lingers: the stretch that we discard as burn-in. The story is
adapted from Kruschke's Doing Bayesian Data Analysis.
"""

import numpy as np
from toolkit.lesson import Lesson

lesson = Lesson(__file__, __doc__)
rng = np.random.default_rng(0)
DISTRICTS = np.arange(1, 8)
START, BURN_IN = 4, 200
goal = DISTRICTS / DISTRICTS.sum()


def voters(district):
    return district if 1 <= district <= 7 else 0


def walk(days):
    path = [START]
    for step in rng.choice([-1, 1], days - 1):
        here = path[-1]
        moves = rng.random() < voters(here + step) / voters(here)
        path.append(here + step if moves else here)
    return path


paths = np.array([walk(20_000) for _ in range(4)])
lesson.known_from("the voters: k / 28 for district k")
for k in DISTRICTS:
    lesson.mean(f"share of days in district {k}", paths[:, BURN_IN:] == k, goal[k - 1])

# Row i of this matrix holds tomorrow's chances for someone in district i + 1 today.
ratios = np.minimum(1, DISTRICTS / DISTRICTS[:, None])
transition = 0.5 * ratios * (abs(DISTRICTS - DISTRICTS[:, None]) == 1)
transition += np.diag(1 - transition.sum(axis=1))
chances = {
    day: np.linalg.matrix_power(transition, day - 1)[START - 1] for day in (1, 2, 3, 6, 15, 100)
}
for day, chance in chances.items():
    cells = {"P(district 4)": chance[3], "probability misplaced": abs(chance - goal).sum() / 2}
    lesson.record("The exact distribution forgets its start", f"day {day}", cells)

lesson.known_from("powers of the transition matrix; ours from 5,000 short walks")
sixth_day = np.array([[walk(6)[-1] for _ in range(5_000)]])
lesson.mean("P(district 4 on day 6)", sixth_day == 4, chances[6][3])

left, right = lesson.figure(
    "Left: the first 500 days of one walk, with time stretched at the start; a flat stretch is a "
    "refused move. Right: the share of days in each district as bars, and k / 28 as dots.",
    columns=2,
    sharey=True,
    width_ratios=(2, 1),
)
left.semilogx(np.arange(1, 501), paths[0, :500], ".-", linewidth=0.7, markersize=3)
left.xaxis.set_major_formatter("{x:g}")
left.set(xlabel="day", ylabel="district")
right.barh(DISTRICTS, [np.mean(paths[:, BURN_IN:] == k) for k in DISTRICTS], alpha=0.6)
right.plot(goal, DISTRICTS, "ko")
right.set(xlabel="share of days")

axes = lesson.figure(
    "The exact chance of being in each district, as bars. It begins as a spike on district 4, "
    "spreads, and settles on the dots, which are k / 28.",
    rows=2,
    columns=3,
    height=4.4,
    sharex=True,
)
for ax, (day, chance) in zip(axes.flat, chances.items(), strict=True):
    ax.bar(DISTRICTS, chance, alpha=0.6)
    ax.plot(DISTRICTS, goal, "k.")
    ax.set(title=f"day {day}", xticks=DISTRICTS, ylim=(0, max(0.55, chance.max())))
ax.figure.supxlabel("district", size="medium")
ax.figure.supylabel("probability", size="medium")

lesson.finish()
