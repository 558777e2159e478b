"""A whole class's draws, against one reference."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

from bayes_epi.answers.questions import Questions
from bayes_epi.catalogue import DEFAULT_CHAINS, DEFAULT_SEED, DEFAULT_TIME_LIMIT, DEFAULT_TOLERANCE
from bayes_epi.draws import Draws
from bayes_epi.engines.settings import Settings
from bayes_epi.errors import InputError
from bayes_epi.models.problem import Problem
from bayes_epi.priors import PriorChoice
from bayes_epi.result import Result
from bayes_epi.roll import Entry, Roll
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.verdict.judge import FALSE_ALARM
from bayes_epi.workflows.examiner import Examiner, known_method, model_code, standard
from bayes_epi.workflows.scripts import run_scripts
from bayes_epi.workflows.sources import Reader
from bayes_epi.workflows.submissions import Sorter, Submission

log = logging.getLogger(__name__)

LONGEST_ERROR = 1_000  # characters; a script can raise an error of any length


def check_each(
    sources: Any,
    model: Any = None,
    data: Any = None,
    *,
    time_limit: float = DEFAULT_TIME_LIMIT,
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
) -> Roll:
    """`check` for each author of a class. Work that cannot be read costs only its own row.

    sources     a folder with a file or subfolder for each author, a list of such paths, or a dict
                from names to anything that `check` takes
    time_limit  seconds for all the chains of one script, which runs in a process of its own

    The other arguments are those of `check`, and apply to every author.
    """
    if not isinstance(time_limit, Real) or not time_limit > 0:
        raise InputError(f"--time-limit must be a number of seconds above 0, not {time_limit!r}.")
    Settings(length, chains, seed, tolerance, cache)  # refuses bad ones once, not in every row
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
    trusted = reference if isinstance(reference, list | tuple) else [reference]
    sorter = Sorter([model, data, *trusted, options.get("inits"), options.get("neighbours")])
    submissions = sorter.submissions(sources)
    options |= {"columns": columns, "prior": prior}
    problem = standard(model, data, options, reference, reference_warmup, reader)
    questions = Questions(derive or {}, predict or {})
    questions.require_answerable(problem)
    author = Author(method, model_code(model, data, options), problem.density is not None)

    read = _read_all(submissions, reader, problem, float(time_limit))
    found = _examine_all(read, Examiner(problem, settings, questions, author, include_data))
    outcomes = {each.name: _outcome(each, found[each.name]) for each in submissions}
    return Roll(problem.describe(False).title, outcomes, FALSE_ALARM, sorter.left_out)


def _read_all(
    submissions: Sequence[Submission], reader: Reader, problem: Problem, time_limit: float
) -> dict[str, Draws | InputError]:
    """Files come first, since a script might write over one."""

    def read(submission: Submission) -> Draws:
        if submission.error:
            raise InputError(submission.error)
        return reader.match(reader.read(list(submission.files) or submission.held), problem)

    log.info("reading the work of %d authors", len(submissions))
    found = {
        each.name: _contained(partial(read, each)) for each in submissions if not each.function
    }
    scripts = [each for each in submissions if each.function]
    return found | run_scripts(scripts, reader, problem, time_limit)


def _examine_all(
    read: Mapping[str, Draws | InputError], examiner: Examiner
) -> dict[str, Result | InputError]:
    found: dict[str, Result | InputError] = {}
    examine = None
    for number, (name, draws) in enumerate(read.items(), 1):
        if isinstance(draws, InputError):
            found[name] = draws
            continue
        # Outside `_contained`: trouble with the model is no one author's.
        examine = examine or examiner.for_many()
        log.info("checking author %d of %d", number, len(read))
        found[name] = _contained(partial(examine, draws))
    return found


def _contained[T](work: Callable[[], T]) -> T | InputError:
    try:
        return work()
    except InputError as error:
        return InputError(str(error))  # without the traceback, which keeps the draws in memory
    except Exception as error:  # whatever one author's work sets off, the others get a verdict
        return InputError(f"{type(error).__name__}: {error}. Check it alone to see where.")


def _outcome(submission: Submission, found: Result | InputError) -> Entry:
    if isinstance(found, Result):
        return Entry(submission.sources, found)
    error = str(found)
    cut = f"{error[:LONGEST_ERROR]}…" if len(error) > LONGEST_ERROR else error
    return Entry(submission.sources, error=cut)
