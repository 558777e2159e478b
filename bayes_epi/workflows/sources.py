"""From whatever holds or makes somebody's draws, to draws under a model's names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayes_epi.catalogue import DEFAULT_CHAINS, DEFAULT_SEED
from bayes_epi.draws import Draws
from bayes_epi.io.draws import Supplied, match, read_draws
from bayes_epi.io.draws.sources import require_whole_numbers
from bayes_epi.models.user.code import load_function, names_a_function
from bayes_epi.posterior.parts import Parameters


@dataclass(frozen=True)
class Reader:
    """The arguments of `check` that say how to read draws."""

    mapping: Mapping[str, str] | None = None
    names: Sequence[str] | None = None
    only: Sequence[str] | None = None
    weights: str | None = None
    log_weights: str | None = None
    log_density: str | None = None
    warmup: int = 0
    thin: int = 1
    length: int | None = None
    chains: int = DEFAULT_CHAINS
    seed: int = DEFAULT_SEED

    def __post_init__(self) -> None:
        require_whole_numbers(self.warmup, self.thin, self.chains, self.seed, self.length)

    def read(self, source: Any) -> Supplied:
        if isinstance(source, str | Path) and names_a_function(str(source)):
            source = load_function(str(source))
        return read_draws(
            source,
            warmup=self.warmup,
            thin=self.thin,
            chains=self.chains,
            seed=self.seed,
            length=self.length,
        )

    def match(self, supplied: Supplied, model: Parameters) -> Draws:
        return match(
            supplied,
            model.names,
            model.free_names,
            mapping=self.mapping,
            names=self.names,
            only=self.only,
            labels=model.labels(),
            dims=model.dims(),
            weights=self.weights,
            log_weights=self.log_weights,
            density_column=self.log_density,
        )
