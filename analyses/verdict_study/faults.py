"""Each fault of the catalogue, planted in a sampler or in its output."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from analyses.verdict_study import samplers as s
from analyses.verdict_study.samplers import Bench, Recipe
from bayes_epi import Draws


@dataclass(frozen=True)
class Fault:
    cause: str
    name: str
    recipe: Recipe = field(default_factory=Recipe)
    spoil: Callable[[np.ndarray, Bench], None] | None = None  # alters (parameter, draw) in place
    fewest_parameters: int = 1

    def draws(self, bench: Bench, ess: float, seed: int) -> Draws:
        if self.cause == "clipped-support":
            bench = _clipped(bench)
        draws = bench.draws(self.recipe, ess, seed)
        if self.spoil:
            self.spoil(draws.values, bench)
        return draws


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
    Fault("clipped-support", "top 3% cut off"),
    Fault("swapped-columns", "two columns swapped", spoil=_swapped, fewest_parameters=2),
    Fault("burn-in-kept", "distant start kept", Recipe(far_start=True, thinned=False)),
    Fault("duplicate-chains", "one seed", Recipe(one_seed=True)),
    Fault("stuck", "one parameter frozen", spoil=_frozen),
    Fault("stuck", "everything accepted", Recipe(slip=s.ACCEPT_ALL)),
)
