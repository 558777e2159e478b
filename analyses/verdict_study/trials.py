"""Run the checks. Each gives one row, with what R-hat and a KS test made of the same draws."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy import stats

import bayes_epi
from analyses.verdict_study import forms
from analyses.verdict_study.faults import FAULTS, OUTSIDE_THE_CATALOGUE
from analyses.verdict_study.samplers import Bench, Recipe
from bayes_epi import Draws

RIGHT_SAMPLERS = (Recipe("walk"), Recipe("coordinates"), Recipe("independence"))
# How many right samplers to run at each ESS, in one round.
RIGHT_RUNS = {50: 3, 100: 3, 400: 3, 2_000: 3, 10_000: 6}
FORM_RUNS = (400, 2_000, 10_000, 10_000)
SHIFTED_RUNS = ((0.1, 1_000), (0.1, 3_000), (0.1, 10_000), (0.05, 20_000), (0.05, 20_000))
TOLERANCE = 0.1


class Round:
    """Every round has its own reference, and every run its own seed."""

    def __init__(self, bench: Bench, number: int) -> None:
        self.bench, self.posterior, self.number = bench, bench.posterior, number

    def seed(self, *labels: object) -> int:
        return zlib.crc32(repr((self.posterior.name, self.number, labels)).encode())

    @cached_property
    def other_run(self) -> Draws:
        """It sets the directions to spoil. The draws' own narrowest is narrow partly by chance."""
        return self.bench.draws(Recipe(), 50_000, self.seed("other run"))

    def row(self, draws: Draws, **labels: object) -> dict:
        result = bayes_epi.check(draws, self.posterior.model, seed=self.number)
        return {"posterior": self.posterior.name, "round": self.number, **labels, **outcome(result)}

    def right(self, longest: bool = False) -> Iterator[dict]:
        # One parameter at a time would never get along the ridge.
        recipes = RIGHT_SAMPLERS[::2] if self.posterior.name == "ridge" else RIGHT_SAMPLERS
        for ess, runs in (RIGHT_RUNS | ({100_000: 1} if longest else {})).items():
            for run in range(runs):
                recipe = recipes[(run + self.number) % len(recipes)]
                draws = self.bench.draws(recipe, ess, self.seed(ess, run))
                yield self.row(draws, trial="right", form="chains", ess=ess, name=recipe.kind)

    def other_forms(self) -> Iterator[dict]:
        if self.posterior.log_density is None:
            return
        for (form, make), (run, ess) in product(forms.FORMS.items(), enumerate(FORM_RUNS)):
            draws = make(self.bench, ess, np.random.default_rng(self.seed(form, run)))
            yield self.row(draws, trial="right", form=form, ess=ess)
        for form, make in forms.FORMS.items():
            rng = np.random.default_rng(self.seed(form, "shifted"))
            draws = make(self.bench, 10_000, rng)
            shifted = _moved(draws, "mean", "any", self.other_run, rng)
            yield self.row(shifted, trial="combination", form=form, ess=10_000, name="mean")

    def shifted(self) -> Iterator[dict]:
        for run, (shift, ess) in enumerate(SHIFTED_RUNS):
            draws = self.bench.draws(Recipe(), ess, self.seed("shifted", run))
            j = self.seed("which", run) % len(draws.names)
            values = draws.values.copy()
            values[j] += shift * values[j].std()
            yield self.row(replace(draws, values=values), trial=f"shift {shift}", ess=ess)
        if len(self.posterior.start) == 1:
            return
        for what, along in product(("mean", "wider", "narrower"), ("ridge", "any")):
            seed = self.seed("combination", what, along)
            draws = self.bench.draws(Recipe(), 10_000, seed)
            moved = _moved(draws, what, along, self.other_run, np.random.default_rng(seed))
            yield self.row(moved, trial="combination", form="chains", ess=10_000, name=what)

    def one_wrong_chain(self) -> Iterator[dict]:
        """The run is cut into 52 chains, of which one is moved by half an sd."""
        for run in range(4):
            draws = self.bench.draws(Recipe(), 20_000, self.seed("one wrong chain", run))
            length = draws.lengths[0] // 13
            draws = replace(draws.sliced(stop=13 * length), lengths=(length,) * 52)
            yield self.row(draws, trial="right", form="52 chains", ess=20_000)
        values = draws.values.copy()
        values[0, :length] += 0.5 * values[0].std()
        yield self.row(replace(draws, values=values), trial="one wrong chain", ess=20_000)

    def faults(self) -> Iterator[dict]:
        if not self.posterior.bounds:
            return
        for trial, faults in (("fault", FAULTS), ("unlisted", OUTSIDE_THE_CATALOGUE)):
            for fault in faults:
                with np.errstate(all="ignore"):
                    draws = fault.draws(self.bench, 20_000, self.seed(fault.name))
                if draws is not None:
                    yield self.row(
                        draws, trial=trial, ess=20_000, name=fault.name, truth=fault.cause
                    )


def _moved(
    draws: Draws, what: str, along: str, other_run: Draws, rng: np.random.Generator
) -> Draws:
    """With one combination's mean or sd off by the tolerance: the narrowest, or any at random."""
    covariance = np.atleast_2d(np.cov(other_run.values))
    sds = np.sqrt(np.diag(covariance))
    variances, axes = np.linalg.eigh(covariance / np.outer(sds, sds))
    mix = np.eye(sds.size)[0] if along == "ridge" else rng.normal(size=sds.size)
    multiples = axes @ (mix / np.linalg.norm(mix) / np.sqrt(variances)) / sds  # its sd is 1
    scores = multiples @ draws.values - np.mean(multiples @ other_run.values)
    change = {"mean": np.ones(draws.size), "wider": scores, "narrower": -scores}[what]
    return replace(
        draws, values=draws.values + np.outer(covariance @ multiples, TOLERANCE * change)
    )


def outcome(result: bayes_epi.Result) -> dict:
    fit, reference = result.fits["draws"], result.fits["nuts"].draws
    ours = reference.select(fit.draws.names).thinned(20_000).values
    theirs = fit.draws.equally_weighted().values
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
        "evidence": fit.causes[0].message if fit.causes else None,
    }
