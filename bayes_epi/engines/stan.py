"""Stan's NUTS as the reference."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bayes_epi.draws import Draws, variables
from bayes_epi.engines import cmdstan
from bayes_epi.engines.ladder import RESTART, RESTART_DRAWS, Tuning, climb
from bayes_epi.engines.settings import Settings
from bayes_epi.errors import InputError
from bayes_epi.posterior.stan import our_name
from bayes_epi.samplers.chains import random_streams


class StanNuts:
    def __init__(self, program: cmdstan.Program, names: tuple[str, ...]) -> None:
        self.program, self.names = program, names

    def sample(
        self,
        tuning: Tuning,
        draws: int,
        chains: int,
        seed: int,
        *,
        progress_bar: bool = False,
        thin: int = 1,
        start: dict[str, Any] | None = None,
    ) -> tuple[Draws, float]:
        run = self.program.sample(
            chains,
            seed=int(random_streams("stan", seed, 1)[0].integers(2**31)),
            inits=start,
            iter_warmup=tuning.warm_up,
            iter_sampling=draws,
            thin=thin,
            adapt_delta=tuning.target_accept,
            max_treedepth=tuning.tree_depth,
            metric="dense_e" if tuning.learn_correlations else "diag_e",
        )
        table = run.table.rename(columns=our_name)
        return Draws(
            self.names,
            table[list(self.names)].to_numpy().T.copy(),
            (len(table) // chains,) * chains,
            acceptance={"joint": float(table["accept_stat__"].mean())},
            seconds=run.seconds,
            tuning=tuning.recorded(),
            divergences=int(table["divergent__"].sum()),
            log_densities=table["lp__"].to_numpy(),
        ), float(table["n_leapfrog__"].mean())


class StanEngine:
    name = "stan"

    def __init__(
        self,
        nuts: StanNuts,
        free_names: tuple[str, ...],
        gradient_cost: float,
        tidied: Callable[[Draws], Draws],
    ) -> None:
        """`tidied` makes rounded draws keep the constraints that Stan checks."""
        self.nuts, self.free_names = nuts, free_names
        self.gradient_cost, self.tidied = gradient_cost, tidied

    def versions(self) -> dict[str, str]:
        return {"CmdStan": cmdstan.version()}

    def sample(self, settings: Settings, ess: float) -> Draws:
        return replace(self.sample_with_log_density(settings, ess), log_densities=None)

    def sample_with_log_density(self, settings: Settings, ess: float) -> Draws:
        parameters, quantities = len(self.free_names), len(self.nuts.names)
        return climb(self.nuts, settings, ess, parameters, quantities, self.gradient_cost)

    def restart(self, points: Draws, spread: dict[str, float], seed: int) -> Draws | None:
        """Stan starts any variable that the points lack, or hold in part, at random."""
        groups = (
            [self.free_names[row] for row in rows] for rows in variables(self.free_names).values()
        )
        whole = [name for group in groups if set(group) <= set(points.names) for name in group]
        if not whole:
            return None
        arrays = self.tidied(points.select(whole)).arrays()
        chains = []
        for i in range(points.size):
            start = {variable: array[0, i] for variable, array in arrays.items()}
            try:
                chains.append(self.nuts.sample(RESTART, RESTART_DRAWS, 1, seed, start=start)[0])
            except InputError:  # the density is 0 there
                continue
        return Draws.joined(chains) if chains else None
