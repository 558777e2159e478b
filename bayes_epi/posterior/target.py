"""What a hand-written sampler is given: a density, its bounds, and any conditionals."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import is_jitted, register_jitable

from bayes_epi.errors import InputError, NotApplicable

VECTOR = types.float64[::1]
MATRIX = types.float64[:, ::1]
OUTPUT = types.float64[:, :]
RNG = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")

# With fixed signatures one compiled loop serves every model, and stays in Numba's disk cache.
DENSITY = types.FunctionType(types.float64(VECTOR, VECTOR))
UPDATE = types.FunctionType(types.void(VECTOR, VECTOR, RNG))

type Bounds = Mapping[str, tuple[float | None, float | None]]


# Counting references to arrays would cost these small functions more than their arithmetic, so
# `_nrt=False` turns that off. In return they cannot allocate. Numba's cache does not notice an
# edit to a helper in another file: delete the __pycache__ folders after one.
_LEAN: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
density = njit(DENSITY.signature, cache=True, **_LEAN)
update = njit(UPDATE.signature, cache=True, **_LEAN)
helper = register_jitable(forceinline=True, **_LEAN)


def kernel(*arguments: types.Type, lean: bool = False) -> Callable[[Callable], Callable]:
    """Compile a sampling loop. It releases the GIL, so that chains run side by side."""
    options: dict[str, Any] = _LEAN | {"_nrt": not lean}
    return njit(arguments, cache=True, nogil=True, **options)


@dataclass(frozen=True, eq=False)
class Target:
    """A posterior to sample. The functions may be plain Python or compiled with `numba.njit`.

    `theta` is an array in the order of `start`. Each function may leave out `data`.

    log_density(theta, data)       the log posterior up to a constant, on the natural scale
    start                          a value for each parameter, where the density is positive
    bounds                         (lower, upper) for the parameters that have any; None is open
    conditionals                   for Gibbs: by name, f(theta, data, rng) returning a new value
    sweep(theta, data, rng)        for Gibbs: or one function that updates `theta` in place
    stepped                        those that `sweep` leaves to Metropolis steps
    draw(theta, data, rng)         for the exact sampler: fills `theta` with an independent draw
    covariance                     a guess on the unbounded scale, which shortens warm-up
    report(values)                 maps rows of draws to the named quantities that users see
    """

    log_density: Callable | None
    start: Mapping[str, float]
    bounds: Bounds = field(default_factory=dict)
    data: np.ndarray = field(default_factory=lambda: np.empty(0))
    conditionals: Mapping[str, Callable] = field(default_factory=dict)
    sweep: Callable | None = None
    stepped: tuple[str, ...] = ()
    draw: Callable | None = None
    covariance: np.ndarray | None = None
    report: Callable[[np.ndarray], Mapping[str, np.ndarray]] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", np.array(self.data, dtype=float).ravel())
        if not isinstance(self.start, Mapping) or any(map(np.ndim, self.start.values())):
            raise InputError(
                "`start` must be a dict with one number a name. Give a vector's elements "
                "separately, as in {'b[0]': 0.0, 'b[1]': 0.0}."
            )
        # f(mu, sigma2) would otherwise be taken for f(theta, data).
        if (given := self.log_density) is not None and (
            _arity(given) > 2 or len(self.start.keys() & signature_of(given).parameters) > 1
        ):
            raise InputError(
                "`log_density` must take one array, theta, in the order of `start`, and may take "
                "`data` after it."
            )
        if unknown := {*self.bounds, *self.conditionals, *self.stepped} - {*self.start}:
            raise InputError(f"Give a start for {', '.join(sorted(unknown))} too.")
        for name, low, value, high in zip(
            self.names, self.lower, self.point, self.upper, strict=True
        ):
            if not low < value < high:
                raise InputError(f"Start {name} inside ({low:g}, {high:g}), not at {value:g}.")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.start)

    @property
    def point(self) -> np.ndarray:
        return np.array(list(self.start.values()), dtype=float)

    @cached_property
    def lower(self) -> np.ndarray:
        return self._side(0, -np.inf)

    @cached_property
    def upper(self) -> np.ndarray:
        return self._side(1, np.inf)

    def _side(self, side: int, unbounded: float) -> np.ndarray:
        limits = [self.bounds.get(name, (None, None))[side] for name in self.names]
        return np.array([unbounded if limit is None else limit for limit in limits], dtype=float)

    @cached_property
    def density_function(self) -> Callable:
        """`log_density` as the loops call it."""
        if self.log_density is None:
            raise NotApplicable("it needs a log density")
        given = self.log_density
        if _arity(given) == 2:
            return _like([given], DENSITY, given)
        return _like([given], DENSITY, lambda theta, data: given(theta))

    @cached_property
    def draw_function(self) -> Callable:
        if self.draw is None:
            raise NotApplicable("this posterior has no closed form to draw from")
        return _in_place(self.draw)

    @cached_property
    def sweep_function(self) -> Callable:
        """All the standard conditionals, in turn, as one update."""
        updates = [_assigning(self.names.index(n), f) for n, f in self.conditionals.items()]
        if self.sweep is not None:
            updates.append(_in_place(self.sweep))
        return reduce(_then, updates) if updates else no_update

    @property
    def without_conditional(self) -> tuple[str, ...]:
        if self.sweep is not None:
            return self.stepped
        return tuple(name for name in self.names if name not in self.conditionals)

    def log_density_at(self, values: np.ndarray) -> np.ndarray:
        """The log density at each column of `values`; -inf outside the bounds."""
        function = self.density_function
        return loop_for(_evaluate, function)(
            function, self.data, self.lower, self.upper, np.ascontiguousarray(values, dtype=float)
        )


def loop_for(loop: Callable, *functions: Callable) -> Callable:
    """The compiled loop, or its own source run by Python if it must call plain Python."""
    return loop if all(map(is_jitted, functions)) else getattr(loop, "py_func", loop)


def signature_of(function: Callable) -> inspect.Signature:
    """Whether it is plain Python or compiled."""
    return inspect.signature(getattr(function, "py_func", function))


def _arity(function: Callable) -> int:
    parameters = signature_of(function).parameters.values()
    return sum(p.default is p.empty or p.name == "data" for p in parameters)


def _like(parts: list[Callable], kind: types.FunctionType, function: Callable) -> Callable:
    """Compile `function` now if its parts are compiled, so that no timing includes that."""
    if not all(map(is_jitted, parts)):
        return function
    if kind.signature in getattr(function, "nopython_signatures", ()):
        return function
    return njit(kind.signature, error_model="numpy")(getattr(function, "py_func", function))


def _with_data(given: Callable) -> Callable:
    if _arity(given) == 3:
        return given

    def ignoring_data(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> float:
        return given(theta, rng)

    return njit(ignoring_data) if is_jitted(given) else ignoring_data


def _in_place(given: Callable) -> Callable:
    return _like([given], UPDATE, _with_data(given))


def _assigning(index: int, given: Callable) -> Callable:
    conditional = _with_data(given)

    def assign(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
        theta[index] = conditional(theta, data, rng)

    return _like([given], UPDATE, assign)


def _then(first: Callable, second: Callable) -> Callable:
    def both(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
        first(theta, data, rng)
        second(theta, data, rng)

    return _like([first, second], UPDATE, both)


@update
def no_update(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    pass


@kernel(DENSITY, VECTOR, VECTOR, VECTOR, MATRIX)
def _evaluate(
    log_density: Callable,
    data: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    theta, heights = np.empty(values.shape[0]), np.empty(values.shape[1])
    for i in range(heights.size):
        inside = True
        for j in range(theta.size):
            theta[j] = values[j, i]
            inside &= lower[j] < theta[j] < upper[j]
        heights[i] = log_density(theta, data) if inside else -np.inf
    return heights
