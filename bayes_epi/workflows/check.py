"""Somebody's draws, against NUTS."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bayes_epi.answers.questions import Questions
from bayes_epi.catalogue import DEFAULT_CHAINS, DEFAULT_SEED, DEFAULT_TOLERANCE, METHODS, MODELS
from bayes_epi.diagnostics import rough_ess
from bayes_epi.engines.settings import Settings
from bayes_epi.errors import InputError
from bayes_epi.io.draws import Supplied, match, read_draws
from bayes_epi.models.lookup import define
from bayes_epi.models.user.bugs_model import BugsModel, is_bugs_file
from bayes_epi.models.user.code import load_function, names_a_function
from bayes_epi.priors import PriorChoice
from bayes_epi.result import Result
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.verdict.judge import FALSE_ALARM
from bayes_epi.workflows.checker import Checker
from bayes_epi.workflows.conclude import conclude
from bayes_epi.workflows.reference import reference_for

log = logging.getLogger(__name__)

PORT = {
    "agree": "The port is faithful to {name}, from which JAGS made the draws. {reason}",
    "disagree": "The port has another posterior than {name}, from which JAGS made the draws. "
    "{reason} Remember that dnorm takes a precision, where pm.Normal takes an sd.",
}


def check(
    draws: Any,
    model: Any,
    data: Any = None,
    *,
    columns: Mapping[str, str] | None = None,
    prior: PriorChoice = None,
    derive: Mapping[str, str] | None = None,
    predict: Mapping[str, Any] | None = None,
    mapping: Mapping[str, str] | None = None,
    names: Sequence[str] | None = None,
    only: Sequence[str] | None = None,
    weights: str | None = None,
    log_weights: str | None = None,
    method: str | None = None,
    warmup: int = 0,
    thin: int = 1,
    length: int | None = None,
    chains: int = DEFAULT_CHAINS,
    seed: int = DEFAULT_SEED,
    tolerance: float = DEFAULT_TOLERANCE,
    cache: bool = True,
    include_data: bool = False,
    **options: Any,
) -> Result:
    """Do `draws` come from the posterior of `model`? If not, why not?

    draws     arrays by name, a DataFrame, a DataTree, one or more paths, a function to run once
              a chain, or a BUGS file for JAGS to run
    mapping   model parameters as expressions of the draws' columns: {"sigma2": "1/tau"}
    names     names for columns that have none
    only      the parameters to compare, if not all that match
    weights   the column that holds each draw's weight; `log_weights`, its logarithm
    method    what kind of sampler it is, so that only mistakes which it can make are offered
    warmup    draws to drop from the start of each chain
    thin      keep every so many
    length    the draws per chain to ask of a function; `chains` is how often it is run

    The other arguments are those of `run`.
    """
    theirs = Settings(length, chains, seed, tolerance, cache)
    settings = Settings(None, DEFAULT_CHAINS, seed, tolerance, cache)
    if method is not None and (method := str(method).lower()) not in METHODS:
        raise InputError(f"No method is called {method!r}. Choose from {', '.join(METHODS)}.")
    original = None
    if is_bugs_file(draws):
        bugs_options = {name: options.pop(name, None) for name in ("monitor", "inits")}
        built_in = str(model) in MODELS  # then `columns` names its roles, not the BUGS nodes
        original = BugsModel(Path(draws), data, None if built_in else columns, **bugs_options)
        if not (built_in or is_bugs_file(model)):
            data = columns = None
    problem = define(model, data, columns=columns, prior=prior, **options)
    questions = Questions(derive or {}, predict or {})
    questions.require_answerable(problem)
    if original:
        sampled = original.engine.sample(theirs, 0)
        supplied = Supplied(sampled, str(draws), base=0)
    else:
        if isinstance(draws, str | Path) and names_a_function(str(draws)):
            draws = load_function(str(draws))
        log.info("reading the draws")
        supplied = read_draws(
            draws, warmup=warmup, thin=thin, chains=chains, seed=seed, length=length
        )
    matched = match(
        supplied,
        problem.names,
        problem.free_names,
        mapping=mapping,
        names=names,
        only=only,
        labels=problem.labels(),
        dims=problem.dims(),
        weights=weights,
        log_weights=log_weights,
    )
    del supplied
    with threadpool_limits(1):
        # Two sizes only, so that one reference serves many checks.
        ess = settings.reference_ess(len(problem.free_names))
        if rough_ess(matched) > 1.1 * settings.ess_range()[1]:
            ess = settings.reference_ess(len(problem.free_names), large=True)
        reference, cached = reference_for(problem, settings, ess)
        log.info("comparing")
        code = _model_code(model, data, {"columns": columns, "prior": prior, **options})
        author = Author(method, code, density_known=problem.density is not None)
        checker = Checker(problem, reference, settings, questions, author)
        fit = checker.assess("draws", matched, FALSE_ALARM)
        result = conclude(
            problem, settings, questions, reference, cached, [fit], None, include_data
        )
    if original and result.verdict in PORT:
        reason = PORT[result.verdict].format(name=original.path.name, reason=result.reason)
        result = replace(result, reason=reason)
    if original:
        return replace(result, versions=result.versions | original.engine.versions())
    return result


def _model_code(model: Any, data: Any, options: Mapping[str, Any]) -> str:
    """The arguments that name this model in Python. An object goes by the argument's name."""

    def written(name: str, value: Any) -> str:
        if isinstance(value, str | Path):
            return repr(str(value))
        items = [*value, *value.values()] if isinstance(value, dict) else value
        only_text = isinstance(items, list) and all(isinstance(item, str) for item in items)
        return repr(value) if only_text and name != "data" else name

    named = {"data": data} if data is not None else {}
    named |= {name: value for name, value in options.items() if value is not None and value != {}}
    return ", ".join([written("model", model), *(f"{n}={written(n, v)}" for n, v in named.items())])
