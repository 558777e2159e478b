"""Check a sampler's parts one by one, which tells a wrong model from a wrong sampler.

A "point" is a dict of the model's free variables. Your function may take the point, or take the
variables by name.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayes_epi.catalogue import DEFAULT_CHAINS, DEFAULT_SEED, DEFAULT_TOLERANCE
from bayes_epi.draws import Draws, element_names, variables
from bayes_epi.engines.settings import Settings
from bayes_epi.errors import InputError
from bayes_epi.models.lookup import define
from bayes_epi.models.problem import Problem
from bayes_epi.posterior.target import Target, signature_of
from bayes_epi.result import Finding
from bayes_epi.samplers.chains import random_streams
from bayes_epi.verdict import components
from bayes_epi.verdict.causes.exact.functions import compare_densities
from bayes_epi.verdict.causes.exact.model import Model, or_nan
from bayes_epi.verdict.reference import Reference
from bayes_epi.wording import engine_name, listed
from bayes_epi.workflows.reference import reference_for

POINTS = 200

type Point = dict[str, Any]


def check_density(log_density: Callable | Target, model: Any, **options: Any) -> Finding:
    """Does `log_density(point)` equal the model's on the natural scale, up to a constant?"""
    problem, reference = _prepare(model, options)
    draws = reference.draws.thinned(POINTS).select(problem.free_names)
    if isinstance(log_density, Target):
        if set(log_density.names) != set(draws.names):
            raise InputError(f"The target must have the parameters {', '.join(draws.names)}.")
        theirs = partial(_at_each_column, log_density)
    else:
        theirs = partial(_at_each_point, _caller(log_density, draws), draws)
    assert problem.density is not None  # `_prepare` has made sure
    ours = Model(problem.density, problem.free_names, problem.supports())
    return compare_densities(theirs, ours, draws)


def _at_each_column(target: Target, draws: Draws) -> np.ndarray:
    return target.log_density_at(draws.select(target.names).values)


def _at_each_point(call: Callable, posterior: Draws, draws: Draws) -> np.ndarray:
    """It is also tried outside the `posterior` draws, where it is entitled to fail."""
    try:
        return np.array([np.sum(call(point)) for point in _points(draws)], dtype=float)
    except Exception:
        if draws is posterior:
            raise
        return np.full(draws.size, np.nan)


def check_conditionals(conditionals: Mapping[str, Callable], model: Any, **options: Any) -> Finding:
    """Does each full conditional change as the joint density does (Grosse and Duvenaud 2014)?

    `conditionals[name](point)` returns a SciPy distribution, or a log density of the new value.
    """
    problem, reference = _prepare(model, options)
    draws = reference.draws.thinned(POINTS).select(problem.free_names)
    points, joint = _points(draws), _log_density(problem, draws)
    if not conditionals or not set(conditionals) <= set(points[0]):
        raise InputError(f"Give conditionals for some of {', '.join(points[0])}.")
    ratios, spilt, supports = {}, dict.fromkeys(conditionals, 0.0), problem.supports()
    for name, conditional in conditionals.items():
        call, theirs = _caller(conditional, draws), []
        moved = [point | {name: points[i - 1][name]} for i, point in enumerate(points)]
        elements = element_names(name, np.shape(points[0][name]))
        bounds = np.array([supports.get(each, (-np.inf, np.inf)) for each in elements]).T
        low, high = bounds.reshape(2, *np.shape(points[0][name]))
        for point, other in zip(points, moved, strict=True):
            given = call(point)
            if not callable(log_density := getattr(given, "logpdf", given)):
                raise InputError(
                    f"The conditional of {name} must return a SciPy distribution or a log density "
                    "function. To check a function that returns draws, use check_step."
                )
            if hasattr(given, "sf"):
                spilt[name] += np.max(given.cdf(low) + given.sf(high)) / len(points)
            theirs.append(np.sum(log_density(other[name])) - np.sum(log_density(point[name])))
        ours = _log_density(problem, _gathered(moved, draws)) - joint
        ratios[name] = np.array(theirs, dtype=float), np.asarray(ours)
    return components.compare_ratios(ratios, spilt, magnitude=float(np.abs(joint).max()))


def check_step(
    step: Callable,
    model: Any,
    *,
    steps: int = 10,
    points: int = 20_000,
    tolerance: float = DEFAULT_TOLERANCE,
    **options: Any,
) -> Finding:
    """Do posterior draws stay posterior draws after `steps` calls of `step(point, rng)`?

    `step` returns the new point, or the variables that it changed. (Geweke 2004; Gandy and
    Scott 2020.)
    """
    if steps < 1 or points < 100:
        raise InputError("Use at least 1 step and 100 points.")
    (rng,) = random_streams("step", options.get("seed", DEFAULT_SEED), 1)
    problem, reference = _prepare(model, options, needs_density=False)
    if reference.flaw:
        return Finding("inconclusive", f"The reference cannot be trusted: {reference.flaw}.")
    before = reference.draws.thinned(points).select(problem.free_names)
    call, moved = _caller(step, before, stepping=True), _points(before)
    for point in moved:
        for _ in range(steps):
            change = call(point, rng)
            if not isinstance(change, Mapping) or not set(change) <= set(point):
                raise InputError(f"The step must return a dict of some of {', '.join(point)}.")
            point.update(change)
    return components.compare_step(before, _gathered(moved, before), reference, tolerance)


def _prepare(
    model: Any, options: dict[str, Any], needs_density: bool = True
) -> tuple[Problem, Reference]:
    seed, cache = options.pop("seed", DEFAULT_SEED), options.pop("cache", True)
    settings = Settings(None, DEFAULT_CHAINS, seed, DEFAULT_TOLERANCE, cache)
    problem = define(model, **options)
    if needs_density and problem.density is None:
        engine = engine_name(problem.engine.name)
        raise InputError(f"{engine} does not reveal this model's density. Use a PyMC model.")
    return problem, reference_for(
        problem, settings, settings.reference_ess(len(problem.free_names))
    )[0]


def _log_density(problem: Problem, draws: Draws) -> np.ndarray:
    """`_prepare` has made sure of the density, and the draws hold every free parameter."""
    return or_nan(problem.density.log_density(draws) if problem.density else None, draws)


def _points(draws: Draws) -> list[Point]:
    arrays = {name: a.reshape(-1, *a.shape[2:]) for name, a in draws.arrays().items()}
    return [{name: a[i].copy() for name, a in arrays.items()} for i in range(draws.size)]


def _gathered(points: list[Point], like: Draws) -> Draws:
    rows = [np.concatenate([np.ravel(value) for value in point.values()]) for point in points]
    if any(row.size != len(like.names) for row in rows):
        raise InputError("Each variable must keep the shape that it has in the model.")
    return replace(like, values=np.array(rows, dtype=float).T.copy())


def _caller(function: Callable, draws: Draws, stepping: bool = False) -> Callable:
    """Call with the point, or with its variables by name if the function asks for those."""
    signature = signature_of(function)
    known, also = [*variables(draws.names)], ["rng"] * stepping
    asked = [
        n for n, p in signature.parameters.items() if p.default is p.empty or n in known + also
    ]
    if set(asked) <= {*known, *also}:
        return lambda point, *rng: function(
            **{name: rng[0] if name == "rng" else point[name] for name in asked}
        )
    try:
        signature.bind("point", *also)
    except TypeError:
        raise InputError(
            f"The function takes {listed(asked)}. It must take some of {listed(known + also, 20)}, "
            f"by those names, or else ({', '.join(['point', *also])}), where the point is a dict."
        ) from None
    return lambda point, *rng: function(dict(point), *rng)
