"""Every sampler that applies, against NUTS."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bayes_epi.answers.questions import Questions
from bayes_epi.catalogue import (
    DEFAULT_CHAINS,
    DEFAULT_SEED,
    DEFAULT_TOLERANCE,
    EXAMPLES,
    REFERENCE,
    SAMPLERS,
)
from bayes_epi.diagnostics import worst
from bayes_epi.draws import Draws
from bayes_epi.engines import run_length
from bayes_epi.engines.ladder import TARGET_ACCEPTS
from bayes_epi.engines.settings import QUICK_BUDGET, WORTH_HURRYING, Settings
from bayes_epi.errors import InputError, NotApplicable
from bayes_epi.garbage import collected_seldom
from bayes_epi.models.lookup import define
from bayes_epi.models.problem import Problem
from bayes_epi.posterior.latent import LatentModel
from bayes_epi.posterior.target import Bounds
from bayes_epi.priors import PriorChoice
from bayes_epi.result import Fit, Result, worst_verdict
from bayes_epi.samplers import jags_process
from bayes_epi.verdict.health import LEAST_ESS
from bayes_epi.verdict.judge import FALSE_ALARM
from bayes_epi.verdict.reference import Reference
from bayes_epi.wording import engine_name
from bayes_epi.workflows.checker import Checker
from bayes_epi.workflows.conclude import conclude
from bayes_epi.workflows.reference import reference_for

log = logging.getLogger(__name__)

SLOW = "it is too slow on this problem; name it in --samplers to run it"
UNJUDGED = "it ran, and showed no fault, but was too slow on this problem to be confirmed"
NO_EFFECTS = "the model has no random or spatial effect"
ONLY_IN_BLOCKS = "a model with random effects is sampled by the block sampler"
NECK = (
    "NUTS needed very small steps, which points to a neck or a wall in the posterior that one "
    "fixed proposal cannot follow"
)


@collected_seldom()
def run(
    model: Any,
    data: Any = None,
    *,
    columns: Mapping[str, str] | None = None,
    prior: PriorChoice = None,
    derive: Mapping[str, str] | None = None,
    predict: Mapping[str, Any] | None = None,
    samplers: str | Sequence[str] | None = None,
    draws: int | None = None,
    chains: int = DEFAULT_CHAINS,
    seed: int = DEFAULT_SEED,
    tolerance: float = DEFAULT_TOLERANCE,
    grid_limits: Bounds | None = None,
    cache: bool = True,
    include_data: bool = False,
    one_of: int = 1,
    **options: Any,
) -> Result:
    """Sample `model` with the hand-written samplers and with NUTS, and compare them.

    model        an example's name, a model's name with `data`, "file.py:function", a pymc.Model,
                 a Target, or a BUGS or Stan file, which its own engine runs alone
    data         a table's file, a DataFrame, a dict of columns or one array
    columns      which header holds each of the model's roles
    prior        a named set of priors, or {"mu": "normal(50, sd=10)"}
    derive       quantities to report, by label: {"ED50": "-Intercept / dose", "harm": "dose > 0"}
    predict      covariate values to predict at, in every combination: {"dose": [2, 4, 6]}
    samplers     by default, all that apply and are quick enough
    draws        per chain; by default, as many as a verdict needs, and more if they are cheap
    tolerance    the largest error, in posterior sds, that `agree` may leave open
    grid_limits  hand-set limits for the grid sampler: {"alpha": (20, 40)}
    cache        whether a stored reference may be reused
    include_data whether the result, and so its report and saved files, may hold records
    one_of       the number of runs that share one 1% chance of a false alarm
    options      `missing`, `na`, `event` and `keep_totals` for a table; `formula`, `family`,
                 `measure`, `by` and `neighbours` for a regression; `formula`, `measure` and
                 `likelihood` for a meta-analysis; `monitor` and `inits` for BUGS
    """
    settings = Settings(draws, chains, seed, tolerance, cache)
    asked = _sampler_names(samplers)
    if grid_limits and asked is not None and "grid" not in asked:
        raise InputError("Grid limits need the grid sampler: add it to the samplers.")
    problem = define(model, data, columns=columns, prior=prior, **options)
    is_example = isinstance(model, str) and model in EXAMPLES and data is None
    questions = Questions(derive or {}, predict or {})
    questions.require_answerable(problem)
    if "jags" in (asked or ()):
        jags_process.executable()  # its absence is reported now, not after the others have run
    # Small matrices gain nothing from BLAS threads, whose number would change the rounding.
    with threadpool_limits(1):
        for attempt in _attempts(problem, settings, is_example):
            ess = attempt.reference_ess(len(problem.free_names))
            reference, cached = reference_for(problem, attempt, ess)
            sampled, left_out = _sample_all(problem, attempt, asked, grid_limits, reference)
            log.info("comparing")
            alarm = FALSE_ALARM / (one_of * max(1, len(sampled)))
            checker = Checker(problem, reference, attempt, questions)
            fits = [checker.assess(name, each, alarm) for name, each in sampled.items()]
            if asked is None and not settings.draws:
                slow = [fit for fit in fits if _merely_slow(fit, settings)]
                if len(slow) < len(fits):
                    left_out |= {fit.name: UNJUDGED for fit in slow}
                    fits = [fit for fit in fits if fit not in slow]
            if not _longer_would_settle(fits, reference, settings):
                break
        return conclude(
            problem, settings, questions, reference, cached, fits, left_out, include_data
        )


def _attempts(problem: Problem, settings: Settings, is_example: bool) -> list[Settings]:
    """An example is there to show fine agreement, so it is never hurried."""
    model = problem.sampleable
    if is_example or settings.draws or model is None or model.cost < WORTH_HURRYING:
        return [settings]
    return [replace(settings, budget=QUICK_BUDGET), settings]


def _longer_would_settle(fits: list[Fit], reference: Reference, settings: Settings) -> bool:
    """A fault is never given a second chance. Nor is a reference that stopped short: it met a
    limit that no budget moves.
    """
    if not fits or worst_verdict(fit.verdict for fit in fits) != "inconclusive":
        return False
    return reference.ess > settings.ess_range()[0] / 2


def _sampler_names(samplers: str | Sequence[str] | None) -> list[str] | None:
    if samplers is None:
        return None
    given = samplers.split(",") if isinstance(samplers, str) else samplers
    names = list(dict.fromkeys(name.strip().lower() for name in given))
    if unknown := [name for name in names if name not in (*SAMPLERS, REFERENCE)]:
        raise InputError(
            f"No sampler is called {unknown[0]!r}. Choose from {', '.join(SAMPLERS)}, {REFERENCE}."
        )
    return [name for name in names if name != REFERENCE]


def _sample_all(
    problem: Problem,
    settings: Settings,
    asked: list[str] | None,
    grid_limits: Bounds | None,
    reference: Reference,
) -> tuple[dict[str, Draws], dict[str, str]]:
    """The draws of each sampler that ran, and the reason for each that did not."""
    if (model := problem.sampleable) is None:
        reason = f"only {engine_name(problem.engine.name)} can read this model"
        return {}, {name: reason for name in asked or () if name != problem.engine.name}
    if (latent := model.latent()) is not None:
        return _sample_in_blocks(latent, settings, asked, grid_limits, reference)
    has_neck = reference.draws.tuning.get("target_accept") == TARGET_ACCEPTS[-1]
    usual = [name for name, entry in SAMPLERS.items() if not entry.optional]
    names = [name for name in (usual if asked is None else asked) if name != problem.engine.name]
    target, adequate = model.target(), settings.ess_range()[0]
    refused = {name: NO_EFFECTS for name in names if name == "block"}
    names = [name for name in names if name not in refused]
    costs = {name: run_length.estimated_cost(name, target, model.cost, adequate) for name in names}
    unsuitable = {name: NECK for name in names if has_neck and SAMPLERS[name].fixed_proposal}
    unsuitable |= model.unsuitable
    sampled: dict[str, Draws] = {}
    left_out = dict(refused)
    sample = partial(
        run_length.sample,
        quantities=len(problem.names),
        density_cost=model.cost,
        settings=settings,
    )
    for name in sorted(names, key=costs.__getitem__):
        limited = name == "grid" and grid_limits
        try:
            if limited:
                natural = model.natural_target()
                sampled[name] = sample(name, natural, limits=grid_limits)
            elif asked is None and name in unsuitable:
                left_out[name] = unsuitable[name]
            elif asked is None and sampled and costs[name] > settings.budget:
                left_out[name] = SLOW
            else:
                subject = model.bugs() if name == "jags" else target
                sampled[name] = sample(name, subject)
        except NotApplicable as reason:
            if limited:
                raise InputError(f"The grid cannot use these limits: {reason}.") from None
            left_out[name] = str(reason)
    return {name: sampled[name] for name in names if name in sampled}, left_out


def _sample_in_blocks(
    latent: LatentModel,
    settings: Settings,
    asked: list[str] | None,
    grid_limits: Bounds | None,
    reference: Reference,
) -> tuple[dict[str, Draws], dict[str, str]]:
    if grid_limits:
        raise InputError(f"The grid cannot use these limits: {ONLY_IN_BLOCKS}.")
    left_out = {name: ONLY_IN_BLOCKS for name in asked or () if name != "block"}
    if asked is not None and "block" not in asked:
        return {}, left_out
    # Beside a reference that had to stay short, a much longer run would show no more.
    ess = min(settings.ess_range()[1], 2 * max(LEAST_ESS, np.nan_to_num(reference.ess)))
    draws = run_length.sample("block", latent, len(latent.names), latent.cost, settings, ess)
    return {"block": draws}, left_out


def _merely_slow(fit: Fit, settings: Settings) -> bool:
    """A sampler of our choosing that is too slow to be judged must not hold up the others. One
    that shows any fault stays in, however slow.
    """
    if fit.verdict != "inconclusive" or any(gap.significant for gap in fit.differences):
        return False
    varying = {name: row for name, row in fit.parameters.items() if row["sd"] > 0}
    return bool(varying) and worst(varying, "ess_bulk")[1] < 0.8 * settings.ess_range()[0]
