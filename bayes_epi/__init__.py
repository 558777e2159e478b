"""Is this MCMC sampler right? Hand-written samplers and your own, checked against NUTS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayes_epi.garbage import collected_seldom
from bayes_epi.io.cache_folders import redirect_if_read_only

if TYPE_CHECKING:
    from bayes_epi import models, priors, samplers, testing
    from bayes_epi.catalogue import data_file
    from bayes_epi.draws import Draws
    from bayes_epi.errors import InputError
    from bayes_epi.io.results import load
    from bayes_epi.models.lookup import define
    from bayes_epi.posterior.target import Target
    from bayes_epi.result import Result
    from bayes_epi.workflows.calibrate import calibrate
    from bayes_epi.workflows.check import check
    from bayes_epi.workflows.components import check_conditionals, check_density, check_step
    from bayes_epi.workflows.each import check_each
    from bayes_epi.workflows.run import run

__all__ = [
    "Draws",
    "InputError",
    "Result",
    "Target",
    "calibrate",
    "check",
    "check_conditionals",
    "check_density",
    "check_each",
    "check_step",
    "data_file",
    "define",
    "load",
    "models",
    "priors",
    "run",
    "samplers",
    "testing",
]

redirect_if_read_only()  # the libraries choose their folders as they load

# Each name loads on first use, so that `bayes-epi --help` does not wait for PyMC.
_HOMES = {
    "Draws": "draws",
    "data_file": "catalogue",
    "InputError": "errors",
    "Result": "result",
    "Target": "posterior.target",
    "load": "io.results",
    "define": "models.lookup",
    "calibrate": "workflows.calibrate",
    "check": "workflows.check",
    "check_conditionals": "workflows.components",
    "check_density": "workflows.components",
    "check_each": "workflows.each",
    "check_step": "workflows.components",
    "run": "workflows.run",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        with collected_seldom():
            return getattr(import_module(f"bayes_epi.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"bayes_epi.{name}")
    raise AttributeError(f"bayes_epi has no {name!r}")


def __dir__() -> list[str]:
    return __all__
