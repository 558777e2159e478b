"""One model and its reference, against which any number of sets of draws get a whole result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController, threadpool_limits

from bayes_epi.answers.questions import Questions
from bayes_epi.catalogue import METHODS
from bayes_epi.diagnostics import rough_ess
from bayes_epi.draws import Draws
from bayes_epi.engines.settings import Settings
from bayes_epi.errors import InputError
from bayes_epi.models.lookup import define
from bayes_epi.models.problem import Problem
from bayes_epi.result import Result
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.verdict.judge import FALSE_ALARM
from bayes_epi.workflows.checker import Checker
from bayes_epi.workflows.conclude import conclude, with_fit
from bayes_epi.workflows.reference import reference_for
from bayes_epi.workflows.sources import Reader
from bayes_epi.workflows.trusted import TrustedDraws


@dataclass(frozen=True)
class Examiner:
    problem: Problem
    settings: Settings
    questions: Questions
    author: Author
    include_data: bool = False

    def examine(self, draws: Draws) -> Result:
        # Two sizes only, so that one reference serves many checks.
        with threadpool_limits(1):
            large = rough_ess(draws) > 1.1 * self.settings.ess_range()[1]
        return self.for_many(large)(draws)

    def for_many(self, large: bool = False) -> Callable[[Draws], Result]:
        """Get the reference, and do once the work that is the same whatever the draws."""
        problem, settings, questions = self.problem, self.settings, self.questions
        threads = ThreadpoolController()  # finding the libraries is slow, so it is done once
        with threads.limit(limits=1):
            ess = settings.reference_ess(len(problem.free_names), large)
            reference, cached = reference_for(problem, settings, ess)
            shared = conclude(
                problem, settings, questions, reference, cached, [], None, self.include_data
            )
        checker = Checker(problem, reference, settings, questions, self.author)

        def examine(draws: Draws) -> Result:
            with threads.limit(limits=1):
                return with_fit(shared, reference, checker.assess("draws", draws, FALSE_ALARM))

        return examine


def standard(
    model: Any,
    data: Any,
    options: Mapping[str, Any],
    reference: Any,
    reference_warmup: int,
    reader: Reader,
) -> Problem:
    """What draws are held against: a model with its data and options, or trusted draws."""
    if (model is None) == (reference is None):
        raise InputError("Give a model, or trusted draws as the reference, but not both.")
    if reference is None:
        if reference_warmup:
            raise InputError("--reference-warmup is for the draws in --reference.")
        return define(model, data, **options)
    if data is not None or any(options.values()):
        raise InputError("With --reference there is no model, so leave out its data and options.")
    # Another seed, or two versions of one function would make the same errors.
    trusted = replace(reader, warmup=reference_warmup, thin=1, seed=reader.seed + 1)
    return TrustedDraws(trusted.read(reference), reader.names)


def known_method(method: str | None) -> str | None:
    if method is not None and (method := str(method).lower()) not in METHODS:
        raise InputError(f"No method is called {method!r}. Choose from {', '.join(METHODS)}.")
    return method


def model_code(model: Any, data: Any, options: Mapping[str, Any]) -> str:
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
