"""Run a user's sampler once for each chain."""

import inspect
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.draws.chains import combine
from bayes_epi.io.draws.objects import from_object
from bayes_epi.io.draws.supplied import Supplied
from bayes_epi.wording import listed

DEFAULT_LENGTH = 20_000
LENGTH_NAMES = ("draws", "n_draws", "n_iter", "n", "size")  # the least ambiguous first
STREAM = 0x75736572  # keeps these streams apart from those of the reference with the same seed


def from_callable(sampler: Callable, chains: int, seed: int, length: int | None) -> Supplied:
    source = f"{getattr(inspect.unwrap(sampler), '__name__', 'the sampler')}()"
    try:
        signature = inspect.signature(sampler)
    except ValueError:
        raise InputError(f"{source} has no signature. Wrap it in a function of rng.") from None
    roles = _roles(signature, length is not None, source)
    root = np.random.SeedSequence([seed, STREAM])
    seeds = np.random.default_rng(root).choice(2**31, chains, replace=False)  # R's seeds are signed
    parts, seconds = [], 0.0
    for chain, stream in enumerate(root.spawn(chains)):
        offered: dict[str, Any] = {
            "rng": np.random.default_rng(stream),
            "seed": int(seeds[chain]),
            "chain": chain,
            "length": length or DEFAULT_LENGTH,
        }
        call = signature.bind_partial()
        call.apply_defaults()
        call.arguments.update({name: offered[role] for name, role in roles.items()})
        start = time.process_time()
        result = sampler(*call.args, **call.kwargs)
        seconds += time.process_time() - start
        parts.append(from_object(result, f"the result of {source}"))
    supplied = combine(parts, f"the result of {source}")
    if length is not None and "length" not in roles.values():
        supplied = supplied.noting(f"{source} has no parameter named draws: it chose the length.")
    return supplied.changed(lambda each: replace(each, draws=replace(each.draws, seconds=seconds)))


def _roles(signature: inspect.Signature, length_given: bool, source: str) -> dict[str, str]:
    """What to pass for each parameter that gets anything."""
    named = [
        p for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    required = [p.name for p in named if p.default is p.empty]
    roles = {p.name: p.name for p in named if p.name in ("rng", "seed", "chain")}
    # Only one gets the length: beside n_iter, n or size is likely to mean something else.
    lengths = [name for name in LENGTH_NAMES if name in signature.parameters]
    lengths.sort(key=lambda name: name not in required)
    if lengths and (length_given or lengths[0] in required):
        roles[lengths[0]] = "length"
    unknown = [name for name in required if name not in roles]
    if len(unknown) == 1 and "rng" not in roles and unknown[0] not in LENGTH_NAMES:
        roles[unknown.pop()] = "rng"
    if unknown:
        raise InputError(
            f"Cannot tell what to pass to {source} for {listed(unknown)}. It may take rng, seed, "
            "chain and draws; give its other parameters defaults."
        )
    return roles
