"""Runs of metrop and morph.metrop, from R's mcmc package."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws.chains import combine
from bayes_epi.io.draws.supplied import Supplied, floats, numbered


@dataclass(frozen=True)
class Run:
    parts: Mapping[str, Any]
    classes: Sequence[str]


def as_run(parts: Mapping[str, Any], attributes: Mapping[str, Any]) -> Run:
    return Run(parts, list(attributes["class"]))


CLASSES = dict.fromkeys(("metropolis", "morph.metropolis", "tempering"), as_run)


def from_runs(stored: Any, source: str) -> Supplied | None:
    """One chain a run. None if `stored` is neither a run nor a list that holds one."""
    items = list(stored.values()) if isinstance(stored, dict) else stored
    items = items if isinstance(items, list) else [items]
    runs = [item for item in items if isinstance(item, Run)]
    if not runs:
        return None
    if len(runs) < len(items):
        raise InputError(f"{source} holds other things beside runs of metrop. Save only the runs.")
    if any("tempering" in run.classes for run in runs):
        raise InputError(
            f"{source} is a run of temper, whose batch mixes several distributions. Save the "
            "draws from the posterior alone, as a matrix."
        )
    if len({"outfun" in run.parts for run in runs}) > 1:
        raise InputError(f"{source}: only some of the runs have an outfun. Save runs of one kind.")
    if "outfun" in runs[0].parts:
        source = f"{source} (the values of its outfun)"
    return combine([_chain(run, source) for run in runs], source)


def _chain(run: Run, source: str) -> Supplied:
    if (length := int(run.parts["blen"][0])) > 1:
        raise InputError(
            f"{source} holds means of batches of {length:,} draws, which vary less than draws do. "
            f"Run metrop with blen = 1; to thin, set nspac = {length}."
        )
    values = np.ascontiguousarray(floats(run.parts["batch"], source).T)
    names, lengths = numbered(len(values)), (values.shape[1],)
    if "outfun" in run.parts:  # its values may be anything, so their order is not assumed
        note = "The draws are the values of metrop's outfun, and not its states."
        return Supplied(Draws(names, values, lengths, notes=(note,)), source, base=1)
    given = _names(run.parts["initial"])
    if all(given) and len(set(given)) == len(names):
        note = "The columns were named as metrop's initial state is."
        return Supplied(Draws(given, values, lengths, notes=(note,)), source, base=1)
    return Supplied(Draws(names, values, lengths), source, base=1, nameless=True)


def _names(vector: Any) -> tuple[str, ...]:
    indexes = list(getattr(vector, "indexes", {}).values())
    return tuple(map(str, indexes[0])) if len(indexes) == 1 else ()
