"""Get a healthy reference: try harder if need be, run long enough, and remember it."""

import logging
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from bayes_epi.catalogue import REFERENCE
from bayes_epi.comparison.diagnostics import rough_ess, summarise
from bayes_epi.comparison.health import DIVERGENCES_TOLERATED
from bayes_epi.comparison.reference import Reference
from bayes_epi.draws import Draws
from bayes_epi.io import cache
from bayes_epi.problem import Problem
from bayes_epi.workflows import fitting
from bayes_epi.workflows.settings import BUDGET, EXPENSIVE, MOST_VALUES, Settings

if TYPE_CHECKING:
    from bayes_epi.samplers.nuts import Nuts, Tuning

log = logging.getLogger(__name__)

PILOT_DRAWS = 1_000
MOST_DRAWS = 400_000  # unless a fine tolerance needs more
CORRELATIONS_LEARNT_UP_TO = 50  # parameters; beyond, that costs more than it saves
GRADIENTS_GRANTED = 150_000  # whatever each costs, so that large data can still reach a verdict
TARGET_ACCEPTS = (0.8, 0.95, 0.99)
SHALLOW = 2  # a tree depth: three steps cross a posterior that is close to normal

_engines: "WeakKeyDictionary[Problem, Nuts]" = WeakKeyDictionary()
_remembered: WeakKeyDictionary[Problem, dict[tuple, Reference]] = WeakKeyDictionary()


def reference_for(problem: Problem, settings: Settings, ess: float) -> tuple[Reference, bool]:
    """A reference that aims at this ESS, and whether it was reused."""
    determinants = settings.draws or (ess, settings.ess_range()), settings.chains, settings.seed
    remembered = _remembered.setdefault(problem, {})
    if settings.cache and determinants in remembered:
        return remembered[determinants], True
    fingerprint = problem.fingerprint() if settings.cache else None
    key = cache.key(fingerprint, determinants) if fingerprint else None
    if stored := key and cache.fetch(key):
        log.info("reusing the stored %s reference", problem.engine.upper())
        draws, summary = stored
    else:
        if problem.engine == REFERENCE:
            draws = _sample(problem, settings, ess)
        else:
            draws = fitting.sample(problem.engine, problem, problem.bugs(), settings, ess)
        summary = summarise(draws)
        if key:
            cache.store(key, draws, summary)
    log_density = partial(_log_density, problem)
    reference = Reference(
        problem.engine, draws, summary, log_density, problem.closed_forms(), problem.supports
    )
    if len(remembered) > 2:
        remembered.clear()
    remembered[determinants] = reference
    return reference, bool(stored)


def _log_density(problem: Problem, draws: Draws) -> np.ndarray | None:
    """If it is costly, at every few draws, held in between. The MCSE allows for such repeats."""
    step = int(min(1 + draws.size * problem.cost / BUDGET, 1 + draws.size / 2_000))
    some = Draws(draws.names, draws.values[:, ::step], (-(-draws.size // step),))
    heights = problem.log_density(some)
    return None if heights is None else heights.repeat(step)[: draws.size]


def engine_for(problem: Problem) -> "Nuts":
    if problem not in _engines:
        log.info("compiling the PyMC model (slow only the first time)")
        from bayes_epi.samplers.nuts import Nuts

        _engines[problem] = Nuts(problem.compiled)
    return _engines[problem]


def _ladder(cheap: bool, parameters: int) -> "list[Tuning]":
    """Ever smaller steps. Large data often make a posterior normal, so they try shallow trees."""
    from bayes_epi.samplers.nuts import Tuning

    learn, warm_up = parameters <= CORRELATIONS_LEARNT_UP_TO, 1_000 if cheap else 250
    rungs = [Tuning(warm_up * n, accept, learn) for n, accept in enumerate(TARGET_ACCEPTS, 1)]
    return [replace(rungs[0], tree_depth=SHALLOW), *rungs] if learn and not cheap else rungs


def _sample(problem: Problem, settings: Settings, wanted: float) -> Draws:
    """Climb the ladder until nothing diverges and the chains mix."""
    engine, model, chains = engine_for(problem), problem.compiled, settings.chains
    settings.require_room(len(model.names))
    gradient_cost = problem.gradient_cost
    cheap = gradient_cost < EXPENSIVE
    for tuning in _ladder(cheap, model.start.size):
        target_accept = tuning.target_accept
        careful, last = target_accept > TARGET_ACCEPTS[0], target_accept == TARGET_ACCEPTS[-1]
        length = settings.draws or (PILOT_DRAWS if cheap else PILOT_DRAWS // 4)
        log.info("NUTS: %d × %s draws, target acceptance %g", chains, f"{length:,}", target_accept)
        draws, gradients = engine.sample(tuning, length, chains, settings.seed)
        ess = rough_ess(draws)
        mixes = ess > draws.size / (3 if tuning.tree_depth == SHALLOW else 100)
        if (draws.divergences or not mixes) and not last:
            continue
        hopeless = ess < 30 or (draws.divergences or 0) > 0.005 * draws.size
        if settings.draws or hopeless:
            break

        per_effective = draws.size / ess
        # NUTS can beat independent draws for a mean, but falls short of them for a spread.
        adequate = settings.ess_range()[0] * max(1.5, per_effective)
        affordable = 3 * BUDGET / (gradients * gradient_cost)
        at_a_stretch = max(10 * affordable, GRADIENTS_GRANTED / gradients)
        total = min(wanted * per_effective, max(affordable, min(adequate, at_a_stretch)))
        total = min(total, max(MOST_DRAWS, 2 * adequate), MOST_VALUES / len(model.names))
        if total > 1.3 * draws.size:
            length = int(np.ceil(total / chains / 100) * 100)
            log.info("NUTS: %d × %s draws", chains, f"{length:,}")
            draws, _ = engine.sample(tuning, length, chains, settings.seed)
        if (draws.divergences or 0) <= (DIVERGENCES_TOLERATED * draws.size if careful else 0):
            break
    if careful:
        draws = draws.noting(f"NUTS needed smaller steps: target acceptance {target_accept:g}.")
    return draws
