"""Judge one set of draws, make sure of the reference before convicting, and name the cause."""

import logging
from dataclasses import replace

import numpy as np

from bayes_epi.comparison.causes import with_causes
from bayes_epi.comparison.reference import Reference
from bayes_epi.comparison.verdict import judge
from bayes_epi.draws import Draws
from bayes_epi.problem import Problem
from bayes_epi.result import Fit
from bayes_epi.workflows.reference import engine_for
from bayes_epi.workflows.settings import Settings

log = logging.getLogger(__name__)

STRAY_SHARE = 0.005


def assess(
    name: str,
    draws: Draws,
    problem: Problem,
    reference: Reference,
    settings: Settings,
    alarm: float,
) -> Fit:
    fit = judge(name, draws, reference, settings.tolerance, alarm)
    if fit.verdict != "disagree" or fit.causes or not fit.differences:
        return fit
    log.info("%s: looking for the cause", name)
    if _missed_a_mode(draws, problem, reference, settings.seed):
        doubt = (
            "the posterior has another mode, which these draws reach and NUTS cannot cross to; "
            "constrain the model to one mode, for example with an ordered transform"
        )
        doubted = replace(reference, doubt=doubt)
        return judge(name, draws, doubted, settings.tolerance, alarm, fit.parameters)
    return with_causes(fit, reference, problem)


def _missed_a_mode(draws: Draws, problem: Problem, reference: Reference, seed: int) -> bool:
    """Start NUTS where the draws go and the reference does not, and see if it stays there."""
    known = reference.draws.select(draws.names).values
    low, high = known.min(axis=1)[:, None], known.max(axis=1)[:, None]

    def astray(some: Draws) -> np.ndarray:
        values = some.select(draws.names).values
        return ((values < low) | (values > high)).any(axis=0)

    some = draws.thinned(20_000)
    strays = astray(some)
    if strays.mean() < STRAY_SHARE or reference.name != "nuts":
        return False
    from bayes_epi.samplers.nuts import Tuning

    chosen = Draws(some.names, some.values[:, strays], (int(strays.sum()),)).thinned(200)
    heights, usual = (problem.log_density(d) for d in (chosen, reference.draws.thinned(200)))
    # NUTS is not asked to climb back from where the density is absurdly low.
    if heights is None or usual is None or not (plausible := heights > usual.min() - 20).any():
        return False
    starts = problem.compiled.positions(chosen)
    if starts is None or not (plausible := plausible & np.isfinite(starts).all(axis=0)).any():
        return False
    again, _ = engine_for(problem).sample(
        Tuning(300, 0.9, False), 200, 4, seed, starts[:, plausible]
    )
    return bool(again.by_chain(astray(again)).mean(axis=1).max() > 0.5)
