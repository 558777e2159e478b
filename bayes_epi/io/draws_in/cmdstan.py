"""What the comments of a Stan CSV file say about its rows."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from bayes_epi.errors import InputError
from bayes_epi.io.draws_in.supplied import Supplied


def after_warmup(supplied: Supplied, comments: Sequence[str], last_line: int) -> Supplied:
    """Check the number of rows, drop saved warm-up, and count the divergences."""
    settings = dict(re.findall(r"(?m)^(\w+) ?= ?(\w+)", "\n".join(comments)))
    numbers = {name: int(value) for name, value in settings.items() if value.isdecimal()}
    draws = supplied.draws
    if "num_samples" in numbers or {"iter", "warmup"} <= numbers.keys():  # CmdStan; RStan
        warmup, thin = numbers.get("num_warmup", numbers.get("warmup", 0)), numbers.get("thin") or 1
        kept = math.ceil(numbers.get("num_samples", numbers.get("iter", 0) - warmup) / thin)
        saved = settings.get("save_warmup") in ("1", "true")
        early = math.ceil(warmup / thin) * (saved and settings.get("algorithm") != "fixed_param")
        if draws.size != early + kept:
            raise InputError(
                f"{supplied.source}, line {last_line}: the table ends after {draws.size:,} rows, "
                f"but its header promises {early + kept:,}. Let Stan finish, or run it again."
            )
        if early:
            draws = draws.sliced(early).noting(f"Dropped Stan's {early:,} warm-up draws a chain.")
    supplied = replace(supplied, draws=draws, base=1)
    if "divergent__" in draws.names:
        return supplied.diverging(int((draws.flat("divergent__") > 0).sum()))
    return supplied
