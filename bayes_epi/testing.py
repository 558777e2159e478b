"""Put a sampler's correctness in a test suite."""

from typing import Any

from bayes_epi.result import Result
from bayes_epi.workflows.check import check


def assert_agrees(draws: Any, model: Any, **options: Any) -> Result:
    """Fail, with the evidence and the likely cause, unless the verdict is agree.

    Takes the arguments of `bayes_epi.check`. Inconclusive fails too.
    """
    __tracebackhide__ = True
    result = check(draws, model, **options)
    if result.verdict != "agree":
        raise AssertionError(f"{result.verdict}: {result.reason}\n\n{result}")
    return result
