"""Draws from emcee: its sampler, a backend, or the HDF5 file that one writes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws.bookkeeping import LOG_PROB
from bayes_epi.io.draws.supplied import Supplied, check_size, floats, numbered
from bayes_epi.wording import listed

ATTRIBUTES = {"iteration", "nwalkers", "ndim"}  # of the group that holds a run


def is_emcee(data: Any) -> bool:
    return hasattr(type(data), "get_chain")


def from_emcee(sampler: Any, source: str) -> Supplied:
    try:
        chain = sampler.get_chain()
        log_prob = sampler.get_log_prob() if hasattr(sampler, "get_log_prob") else None
    except AttributeError as error:  # how emcee says that it has not run
        raise InputError(f"{source}: {error}. Run the sampler first.") from error
    supplied = _from_walkers(chain, log_prob, source)
    given = getattr(sampler, "parameter_names", None) or {}
    names: dict[int, str] = {}
    for name, at in given.items():  # a position, or a list of them for a vector
        names |= {p: f"{name}[{i}]" for i, p in enumerate(at)} if np.ndim(at) else {at: name}
    if not names:
        return supplied
    named = tuple(names.get(at, name) for at, name in enumerate(supplied.draws.names))
    return Supplied(replace(supplied.draws, names=named), source)


def read_backend(path: Path) -> Supplied | None:
    """None if the HDF5 file is not emcee's."""
    import h5py

    with h5py.File(path, "r") as file:
        places = ["/"]
        file.visit(places.append)
        runs = [place for place in places if file[place].attrs.keys() >= ATTRIBUTES]
        if not runs:
            return None
        if len(runs) > 1:  # they may be a warm-up and its sequel, or different models
            raise InputError(
                f"{path} holds several emcee runs: {listed(runs)}. Save the one to check, as in "
                f"np.save('run.npy', emcee.backends.HDFBackend({str(path)!r}, "
                f"name={runs[-1]!r}).get_chain())."
            )
        group = file[runs[0]]
        # Room for a whole run is made at its start, so one that stopped early ends in zeros.
        steps, (room, walkers, width) = int(group.attrs["iteration"]), group["chain"].shape
        if steps < 1:
            raise InputError(f"{path} holds an emcee run with no steps. Run the sampler first.")
        if steps > room:
            raise InputError(
                f"{path} promises {steps:,} steps, but holds {room:,}. Run the sampler again."
            )
        check_size(steps * walkers * (width + 1), str(path))
        log_prob = group["log_prob"][:steps] if "log_prob" in group else None
        supplied = _from_walkers(group["chain"][:steps], log_prob, str(path))
    if steps < room:
        return supplied.noting(f"emcee had taken {steps:,} of the {room:,} steps that it planned.")
    return supplied


def _from_walkers(chain: Any, log_prob: Any, source: str) -> Supplied:
    """`chain` is shaped (step, walker, parameter), and `log_prob` (step, walker)."""
    array = np.atleast_3d(floats(chain, source))
    if array.ndim > 3:
        raise InputError(f"{source} is shaped {array.shape}. Give (step, walker, parameter).")
    steps, walkers, width = array.shape
    note = f"The {array.shape} array was read as emcee's (step, walker, parameter)."
    names = numbered(width)
    if np.shape(log_prob) == (steps, walkers):
        names, array = (*names, LOG_PROB), np.dstack([array, floats(log_prob, source)])
    values = np.ascontiguousarray(array.T.reshape(len(names), -1))
    draws = Draws(names, values, (steps,) * walkers, ensemble=True, notes=(note,))
    return Supplied(draws, source, nameless=True)
