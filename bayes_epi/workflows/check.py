"""Somebody's draws, against NUTS."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bayes_epi.answers.questions import Questions
from bayes_epi.catalogue import DEFAULT_CHAINS, DEFAULT_SEED, DEFAULT_TOLERANCE, MODELS
from bayes_epi.engines.settings import Settings
from bayes_epi.garbage import collected_seldom
from bayes_epi.io.draws import Supplied
from bayes_epi.models.user.bugs_model import BugsModel, is_bugs_file
from bayes_epi.models.user.stan_model import StanModel, is_stan_file
from bayes_epi.priors import PriorChoice
from bayes_epi.result import Result
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.workflows.each import check_each
from bayes_epi.workflows.examiner import Examiner, known_method, model_code, standard
from bayes_epi.workflows.ports import as_a_port, original_draws, takes_data
from bayes_epi.workflows.sources import Reader

log = logging.getLogger(__name__)


@collected_seldom()
def check(
    draws: Any,
    model: Any = None,
    data: Any = None,
    *,
    reference: Any = None,
    reference_warmup: int = 0,
    columns: Mapping[str, str] | None = None,
    prior: PriorChoice = None,
    derive: Mapping[str, str] | None = None,
    predict: Mapping[str, Any] | None = None,
    mapping: Mapping[str, str] | None = None,
    names: Sequence[str] | None = None,
    only: Sequence[str] | None = None,
    weights: str | None = None,
    log_weights: str | None = None,
    log_density: str | None = None,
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
              a chain, or the BUGS or Stan file of which `model` is a port
    reference trusted draws in place of a model; `reference_warmup` is dropped from each chain
    mapping   model parameters as expressions of the draws' columns: {"sigma2": "1/tau"}
    names     names for columns that have none
    only      the parameters to compare, if not all that match
    weights   the column that holds each draw's weight; `log_weights`, its logarithm
    log_density  the column that holds the sampler's own log density, or "none"
    method    what kind of sampler it is, so that only mistakes which it can make are offered
    warmup    draws to drop from the start of each chain
    thin      keep every so many
    length    the draws per chain to ask of a function; `chains` is how often it is run

    The other arguments are those of `run`. With `each=True`, this is `check_each`.
    """
    if options.pop("each", False):
        arguments = dict(locals())  # nothing but the arguments is defined yet
        del arguments["draws"], arguments["options"]
        return check_each(draws, **arguments, **options)  # type: ignore[return-value]
    theirs = Settings(length, chains, seed, tolerance, cache)
    settings = Settings(None, DEFAULT_CHAINS, seed, tolerance, cache)
    reader = Reader(
        mapping=mapping,
        names=names,
        only=only,
        weights=weights,
        log_weights=log_weights,
        log_density=log_density,
        warmup=warmup,
        thin=thin,
        length=length,
        chains=chains,
        seed=seed,
    )
    method = known_method(method)
    original: BugsModel | StanModel | None = None
    if is_bugs_file(draws):
        bugs_options = {name: options.pop(name, None) for name in ("monitor", "inits")}
        built_in = str(model) in MODELS  # then `columns` names its roles, not the BUGS nodes
        original = BugsModel(Path(draws), data, None if built_in else columns, **bugs_options)
        if not (built_in or is_bugs_file(model)):
            data = columns = None
    elif is_stan_file(draws):
        original = StanModel(Path(draws), data)
        if not takes_data(model):
            data = None
    options |= {"columns": columns, "prior": prior}
    problem = standard(model, data, options, reference, reference_warmup, reader)
    questions = Questions(derive or {}, predict or {})
    questions.require_answerable(problem)
    if original:
        supplied = Supplied(original_draws(original, theirs), str(draws), base=0)
    else:
        log.info("reading the draws")
        supplied = reader.read(draws)
    matched = reader.match(supplied, problem)
    del supplied
    author = Author(method, model_code(model, data, options), problem.density is not None)
    result = Examiner(problem, settings, questions, author, include_data).examine(matched)
    if original:
        return as_a_port(result, original, problem, same_names=not mapping)
    return result
