"""What a hand-written sampler is given: a density, its bounds, and any conditionals."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import is_jitted, register_jitable, typeof_impl

from bayes_epi.errors import InputError, NotApplicable

VECTOR = types.float64[::1]
MATRIX = types.float64[:, ::1]
OUTPUT = types.float64[:, :]
RNG = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")

# With fixed signatures one compiled loop serves every model, and stays in Numba's disk cache.
DENSITY = types.FunctionType(types.float64(VECTOR, VECTOR))
UPDATE = types.FunctionType(types.void(VECTOR, VECTOR, RNG))
# Of one row's (y, size, eta, extra): its log likelihood, its slope in eta and minus its bend.
ROW_TERM = types.FunctionType(types.UniTuple(types.float64, 3)(*[types.float64] * 4))

type Bounds = Mapping[str, tuple[float | None, float | None]]


# Counting references to arrays would cost these small functions more than their arithmetic, so
# `_nrt=False` turns that off. In return they cannot allocate. Numba's cache does not notice an
# edit to a helper in another file: delete the __pycache__ folders after one.
_LEAN: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
density = njit(DENSITY.signature, cache=True, **_LEAN)
update = njit(UPDATE.signature, cache=True, **_LEAN)
row_term = njit(ROW_TERM.signature, cache=True, **_LEAN)
helper = register_jitable(forceinline=True, **_LEAN)


def kernel(*arguments: types.Type, lean: bool = False) -> Callable[[Callable], Callable]:
    """Compile a sampling loop. It releases the GIL, so that chains run side by side.

    It compiles at once, so a loop that stands above its helpers is passed here after them.
    A `lean` loop counts no references, and cannot allocate.
    """
    options: dict[str, Any] = _LEAN | {"_nrt": not lean}
    return njit(arguments, cache=True, nogil=True, **options)


class BoundedDensity(NamedTuple):
    """The part of a `Target` that a sampling loop needs, in a form that Numba can take.

    Numba takes its word that the arrays are contiguous floats, as a `Target`'s are.
    """

    log_density: Callable  # of (theta, data)
    data: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


BOUNDED_DENSITY = types.NamedTuple((DENSITY, VECTOR, VECTOR, VECTOR), BoundedDensity)


@typeof_impl.register(BoundedDensity)
def _type_of_bounded_density(value: BoundedDensity, context: object) -> types.Type:
    """Inside a tuple, Numba would give each model's density a type of its own."""
    return BOUNDED_DENSITY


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
    gradient(theta, data)          of `log_density`. With it, NUTS can be the target's reference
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
    gradient: Callable | None = None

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
            return _compiled_like([given], DENSITY, given)
        return _compiled_like([given], DENSITY, lambda theta, data: given(theta))

    @cached_property
    def gradient_function(self) -> Callable:
        """`gradient`, as a function of theta alone."""
        if (given := self.gradient) is None:
            raise NotApplicable("it needs a gradient")
        if _arity(given) == 2:
            return lambda theta: given(theta, self.data)
        return given

    @cached_property
    def bounded_density(self) -> BoundedDensity:
        return BoundedDensity(self.density_function, self.data, self.lower, self.upper)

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
        evaluate = loop_for(_evaluate, self.density_function)
        return evaluate(self.bounded_density, np.ascontiguousarray(values, dtype=float))


def loop_for(loop: Callable, *functions: Callable) -> Callable:
    """The compiled loop, or its own source run by Python if it must call plain Python."""
    return loop if all(map(is_jitted, functions)) else getattr(loop, "py_func", loop)


def signature_of(function: Callable) -> inspect.Signature:
    """Whether it is plain Python or compiled."""
    return inspect.signature(getattr(function, "py_func", function))


def _arity(function: Callable) -> int:
    parameters = signature_of(function).parameters.values()
    return sum(p.default is p.empty or p.name == "data" for p in parameters)


def _compiled_like(
    sources: list[Callable], kind: types.FunctionType, function: Callable
) -> Callable:
    """Compile `function` now if its sources are compiled, so that no timing includes that."""
    if not all(map(is_jitted, sources)):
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
    return _compiled_like([given], UPDATE, _with_data(given))


def _assigning(index: int, given: Callable) -> Callable:
    conditional = _with_data(given)

    def assign(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
        theta[index] = conditional(theta, data, rng)

    return _compiled_like([given], UPDATE, assign)


def _then(first: Callable, second: Callable) -> Callable:
    def both(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
        first(theta, data, rng)
        second(theta, data, rng)

    return _compiled_like([first, second], UPDATE, both)


@update
def no_update(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    pass


@helper
def is_inside(target: BoundedDensity, theta: np.ndarray) -> bool:
    inside = True
    for j in range(theta.size):
        inside &= target.lower[j] < theta[j] < target.upper[j]
    return inside


@kernel(BOUNDED_DENSITY, MATRIX)
def _evaluate(target: BoundedDensity, values: np.ndarray) -> np.ndarray:
    size, points = values.shape
    log_density, data = target.log_density, target.data
    theta, log_densities = np.empty(size), np.empty(points)
    for i in range(points):
        for j in range(size):
            theta[j] = values[j, i]
        log_densities[i] = log_density(theta, data) if is_inside(target, theta) else -np.inf
    return log_densities
