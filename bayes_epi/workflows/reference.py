"""Get a reference from its engine, and remember it."""

import logging
from functools import partial

import numpy as np

from bayes_epi.diagnostics import summarise
from bayes_epi.draws import Draws
from bayes_epi.engines import cache
from bayes_epi.engines.settings import Settings
from bayes_epi.models.problem import Problem
from bayes_epi.posterior.parts import Density
from bayes_epi.verdict.reference import Reference
from bayes_epi.wording import engine_name

log = logging.getLogger(__name__)

MOST_REMEMBERED = 3
FEWEST_DENSITIES = 8_000  # on each side, for the log density to be shown within the tolerance


def reference_for(problem: Problem, settings: Settings, ess: float) -> tuple[Reference, bool]:
    """A reference that aims at this ESS, and whether it was reused."""
    determinants = (
        settings.draws or (ess, settings.ess_range(), settings.budget),
        settings.chains,
        settings.seed,
    )
    remembered = problem.references
    if settings.cache and determinants in remembered:
        return remembered[determinants], True
    fingerprint = problem.fingerprint() if settings.cache else None
    key = cache.key(fingerprint, determinants) if fingerprint else None
    if stored := key and cache.fetch(key):
        log.info("reusing the stored reference from %s", engine_name(problem.engine.name))
        draws, summary = stored
    else:
        draws = problem.engine.sample(settings, ess)
        summary = summarise(draws)
        if key:
            cache.store(key, draws, summary)
    reference = Reference(
        problem.engine.name,
        draws,
        summary,
        log_density=partial(_log_density, problem.density, settings.budget),
        closed_forms=problem.closed_forms(),
        supports=problem.supports,
        free_names=problem.free_names,
        distrust=problem.distrust,
    )
    if len(remembered) >= MOST_REMEMBERED:
        remembered.clear()
    remembered[determinants] = reference
    return reference, bool(stored)


def _log_density(density: Density | None, budget: float, draws: Draws) -> np.ndarray | None:
    """If it is costly, at every few draws, held in between; the MCSE allows for such repeats. If
    even that would take long, None.
    """
    if density is None or min(draws.size, FEWEST_DENSITIES) * density.cost > 5 * budget:
        return None
    step = int(min(1 + draws.size * density.cost / budget, 1 + draws.size / FEWEST_DENSITIES))
    some = Draws(draws.names, draws.values[:, ::step], (-(-draws.size // step),))
    log_densities = density.log_density(some)
    return None if log_densities is None else log_densities.repeat(step)[: draws.size]
