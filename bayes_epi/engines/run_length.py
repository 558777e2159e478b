"""Run a hand-written sampler for as long as its problem needs and the budget allows."""

import logging
from importlib import import_module
from math import ceil
from typing import Any

from bayes_epi import cores
from bayes_epi.catalogue import SAMPLERS
from bayes_epi.diagnostics import in_separate_modes, rough_ess
from bayes_epi.draws import Draws
from bayes_epi.engines.settings import BUDGET, EXPENSIVE, FEW_PARAMETERS, MOST_VALUES, Settings
from bayes_epi.posterior.bugs import Program
from bayes_epi.posterior.latent import LatentModel
from bayes_epi.posterior.target import Target
from bayes_epi.wording import how_long

log = logging.getLogger(__name__)

MOST_DRAWS = 400_000  # a longer chain is thinned to this, to keep files and diagnostics small
PILOT_ESS = 400
CONVERGED_ESS = 1_000  # with fewer, R-hat may pass 1.01 by chance

type Subject = Target | Program | LatentModel  # for most samplers, for JAGS, and for `block`


def estimated_cost(sampler: str, subject: Subject, density_cost: float, ess: float) -> float:
    """Nanoseconds to reach `ess`, by the catalogue's rules of thumb."""
    steps, step_cost = _effort(sampler, subject, density_cost)
    first, growth = SAMPLERS[sampler].densities_to_start
    size = len(subject.names) if isinstance(subject, Target) else 0
    start = first * growth**size if size <= 3 else 0  # a larger grid is refused, which is quick
    return ess * steps * step_cost + start * density_cost


def sample(
    sampler: str,
    subject: Subject,
    quantities: int,
    density_cost: float,
    settings: Settings,
    ess: float = 0,
    **options: Any,
) -> Draws:
    """Aim at `ess`, or by default at an ample one. Each draw holds so many `quantities`."""
    log.info("sampling: %s", sampler)
    module = import_module(f"bayes_epi.samplers.{sampler}")
    chains = settings.chains

    def run(length: int, thin: int = 1) -> Draws:
        thinning = {"thin": thin} if thin > 1 else {}
        draws = module.sample(
            subject, draws=length, chains=chains, seed=settings.seed, **thinning, **options
        )
        return draws.noting(f"One step in {thin:,} is kept.") if thin > 1 else draws

    if settings.draws:
        settings.require_room(quantities)
        return run(settings.draws)

    # Lengths follow the ESS alone, never the difference from the reference, so trying again
    # cannot tilt the verdict.
    adequate, ample = settings.ess_range()
    ample = ess or ample
    adequate = min(adequate, ample)
    steps_per_effective, step_cost = _effort(sampler, subject, density_cost)
    most_values = MOST_VALUES / (4 if isinstance(subject, Program) else 1)  # JAGS writes text
    most_kept = min(max(MOST_DRAWS, 2 * ample), most_values / quantities)
    affordable, steps = settings.budget / step_cost, 0.0
    at_a_stretch = 3 * max(BUDGET / step_cost, adequate * steps_per_effective)
    costly = step_cost > EXPENSIVE or settings.is_quick
    if costly and SAMPLERS[sampler].densities_per_step[0]:
        pilot = run(ceil(PILOT_ESS * steps_per_effective / chains))
        steps_per_effective = 1.1 * pilot.size / rough_ess(pilot)
    for _ in range(3):
        needed = min(ample * steps_per_effective, affordable)
        needed = max(needed, min(adequate * steps_per_effective, at_a_stretch))
        if quantities > FEW_PARAMETERS and SAMPLERS[sampler].densities_per_step[0]:
            needed = max(needed, min(settings.fewest_draws(quantities), at_a_stretch))
        needed = max(needed, min(CONVERGED_ESS * steps_per_effective, 3 * at_a_stretch))
        if needed < 1.25 * steps:
            break
        thin = ceil(needed / most_kept) if SAMPLERS[sampler].densities_per_step[0] else 1
        if wait := how_long(needed * step_cost / 1e9 / min(chains, cores.available())):
            log.info("%s: %s steps%s", sampler, f"{needed:,.0f}", wait)
        draws = run(ceil(min(needed / thin, most_kept) / chains / 100) * 100, thin)
        if in_separate_modes(draws):  # no longer run would join them
            break
        steps = needed
        steps_per_effective = 1.1 * draws.size * thin / rough_ess(draws)
    return draws


def _effort(sampler: str, subject: Subject, density_cost: float) -> tuple[float, float]:
    """Steps for one effective draw, and nanoseconds for one step."""
    entry = SAMPLERS[sampler]
    (a, b), (c, d) = entry.steps_per_effective_draw, entry.densities_per_step
    if isinstance(subject, Program | LatentModel):
        return a, subject.cost
    size = len(subject.names)
    # A parameter with a standard conditional costs no density of its own.
    densities = c + d * len(subject.without_conditional)
    return a + b * size, 50.0 + 20.0 * size + densities * density_cost
