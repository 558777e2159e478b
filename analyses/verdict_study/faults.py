"""Each fault of the catalogue, and a few outside it, planted in a sampler or in its output."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
from numba import njit

from analyses.verdict_study import samplers as s
from analyses.verdict_study.samplers import Bench, Recipe
from bayes_epi import Draws


@dataclass(frozen=True)
class Fault:
    cause: str  # for a fault outside the catalogue, any cause that is a fair description
    name: str
    recipe: Recipe = field(default_factory=Recipe)
    spoil: Callable[[np.ndarray, Bench], None] | None = None  # alters (parameter, draw) in place
    fewest_parameters: int = 1
    alter: Callable[[Bench], Bench | None] | None = None  # None where it does not apply

    def draws(self, bench: Bench, ess: float, seed: int) -> Draws | None:
        altered = self.alter(bench) if self.alter else bench
        if altered is None or len(bench.posterior.start) < self.fewest_parameters:
            return None
        draws = altered.draws(self.recipe, ess, seed)
        if self.spoil:
            self.spoil(draws.values, bench)
        return draws


def _plus(bench: Bench, extra: Callable, multiple: float) -> Bench:
    """The same sampler, with a multiple of another term in its density."""
    density = bench.posterior.log_density
    altered = njit(lambda theta, slips: density(theta, slips) + multiple * extra(theta))
    return Bench(replace(bench.posterior, log_density=altered))


@cache
def _last_row(times: int, bench: Bench) -> Bench | None:
    return bench.posterior.last_row and _plus(bench, bench.posterior.last_row, times - 1)


@cache
def _softplus(bench: Bench) -> Bench | None:
    j = _first_bounded(bench)
    return _plus(bench, njit(lambda theta: np.log(-np.expm1(-theta[j]))), -1)


@cache
def _bent(number: int, bench: Bench) -> Bench:
    """A smooth error of no kind in particular, in one or two parameters."""
    rng = np.random.default_rng([number, len(bench.posterior.name)])
    i, j = rng.integers(len(bench.target.names), size=2)
    centre, sd = np.median(bench.pilot.values, axis=1), bench.pilot.values.std(axis=1)
    a, b, c = rng.normal(size=3) * rng.choice([0.2, 0.5, 1.0]) * [1, 0.5, 0.5]

    @njit
    def extra(theta: np.ndarray) -> float:
        x, y = (
            np.arcsinh((theta[i] - centre[i]) / sd[i]),
            np.arcsinh((theta[j] - centre[j]) / sd[j]),
        )
        return a * x + b * np.sqrt(1 + x * x) + c * y

    return _plus(bench, extra, 1)


@cache
def _clipped(bench: Bench) -> Bench:
    """The same sampler, with an upper bound that cuts 3% off the first parameter."""
    posterior, name = bench.posterior, bench.target.names[0]
    low, edge = posterior.bounds.get(name, (None,))[0], np.quantile(bench.pilot.flat(name), 0.97)
    return Bench(replace(posterior, bounds=posterior.bounds | {name: (low, edge)}))


def _first_bounded(bench: Bench) -> int:
    return bench.target.names.index(next(iter(bench.posterior.bounds)))


def _reciprocal(values: np.ndarray, bench: Bench) -> None:
    values[_first_bounded(bench)] **= -1


def _square_root(values: np.ndarray, bench: Bench) -> None:
    values[_first_bounded(bench)] **= 0.5


def _narrowed(values: np.ndarray, bench: Bench) -> None:
    values[0] = values[0].mean() + 0.6 * (values[0] - values[0].mean())


def _swapped(values: np.ndarray, bench: Bench) -> None:
    values[[0, 1]] = values[[1, 0]]


def _frozen(values: np.ndarray, bench: Bench) -> None:
    values[-1] = values[-1, 0]


FAULTS = (
    Fault("missing-jacobian", "no Jacobian", Recipe(slip=s.NO_JACOBIAN)),
    Fault(
        "missing-hastings",
        "truncated proposal",
        Recipe("coordinates", s.NO_HASTINGS, thinned=False),
    ),
    Fault(
        "missing-hastings",
        "independence proposal",
        Recipe("independence", s.NO_HASTINGS, thinned=False),
    ),
    Fault("stored-proposals", "proposals stored", Recipe(slip=s.STORE_PROPOSAL, thinned=False)),
    Fault("accepted-only", "rejections dropped", Recipe(slip=s.ACCEPTED_ONLY, thinned=False)),
    Fault(
        "stale-conditionals", "stale sweep", Recipe("coordinates", s.STALE, thinned=False), None, 2
    ),
    Fault("wrong-prior", "prior left out", Recipe(slips=(0, 1, 0))),
    Fault("wrong-prior", "prior twice", Recipe(slips=(2, 1, 0))),
    Fault("wrong-prior", "rate read as scale", Recipe(slips=(1, 1, 1))),
    Fault("wrong-likelihood", "likelihood twice", Recipe(slips=(1, 2, 0))),
    Fault("wrong-likelihood", "likelihood left out", Recipe(slips=(1, 0, 0))),
    Fault("scale-mixup", "reciprocal stored", spoil=_reciprocal),
    Fault("scale-mixup", "square root stored", spoil=_square_root),
    Fault("scale-mixup", "spread times 0.6", spoil=_narrowed),
    Fault("clipped-support", "top 3% cut off", alter=_clipped),
    Fault("swapped-columns", "two columns swapped", spoil=_swapped, fewest_parameters=2),
    Fault("burn-in-kept", "distant start kept", Recipe(far_start=True, thinned=False)),
    Fault("duplicate-chains", "one seed", Recipe(one_seed=True)),
    Fault("stuck", "one parameter frozen", spoil=_frozen),
    Fault("stuck", "everything accepted", Recipe(slip=s.ACCEPT_ALL)),
    Fault("miscounted-row", "last row dropped", alter=partial(_last_row, 0)),
    Fault("miscounted-row", "last row doubled", alter=partial(_last_row, 2)),
    Fault("tempered", "power 0.7", Recipe(slips=(0.7, 0.7, 0), thinned=False)),
    Fault("unadjusted-gradient", "no test", Recipe("langevin", s.ACCEPT_ALL, thinned=False)),
    Fault("reversed-test", "old over new", Recipe(slip=s.REVERSED, thinned=False, warmed_up=False)),
    Fault("clamped", "moved onto a bound", Recipe("coordinates", s.CLAMP, thinned=False)),
)

# Used while the method was being made. The package `unlisted` holds those that were kept aside.
OUTSIDE_THE_CATALOGUE = (
    Fault("missing-jacobian", "softplus without its Jacobian", alter=_softplus),
    Fault(
        "missing-hastings",
        "Langevin as symmetric",
        Recipe("langevin", s.NO_HASTINGS, thinned=False),
    ),
    Fault("", "thin-tailed proposal", Recipe("independence", s.THIN_TAILS, thinned=False)),
    *(
        Fault("", f"bent {n}", Recipe(thinned=n % 2 == 0), alter=partial(_bent, n))
        for n in range(12)
    ),
)
