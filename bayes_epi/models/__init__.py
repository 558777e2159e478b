"""PyMC model factories: one for each example and each model in the catalogue.

models.airline_trend()
models.new_haven(prior="conjugate")
models.poisson_rate(frame, columns={"count": "cases"}, prior={"mu": "gamma(2, rate=0.1)"})
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bayes_epi.catalogue import EXAMPLES, MODELS

if TYPE_CHECKING:
    import pymc as pm

__all__ = [name.replace("-", "_") for name in (*EXAMPLES, *MODELS)]


def __getattr__(name: str) -> Callable[..., "pm.Model"]:
    if name not in __all__:
        raise AttributeError(f"bayes_epi.models has no {name!r}; it has {', '.join(__all__)}")

    def factory(data: Any = None, **options: Any) -> "pm.Model":
        from bayes_epi.models.lookup import define

        problem: Any = define(name, data, **options)
        return problem.pymc_model()

    factory.__name__ = factory.__qualname__ = name
    factory.__doc__ = f"A plain pymc.Model for {name}. Takes `columns` and `prior` as `run` does."
    return factory


def __dir__() -> list[str]:
    return __all__
