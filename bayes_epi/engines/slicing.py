"""Slice sampling as the reference, for a posterior that NUTS cannot take."""

from collections.abc import Callable

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.engines import run_length
from bayes_epi.engines.ladder import RESTART_DRAWS
from bayes_epi.engines.settings import Settings
from bayes_epi.errors import InputError
from bayes_epi.posterior.flat import Flat
from bayes_epi.posterior.positions import positions_for
from bayes_epi.posterior.target import Target
from bayes_epi.samplers import slice
from bayes_epi.wording import listed


class SliceEngine:
    name = "slice"

    def __init__(
        self,
        model: Flat,
        target: Target,
        starting_at: Callable[[np.ndarray], Target],
        discrete_names: tuple[str, ...] = (),
    ) -> None:
        """`target` reports the model's names. `starting_at` gives it a position as its start."""
        self.model, self.target, self.starting_at = model, target, starting_at
        self.discrete_names = discrete_names

    def versions(self) -> dict[str, str]:
        return {}

    def sample(self, settings: Settings, ess: float) -> Draws:
        model = self.model
        draws = run_length.sample(
            self.name,
            self.target,
            len(model.names),
            model.cost,
            settings,
            ess,
            is_discrete=model.is_discrete,
        )
        # They would pass for constants, and any sampler that moved them would be called wrong.
        chains = draws.select(self.discrete_names).chains() if self.discrete_names else []
        if chains and not any(np.ptp(chain, axis=1).any() for chain in chains):
            raise InputError(
                f"{listed(self.discrete_names, 4)} never moved. Either the data fix the value, so "
                "give it as a constant; or no element can change alone, so sum them out."
            )
        return draws.noting(f"This is the reference, because {model.without_gradient}.")

    def restart(self, points: Draws, spread: dict[str, float], seed: int) -> Draws | None:
        chains = []
        for start in positions_for(self.model, points, spread).T:
            try:
                chain = slice.sample(
                    self.starting_at(start),
                    draws=RESTART_DRAWS,
                    chains=1,
                    seed=seed,
                    is_discrete=self.model.is_discrete,
                    dispersed=False,
                )
            except InputError:  # the density is 0 there
                continue
            chains.append(chain)
        return Draws.joined(chains) if chains else None
