"""One file a sampler. Each hand-written one has `sample(target, draws=, chains=, seed=)`."""

from importlib import import_module
from types import ModuleType

from bayes_epi.catalogue import SAMPLERS


def __getattr__(name: str) -> ModuleType:
    """A sampler loads, and compiles, on first use."""
    if name not in SAMPLERS:
        raise AttributeError(f"bayes_epi.samplers has no {name!r}; it has {', '.join(SAMPLERS)}")
    return import_module(f"{__name__}.{name}")
