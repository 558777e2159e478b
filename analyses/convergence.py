"""Convergence: R-hat, and how many draws are enough.

Chains that have converged are interchangeable. Gelman and Rubin's statistic compares the spread
of all the draws with the spread inside a chain, and is near 1 if the chains' means agree. The
traditional limit is 1.1. It misses chains that drift together, and a chain with the right mean
but the wrong spread. Rank R-hat (Vehtari and others 2021) splits each chain in half, works on
ranks, and compares spreads too. It catches both, and its limit is 1.01. Neither can reveal a
region that no chain has visited, or a sampler that converges to the wrong distribution.

After convergence comes precision. The Monte Carlo standard error (MCSE) of a mean is the
posterior sd over the square root of the effective sample size (ESS). A common rule asks for an
MCSE below 5% of the sd, or better 1%, which takes an ESS of 400 or 10,000. Using the number of
draws in place of the ESS ignores autocorrelation and claims too much.

Every run here is Metropolis on a standard normal.
"""

from dataclasses import replace

import arviz as az
import numpy as np
from numba import njit
from toolkit.lesson import Lesson

import bayes_epi
from bayes_epi.samplers import metropolis

lesson = Lesson(__file__, __doc__)
target = bayes_epi.Target(njit(lambda theta, data: -(theta[0] ** 2) / 2), start={"x": 0.0})


def sample(target, draws=2_000, **options):
    return metropolis.sample(target, draws=draws, **options)["x"]


def gelman_rubin(chains):
    n = chains.shape[1]
    within, between = chains.var(axis=1, ddof=1).mean(), chains.mean(axis=1).var(ddof=1)
    return np.sqrt((n - 1) / n + between / within)


trapped = sample(replace(target, bounds={"x": (-0.2, 0.2)}), chains=1)
runs = {
    "converged": sample(target),
    "not yet met": sample(target, proposal_sd=0.01),
    "drifting together": sample(replace(target, start={"x": 100.0}), proposal_sd=0.1),
    "one chain trapped": np.vstack([sample(target, chains=3), trapped]),
}
axes = lesson.figure(
    "Four runs of four chains. Only in the first do the chains cover the same band all the way "
    "along. The classic statistic passes the bottom two, and rank R-hat does not.",
    rows=2,
    columns=2,
    height=5.4,
)
lesson.known_from("ArviZ; ours by the three-line formula in this script")
for ax, (name, x) in zip(axes.flat, runs.items(), strict=True):
    classic, rank = gelman_rubin(x), az.rhat(x)
    lesson.answer(f"{name}: classic R-hat", classic, az.rhat(x, method="identity"))
    cells = {"classic": classic, "rank": rank, "ESS": az.ess(x)}
    lesson.record(
        "Classic and rank R-hat", name, cells | {"passes": "yes" if rank < 1.01 else "no"}
    )
    ax.plot(x.T, linewidth=0.5)
    ax.set(title=f"{name}\nclassic {classic:.2f}, rank {rank:.2f}", xlabel="draw", ylabel="x")

long = sample(target, draws=50_000)
lesson.known_from("the standard normal")
lesson.moments("a long run: x", long, 0, 1)
shares = {4 * n: az.mcse(long[:, :n]) / long[:, :n].std() for n in (100, 1_000, 5_000, 50_000)}
for size, share in shares.items():
    meets = "1%" if share < 0.01 else "5%" if share < 0.05 else "neither"
    cells = {"MCSE / sd": share, "1 / √draws": size**-0.5, "rule met": meets}
    lesson.record("MCSE against the 1% to 5% rule", f"{size:,} draws", cells)

# Is the MCSE honest? Repeat the run, and count how often the truth, 0, is within its margin.
repeats = sample(target, chains=400, proposal_sd=2.4, draws=5_100)[:, None, 100:]
errors = abs(repeats.mean(axis=(1, 2)))
margins = {
    "MCSE": np.array([az.mcse(chain) for chain in repeats]),
    "sd / √draws": repeats.std(axis=(1, 2)) / repeats.shape[2] ** 0.5,
}
for name, margin in margins.items():
    cells = {"share that hold the truth": np.mean(errors < 1.96 * margin)}
    lesson.record("400 intervals that claim 95%", f"mean ± 1.96 × {name}", cells)

ax = lesson.figure(
    "The MCSE as a share of the posterior sd. The run is long enough once the solid line enters "
    "the shaded band, 5% to 1%. The dashed line is what independent draws would give."
)
sizes = np.array(list(shares))
ax.loglog(sizes, 100 * np.array(list(shares.values())), "o-", label="MCSE: sd / √ESS")
ax.loglog(sizes, 100 / sizes**0.5, "--", label="sd / √draws")
ax.axhspan(1, 5, color="0.92")
ax.set_yticks([0.2, 1, 5, 10], ["0.2", "1", "5", "10"])
ax.set(xlabel="draws in all four chains", ylabel="error (% of the posterior sd)")
ax.legend()

lesson.finish()
