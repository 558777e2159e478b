"""Get a healthy run out of any NUTS: try harder if need be, and run long enough."""

import logging
import sys
import time
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from bayes_epi.diagnostics import DIVERGENCES_TOLERATED, rough_ess
from bayes_epi.draws import Draws
from bayes_epi.engines.settings import BUDGET, EXPENSIVE, MOST_VALUES, Settings
from bayes_epi.wording import how_long

log = logging.getLogger(__name__)

PILOT_DRAWS = 1_000
MOST_DRAWS = 400_000  # unless a fine tolerance needs more
CORRELATIONS_LEARNT_UP_TO = 50  # parameters; beyond, that costs more than it saves
GRADIENTS_GRANTED = 150_000  # whatever each costs, so that large data can still reach a verdict
TARGET_ACCEPTS = (0.8, 0.95, 0.99)
MOST_POSITIONS = 100_000_000  # draws × parameters before thinning; nutpie holds them all, twice
WORTH_A_BAR = 3  # seconds
SHALLOW = 2  # a tree depth: three steps cross a posterior that is close to normal


@dataclass(frozen=True)
class Tuning:
    warm_up: int
    target_accept: float
    learn_correlations: bool
    tree_depth: int = 10

    def recorded(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("warm_up", "target_accept", "tree_depth")}


RESTART = Tuning(warm_up=300, target_accept=0.9, learn_correlations=False)
RESTART_DRAWS = 200


class Runner(Protocol):
    def sample(
        self,
        tuning: Tuning,
        draws: int,
        chains: int,
        seed: int,
        *,
        progress_bar: bool = False,
        thin: int = 1,
    ) -> tuple[Draws, float]:
        """One in `thin` of the draws, and the gradients that one took."""


def climb(
    nuts: Runner,
    settings: Settings,
    ess: float,
    parameters: int,
    quantities: int,
    gradient_cost: float,
) -> Draws:
    """Climb the ladder until nothing diverges and the chains mix. The cost is in nanoseconds."""
    settings.require_room(quantities)
    chains = settings.chains
    cheap = gradient_cost < EXPENSIVE and not settings.is_quick
    for tuning in _ladder(cheap, parameters):
        target_accept = tuning.target_accept
        careful, last = target_accept > TARGET_ACCEPTS[0], target_accept == TARGET_ACCEPTS[-1]
        length = settings.draws or (PILOT_DRAWS if cheap else PILOT_DRAWS // 4)
        log.info("NUTS: %d × %s draws, target acceptance %g", chains, f"{length:,}", target_accept)
        began = time.perf_counter()
        draws, gradients = nuts.sample(tuning, length, chains, settings.seed)
        pace = (time.perf_counter() - began) / (tuning.warm_up + length)  # only for the user's eyes
        reached = rough_ess(draws)
        mixes = reached > draws.size / (3 if tuning.tree_depth == SHALLOW else 100)
        if (draws.divergences or not mixes) and not last:
            continue
        hopeless = reached < 30 or (draws.divergences or 0) > 0.005 * draws.size
        if settings.draws or hopeless:
            break

        # Its ESS for a mean can be far above its draws, but not its ESS for a spread.
        per_effective = max(1.0, draws.size / reached)
        adequate = max(settings.ess_range()[0] * per_effective, settings.fewest_draws(parameters))
        affordable = 3 * settings.budget / (gradients * gradient_cost)
        at_a_stretch = max(30 * BUDGET / gradient_cost, GRADIENTS_GRANTED) / gradients
        total = min(ess * per_effective, max(affordable, min(adequate, at_a_stretch)))
        total = min(
            total, max(MOST_DRAWS, 2 * adequate), MOST_POSITIONS / max(parameters, quantities)
        )
        if total > 1.3 * draws.size:
            length = int(np.ceil(total / chains / 100) * 100)
            seconds = pace * (tuning.warm_up + length)
            log.info("NUTS: %d × %s draws%s", chains, f"{length:,}", how_long(seconds))
            thin = int(np.ceil(total * quantities / MOST_VALUES))
            slow = seconds > WORTH_A_BAR
            watched = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
            draws, _ = nuts.sample(
                tuning, length, chains, settings.seed, progress_bar=slow and watched, thin=thin
            )
            if thin > 1:
                draws = draws.noting(f"One draw in {thin} is kept.")
        if (draws.divergences or 0) <= (DIVERGENCES_TOLERATED * draws.size if careful else 0):
            break
    if careful:
        draws = draws.noting(f"NUTS needed smaller steps: target acceptance {target_accept:g}.")
    return draws


def _ladder(cheap: bool, parameters: int) -> list[Tuning]:
    """Ever smaller steps. Large data often make a posterior normal, so they try shallow trees."""
    learn, warm_up = parameters <= CORRELATIONS_LEARNT_UP_TO, 1_000 if cheap else 250
    rungs = [Tuning(warm_up * n, accept, learn) for n, accept in enumerate(TARGET_ACCEPTS, 1)]
    return [replace(rungs[0], tree_depth=SHALLOW), *rungs] if learn and not cheap else rungs
