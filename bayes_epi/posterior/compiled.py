"""A PyMC model as Numba functions of one flat vector.

A "position" holds the model's free variables on PyMC's unbounded scale. A discrete variable is its
coordinate rounded, so each value fills a cell of width 1, and any sampler without a gradient can
walk over it.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numba import njit
from pymc.logprob.utils import replace_rvs_by_values
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.scan.op import Scan

from bayes_epi.draws import SLASH, Draws, element_names, split_name
from bayes_epi.errors import InputError
from bayes_epi.posterior.fingerprint import arrays_in, digest_graph
from bayes_epi.posterior.jit import jitted, over_columns, quietly
from bayes_epi.posterior.parts import MOST_DERIVED, MOST_PARAMETERS, MOST_ROWS_TOLD_APART
from bayes_epi.posterior.target import DENSITY

ELEMENT_COST, LOOP_COST = 12.0, 30.0  # nanoseconds: of one element, and of one operation in a scan


class CompiledModel:
    @quietly()
    def __init__(
        self,
        model: pm.Model,
        variables: Sequence[str] | None = None,
        own_names: tuple[str, ...] = (),
    ) -> None:
        """`own_names` are for the elements of `variables`. Such a model has its own size limit."""
        self.model = model
        _refuse_unsupported(model)
        start = model.initial_point(random_seed=0)
        parts = [np.asarray(start[value.name], dtype=float) for value in model.value_vars]
        self.start = np.concatenate([part.ravel() for part in parts])
        if self.start.size > MOST_PARAMETERS and not own_names:
            raise InputError(
                f"The model has {self.start.size:,} parameters; the limit is {MOST_PARAMETERS:,}."
            )
        kinds = [value in model.discrete_value_vars for value in model.value_vars]
        self.is_discrete = np.repeat(kinds, [part.size for part in parts])  # by coordinate
        self._position = pt.dvector("position", shape=(self.start.size,))
        self._values = _unpack(self._position, model.value_vars, [part.shape for part in parts])

        candidates = [*model.free_RVs, *_not_random(model, model.deterministics)]
        self._graphs = {
            variable.name: graph
            for variable, graph in zip(
                candidates, self._of_position(model.replace_rvs_by_values(candidates)), strict=True
            )
        }
        self.shapes = self._shapes_of(self._graphs)
        self.free_variables = tuple(rv.name for rv in model.free_RVs)
        self.discrete_variables = tuple(rv.name for rv in _discrete(model))
        self.variables = tuple(n.replace("/", SLASH) for n in variables or self._worth_reporting())
        self.names = own_names or self._elements(self.variables)
        self.free_names = self._elements(self.free_variables)
        self.discrete_names = self._elements(self.discrete_variables)
        self._prior_draws: dict[str, Any] = {}

    @cached_property
    def cost(self) -> float:
        """Roughly the nanoseconds that one density takes, judged by its arrays and its loops."""
        elements = self.start.size + sum(a.size for a in arrays_in([self._log_density]))
        return 200.0 + ELEMENT_COST * elements + LOOP_COST * self._operations_in_loops()

    @quietly()
    def _operations_in_loops(self) -> float:
        nodes = {variable.owner for variable in ancestors([self._log_density]) if variable.owner}
        if not (loops := [node for node in nodes if isinstance(node.op, Scan)]):
            return 0.0
        steps = pytensor.function(
            [self._position],
            [loop.inputs[0] for loop in loops],
            mode="FAST_COMPILE",
            on_unused_input="ignore",
        )(self.start)
        sizes = [len(loop.op.fgraph.apply_nodes) for loop in loops]
        return float(np.dot(steps, sizes))

    @cached_property
    def without_gradient(self) -> str | None:
        """Why NUTS cannot sample this model, if it cannot."""
        if self.discrete_variables:
            return f"{self.discrete_variables[0]} is discrete"
        return "the model has no gradient" if self._gradient is None else None

    @cached_property
    def log_density_and_gradient(self) -> tuple[Callable, tuple]:
        """A jitted f(position, *data) giving the log density and its gradient, and that data."""
        if self._gradient is None:
            raise InputError("NUTS needs the model's gradient, and it has none.")
        return jitted(self._position, self._gradient)

    @cached_property
    def log_density(self) -> Callable:
        """The log density of a position, as the hand-written samplers take it."""
        function, data = jitted(self._position, [self._log_density])
        if not self.discrete_variables:
            return njit(DENSITY.signature)(lambda position, _: function(position, *data)[0].item())
        prior, prior_data = jitted(self._position, [self._log_prior_of_discrete])

        @njit(DENSITY.signature)
        def guarded(position: np.ndarray, _: np.ndarray) -> float:
            # A label that its prior rules out must never be used as an index.
            if not prior(position, *prior_data)[0].item() > -np.inf:
                return -np.inf
            return function(position, *data)[0].item()

        return guarded

    def expand(self, positions: np.ndarray) -> np.ndarray:
        """The reported quantities, one row for each of `names`, at each column of `positions`."""
        return self._where_allowed(self._expand, positions, np.nan)

    def positions(self, draws: Draws) -> np.ndarray | None:
        """The inverse of `expand`. None if the draws lack a free variable."""
        if not set(self.free_names) <= set(draws.names):
            return None
        return self._unconstrain(np.ascontiguousarray(draws.select(self.free_names).values))

    def log_terms(self, positions: np.ndarray) -> np.ndarray:
        """On the natural scale: each free variable's log prior, and last the log likelihood."""
        terms = self._where_allowed(self._log_terms, positions, -np.inf)
        return np.where(np.isnan(terms), -np.inf, terms)

    @cached_property
    @quietly()
    def row_names(self) -> list[str]:
        """The likelihood's elements, unless there are too many to tell apart."""
        shapes = self._shapes_of(self._row_graphs)
        if sum(np.prod(shape) for shape in shapes.values()) > MOST_ROWS_TOLD_APART:
            return []
        return [row for name, shape in shapes.items() for row in element_names(name, shape)]

    def log_rows(self, positions: np.ndarray) -> np.ndarray:
        """The log likelihood of each of `row_names`."""
        return self._where_allowed(self._log_rows, positions, -np.inf)

    @quietly()
    def observations(self) -> dict[str, np.ndarray]:
        """Each observed variable's data, flat."""
        values = {rv.name: self.model.rvs_to_values[rv] for rv in self.model.observed_RVs}
        return {name: value.eval(mode="FAST_COMPILE").ravel() for name, value in values.items()}

    @quietly()
    def simulate(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """New data for each observed variable, shaped (position, observation)."""
        observed = self.model.observed_RVs
        given = {rv: rv.type.filter_variable(self._graphs[rv.name]) for rv in self.model.free_RVs}
        graphs = graph_replace(observed, given, strict=False)
        function = pm.compile(
            [self._position], graphs, random_seed=0, mode="FAST_COMPILE", on_unused_input="ignore"
        )
        sets = zip(*(function(position) for position in positions.T), strict=True)
        return {
            rv.name: np.array([each.ravel() for each in new], dtype=float)
            for rv, new in zip(observed, sets, strict=True)
        }

    @cached_property
    def supports(self) -> dict[str, tuple[float, float]]:
        """The fixed bounds of free scalars, found by sending coordinates far out."""
        size, found = self.start.size, {}
        # Singly, and together too, because one variable may set another's bounds.
        signs = np.random.default_rng(0).choice([-1, 1], (size, 64))
        directions = np.c_[np.eye(size), np.ones(size), signs] * ~self.is_discrete[:, None]
        ends = []
        for reach in (-300, -200, 200, 300):
            values = self.expand(self.start[:, None] + reach * directions)
            ends.append(np.array([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)]))
        with np.errstate(invalid="ignore"):
            near, far = np.array(ends[1:3]), np.array(ends[::3])
            limits = [
                (f(near[:, i], axis=0), f(far[:, i], axis=0))
                for i, f in enumerate((np.min, np.max))
            ]
            low, high = (
                np.where(abs(a - b) < 1e-12 * (1 + abs(a)), b.round(30), sign * np.inf)
                for (a, b), sign in zip(limits, (-1, 1), strict=True)
            )
        for name, *bounds in zip(self.names, low, high, strict=True):
            if name in self.free_names and bounds[0] < bounds[1] and np.isfinite(bounds).any():
                found[name] = float(bounds[0]), float(bounds[1])
        return found

    @quietly()
    def prior_draws(self, name: str) -> np.ndarray | None:
        variable, index = split_name(name)
        if variable not in self.free_variables:
            return None
        if variable not in self._prior_draws:
            try:
                draws = pm.draw(self.model[variable], 4_000, random_seed=0, mode="FAST_COMPILE")
            except (NotImplementedError, ValueError):  # improper, or too vague to draw from
                draws = None
            self._prior_draws[variable] = draws
        draws = self._prior_draws[variable]
        return None if draws is None else draws[:, *index]

    def fingerprint(self) -> str | None:
        """A digest of the graph and its data. None if it calls code that we cannot see into."""
        digest = hashlib.sha256(repr(self.names).encode() + self.start.tobytes())
        outputs = [self._log_density, *(self._graphs[name] for name in self.variables)]
        return digest.hexdigest() if digest_graph(outputs, digest) else None

    @cached_property
    @quietly()
    def _log_density(self) -> pt.TensorVariable:
        return self._of_position([self.model.logp()])[0]

    @cached_property
    @quietly()
    def _gradient(self) -> list[Any] | None:
        """The log density and its gradient, if it has one."""
        log_density = rewrite_pregrad(self._log_density)
        try:
            return [log_density, pt.grad(log_density, self._position, disconnected_inputs="ignore")]
        except (NotImplementedError, pytensor.gradient.NullTypeGradError):
            return None

    @cached_property
    @quietly()
    def _log_prior_of_discrete(self) -> pt.TensorVariable:
        return self._of_position([self.model.logp(_discrete(self.model))])[0]

    @cached_property
    def _discrete_priors(self) -> Callable:
        return over_columns(self._position, [self._log_prior_of_discrete], 1)

    def _where_allowed(self, function: Callable, positions: np.ndarray, fill: float) -> np.ndarray:
        """`function` at each column, but `fill` where a discrete variable is out of its range."""
        positions = np.ascontiguousarray(positions)
        if not self.discrete_variables:
            return function(positions)
        allowed = self._discrete_priors(positions)[0] > -np.inf
        values = function(np.where(allowed, positions, self.start[:, None]))
        return np.where(allowed, values, fill)

    @cached_property
    def _expand(self) -> Callable:
        graphs = [self._graphs[name] for name in self.variables]
        return over_columns(self._position, graphs, len(self.names))

    @cached_property
    @quietly()
    def _log_terms(self) -> Callable:
        model = self.model
        priors = model.logp(model.free_RVs, jacobian=False, sum=False)
        terms = self._of_position([*(prior.sum() for prior in priors), model.datalogp])
        return over_columns(self._position, terms, len(terms))

    @cached_property
    @quietly()
    def _row_graphs(self) -> dict[str, Any]:
        observed = [*self.model.observed_RVs, *self.model.potentials]
        terms = self._of_position(self.model.logp(observed, sum=False)) if observed else []
        return {variable.name: term for variable, term in zip(observed, terms, strict=True)}

    @cached_property
    def _log_rows(self) -> Callable:
        return over_columns(self._position, [*self._row_graphs.values()], len(self.row_names))

    @cached_property
    @quietly()
    def _unconstrain(self) -> Callable:
        model = self.model
        flat = pt.dvector("natural", shape=(len(self.free_names),))
        natural = _unpack(flat, model.free_RVs, [self.shapes[n] for n in self.free_variables])
        parts = []
        for rv in map(model.values_to_rvs.get, model.value_vars):
            transform = model.rvs_to_transforms[rv]
            parts.append(transform.forward(natural[rv], *rv.owner.inputs) if transform else rv)
        return over_columns(
            flat, replace_rvs_by_values(parts, rvs_to_values=natural), self.start.size
        )

    def _of_position(self, graphs: Sequence[Any]) -> list[Any]:
        return list(graph_replace(list(graphs), self._values, strict=False))

    def _shapes_of(self, graphs: dict[str, Any]) -> dict[str, tuple[int, ...]]:
        shapes = pytensor.function(
            [self._position],
            [graph.shape for graph in graphs.values()],
            mode="FAST_COMPILE",
            on_unused_input="ignore",
        )(self.start)
        return {name: tuple(map(int, shape)) for name, shape in zip(graphs, shapes, strict=True)}

    def _elements(self, variables: Sequence[str]) -> tuple[str, ...]:
        names = (n for name in variables for n in element_names(name, self.shapes[name]))
        return tuple(name.replace(SLASH, "/") for name in names)  # PyMC refuses a slash

    def _worth_reporting(self) -> list[str]:
        derived = [name for name in self.shapes if name not in self.free_variables]
        while sum(np.prod(self.shapes[name]) for name in derived) > MOST_DERIVED:
            derived.remove(max(derived, key=lambda name: np.prod(self.shapes[name])))
        return [*self.free_variables, *derived]


def _refuse_unsupported(model: pm.Model) -> None:
    if not model.free_RVs:
        raise InputError("The model has no unobserved variable, so there is nothing to sample.")
    for rv in _discrete(model):
        if getattr(rv.owner.op, "ndim_supp", 0):
            raise InputError(
                f"The elements of {rv.name} are discrete and tied together, so none can be moved "
                "alone. Sum it out of the model, or write it as a chain of binomials."
            )


def _discrete(model: pm.Model) -> list[Any]:
    return [model.values_to_rvs[value] for value in model.discrete_value_vars]


def _not_random(model: pm.Model, deterministics: Sequence[Any]) -> list[Any]:
    """Those that the free variables fix, without a fresh random draw of their own."""
    known = model.basic_RVs

    def draws_afresh(variable: Any) -> bool:
        sources = ancestors([variable], blockers=known)
        return any(isinstance(v.type, pytensor.tensor.random.type.RandomType) for v in sources)

    return [variable for variable in deterministics if not draws_afresh(variable)]


def _unpack(flat: Any, variables: Sequence[Any], shapes: Sequence[tuple]) -> dict[Any, Any]:
    pieces, first = {}, 0
    for variable, shape in zip(variables, shapes, strict=True):
        size = int(np.prod(shape))
        piece = flat[first : first + size].reshape(shape) if shape else flat[first]
        if variable.dtype in pt.type.discrete_dtypes:
            piece = pt.floor(piece + 0.5)
        pieces[variable] = variable.type.filter_variable(piece.astype(variable.dtype))
        first += size
    return pieces
