"""The options that both workflows take, and how long a run may be."""

from dataclasses import dataclass
from numbers import Integral, Real

from bayes_epi.errors import InputError

# ESS 25,000 on both sides resolves 0.05 sd with room to spare; 10,000 is the least that reliably
# reaches the default tolerance in every tail. Between the two, the budget decides.
AMPLE_ESS = 25_000
ADEQUATE_ESS = 10_000
BUDGET = 5e9  # estimated nanoseconds of density evaluation for one sampler
EXPENSIVE = 1e5  # nanoseconds for one step; above this, pilot runs are kept short
MOST_VALUES = 20_000_000  # draws × parameters that one fit keeps, unless asked for more
MOST_VALUES_ASKED = 250_000_000
MANY_PARAMETERS = 40
MOST_CHAINS = 1_000


@dataclass(frozen=True)
class Settings:
    draws: int | None
    chains: int
    seed: int
    tolerance: float
    cache: bool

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

    def require_room(self, parameters: int) -> None:
        if (values := (self.draws or 1) * self.chains * parameters) > MOST_VALUES_ASKED:
            raise InputError(
                f"That is {values:,} numbers for each sampler; the limit is "
                f"{MOST_VALUES_ASKED:,}. Ask for fewer draws or chains."
            )

    def ess_range(self) -> tuple[float, float]:
        """The least ESS worth running for, and the most. A finer tolerance needs more."""
        adequate = ADEQUATE_ESS * max(1.0, (0.1 / self.tolerance) ** 2)
        return adequate, max(AMPLE_ESS, 1.5 * adequate)

    def reference_ess(self, parameters: int, large: bool = False) -> float:
        """Twice a sampler's, or eight times. The worst of many combinations needs the larger."""
        many = MANY_PARAMETERS < parameters <= MOST_VALUES // (8 * AMPLE_ESS)
        return self.ess_range()[1] * (8 if large or many else 2)

    def recorded(self) -> dict[str, float | None]:
        chosen = {"seed": self.seed, "chains": self.chains, "draws": self.draws}
        return chosen | {"tolerance": float(self.tolerance)}
