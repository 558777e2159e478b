"""The options that both workflows take, and how long a run may be."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path

from bayes_epi.diagnostics import MOST_COMBINED
from bayes_epi.errors import InputError

# ESS 25,000 on both sides resolves 0.05 sd with room to spare; 10,000 is the least that reliably
# reaches the default tolerance in every tail. Between the two, the budget decides.
AMPLE_ESS = 25_000
ADEQUATE_ESS = 10_000
BUDGET = 5e9  # estimated nanoseconds of density evaluation for one sampler
# Where a density costs this much, `run` first tries a budget that buys little more than a verdict.
WORTH_HURRYING, QUICK_BUDGET = 5_000, 4e8
EXPENSIVE = 1e5  # nanoseconds for one step; above this, pilot runs are kept short
MOST_VALUES = 20_000_000  # draws × parameters that one fit keeps, unless asked for more
FEW_PARAMETERS, MANY_PARAMETERS = 32, 40
MOST_CHAINS = 1_000
# nutpie keeps many statistics with each draw. They were measured at 500 bytes in use and
# 860 reserved. A value is held by every sampler, and copied for the diagnostics.
BYTES_A_DRAW = 900
BYTES_A_VALUE = 100
SHARE_OF_MEMORY = 0.5  # the rest is for the libraries and for other programs
ASSUMED_MEMORY = 8e9  # where the system does not tell
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory() -> float:
    """In bytes: the machine's, or less if this container or process is held to less."""
    if sys.platform == "win32":
        return ASSUMED_MEMORY
    import resource  # Windows has no such module

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            limits.append(limit)
    for file in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # it is absent, or says "max"
            limits.append(int(Path(file).read_text()))
    return min(limits)


@dataclass(frozen=True)
class Settings:
    draws: int | None
    chains: int
    seed: int
    tolerance: float
    cache: bool
    budget: float = BUDGET

    def __post_init__(self) -> None:
        for name, least in (("draws", 1), ("chains", 1), ("seed", 0)):
            value = getattr(self, name)
            if name == "draws" and value is None:
                continue
            if not isinstance(value, Integral) or value < least:
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
            object.__setattr__(self, name, int(value))
        if self.chains > MOST_CHAINS:
            raise InputError(f"The limit is {MOST_CHAINS:,} chains, not {self.chains:,}.")
        if not isinstance(self.tolerance, Real) or not 0 < self.tolerance <= 1:
            raise InputError(
                f"tolerance is in posterior sds and must be above 0 and at most 1, "
                f"not {self.tolerance!r}."
            )
        self.require_room(parameters=1)  # what no model could fit is refused at once

    def require_room(self, parameters: int) -> None:
        """nutpie aborts the whole process if it runs out of memory, so ask first."""
        room = SHARE_OF_MEMORY * memory()
        most = int(room / (self.chains * (BYTES_A_DRAW + BYTES_A_VALUE * parameters)))
        if self.draws and self.draws > most:
            raise InputError(
                f"{self.chains:,} × {self.draws:,} draws would not fit in the {room / 1e9:.1f} GB "
                f"of memory that a run may use here. The limit is {most:,} a chain, or less for a "
                "larger model. Ask for fewer draws or chains."
            )

    @property
    def is_quick(self) -> bool:
        return self.budget < BUDGET

    def ess_range(self) -> tuple[float, float]:
        """The least ESS worth running for, and the most. A finer tolerance needs more."""
        adequate = ADEQUATE_ESS * max(1.0, (0.1 / self.tolerance) ** 2)
        return adequate, max(AMPLE_ESS, 1.5 * adequate)

    def fewest_draws(self, parameters: int) -> float:
        """Of a Markov chain. However well it mixes in its means, it falls short of independent
        draws in its spreads; and the worst of many combinations needs more again.
        """
        compared = min(parameters, MOST_COMBINED)
        return 1.5 * self.ess_range()[0] * max(1.0, compared / FEW_PARAMETERS)

    def reference_ess(self, parameters: int, large: bool = False) -> float:
        """Twice a sampler's, or eight times. The worst of many combinations needs the larger."""
        many = MANY_PARAMETERS < parameters <= MOST_VALUES // (8 * AMPLE_ESS)
        return self.ess_range()[1] * (8 if large or many else 2)

    def recorded(self) -> dict[str, float | None]:
        chosen = {"seed": self.seed, "chains": self.chains, "draws": self.draws}
        return chosen | {"tolerance": float(self.tolerance)}
