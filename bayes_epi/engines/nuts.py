"""nutpie's NUTS as the reference."""

import logging
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from bayes_epi.catalogue import REFERENCE
from bayes_epi.draws import Draws
from bayes_epi.engines.ladder import RESTART, RESTART_DRAWS, climb
from bayes_epi.engines.settings import Settings
from bayes_epi.errors import InputError
from bayes_epi.posterior.flat import Flat

if TYPE_CHECKING:
    from bayes_epi.engines.nutpie_bridge import Nuts

log = logging.getLogger(__name__)


class NutsEngine:
    name = REFERENCE

    def __init__(
        self,
        compile_model: Callable[[], Flat],
        gradient_cost: float | None = None,
        standardised: bool = False,
    ) -> None:
        """Nothing is compiled while a stored reference will do. The cost is in nanoseconds.

        A `standardised` model's coordinates are known to be of about unit size.
        """
        self._standardised = standardised
        self._compile_model, self._gradient_cost = compile_model, gradient_cost

    @cached_property
    def model(self) -> Flat:
        return self._compile_model()

    def versions(self) -> dict[str, str]:
        return {}

    @cached_property
    def _nuts(self) -> "Nuts":
        log.info("compiling the model (slow only the first time)")
        from bayes_epi.engines.nutpie_bridge import Nuts

        return Nuts(self.model, self._standardised)

    def sample(self, settings: Settings, ess: float) -> Draws:
        model = self.model
        settings.require_room(len(model.names))  # before anything is compiled
        cost = self._gradient_cost or 3 * model.cost
        return climb(self._nuts, settings, ess, model.start.size, len(model.names), cost)

    def restart(self, points: Draws, spread: dict[str, float], seed: int) -> Draws | None:
        from bayes_epi.posterior.positions import positions_for

        starts = positions_for(self.model, points, spread)
        chains = []
        for start in starts.T:
            try:
                chains.append(self._nuts.sample(RESTART, RESTART_DRAWS, 1, seed, start)[0])
            except InputError:  # the density is 0 there
                continue
        return Draws.joined(chains) if chains else None
