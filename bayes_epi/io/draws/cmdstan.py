"""What the comments of a Stan CSV file say about its rows."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bayes_epi.errors import InputError
from bayes_epi.io.draws.supplied import Supplied

NOT_DRAWS = {  # optim is RStan's word
    **dict.fromkeys(("optimize", "optim"), "a mode, or the optimiser's steps towards one"),
    "diagnose": "a test of the gradients",
    "log_prob": "the log density and its gradients at given points",
}
APPROXIMATIONS = ("variational", "pathfinder", "laplace")


def read_settings(path: Path, comments: Sequence[str]) -> dict[str, str]:
    settings = dict(re.findall(r"(?m)^(\w+) ?= ?(\w+)", "\n".join(comments)))
    if (method := settings.get("method")) in NOT_DRAWS:
        raise InputError(
            f"{path} is the output of Stan's {method}, so it holds {NOT_DRAWS[method]}, not "
            "draws. Run the model with method=sample."
        )
    return settings


def is_stan(names: Sequence[str]) -> bool:
    return "lp__" in names or "log_p__" in names  # laplace writes only the second


def stan_draws(supplied: Supplied, settings: Mapping[str, str], last_line: int) -> Supplied:
    """Without the rows that are not draws, and with the divergences counted."""
    supplied = replace(supplied, base=1)
    method = settings.get("method")
    if method == "variational":
        note = "Dropped the first row, which is the mean of Stan's approximation."
        supplied = replace(supplied, draws=supplied.draws.sliced(1).noting(note))
    if method in APPROXIMATIONS:
        return supplied.noting(
            f"These are draws from an approximation (Stan's {method}), not from MCMC, so they "
            "may differ from the posterior even if the model is right."
        )
    supplied = _after_warmup(supplied, settings, last_line)
    if "divergent__" in supplied.draws.names:
        return supplied.diverging(int((supplied.draws.flat("divergent__") > 0).sum()))
    return supplied


def _after_warmup(supplied: Supplied, settings: Mapping[str, str], last_line: int) -> Supplied:
    """Check the number of rows, and drop saved warm-up."""
    numbers = {name: int(value) for name, value in settings.items() if value.isdecimal()}
    if not ("num_samples" in numbers or {"iter", "warmup"} <= numbers.keys()):  # CmdStan; RStan
        return supplied
    draws = supplied.draws
    warmup, thin = numbers.get("num_warmup", numbers.get("warmup", 0)), numbers.get("thin") or 1
    kept = math.ceil(numbers.get("num_samples", numbers.get("iter", 0) - warmup) / thin)
    early = 0
    if settings.get("save_warmup") in ("1", "true") and settings.get("algorithm") != "fixed_param":
        early = math.ceil(warmup / thin)
    if draws.size != early + kept:
        raise InputError(
            f"{supplied.source}, line {last_line}: the table ends after {draws.size:,} rows, "
            f"but its header promises {early + kept:,}. Let Stan finish, or run it again."
        )
    if early:
        draws = draws.sliced(early).noting(f"Dropped Stan's {early:,} warm-up draws a chain.")
    return replace(supplied, draws=draws)
