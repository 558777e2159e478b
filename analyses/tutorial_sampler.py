"""The second tutorial's gamma sampler, mistakes and all, mended one at a time.

It updates the scale and then the shape by Metropolis steps from truncated normal proposals.
With every mistake in it, its R-hat is 1.000.
"""

import math

import numpy as np
from numba import njit

import bayes_epi

Y = np.loadtxt(bayes_epi.data_file("gamma_sample.csv"), skiprows=1)
N, TOTAL, LOG_TOTAL = len(Y), Y.sum(), np.log(Y).sum()

MISTAKES = ("wrong-likelihood", "stored-proposals", "wrong-prior", "missing-hastings")


@njit
def log_posterior(shape, scale, shape_ignored, prior_as_scale):
    k = 1.0 if shape_ignored else shape
    likelihood = (k - 1) * LOG_TOTAL - TOTAL / scale - N * (k * np.log(scale) + math.lgamma(k))
    rate = 1 / 0.1 if prior_as_scale else 0.1
    return likelihood - 0.9 * np.log(shape * scale) - rate * (shape + scale)


@njit
def chain(rng, draws, shape_ignored, store_proposals, prior_as_scale, no_hastings):
    theta, out = np.ones(2), np.empty((1_000 + draws, 2))
    step = (0.4, 2.5)  # retuned: the tutorial's 1 and 0.01 mix too slowly for any test
    for i in range(len(out)):
        for j in (1, 0):
            new = theta.copy()
            new[j] = rng.normal(theta[j], step[j])
            while new[j] <= 0:
                new[j] = rng.normal(theta[j], step[j])
            log_ratio = log_posterior(new[0], new[1], shape_ignored, prior_as_scale)
            log_ratio -= log_posterior(theta[0], theta[1], shape_ignored, prior_as_scale)
            if not no_hastings:
                width = step[j] * math.sqrt(2)
                log_ratio += np.log(math.erfc(-theta[j] / width) / math.erfc(-new[j] / width))
            if np.log(rng.random()) < log_ratio:
                theta = new
            out[i, j] = new[j] if store_proposals else theta[j]
    return out[1_000:]


def sampler(mistakes):
    def one_chain(rng, draws=100_000):
        out = chain(rng, draws, *(mistake in mistakes for mistake in MISTAKES))
        return {"shape": out[:, 0], "scale": out[:, 1]}

    return one_chain


# bayes-epi check analyses/tutorial_sampler.py:as_printed --model gamma-data
as_printed = sampler(MISTAKES)
mended = sampler(())


def mend_one_at_a_time():
    """Check, mend whatever `check` names first, and check again."""
    left = set(MISTAKES)
    while True:
        fit = bayes_epi.check(sampler(left), "gamma-data").fits["draws"]
        yield fit
        if not fit.causes or fit.causes[0].id not in left:
            return
        left.remove(fit.causes[0].id)


if __name__ == "__main__":
    for fit in mend_one_at_a_time():
        r_hat = max(row["r_hat"] for row in fit.parameters.values())
        print(f"R-hat {r_hat:.3f}  {fit.verdict}")
        for cause in fit.causes[:1]:
            print(f"    {cause.confidence} {cause.id}: {cause.message}\n    Fix: {cause.fix}")
