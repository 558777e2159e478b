"""Run the checks. Each gives one row, with what R-hat and a KS test made of the same draws."""

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import stats

import bayes_epi
from analyses.verdict_study.faults import FAULTS
from analyses.verdict_study.samplers import Bench, Recipe
from bayes_epi import Draws

RIGHT_SAMPLERS = (Recipe("walk"), Recipe("coordinates"), Recipe("independence"))
# How many right samplers to run at each ESS, in one round.
RIGHT_RUNS = {50: 6, 100: 6, 400: 6, 2_000: 3, 10_000: 3}
SHIFTED_RUNS = ((0.1, 1_000), (0.1, 3_000), (0.1, 10_000), (0.05, 20_000), (0.05, 20_000))


def one_round(bench: Bench, number: int, with_faults: bool, longest: bool) -> Iterator[dict]:
    """Every round has its own reference, and every run its own seed."""
    posterior = bench.posterior

    def seed(*labels: object) -> int:
        return zlib.crc32(repr((posterior.name, number, labels)).encode())

    def row(draws: Draws, **labels: object) -> dict:
        result = bayes_epi.check(draws, posterior.model, seed=number)
        return {"posterior": posterior.name, "round": number, **labels, **_outcome(result)}

    for ess, runs in (RIGHT_RUNS | ({100_000: 1} if longest else {})).items():
        for run in range(runs):
            recipe = RIGHT_SAMPLERS[(run + number) % 3]
            yield row(
                bench.draws(recipe, ess, seed(ess, run)), trial="right", ess=ess, name=recipe.kind
            )

    for run, (shift, ess) in enumerate(SHIFTED_RUNS):
        draws = bench.draws(Recipe(), ess, seed("shifted", run))
        j = seed("which", run) % len(draws.names)
        values = draws.values.copy()
        values[j] += shift * values[j].std()
        yield row(replace(draws, values=values), trial=f"shift {shift}", ess=ess)

    if with_faults and posterior.log_density is not None:
        for fault in FAULTS:
            if len(posterior.start) >= fault.fewest_parameters:
                with np.errstate(all="ignore"):
                    draws = fault.draws(bench, 20_000, seed(fault.name))
                yield row(draws, trial="fault", ess=20_000, name=fault.name, truth=fault.cause)


def _outcome(result: bayes_epi.Result) -> dict:
    fit, reference = result.fits["draws"], result.fits["nuts"].draws
    ours, theirs = reference.select(fit.draws.names).thinned(20_000).values, fit.draws.values
    table = result.summary().loc["draws"]
    with np.errstate(all="ignore"):
        ks = min(
            stats.ks_2samp(a, b, method="asymp").pvalue for a, b in zip(ours, theirs, strict=True)
        )
        moved = np.r_[
            (theirs.mean(axis=1) - ours.mean(axis=1)) / ours.std(axis=1),
            theirs.std(axis=1) / ours.std(axis=1) - 1,
            np.ravel(np.corrcoef(theirs) - np.corrcoef(ours)),
        ]
    return {
        "verdict": fit.verdict,
        "cause": fit.causes[0].id if fit.causes else None,
        "likely": bool(fit.causes) and fit.causes[0].confidence == "likely",
        "r_hat_flags": not ((table["r_hat"] <= 1.01) & (table["ess_bulk"] >= 400)).all(),
        "ks_flags": not ks > 0.01 / len(ours),
        "moved": float(np.nan_to_num(np.abs(moved), nan=np.inf).max()),
        "measured_ess": table["ess_bulk"].min(),
        "reason": fit.reason,
    }
