"""How many fits does it take to catch a bug: `calibrate`, against rank-based calibration?

Run `python -m analyses.calibration_study`. docs/calibrate.md has the table that it prints.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pymc as pm
from scipy import signal, special, stats
from threadpoolctl import threadpool_limits

import bayes_epi
from bayes_epi.answers.questions import Questions
from bayes_epi.catalogue import CALIBRATION_TOLERANCE, DEFAULT_CHAINS, DEFAULT_DATASETS
from bayes_epi.engines.settings import Settings
from bayes_epi.io.dataset_file import OWN, Dataset
from bayes_epi.models.user.any_data import for_any_data
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.workflows.calibrate import Calibrator
from bayes_epi.workflows.sources import Reader
from bayes_epi.workflows.trial import Trier

POWER, ALARM = 0.9, 0.01
DRAWS = 2_000  # of each fit that `calibrate` gets
RUNS, RIGHT_RUNS, RIGHT_DATASETS = 20, 10, 10
STEPS = 200  # the peer ranks among one draw fewer, all independent
RANKS_POOLED, RESAMPLES, NULL_RUNS = 20_000, 500, 10_000
FITS_TRIED = np.unique(np.geomspace(1, 5_000, 50).round().astype(int))
X = np.column_stack([np.ones(12), np.linspace(0, 2, 12)])
COUNTS, MEASUREMENTS, NU = 6, 5, 4


@dataclass(frozen=True)
class Model:
    """In PyMC for us, and again in NumPy for the peer. A point has the parameters last."""

    names: tuple[str, ...]
    build: Callable
    simulate: Callable  # rng -> the parameters, and y
    log_likelihood: Callable  # points, y -> one number a point, up to a constant


def line(noise, draw_noise, log_density):
    def build(y):
        noise("y", mu=pm.Normal("a") + pm.Normal("b") * X[:, 1], sigma=1, observed=y)

    def simulate(rng):
        point = rng.normal(size=2)
        return point, X @ point + draw_noise(rng)

    return Model(("a", "b"), build, simulate, lambda at, y: log_density(y - at @ X.T).sum(axis=-1))


LINE = line(pm.Normal, lambda rng: rng.normal(size=len(X)), lambda error: -(error**2) / 2)
T_LINE = line(
    partial(pm.StudentT, nu=NU),
    lambda rng: rng.standard_t(NU, len(X)),
    lambda error: -(NU + 1) / 2 * np.log1p(error**2 / NU),
)
RATE = Model(
    ("rate",),
    lambda y: pm.Poisson("y", pm.Gamma("rate", 6, 1), observed=y),
    lambda rng: (rate := rng.gamma(6, size=1), rng.poisson(rate, COUNTS)),
    lambda at, y: y.sum() * np.log(at[:, 0]) - COUNTS * at[:, 0],
)
POSITIVE = Model(
    ("mu",),
    lambda y: pm.Normal("y", pm.HalfNormal("mu", 5), 1, observed=y),
    lambda rng: (mu := abs(rng.normal(0, 5, 1)), rng.normal(mu, 1, MEASUREMENTS)),
    lambda at, y: -((y - at) ** 2).sum(axis=-1) / 2,
)


# Each fit turns standard normal noise, with a column for each parameter, into draws.


def fit_line(y, noise, prior_mean=0.0, prior_sd=1.0, rows=slice(None), correlated=True):
    covariance = np.linalg.inv(X[rows].T @ X[rows] + np.eye(2) / prior_sd**2)
    factor = np.linalg.cholesky(covariance if correlated else np.diag(np.diag(covariance)))
    return covariance @ (X[rows].T @ y[rows] + prior_mean / prior_sd**2) + noise @ factor.T


def fit_rate(y, noise, zeros=True):
    y = y if zeros else y[y > 0]
    return special.gammaincinv(6 + y.sum(), special.ndtr(noise)) / (1 + len(y))


def fit_positive(y, noise, truncated=True):
    sd = (len(y) + 1 / 25) ** -0.5
    mean = y.sum() * sd**2
    if truncated:
        return mean - sd * special.ndtri(special.ndtr(-noise) * special.ndtr(mean / sd))
    return abs(mean + sd * noise)


BUGS = {
    "Wrong prior: a mean of 0.5 for 0": (LINE, partial(fit_line, prior_mean=0.5)),
    "Wrong prior: an sd of 2 for 1": (LINE, partial(fit_line, prior_sd=2.0)),
    "Likelihood left out": (LINE, partial(fit_line, rows=slice(0))),
    "One row of 12 left out": (LINE, partial(fit_line, rows=slice(1, None))),
    "Correlation lost": (LINE, partial(fit_line, correlated=False)),
    "t data (4 df) fitted as normal": (T_LINE, fit_line),
    "Zero counts dropped": (RATE, partial(fit_rate, zeros=False)),
    "Draws reflected at a bound, not truncated": (POSITIVE, partial(fit_positive, truncated=False)),
}
RIGHT = [(LINE, fit_line), (RATE, fit_rate), (POSITIVE, fit_positive)]


@cache
def problem_of(model):
    with pm.Model() as graph:
        model.build(model.simulate(np.random.default_rng(0))[1])
    return for_any_data(bayes_epi.define(graph))


def calibrated(model, fit, seed, datasets, autocorrelation=0.0):
    """The verdict, and the fits made. Each run has its own first data set, from the prior."""

    def chain(data, rng):
        length = int(DRAWS * (1 + autocorrelation) / (1 - autocorrelation))
        noise = rng.standard_normal((length, len(model.names)))
        noise[1:] *= np.sqrt(1 - autocorrelation**2)
        noise = signal.lfilter([1], [1, -autocorrelation], noise, axis=0)
        return dict(zip(model.names, fit(data["y"], noise).T, strict=True))

    settings = Settings(None, DEFAULT_CHAINS, seed, CALIBRATION_TOLERANCE, cache=False)
    trier = Trier(problem_of(model), chain, Reader(chains=1), settings, Questions({}, {}), Author())
    calibrator = Calibrator(trier, patience=0)
    own = {"y": model.simulate(np.random.default_rng(seed))[1]}
    calibrator.run(Dataset(own, OWN, seed, 1, datasets), extend=False)
    return calibrator.evidence.overall("NUTS").verdict, len(calibrator.evidence.outcomes)


def our_fits(model, fit, runs=RUNS):
    found = [calibrated(model, fit, seed, DEFAULT_DATASETS) for seed in range(runs)]
    fits = [made if verdict == "disagree" else np.inf for verdict, made in found]
    return np.quantile(fits, POWER, method="inverted_cdf")


def peer_ranks(model, fit, rng, count=RANKS_POOLED):
    """Of each parameter and of the log likelihood, with a row for each fit."""
    ranks = []
    for _ in range(count):
        truth, y = model.simulate(rng)
        points = np.vstack([truth, fit(y, rng.standard_normal((STEPS - 1, len(truth))))])
        quantities = np.column_stack([points, model.log_likelihood(points, y)])
        ranks.append((quantities[1:] < quantities[0]).sum(axis=0))
    return np.array(ranks)


@cache
def pointwise_tails(fits):
    """For each count of ranks below each step, the chance of one as extreme."""
    below, share = np.arange(fits + 1)[:, None], np.arange(1, STEPS) / STEPS
    return np.minimum(stats.binom.cdf(below, fits, share), stats.binom.sf(below - 1, fits, share))


def ecdf_statistic(histograms, fits):
    """The ranks' distribution function leaves its simultaneous band when this is small."""
    return pointwise_tails(fits)[histograms.cumsum(axis=-1)[..., :-1], np.arange(STEPS - 1)].min(-1)


@cache
def null_statistics(fits):
    uniform = np.random.default_rng(fits).multinomial(fits, np.full(STEPS, 1 / STEPS), NULL_RUNS)
    return ecdf_statistic(uniform, fits)


def peer_power(ranks, fits, rng):
    """The share of runs that fail, at 1% over all quantities."""
    threshold = np.quantile(null_statistics(fits), 1 - (1 - ALARM) ** (1 / ranks.shape[1]))
    runs = ranks[rng.integers(len(ranks), size=(RESAMPLES, fits))]
    histograms = np.apply_along_axis(np.bincount, -1, runs.swapaxes(1, 2), minlength=STEPS)
    return np.mean((ecdf_statistic(histograms, fits) < threshold).any(axis=1))


def peer_fits(ranks, rng):
    return next((fits for fits in FITS_TRIED if peer_power(ranks, fits, rng) >= POWER), np.inf)


def main():
    rng = np.random.default_rng(0)
    print("| Bug | `calibrate` | Ranks | Ratio |\n|---|---:|---:|---:|")
    for bug, (model, fit) in BUGS.items():
        ours, theirs = our_fits(model, fit), peer_fits(peer_ranks(model, fit, rng), rng)
        over, theirs = "over " * int(np.isinf(theirs)), min(theirs, FITS_TRIED[-1])
        print(f"| {bug} | {ours:g} | {over}{theirs:,} | {over}{theirs / ours:,.0f} |", flush=True)
    cases = [(*right, rho) for right in RIGHT for rho in (0.0, 0.7) for _ in range(RIGHT_RUNS)]
    verdicts = [
        calibrated(model, fit, seed, RIGHT_DATASETS, rho)[0]
        for seed, (model, fit, rho) in enumerate(cases, RUNS)
    ]
    tally = ", ".join(f"{verdicts.count(each)} {each}" for each in sorted(set(verdicts)))
    print(f"\nRight samplers, on {RIGHT_DATASETS} data sets a run: {tally}.")
    alarms = [peer_power(peer_ranks(*right, rng, 10_000), 100, rng) for right in RIGHT]
    print(f"The peer's false alarms, on 100 fits a run: {np.mean(alarms):.1%}.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
