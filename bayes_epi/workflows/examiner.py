"""One model and its reference, against which any number of sets of draws get a whole result."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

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
from bayes_epi.workflows.conclude import conclude
from bayes_epi.workflows.reference import reference_for
from bayes_epi.workflows.sources import Reader


@dataclass(frozen=True)
class Examiner:
    problem: Problem
    settings: Settings
    questions: Questions
    author: Author
    include_data: bool = False

    def examine(self, draws: Draws) -> Result:
        problem, settings = self.problem, self.settings
        with threadpool_limits(1):
            # Two sizes only, so that one reference serves many checks.
            large = rough_ess(draws) > 1.1 * settings.ess_range()[1]
            ess = settings.reference_ess(len(problem.free_names), large)
            reference, cached = reference_for(problem, settings, ess)
            checker = Checker(problem, reference, settings, self.questions, self.author)
            fit = checker.assess("draws", draws, FALSE_ALARM)
            return conclude(
                problem, settings, self.questions, reference, cached, [fit], None, self.include_data
            )


def standard(
    model: Any,
    data: Any,
    options: Mapping[str, Any],
    reference: Any,
    reference_warmup: int,
    reader: Reader,
) -> Problem:
    """What draws are held against: a model with its data and options, or trusted draws."""
    return define(model, data, **options)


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
